import datetime

import numpy as np
import pyproj
import pytest
import shapely

from pilotage.ship import Navigator
from pilotage.ship.judge import land_crossings
from pilotage_envs.errors import InputError, NoAnswerError
from pilotage_envs.ship.chart import load_chart
from pilotage_envs.ship.passages import GATES
from pilotage_envs.ship.sphere import densify, to_lon_lat, to_points


@pytest.mark.parametrize(("at", "to"), [((45, -30), (35, -60)), ((10, 179.9), (15, -170))])
def test_the_heading_is_true_and_the_policy_turns_it(calm, helm, storm, at, to):
    course, _, metres = pyproj.Geod(a=6371008.8, f=0).inv(*at[::-1], *to[::-1])
    heading = calm.steer(at, to)
    assert (heading.method, heading.heading_deg) == ("shortest", pytest.approx(course % 360))
    assert heading.distance_to_go_nm == pytest.approx(metres / 1852)
    heading = Navigator(storm, policy=helm(1 / 3)).steer(at, to)
    assert (heading.method, heading.heading_deg) == ("policy", pytest.approx(course % 360 + 30))


@pytest.mark.parametrize(("turn", "noted"), [(0.5, False), (1.0, True)])
def test_a_heading_that_gains_nothing_says_so(helm, storm, turn, noted):
    heading = Navigator(storm, policy=helm(turn)).steer("45,-30", "35,-60", "2026-01-01")
    assert ["gains little" in note for note in heading.notes] == [True] * noted


def test_a_heading_toward_land_gives_way_to_the_chart(helm, storm):
    heading = Navigator(storm, policy=helm(1.0)).steer("41,-9.4", "45,-9.7")
    assert (heading.method, heading.heading_deg) == ("shortest", pytest.approx(357, abs=2))


def test_a_heading_through_a_closed_passage_gives_way_too(helm, storm):
    options = {"weather": storm, "policy": helm(1.0, max_turn_deg=180), "allow_ice": True}
    at, to = "65.3,-168.55", "64.0,-168.55"
    heading = Navigator(**options).steer(at, to)
    leg = shapely.LineString([(-168.55, 65.3), heading.next])
    assert leg.crosses(shapely.LineString(GATES["bering"]))
    assert Navigator(avoid="bering", **options).steer(at, to).method == "shortest"


def test_a_policy_that_gives_no_number_is_not_followed(helm, storm):
    assert Navigator(storm, policy=helm(np.nan)).steer("20,-30", "25,-30").method == "shortest"


@pytest.mark.parametrize(
    "ends", [("Hamburg", "Stockholm"), ("Odesa", "Piraeus"), ("Reykjavik", "Nuuk")]
)
def test_following_the_headings_leads_from_port_to_port(helm, storm, ends):
    navigator = Navigator(storm, policy=helm(0.1))
    heading, track = navigator.steer(*ends), []
    to_go_nm, run_nm = heading.distance_to_go_nm, 0.0
    while heading.heading_deg is not None and len(track) < 200:
        track.append(heading.next)
        run_nm += heading.leg_nm
        heading = navigator.steer(heading.next[::-1], ends[1])
    assert heading.distance_to_go_nm == 0
    assert 0.9 * to_go_nm < run_nm < 1.05 * to_go_nm
    assert land_crossings(load_chart(), [to_lon_lat(densify(to_points(np.array(track))))]) == 0


def test_a_fleet_is_steered_as_its_ships_are(helm, storm):
    navigator = Navigator(storm, policy=helm(0.2))
    at, to = ["30,-50", "Lisbon", "20,-30", "25,-40"], ["Cork", "Miami", "20,-30", "Cork"]
    fleet = navigator.steer_fleet(at, to, speeds_kn=[8, 12, 20, 25])
    assert fleet == [navigator.steer(*ship) for ship in zip(at, to, strict=True)]
    assert [one.method for one in fleet] == ["policy", "shortest", "shortest", "policy"]
    with pytest.raises(InputError, match="each with a goal"):
        navigator.steer_fleet(at, to[:2])
    with pytest.raises(InputError, match="speed_kn"):
        navigator.steer_fleet(at, to, speeds_kn=[0, 12, 20, 25])
    with pytest.raises(NoAnswerError):
        navigator.steer("30,-50", "Baku")


def test_a_heading_with_no_time_says_which_was_used(helm, storm):
    navigator, ends = Navigator(storm, policy=helm()), ("30,-50", "20,-30")
    assert "the forecast's start, 2026-01-01 00:00 UTC" in navigator.steer(*ends).notes[0]
    for time in ("2026-01-02", datetime.date(2026, 1, 2), np.datetime64("2026-01-02T06", "ns")):
        assert navigator.steer(*ends, time).notes == []


def sailed(navigator, at, to):
    """Follow the headings. Returns them, and the highest wave of `storm` along their legs."""
    headings, track = [], [at[::-1]]
    while (heading := navigator.steer(track[-1][::-1], to)).heading_deg is not None:
        headings.append(heading)
        track.append(heading.next)
        assert len(track) < 60
    lon, lat = to_lon_lat(densify(to_points(np.array(track)))).T
    return headings, 1 + 8 * np.exp(-((lat - 30) ** 2 + (lon + 40) ** 2) / 8).max()


def test_headings_keep_under_the_wave_limit(helm, storm):
    ends = (30, -46), (30, -34)
    assert sailed(Navigator(storm, policy=helm()), *ends)[1] > 8.5
    headings, worst_m = sailed(Navigator(storm, policy=helm(), wave_limit_m=3), *ends)
    assert worst_m < 3
    assert headings[0].method == "optimal"
    assert "over the limit of 3 m" in " ".join(headings[0].notes)
    assert 45 < np.median([one.leg_nm for one in headings]) < 60.1
    assert headings[0].distance_to_go_nm == pytest.approx(624, abs=1)


@pytest.mark.parametrize(
    ("at", "to"),
    [((-52.419140023, -69.169075376), "Montevideo"), ((50.8081097, 1.0653132), "Cork")],
)
def test_a_limit_sends_no_ship_back_that_has_cut_a_corner(helm, at, to):
    free, limited = (
        Navigator(simulate=7, policy=helm(), wave_limit_m=limit).steer(at, to, "2026-12-01")
        for limit in (None, 15)
    )
    assert limited.leg_nm > 5
    assert limited.heading_deg == pytest.approx(free.heading_deg, abs=30)


def test_a_ship_already_in_waves_over_its_limit_is_told_so_and_led_out(helm, storm):
    navigator = Navigator(storm, policy=helm(), wave_limit_m=3)
    trapped, free = navigator.steer_fleet([(30, -42), (15, -30)], [(30, -34), (15, -25)])
    assert "No route was found with waves under 3 m" in trapped.notes[-1]
    assert abs(trapped.heading_deg - 90) > 45
    assert (free.method, free.heading_deg) == ("policy", pytest.approx(89.35, abs=0.05))


def test_a_ship_that_is_given_its_printed_position_goes_on(helm):
    navigator, at = Navigator(simulate=0, policy=helm()), "Port Said"
    for _ in range(80):
        heading = navigator.steer(at, "Jeddah")
        at = f"{heading.next.lat:.4f},{heading.next.lon:.4f}"
    assert heading.heading_deg is None


def test_the_next_position_can_be_given_back(calm):
    first = calm.steer((45, -30), "Lisbon")
    left_nm = calm.steer(first.next, "Lisbon").distance_to_go_nm
    assert left_nm == pytest.approx(first.distance_to_go_nm - first.leg_nm, abs=0.1)
