"""The same ground gives the same answer, however it is stored."""

import math

import numpy as np
import pytest
from affine import Affine
from hypothesis import given
from hypothesis import strategies as st
from pyproj import CRS, Transformer

from pilotage.terrain.routing import route
from pilotage_envs.errors import InputError
from pilotage_envs.terrain import raster
from pilotage_envs.terrain.raster import Raster, open_raster, sample_raster

FOOT = 0.3048


def hours(dem, places, **options):
    return route(dem, places=places, method="optimal", **options)["hours"]


def test_storage_does_not_change_the_answer(dem, hills, write_raster):
    z, transform, places = hills
    a, _, west, _, e, north = transform[:6]
    expected = hours(dem, places)
    files = {
        "feet.tif": (z / FOOT, {"band": {"units": "ft"}}),
        "survey.tif": (z / (1200 / 3937), {"band": {"units": "US survey foot"}}),
        "compound.tif": (z / (1200 / 3937), {"crs": "EPSG:4326+6360"}),
        "packed.tif": ((z - 500) * 4, {"band": {"scales": 0.25, "offsets": 500}}),
        "south_up.tif": (z[::-1], {"transform": Affine(a, 0, west, 0, -e, north + e * len(z))}),
        "turned.tif": (z.T, {"transform": Affine(0, a, west, e, 0, north)}),
        "to_360.tif": (z, {"transform": Affine(a, 0, west + 360, 0, e, north)}),
        "no_crs.asc": (z, {"crs": None}),
    }
    for name, (heights, options) in files.items():
        path = write_raster(
            heights, name, **{"transform": transform, "crs": "EPSG:4326", **options}
        )
        assert hours(path, places) == pytest.approx(expected, rel=5e-4), name
    unlabelled = write_raster(z / FOOT, "unlabelled.tif", transform, "EPSG:4326")
    assert hours(unlabelled, places, height_unit="feet") == pytest.approx(expected)


def test_an_hgt_tile(dem, hills, tmp_path):
    z, _, places = hills
    tile = np.full((1201, 1201), -32768, ">i2")
    tile[540:610, 900:990] = z
    tile.tofile(tmp_path / "N36W085.hgt")
    on_posts = [(lat + 1 / 2400, lon - 1 / 2400) for lat, lon in places]
    assert hours(tmp_path / "N36W085.hgt", on_posts) == pytest.approx(hours(dem, places), 1e-4)


@given(
    st.sampled_from(["EPSG:3857", "EPSG:32633", "EPSG:3035", "+proj=utm +zone=33 +units=ft"]),
    st.floats(35, 70),
    st.floats(13, 17),
)
def test_lengths_are_true_in_any_projection(crs, lat, lon):
    x, y = Transformer.from_crs(4326, crs, always_xy=True).transform(lon, lat)
    made = Raster.of("made", np.zeros((3, 3)), Affine(50, 0, x - 75, 0, -50, y + 75), CRS(crs))
    ground = made.read(made.grid.whole)
    (lon1, lat1), (lon2, lat2) = made.grid.lonlat(np.array([[1, 1], [1, 2]]))
    on_a_sphere = math.hypot(lat2 - lat1, (lon2 - lon1) * math.cos(math.radians(lat))) * 111_195
    assert (lon1, lat1) == pytest.approx((lon, lat), abs=1e-6)
    assert ground.cell_size_m()[1, 1] == pytest.approx(on_a_sphere, rel=0.005)


@given(st.integers(0, 343), st.integers(0, 402))
def test_a_cells_centre_is_in_that_cell(row, column):
    grid, cell = sample_raster().grid, np.array([[row, column]])
    assert np.array_equal(grid.cells_at(grid.xy(cell)), cell)


def test_mars_has_its_own_size_and_no_water(write_raster):
    flat = write_raster(np.zeros((40, 40)), "m.tif", Affine(1, 0, 0, 0, -1, 20.5), "IAU_2015:49900")
    answer = route(flat, places=[(0, 0.5), (0, 30.5)], method="optimal")
    assert answer["length_m"] == pytest.approx(3_396_190 * math.pi / 6)


def test_a_route_crosses_the_antimeridian(hills, write_raster):
    path = write_raster(hills[0], "a.tif", Affine(0.001, 0, 179.95, 0, -0.001, -16), "EPSG:4326")
    track = np.array(route(path, places=[(-16.01, 179.96), (-16.05, -179.98)])["track"])
    assert abs(np.diff(track, axis=0)).max() < 0.0011


@pytest.mark.parametrize(
    ("void", "nodata"), [(-1, -1), (np.nan, None), (-9999, None), (-3.4e38, None), (np.inf, None)]
)
def test_voids(write_raster, void, nodata):
    opened = open_raster(write_raster(np.float32([[5, void], [-400, 8]]), nodata=nodata))
    assert np.isnan(opened.read(opened.grid.whole).height_m).tolist() == [[0, 1], [0, 0]]


def test_a_map_in_feet_must_say_what_its_heights_are_in(write_raster):
    path = write_raster(np.full((2, 2), 100), crs="EPSG:2263")
    with pytest.raises(InputError, match="--height-unit"):
        open_raster(path)
    opened = open_raster(path, height_unit="ft")
    assert opened.read(opened.grid.whole).height_m == pytest.approx(30.48)


def test_bad_rasters_are_refused(dem, write_raster, tmp_path, hills, monkeypatch):
    (tmp_path / "cut.tif").write_bytes(dem.read_bytes()[:3000])
    (tmp_path / "text.tif").write_text("heights")
    for path, options, cause in [
        (tmp_path / "none.tif", {}, "no such file"),
        (tmp_path / "cut.tif", {}, "damaged"),
        (tmp_path / "text.tif", {}, "not a raster"),
        (dem, {"crs": "UTM please"}, "not a coordinate system"),
        (dem, {"height_unit": "kg"}, "not a unit of height"),
        (write_raster(np.ones((2, 2)), "m.tif"), {"crs": "EPSG:4326"}, "not the degrees"),
    ]:
        with pytest.raises(InputError, match=cause):
            hours(path, hills[2], **options)
    monkeypatch.setattr(raster, "MAX_CELLS", 1000)
    with pytest.raises(InputError, match="the limit is 1,000"):
        hours(dem, hills[2])
