import itertools
import json
import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.integrate import solve_ivp
from scipy.interpolate import CubicSpline
from scipy.optimize import minimize

from pilotage_envs.ascent import state
from pilotage_envs.ascent.bodies import Body, body_names, load_body
from pilotage_envs.ascent.dynamics import move
from pilotage_envs.ascent.flight import fly_programme
from pilotage_envs.ascent.guidance import coast_seconds
from pilotage_envs.ascent.mission import Mission
from pilotage_envs.ascent.programme import Programme
from pilotage_envs.ascent.rockets import Rocket


def free_ship(mission, **fields):
    ship = mission.ships()[0]
    for key, value in {"phase": state.FREE, **fields}.items():
        ship[key] = value
    return ship


@given(st.sampled_from(body_names()), st.floats(0, 0.7))
def test_a_coasting_orbit_keeps_its_energy_and_angular_momentum(name, eccentricity):
    mission = Mission.of(name)
    gm, radius = mission.body.gm, mission.body.radius
    low = radius + mission.altitude
    east = math.sqrt(gm * (1 + eccentricity) / low)
    ship = free_ship(mission, altitude=mission.altitude, east=east)
    period = 2 * math.pi * math.sqrt((low / (1 - eccentricity)) ** 3 / gm)
    log = []
    while ship["time"] < period:
        move(mission.world, ship, coast_seconds(mission.world, ship["altitude"]))
        log.append((radius + ship["altitude"], ship["up"], ship["east"]))
    r, up, along = np.array(log).T
    np.testing.assert_allclose((up**2 + along**2) / 2 - gm / r, east**2 / 2 - gm / low, rtol=1e-8)
    np.testing.assert_allclose(r * along, low * east, rtol=1e-8)


@given(
    st.lists(
        st.tuples(st.floats(1, 5), st.floats(1, 9), st.integers(200, 400)), min_size=1, max_size=4
    )
)
def test_the_rocket_equation_holds_across_staging(stages):
    speck = Body.parse({"name": "speck", "radius": "1e9 m", "gm": "1 m^3/s^2", "orbit": "1 km"})
    described = [
        {"dry_mass": f"{dry} t", "fuel_mass": f"{fuel} t", "thrust": "200 kN", "isp": isp}
        for dry, fuel, isp in stages
    ]
    mission = Mission.of(speck, Rocket.parse({"payload": "1 t", "stages": described}))
    ship = free_ship(mission, throttle=1)
    while ship["phase"] == state.FREE:
        move(mission.world, ship, 1.3)
    mass, speed, seconds = 1.0, 0.0, 0.0
    for dry, fuel, isp in reversed(stages):
        speed += 9.80665 * isp * math.log((mass + dry + fuel) / (mass + dry))
        seconds += fuel * 9.80665 * isp / 200
        mass += dry + fuel
    assert ship["phase"] == state.NO_FUEL
    assert (ship["up"], mission.delta_v) == pytest.approx((speed, speed), rel=1e-7)
    assert ship["time"] == pytest.approx(seconds, rel=1e-12)


def test_a_kerbin_ascent_agrees_with_solve_ivp(best):
    """The same controls, flown in Cartesian coordinates and on the curves rather than on tables."""
    flight = best("Kerbin")
    body, rocket, log = flight.mission.body, flight.mission.rocket, flight.log

    def rates(time, y, start, end):
        position, velocity, mass, stage = y[:2], y[2:4], y[4], rocket.stages[start["stage"]]
        r = np.hypot(*position)
        up, east = position / r, np.array([-position[1], position[0]]) / r
        pressure, density, sound = (x[0] for x in body.atmosphere.at(np.array([r - body.radius])))
        wind = velocity - body.spin * r * east
        speed = np.hypot(*wind)
        coefficient = np.interp(speed / sound, *np.array(rocket.drag_curve).T)
        flow = end["throttle"] * stage.thrust / (9.80665 * stage.isp)
        isp = stage.isp + (stage.isp_sea_level - stage.isp) * pressure / 101_325
        pitch = np.interp(time, [start["time"], end["time"]], [start["pitch"], end["pitch"]])
        force = flow * 9.80665 * isp * (np.sin(pitch) * up + np.cos(pitch) * east)
        force -= 0.5 * density * speed * coefficient * stage.drag_area * wind
        return [*velocity, *(force / mass - body.gm * up / r**2), -flow]

    y = np.array([body.radius, 0, 0, body.spin * body.radius, rocket.masses()[0][0]])
    for start, end in itertools.pairwise(log):
        span = (start["time"], end["time"])
        y = solve_ivp(rates, span, y, args=(start, end), rtol=1e-9, atol=1e-7).y[:, -1]
        if end["stage"] > start["stage"]:
            y[4] -= rocket.stages[start["stage"]].dry_mass
    r, end = np.hypot(*y[:2]), log[-1]
    assert r - body.radius == pytest.approx(end["altitude"], abs=5)
    assert y[:2] @ y[2:4] / r == pytest.approx(end["up"], abs=0.05)
    assert (y[0] * y[3] - y[1] * y[2]) / r == pytest.approx(end["east"], abs=0.05)
    turned = math.atan2(y[1], y[0]) - body.spin * end["time"]
    assert turned * body.radius == pytest.approx(end["downrange"], abs=10)
    assert y[4] == pytest.approx(end["mass"], rel=1e-9)


def test_the_textbook_lunar_ascent_takes_481_9_seconds():
    """A huge body is flat, and a huge exhaust speed holds the mass constant."""
    flat = Body.parse({"name": "flat", "radius": "1e12 m", "gm": "1.61544e24 m^3/s^2"})
    stage = {"dry_mass": "49999 kg", "fuel_mass": "1 kg", "thrust": "242316 N"}
    rocket = Rocket.parse({"stages": [{**stage, "exhaust_speed": "1e12 m/s"}]})
    mission = Mission.of(flat, rocket, altitude="185 km", flat=True)

    def misses(x):
        seconds = 500 * x[0]
        pitches = CubicSpline(range(5), x[1:])(np.linspace(0, 4, 41))
        ship = free_ship(mission, throttle=1, pitch=pitches[0])
        for turn in np.diff(pitches):
            ship["turn"] = turn / (seconds / 40)
            move(mission.world, ship, seconds / 40)
        return [ship["altitude"] / 185e3 - 1, ship["up"] / 1627, ship["east"] / 1627 - 1]

    guess = np.array([1.2, 1, 0.8, 0.5, 0.2, 0])
    found = minimize(lambda x: x[0], guess, constraints={"type": "eq", "fun": misses}, tol=1e-9)
    assert np.abs(misses(found.x)).max() < 1e-6
    assert 500 * found.x[0] == pytest.approx(481.9, rel=0.005)


@given(st.floats(1, 50), st.floats(0.1, 100))
def test_a_crash_is_located_exactly_whatever_the_step(height, step):
    flat = Body.parse({"name": "flat", "radius": "1e12 m", "gm": "2e24 m^3/s^2", "orbit": "1 km"})
    stage = {"dry_mass": "1 t", "fuel_mass": "1 t", "thrust": "9 kN", "exhaust_speed": "1e9 m/s"}
    mission = Mission.of(flat, Rocket.parse({"stages": [stage]}))
    ship = free_ship(mission, altitude=height)
    while ship["phase"] == state.FREE:
        move(mission.world, ship, step)
    assert ship["phase"] == state.CRASHED
    assert ship["time"] == pytest.approx(math.sqrt(height), abs=1e-7)


def test_the_three_phases_end_on_their_events(best):
    flight = best("Mun")
    log, world = flight.log, flight.mission.world
    assert list(np.unique(log["phase"])) == [
        state.CLIMB,
        state.COAST,
        state.CIRCULARISE,
        state.ORBIT,
    ]
    assert type(flight)(flight.mission, flight.climb).apsides[1] == pytest.approx(
        world["aim"], abs=1e-3
    )
    assert 0 <= flight.apsides[0] - 14_000 < 1e-3
    assert flight.apsides[1] < 14_100
    assert not log["throttle"][1:][log["phase"][:-1] == state.COAST].any()


def test_the_coast_relights_against_drag(best):
    log = best("Kerbin").log
    coasting = log[1:][log["phase"][:-1] == state.COAST]
    assert coasting["throttle"][coasting["altitude"] < 50e3].max() > 1e-3
    assert not coasting["throttle"][coasting["altitude"] > 73e3].any()


@pytest.mark.parametrize("name", ["Kerbin", "Mun"])
def test_the_losses_add_up(best, name):
    flight = best(name)
    total = flight.airspeed[-1] + sum(flight.losses().values())
    assert total == pytest.approx(flight.delta_v_used, rel=5e-4)


@given(
    st.sampled_from(["Kerbin", "Eve", "Mun"]),
    st.lists(st.floats(0, 1.6), min_size=2, max_size=8),
    st.floats(0.01, 0.2),
)
def test_any_programme_either_fails_or_keeps_to_the_limits_and_the_bound(name, knots, rate):
    mission = Mission.of(name)
    flight = fly_programme(mission, Programme(rate, np.array([1.57, 1.4, *knots])))
    log, rocket = flight.log, mission.rocket
    assert np.abs(np.diff(log["pitch"]) / np.diff(log["time"])).max() < rocket.max_turn_rate * 1.001
    if flight.failure:
        assert flight.reward == 0
    else:
        assert flight.reward == flight.delta_v_left < mission.delta_v - mission.bound()
        assert log["q"].max() <= rocket.max_dynamic_pressure
        assert flight.peak_attack <= 1.1 * rocket.max_angle_of_attack


@given(st.lists(st.floats(0.4, 1.1), min_size=2, max_size=20), st.floats(0.01, 5))
def test_a_programme_is_a_natural_cubic_spline_that_holds_its_last_knot(knots, rate):
    along = np.linspace(0, len(knots) + 1, 50)
    curve = CubicSpline(range(len(knots)), knots, bc_type="natural")
    pitches = Programme(rate, np.array(knots)).pitch(along / rate)
    np.testing.assert_allclose(pitches, curve(np.minimum(along, len(knots) - 1)), atol=1e-9)


@pytest.mark.parametrize(
    ("name", "density"), [("Kerbin", 1.2250), ("Eve", 6.2384), ("Duna", 0.1499), ("Laythe", 0.7646)]
)
def test_sea_level_density(name, density):
    assert Mission.of(name).world["density"][0] == pytest.approx(density, abs=1e-4)


def test_bodies_and_bounds_match_the_published_figures(shared_data):
    published = json.loads((shared_data / "ascent" / "ksp_bodies.json").read_text())["bodies"]
    assert {*published, "toy"} == set(body_names())
    for name, facts in published.items():
        body, chart = load_body(name), facts["dv_map"]
        assert (body.radius, body.gm) == pytest.approx((facts["radius_m"], facts["gm_m3_s2"]))
        bound = Mission.of(name, altitude=chart["orbit_altitude_m"], flat=True).bound()
        assert bound == pytest.approx(chart["impulsive_vacuum_dv_m_s"], abs=0.06)
