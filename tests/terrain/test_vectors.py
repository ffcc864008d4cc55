from itertools import pairwise

import geopandas
import numpy as np
import pytest
import shapely
from hypothesis import given
from hypothesis import strategies as st

from pilotage_envs.errors import InputError
from pilotage_envs.terrain.frame import WGS84, Frame, parse_crs
from pilotage_envs.terrain.route import gap_free, without_loops
from pilotage_envs.terrain.vectors import parse_place, read_points, read_trail

EARTH = Frame(WGS84)
POINTS = np.array([[-84.25, 36.5], [-84.2, 36.55], [-84.22, 36.52]])


@pytest.mark.parametrize("name", ["p.geojson", "p.shp", "p.gpkg"])
@pytest.mark.parametrize("crs", [4326, 32616])
@pytest.mark.parametrize("shapes", [shapely.points(POINTS), [shapely.multipoints(POINTS)]])
def test_points_in_any_format_and_crs(tmp_path, name, crs, shapes):
    geopandas.GeoSeries(shapes, crs=4326).to_crs(crs).to_file(tmp_path / name)
    assert read_points(tmp_path / name, EARTH) == pytest.approx(POINTS)


def test_an_order_field_orders_them(tmp_path):
    features = geopandas.GeoDataFrame({"Order": ["10", "2", "1"]}, geometry=shapely.points(POINTS))
    features.set_crs(4326).to_file(tmp_path / "p.geojson")
    assert read_points(tmp_path / "p.geojson", EARTH) == pytest.approx(POINTS[::-1])


@pytest.mark.parametrize(
    ("around", "tag", "reader"),
    [
        ("{}", "wpt", read_points),
        ("<rte>{}</rte>", "rtept", read_points),
        ("<trk><trkseg>{}</trkseg></trk>", "trkpt", read_trail),
    ],
)
def test_gpx(tmp_path, around, tag, reader):
    body = around.format("".join(f'<{tag} lat="{y}" lon="{x}"/>' for x, y in POINTS))
    (tmp_path / "p.gpx").write_text(f'<gpx version="1.1">{body}</gpx>')
    assert reader(tmp_path / "p.gpx", EARTH) == pytest.approx(POINTS)


@pytest.mark.parametrize(
    "content",
    [
        b"lat,lon\n36.5,-84.25\n36.55,-84.2\n",
        b"\xef\xbb\xbfLongitude , Latitude\r\n-84.25, 36.5\r\n\r\n-84.2,36.55\r\n,\r\n",
        b"My walk\n\nname;lat;lng\nH\xfctte;36,5;-84,25\ntop;36,55;-84,2",
        b"order\tX\tY\n2\t-84.2\t36.55\n1\t-84.25\t36.5\n",
        "lat (°),lon (°)\n36.5°N,84.25° W\n36.55,−84.2\n".encode(),
    ],
)
def test_tables_as_people_save_them(tmp_path, content):
    (tmp_path / "p.csv").write_bytes(content)
    assert read_points(tmp_path / "p.csv", EARTH) == pytest.approx(POINTS[:2])


def test_a_table_in_another_crs(tmp_path):
    (tmp_path / "p.csv").write_text("easting,northing\n500000,0\n")
    points = read_points(tmp_path / "p.csv", EARTH, parse_crs("EPSG:32616"))
    assert points == pytest.approx(np.array([[-87, 0]]))


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("p.csv", "36.5,-84.25\n", "needs a header"),
        ("p.csv", "lat,lon\n36.5,-84.25\nn/a,-84\n", "line 3: 'n/a'"),
        ("p.csv", "lat,lon\n36,5,-84,25\n", "line 2: more fields"),
        ("p.csv", "lat,lon\nnan,1\n", "line 2"),
        ("p.csv", "lat,lon,order\n1,1,\n", "order field"),
        ("p.geojson", '{"type": "Feat', "cannot be read"),
        ("p.geojson", '{"type": "LineString", "coordinates": [[0, 0], [1, 1]]}', "no points"),
        ("p.geojson", '{"type": "FeatureCollection", "features": []}', "no points"),
        ("p.geojson", '{"type": "Feature", "geometry": null}', "feature 1 has no valid geometry"),
        ("p.geojson", '{"type": "FeatureCollection", "features": [{}]}', "does not have"),
        ("p.gpx", "", "cannot be read"),
        ("p.xlsx", "", "ends in one of"),
    ],
)
def test_bad_points_name_the_cause(tmp_path, name, text, cause):
    (tmp_path / name).write_text(text)
    with pytest.raises(InputError, match=cause):
        read_points(tmp_path / name, EARTH)


@given(st.floats(-90, 90), st.floats(-180, 180))
def test_places(lat, lon):
    assert parse_place(f"{lat}, {lon}") == (lat, lon)
    assert parse_place(f"{abs(lat)}°S,{abs(lon)}E") == (-abs(lat), abs(lon))


@given(st.lists(st.tuples(st.integers(0, 30), st.integers(0, 30)), min_size=1, max_size=6))
def test_a_gap_free_line_touches_from_cell_to_cell(vertices):
    cells = gap_free(np.array(vertices))
    assert (abs(np.diff(cells, axis=0)).max(axis=1) == 1).all()
    assert set(vertices) <= set(map(tuple, cells.tolist()))


@given(st.lists(st.integers(0, 6), min_size=1))
def test_cutting_loops_keeps_the_ends_and_makes_no_new_move(walk):
    kept = without_loops(np.array(walk)).tolist()
    assert (kept[0], kept[-1], len(set(kept))) == (walk[0], walk[-1], len(kept))
    assert set(pairwise(kept)) <= set(pairwise(walk))
