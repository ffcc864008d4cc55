import json
import subprocess
import sys
from pathlib import Path

import av
import gymnasium
import numpy as np
import pytest
from PIL import Image

from pilotage import Policy, evaluate
from pilotage.job import Job
from pilotage.recipe import Cases
from pilotage.runs.folder import RunFolder
from pilotage_envs.lander.dynamics import module
from pilotage_envs.lander.reward import TERMS, on_termination

LANDER = "pilotage_envs:Lander-v0"


def shaped(preset):
    return gymnasium.make(LANDER, **Job.resolve("lander", preset=preset).world.model_dump())


def fly(env, act, seed):
    steps = [(env.reset(seed=seed)[0], 0, False, False, {})]
    while not any(steps[-1][2:4]):
        steps.append(env.step(act(steps[-1][0])))
    return steps


@pytest.mark.parametrize("seed", range(3))
def test_the_physics_and_the_stock_reward_are_gymnasiums(seed):
    module()
    theirs = gymnasium.make("LunarLander-v3")

    def act(seen):
        return module().heuristic(theirs, seen)

    ours, reference = fly(shaped("stock"), act, seed), fly(theirs, act, seed)
    np.testing.assert_equal([step[:4] for step in ours], [step[:4] for step in reference])


@pytest.mark.parametrize(
    ("observation", "bonus"),
    [
        ([0.05, 0, 0, -0.1, 0.2, 1, 1, 1], 10 + 1.5 + 4),
        ([-0.25, 0, 0, 0, 0, 0, 1, 0], 7 + 5),
        ([0.25, 0, 0, 0, 0, 0.1, 1, 1], -10 + 5),
        ([0, 0, 0, -0.6, -2, 0, 0, 0], -10 - 5),
    ],
)
def test_the_published_tiers(observation, bonus):
    reward = Job.resolve("lander", preset="reward2").world.reward
    weights = [getattr(reward, term) for term in TERMS[2:8]]
    assert np.dot(weights, on_termination(np.array(observation), False)) == pytest.approx(bonus)


@pytest.mark.parametrize(("preset", "cost"), [("reward1", 0.2), ("reward2", 0), ("reward3", 0.1)])
def test_each_step_but_the_last_costs(preset, cost):
    steps = fly(shaped(preset), lambda seen: 0, 0)[1:]
    assert [step[4]["reward_terms"]["step"] for step in steps] == [-cost] * (len(steps) - 1) + [0]


def test_a_crash_collects_the_published_bonus_but_never_ours():
    def endings(preset):
        env = shaped(preset)
        return [fly(env, lambda seen: 0, seed)[-1][4] for seed in range(40)]

    assert any(info["reward_terms"]["centre"] for info in endings("reward2"))
    assert not any(info["reward_terms"]["landed"] or info["success"] for info in endings("clean"))


def test_a_soft_landing_is_paid_more_than_a_fall():
    def extra(act):
        terms = [step[4]["reward_terms"] for step in fly(shaped("clean"), act, 1)[1:]]
        return sum(term["landed"] for term in terms), sum(term["impact"] for term in terms)

    (landed, soft), (_, hard) = extra(Policy.bundled("lander").act), extra(lambda seen: 0)
    assert landed > 0 > soft > hard / 2


def test_the_bundled_policy_beats_the_heuristic():
    figures = evaluate("lander", episodes=20, seed=5)
    assert figures["mean_return"] > max(260, figures["references"]["heuristic"]["mean_return"])


def test_the_judge_agrees_with_gymnasium_whatever_the_preset():
    module()
    theirs, policy = gymnasium.make("LunarLander-v3"), Policy.bundled("lander")
    first = Cases("test", 3, 2).seed
    flights = [fly(theirs, policy.act, first + 3 * number)[1:] for number in range(3)]
    figures = evaluate("lander", episodes=3, seed=2, preset="reward1")
    returns = [sum(step[1] for step in flight) for flight in flights]
    assert figures["mean_return"] == pytest.approx(np.mean(returns))
    assert figures["mean_length"] == np.mean([len(flight) for flight in flights])


def test_play_to_an_mp4(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert cli("lander", "play", "--episodes", 1, "-o", "12:30/a.mp4")[0] == 0
    with av.open(str(tmp_path / "12:30" / "a.mp4")) as file:
        assert file.streams.video[0].average_rate == 25
        first, *others = (frame.to_ndarray(format="gray") for frame in file.decode(video=0))
    assert (first.shape, len(others) > 30) == ((400, 600), True)
    assert first[:60, 270:330].max() > 60 > others[-1][:60, 270:330].max()  # it left the top
    monkeypatch.setitem(sys.modules, "av", None)
    status, _, error = cli("lander", "play", "-o", "b.mp4")
    assert (status, "pip install av" in error) == (2, True)
    assert [path.name for path in tmp_path.iterdir()] == ["12:30"]


def test_play_two_to_a_video_and_one_in_a_window(cli, tmp_path, monkeypatch):
    policy, video = Policy.bundled("lander").name, tmp_path / "a.gif"
    twice = ["--policy", policy] * 2
    status, out, _ = cli("lander", "play", *twice, "--episodes", 1, "-o", video, "--json")
    ((left, right),) = json.loads(out)["returns"]
    assert (status, left) == (0, right)
    with Image.open(video) as opened:
        assert (opened.size, opened.n_frames > 30) == ((1200, 400), True)
    monkeypatch.setenv("SDL_VIDEODRIVER", "dummy")
    monkeypatch.setattr("pilotage.lander.screens.FRAME_MS", 0.1)
    assert json.loads(cli("lander", "play", "--episodes", 1, "--json")[1])["returns"] == [[left]]
    assert cli("lander", "play", "-o", "a.avi")[0] == 2


@pytest.mark.slow
def test_the_study_compares_a_preset_and_searched_weights_with_the_stock_reward(tmp_path):
    script, out = Path(__file__).parents[2] / "tune" / "lander_rewards.py", tmp_path / "study"
    line = [sys.executable, script, "--smoke", "--json", "--out", out, "--preset", "reward3"]
    line += ["--set", "search.trials=2", "--set", "search.rungs=1", "--set", "world.reward.legs=2"]
    done = subprocess.run(line, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    legs = {
        run.parent.name: RunFolder.open(run.parent).job().world.reward.legs
        for run in out.glob("*/run.json")
    }
    assert legs == {name: 0 if "stock" in name else 2 for name in legs} and len(legs) == 7
    answer = json.loads(done.stdout)
    best = answer["best_preset"]
    shaped_arms = ("ppo-reward3", "ppo-searched", f"a2c-{best}", f"dqn-{best}")
    assert {row["arm"]: row["against"] for row in answer["rows"]} == {
        **dict.fromkeys(("ppo-stock", "a2c-stock", "dqn-stock")),
        **{arm: f"{arm[:3]}-stock" for arm in shaped_arms},
    }
    trained = RunFolder.reopen(out / "ppo-searched-0", None).job().values
    assert len(answer["searched"]) == 3
    assert answer["searched"].items() <= trained.items()
    assert Path(answer["report"]).exists()
