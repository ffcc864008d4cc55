import csv
from pathlib import Path

import gymnasium
import numpy as np
import pytest
import shapely

from pilotage import Policy, evaluate
from pilotage.recipe import seed_for
from pilotage.ship.judge import land_crossings
from pilotage.ship.published import TEN_JOURNEYS
from pilotage_envs.errors import InputError
from pilotage_envs.ship import env
from pilotage_envs.ship.chart import load_chart
from pilotage_envs.ship.dynamics import Vessel, sail_route
from pilotage_envs.ship.settings import STAGE_REACH_NM, ShipSettings
from pilotage_envs.ship.sphere import distances_nm, to_points
from pilotage_envs.ship.storms import simulated, winds
from pilotage_envs.ship.voyages import Voyages
from pilotage_envs.ship.weather import (
    NO_CURRENTS,
    NO_LOOP,
    Clock,
    Weather,
    heights_m,
    pack_currents,
    pack_waves,
    steady,
)

SHIP = "pilotage_envs:Ship-v0"
EASTWARD = to_points([(-140, 0), (-130, 0)])


def costs(sailed):
    return np.array([one.cost for one in sailed])


def straight(observations):
    return np.zeros((len(observations), 1))


def wind_for(wave_m):
    return (wave_m * 9.81 / 0.243) ** 0.5


@pytest.mark.parametrize(
    ("wave_m", "run", "knots", "rate"),
    [
        (0, (1, 0), 14, 1),
        (4, (-1, 0), 14 - 0.267 * 16, 1),
        (4, (0, 1), 14 - 0.178 * 16, 1),
        (7, (1, 0), 14 - 0.089 * 49, 2),
        (10, (-1, 0), 3.5, 5),
        (30, (-1, 0), 3.5, 1 + 100 / 9),  # waves from wind stop at 14 m
    ],
)
def test_bowditchs_speed_loss_and_the_cost(wave_m, run, knots, rate):
    weather = steady(*(wind_for(wave_m) * np.array(run)))
    tally = sail_route(weather, Vessel(14.0), Clock(0.0, 0.0), EASTWARD)
    assert tally.hours == pytest.approx(distances_nm(*EASTWARD) / knots, rel=1e-5)
    assert tally.cost == pytest.approx(rate * tally.hours, rel=1e-5)


def test_a_current_carries_and_sets():
    currents = pack_currents(np.full((2, 2, 2), 2.0), np.full((2, 2, 2), 3.0))
    tally = sail_route(steady()._replace(currents=currents), Vessel(5.0), Clock(0.0, 0.0), EASTWARD)
    assert tally.hours == pytest.approx(distances_nm(*EASTWARD) / (4 + 2), rel=1e-5)


@pytest.mark.parametrize("seed", [0, 1])
def test_winds_are_like_real_ones(seed):
    lat, lon = np.mgrid[-60:61, -180:180]
    sea = ~shapely.contains_xy(load_chart().land, lon, lat)
    speeds = np.hypot(*winds(seed, 16))[30:151][sea]
    found = [speeds.mean(), *np.percentile(speeds, [90, 99])]
    assert found == pytest.approx([7.6, 12.7, 18.1], rel=0.2)


def test_weather_changes_and_loops():
    waves = heights_m(simulated(0, 16, True).waves)
    same = [np.corrcoef(waves[..., 0].ravel(), waves[..., t].ravel())[0, 1] for t in (1, 20, -1)]
    assert same[1] < 0.7 < same[0] < 0.99 < same[2]


@pytest.mark.parametrize(("frames", "loop_hours"), [(9, 48.0), (15, 84.0), (30, NO_LOOP)])
def test_a_large_batch_sails_the_same_in_its_own_copy_of_the_weather(
    frames, loop_hours, monkeypatch
):
    rng = np.random.default_rng(frames)
    waves = pack_waves(rng.uniform(0, 9, (19, 37, frames)), *rng.normal(size=(2, 19, 37, frames)))
    weather = Weather(waves, NO_CURRENTS, -90.0, -180.0, 0.1, 0.1, 1 / 6, loop_hours)
    settled = env.ShipBatch(256, weather)
    monkeypatch.setattr(env, "_MANY", 257)
    plain = env.ShipBatch(256, weather)
    assert settled.fleet.ocean.weather.blocks > plain.fleet.ocean.weather.blocks
    np.testing.assert_array_equal(settled.reset(seed=0)[0], plain.reset(seed=0)[0])
    for actions in rng.uniform(-1, 1, (50, 256, 1)):
        for own, other in zip(settled.step(actions)[:2], plain.step(actions)[:2], strict=True):
            np.testing.assert_allclose(own, other, rtol=1e-4, atol=1e-3)


def test_land_blocks_a_move_and_the_journey_goes_on():
    env = gymnasium.make(SHIP, weather=steady())
    env.reset(seed=0, options={"start": (-23, -71.4), "goal": (-19, -71.4)})  # off Chile
    before = env.unwrapped.batch.positions
    seen, reward, terminated, truncated, info = env.step(np.ones(1, np.float32))
    np.testing.assert_equal(env.unwrapped.batch.positions, before)
    assert (reward, info["reward_terms"]["collision"], terminated, truncated) == (-3, -2, 0, 0)
    assert seen[-15] > 0 == seen[-20]  # land to starboard, none to port
    total = dict.fromkeys(info["reward_terms"], 0)
    while not terminated:
        *_, terminated, truncated, info = env.step(np.zeros(1, np.float32))
        total = {name: total[name] + term for name, term in info["reward_terms"].items()}
    hours = 240.16 / 14
    assert list(total.values()) == pytest.approx([1.2 * hours, -hours, 0, 0, 0.75, 1, 0], abs=0.01)
    np.testing.assert_allclose(env.unwrapped.batch.positions, [[-71.4, -19]])


def test_the_lookout_sees_a_storm_where_and_when_it_will_be():
    calm = simulated(0, 16, True)
    waves = np.zeros_like(calm.waves) | 0x8800
    waves[90 + 2 : 90 + 9, 40:50, 3:8] |= 128  # north of the track, from 18 hours on
    waves.flags.writeable = False
    ends, settings = EASTWARD[None], ShipSettings()

    def rings(hour):
        weather, voyage = calm._replace(waves=waves), np.array([[14.0, hour, 0]])
        seen = Voyages.between(settings, load_chart(), weather, ends, voyage).first_sight()
        return seen[0, : len(settings.lookout.rings) * 8].reshape(-1, 8)

    assert rings(0.0)[:, :4].max() > 1
    assert not rings(0.0)[:, 4:].any()
    assert not rings(0.0)[0].any()
    assert not rings(60.0).any()


@pytest.mark.parametrize("closed", [(), ("malacca", "panama", "suez")])
def test_no_helmsman_crosses_land_or_a_gate(closed):
    from pilotage_envs.ship.passages import GATES

    voyages = Voyages.drawn(ShipSettings(closed=closed), simulated(0, 16, True), 96, 0, a_goal=4)
    rng = np.random.default_rng(0)
    for noise in (0, 0.2, 1):
        sailed = voyages.piloted(lambda seen, s=noise: rng.normal(0, s, (len(seen), 1)))
        tracks = [one.track for one in sailed]
        assert land_crossings(load_chart(), tracks) == 0
        for track in tracks if closed else ():
            legs = np.stack([track[:-1], track[1:]], axis=1)
            legs = shapely.linestrings(legs[abs(np.diff(track[:, 0])) < 180])
            assert not shapely.MultiLineString([GATES[n] for n in closed]).intersects(legs).any()
        assert noise == 1 or all(one.arrived for one in sailed)


def test_in_a_calm_nothing_beats_the_shortest_route():
    voyages = Voyages.drawn(ShipSettings(), steady(), 60, 1, a_goal=4)
    shortest = costs(voyages.shortest())
    np.testing.assert_allclose(costs(voyages.piloted(straight)), shortest, rtol=1e-3)
    assert (costs(voyages.optimal()) / shortest).mean() > 0.997


def test_a_time_out_is_charged_the_rest_of_the_way():
    voyage = np.array([[14.0, 0, 0]])
    head_sea = steady(-wind_for(4), 0)
    voyages = Voyages.between(ShipSettings(), load_chart(), head_sea, EASTWARD[None], voyage)
    (lost,), (shortest,) = voyages.piloted(lambda seen: straight(seen) + 1), voyages.shortest()
    assert not lost.arrived
    assert 3 * shortest.hours < lost.hours < 3 * shortest.hours + 7
    assert lost.cost > lost.hours + 0.5 * shortest.cost


def test_reward_weights_never_change_the_cost():
    def sail(**reward):
        settings = ShipSettings.parse({"reward": reward})
        return Voyages.drawn(settings, simulated(0, 16, True), 4, 0, 4).piloted(straight)

    usual, other = sail(), sail(time=5, weather=0, goal=100)
    assert costs(usual).tolist() == costs(other).tolist()
    assert usual[0].reward != other[0].reward


@pytest.mark.parametrize("stage", [0, 3])
def test_stages_set_the_length_of_journeys(stage):
    batch = gymnasium.make_vec(SHIP, 256, stage=stage)
    batch.reset(seed=0)
    apart_nm = distances_nm(batch.fleet.ships["start"], batch.fleet.ships["goal"])
    assert apart_nm.min() < 0.3 * STAGE_REACH_NM[stage]
    assert 0.9 < np.percentile(apart_nm, 98) / STAGE_REACH_NM[stage] < 1.1


def test_ships_keep_their_goal_while_their_group_takes_a_new_one(monkeypatch):
    monkeypatch.setattr("pilotage_envs.ship.env._JOURNEYS_A_GOAL", 1)
    monkeypatch.setattr("pilotage_envs.ship.env._GROUPS", 2)
    batch = gymnasium.make_vec(SHIP, 16, stage=0, weather=steady())
    batch.reset(seed=0)
    ships, goals = batch.fleet.ships, set()
    for _ in range(200):
        arrived = batch.step(np.zeros((16, 1)))[2]
        np.testing.assert_allclose(14 * ships["hours"][arrived], ships["journey_nm"][arrived], 1e-3)
        goals |= {tuple(goal) for goal in ships["goal"]}
    assert len(goals) > 8


def test_an_end_on_land_is_refused():
    with pytest.raises(InputError, match="at sea"):
        gymnasium.make(SHIP).reset(options={"start": (-25, -60), "goal": (25, -20)})


def test_splits_share_no_seed():
    seeds = [{seed_for(split, i) for i in range(50)} for split in ("train", "validation", "test")]
    assert len(set.union(*seeds)) == 150


def test_the_bundled_policy_stands_between_the_references():
    figures = evaluate("ship", episodes=100, seed=7)
    assert (figures["success_rate"], figures["ten_journeys_finished"]) == (1, 10)
    assert 0.78 < figures["saving_share"] < 1
    assert abs(figures["references"]["untrained"]["saving_share"]) < 0.02
    assert figures["land_crossings"] == figures["references"]["optimal"]["land_crossings"] == 0
    assert figures["optimal_holds"] >= 0.98


def test_a_policy_stored_before_the_later_settings_still_saves():
    figures = evaluate("ship", Path(__file__).parent / "stored" / "format_1.onnx", 100, seed=7)
    assert figures["success_rate"] == 1
    assert figures["saving_share"] > 0.6


def test_a_policy_refuses_other_observation_settings():
    with pytest.raises(InputError, match=r"ship.onnx needs world.max_turn_deg"):
        evaluate("ship", Policy.bundled("ship"), 1, settings={"world.max_turn_deg": 17})


def test_the_ten_journeys_are_the_published_ones(shared_data):
    with (shared_data / "ship" / "journeys.csv").open() as file:
        rows = [row[2:6] for row in csv.reader(file) if row[1] == "parallel"]
    np.testing.assert_equal(np.array(rows, float), TEN_JOURNEYS)
