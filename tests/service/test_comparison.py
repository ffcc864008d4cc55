import argparse
import contextlib
import json
import os
import shutil
import subprocess
import sys
import time
from pathlib import Path
from signal import SIGINT, SIGKILL, SIGTERM

import numpy as np
import psutil
import pytest

import pilotage
from pilotage.commands.service import add_run_options
from pilotage.comparison import Arm, Comparison
from pilotage.intervals import t_interval
from pilotage.remote.storage import Mirror
from pilotage.runs import orders
from pilotage.runs.folder import RunFolder
from pilotage.ship.experiments import journeys_file
from pilotage.study import run_script, run_search, search_options
from pilotage_envs.errors import InputError

ARMS = {"idle": Arm({"algo.lr": 1e-9}), "keen": Arm({"algo.lr": 0.02}, against="idle")}


def parsed(*options, seeds=2):
    parser = argparse.ArgumentParser()
    add_run_options(parser)
    return parser.parse_args(map(str, options), argparse.Namespace(smoke=False, seeds=seeds))


def study(out, steps, *options, seeds=2):
    arguments = parsed("--out", out, *options, seeds=seeds)
    settings = {"algo.envs": 8, "algo.horizon": 16, "algo.gamma": 0.5, "validation.times": 1}
    usual = {"algo": "a2c", "steps": steps, "settings": settings}
    return Comparison(arguments, "toy_worlds:Echo-v0", "echo", usual, {})


def test_arms_are_paired_by_seed_and_a_study_is_taken_up_again(tmp_path):
    first = study(tmp_path / "study", 6000)
    first.train(ARMS)
    idle, keen = ([run["evaluation"]["mean_return"] for run in first.runs[name]] for name in ARMS)
    rows = first.answer(["mean_return"]).data["rows"]
    assert rows[0]["gain"] is None
    assert rows[1]["gain"] > 1
    assert rows[1]["gain_interval"] == t_interval([keen[0] - idle[0], keen[1] - idle[1]])
    (tmp_path / "study" / "report.html").write_text("my own")
    with pytest.raises(InputError, match="not a Pilotage report"):
        first.answer(["mean_return"])
    with pytest.raises(InputError, match="not a Pilotage report"):
        study(tmp_path / "study", 6000)
    (tmp_path / "study" / "report.html").unlink()

    again = study(tmp_path / "study", 6000)
    again.train({"idle": ARMS["idle"]})
    assert again.runs["idle"] == first.runs["idle"]  # even its speed: it was not trained anew
    with pytest.raises(InputError, match="other options"):
        study(tmp_path / "study", 7000).train(ARMS)


@pytest.mark.parametrize(("written", "used"), [("preset: theirs", "theirs"), ("{}", "usual")])
def test_a_scripts_preset_gives_way_to_a_files(written, used, tmp_path, monkeypatch, capsys):
    (file := tmp_path / "settings.yaml").write_text(written)
    monkeypatch.setattr("sys.argv", ["script", "--config", str(file)])
    with pytest.raises(SystemExit):
        run_search(None, "toy_worlds:Echo-v0", {}, preset="usual")
    assert used in capsys.readouterr().err  # this world has neither, and says which it lacks


@pytest.mark.parametrize(
    ("options", "count"), [("", 3), ("--smoke", 1), ("--seeds 2", 2), ("--seeds 2 --smoke", 2)]
)
def test_a_study_trains_on_as_many_seeds_as_were_asked_for(options, count, monkeypatch):
    def handler(arguments):
        Comparison(arguments, "toy_worlds:Echo-v0", "echo", {}, {}).train({"idle": ARMS["idle"]})

    monkeypatch.setattr(Comparison, "_fulfil", lambda _, orders: sys.exit(len(orders)))
    monkeypatch.setattr("sys.argv", ["script", *options.split()])
    with pytest.raises(SystemExit, match=str(count)):
        run_script(None, handler, seeds=3)


def test_a_file_goes_over_a_script_and_options_over_the_file():
    Path("a.yaml").write_text("search: {trials: 2, rungs: 1}\nspace: {algo.lr: [1]}\nalgo: dqn")
    usual = {"algo": "ppo", "space": {"algo.gamma": [1]}, "minutes": 9}
    usual["settings"] = {"search.trials": 8, "search.share": 0.3}
    arguments = parsed("--config", "a.yaml", "--set", "search.rungs=3", "--steps", 5)
    options = search_options(arguments, usual, {})
    assert options["settings"] == {"search.trials": 2, "search.share": 0.3, "search.rungs": 3}
    assert [options[key] for key in ("algo", "space", "minutes")] == ["dqn", {"algo.lr": [1]}, None]


def test_an_arm_takes_an_array_as_train_does():
    runs = study("study", 100, "--workers", 0, seeds=1)
    runs.train({"narrow": Arm({"algo.hidden": np.array([8, 8])})})
    assert RunFolder.open("study/narrow-0").job().algo.hidden == (8, 8)


def test_an_arm_that_cannot_be_trained_is_refused_before_any_is():
    with pytest.raises(InputError, match="FlattenObservation"):
        study("study", 100).train({**ARMS, "odd": Arm({"world.sees": "dict"})})
    assert not Path("study").exists()


@pytest.mark.slow
def test_studies_share_a_storage_and_an_edited_file_is_other_options():
    Path("a.yaml").write_text("algo.entropy: 0.1")
    options = "--storage", Path("store").absolute(), "--config", "a.yaml"
    for name in ("one", "two"):
        runs = study(name, 100, *options, seeds=1)
        runs.train({"idle": ARMS["idle"]})
        runs.answer(["mean_return"])
        for file in ("report.html", "study.json", "idle-0/policy.onnx"):
            assert Path("store", name, file).read_bytes() == Path(name, file).read_bytes()
    shutil.rmtree("two")
    again = study("two", 100, *options, seeds=1)
    again.train({"idle": ARMS["idle"]})
    assert again.runs["idle"] == runs.runs["idle"]  # fetched, and not trained anew
    other = study("two", 100, *options, "--seed", 7, seeds=1)
    other.train({"idle": ARMS["idle"]})
    assert "idle-0" not in Path(other.answer(["mean_return"]).data["report"]).read_text()
    Path("a.yaml").write_text("algo.entropy: 0.2")
    with pytest.raises(InputError, match="other options"):
        study("one", 100, *options).train(ARMS)


def test_an_older_copy_of_a_study_takes_what_storage_has_gained(monkeypatch, tmp_path):
    def trained(home, seeds, storage=tmp_path / "store"):
        (tmp_path / home).mkdir(exist_ok=True)
        monkeypatch.chdir(tmp_path / home)
        runs = study("study", 100, "--storage", storage, "--workers", 0, seeds=seeds)
        runs.train({"idle": ARMS["idle"]})
        return runs.runs["idle"]

    trained("a", 1)
    both = trained("b", 2)
    assert trained("a", 1) == both[:1]
    assert trained("c", 2) == trained("a", 2, "none") == both


def test_a_study_leaves_alone_a_stored_run_of_its_name():
    options = {"steps": 1, "workers": 0, "test_episodes": 1, "storage": "store"}
    pilotage.train("toy_worlds:LADDER", out="elsewhere/study", **options)
    with pytest.raises(InputError, match="in use"):
        study("study", 100, "--storage", "store")
    Mirror("store/study").push(Path(), "*")
    assert RunFolder.open("store/study").checkpoints()


def test_a_study_within_its_storage_has_no_copy():
    study("store/one", 100, "--storage", "store", seeds=1).train({"idle": ARMS["idle"]})
    assert [folder.name for folder in Path("store").iterdir()] == ["one"]


def test_a_studys_input_files_may_move_but_not_change():
    def order(file):
        return {"run": {"world": "ship", "settings": {"world.journeys_file": file}}}

    Path("study/run").mkdir(parents=True)
    Path("study/run/run.json").touch()
    Path("study/study.json").write_text(json.dumps(order("a.csv")))  # which knows no contents
    Path("a.csv").write_text("from,to\nRotterdam,New York\n")
    orders.record(Path("study"), order("a.csv"))
    orders.record(Path("study"), order(moved := shutil.move("a.csv", "study")))
    Path(moved).write_text("from,to\nSingapore,Rotterdam\n")
    with pytest.raises(InputError, match="other options or files"):
        orders.record(Path("study"), order(moved))


def test_a_file_that_a_studys_world_writes_may_change():
    Path("study/run").mkdir(parents=True)
    Path("study/run/run.json").touch()
    order = {"run": {"world": "toy_worlds:Echo-v0", "settings": {"world.log": "log.txt"}}}
    Path("study/study.json").write_text(json.dumps(order))
    for text in ("one", "one, two"):
        Path("log.txt").write_text(text)
        orders.record(Path("study"), order)
    assert json.loads(Path("study/study.json").read_text())["run"]["inputs"] == {}


def test_a_slip_does_not_use_up_the_folder_of_a_study_with_journeys():
    journeys_file(study("study", 100), [(0, -30, 5, -30)])
    assert study("study", 100).out == Path("study")


@pytest.mark.slow
def test_a_studys_search_is_taken_up_only_with_the_same_options():
    order = {"world": "CartPole-v1", "steps": 1, "settings": {"search.trials": 2}, "workers": 0}
    order["settings"] |= {"search.rungs": 1, "validation.episodes": 1}
    assert orders.search(Path("run"), order) == orders.search(Path("run"), order)
    with pytest.raises(InputError, match="other options"):
        orders.search(Path("run"), {**order, "seed": 1})
    stored = {**order, "storage": "store"}
    trials = orders.search(Path("run"), stored)["trials"]
    assert orders.search(Path("afar/run"), stored)["trials"] == trials
    Path("run/study.json").unlink()
    assert orders.search(Path("run"), order)["trials"]


def long_study():
    """Its process, once a run is training."""
    script = Path(__file__).parents[2] / "tune" / "lander_rewards.py"
    line = [sys.executable, script, "--out", "study", "--steps", "1e9"]
    process = subprocess.Popen(line, process_group=0)
    while process.poll() is None and not any(Path().glob("study/*/events.*")):
        time.sleep(0.2)
    return process


@pytest.mark.slow
@pytest.mark.parametrize(
    ("send", "number"), [(os.killpg, SIGINT), (os.killpg, SIGTERM), (os.kill, SIGTERM)]
)
def test_a_stopped_study_saves_its_runs_and_trains_no_more(send, number):
    with long_study() as process:
        try:
            send(process.pid, number)
            assert process.wait(120) == 130
        finally:
            process.kill()
    begun = [RunFolder.open(file.parent) for file in Path().glob("study/*/run.json")]
    assert begun and all(run.checkpoints() for run in begun)


@pytest.mark.slow
def test_a_second_interrupt_does_not_wait_for_a_run():
    with long_study() as process:
        try:
            for child in psutil.Process(process.pid).children():
                if "spawn_main" in " ".join(child.cmdline()):
                    child.suspend()
            for _ in range(2):
                os.killpg(process.pid, SIGINT)
                time.sleep(2)
            assert process.wait(30) == 130
        finally:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(process.pid, SIGKILL)


@pytest.mark.slow
def test_a_study_whose_run_is_killed_says_how_to_go_on(capfd):
    with long_study() as process:
        children = psutil.Process(process.pid).children()
        max(children, key=lambda one: one.memory_info().rss).kill()
        assert process.wait(120) == 1
    assert capfd.readouterr().err.endswith("Go on with the same command and --out study\n")


@pytest.mark.slow
def test_a_killed_study_leaves_no_process():
    with long_study() as process:
        children = psutil.Process(process.pid).children()
        process.kill()
    time.sleep(5)
    left = [one for one in children if one.is_running() and one.status() != psutil.STATUS_ZOMBIE]
    for one in left:
        one.kill()
    assert len(children) > 1 and not left
