import json
import subprocess
import sys
from pathlib import Path

import pytest

import pilotage
from pilotage.ascent import optimize
from pilotage.ascent.rehearsal import rehearse
from pilotage.ascent.script import kos_script


def test_the_bundled_policy_is_within_three_percent_on_the_mun_and_its_script_flies():
    launch = optimize("Mun", "14km", method="policy")
    answer = launch.summary()
    assert answer["method"] == "policy"
    assert answer["delta_v_bound"] < answer["delta_v_used"] < 1.03 * answer["delta_v_gradient"]
    flown = rehearse(kos_script(launch.flight), launch.flight.mission)
    assert flown.cost == pytest.approx(answer["delta_v_used"], rel=0.01)


def test_gradient_takes_over_and_says_so_where_the_policy_fails(cli):
    arguments = ("--body", "Mun", "--slope", 40, "--method", "policy", "--flights", 800, "--json")
    status, out, err = cli("ascent", "optimize", *arguments)
    assert (status, json.loads(out)["method"]) == (0, "gradient")
    assert "gradient takes over" in err


@pytest.mark.parametrize("algo", ["bandit", pytest.param("gradient", marks=pytest.mark.slow)])
def test_an_optimiser_trains_resumes_and_is_evaluated_on_its_own_mission(algo, tmp_path):
    options = {"steps": 40_000, "workers": 0, "out": tmp_path / "run", "test_episodes": 2}
    first = pilotage.train("ascent", algo, settings={"world.body": "Minmus"}, **options)
    second = pilotage.resume(first["run"], steps=100_000)
    assert 100_000 <= second["env_steps"] - first["env_steps"] < 120_000
    figures = pilotage.evaluate("ascent", second["policy"], episodes=2)
    assert figures["success_rate"] == 1
    assert 174.9 < figures["delta_v_used"] < first["evaluation"]["delta_v_used"] < 200


@pytest.mark.slow
def test_ppo_learns_the_mun_to_within_three_percent(command, tmp_path):
    run = command("train", "ascent", "--steps", 400_000, "--workers", 0, "--out", tmp_path / "run")
    figures = run["evaluation"]
    assert figures["delta_v_used"] < 1.03 * figures["references"]["gradient"]["delta_v_used"]


@pytest.mark.slow
def test_the_study_searches_four_settings_and_compares_three_methods(tmp_path):
    script = Path(__file__).parents[2] / "tune" / "ascent_bandit.py"
    line = [sys.executable, script, "--smoke", "--json", "--out", tmp_path / "run"]
    answer = json.loads(subprocess.run(line, stdout=subprocess.PIPE, check=True).stdout)
    assert len(answer["chosen"]) == 4
    assert list(answer["comparison"]) == ["bandit", "gradient", "ppo"]
    assert answer["comparison"]["gradient"]["orbits"] == 2
