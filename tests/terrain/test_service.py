"""The world under the training service, and the bundled policy."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import pilotage
from pilotage.terrain import qlearning
from pilotage.terrain.routing import route
from pilotage_envs.errors import InputError
from pilotage_envs.terrain import vista
from pilotage_envs.terrain.env import TerrainBatch
from pilotage_envs.terrain.optimum import Arena

STORED = Path(__file__).parent / "stored" / "local_view"
"""A run from before there was a wide view, with a well-trained policy of that time as its best."""


def test_a_policy_that_names_no_wide_view_walks_as_it_always_did():
    policy = pilotage.Policy.load(next(STORED.rglob("best.onnx")))
    assert "wide_view" not in policy.settings
    for world, figures in ({}, (0.93, 1.1714)), ({"landscape": 0}, (0.98, 1.1387)):
        found = pilotage.evaluate("terrain", policy, 100, settings={"world": world})
        assert (found["success_rate"], found["cost_ratio"]) == pytest.approx(figures, abs=2e-3)
    assert route(policy=policy)["method"] == "policy"
    with pytest.raises(InputError, match="wide_view"):
        pilotage.evaluate("terrain", policy, settings={"world.wide_view": True})


@pytest.mark.slow
def test_a_run_that_names_no_wide_view_resumes(tmp_path):
    resumed = pilotage.resume(shutil.copytree(STORED, tmp_path / "run"), steps=1000)
    assert resumed["env_steps"] > 2000
    assert not pilotage.Policy.load(resumed["policy"]).settings.get("wide_view")


def test_the_bundled_policy_walks_real_ground_that_it_never_saw():
    figures = pilotage.evaluate("terrain", episodes=1000)
    assert figures["success_rate"] >= 0.95
    assert figures["cost_ratio"] <= min(1.15, figures["references"]["direct"]["cost_ratio"])


def test_the_bundled_policy_walks_mirrored_ground_the_mirrored_way():
    policy, (order, signs) = pilotage.Policy.bundled("terrain"), vista.mirror(8)
    views, _ = TerrainBatch(200, **policy.settings).reset(seed=0)
    actions = policy.act(views)
    assert len(set(actions)) > 3
    assert policy.act(views[:, order] * signs).tolist() == (-actions % 8).tolist()


def test_the_bundled_policy_gives_a_route_through_checkpoints():
    found = route(method="policy")
    assert found["method"] == "policy"
    assert 1 <= found["cost"] / found["optimal_cost"] < 1.15
    assert [-84.205, 36.5] in found["track"]
    with pytest.raises(InputError, match="trained with moves 8, not 16"):
        route(method="policy", moves=16)


def test_the_planner_takes_over_from_a_policy_that_runs_out_of_time(write_raster):
    heights = [
        [float("nan") if row == 60 and column > 1 else 0 for column in range(300)]
        for row in range(99)
    ]
    ends = {"places": [(410, 2900), (380, 2900)], "allow_water": True}
    found = route(write_raster(heights), method="policy", **ends)
    assert found["method"] == "optimal"
    assert "did not arrive" in found["notes"][-1]


@pytest.mark.slow
def test_q_learning_trains_and_resumes(command, tmp_path):
    run = tmp_path / "run"
    early = command("train", "terrain", "--preset", "classic", "--steps", 1, "--out", run)
    assert early["evaluation"]["success_rate"] == 0
    late = command("resume", run, "--steps", 20_000_000)
    assert late["evaluation"]["cost_ratio"] == pytest.approx(1, abs=1e-3)
    assert list(run.rglob("events.out.tfevents*"))


@pytest.mark.slow
@pytest.mark.parametrize(("algo", "preset"), [("ppo", None), ("dqn", None), (None, "mountaineer")])
def test_a_network_learns_to_arrive(algo, preset, tmp_path):
    settings = {"world.journey_cells": 20, "algo.envs": 64}
    trained = pilotage.train(
        "terrain",
        algo,
        preset,
        settings,
        steps=150_000,
        workers=0,
        test_episodes=100,
        out=tmp_path / "run",
    )
    assert trained["evaluation"]["success_rate"] > 0.8


@pytest.mark.slow
def test_the_study_names_its_quickest_trial(tmp_path):
    script = Path(__file__).parents[2] / "tune" / "terrain_qlearning.py"
    line = [sys.executable, script, "--smoke", "--json", "--out", tmp_path / "run"]
    done = subprocess.run(line, capture_output=True, text=True, timeout=900)
    assert done.returncode == 0, done.stderr
    summary = json.loads(done.stdout)
    assert len({str(trial["chosen"]) for trial in summary["trials"]}) == 4
    assert summary["quickest"] in range(4)
    assert summary["evaluation"]["cost_ratio"] < 1.001


def walled(write_raster, gaps):
    """Two points with a wall between them, whose gaps are (row, height). The first window ends at
    row 70."""
    heights = np.zeros((100, 12))
    heights[:, 6] = np.nan
    for row, height_m in gaps:
        heights[row - 1 : row + 2, 6] = height_m
    return {"dem": write_raster(heights), "places": [(945, 35), (945, 95)], "allow_water": True}


def test_training_has_room_for_a_detour_beyond_the_first_window(write_raster, tmp_path):
    world = walled(write_raster, [(90, 0)])
    run = pilotage.train("terrain", settings={"world": world}, workers=0, out=tmp_path / "run")
    assert run["evaluation"]["efficiency"] == pytest.approx(1, abs=0.01)
    assert route(**world, policy=run["policy"])["method"] == "policy"


def test_a_table_is_evaluated_after_its_raster_has_moved(write_raster, tmp_path):
    world = walled(write_raster, [(5, 0)])
    run = pilotage.train("terrain", settings={"world": world}, workers=0, out=tmp_path / "run")
    (tmp_path / "new").mkdir()
    moved = world["dem"].move_into(tmp_path / "new")
    figures = pilotage.evaluate("terrain", run["policy"], settings={"world.dem": moved})
    assert figures["efficiency"] == run["evaluation"]["efficiency"]
    with pytest.raises(InputError, match=r"needs world\.dem"):
        pilotage.evaluate("terrain", run["policy"], settings={"world.dem": tmp_path / "other.tif"})


def test_the_wide_view_names_the_network_that_it_needs(tmp_path):
    with pytest.raises(InputError, match="WideScorer"):
        pilotage.train("terrain", "ppo", None, {"world.wide_view": True}, workers=0, out=tmp_path)


def test_a_table_of_the_first_window_goes_on_and_is_judged_by_the_true_optimum(
    write_raster, tmp_path, monkeypatch
):
    world = {**walled(write_raster, [(20, 400), (90, 0)]), "max_slope_deg": 90, "cost": "classic"}
    with monkeypatch.context() as patch:
        patch.setattr(qlearning, "arena", lambda site, _: Arena(site.window, 0))
        pilotage.train("terrain", settings={"world": world}, workers=0, out=tmp_path / "run")
    run = pilotage.resume(tmp_path / "run", steps=1)
    found = route(**world, policy=run["policy"])
    assert found["method"] == "policy"
    assert run["evaluation"]["cost_ratio"] >= found["cost"] / found["optimal_cost"] > 1.1
