"""Environments and networks as people write them."""

import gc
import json
import random
import re
import subprocess
import sys
from dataclasses import make_dataclass
from datetime import date, datetime
from http import HTTPMethod, HTTPStatus
from pathlib import Path
from typing import ClassVar
from urllib.parse import urlparse
from zoneinfo import ZoneInfo

import gymnasium
import numpy as np
import pytest
import torch
from gymnasium.spaces import Box, Discrete

import pilotage
from pilotage.algorithms.networks import Inputs
from pilotage.algorithms.settings import PPO
from pilotage.job import Job
from pilotage.keywords import comparable, storable
from pilotage.reporting.groups import group_runs
from pilotage.runs.board import read_curves
from pilotage.runs.folder import RunFolder
from pilotage.runs.orders import carry_out
from pilotage.runs.space import resolve_space, with_starting_point
from pilotage.runs.training import Training
from pilotage_envs.errors import InputError, NoAnswerError

QUICK = {"algo.envs": 8, "algo.horizon": 16, "algo.lr": 0.01, "algo.minibatch": 64}
ACTIONS = {
    "whole": (Box(0, 5, (1,), np.int32), 4),
    "unsigned": (Box(0, 5, (1,), np.uint16), 4),
    "double": (Box(-0.1, 0.1, (1,), np.float64), 0.1),
    "half": (Box(-1, 1, (1,), np.float16), 0.5),
    "open": (Box(5, np.inf, (1,)), 6),
}


class Rough(gymnasium.Env):
    """Pays for nearness to one action, and 100 if its keywords are as they were given."""

    def __init__(self, acts="open", goal=None, prices=None, size=1):
        self.action_space, self.best = ACTIONS[acts]
        self.observation_space = Box(0, 255, (size,))
        self.pay = 100 * (goal == (2, 2) and prices == {0: 1.5})

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        if seed is not None:
            np.random.RandomState(seed)
        return self.np_random.uniform(0, 255, self.observation_space.shape).astype("f"), {}

    def step(self, action):
        assert self.action_space.contains(action), action
        count = int(self.np_random.integers(2))
        terms = {
            "half": 0.5 if count else 0,
            **({"rare": 1} if self.np_random.random() < 0.02 else {}),
        }
        info = {"path": np.zeros(1 + count), "note": count or "none", "reward_terms": terms}
        return self.reset()[0], self.pay - abs(action - float(self.best)), True, False, info


class Bright(gymnasium.Env):
    observation_space, action_space = Box(0, 255, (2,)), Discrete(2)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.side = int(self.np_random.integers(2))
        return 255 * np.eye(2, dtype="f")[self.side], {}

    def step(self, action):
        return np.zeros(2, "f"), float(action == self.side), True, False, {}


class Layered(Bright):
    observation_space = Box(0, 2000, (2, 3, 4))
    action_space = Discrete(2, dtype=np.int32)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        return np.full((2, 3, 4), 1000 + 100 * self.side, "f"), {}

    def step(self, action):
        assert self.action_space.contains(action)
        return np.full((2, 3, 4), 1000, "f"), *super().step(action)[1:]


class Told(Bright):
    """Succeeds once in each episode, and says so only then. It notes the keyword that it got."""

    def __init__(self, given="the default", pay=0.0):
        Told.given, self.pay = given, pay

    def reset(self, *, seed=None, options=None):
        found = super().reset(seed=seed)
        self.left, self.wins_at = 5, self.np_random.integers(5)
        return found

    def step(self, action):
        self.left -= 1
        info = {"success": True} if self.left == self.wins_at else {}
        return np.zeros(2, "f"), self.pay, not self.left, False, info


class Global(Bright):
    """Draws from the global generators, and notes what its training episodes drew."""

    drawn: ClassVar[list] = []

    def __init__(self, seeds=True):
        self.seeds = seeds

    def reset(self, *, seed=None, options=None):
        if seed is None:
            self.drawn.append((np.random.random(), random.random(), torch.rand(1).item()))
        elif self.seeds:
            for seeding in (np.random.seed, random.seed, torch.manual_seed):
                seeding(seed)
        self.side = np.random.randint(2) ^ random.randrange(2)
        return np.eye(2, dtype="f")[self.side], {}


class Linear(torch.nn.Linear):
    def __init__(self, shape, outputs):
        super().__init__(shape[0], outputs)


class Branching(Linear):
    def forward(self, x):
        return super().forward(x / 255 if x.max() > 1 else x)


class Flipping(Linear):
    def forward(self, x):
        return super().forward(x if x[0, 0] > 1 else -x)


class FixedBatch(Linear):
    def forward(self, x):
        return super().forward(x.view(len(x), -1))


gymnasium.register("Rough-v0", Rough)
gymnasium.register("Bright-v0", Bright)
gymnasium.register("Layered-v0", Layered)
gymnasium.register("Told-v0", Told)
gymnasium.register("Global-v0", Global)


pytestmark = pytest.mark.filterwarnings("ignore:.*The reward returned")


@pytest.fixture(autouse=True)
def importable(monkeypatch):
    monkeypatch.setitem(sys.modules, "mine", sys.modules[__name__])


def train(world="Rough-v0", steps=1, out="run", seed=0, **settings):
    settings = {**QUICK, **settings}
    return pilotage.train(world, settings=settings, steps=steps, workers=0, out=out, seed=seed)


@pytest.mark.parametrize("acts", ACTIONS)
def test_actions_of_any_box_are_inside_it_and_learned(acts):
    result = train(steps=3000, **{"world.acts": acts})
    assert result["evaluation"]["mean_return"] > (-0.01 if acts == "double" else -0.2)
    curves = read_curves("run")
    assert np.mean([value for _, value in curves["reward/half"]]) == pytest.approx(0.25, abs=0.03)
    assert "reward/rare" in curves


def test_keywords_arrive_as_given_in_training_resuming_and_evaluating():
    first = train(**{"world.goal": (2, 2), "world.prices": {0: 1.5}})
    again = pilotage.resume("run", steps=1)
    for figures in (first["evaluation"], again["evaluation"], pilotage.evaluate("Rough-v0", "run")):
        assert figures["mean_return"] > 90
    assert pilotage.evaluate("Rough-v0", "run", settings={"world.goal": 1})["mean_return"] < 0
    Path("run/run.json").write_text('{"note": "not a run"}')
    assert pilotage.evaluate("Rough-v0", "run/policy.onnx")["mean_return"] < 0


def test_a_network_that_rescales_by_its_input_is_saved_as_it_was_trained():
    own = {"algo.network": "mine:Branching", "algo.normalise_observations": False}
    train("Bright-v0", 2000, **own)
    saved = torch.load(max(Path("run").glob("checkpoints/*-best/trainer/learner.pt")))
    weights = saved["learner"]["model"]
    seen = 255 * torch.rand(200, 2, generator=torch.manual_seed(0))
    logits = seen / 255 @ weights["net.weight"].T + weights["net.bias"]
    assert pilotage.Policy.load("run").act(seen.numpy()).tolist() == logits.argmax(1).tolist()


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"algo.network": "mine:Flipping"}, "acts otherwise"),
        ({"algo.network": "mine:FixedBatch"}, "mine:FixedBatch"),
        ({"algo.value_network": "mine:Lost"}, "has no 'Lost'"),
    ],
)
def test_a_network_that_cannot_be_saved_is_refused_before_training(settings, cause):
    with pytest.raises(InputError, match=cause):
        train("Bright-v0", **settings, **{"algo.normalise_observations": False})
    assert not Path("run").exists()


@pytest.mark.parametrize(("key", "cause"), [("sise", "sise"), ("size", "changes the observations")])
def test_a_keyword_that_no_trial_could_use_is_not_searched(key, cause):
    with pytest.raises(InputError, match=cause):
        pilotage.search("Rough-v0", space={f"world.{key}": [1, 2]}, steps=1000, out="run")
    assert not Path("run").exists()


@pytest.mark.filterwarnings("error::pytest.PytestUnraisableExceptionWarning")
def test_a_wrong_keyword_of_a_batched_environment_gets_one_line():
    with pytest.raises(InputError, match="unexpected keyword argument 'gravity'"):
        pilotage.train("CartPole-v1", settings={"world.gravity": 1}, out="run")
    gc.collect()


def test_an_episode_that_never_ends_is_found_in_one_environment(monkeypatch):
    train("Bright-v0", 1)
    steps, going = [], (np.zeros(2, "f"), 0, False, False, {})
    monkeypatch.setattr("pilotage.evaluation.MAX_EPISODE_STEPS", 50)
    monkeypatch.setattr(Bright, "step", lambda *_: steps.append(1) or going)
    with pytest.raises(NoAnswerError, match="max_episode_steps"):
        pilotage.evaluate("Bright-v0", "run", episodes=100)
    assert len(steps) == 50


def test_rllibs_settings_are_checked_first():
    with pytest.raises(InputError, match="RLlib refuses"):
        pilotage.train("Pendulum-v1", "sac", settings={"algo.rllib.lr": 1e-3}, out="run")
    assert not Path("run").exists()


def test_a_setting_overrules_the_files_algorithm():
    Path("a.yaml").write_text("algo: dqn")
    pilotage.train("Bright-v0", settings={"algo.name": "a2c"}, config="a.yaml", steps=1, out="run")
    assert json.loads(Path("run/run.json").read_text())["algo_name"] == "a2c"


def test_seeds_resumed_alike_stay_one_row_and_a_report_replaces_no_policy():
    for seed in (0, 1):
        train("CartPole-v1", out=f"runs/{seed}", seed=seed)
        for more in ({"steps": 100}, {"minutes": 1e-4}, {"minutes": 1e-4}):
            pilotage.resume(f"runs/{seed}", **more)
    assert [group["runs"] for group in pilotage.report("runs")["groups"]] == [2]
    with pytest.raises(InputError, match="not a Pilotage report"):
        pilotage.report("runs", "runs/0/policy.onnx")


@pytest.mark.parametrize(
    ("given", "arrives"),
    [
        (np.False_, False),
        ((np.int64(3), np.float32(0.5)), (3, 0.5)),
        (np.eye(2, dtype="f"), np.eye(2, dtype="f")),
        ({}, {}),
        *[(same, same) for same in (np.arange(2000.0), np.array(["2026-01"], "M8[D]"))],
        (Path("~"), Path.home()),
        *[(same, same) for same in ({0: np.zeros((0, 3))}, (0, np.inf), {1}, date(2020, 1, 2))],
        (datetime(2026, 10, 25, 2, 30, fold=1, tzinfo=ZoneInfo("Europe/Berlin")),) * 2,
        ({"BRK.B": 1, "0.5": 2}, {"BRK.B": 1, "0.5": 2}),
        *[(same, same) for same in (Path("/data/a.csv"), [Path("/a"), (1, 2)], ["!path"])],
        *[(same, same) for same in (((Path("/a"), 0.7), (Path("/b"), 0.3)), {1: Path("/a")})],
    ],
)
def test_a_keyword_is_the_same_in_training_resuming_and_evaluating(given, arrives):
    for act in (
        lambda: train("Told-v0", **{"world.given": given}),
        lambda: pilotage.resume("run", steps=1),
        lambda: pilotage.evaluate("Told-v0", "run"),
        lambda: pilotage.evaluate("Told-v0", "run", settings={"world.given": given}),
    ):
        act()
        assert repr(Told.given) == repr(arrives)


@pytest.mark.parametrize(
    "given",
    [len, HTTPStatus.OK, [HTTPMethod.GET], make_dataclass("Costs", ["hold"])(1), urlparse("a/b")],
)
def test_a_keyword_that_cannot_be_stored_arrives_as_given_and_is_then_asked_for(given):
    train("Told-v0", **{"world.given": given})
    assert repr(Told.given) == repr(given)
    for act in (
        lambda: pilotage.resume("run", steps=1),
        lambda: pilotage.evaluate("Told-v0", "run"),
    ):
        with pytest.raises(InputError, match=f"{re.escape(repr(given))}.* could not store"):
            act()
    pilotage.evaluate("Told-v0", "run", settings={"world.given": abs})
    assert Told.given is abs


@pytest.mark.parametrize("kind", [str, Path])
def test_a_keywords_file_may_move(kind):
    Path("there").mkdir()
    Path("prices.txt").touch()
    train("Told-v0", **{"world.given": kind("prices.txt")})
    moved = Path("prices.txt").move_into("there")
    with pytest.raises(InputError, match="cannot change"):
        pilotage.resume("run", steps=1, settings={"world.given": "there/other.txt"})
    for settings in ({"world.given": str(moved)}, {}):
        pilotage.resume("run", steps=1, settings=settings)
        assert Told.given == kind(moved.absolute())


@pytest.mark.parametrize("given", [Path("/a"), [Path("/a")], ("/a", "/b"), {"/a.csv": 0.7}])
def test_a_study_takes_up_a_run_whose_keyword_names_files(given):
    order = {"world": "Told-v0", "settings": {**QUICK, "world.given": given}, "steps": 1}
    for _ in range(2):
        carry_out(pilotage.train, Path("run"), {**order, "workers": 0})
        assert repr(RunFolder.open("run").job().world.given) == repr(given)


def test_a_copy_of_a_policy_is_judged_with_its_runs_keywords():
    policy = Path(train("Told-v0", **{"world.pay": 2.0})["policy"])
    assert pilotage.evaluate("Told-v0", policy.copy("run/before.onnx"))["mean_return"] == 10
    Path("latest.onnx").symlink_to(policy)
    assert pilotage.evaluate("Told-v0", "latest.onnx")["mean_return"] == 10
    Path("run/evaluation.json").write_text("")
    with pytest.raises(InputError, match="damaged"):
        pilotage.evaluate("Told-v0", policy)


def test_a_value_that_a_librarys_environment_lacks_gets_one_line():
    with pytest.raises(InputError, match=r"cannot take its keywords: KeyError\('9x9'\)"):
        train("FrozenLake-v1", **{"world.map_name": "9x9"})


def test_a_large_array_that_was_stored_as_a_list_is_the_same_keyword(monkeypatch):
    packed = storable(given := np.arange(2000.0))
    monkeypatch.setattr("pilotage.keywords._MOST_LISTED", 9999)
    listed = storable(given)
    monkeypatch.undo()
    assert listed != packed
    assert comparable(listed) == comparable(packed)


def test_long_objects_that_begin_alike_are_told_apart():
    assert storable([HTTPStatus.OK] * 20 + [1]) != storable([HTTPStatus.OK] * 20 + [2])


def test_a_search_starts_from_the_environments_own_defaults():
    def started(rule, **settings):
        job, space = Job.resolve("Rough-v0", settings=settings), {"world.size": rule}
        job = with_starting_point(job, space)
        return repr(job.values["world.size"]), resolve_space(job, space)["world.size"].whole

    assert started({"uniform": [1, 5]}) == ("1", True)
    assert started({"uniform": [1, 5]}, **{"world.size": 3}) == ("3", True)
    assert started({"uniform": [1.0, 5.0]}) == started({"uniform": [0, 1]}) == ("1.0", False)
    assert started([2, 3]) == ("1", False)


@pytest.mark.slow
def test_an_environment_that_a_script_registers_is_searched_and_reported_with_its_later_training():
    Path("script.py").write_text(
        "import gymnasium, pilotage\n"
        "from gymnasium.envs.classic_control import CartPoleEnv\n"
        "class Pole(CartPoleEnv): pass\n"
        "gymnasium.register('Pole-v0', Pole, max_episode_steps=20)\n"
        "settings = {'search.trials': 2, 'search.rungs': 1}\n"
        "pilotage.search('Pole-v0', settings=settings, steps=100, workers=0, out='runs/a')\n"
        "import shutil; shutil.copytree('runs/a', 'runs/b')\n"
        "pilotage.resume('runs/b', steps=50)\n"
    )
    subprocess.run([sys.executable, "script.py"], check=True)
    labels = [group["label"] for group in pilotage.report("runs")["groups"]]
    assert labels == ["ppo, steps=100", "ppo, steps=150"]


def test_validation_does_not_make_training_replay_the_global_generators():
    Global.drawn.clear()
    train("Global-v0", steps=1000)
    assert len(Global.drawn) > 900
    assert all(len(set(own)) > 0.99 * len(own) for own in zip(*Global.drawn, strict=True))


def test_a_seed_fixes_a_world_that_never_seeds_the_global_generators():
    runs = [train("Global-v0", out=out, **{"world.seeds": False}) for out in "ab"]
    assert len({Path(run["policy"]).read_bytes() for run in runs}) == 1


@pytest.mark.parametrize(
    ("given", "taken", "before"),
    [
        ((10, 10, 6), (6, 10, 10), (10, 10, 6)),
        ((4, 4, 3), (3, 4, 4), (4, 4, 3)),
        ((12, 8, 3), (3, 12, 8), (3, 12, 8)),
        ((12, 8, 8), (12, 8, 8), (12, 8, 8)),
    ],
)
def test_an_images_channels_are_found(given, taken, before):
    ways = PPO(), PPO(square_images=False)
    assert [Inputs(Box(0, 1, given), way).shape for way in ways] == [taken, before]


@pytest.mark.parametrize("empty", [None, {}])
def test_an_empty_keyword_replaces_a_dict(empty):
    train("Told-v0", **{"world.given": {"x": 1}})
    pilotage.evaluate("Told-v0", "run", episodes=1, settings={"world.given": empty})
    assert Told.given == empty


def test_reports_pool_a_keyword_that_is_the_runs_seed_and_no_other():
    runs = [RunFolder.open(train("Bright-v0", out=f"run{n}", seed=n)["run"]) for n in (0, 1)]

    def labels(key, *values):
        for run, value in zip(runs, values, strict=True):
            run.record["values"] = {key: value}
        return [group.label for group in group_runs(runs)]

    assert labels("world.map_seed", 0, 1) == labels("world.map_seed", 0, 0) == ["ppo"]
    assert labels("world.map_seed", 0, 7) == ["ppo, world.map_seed=0", "ppo, world.map_seed=7"]
    assert labels("world.data", "/a", ["!path", "/a"]) == ["ppo"]
    assert labels("world.size", "!python (3, 4)", 1)[0] == "ppo, world.size=(3, 4)"


def test_reports_keep_apart_two_modules_with_one_id():
    runs = [RunFolder.open(train("mine:Bright-v0", out=out)["run"]) for out in "ab"]
    runs[1].record["world"] = "other:Bright-v0"
    labels = [group.label for group in group_runs(runs)]
    assert labels == ["ppo, from=mine:Bright-v0", "ppo, from=other:Bright-v0"]


def test_reports_keep_apart_a_run_whose_settings_were_changed():
    for seed, lr in enumerate((0.01, 1e-9)):
        train("Bright-v0", out=f"run{seed}", seed=seed, **{"algo.lr": lr})
        pilotage.resume(f"run{seed}", steps=1, settings={"algo.lr": 0.001})
    groups = group_runs([RunFolder.open(f"run{seed}") for seed in (0, 1)])
    assert [group.label for group in groups][1:] == ["ppo, algo.lr at first=1e-09"]


@pytest.mark.parametrize(
    ("algo", "settings", "cause"),
    [
        ("sac", {}, "needs actions with bounds"),
        ("appo", {"algo.rllib.model_config.use_lstm": True}, "no memory"),
    ],
)
def test_what_rllibs_own_algorithms_cannot_do_is_refused(algo, settings, cause):
    with pytest.raises(InputError, match=cause):
        pilotage.train("Rough-v0", algo, settings=settings, workers=0)


def test_success_that_is_told_once_counts():
    assert train("Told-v0")["evaluation"]["success_rate"] == 1
    assert {value for _, value in read_curves("run")["episodes/success"]} == {1}


def test_three_dimensions_of_large_values_are_learned():
    assert train("Layered-v0", steps=1500)["evaluation"]["mean_return"] == 1


def test_a_run_from_before_images_were_standardised_goes_on_without():
    first = train("Layered-v0", **{"algo.normalise_images": False})
    run = RunFolder.open("run")
    del run.record["values"]["algo.normalise_images"]
    run.update()
    more = pilotage.resume("run", steps=1, settings={"algo.lr": 1e-3})
    assert more["env_steps"] > first["env_steps"]
    assert "algo.normalise_images" not in RunFolder.open("run").record["values"]


def test_reports_keep_such_a_run_with_newer_seeds():
    runs = [RunFolder.open(train("Bright-v0", out=f"run{n}", seed=n)["run"]) for n in (0, 1)]
    del runs[0].record["values"]["algo.normalise_images"]
    assert [len(group.runs) for group in group_runs(runs)] == [2]


def test_a_policy_is_not_judged_with_other_actions():
    train()
    assert pilotage.evaluate("Rough-v0", "run", episodes=2)["episodes"] == 2
    with pytest.raises(InputError, match=r"trained for other actions than Box\(-0.1, 0.1"):
        pilotage.evaluate("Rough-v0", "run", settings={"world.acts": "double"})


@pytest.mark.parametrize("state", [-1, 16, 2.5, np.nan])
def test_a_policy_refuses_a_state_that_its_world_lacks(state):
    policy = pilotage.Policy.load(train("FrozenLake-v1")["run"])
    assert policy.act([0, 15]).shape == (2,)
    for observation in (state, [3, state]):
        with pytest.raises(InputError, match=f"takes states 0 to 15, not {state}"):
            policy.act(observation)


def test_a_run_whose_spaces_have_changed_is_not_resumed(monkeypatch):
    train("Bright-v0")
    monkeypatch.setattr(Bright, "action_space", Discrete(3))
    with pytest.raises(InputError, match="spaces or the network have changed"):
        pilotage.resume("run", steps=1)


def test_slow_validations_leave_most_of_the_minutes_to_training(monkeypatch):
    def taking(seconds, method):
        def timed(training, *arguments):
            began, found = training.tally.seconds, method(training, *arguments)
            training.tally.seconds = began + seconds
            return found

        return timed

    monkeypatch.setattr(Training, "step", taking(3, Training.step))
    monkeypatch.setattr(Training, "validate", taking(6, Training.validate))
    pilotage.train("Bright-v0", settings=QUICK, minutes=1, workers=0, out="run")
    assert len(read_curves("run")["validation/mean_return"]) == 4  # at 3, 27 and 51 s, and the end


def test_a_range_that_would_give_only_its_ends_is_refused():
    with pytest.raises(InputError, match=r"start it at 1\.0"):
        pilotage.search("Told-v0", None, None, {"world.pay": 1}, {"world.pay": {"uniform": [0, 1]}})


def test_an_infinite_return_is_null_in_json(command):
    train("toy_worlds:Echo-v0")
    figures = command("evaluate", "toy_worlds:Echo-v0", "--policy", "run", "--set=world.gain=-.inf")
    assert figures["mean_return"] is None
