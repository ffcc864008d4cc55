import json
import math

import numpy as np
import pytest
from scipy.optimize import differential_evolution

from pilotage.ascent.launch import OPTIMISERS, search
from pilotage.ascent.objective import Objective
from pilotage_envs.ascent.baseline import rule_of_thumb
from pilotage_envs.ascent.bodies import body_names
from pilotage_envs.ascent.mission import Mission
from pilotage_envs.ascent.rockets import Rocket


def rocket(*stages):
    """From (dry tonnes, fuel tonnes, kilonewtons)."""
    engine = {"isp": 320, "isp_sea_level": 280, "drag_area": "1.2 m^2"}
    return Rocket.parse(
        {
            "stages": [
                {"dry_mass": f"{d} t", "fuel_mass": f"{f} t", "thrust": f"{k} kN", **engine}
                for d, f, k in stages
            ]
        }
    )


def test_the_toy_keeps_at_least_1528(best):
    assert 1528 <= best("toy", flat=True).reward < 1626


def test_a_strong_lander_is_within_three_percent_of_the_muns_bound(best):
    flight = best("Mun", rocket=rocket((1, 1, 10 * 2 * 1.62846)), altitude="14km", flat=True)
    assert flight.failure is None
    assert 580.6 < flight.delta_v_used < 1.03 * 580.6


def test_kerbin_takes_what_players_expect_and_beats_their_rule(best):
    flight = best("Kerbin")
    rule = rule_of_thumb(flight.mission)
    assert 2900 < flight.delta_v_used < rule.delta_v_used
    assert flight.delta_v_used < 3400 == pytest.approx(rule.delta_v_used, rel=0.03)
    climb = rule.climb
    assert climb["pitch"][climb["up"] < 80].min() == pytest.approx(math.pi / 2)
    assert math.degrees(np.interp(10e3, climb["altitude"], climb["pitch"])) == pytest.approx(
        45, abs=4
    )
    assert flight.log["q"].max() < 40e3 and math.degrees(flight.peak_attack) < 5.1


@pytest.mark.parametrize("name", body_names())
def test_every_body_is_left_from_no_guess_and_clear_of_its_terrain(name):
    mission = Mission.of(name)
    flight = search(mission, flights=600)
    assert flight.apsides[0] >= mission.altitude
    assert mission.bound() < flight.delta_v_used < mission.delta_v
    line = np.minimum(flight.log["downrange"] * math.tan(math.radians(10)), mission.body.peaks)
    assert (flight.log["altitude"] >= line).all()


@pytest.mark.parametrize(("name", "lower"), [("Kerbin", (1.5, 5, 190)), ("Mun", (0.5, 0.6, 30))])
def test_an_upper_stage_with_half_its_weight_in_thrust_reaches_orbit(best, name, lower):
    flight = best(name, rocket=rocket(lower, (2, 2, 0.5 * 4 * Mission.of(name).body.gravity)))
    assert flight.failure is None
    assert flight.log["time"][-1] - flight.log["time"][flight.log["stage"] == 1][0] > 100


def test_the_terrain_rule_costs_and_a_high_site_saves(best):
    usual = best("Mun").delta_v_used
    assert best("Mun", flat=True).delta_v_used < usual < best("Mun", slope_deg=25).delta_v_used
    assert best("Mun", launch_altitude="5km").delta_v_used < usual


def test_a_far_target_is_not_reached_below_its_bound(best):
    flight = best("Gilly", altitude="110km", flat=True)
    assert flight.failure is None
    assert flight.delta_v_used > flight.mission.bound(flight.apsides[1])
    assert flight.mission.bound(113e3) < flight.mission.bound()


@pytest.mark.parametrize(
    ("method", "settings"),
    [
        ("gradient", {}),
        ("gradient", {"curvature": False}),
        ("bandit", {}),
    ],
)
def test_an_optimiser_improves_and_goes_on_from_its_saved_state(method, settings):
    kind, mission = OPTIMISERS[method], Mission.of("Kerbin")
    first, second = (kind(mission, kind.SETTINGS.parse(settings), seed) for seed in (0, 1))
    start = first.objective.best_score
    first.run(400)
    second.restore(json.loads(json.dumps(first.state())))
    np.testing.assert_array_equal(first.run(800).knots, second.run(800).knots)
    assert first.objective.best_score > start + 5


@pytest.mark.slow
def test_kerbin_is_within_half_a_percent_of_differential_evolution():
    mission = Mission.of("Kerbin")
    objective = Objective(mission, 10)
    bounds = [(-1.5, 1.0)] + [(-0.5, 2.0)] * 10
    options = {"maxiter": 600, "tol": 0, "rng": 0, "vectorized": True, "updating": "deferred"}
    differential_evolution(lambda vectors: -objective(vectors.T), bounds, polish=False, **options)
    assert objective.found
    assert search(mission).delta_v_used < 1.005 * (mission.delta_v - objective.best_score)
