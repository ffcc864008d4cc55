import csv
import re
import time
from pathlib import Path

import numpy as np
import pytest
import shapely

from pilotage.ship import Navigator
from pilotage.ship.judge import land_crossings
from pilotage.ship.waypoints import waypoints
from pilotage_envs.errors import InputError, NoAnswerError
from pilotage_envs.ship.ice import ice_area
from pilotage_envs.ship.passages import GATES
from pilotage_envs.ship.places import Place
from pilotage_envs.ship.seaways import Seaways
from pilotage_envs.ship.shoals import NARROWS, shoals
from pilotage_envs.ship.sphere import distances_nm, to_points

with (Path(__file__).parent / "published_distances.csv").open(encoding="utf-8") as stream:
    PUBLISHED = [row for row in csv.DictReader(stream) if row["set"] == "design"]

ACROSS_THE_STORM = ("30,-55", "30,-25")


def distance_nm(route):
    """The length of a route, once each method is seen to end at the goal and to touch no land."""
    logbooks = route.logbooks.values()
    assert land_crossings(route.chart, [one.track for one in logbooks]) == 0
    for one in logbooks:
        ends = [berth.point for berth in route.berths]
        assert distances_nm(one.points[one.calls], np.array(ends)).max() < 0.02
    return route.logbook.run_nm[-1]


def crosses(route, line):
    tracks = [shapely.LineString(one.track) for one in route.logbooks.values()]
    return [shapely.intersects(track, shapely.LineString(line)) for track in tracks]


@pytest.mark.parametrize("row", PUBLISHED, ids=lambda row: row["nm"])
def test_published_distances(calm, row, request):
    if (row["from"], row["to"]) == ("Belem", "Paramaribo"):
        request.applymarker(pytest.mark.xfail(reason="river channels are not charted", strict=True))
    route = calm.route(row["from"], row["to"], method="shortest")
    assert distance_nm(route) == pytest.approx(float(row["nm"]), rel=0.03)


def test_a_port_behind_a_bank_is_not_left_across_it(calm):
    route = calm.route("Sfax", "Tunis", method="shortest")
    assert not shapely.intersects(shapely.LineString(route.logbook.track), shoals())


def test_two_places_with_the_same_nearest_water_have_a_route_of_no_length(calm):
    water = calm.route("Houston", "Miami", method="shortest").logbook.track[0, ::-1].tolist()
    route = calm.route("Houston", water)
    assert distance_nm(route) == route.logbook.hours == 0
    assert re.match(r"Houston.* and .* reach the sea at the same place", route.notes[-1])
    with pytest.raises(InputError, match="are the same place"):
        calm.route("Houston", "houston")


def test_a_port_in_a_sound_is_left_by_the_mouth_that_suits_the_voyage(calm):
    south, north = (calm.route("Narvik", goal, method="shortest") for goal in ("67,12", "70,17"))
    assert distance_nm(south) < 160
    assert distance_nm(north) < 125
    assert calm.steer((67.5, 13), "Narvik").distance_to_go_nm < 125
    assert calm.steer((69.8, 16.5), "Narvik").distance_to_go_nm < 115


def test_routes_keep_off_the_shoals_but_reach_the_ports_on_them(calm):
    for ends in (("Miami", "21,-73.9"), ("Colombo", "Chennai"), ("Singapore", "Manila")):
        track = calm.route(*ends, method="shortest").logbook.track[3:-3]
        assert not shapely.intersects_xy(shoals(), *track.T).any()
    assert distance_nm(calm.route("Ningbo", "Shanghai")) < 130


@pytest.mark.parametrize(
    ("narrows", "ends"),
    [
        ("Strait of Canso", ("USBOS", "CAQUE")),
        ("Hell Gate", ("New York", "USBOS")),
        ("Kalmar Sound", ("Lulea", "Kiel")),
        ("Bali Strait", ("Port Hedland", "Singapore")),
        ("Johnstone Strait", ("CAVAN", "Shanghai")),
        ("San Juanico Strait", ("Qinzhou", "Lae")),
    ],
)
def test_a_voyage_takes_no_short_cut_through_a_channel_for_coasters(calm, narrows, ends):
    assert not any(crosses(calm.route(*ends), NARROWS[narrows]))


@pytest.mark.parametrize(
    ("ends", "danger"),
    [
        (("USHOU", "NLRTM"), (-6.31, 49.93)),  # Scilly
        (("NLRTM", "ESALG"), (-5.09, 48.46)),  # Ushant
        (("Suez", "Jeddah"), (33.98, 27.5)),  # Shadwan
        (("Colombo", "Singapore"), (95.08, 5.71)),  # Breueh
        (("Balboa", "USLAX"), (-81.8, 7.27)),  # Jicarón
        (("USNYC", "PACTB"), (-73.82, 21.69)),  # Hogsty Reef
        (("AUPHE", "CNSHA"), (119.95, 8.9)),  # Tubbataha
        (("SGSIN", "NZAKL"), (143.88, -11.82)),  # the Barrier Reef
        (("LVRIX", "FIHEL"), (23.38, 58.57)),  # Moonsund
    ],
)
def test_a_route_and_its_waypoints_clear_what_the_coast_lacks(ends, danger):
    route = Navigator(simulate=2).route(*ends)
    tracks = [one.track for one in route.logbooks.values()]
    tracks.append(route.logbook.track[waypoints(route)])
    assert shapely.MultiLineString(tracks).distance(shapely.Point(danger)) > 0.03


@pytest.mark.parametrize(
    ("ends", "strait"),
    [
        (("Piraeus", "ITGOA"), ((23.1, 36.6), (23.0, 36.3))),  # Elafonisos
        (("Copenhagen", "PLGDN"), ((12.62, 55.62), (12.76, 55.62))),  # Drogden
        (("1.25,104.1", "0,105.2"), ((104.05, 1.05), (104.4, 1.05))),  # Riau
    ],
)
def test_islets_close_no_strait_that_ships_use(calm, ends, strait):
    assert all(crosses(calm.route(*ends), strait))


def test_a_port_behind_islets_is_left_by_its_channel(calm):
    around = calm.route("CNYSN", "SGSIN", via=["29.9,122.9"])
    assert distance_nm(calm.route("CNYSN", "SGSIN")) < distance_nm(around) + 30


@pytest.mark.parametrize("sea", [(43, 34), (40.8, 28), (58, 20), (27, 51), (20, 38.5), (42, 50.5)])
def test_an_inner_sea_is_steered_in_like_the_ocean(sea):
    seaways = Seaways((), avoid_ice=True)
    assert [way.nm for way in seaways.ways_out(seaways.berth(Place(*sea)))] == [0]


def test_the_sample_journeys_do_what_their_rows_say(calm, shared_data):
    with (shared_data / "ship" / "journeys.csv").open() as stream:
        rows = [row for row in csv.DictReader(stream) if row["set"] == "test"]
    assert len(rows) == 10
    for row in rows:
        ends = [(row[f"{end}_lat"], row[f"{end}_lon"]) for end in ("start", "goal")]
        if "refused" in row["note"]:
            with pytest.raises(InputError, match="inland"):
                calm.route(*ends)
            continue
        route, moved = calm.route(*ends), {"start": 0, "goal": 0}
        if "inland" in row["note"]:
            end, km, *_ = row["note"].split()
            moved[end] = float(km)
        assert distance_nm(route) > 1000
        assert [one.moved_km for one in route.berths] == pytest.approx([*moved.values()], abs=2)


@pytest.mark.parametrize("start", ["0,180", "0,-180", "0,179.9999"])
def test_west_from_180(calm, start):
    assert distance_nm(calm.route(start, "0,175")) == pytest.approx(300, abs=1)


def test_an_end_far_inland_is_refused(calm):
    with pytest.raises(InputError, match=r"Chicago.*inland"):
        calm.route("Chicago", "Hamburg")


def test_no_way_by_sea(calm, helm):
    assert 200 < distance_nm(calm.route("Baku", "Aktau")) < 260
    with pytest.raises(NoAnswerError, match="no way by sea from Baku"):
        calm.route("Baku", "Rotterdam")
    with pytest.raises(NoAnswerError, match="with gibraltar and suez avoided"):
        Navigator(avoid=["Suez", "gibraltar"], policy=helm()).route("Genoa", "New York")


def test_small_islands_and_the_last_leg_into_port(helm):
    route = Navigator(simulate=0, policy=helm(0.1)).route("Tahiti", "Tonga")
    assert len(route.logbooks) == 3
    assert 1450 < distance_nm(route) < 1600
    assert all(0 < berth.moved_km < 5 for berth in route.berths)


def test_a_route_does_not_sail_past_its_goal(calm):
    for logbook in calm.route("0,-30", "0,-28.9").logbooks.values():
        assert (np.diff(logbook.track[:, 0]) > 0).all()
        assert logbook.track[-1] == pytest.approx([-28.9, 0])


def test_ports_at_a_canal_mouth_are_on_their_own_side(calm, helm):
    assert 30 < distance_nm(calm.route("Colón", "Balboa")) < 50
    closed = Navigator(avoid="panama,suez", policy=helm())
    assert distance_nm(closed.route("Colón", "Kingston, Jamaica")) < 600
    assert distance_nm(closed.route("Colón", "Balboa")) > 10_000
    assert distance_nm(closed.route("Port Said", "Piraeus")) < 650
    assert distance_nm(closed.route("Suez", "Jeddah")) < 680


SIDES = {
    "suez": ("33,30", "25,36"),
    "panama": ("11,-79", "7,-79"),
    "kiel": ("54,8", "54.5,11"),
    "gibraltar": ("36,-8", "36,-3"),
    "bosporus": ("43,31", "40.8,28"),
    "dardanelles": ("40.8,28", "39,25"),
    "bab-el-mandeb": ("15,42", "12,46"),
    "hormuz": ("26.5,53", "25,58"),
    "malacca": ("5,99", "2,105"),
    "sunda": ("-7,104", "-5,107"),
    "torres": ("-10,139", "-10,145.5"),
    "dover": ("50,-2", "52,3"),
    "bering": ("63,-168", "68,-168"),
    "magellan": ("-52.5,-67", "-53.3,-70.7"),
}


@pytest.mark.parametrize(
    "passage", [pytest.param(name, marks=[pytest.mark.slow] * (name == "bering")) for name in GATES]
)
def test_a_closed_passage_is_not_used(helm, passage):
    options = {"policy": helm(), "allow_ice": passage == "bering"}
    through = Navigator(**options).route(*SIDES[passage])
    assert all(crosses(through, GATES[passage]))
    if passage in ("bosporus", "dardanelles", "hormuz"):
        with pytest.raises(NoAnswerError):
            Navigator(avoid=passage, **options).route(*SIDES[passage])
    else:
        around = Navigator(avoid=passage, **options).route(*SIDES[passage])
        assert distance_nm(around) > 1.5 * distance_nm(through)
        assert passage == "bering" or not any(crosses(around, GATES[passage]))


def miles_in_ice(route):
    inside = shapely.contains_xy(ice_area(), *route.logbook.track.T)
    return np.diff(route.logbook.run_nm)[inside[1:]].sum()


def test_routes_keep_out_of_the_ice(calm):
    by_suez = calm.route("Rotterdam", "Yokohama")
    assert all(crosses(by_suez, GATES["suez"]))
    assert miles_in_ice(by_suez) == miles_in_ice(calm.route("Cape Town", "Wellington")) == 0


@pytest.mark.slow
def test_the_ice_can_be_allowed(helm):
    arctic = Navigator(allow_ice=True, policy=helm()).route("Rotterdam", "Yokohama")
    assert distance_nm(arctic) < 7500


def test_the_ice_is_entered_only_as_far_as_the_ends_require(calm):
    route = calm.route("-66,179", "-66,-18")
    assert distance_nm(route) > 5000
    assert miles_in_ice(route) == pytest.approx(2 * 6 * 60, abs=25)
    assert distance_nm(calm.route("-66,-20", "-66,-18")) == pytest.approx(48.8, abs=0.1)


def test_calls_are_made_in_order(calm):
    route = calm.route("Lisbon", "Lisbon", via=["Funchal", "Funchal", "Las Palmas"])
    legs = [("Lisbon", "Funchal"), ("Funchal", "Las Palmas"), ("Las Palmas", "Lisbon")]
    assert distance_nm(route) == pytest.approx(sum(distance_nm(calm.route(*leg)) for leg in legs))
    with pytest.raises(InputError, match="same place"):
        calm.route("Lisbon", "PTLIS")


@pytest.mark.parametrize(("turn", "cause"), [(0.3, "costs more"), (1.0, "did not arrive")])
def test_a_bad_policy_gives_way_and_the_answer_says_so(helm, turn, cause):
    route = Navigator(policy=helm(turn, max_turn_deg=180)).route("0,-30", "5,-30")
    assert route.method != "policy"
    assert distance_nm(route) == pytest.approx(300, abs=1)
    assert cause in " ".join(route.notes)


def test_the_optimum_goes_round_a_storm(helm, storm):
    route = Navigator(storm, policy=helm()).route(*ACROSS_THE_STORM, method="optimal")
    answer = route.as_dict()
    assert answer["method"] == "optimal"
    assert answer["cost"] == answer["optimal_cost"] < 0.8 * answer["shortest_cost"]
    assert answer["worst_wave_m"] < 5 < 7 < answer["methods"]["shortest"]["worst_wave_m"]
    assert answer["forecast_coverage"] == pytest.approx(1)
    notes = Navigator(storm, policy=helm()).route(*ACROSS_THE_STORM).notes
    assert "optimal route costs" in notes[-1]


def test_the_wave_limit_is_kept_or_there_is_no_answer(helm, storm):
    navigator = Navigator(storm, wave_limit_m=2, policy=helm())
    route = navigator.route(*ACROSS_THE_STORM)
    assert route.method == "optimal"
    assert route.logbook.wave_m.max() <= 2
    assert "over the limit" in navigator.route(*ACROSS_THE_STORM, method="shortest").notes[0]
    with pytest.raises(NoAnswerError, match="waves under 2 m"):
        navigator.route("30,-45", "30,-40")


def test_a_short_forecast_gives_way_to_the_typical_sea(helm, netcdf):
    file = netcdf(np.arange(-5, 30), np.arange(-40, -20), (0, 6, 12), swh=0)
    navigator = Navigator(file, speed_kn=10, policy=helm())
    route = navigator.route("0,-30", "20,-30", method="shortest")
    logbook = route.logbook
    assert route.as_dict()["departure"] == "2026-01-01T00:00:00Z"
    assert logbook.forecast_coverage * logbook.hours == pytest.approx(12, abs=1)
    assert logbook.hours == pytest.approx(15 + 1050 / (10 - 0.178 * 2.5**2), abs=1)
    assert "typical sea of 2.5 m" in route.notes[-1]
    assert navigator.route("0,170", "5,170").logbook.forecast_coverage == 0
    with pytest.raises(InputError, match="outside the forecast"):
        navigator.route("0,-30", "20,-30", depart="2026-01-01T11:00-02:00")


def test_a_current_carries_the_ship(helm, netcdf):
    file = netcdf(np.arange(-5, 9), np.arange(-35, -25), (0, 24), swh=0, uo=0, vo=1852 / 1800)
    route = Navigator(file, speed_kn=10, policy=helm()).route("0,-30", "2,-30", method="shortest")
    assert route.logbook.hours == pytest.approx(120 / 12, abs=0.02)


@pytest.mark.parametrize(("speed_kn", "stalls"), [(4, True), (7, False)])
def test_a_current_that_is_too_strong_for_the_ship_is_noted(helm, netcdf, speed_kn, stalls):
    file = netcdf(np.arange(-5, 9), np.arange(-35, -25), range(0, 97, 24), swh=0, uo=0, vo=-2.5)
    navigator = Navigator(file, speed_kn=speed_kn, policy=helm())
    notes = navigator.route("0,-30", "0.5,-30", method="shortest").notes
    assert any("For 60 hours the ship can barely" in note for note in notes) == stalls


def test_a_sea_beyond_the_scale_is_over_any_limit(helm, netcdf):
    file = netcdf(np.arange(-5, 9), np.arange(-35, -25), range(0, 97, 24), swh=18)
    with pytest.raises(NoAnswerError, match=r"waves under 15\.9 m"):
        Navigator(file, wave_limit_m=16, policy=helm()).route("0,-30", "1,-30")


@pytest.mark.parametrize(
    ("hours", "south", "share"),
    [((0, 24), -5, "100%"), ((0, 24), 40, "0%"), ((-99, -90), -5, "0%")],
)
def test_the_answer_says_how_far_the_currents_reach(helm, netcdf, hours, south, share):
    lat, lon = np.arange(14), np.arange(-35, -25)
    files = netcdf(lat - 5, lon, (0, 24), swh=0), netcdf(lat + south, lon, hours, uo=0, vo=1)
    *_, currents, waves = Navigator(files, policy=helm()).route("0,-30", "2,-30").notes
    assert re.match(rf"The currents cover \d of \d hours \({share}\)", currents)
    assert re.match(r"The forecast \(waves\) covers .*100%", waves)


def test_the_worst_sea_and_the_limit_count_the_ends_of_each_stretch(helm, netcdf):
    file = netcdf(np.arange(9) / 4, [-31, -29], (0, 24), swh=lambda _, lat, lon: 1 + 6 * (lat == 1))
    assert Navigator(file, policy=helm()).route("1,-30", "1.9,-30").as_dict()["worst_wave_m"] == 7
    with pytest.raises(NoAnswerError, match=r"the gentlest meets 7\.0 m"):
        Navigator(file, policy=helm(), wave_limit_m=6.5).route("1,-30", "1.9,-30")


@pytest.mark.parametrize("goal", ["3,-30", "10,-30"])
def test_the_typical_sea_does_not_count_against_the_limit(helm, netcdf, goal):
    file = netcdf(np.arange(-20, 5) / 12, np.arange(-370, -350) / 12, (0, 24), swh=0.5)
    route = Navigator(file, policy=helm(), wave_limit_m=1).route("-1,-30", goal)
    assert route.logbook.wave_m.max() == pytest.approx(2.5, abs=0.01)
    assert route.logbook.worst_known_m == pytest.approx(0.5, abs=0.05)
    assert "the wave limit is not checked" in route.notes[-1]


def test_the_typical_sea_is_not_dodged_for_a_low_limit(netcdf):
    file = netcdf(np.arange(-20, 21) / 20, np.arange(-620, -579) / 20, (0, 12, 24), swh=0.5)
    route = Navigator(file, wave_limit_m=1.5).route("-0.5,-30", "4,-30")
    assert route.logbooks["policy"].run_nm[-1] == pytest.approx(270, rel=0.05)


@pytest.mark.parametrize(("north", "east"), [(0.2, 0.05), (-0.25, -0.05), (0.3, 0)])
def test_a_storm_beyond_a_typical_sea_is_dodged_at_the_true_time(netcdf, north, east):
    def height(hour, lat, lon):
        apart = (lat - 35 - north * (hour - 134)) ** 2 + (lon + 40 - east * (hour - 134)) ** 2
        return 0.6 + 3.5 * np.exp(-apart / 3)

    file = netcdf(np.arange(124, 157) / 4, np.arange(-176, -143) / 4, range(0, 241, 3), swh=height)
    logbook = Navigator(file, wave_limit_m=1.5, speed_kn=10).route("35,-65", "35,-30").logbook
    assert logbook.worst_known_m <= 1.5


@pytest.mark.parametrize(("start", "limit_m", "most_nm"), [(-0.5, 1.5, 300), (-1.5, 2, 380)])
def test_the_limit_is_kept_past_a_peak_that_is_narrower_than_the_searchs_samples(
    helm, netcdf, start, limit_m, most_nm
):
    def height(hour, lat, lon):
        return 0.5 + 1.9 * np.exp(-((lat - 0.8) ** 2 + (lon + 30) ** 2) / 0.03)

    file = netcdf(np.arange(-40, 44) / 40, np.arange(-1240, -1160) / 40, (0, 12, 24), swh=height)
    navigator = Navigator(file, policy=helm(), wave_limit_m=limit_m)
    logbook = navigator.route((start, -30), "4,-30").logbook
    assert logbook.worst_known_m <= limit_m
    assert logbook.run_nm[-1] < most_nm


def test_routes_stand_off_the_coast(calm):
    track = calm.route("36,-8", "44,-10").logbook.track
    land = calm.route("36,-8", "37,-10").chart.land
    assert 0.07 < land.distance(shapely.LineString(track)) < 0.2


def test_tracks_are_dense(calm):
    points = to_points(np.array(calm.route("Halifax", "Cork").as_dict()["track"]))
    assert distances_nm(points[:-1], points[1:]).max() <= 10.001


@pytest.mark.parametrize("ends", [("5,-29", "5,-21"), ("5,-45", "5,-37")], ids=["later", "aside"])
def test_beyond_the_forecast_the_sea_is_on_the_beam(netcdf, helm, ends):
    gale = netcdf(np.arange(11), np.arange(-30, -19), u10=15, v10=0)
    for start, goal in (ends, ends[::-1]):
        logbook = Navigator(gale, policy=helm()).route(start, goal, method="shortest").logbook
        knots = np.diff(logbook.run_nm) / np.diff(logbook.elapsed_hours)
        assert knots[-10:] == pytest.approx(14 - 0.178 * 2.5**2, abs=0.01)


def test_a_seed_and_a_time_fix_simulated_weather(helm, monkeypatch):
    def cost():
        navigator = Navigator(None, simulate=0, avoid=None, policy=helm())
        return navigator.route("45,-30", "45,-50", (), "2027-01-10", "shortest").logbook.cost

    today, now = cost(), time.time()
    monkeypatch.setattr("time.time", lambda: now + 17 * 86_400)
    assert cost() == pytest.approx(today, rel=1e-4)


def test_two_ports_at_one_rivers_mouth_have_a_route_of_no_length(calm):
    assert "no length" in calm.route("New Orleans", "Baton Rouge").notes[-1]


def test_a_route_that_doubles_back_says_so(netcdf, calm):
    def height(hour, lat, lon):
        return np.where((abs(lon + 24) < 1.5) & (hour < 40), 13, 1)

    wall = netcdf(np.arange(4, 6.1, 0.25), np.arange(-30, -19), range(0, 120, 6), swh=height)
    route = Navigator(wall).route("5,-28", "5,-21", method="optimal")
    assert any("doubles back" in note for note in route.notes)
    there_and_back = calm.route("5,-28", "5,-28.5", via=["5,-21"])
    assert there_and_back.logbook.reversals == 0


def test_a_peak_between_a_slow_ships_samples_is_its_worst_sea(netcdf):
    def height(hour, lat, lon):
        return 7 + 2 * (hour == 4)

    file = netcdf(np.arange(38, 43), np.arange(-42, -37), range(73), swh=height)
    hop = (40, -40), (40.5, -40)
    assert Navigator(file, speed_kn=6).route(*hop).as_dict()["worst_wave_m"] == pytest.approx(9)
    with pytest.raises(NoAnswerError, match=r"gentlest meets 9\.0"):
        Navigator(file, speed_kn=6, wave_limit_m=8.5).route(*hop)
