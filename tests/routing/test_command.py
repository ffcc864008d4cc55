import csv
import json
import subprocess
import sys
from xml.etree import ElementTree

import numpy as np
import pytest
import shapely
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from pilotage.ship import Navigator, maps
from pilotage.ship.judge import land_crossings
from pilotage.ship.vessel import particulars
from pilotage.ship.waypoints import MAX_WAYPOINTS, split_at_antimeridian, waypoints
from pilotage_envs.errors import InputError
from pilotage_envs.ship.shoals import shoals
from pilotage_envs.ship.sphere import densify, distances_nm, to_lon_lat, to_points


@pytest.fixture
def ship(cli, helm):
    return lambda command, *arguments: cli("ship", command, "--policy", helm(), *arguments)


def test_the_table_names_the_calls(ship):
    _, out, _ = ship("route", "--from", "Lisbon", "--via", "vigo", "--to", "Cork")
    assert out.splitlines()[1] == "Calling at Vigo, Spain (ESVGO)"


def test_a_route_in_every_format(ship, tmp_path, storm, monkeypatch):
    monkeypatch.setattr(maps, "FRAMES", 3)
    files = {kind: tmp_path / f"route.{kind}" for kind in ("geojson", "csv", "GPX", "png", "gif")}
    outputs = [part for file in files.values() for part in ("-o", file)]
    journey = ("--from", "Lisbon", "--to", "Miami", "--weather", storm)
    status, out, _ = ship("route", *journey, *outputs, "--json")
    answer = json.loads(out)
    assert status == 0
    assert answer["optimal_cost"] <= answer["cost"] <= 1.000001 * answer["shortest_cost"]
    assert answer["forecast_coverage"] == pytest.approx(0.79, abs=0.01)
    (feature,) = json.loads(files["geojson"].read_text())["features"]
    assert feature["geometry"] == {"type": "LineString", "coordinates": answer["track"]}
    *_, last = csv.DictReader(files["csv"].read_text().splitlines())
    assert float(last["distance_nm"]) == pytest.approx(answer["distance_nm"], abs=0.01)
    times = ElementTree.parse(files["GPX"]).findall(".//{*}time")
    assert last["time"] == times[-1].text == answer["arrival"]
    with Image.open(files["png"]) as picture, Image.open(files["gif"]) as animation:
        colours = {colour for _, colour in picture.convert("RGB").getcolors(1 << 20)}
        assert {(0xEA, 0x58, 0x0C), (0xD9, 0xD4, 0xC7)} <= colours  # the policy's track, and land
        assert animation.n_frames == 3
    assert sorted(tmp_path.iterdir()) == sorted(files.values())


@pytest.mark.filterwarnings("error::RuntimeWarning")
def test_a_route_of_no_length_in_every_format(ship, calm, tmp_path, storm, monkeypatch):
    monkeypatch.setattr(maps, "FRAMES", 2)
    files = {kind: tmp_path / f"route.{kind}" for kind in ("geojson", "csv", "gpx", "png", "gif")}
    outputs = [part for file in files.values() for part in ("-o", file)]
    lon, lat = calm.route("Houston", "Miami").logbook.track[0]
    journey = ("--from", "Houston", "--to", f"{lat},{lon}", "--weather", storm)
    status, out, _ = ship("route", *journey, *outputs, "--json")
    answer = json.loads(out)
    assert (status, answer["distance_nm"], answer["arrival"]) == (0, 0, answer["departure"])
    assert (answer["worst_wave_m"], answer["forecast_coverage"]) == (2.5, 0)
    (line,) = shapely.from_geojson(files["geojson"].read_text()).geoms
    assert np.array(line.coords) == pytest.approx(np.array([(lon, lat)] * 2))
    rows = csv.DictReader(files["csv"].read_text().splitlines())
    assert [(row["course_deg"], row["speed_kn"]) for row in rows] == [("", "")] * 2
    assert len(ElementTree.parse(files["gpx"]).findall(".//{*}desc")) == 3  # the route, each end


def test_the_table_and_the_heading(ship):
    _, out, _ = ship("route", "--from", "-10,-30", "--to", "0,-30", "--depart", "2026-03-01T00:00Z")
    rows = [line.split() for line in out.splitlines() if "2026-03-02 18:53" in line]
    assert [row[0] for row in rows] == ["policy", "optimal", "shortest"]
    assert "the sea is calm" in out
    _, out, _ = ship("steer", "--at", "-10,-30", "--to", "0,-30")
    assert out.startswith("Steer 000.0° true")


def test_geojson_is_split_at_the_antimeridian(calm, tmp_path):
    calm.route("Yokohama", "San Francisco").save(tmp_path / "route.geojson")
    west, east = shapely.from_geojson((tmp_path / "route.geojson").read_text()).geoms[0].geoms
    assert west.coords[-1] == (180, east.coords[0][1])
    assert east.coords[0][0] == -180


@given(st.lists(st.sampled_from([-180, 180.0]) | st.floats(-180, 180), min_size=2, max_size=8))
def test_no_part_of_a_split_track_jumps(lon):
    parts = split_at_antimeridian(np.column_stack([lon, np.arange(len(lon))]))
    assert all((abs(np.diff(part[:, 0])) <= 180).all() for part in parts)
    assert sum(np.ptp(part[:, 1]) for part in parts) == pytest.approx(len(lon) - 1)


@pytest.mark.parametrize("ends", [("Rotterdam", "Yokohama"), ("Seattle", "Busan")])
def test_gpx_has_few_waypoints_and_their_legs_are_clear(calm, tmp_path, ends):
    route = calm.route(*ends)
    route.save(tmp_path / "route.gpx")
    found = ElementTree.parse(tmp_path / "route.gpx").findall("{*}rte/{*}rtept")
    points = to_points(np.array([(one.get("lon"), one.get("lat")) for one in found], float))
    assert len(found) <= MAX_WAYPOINTS
    assert land_crossings(route.chart, [to_lon_lat(points), to_lon_lat(densify(points))]) == 0
    length_nm = distances_nm(points[:-1], points[1:]).sum()
    assert length_nm == pytest.approx(route.logbook.run_nm[-1], rel=0.005)


def test_gpx_legs_along_the_ice_keep_near_the_track_as_great_circles(calm):
    route = calm.route("Hobart", "Rio de Janeiro")
    legs = densify(route.logbook.points[waypoints(route)], 50)
    assert distances_nm(legs[:, None], route.logbook.points).min(axis=1).max() < 25


@pytest.mark.parametrize("seed", [1, 4])
def test_a_long_gpx_keeps_the_wave_limit_and_off_the_shoals(seed):
    route = Navigator(simulate=seed, wave_limit_m=5).route("Gdansk", "Kobe")
    kept, logbook = waypoints(route), route.logbook
    share = np.linspace(0, len(kept) - 1, 200 * len(kept))
    lon, lat = logbook.track[kept].T
    lon, north, hours = (
        np.interp(share, np.arange(len(kept)), column)
        for column in (lon, np.arcsinh(np.tan(np.radians(lat))), logbook.elapsed_hours[kept])
    )
    lat = np.degrees(np.arctan(np.sinh(north)))
    assert route.sea.wave_m(lon, lat, logbook.depart_hour + hours).max() < 5.05
    assert not shapely.intersects_xy(shoals(), lon, lat).any()


def test_a_tilde_in_an_output_is_the_home_folder(calm, tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.chdir(tmp_path)
    calm.route("Lisbon", "Cork").save("~/route.csv")
    assert [file.name for file in tmp_path.iterdir()] == ["route.csv"]


def test_a_json_vessel_may_be_indented_with_tabs(tmp_path):
    (tmp_path / "a.json").write_text('{\n\t"speed_kn": 18\n}')
    assert particulars(tmp_path / "a.json").speed_kn == 18


@pytest.mark.parametrize(
    ("arguments", "status", "cause"),
    [
        (("--depart", "2026-01-01+02:00"), 2, "not a time"),
        (("-o", "route.kml"), 2, "suffix"),
        (("--avoid", "sues"), 2, "Did you mean suez"),
        (("--speed", "0"), 2, "speed_kn"),
        (("--speed", "nan"), 2, "speed_kn"),
        (("--depart", "01/02/2026"), 2, "not a time"),
        (("--weather", "none.grib2"), 2, "none.grib2: no such"),
        (("--simulate", "--weather", "gfs.grib2"), 2, "not both"),
        (("--via", "Baku"), 1, "no way by sea"),
    ],
)
def test_mistakes_get_one_line_and_write_nothing(ship, tmp_path, arguments, status, cause):
    kept = tmp_path / "route.gpx"
    kept.write_text("yesterday's")
    got, out, error = ship("route", "--from", "Lisbon", "--to", "Cork", "-o", kept, *arguments)
    assert (got, out, error.count("\n"), kept.read_text()) == (status, "", 1, "yesterday's")
    assert cause in error


def test_options_override_the_vessel_file(tmp_path):
    file = tmp_path / "vessel.yaml"
    file.write_text("name: Hespérus\r\nspeed_kn: 18\r\nwave_limit_m: 6.5\r\n", encoding="utf-16")
    vessel = particulars(file, speed_kn=11, wave_limit_m=None)
    assert (vessel.speed_kn, vessel.wave_limit_m) == (11, 6.5)
    file.write_text("speed: 18")
    with pytest.raises(InputError, match=r"vessel\.yaml.*Did you mean speed_kn"):
        particulars(file)


@given(st.binary(max_size=40) | st.text(max_size=12).map(lambda x: f"speed_kn: {x}".encode()))
def test_any_vessel_file_is_read_or_refused_in_a_line(tmp_path_factory, content):
    file = tmp_path_factory.mktemp("vessel") / "vessel.yaml"
    file.write_bytes(content)
    try:
        assert 1 <= particulars(file).speed_kn <= 60
    except InputError as error:
        assert str(file) in str(error) and "\n" not in str(error)


def test_answering_imports_neither_ray_nor_torch(helm, storm, calm):
    script = (
        "import sys; from pilotage.cli import main; assert main(sys.argv[1:]) == 0;"
        "assert not {'ray', 'torch'} & set(sys.modules)"
    )
    journey = ["--from", "Lisbon", "--to", "Cork", "--weather", storm, "--policy", helm()]
    subprocess.run([sys.executable, "-c", script, "ship", "route", *journey], check=True)


def test_a_gpx_has_the_notes_and_json_the_time_of_each_call(calm, tmp_path):
    route = calm.route("Rostock", "Gdansk", via=["Sassnitz"], depart="2027-01-01")
    route.save(file := tmp_path / "route.gpx")
    assert route.notes and all(note in file.read_text() for note in route.notes)
    answer, first_leg = route.as_dict(), calm.route("Rostock", "Sassnitz", depart="2027-01-01")
    times = [answer["departure"], first_leg.as_dict()["arrival"], answer["arrival"]]
    assert [place["time"] for place in answer["places"]] == times
