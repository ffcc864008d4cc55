import json
import math
import subprocess
import sys
from pathlib import Path

import gymnasium
import numpy as np
import pytest

import pilotage
from pilotage.job import Job
from pilotage.ship.judge import land_crossings
from pilotage.ship.navigator import Navigator
from pilotage_envs.errors import InputError
from pilotage_envs.ship.chart import load_chart
from pilotage_envs.ship.journeys import read_journeys
from pilotage_envs.ship.settings import ShipSettings
from pilotage_envs.ship.sphere import distances_nm, to_lon_lat, to_points
from pilotage_envs.ship.storms import simulated
from pilotage_envs.ship.voyages import Voyages, costs_of
from pilotage_envs.ship.weather import pack_currents, steady

SHIP = "pilotage_envs:Ship-v0"
TUNE = Path(__file__).parents[2] / "tune"
CLEAN = "start_lat,start_lon,goal_lat,goal_lon\n20.5,-50,35,-20\n-20,120,15,160\n"


def world(preset=None, **settings):
    return Job.resolve("ship", preset=preset, settings={"world": settings}).world


def stormy(settings, count=24):
    return Voyages.drawn(settings, simulated(0, 16, True), count, 0, a_goal=12)


@pytest.mark.parametrize("drift", [False, True])
def test_a_batch_pays_what_its_tracks_cost_alone(drift):
    weather = simulated(0, 16, True)
    if drift:
        flow = np.full(weather.waves.shape, 1.0)
        weather = weather._replace(currents=pack_currents(flow, -flow))
    voyages = Voyages.drawn(world(speed_spread=1.5, wave_limit_m=7), weather, 40, 0, a_goal=20)
    for i, one in enumerate(voyages.untrained()):
        assert one.cost == pytest.approx(voyages.along(i, one.points).cost, rel=2e-3)


def test_journeys_sailed_side_by_side_are_those_sailed_together(monkeypatch):
    monkeypatch.setattr("pilotage_envs.ship.voyages._GOALS_AT_ONCE", 2)
    voyages = Voyages.drawn(world(speed_spread=1.5), simulated(0, 16, True), 14, 0, a_goal=3)
    for sail in (Voyages.untrained, Voyages.optimal):
        assert costs_of(voyages.on_every_core(sail)).tolist() == costs_of(sail(voyages)).tolist()


@pytest.mark.parametrize(("heading", "share"), [("half_bearing", 0.5), ("bearing", 1)])
def test_a_classic_step_is_a_degree_on_the_published_heading(heading, share):
    env = gymnasium.make(SHIP, **world("classic", heading=heading).model_dump())
    seen, _ = env.reset(seed=0, options={"start": (50, -40), "goal": (40, -20)})
    assert seen.shape == (2 * (8 + 16 + 30 + 60) + 4,)
    before_nm = distances_nm(*to_points([(-40, 50), (-20, 40)]))
    assert seen[-4:-2] == pytest.approx([1.852 * before_nm / 20_000, 0], abs=1e-4)
    bearing = math.atan2(*seen[-2:])
    assert math.degrees(bearing) == pytest.approx(117.8, abs=0.1)
    _, reward, *_ = env.step(np.array([1.5], np.float32))
    angle, (at,) = math.pi * math.tanh(1.5) + share * bearing, env.unwrapped.batch.positions
    assert at == pytest.approx([-40 + math.sin(angle), 50 + math.cos(angle)], abs=1e-5)
    gained_km = 1.852 * (before_nm - distances_nm(*to_points([at, (-20, 40)])))
    assert reward == pytest.approx(gained_km / 100, abs=1e-5)


def test_a_classic_ship_that_makes_for_the_pole_times_out():
    ends, voyage = to_points([[(0, 83.5), (0, 78)]]), np.array([[14.0, 0, 0]])
    settings = world("classic", heading="bearing")
    voyages = Voyages.between(settings, load_chart(), steady(), ends, voyage)
    (one,) = voyages.piloted(lambda seen: np.full((len(seen), 1), 20.0))  # away from the goal
    assert not one.arrived
    assert to_lon_lat(one.points)[:, 1].max() == pytest.approx(85.5)
    assert len(one.points) < 200


def test_classic_rings_go_round_from_south_by_north():
    calm = simulated(0, 16, True)
    waves = np.zeros_like(calm.waves) | 0x8800
    waves[90, 40 + 3] = 0x8F00 | 64  # 4 m, running east, three cells east of the ship
    waves.flags.writeable = False
    ends, voyage = to_points([[(-140, 0), (-140, 30)]]), np.array([[14.0, 0, 0]])
    voyages = Voyages.between(
        world("classic"), load_chart(), calm._replace(waves=waves), ends, voyage
    )
    rings = voyages.first_sight()[0, :-4].reshape(-1, 2)
    assert np.flatnonzero(rings[:, 0]).tolist() == [6]
    assert rings[6] == pytest.approx([1, 0.5])


@pytest.mark.parametrize("settings", [world(chart=False), world("classic")])
def test_with_no_chart_ships_stop_at_land_and_the_references_do_not_change(settings):
    usual, rng = stormy(world(), 12), np.random.default_rng(0)
    blind = usual.steered(settings)
    sailed = blind.piloted(lambda seen: rng.normal(0, 0.1, (len(seen), 1)))
    assert any(one.blocked for one in sailed)
    assert not all(one.arrived for one in sailed)
    assert land_crossings(load_chart(), [one.track for one in sailed]) == 0
    assert [one.cost for one in blind.optimal()] == [one.cost for one in usual.optimal()]


def test_each_ablation_takes_away_its_own_part():
    usual = stormy(world(), 96)

    def changed(**settings):
        seen = usual.steered(world(**settings)).first_sight()
        return set(np.flatnonzero((seen != usual.first_sight()).any(axis=0))), seen

    columns, seen = changed(lookout={"weather": False})
    assert columns == set(range(48))
    assert not seen[:, :48].any()
    assert changed(lookout={"foresight": False})[0] == set(range(48))
    assert changed(lookout={"land": False})[0] == {*range(54, 60), 71}
    errors = abs(changed(forecast_error_nm=60)[1] - usual.first_sight())
    assert not errors[:, 48:].any()
    assert 0 < 2 * errors[:, :8].mean() < errors[:, 32:40].mean()


def test_frozen_weather_is_the_same_at_any_hour():
    def first_sight(frozen, hour):
        fleet = gymnasium.make_vec(SHIP, 1, weather_frozen=frozen).fleet
        ends, voyage = to_points([[(-160, -50), (-100, -50)]]), np.array([[14.0, hour, 0]])
        voyages = Voyages.between(ShipSettings(), fleet.chart, fleet.ocean.weather, ends, voyage)
        return voyages.first_sight().tolist()

    assert first_sight(True, 0) == first_sight(True, 100) != first_sight(False, 100)


def test_fixed_journeys_are_the_only_ones_sailed_on_every_worker():
    def ends(seed, **settings):
        batch = gymnasium.make_vec(SHIP, 64, journeys=3, speed_kn=60, **settings)
        batch.reset(seed=seed)
        for _ in range(300):
            batch.step(np.zeros((64, 1)))
        return {(*ship["start"], *ship["goal"]) for ship in batch.fleet.ships}

    assert len(ends(0)) == 3
    assert ends(0) == ends(1) != ends(0, journeys_seed=1)


@pytest.mark.parametrize(
    "text",
    [
        "\ufeffOur routes\n\nName;Start Lat (°);START LON;Goal-Latitude;Goal Longitude\r\n"
        "a;20,5;-50;35;-20\r\n;;;;\r\nb;20S;120E;15N;160E\r\n",
        'From\tTo\n20°30\'N 50°W\t"35,-20"\n\n-20 120\t15,160\n',
    ],
)
def test_a_journeys_file_reads_as_people_save_it(text, tmp_path):
    def read(content):
        (tmp_path / "j.csv").write_text(content)
        found = read_journeys(tmp_path / "j.csv", load_chart())
        return to_lon_lat(np.array([[one.starts[0], one.way.goal] for one in found]))

    np.testing.assert_equal(read(text), read(CLEAN))
    assert read(CLEAN)[0].round(6).tolist() == [[-50, 20.5], [-20, 35]]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "needs a header"),
        ("from,to\n", "has 0 journeys"),
        (CLEAN + "-25,-60,25,-20\n", "line 4: .* inland"),
        (CLEAN + "1,2,3\n", "line 4: .* not two positions"),
        (CLEAN + "0,-30,42,51\n", "line 4: There is no way by sea"),
        (CLEAN + "0,-30,0,-30\n", "line 4: .* same place"),
        (CLEAN + 1000 * "0,-30,1,-30\n", "1,002 journeys"),
    ],
    ids=lambda value: value[-20:],
)
def test_a_bad_journeys_file_is_refused_by_line(text, cause, tmp_path):
    (tmp_path / "j.csv").write_text(text)
    with pytest.raises(InputError, match=cause):
        gymnasium.make(SHIP, journeys_file=tmp_path / "j.csv")


@pytest.mark.parametrize("lever", [-1, 0, 0.5])
def test_fuel_grows_with_the_cube_of_the_speed(lever):
    ends, voyage = to_points([[(-140, 0), (-130, 0)]]), np.array([[14.0, 0, 0]])
    voyages = Voyages.between(world("eco"), load_chart(), steady(), ends, voyage)
    (one,), share = voyages.piloted(lambda seen: np.array([[0, lever]])), 1 + 0.4 * lever
    assert one.hours == pytest.approx(one.distance_nm / (14 * share), rel=1e-5)
    assert one.fuel == pytest.approx(share**3 * one.hours)
    assert one.cost == pytest.approx(one.hours + 0.5 * one.fuel, rel=1e-5)
    assert one.cost == pytest.approx(voyages.along(0, one.points, share).cost, rel=1e-5)


def test_a_route_flies_an_eco_policy_and_reports_its_fuel(tmp_path):
    small = {
        "algo.envs": 64,
        "algo.minibatch": 256,
        "validation.times": 1,
        "validation.episodes": 2,
    }
    run = pilotage.train(
        "ship", None, "eco", small, steps=2e4, workers=0, test_episodes=2, out=tmp_path
    )
    figures = run["evaluation"]
    assert figures["gain_on_steady_percent"] == pytest.approx(
        100 * (1 - figures["mean_cost"] / figures["references"]["steady"]["mean_cost"])
    )
    navigator = Navigator(simulate=1, policy=run["policy"])
    route = navigator.route("45,-50", "45,-20")
    own, plain = route.logbooks["policy"], route.logbooks["shortest"]
    assert np.ptp(own.throttle) > 0 == np.ptp(plain.throttle)
    assert own.cost >= own.hours + 0.5 * own.fuel - 1e-3
    assert route.as_dict()["methods"]["policy"]["fuel_hours"] == own.fuel != own.hours
    assert any("fuel" in note for note in route.notes)
    assert 0 < abs(navigator.steer("45,-50", "45,-20").engine_kn - 14) <= 0.4 * 14


@pytest.mark.slow
@pytest.mark.parametrize("name", ["reinforce", "journeys", "curriculum", "ablation", "eco"])
def test_each_experiment_runs(name, tmp_path):
    (tmp_path / "own.csv").write_text("from,to\nRotterdam,New York\n")
    own = ["--journeys", "own.csv"] if name == "journeys" else []
    line = [sys.executable, TUNE / f"ship_{name}.py", "--smoke", "--json", *own]
    done = subprocess.run(line, capture_output=True, text=True, cwd=tmp_path, timeout=900)
    assert done.returncode == 0, done.stderr
    answer = json.loads(done.stdout)
    assert (tmp_path / answer["report"]).exists()
    assert any(row["gain"] is not None for row in answer["rows"])
    assert ("default_own" in [row["arm"] for row in answer["rows"]]) == bool(own)
