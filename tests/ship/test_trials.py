import gymnasium
import numpy as np
import pytest

import pilotage
from pilotage.job import Job
from pilotage.runs.training import Training
from pilotage_envs.errors import InputError
from pilotage_envs.ship.chart import load_chart
from pilotage_envs.ship.fan import A_TRIAL, DETOUR, OPEN, TRIALS, TURN, UNIT_NM, WEATHER
from pilotage_envs.ship.settings import ShipSettings
from pilotage_envs.ship.sphere import advance, distances_nm, to_points, turned
from pilotage_envs.ship.storms import simulated
from pilotage_envs.ship.voyages import Voyages
from pilotage_envs.ship.weather import steady

SEEING = ShipSettings(max_turn_deg=110, lookout={"trials": True})


def trials_of(voyages):
    return voyages.first_sight()[:, -A_TRIAL * len(TRIALS) :].reshape(-1, len(TRIALS), A_TRIAL)


def between(start, goal, weather):
    ends = to_points([[start, goal]])
    return Voyages.between(SEEING, load_chart(), weather, ends, np.array([[14.0, 0, 0]]))


def test_each_trial_costs_what_its_track_costs_to_sail():
    """In a steady wind, where the time of passing does not matter, on random journeys."""
    voyages = Voyages.drawn(SEEING, steady(9, -7), 20, 5, a_goal=4)
    fleet, errors = voyages.fleet, []
    for i, seen in enumerate(trials_of(voyages)):
        ship = fleet.ships[i]
        p, course = tuple(ship["at"]), tuple(ship["course"])
        for k in np.flatnonzero(seen[:, OPEN]):
            turn, run_nm, most_nm = TRIALS[k]
            if k and (run_nm > 0.7 * ship["to_go_nm"] or run_nm > ship["room_nm"]):
                continue  # it may have been cut short
            run_nm -= 8 * (run_nm == most_nm > 0)  # what a heading's last trial leaves for land
            q = np.array(advance(p, turned(p, course, turn), run_nm)[0])
            sailed = voyages.along(i, np.vstack([p, fleet.chart.shortest(q, fleet.way(i))]))
            assert UNIT_NM * seen[k, DETOUR] == pytest.approx(
                sailed.distance_nm - ship["to_go_nm"], abs=1.1
            )
            weather_nm = UNIT_NM * (seen[k, WEATHER:].sum() + bool(k) * seen[0, WEATHER:].sum())
            errors.append(weather_nm / (14 * sailed.cost - sailed.distance_nm) - 1)
    assert len(errors) > 60
    assert np.abs(errors).max() < 0.06


def test_a_storm_is_met_only_by_the_trials_that_are_there_in_time():
    calm = simulated(0, 16, True)

    def storm_nm(frames):
        waves = np.zeros_like(calm.waves) | 0x8800
        waves[88:93, 46:50, frames] |= 160  # across the track, 360 miles on
        waves.flags.writeable = False
        (seen,) = trials_of(between((-140, 0), (-120, 0), calm._replace(waves=waves)))
        return seen, UNIT_NM * (seen[:, WEATHER:].sum(axis=1)[1:] + seen[0, WEATHER:].sum())

    seen, others_nm = storm_nm(slice(2, 20))
    assert UNIT_NM * seen[0, WEATHER:].sum() > 1000
    wide = (abs(TRIALS[1:, 0]) > np.radians(40)) & (TRIALS[1:, 1] == 400)
    assert abs(others_nm[wide]).max() < 1
    assert not storm_nm(slice(40, 50))[0][:, WEATHER:].any()


def test_a_trials_action_steers_its_heading_and_land_closes_it():
    voyages = between((-70.75, -23), (-71, -19), steady())  # a few miles off Chile
    (seen,), ship = trials_of(voyages), voyages.fleet.ships[0].copy()
    assert not seen[TRIALS[:, 0] > np.radians(40)].any()
    k = np.flatnonzero(seen[:, OPEN] * (TRIALS[:, 0] < -0.1))[0]
    (sailed,) = voyages.piloted(lambda _: np.array([[seen[k, TURN]]]))
    p = tuple(ship["at"])
    expected = advance(p, turned(p, tuple(ship["course"]), TRIALS[k, 0]), 60.0)[0]
    assert distances_nm(sailed.points[1], np.array(expected)) < 0.01


def test_trials_leave_the_rest_of_the_view_and_stay_in_bounds():
    plain, full = (
        gymnasium.make_vec("pilotage_envs:Ship-v0", 8, wave_limit_m=2, lookout={"trials": trials})
        for trials in (False, True)
    )
    plain.reset(seed=0), full.reset(seed=0)
    for actions in np.random.default_rng(0).uniform(-1, 1, (40, 8, 1)):
        few, many = plain.step(actions)[0], full.step(actions)[0]
        np.testing.assert_equal(many[:, : few.shape[1]], few)
        assert many in full.observation_space


@pytest.mark.parametrize("other", [{"chart": False}, {"forecast_error_nm": 50}])
def test_trials_refuse_a_world_that_hides_what_they_show(other):
    with pytest.raises(InputError, match="trials needs"):
        ShipSettings.parse({"lookout": {"trials": True}, **other})


def test_the_navigators_networks_learn_and_export():
    job = Job.resolve(
        "ship", preset="navigator", settings={"algo.envs": 16, "world.weather_days": 16}
    )
    training, voyages = Training(job), Voyages.drawn(job.world, simulated(0, 16, True), 8, 0)
    before = training.policy().act(seen := voyages.first_sight())
    assert (abs(before[:, 0]) <= abs(trials_of(voyages)[..., TURN]).max(axis=1) + 1e-6).all()
    training.step(0)
    assert abs(training.policy().act(seen) - before).max() > 1e-3
    with pytest.raises(InputError, match=r"needs world\.lookout\.trials"):
        pilotage.train(
            "ship", preset="navigator", settings={"world.lookout.trials": False}, workers=0
        )
