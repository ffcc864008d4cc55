import json

import numpy as np
import pyproj
import pytest
import shapely
from hypothesis import assume, given
from hypothesis import strategies as st
from scipy.sparse import csr_array
from scipy.sparse.csgraph import dijkstra

from pilotage.ship.judge import land_crossings
from pilotage_envs.errors import InputError, NoAnswerError
from pilotage_envs.ship import sphere
from pilotage_envs.ship.chart import load_chart
from pilotage_envs.ship.coast import REACH_NM, clear_nm, sea_room_nm
from pilotage_envs.ship.passages import GATES
from pilotage_envs.ship.shore import nearest_water
from pilotage_envs.ship.sphere import densify, distances_nm, to_lon_lat, to_points
from pilotage_envs.ship.wayfinding import GOAL, NO_WAY
from pilotage_envs.store import in_huge_pages

GLOBE = pyproj.Geod(a=sphere.RADIUS_NM, f=0)
places = st.tuples(st.floats(-180, 180), st.floats(-89.9, 89.9))


def point(lon_lat):
    return tuple(to_points(lon_lat).tolist())


def route(a, b, closed=(), land=None):
    chart = load_chart(land, closed)
    points = chart.shortest(to_points(a), chart.way_to(to_points(b)))
    assert land_crossings(chart, [to_lon_lat(densify(points))]) == 0
    return distances_nm(points[:-1], points[1:]).sum()


@given(places, places)
def test_courses_and_distances_match_pyproj(a, b):
    azimuth, _, expected_nm = GLOBE.inv(*a, *b)
    assume(0.01 < expected_nm < 10_790)
    d, length_nm = sphere.toward(point(a), point(b))
    assert length_nm == pytest.approx(expected_nm, abs=1e-3)
    _, _, east, north = sphere.position(point(a), d)
    assert (east, north) == pytest.approx(
        (np.sin(np.radians(azimuth)), np.cos(np.radians(azimuth))), abs=1e-5
    )
    reached = sphere.advance(point(a), d, length_nm)[0]
    assert distances_nm(np.array(reached), to_points(b)) < 1e-3


@given(places)
def test_a_point_is_near_its_cells_centre(place):
    centre = sphere.cube_centres(8)[sphere.cube_cell(point(place), 8)]
    assert distances_nm(centre, to_points(place)) <= 2**0.5 / 8 * sphere.RADIUS_NM


@given(st.floats(-1e4, 1e4))
def test_sines_match_numpy(radians):
    expected = np.cos(radians), np.sin(radians)
    assert sphere.cos_sin(radians) == pytest.approx(expected, abs=1e-11)


@given(st.floats(-3.14159, 3.14159), st.floats(1e-9, 1e9))
def test_angles_come_back(radians, size):
    found = sphere.angle(size * np.sin(radians), size * np.cos(radians))
    assert found == pytest.approx(radians, abs=2e-8)


def test_rays_stop_where_shapely_finds_land():
    chart, rng = load_chart(), np.random.default_rng(0)
    stopped = 0
    for p, q in rng.choice(chart.coast_ends, (400, 2)):
        d = sphere.toward(tuple(p), tuple(q))[0]
        free_nm = clear_nm(chart.coast, tuple(p), d, 500.0)
        end = np.array(sphere.advance(tuple(p), d, free_nm)[0])
        assert land_crossings(chart, [to_lon_lat(densify(np.array([p, end])))]) == 0
        if free_nm < 500:
            stopped += 1
            assert shapely.dwithin(chart.land, shapely.Point(to_lon_lat(end)), 0.01)
    assert stopped > 100


def test_the_coasts_index_misses_no_arc():
    """Against a search of all the arcs, also at the cube's edges, where cells are smallest."""
    chart, rng = load_chart(), np.random.default_rng(2)
    a, b = np.unique(chart.coast.arcs, axis=0).astype(float).reshape(-1, 2, 3).swapaxes(0, 1)
    ends = chart.coast_ends
    at_edges = ends[np.diff(np.sort(abs(ends))[:, 1:])[:, 0] < 0.01]
    stopped = 0
    for p in np.vstack([rng.choice(ends, 100), rng.choice(at_edges, 100)]):
        d = np.array(sphere.toward(tuple(p), tuple(rng.choice(ends)))[0])
        side_a, side_b = a @ np.cross(p, d), b @ np.cross(p, d)
        met = (abs(side_b)[:, None] * a + abs(side_a)[:, None] * b)[side_a * side_b < 0]
        ahead_nm = sphere.RADIUS_NM * np.arctan2(met @ d, met @ p)
        for limit_nm in (60.0, 3000.0):
            expected_nm = ahead_nm[ahead_nm >= 0].min(initial=limit_nm)
            found_nm = clear_nm(chart.coast, tuple(p), tuple(d), limit_nm)
            assert found_nm == pytest.approx(expected_nm, abs=0.01)
            stopped += found_nm < limit_nm
        near = a @ p > np.cos(0.02)
        arc, to_p = (b - a)[near], p - a[near]
        share = ((to_p * arc).sum(axis=1) / np.maximum((arc * arc).sum(axis=1), 1e-30)).clip(0, 1)
        room_nm = sphere.RADIUS_NM * np.linalg.norm(to_p - share[:, None] * arc, axis=1).min()
        assert min(room_nm, REACH_NM) - 0.01 <= sea_room_nm(chart.coast, tuple(p)) <= room_nm + 0.01
    assert stopped > 150


def test_the_land_check_can_fail():
    across_fiji = np.array([[179.5, -16.4], [-179.5, -16.3]])
    assert land_crossings(load_chart(), [across_fiji, np.array([[0, 0], [1, 1]])]) == 1


@pytest.mark.parametrize(
    ("passage", "a", "b", "at_most_nm"),
    [
        ("gibraltar", (-7, 36), (-4, 36), 150),
        ("suez", (32.4, 31.6), (32.7, 29), 175),
        ("panama", (-80, 9.8), (-79.3, 8.5), 100),
        ("kiel", (8, 54), (10.6, 54.6), 120),
        ("bosporus", (29.2, 41.5), (28.8, 40.8), 50),
        ("dardanelles", (25.8, 40), (27.5, 40.7), 100),
    ],
)
def test_narrow_passages_are_open_until_closed(passage, a, b, at_most_nm):
    assert route(a, b) < at_most_nm
    try:
        assert route(a, b, (passage,)) > 3 * at_most_nm
    except NoAnswerError:
        assert passage in ("bosporus", "dardanelles")


def test_gates_run_from_land_to_land():
    for name, ends in GATES.items():
        assert shapely.contains_xy(load_chart().land, *np.transpose(ends)).all(), name


def test_routes_cross_the_antimeridian_and_the_pole():
    assert route((170, 10), (-170, 15)) == pytest.approx(GLOBE.inv(170, 10, -170, 15)[2])
    assert route((0, 86), (180, 86)) == pytest.approx(480.3, abs=0.1)


def test_signposts_match_scipys_dijkstra():
    chart = load_chart(closed=("suez",))
    first, to, nm = chart._links
    for goal in ((5, 55), (103, 2.5), (-150, -30)):
        signposts = chart.way_to(point(goal)).signposts
        last = np.flatnonzero(signposts["next"] == GOAL)
        legs_nm = np.append(nm, signposts["to_go_nm"][last])
        rows = legs_nm, np.append(to, last), np.append(first, len(legs_nm))
        expected_nm = dijkstra(csr_array(rows, (len(first),) * 2), indices=len(first) - 1)
        np.testing.assert_allclose(signposts["to_go_nm"], expected_nm[:-1], rtol=1e-5)


@pytest.mark.parametrize("most_nm", [50.0, 150.0, 550.0])
def test_a_search_with_a_bound_finds_all_that_is_within_it(most_nm):
    chart, rng = load_chart(), np.random.default_rng(2)
    for goal in rng.choice(chart.coast_ends, 8):
        ends = sphere.unit(goal + rng.normal(0, 0.6 * most_nm / sphere.RADIUS_NM, (200, 3)))
        ends = ends[chart.afloat(ends)]
        whole_nm = chart.directions(chart.way_to(goal), ends)[1]
        bounded_nm = chart.directions(chart.way_to(goal, most_nm), ends, most_nm)[1]
        assert np.isfinite(bounded_nm).any()
        np.testing.assert_allclose(bounded_nm, np.where(whole_nm < most_nm, whole_nm, np.inf), 1e-4)


def test_no_water_that_leads_to_sea_is_nearer_than_the_nearest():
    chart, rng = load_chart(), np.random.default_rng(3)
    ocean = chart.way_to(to_points((-30, 0)))
    places = sphere.unit(rng.choice(chart.coast_ends, 120) + rng.normal(0, 0.005, (120, 3)))
    ashore = [*places[~chart.afloat(places)], *to_points([(179.9, -16.4), (-179.9, 66.5)])]
    assert len(ashore) > 20
    for place in ashore:
        water = np.array(nearest_water(chart, tuple(place)))
        assert chart.afloat(water)
        moved_nm = distances_nm(place, water)
        around = sphere.unit(place + rng.normal(0, moved_nm / sphere.RADIUS_NM, (2000, 3)))
        nearer = around[chart.afloat(around) & (distances_nm(around, place) < moved_nm - 0.1)]
        assert (chart.first_waypoints(ocean, nearer) == NO_WAY).all()


@pytest.mark.parametrize("goal", [(-62, 11.5), (-140, 55), (103, 6)])
def test_a_ship_on_a_shortest_route_is_never_sent_back_along_it(goal):
    chart = load_chart(closed=("panama", "suez"), barred=("offing", "ice"))
    way, corners = chart.way_to(point(goal)), chart.corners.points[:, :3]
    onward = way.signposts["next"]
    own = np.flatnonzero(onward >= 0)
    found = chart.first_waypoints(way, corners[own])
    assert (onward[found] != own)[found >= 0].all()
    under_way = sphere.unit(0.98 * corners[own] + 0.02 * corners[onward[own]])
    assert (chart.first_waypoints(way, under_way) != own).all()


def test_no_point_of_the_open_seas_edge_is_nearer_by_water_than_the_nearest_exit():
    plain, open_sea = load_chart(), load_chart(barred=("offing", "ice"))
    ends = np.random.default_rng(4).choice(plain.shoreline[:3].T, 300)
    ends = ends[~open_sea.afloat(ends) & (abs(ends[:, 2]) < 0.88)]
    assert len(ends) > 100
    turning = 0
    for end in ends:
        way = plain.way_to(end, 250.0)
        points, away_nm = plain.exits(way, open_sea, 250.0)
        edge_nm = plain.directions(way, open_sea.shore_near(way.goal, 250.0), 250.0)[1]
        assert away_nm.min(initial=np.inf) <= edge_nm.min(initial=np.inf) + 0.1
        assert away_nm[:1] == pytest.approx(plain.directions(way, points[:1])[1], abs=0.1)
        turning += (away_nm[:1] > distances_nm(end, points[:1]) + 0.1).sum()
    assert turning > 10


@given(st.lists(st.tuples(st.floats(-180, 180), st.floats(-89, 89)), min_size=1, max_size=8))
def test_one_point_converts_as_many_do_and_a_track_unwraps_to_the_same_places(track):
    points = to_points(np.array(track))
    np.testing.assert_allclose([sphere.point_at(*one) for one in track], points, atol=1e-15)
    np.testing.assert_allclose([sphere.lon_lat(p) for p in points], to_lon_lat(points), atol=1e-12)
    straight = sphere.unwrapped(np.array(track))
    np.testing.assert_allclose(to_points(straight), points, atol=1e-12)
    assert (abs(np.diff(straight[:, 0])) <= 180 + 1e-9).all()


def test_no_route_is_shorter_by_way_of_a_third_point():
    ends = to_lon_lat(np.random.default_rng(1).choice(load_chart().coast_ends, (12, 3)))
    for a, b, c in ends:
        assert route(a, c) == pytest.approx(route(c, a), rel=1e-3)
        assert route(a, c) <= 1.001 * (route(a, b) + route(b, c))


@pytest.mark.parametrize("form", ["plain", "0 to 360", "projected"])
def test_a_users_own_land(form, tmp_path, monkeypatch):
    import geopandas

    island = shapely.box(-30, -5, -20, 5)
    shapes = geopandas.GeoSeries([island, shapely.Point(0, 0)], crs=4326)
    shapes = {"0 to 360": shapes.translate(360), "projected": shapes.to_crs(3857)}.get(form, shapes)
    shapes.to_file(file := tmp_path / "land.gpkg")
    monkeypatch.setenv("PILOTAGE_CACHE", str(tmp_path))
    corners = [(-35, 0), (-30, 5), (-20, 5), (-15, 0)]
    expected_nm = GLOBE.line_length(*np.transpose(corners))
    assert route(corners[0], corners[-1], land=file) == pytest.approx(expected_nm, rel=2e-3)


@pytest.mark.parametrize(
    ("content", "said"),
    [
        ("", "not a vector file"),
        ('{"type": "Polygon", "coordi', "not a vector file"),
        (json.dumps({"type": "LineString", "coordinates": [[0, 0], [1, 1]]}), "no polygons"),
        (shapely.to_geojson(shapely.box(0, 0, 5e5, 5e5)), "not in degrees"),
    ],
)
def test_bad_land_is_refused(content, said, tmp_path):
    (file := tmp_path / "land.geojson").write_text(content)
    with pytest.raises(InputError, match=said):
        load_chart(file)


@pytest.mark.parametrize("shape", [(0, 3), (5,), (700, 301)])
def test_an_array_in_huge_pages_is_the_same_array(shape):
    array = np.random.default_rng(0).random(shape, np.float32)
    np.testing.assert_array_equal(in_huge_pages(array), array, strict=True)
