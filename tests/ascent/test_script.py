import itertools
import math
import re
from types import SimpleNamespace

import pytest

from pilotage.ascent.kerboscript import Interpreter, ScriptError
from pilotage.ascent.launch import optimize, search
from pilotage.ascent.rehearsal import Vessel, rehearse
from pilotage.ascent.script import kos_script
from pilotage_envs.ascent.bodies import body_names
from pilotage_envs.ascent.mission import Mission
from pilotage_envs.ascent.rockets import Rocket, load_rocket
from pilotage_envs.errors import NoAnswerError

SLOW = [
    pytest.param(name, marks=pytest.mark.slow)
    for name in body_names()
    if name not in ("Kerbin", "Mun", "toy")
]


@pytest.mark.parametrize("name", ["Kerbin", "Mun", *SLOW])
def test_the_script_flies_to_the_target_for_the_predicted_delta_v(best, name):
    plan = best(name)
    flown = rehearse(kos_script(plan), plan.mission)
    assert flown.apsides[0] >= plan.mission.altitude
    assert flown.delta_v_used == pytest.approx(plan.delta_v_used, rel=0.01)
    assert flown.log["q"].max() <= plan.mission.rocket.max_dynamic_pressure
    assert math.degrees(flown.peak_attack) < 5.5


@pytest.mark.parametrize(
    ("name", "flat", "errors"),
    [
        ("Kerbin", False, {"thrust": 0.95}),
        ("Kerbin", False, {"thrust": 1.05}),
        ("Kerbin", False, {"drag": 0.95}),
        ("Kerbin", False, {"drag": 1.05}),
        ("Mun", False, {"thrust": 0.95}),
        ("toy", True, {"thrust": 0.95, "tick": 0.02}),
    ],
)
def test_the_script_reaches_orbit_with_a_rocket_that_is_five_percent_off(best, name, flat, errors):
    plan = best(name, flat=True) if flat else best(name)
    flown = rehearse(kos_script(plan), plan.mission, **errors)
    assert flown.apsides[0] >= plan.mission.altitude
    assert flown.delta_v_used != pytest.approx(plan.delta_v_used, rel=1e-3)


def stack(payload_t, *stages):
    """Each stage is its tonnes of fuel, its kilonewtons and its kind of engine."""
    engines = {"solid": (210, 180), "lifter": (310, 280), "upper": (345, 85)}
    rows = [
        {"dry_mass": f"{0.2 * fuel} t", "fuel_mass": f"{fuel} t", "thrust": f"{thrust} kN"}
        | dict(zip(("isp", "isp_sea_level"), engines[kind], strict=True))
        | {"drag_area": "1.23 m^2" if payload_t < 5 else "4.9 m^2", "solid": kind == "solid"}
        for fuel, thrust, kind in stages
    ]
    return Rocket(payload=f"{payload_t} t", stages=rows)


def test_a_slow_rocket_that_is_stronger_than_its_file_is_not_steered_into_the_ground():
    lifters = (2.034, 116, "lifter"), (1.931, 110.2, "lifter"), (0.829, 24.4, "lifter")
    plan = optimize("Kerbin", rocket=stack(1.7, *lifters, (0.514, 11.7, "upper")), flights=3000)
    flown = rehearse(kos_script(plan.flight), plan.flight.mission, thrust=1.05)
    assert flown.apsides[0] >= plan.flight.mission.altitude
    assert flown.delta_v_used < plan.flight.delta_v_used


def test_a_long_climb_at_the_limit_of_pressure_is_in_the_scripts_table():
    rocket = stack(5.53, (220.7, 20483, "lifter"), (19.92, 660, "upper"))
    plan = search(Mission.of("Eve", rocket), flights=1000)
    flown = rehearse(kos_script(plan), plan.mission)
    assert flown.delta_v_used == pytest.approx(plan.delta_v_used, rel=0.01)


def test_a_plan_whose_script_fails_gives_way_and_no_such_script_is_written(monkeypatch, tmp_path):
    stages = (0.614, 25.3, "solid"), (0.216, 25.6, "lifter"), (0.811, 25.9, "solid")
    rocket = stack(2.97, *stages, (0.073, 29.7, "upper"))
    launch = optimize("Mun", rocket=rocket, outputs=(file := tmp_path / "launch.ks"))
    flown = rehearse(file.read_text(), launch.flight.mission)
    assert flown.apsides[0] >= launch.flight.mission.altitude
    assert flown.delta_v_used == launch.summary()["delta_v_script"]
    monkeypatch.setattr("pilotage.ascent.launch.kos_script", lambda flight: "wait 0.")
    launch = optimize("Mun", flights=100)
    assert (launch.method, launch.script_delta_v) == ("gradient", None)
    with pytest.raises(NoAnswerError, match="was not written"):
        launch.save(tmp_path / "other.ks")
    assert list(tmp_path.iterdir()) == [file]


def test_in_air_the_next_plan_leaves_its_script_room_to_steer(monkeypatch):
    first = optimize("Kerbin", flights=500).flight
    scripts = iter([lambda flight: "wait 0.", kos_script])
    monkeypatch.setattr("pilotage.ascent.launch.kos_script", lambda flight: next(scripts)(flight))
    wary = optimize("Kerbin", flights=500)
    assert wary.method == "gradient"
    assert wary.script_delta_v == pytest.approx(wary.flight.delta_v_used, rel=0.01)
    assert math.degrees(wary.flight.peak_attack) < 4.2 < math.degrees(first.peak_attack)


def test_a_coast_of_days_is_rehearsed():
    launch = optimize("Kerbin", "70000km", rocket="eve", flights=200)
    assert launch.script_delta_v == pytest.approx(launch.flight.delta_v_used, rel=0.01)


def test_the_script_stops_staging_when_the_last_stage_is_empty(best):
    plan = best("Kerbin")
    assert "runs out of fuel" in rehearse(kos_script(plan), plan.mission, drag=9, tick=0.2).failure


def test_a_landed_ship_with_its_engine_off_is_not_staged(best):
    plan = best("Mun")
    vessel, ticks = Vessel(plan.mission, 1, 1, 0.1), itertools.count()
    vessel.ship.status = "LANDED"
    by_hand, tick, staged = vessel.on_stage, vessel.on_wait, []
    vessel.on_stage = lambda: staged.append(1)

    def on_wait(controls):
        if next(ticks) == 50:
            by_hand()
        tick(controls)

    vessel.on_wait = on_wait
    Interpreter(kos_script(plan), vessel).run()
    assert (staged, vessel.printed[0]) == ([], "Activate the engine to launch.")
    assert vessel.periapsis >= plan.mission.altitude


def with_first_stage(name, **changes):
    first, *rest = (rocket := load_rocket(name)).stages
    return rocket.model_copy(update={"stages": (first.model_copy(update=changes), *rest)})


def test_a_solid_stage_is_planned_and_flown_at_full_thrust():
    assert optimize("Kerbin", flights=800).summary()["least_first_stage_throttle"] < 0.9
    with pytest.raises(NoAnswerError, match=r"dynamic pressure.*less thrust"):
        optimize("Kerbin", rocket=with_first_stage("orbiter", solid=True, thrust=9e5), flights=800)
    plan = optimize("Kerbin", rocket=with_first_stage("orbiter", solid=True, thrust=5e5))
    assert plan.summary()["least_first_stage_throttle"] == 1
    flown = rehearse(kos_script(plan.flight), plan.flight.mission)
    assert flown.log["q"].max() <= 40_000
    assert flown.delta_v_used == pytest.approx(plan.flight.delta_v_used, rel=0.01)


def test_plan_and_script_agree_when_a_booster_overshoots():
    booster = {"dry_mass": "0.45 t", "fuel_mass": "0.5 t", "thrust": "192 kN", "isp": 165}
    upper = {"dry_mass": "0.5 t", "fuel_mass": "1 t", "thrust": "20 kN", "isp": 320}
    rocket = Rocket(payload="1 t", stages=[booster | {"solid": True}, upper])
    flight = optimize("Mun", rocket=rocket).flight
    flown = rehearse(kos_script(flight), flight.mission)
    assert flight.log["overshoot"][-1] > 1000
    assert flown.delta_v_used == pytest.approx(flight.delta_v_used, rel=0.01)


def boosted(**booster):
    upper = {"dry_mass": "0.75 t", "fuel_mass": "2 t", "thrust": "60 kN", "isp": 345}
    in_air = {"drag_area": "1.3 m2", "isp_sea_level": 160}
    return Rocket(payload="1 t", stages=[booster | in_air | {"solid": True}, upper | in_air])


def test_a_booster_that_overshoots_in_air_is_not_made_up_for_the_drag():
    rocket = boosted(dry_mass="0.75 t", fuel_mass="2.81 t", thrust="227 kN", isp=195)
    flight = optimize("Duna", rocket=rocket, flights=2000).flight
    flown = rehearse(kos_script(flight), flight.mission)
    assert flight.log["overshoot"].max() > flight.log["overshoot"][-1] + 1000
    assert flown.delta_v_used == pytest.approx(flight.delta_v_used, rel=0.01)


def test_a_solid_stage_that_is_too_weak_is_not_called_too_large():
    kick = {"dry_mass": "0.2 t", "fuel_mass": "0.3 t", "thrust": "60 kN", "isp": 200}
    weak = {"dry_mass": "0.5 t", "fuel_mass": "3 t", "thrust": "5 kN", "isp": 250, "solid": True}
    with pytest.raises(NoAnswerError, match="more thrust in its weakest stage"):
        optimize("Tylo", rocket=Rocket(payload="0.5 t", stages=[kick, weak, kick]), flights=500)


def test_a_booster_that_leads_to_an_escape_is_named():
    rocket = boosted(dry_mass="0.45 t", fuel_mass="1.05 t", thrust="192 kN", isp=165)
    with pytest.raises(NoAnswerError, match=r"sphere of influence.*less solid fuel"):
        optimize("Minmus", rocket=rocket, flights=500)


@pytest.mark.parametrize(("body", "altitude"), [("Duna", "2880km"), ("Mun", "2000km")])
def test_the_losses_add_up_after_a_long_coast(body, altitude):
    flight = optimize(body, altitude=altitude, flights=500).flight
    total = flight.airspeed[-1] + sum(flight.losses().values())
    assert total == pytest.approx(flight.delta_v_used, rel=2e-3)


def test_an_engine_too_strong_for_a_small_moon_is_held_back():
    rocket = with_first_stage("lander", thrust=250_000)
    plan, true = optimize("Minmus", rocket=rocket, flights=2000), Mission.of("Minmus", rocket)
    assert plan.flight.delta_v_used < 0.9 * search(true, flights=2000).delta_v_used
    assert plan.flight.throttle.max() * 250_000 == pytest.approx(plan.summary()["thrust_limit_n"])
    flown = rehearse(kos_script(plan.flight), true)
    assert flown.apsides[0] >= true.altitude
    assert flown.delta_v_used == pytest.approx(plan.flight.delta_v_used, rel=0.02)


def test_the_largest_script_fits_and_keeps_names_in_their_comment():
    eve = load_rocket("eve")
    halves = [
        s.model_copy(update={"fuel_mass": s.fuel_mass / 2.1, "dry_mass": s.dry_mass / 3})
        for s in eve.stages
    ]
    stages = tuple(half for half in halves for _ in range(2))
    rocket = eve.model_copy(update={"name": 'é\r\nstage. "{{ 1 }}' * 3, "stages": stages})
    text = kos_script(search(Mission.of("Eve", rocket), flights=1))
    assert len(text.replace("\n", "\r\n").encode("ascii")) < 5000
    assert re.fullmatch(r"//[\w .,:/-]+", text.splitlines()[0])
    assert text.splitlines()[1] == "@lazyglobal off."


def printed(text):
    lines = []
    host = SimpleNamespace(on_print=lines.append, on_wait=lambda controls: lines.append(controls))
    Interpreter(text, host).run()
    return lines


def test_the_interpreter_follows_kerboscript():
    text = """
        LOCAL xs IS list(1, 2.5, 4). // a comment.
        function total { parameter items. local sum is 0. for x in items { set sum to sum + x. }
            return sum. }
        print total(xs) - xs[1] * 2 ^ 2. print -2 ^ 2. print arcsin(1) + xs:length.
        local n is 0. lock throttle to n / 2.
        until n >= 2 or false { set n to n + 1. wait 0. }
        if not (n = 2) { print "no". } else { print "n is " + round(n). }
    """
    assert printed(text) == ["-2.5", "-4.0", "93.0", {"throttle": 0.5}, {"throttle": 1.0}, "n is 2"]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("local v is 1.", "built in"),
        ("function f { parameter mass. }", "built in"),
        ("set x to 1.", "never declared"),
        ("print x.", "not defined"),
        ("print 1", "expected ."),
        ("print sqrt(-1).", "nonnegative"),
        ("print 1 / 0.", "zero"),
        ("function f { wait 0. return 1. } lock throttle to f(). wait 0.", "WAIT inside a lock"),
    ],
)
def test_the_interpreter_refuses_what_kos_would(text, cause):
    with pytest.raises(ScriptError, match=cause):
        printed(text)


def test_staging_twice_at_once_is_refused():
    with pytest.raises(ScriptError, match="STAGE:READY"):
        rehearse("stage. stage.", Mission.of("Kerbin"))
