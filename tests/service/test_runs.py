import errno
import gc
import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from matplotlib.figure import Figure

import pilotage
from pilotage import Policy
from pilotage.job import Job
from pilotage.reporting.figures import _rank_test
from pilotage.runs.board import read_curves
from pilotage.runs.course import draw
from pilotage.runs.folder import RunFolder
from pilotage.runs.training import Training
from pilotage_envs.errors import InputError, NoAnswerError

LADDER = "toy_worlds:LADDER"


def train(steps=3000, **options):
    return pilotage.train(LADDER, steps=steps, workers=0, **options)


def test_a_picture_leaves_no_figure_in_memory():
    def figures():
        return sum(type(one) is Figure for one in gc.get_objects())

    job = Job.resolve("sixth_world:RECIPE")
    policy, before = Training(job).policy(), figures()
    assert draw(job, policy).startswith(b"\x89PNG")
    assert figures() <= before


def test_a_run_explains_itself(cli):
    status, out, _ = cli("train", LADDER, "--steps", "8e3", "--workers", 0, "--json")
    answer = json.loads(out)
    assert status == 0
    assert answer["env_steps"] >= 8000
    assert answer["evaluation"]["success_rate"] == 1
    run = RunFolder.open(answer["run"])
    assert (run.record["format"], run.record["values"]["algo.clip"]) == (1, 0.2)
    assert {"episodes/success", "reward/right", "validation/success_rate"} < set(
        read_curves(run.path)
    )
    assert len(run.checkpoints()) <= 3
    assert any(path.name.endswith("-best") for path in run.checkpoints())
    _, out, _ = cli("evaluate", LADDER, "--policy", answer["policy"], "--json")
    assert json.loads(out) == answer["evaluation"]


def test_a_new_run_never_overwrites():
    assert train(1)["run"] != train(1)["run"]
    Path("mine").mkdir()
    Path("mine/notes.txt").write_text("keep")
    with pytest.raises(InputError, match="in use"):
        train(out="mine")
    assert [path.name for path in Path("mine").iterdir()] == ["notes.txt"]


def test_a_finished_run_is_extended_after_a_move():
    first = train(out="here")
    shutil.move("here", "there")
    assert pilotage.resume("there")["env_steps"] == first["env_steps"]
    assert pilotage.resume("there", steps=2000)["env_steps"] >= first["env_steps"] + 2000
    steps = [step for step, _ in read_curves(Path("there"))["episodes/return"]]
    assert steps == sorted(set(steps))
    assert steps[0] < first["env_steps"] < steps[-1]


def test_a_run_goes_on_at_another_rate_but_not_in_another_shape(cli):
    steps = train(out="run")["env_steps"]
    before = Path("run/run.json").read_text()
    for bad, cause in (("algo.hidden=[8]", "cannot change"), ("algo.lr=-1", "algo.lr")):
        status, _, error = cli("resume", "run", "--steps", 1000, "--set", bad)
        assert (status, cause in error) == (2, True)
    assert "has finished" in cli("resume", "run", "--set", "algo.lr=1e-7")[2]
    assert Path("run/run.json").read_text() == before
    assert cli("resume", "run", "--steps", 1000, "--set", "algo.lr=1e-7")[0] == 0
    assert read_curves(Path("run"))["schedule/lr"][-1][1] < 1e-7
    record = RunFolder.open("run").record
    assert record["values"]["algo.lr"] == 1e-7
    change = {"env_steps": steps, "settings": {"algo.lr": 1e-7}}
    assert record["changes"] == [
        change | {"before": {"algo.lr": json.loads(before)["values"]["algo.lr"]}}
    ]


def test_a_stage_is_promoted_and_survives_a_resume():
    rule = {"curriculum.start": 0, "curriculum.episodes": 1500, "world.log": "log"}
    train(4000, settings=rule, out="run")
    assert RunFolder.open("run").tally().stage == 1
    Path("log").unlink()
    pilotage.resume("run", steps=8000)
    sampled = [line.split()[2] for line in Path("log").read_text().splitlines() if " 48 " in line]
    assert sampled == ["1", "2"]


def test_no_promotion_without_success():
    train(settings={"curriculum.start": 0, "curriculum.episodes": 100, "algo.lr": 1e-9}, out="run")
    assert RunFolder.open("run").tally().stage == 0


def test_a_full_disk_loses_no_checkpoint(cli, monkeypatch):
    train(out="run")
    before = RunFolder.open("run").checkpoints()

    def fill(self, folder):
        (folder / "tally.json").write_text("{")
        raise OSError(errno.ENOSPC, "No space left on device")

    with monkeypatch.context() as patch:
        patch.setattr(Training, "save", fill)
        status, _, error = cli("resume", "run", "--steps", 1000)
    assert (status, "No space left" in error) == (2, True)
    assert sorted(Path("run/checkpoints").iterdir()) == before
    assert pilotage.resume("run")["env_steps"] >= 4000


def test_a_run_has_one_trainer_at_a_time():
    train(1, out="run")
    with RunFolder.open("run").locked(), pytest.raises(InputError, match="another process"):
        pilotage.resume("run", steps=1)


def test_divergence_is_an_error():
    with pytest.raises(NoAnswerError, match="diverged"):
        train(settings={"algo.lr": 1e30, "algo.activation": "relu"})


def test_a_run_from_a_newer_version_is_refused():
    Path("run.json").write_text('{"format": 2}')
    with pytest.raises(InputError, match="newer"):
        pilotage.resume(".")


def test_a_stored_run_of_format_1_still_opens():
    shutil.copytree(Path(__file__).parent / "stored" / "format_1", "run")
    assert Policy.load("run").act(np.eye(4)).tolist() == [0, 1, 2, 3]
    assert pilotage.resume("run", steps=500)["evaluation"]["success_rate"] == 1


def test_wrong_and_damaged_policies_are_refused_by_name(cli):
    model = Path(train(out="run")["policy"]).read_bytes()
    policy = Policy.load("run/policy.onnx")
    assert policy.act(np.eye(4)[0]).shape == ()
    with pytest.raises(InputError, match=r"policy.onnx takes ladder observations of shape \(4,\)"):
        policy.act(np.zeros(5))
    assert "policy for ladder, not for ship" in cli("evaluate", "ship", "--policy", "run")[2]
    for place in np.random.default_rng(0).integers(len(model), size=40):
        flipped = model[:place] + bytes([model[place] ^ 4]) + model[place + 1 :]
        for content in (flipped, model[:place]):
            Path("bad.onnx").write_bytes(content)
            with pytest.raises(InputError, match=r"bad\.onnx"):
                Policy.load("bad.onnx")


def test_report_has_intervals_over_seeds_and_escapes_names():
    hostile = {"world.log": "<b>$x^$"}
    results = [train(400, seed=seed, settings={"algo.lr": 1e-9}) for seed in (0, 1, 2, 2)]
    train(400, settings=hostile)
    summary = pilotage.report("runs")
    group = next(group for group in summary["groups"] if group["runs"] == 3)
    scores = [result["evaluation"]["mean_return"] for result in results[:3]]
    half = 4.3026527297 * np.std(scores, ddof=1) / 3**0.5
    assert half > 0
    assert group["mean_return"]["interval"] == pytest.approx(
        [np.mean(scores) - half, np.mean(scores) + half]
    )
    page = Path(summary["report"]).read_text()
    assert "<b>" not in page
    assert "&lt;b&gt;" in page
    assert "data:image/png" in page
    assert "http" not in page.replace("base64,", "base64,\0").split("\0")[0]


def test_report_gives_each_row_its_own_references_and_figures():
    train(400, out="runs/0")
    summary = json.loads(Path("runs/0/evaluation.json").read_text())
    shutil.copytree("runs/0", "runs/1")
    for number, own in enumerate(({}, {"touchdown": 1})):
        run = RunFolder.open(f"runs/{number}")
        run.update(values=run.record["values"] | {"algo.lr": number})
        references = {"idle": {"mean_return": 71 + number}, "best": {"mean_return": 99}}
        summary["evaluation"] |= {"references": references, **own}
        (run.path / "evaluation.json").write_text(json.dumps(summary))
    page = Path(pilotage.report("runs")["report"]).read_text()
    assert all(text in page for text in ("<td>71", "<td>72", "<th>touchdown"))


def test_a_report_is_not_written_under_another_formats_name():
    train(400)
    with pytest.raises(InputError, match="a report is a web page"):
        pilotage.report("runs", "report.pdf")


def test_report_prefers_a_finished_twin_and_drops_figures_that_training_has_outrun(monkeypatch):
    train(400, out="runs/a")
    shutil.copytree("runs/a", "runs/b", ignore=shutil.ignore_patterns("evaluation.json"))
    summary = pilotage.report("runs")
    assert [(group["runs"], "mean_return" in group) for group in summary["groups"]] == [(1, True)]
    assert "and seed:\n  b." in Path(summary["report"]).read_text()
    monkeypatch.setattr("pilotage.runs.verbs.conclude", lambda *_: {})
    pilotage.resume("runs/a", steps=400)
    assert "mean_return" not in pilotage.report("runs/a")["groups"][0]


def test_report_tells_searches_apart_by_their_ranges():
    train(400, out="runs/plain")
    for top in (1, 2):
        run = RunFolder.open(shutil.copytree("runs/plain", f"runs/up-to-{top}"))
        about = {"options": {"trials": 2}, "space": {"world.bonus": [0, top]}}
        run.update(search={**about, "total": run.record["budget"]})
    labels = [group["label"] for group in pilotage.report("runs")["groups"]]
    assert labels == ["ppo", *(f"ppo, searched, search.world.bonus=[0, {top}]" for top in (1, 2))]


def test_four_trials_in_order_may_be_chance():
    test = _rank_test([1, 2, 3, 4], [5, 6, 7, 90])
    assert (test.statistic, test.pvalue) == pytest.approx((1, 2 / 24))
