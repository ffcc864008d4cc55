import json
import subprocess
import sys

import geopandas
import numpy as np
import pytest
import rasterio
import shapely
from PIL import Image
from scipy import ndimage

from pilotage.terrain import pilots
from pilotage.terrain.routing import route

ENDS = "--from", "36.5404,-84.1846", "--to", "36.5004,-84.2354"


@pytest.fixture
def answer(cli):
    def run(*arguments):
        status, out, err = cli("terrain", "route", *arguments, "--json")
        assert status == 0, err
        return json.loads(out)

    return run


@pytest.fixture
def island(write_raster):
    """Rough land with a void, a spire, and an island in a lake. Places are y,x."""
    z = 10 + np.random.default_rng(0).random((60, 60))
    z[20:55, 20:55], z[36:39, 36:39], z[5, 5], z[5, 30] = 5, 7, np.nan, 80
    return write_raster(z, "island.tif")


def test_it_runs_with_no_files_and_without_ray_or_torch():
    code = "import sys; from pilotage.cli import main; main(['terrain', 'route']);"
    code += "assert not {'ray', 'torch'} & set(sys.modules)"
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert "qlearning" in done.stdout
    assert "0.00%" in done.stdout


def test_every_output_holds_the_route(answer, dem, tmp_path):
    files = [tmp_path / "out" / f"route.{kind}" for kind in ("geojson", "gpx", "tif", "png")]
    dem = dem.rename(tmp_path / "$\\bad{$.tif")  # must not be taken as mathematics in the title
    outputs = [word for file in files for word in ("-o", file)]
    found = answer(dem, *ENDS, "--via", "36.51,-84.19", "--moves", 16, *outputs)
    track = np.array(found["track"])
    assert found["cost"] == pytest.approx(found["optimal_cost"], rel=1e-3)
    assert abs(track - [-84.19, 36.51]).max(axis=1).min() < 1 / 2000
    assert sorted(files) == sorted((tmp_path / "out").iterdir())

    line = geopandas.read_file(files[0])
    assert shapely.get_coordinates(line.geometry) == pytest.approx(track)
    assert line.to_crs(32616).length[0] == pytest.approx(found["length_m"], rel=1e-3)
    points = geopandas.read_file(files[1], layer="track_points")
    assert shapely.get_coordinates(points.geometry) == pytest.approx(track)
    with rasterio.open(dem) as heights, rasterio.open(files[2]) as drawn:
        assert points.ele.tolist() == [value[0] for value in heights.sample(track)]
        assert all(value[0] == 1 for value in drawn.sample(track))
        assert ndimage.label(drawn.read(1), np.ones((3, 3)))[1] == 1
    with Image.open(files[3]) as image:
        assert (np.array(image)[..., :3] == (0xD7, 0x19, 0x1C)).all(axis=2).sum() > 500


def test_areas_to_avoid(answer, dem, tmp_path):
    free = shapely.LineString(answer(dem, *ENDS)["track"])
    area = free.interpolate(0.5, normalized=True).buffer(0.008)
    geopandas.GeoSeries([area], crs=4326).to_crs(32616).to_file(tmp_path / "area.shp")
    detour = answer(dem, *ENDS, "--moves", 16, "--avoid", tmp_path / "area.shp")
    assert not shapely.LineString(detour["track"]).intersects(area)


@pytest.mark.parametrize("moves", [4, 8])
def test_a_trail_has_its_own_cost_and_overlap(write_raster, tmp_path, moves):
    ramp = write_raster(1.0 * np.indices((20, 21))[1])
    (tmp_path / "trail.csv").write_text("x,y\n205,965\n5,965\n")  # 3 cells aside, drawn backwards
    ends = {"places": [(995, 5), (995, 205)], "moves": moves}
    found = route(ramp, **ends, truth=tmp_path / "trail.csv", buffers=[2, 3])
    assert found["truth"]["overlap"] == {"0": 0, "2": 0, "3": 1}
    assert found["truth"]["cost"] == pytest.approx(found["cost"])
    assert found["steepest_ground_deg"] == pytest.approx(5.71, abs=0.01)


@pytest.mark.parametrize(
    ("limit", "cause"), [("MAX_LEG_CELLS", "too large to learn"), ("MAX_STEPS", "not settled")]
)
def test_the_planner_takes_over_and_says_so(monkeypatch, limit, cause):
    monkeypatch.setattr(pilots, limit, 10)
    found = route()
    assert (found["method"], found["cost"]) == ("optimal", found["optimal_cost"])
    assert cause in found["notes"][0]


def test_options_lift_barriers_and_corners_work(answer, island):
    lifted = answer(
        island, "--from", "945,315", "--to", "625,375", "--allow-water", "--max-slope", 90
    )
    assert lifted["steepest_ground_deg"] > 45
    corners = answer(island, "--from", "1000,0", "--to", "400,600")
    assert (corners["track"][0], corners["track"][-1]) == ([5, 995], [595, 405])
    assert "no CRS" in corners["notes"][0]


@pytest.mark.parametrize(
    ("arguments", "status", "cause"),
    [
        ("--from 945,55 --to 900,100", 2, "the start (945,55) is on a void"),
        ("--from 900,100 --to 700,300", 2, "--allow-water"),
        ("--from 900,100 --via 945,315 --to 900,200", 2, "checkpoint 1 (945,315) is on ground of"),
        ("--from 900,100 --to 900,700", 2, "the goal is off"),
        ("--from 900,100 --to 625,375", 1, "no route reaches the goal (625,375)"),
        ("--from 995,100 --to 900,200 --cost classic", 2, "edge"),
        ("--from 901,101 --to 902,102", 2, "in one cell"),
        ("--from 900,100", 2, "both --from and --to"),
        ("--from here --to there", 2, "not a place"),
        ("", 2, "Give the route's points"),
        ("--from 900,100 --to 900,200 --max-slope 0", 2, "greater than 0"),
        ("--from 900,100 --to 900,200 -o route.doc", 2, "Use .geojson, "),
        ("--from 900,100 --to 900,200 -o route.gpx", 2, "GPX needs latitudes"),
        ("--from 900,100 --to 900,200 -o island.tif", 2, "one of the inputs"),
    ],
)
def test_errors_are_short_and_write_nothing(cli, island, monkeypatch, arguments, status, cause):
    monkeypatch.chdir(island.parent)
    before = island.read_bytes()
    code, out, err = cli("terrain", "route", island, *arguments.split())
    assert (code, out) == (status, "")
    assert cause in err
    assert len(err.splitlines()) <= 2
    assert (list(island.parent.iterdir()), island.read_bytes()) == ([island], before)


def test_swapped_coordinates_are_named(cli, dem):
    _, _, err = cli("terrain", "route", dem, "--from", "-84.19,36.54", "--to", "-84.23,36.5")
    assert "only as lon,lat" in err


def test_a_csv_trail_is_in_the_points_crs_unless_it_is_in_degrees(dem, tmp_path):
    ends = geopandas.GeoSeries.from_xy([-84.1846, -84.2354], [36.5404, 36.5004], crs=4326)
    ends.to_crs(3857).get_coordinates().to_csv(tmp_path / "map.csv", index=False)
    ends.get_coordinates().to_csv(tmp_path / "degrees.csv", index=False, header=["lon", "lat"])
    given = {"points": tmp_path / "map.csv", "points_crs": 3857, "method": "optimal"}
    on_map, in_degrees = (
        route(dem, **given, truth=tmp_path / name)["truth"] for name in ("map.csv", "degrees.csv")
    )
    assert on_map == in_degrees
    assert on_map["length_m"] == pytest.approx(6400, rel=0.1)
