import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import pilotage
from pilotage.cargo.judge import draw
from pilotage.cargo.solving import solve
from pilotage_envs.cargo.maps import designed_maps
from pilotage_envs.cargo.plans import is_valid
from pilotage_envs.cargo.settings import CargoSettings

pytestmark = pytest.mark.slow


def test_a_short_run_learns_to_pack_larger_maps_than_it_saw(tmp_path):
    run = pilotage.train("cargo", steps=100_000, workers=0, out=tmp_path / "run")
    figures = pilotage.evaluate("cargo", run["policy"], 50, settings={"world.sides": [30, 40]})
    assert figures["success_rate"] >= 0.9 and figures["moves_ratio"] <= 1.15


def test_the_classic_preset_makes_a_policy_for_any_grid(tmp_path):
    small = {"world.sides": [4, 5], "world.patience": 2, "algo.envs": 16, "algo.warmup": 0}
    run = pilotage.train(
        "cargo", preset="classic", settings=small, steps=4000, workers=0, out=tmp_path / "run"
    )
    policy = pilotage.Policy.load(run["policy"])
    assert policy.settings == {"observation": "classic", "turns": "every_step"}
    assert policy.act(np.zeros((2, 3, 33, 7))).shape == (2,)
    chart = designed_maps()[-1]
    assert is_valid(chart, solve(chart, policy=policy).moves)


def test_the_study_ends_in_a_policy(tmp_path):
    script = Path(__file__).parents[2] / "tune" / "cargo_dqn.py"
    line = [sys.executable, script, "--smoke", "--json", "--out", tmp_path / "study"]
    done = subprocess.run(line, capture_output=True, text=True, timeout=900)
    assert done.returncode == 0, done.stderr
    answer = json.loads(done.stdout)
    assert pilotage.Policy.load(answer["policy"]).world == "cargo"
    assert answer["env_steps"] > 0 and answer["evaluation"]["episodes"] == 100


@pytest.mark.parametrize("own_map", [False, True])
def test_a_policy_gradient_run_is_judged_and_drawn_on_grids_of_other_sizes(own_map, tmp_path):
    settings = {"algo.envs": 8, "algo.horizon": 8, "validation.episodes": 8}
    if own_map:  # with a network for that one size
        (file := tmp_path / "map.txt").write_text("0 0 0 0\n0 2 0 r\n0 0 0 r\n")
        settings |= {"world.map": file, "algo.network": None}
    options = {"steps": 1, "workers": 0, "test_episodes": 8, "out": tmp_path / "run"}
    run = pilotage.train("cargo", "a2c", settings=settings, **options)
    assert run["evaluation"]["episodes"] == (1 if own_map else 8)
    assert (tmp_path / "run" / "policy.png").exists()
    world = CargoSettings(map=settings.get("world.map"))
    titles = [axes.get_title() for axes in draw(pilotage.Policy.load(run["policy"]), world).axes]
    assert len(titles) == (2 if own_map else 20) and (titles[0] == "map.txt") == own_map
