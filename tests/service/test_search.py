import json
from datetime import date
from pathlib import Path
from types import SimpleNamespace

import pytest

import pilotage
from pilotage import startup
from pilotage.job import Job
from pilotage.runs import searching, verbs
from pilotage.runs.board import read_curves
from pilotage.runs.budget import Budget
from pilotage.runs.ledger import Ledger
from pilotage.runs.space import Dimension, Search, is_mutable, resolve_space
from pilotage_envs.errors import InputError

LADDER = "toy_worlds:LADDER"


@pytest.fixture(scope="module", autouse=True)
def one_ray():
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PYTHONPATH", str(Path(__file__).parent))
        with startup.ray_running(None):
            yield


def sampled_bonuses():
    """What the environments that trained were really built with."""
    rows = [line.split() for line in Path("log").read_text().splitlines()]
    return {float(bonus) for _, envs, _, bonus in rows if envs == "48"}


def test_a_search_beats_a_poor_start_and_resumes(monkeypatch):
    settings = {"world.bonus": 5, "world.log": "log", "search.trials": 6, "search.rungs": 2}
    space = {"world.bonus": {"uniform": [0, 2]}}
    heard = Ledger.on_checkpoint

    def interrupt(self, *arguments, **info):
        heard(self, *arguments, **info)
        self.watch.signalled = len(self.trials) >= 3

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt, match="pilotage resume"):
        patch.setattr(Ledger, "on_checkpoint", interrupt)
        pilotage.search(LADDER, settings=settings, space=space, steps=6e4, workers=0, out="run")
    assert pilotage.Policy.load("run").world == "ladder"
    Path("run").rename("moved")
    result = verbs.resume("moved")

    trials = result["trials"]
    assert [trial["number"] for trial in trials] == list(range(6))
    assert {trial["status"] for trial in trials} <= {"finished", "stopped"}
    assert trials[0]["chosen"] == {"world.bonus": 5}
    assert sampled_bonuses() >= {trial["chosen"]["world.bonus"] for trial in trials}
    # The start earns the most reward, and is still ranked by what the world measures.
    assert trials[0]["score"] < 0.4
    assert result["evaluation"]["success_rate"] == 1
    assert "validation/success_rate" in read_curves(Path("moved/trials/005"))
    first_lr = Job.resolve(LADDER).algo.lr
    rung_means = [rate for _, rate in read_curves(Path("moved/trials/000"))["schedule/lr"]]
    assert len(rung_means) == 2
    assert all(0.4 * first_lr < rate < 0.9 * first_lr for rate in rung_means)
    assert "Which settings mattered" in Path(pilotage.report("moved")["report"]).read_text()


def test_a_poor_trial_is_stopped_early_unless_it_is_the_start():
    scheduler = searching._SparingTheStart("rung", "merit", "max", max_t=4, reduction_factor=2)
    decisions = []
    for number, merit in ((1, 9), (2, 8), (0, 0), (3, 0)):
        trial = SimpleNamespace(trial_id=str(number), config={"number": number})
        scheduler.on_trial_add(None, trial)
        decisions.append(scheduler.on_trial_result(None, trial, {"rung": 1, "merit": merit}))
    assert decisions == ["CONTINUE", "STOP", "CONTINUE", "STOP"]


def test_a_trial_that_was_stopped_early_does_not_win():
    rows = [("finished", 172), ("stopped", 233), ("finished", 90), ("failed", 500)]
    trials = [{"status": status, "merit": merit, "checkpoint": "."} for status, merit in rows]
    assert searching.best_trial(SimpleNamespace(trials=lambda: trials)) is trials[0]


@pytest.mark.parametrize(
    ("given", "budget", "episodes"),
    [
        (None, Budget(seconds=3600), 4096),
        (None, Budget(seconds=5), 2048),
        (None, Budget(steps=1_500_000), 2048),
        (None, Budget(seconds=1), None),
        (64, Budget(seconds=3600), 64),
    ],
)
def test_a_search_with_longer_rungs_ranks_on_more_cases(given, budget, episodes):
    job = Job.resolve("ship", settings={"validation.episodes": given})
    assert verbs._for_ranking(job, budget).validation.episodes == episodes


@pytest.mark.slow
def test_failed_trials_lose_and_the_search_goes_on():
    settings = {"world.fail_above": 2, "search.trials": 8, "search.rungs": 1, "algo.envs": 4}
    settings |= {"algo.activation": "relu", "algo.horizon": 16}
    space = {"world.gain": [1, 3], "algo.lr": [0.01, 1e30]}
    result = pilotage.search(
        "toy_worlds:Echo-v0", None, None, settings, space, steps=4e3, workers=0
    )
    failures = " ".join(trial.get("failure", "") for trial in result["trials"])
    assert "gain is too high" in failures
    assert "diverged" in failures
    assert len(result["trials"]) == 8
    assert result["trials"][result["winner"]]["status"] == "finished"


@pytest.mark.slow
def test_a_searched_keyword_reaches_trials_and_the_winner_as_it_was_given():
    choices = [(date(2020, 1, 2), 1), (date(2021, 3, 4), 2)]
    settings = {"search.trials": 3, "search.rungs": 1, "algo.envs": 4, "world.when": choices[0]}
    result = pilotage.search(
        "toy_worlds:Echo-v0", None, None, settings, {"world.when": choices}, steps=4e3, workers=0
    )
    assert {trial["status"] for trial in result["trials"]} == {"finished"}
    assert result["chosen"]["world.when"] in choices


@pytest.mark.slow
def test_trials_on_a_running_ray_are_not_handed_the_drivers_aws_keys(monkeypatch):
    Path("keyless.py").write_text(
        "import os, sys, gymnasium, toy_worlds\n"
        "assert 'default_worker' not in sys.argv[0] or 'AWS_SESSION_TOKEN' not in os.environ\n"
        "gymnasium.register('Keyless-v0', toy_worlds.Echo, max_episode_steps=4)\n"
    )
    monkeypatch.setenv("AWS_SESSION_TOKEN", "made up")
    settings = {"search.trials": 2, "search.rungs": 1, "algo.envs": 4}
    result = pilotage.search("keyless:Keyless-v0", settings=settings, steps=1e3, workers=0)
    assert [trial["status"] for trial in result["trials"]] == ["finished"] * 2


def test_a_resumed_search_draws_new_points():
    space, job = {"algo.lr": Dimension("log", [1e-4, 1e-2])}, Job.resolve(LADDER)

    def next_points(given):
        proposals = searching._Proposals(space, given, [], 0)
        by_optuna = [proposals.suggest(str(trial)) for trial in range(len(given) + 1)][-1]
        parameters = searching._population(space, given, [], len(given) + 1, job)[0]
        return by_optuna["algo.lr"], parameters["algo.lr"].sample({"number": len(given)})

    points = [{"algo.lr": 1e-3, "number": number} for number in (0, 1)]
    assert not {*next_points(points[:1])} & {*next_points(points)}


def test_a_choice_that_cannot_be_stored_is_refused_at_once():
    with pytest.raises(InputError, match=r"function len.* could not store"):
        resolve_space(Job.resolve("toy_worlds:Echo-v0"), {"world.gain": [len, abs]})


@pytest.mark.slow
def test_pbt_mutations_reach_the_workers():
    settings = {
        "world.log": "log",
        "search.scheduler": "pbt",
        "search.trials": 4,
        "search.rungs": 5,
    }
    space = {"world.bonus": {"uniform": [0.5, 3]}, "algo.lr": {"log": [1e-4, 1e-2]}}
    space["algo.hidden"] = [[8], [12], [16], [20]]  # which must stay that of the copied weights
    result = pilotage.search(LADDER, None, None, settings, space, steps=4e4, workers=0, out="run")
    assert not [trial for trial in result["trials"] if trial["status"] == "failed"]
    mutated = [trial for trial in result["trials"] if trial["mutations"]]
    assert mutated
    for trial in mutated:
        assert trial["chosen"]["world.bonus"] in sampled_bonuses()
        rates = read_curves(Path(f"run/trials/{trial['number']:03d}"))["schedule/lr"]
        assert rates[-1][1] == pytest.approx(trial["chosen"]["algo.lr"])
    assert json.loads(Path("run/run.json").read_text())["chosen"] == result["chosen"]


def test_sampling_happens_on_a_worker_with_the_runs_settings():
    import os

    settings = {"world.log": "log", "world.bonus": 0.25, "curriculum.start": 0}
    result = pilotage.train(LADDER, settings=settings, steps=12_000, workers=1)
    rows = [line.split() for line in Path("log").read_text().splitlines() if " 48 " in line]
    assert [row[2:] for row in rows] == [[stage, "0.25"] for stage in "012"]
    assert str(os.getpid()) not in {row[0] for row in rows}
    assert result["evaluation"]["success_rate"] == 1


@pytest.mark.parametrize(
    ("key", "values", "mutable"),
    [("world.chart", [True, False], False), ("world.forecasts", [[], ["a.nc"]], False),
     ("algo.normalise_images", [True, False], False), ("world.speed_kn", [10, 20], True)],
)  # fmt: skip
def test_pbt_changes_nothing_that_shapes_or_ties_the_weights(key, values, mutable):
    assert is_mutable(Job.resolve("ship"), key, Dimension("choice", values)) == mutable


@pytest.mark.parametrize("cpus", [1, 2, 12, 64])
def test_the_starting_points_rungs_fit_in_the_trials_share_of_the_time(cpus):
    options = Search(trials=12)
    rung = searching.rung_budget(Budget(seconds=600), options, cpus)
    assert 0 < rung.seconds * options.rungs <= 600 * options.share + 1e-9
