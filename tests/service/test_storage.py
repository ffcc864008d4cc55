"""A run's copy in storage, for which a folder stands."""

import importlib
import json
import shutil
import sys
from pathlib import Path

import pytest

import pilotage
from pilotage.remote import parcel
from pilotage.remote.storage import Mirror
from pilotage.runs import course, orders
from pilotage.runs.folder import RunFolder
from pilotage_envs.errors import InputError, NoAnswerError
from pilotage_envs.files import cache_folder


def train(storage="vault", **options):
    ladder = {"steps": 2000, "workers": 0, "out": "run"}
    return pilotage.train("toy_worlds:LADDER", storage=storage, **ladder, **options)


def contents(folder):
    return {file: file.read_bytes() for file in Path(folder).rglob("*") if file.is_file()}


def test_storage_holds_a_run_that_resumes_elsewhere():
    options = {"steps": 4000, "workers": 0, "storage": "vault", "out": "one"}
    first = pilotage.train("CartPole-v1", "a2c", **options)
    shutil.rmtree("one")
    with pytest.raises(InputError, match="in use"):
        pilotage.train("CartPole-v1", **options)
    # An upload that was cut short: without its tally, it does not count as a checkpoint.
    Path("vault/one/checkpoints/999999999999999/trainer").mkdir(parents=True)
    Path("vault/one/checkpoints/999999999999999/trainer/learner.pt").touch()
    more = pilotage.resume(Path("vault/one").absolute().as_uri(), steps=4000)
    assert more["env_steps"] >= first["env_steps"] + 4000
    Mirror("vault/one").fetch(Path("copy"))
    assert Path("copy/policy.onnx").read_bytes() == Path(more["policy"]).read_bytes()
    assert len(list(Path("copy/checkpoints").glob("*/tally.json"))) <= 3


def test_a_fetch_that_was_cut_short_can_be_tried_again(monkeypatch):
    first, uri, read = train(), Path("vault/run").absolute().as_uri(), Mirror.read
    with monkeypatch.context() as patch:
        patch.setattr(Mirror, "read", lambda *asked: read(*asked) if asked[1] != "run.json" else 1)
        with pytest.raises(TypeError):
            pilotage.resume(uri)
    assert pilotage.resume(uri)["env_steps"] == first["env_steps"]


def test_a_run_within_its_storage_has_no_copy_and_one_that_was_tidied_goes_on():
    train(".")
    assert RunFolder.open("run").record["storage"] is None
    (mirror := Mirror("vault")).push(Path("run"))
    for folder in ("run", "vault"):
        shutil.rmtree(Path(folder, "checkpoints"))
    mirror.push(Path("run"))
    assert mirror.files == Mirror("vault").files


def test_an_older_copy_does_not_overwrite_the_one_in_storage():
    train()
    shutil.copytree("run", "early/run")
    pilotage.resume("run", steps=4000, storage="vault")
    kept = contents("vault")
    with pytest.raises(InputError, match="has trained further than early"):
        pilotage.resume("early/run")
    pilotage.resume("early/run", steps=1, storage="none")
    pilotage.resume("early/run", steps=1)
    assert contents("vault") == kept
    pilotage.resume("vault/run", steps=20_000)


def test_a_fork_gets_a_place_of_its_own():
    train()
    shutil.copytree("run", "fork")
    kept = contents("vault/run")
    for _ in range(2):
        steps = pilotage.resume("fork", steps=2000)["env_steps"]
    assert contents("vault/run") == kept
    assert RunFolder.open("vault/fork").tally().env_steps == steps


def test_a_run_is_not_put_at_a_uri_nor_its_copy_inside_it():
    for out in ("s3://bucket/run", Path("s3://bucket/run")):
        with pytest.raises(InputError, match="add --storage"):
            pilotage.train("toy_worlds:LADDER", steps=1, workers=0, out=out)
    with pytest.raises(InputError, match="inside run itself"):
        train("run")
    assert not list(Path().iterdir())


def test_a_run_with_no_checkpoint_keeps_its_policy():
    train(None)
    shutil.rmtree("run/checkpoints")
    kept = contents("run")
    with pytest.raises(InputError, match="has no checkpoint"):
        pilotage.resume("run", steps=1)
    assert contents("run") == kept


def test_a_resume_that_fails_leaves_the_record_as_it_was():
    pilotage.train("CartPole-v1", steps=1, workers=0, out="run", test_episodes=1)
    record = RunFolder.open("run").record
    with pytest.raises(NoAnswerError, match="diverged"):
        pilotage.resume("run", steps=1e6, settings={"algo.lr": 1e38})
    assert RunFolder.open("run").record == record


def test_an_older_copy_of_a_search_does_not_overwrite_it_either():
    train()
    for folder, steps in (("run", 10), ("vault/run", 20)):
        shutil.rmtree(Path(folder, "checkpoints"))
        Path(folder, "trials.json").write_text(json.dumps([{"env_steps": steps}]))
    with pytest.raises(InputError, match="has trained further"):
        RunFolder.reopen("run")


def test_training_outlasts_its_storage(monkeypatch, capsys):
    def with_storage_lost(*arguments):
        Path("vault").rename("away")
        Path("vault").touch()
        course.train_to_budget(*arguments)

    monkeypatch.setattr("pilotage.runs.verbs.train_to_budget", with_storage_lost)
    monkeypatch.setattr(course, "CHECKPOINT_EVERY_S", 0)
    with pytest.raises(InputError, match=r"out of date: Not a directory\. The run is whole in run"):
        train()
    assert capsys.readouterr().err.count("out of date") == 1
    Path("vault").unlink()
    Path("away").rename("vault")
    assert pilotage.resume("run")["env_steps"] >= 2000
    assert Path("vault/run/policy.onnx").read_bytes() == Path("run/policy.onnx").read_bytes()


@pytest.mark.parametrize("storage", ["~/vault", "vault"])
def test_storage_is_the_same_from_another_folder(storage, monkeypatch, tmp_path):
    monkeypatch.setenv("PILOTAGE_CACHE", str(cache_folder()))
    monkeypatch.setenv("HOME", str(tmp_path))
    train(storage)
    Path("elsewhere").mkdir()
    monkeypatch.chdir("elsewhere")
    steps = pilotage.resume("../run", steps=1)["env_steps"]
    assert RunFolder.open(tmp_path / "vault" / "run").tally().env_steps == steps


@pytest.mark.slow
def test_a_run_goes_on_with_an_input_file_that_has_moved():
    Path("old").mkdir()
    Path("old/j.csv").write_text("start_lat,start_lon,goal_lat,goal_lon\n0,-30,5,-30\n")
    settings = {"world.journeys_file": "old/j.csv", "algo.envs": 4, "validation.episodes": 1}
    options = {"steps": 1, "workers": 0, "test_episodes": 1, "out": "run"}
    first = pilotage.train("ship", settings=settings, **options)
    Path("old").rename("new")
    shutil.copy("new/j.csv", "other.csv")
    with pytest.raises(InputError, match="cannot change in a run"):
        pilotage.resume("run", steps=1, settings={"world.journeys_file": "other.csv"})
    orders.carry_out(
        None, Path("run"), {"settings": settings | {"world.journeys_file": "new/j.csv"}}
    )
    assert pilotage.resume("run", steps=1)["env_steps"] > first["env_steps"]


def test_a_project_that_has_moved_sends_its_modules_to_the_workers(tmp_path, monkeypatch):
    Path("moved_world.py").touch()
    monkeypatch.syspath_prepend(Path.cwd())
    monkeypatch.setitem(sys.modules, "moved_world", importlib.import_module("moved_world"))
    parcel.pack([], tmp_path / "where it was", tmp_path / "parcel")
    assert (tmp_path / "parcel" / "moved_world.py").exists()
