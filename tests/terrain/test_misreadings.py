"""Files that could give a wrong route with no error."""

import json
import zipfile

import geopandas
import numpy as np
import pytest
import rasterio
import shapely
from affine import Affine
from hypothesis import given
from hypothesis import strategies as st
from pyproj import CRS, Transformer

from pilotage.terrain.routing import route
from pilotage_envs.errors import InputError, NoAnswerError
from pilotage_envs.terrain.areas import read_areas
from pilotage_envs.terrain.frame import WGS84, Frame
from pilotage_envs.terrain.ground import Grid
from pilotage_envs.terrain.raster import Raster, open_raster
from pilotage_envs.terrain.seabed import seabed
from pilotage_envs.terrain.trail import trail_on
from pilotage_envs.terrain.vectors import parse_place, read_points, read_trail

EARTH = Frame(WGS84)
STOPS = np.array([[-84.25, 36.5], [-84.2, 36.55], [-84.22, 36.52], [-84.21, 36.51]])


@pytest.fixture
def walk(dem, hills):
    return lambda **options: route(dem, places=hills[2], method="optimal", **options)


@pytest.fixture
def closure(walk):
    return shapely.LineString(walk()["track"]).interpolate(0.5, normalized=True).buffer(0.008)


def saved(path, shapes, crs=4326, **options):
    geopandas.GeoSeries(shapes, crs=crs).to_file(path, **options)
    return path


def gpx(path, **parts):
    """Each keyword is `rte` or `trkseg`, with a list of lines."""
    tags = {
        "rte": ("<rte>{}</rte>", "rtept"),
        "trkseg": ("<trk><trkseg>{}</trkseg></trk>", "trkpt"),
    }
    body = "".join(
        tags[kind][0].format("".join(f'<{tags[kind][1]} lat="{y}" lon="{x}"/>' for x, y in line))
        for kind, lines in parts.items()
        for line in lines
    )
    path.write_text(f'<gpx version="1.1">{body}</gpx>')
    return path


def test_every_file_and_layer_of_closures_counts(cli, dem, walk, closure, tmp_path):
    near = saved(tmp_path / "near.geojson", [closure])
    far = saved(tmp_path / "far.geojson", [shapely.box(90, 30, 100, 40)])  # on the other side
    detour = walk(avoid=near)["hours"]
    assert walk(avoid=far)["hours"] == walk()["hours"] < detour
    ends = "--from", "36.5404,-84.1846", "--to", "36.5004,-84.2354"
    out = cli("terrain", "route", dem, *ends, "--avoid", near, "--avoid", far, "--json")[1]
    assert f'"optimal_cost": {detour}' in out and f"No shape in {far}" in out

    both = saved(tmp_path / "both.gpkg", [shapely.Point(5e5, 0)], 32616, layer="a")
    assert walk(avoid=saved(both, [closure], layer="b"))["hours"] == detour
    ring = shapely.get_coordinates(closure)
    mixed = gpx(tmp_path / "a.gpx", rte=[ring], trkseg=[[(-84.249, 36.549)]])
    assert walk(avoid=mixed)["hours"] == pytest.approx(detour, rel=1e-3)


@pytest.mark.filterwarnings("ignore:'crs' was not provided")
def test_misplaced_closures_are_refused(walk, closure, tmp_path):
    in_utm = geopandas.GeoSeries([closure], crs=4326).to_crs(32616)[0]
    for name, shape, cause in [
        ("a.shp", in_utm, "has no CRS"),
        ("b.geojson", in_utm, "not in the degrees"),
        ("c.geojson", shapely.transform(closure, np.fliplr), "swapped"),
    ]:
        with pytest.raises(InputError, match=cause):
            walk(avoid=saved(tmp_path / name, [shape], None))


def test_one_faulty_closure_among_sound_ones_is_refused(walk, closure, tmp_path):
    shapes = [closure, shapely.transform(closure, np.fliplr)]
    with pytest.raises(InputError, match=r"some of its shapes miss.*swapped"):
        walk(avoid=saved(tmp_path / "a.geojson", shapes))
    ring = [*closure.exterior.coords]
    (file := tmp_path / "b.geojson").write_text(
        json.dumps({"type": "MultiPolygon", "coordinates": [[ring], ring]})
    )
    with pytest.raises(InputError, match="wrong type or nesting"):
        walk(avoid=file)


@pytest.mark.parametrize(("archive", "member"), [("my zips!.ZIP", "shp"), ("a.kmz", "kml")])
def test_every_file_in_an_archive_counts(walk, closure, tmp_path, archive, member):
    (tmp_path / "all" / "more").mkdir(parents=True)
    driver = "KML" if member == "kml" else None
    saved(tmp_path / "all" / f"doc.{member}", [shapely.box(90, 30, 100, 40)], driver=driver)
    near = saved(tmp_path / "all" / "more" / f"near.{member}", [closure], driver=driver)
    with zipfile.ZipFile(tmp_path / archive, "w") as packed:
        for file in sorted((tmp_path / "all").rglob("*.*")):
            packed.writestr(f"./{file.relative_to(tmp_path / 'all')}", file.read_bytes())
        packed.writestr(f"._doc.{member}", "\0\5")
    assert walk(avoid=tmp_path / archive)["hours"] == walk(avoid=near)["hours"] > walk()["hours"]


def test_a_point_within_a_collection_counts_unless_it_may_be_a_label(tmp_path):
    *points, last = shapely.points(STOPS)
    file = saved(
        tmp_path / "p.geojson", [points[0], shapely.GeometryCollection([*points[1:], last])]
    )
    assert read_points(file, EARTH) == pytest.approx(STOPS)
    saved(file, [*points, shapely.GeometryCollection([last, last.buffer(1)])])
    with pytest.raises(InputError, match=r"feature 4 .* a stop or a label"):
        read_points(file, EARTH)


def test_a_neighbour_across_the_diagonal_is_not_taken_for_a_swapped_closure(tmp_path):
    grid = Grid("Elbrus", (100, 100), Affine(0.01, 0, 42, 0, -0.01, 44), EARTH)
    shapes = shapely.buffer(shapely.points([(42.4, 43.3), (43.1, 42.9)]), 0.02)
    assert len(read_areas(saved(tmp_path / "a.geojson", shapes), grid)) == 1


def test_a_picture_in_a_kml_file_is_no_closure(walk, closure, tmp_path):
    file = saved(tmp_path / "a.kml", [closure], driver="KML")
    hours, sides = walk(avoid=file)["hours"], {"north": 80, "south": 0, "east": 0, "west": -170}
    box = "".join(f"<{side}>{degrees}</{side}>" for side, degrees in sides.items())
    picture = f"<GroundOverlay><LatLonBox>{box}</LatLonBox></GroundOverlay>"
    file.write_text(
        file.read_text().replace("<Placemark", f"{picture}<!-- <GroundOverlay> --><Placemark")
    )
    assert walk(avoid=file)["hours"] == hours


@pytest.mark.parametrize(
    "text",
    [
        'lat,lon,note\n1,2,a\n3,4,"Hut\n5,6,b\n',
        'lat,lon,note\n1,2,a\n3,4,"\n5,6,"\n',
        'lat;note;lon\n1;a;2\n3;";4\n5;";6\n',
    ],
)
def test_a_stray_quote_loses_no_points(tmp_path, text):
    (file := tmp_path / "p.csv").write_text(text)
    with pytest.raises(InputError, match='line 3: a "'):
        read_points(file, EARTH)


def test_a_note_may_run_over_several_lines(tmp_path):
    (file := tmp_path / "p.csv").write_text(
        'lat,lon,note\n1,2,"Hut\n12 Main St, TN 37840, USA"\n3,4,\n'
    )
    assert read_points(file, EARTH).tolist() == [[2, 1], [4, 3]]


@given(st.floats(-180, 180), st.floats(-80, 80), st.integers(-180, 140), st.booleans())
def test_a_wide_closure_covers_a_raster_only_if_it_holds_it(
    tmp_path_factory, lon, lat, west, projected
):
    box = shapely.box(west, -85, west + 40, 85)
    crs = CRS.from_epsg(32601 + int(lon + 180) // 6 % 60) if projected else WGS84
    x, y = Transformer.from_crs(4326, crs, always_xy=True).transform(lon, lat)
    size = 100 if projected else 0.001
    grid = Grid("made", (9, 9), Affine(size, 0, x, 0, -size, y), Frame(crs))
    file = saved(tmp_path_factory.getbasetemp() / "wide.geojson", [box])
    inside = (lon - west) % 360
    if 1 < inside < 39:
        assert shapely.union_all(read_areas(file, grid)).covers(
            shapely.Point(grid.xy(STOPS * 0)[0])
        )
    elif 41 < inside < 359:
        try:
            assert not len(read_areas(file, grid))
        except InputError as error:
            assert "swapped" in str(error) and west <= lat + 1 and lat - 1 <= west + 40


@pytest.mark.parametrize("name", ["p.kml", "p.kmz"])
def test_folders_keep_their_place_in_the_order(tmp_path, name):
    a, b, c, d = (
        f"<Placemark><Point><coordinates>{x},{y}</coordinates></Point></Placemark>"
        for x, y in STOPS
    )
    text = '<!-- <kml> <Folder> --><kml xmlns="http://www.opengis.net/kml/2.2"><Document>'
    text += f'{a}<Folder id="f"><name>Camps</name>{b}{c}</Folder>{d}</Document></kml>'
    (tmp_path / "p.kml").write_text(text)
    with zipfile.ZipFile(tmp_path / "p.kmz", "w") as archive:
        archive.writestr("doc.kml", text)
    assert read_points(tmp_path / name, EARTH) == pytest.approx(STOPS)


def test_points_of_no_clear_order_are_refused(tmp_path):
    days = gpx(tmp_path / "days.gpx", rte=[STOPS[:2], STOPS[1:]])
    assert read_points(days, EARTH) == pytest.approx(STOPS[[0, 1, 1, 2, 3]])
    layers = saved(tmp_path / "p.gpkg", shapely.points(STOPS[:2]), layer="a")
    (table := tmp_path / "p.csv").write_text("name,lat,lon\n# mine\na,1,2\n# 2,3,4\n")
    for file, cause in [
        (gpx(tmp_path / "either.gpx", rte=[STOPS, STOPS[::3]]), "do not join"),
        (saved(layers, shapely.points(STOPS[2:]), layer="b"), "several layers"),
        (table, "line 4: a comment or a row"),
    ]:
        with pytest.raises(InputError, match=cause):
            read_points(file, EARTH)


@pytest.mark.parametrize("text", ["35.5 -52.25", "N35.5,W52.25", "35°30'N 52°15'00\"W"])
def test_places_in_other_notations(text):
    assert parse_place(text) == (35.5, -52.25)


def test_a_recorded_track_costs_what_its_trail_does(walk, tmp_path):
    line = shapely.LineString(walk()["track"][::6])
    dense = shapely.get_coordinates(line.segmentize(2e-5))
    dense += np.random.default_rng(0).normal(0, 2e-5, dense.shape)
    halves = np.array_split(dense, 2)
    track = gpx(tmp_path / "a.gpx", trkseg=[halves[0], halves[1][:1], halves[1][1:]])
    drawn = walk(truth=saved(tmp_path / "a.geojson", [line]))["truth"]
    assert walk(truth=track)["truth"]["length_m"] == pytest.approx(drawn["length_m"], rel=0.05)
    there_and_back = gpx(tmp_path / "b.gpx", trkseg=[[*dense, *dense[::-1]]])
    assert "from the goal" in walk(truth=there_and_back)["notes"][0]
    with pytest.raises(InputError, match="leave gaps"):
        read_trail(gpx(tmp_path / "c.gpx", trkseg=halves[::-1]), EARTH)


def test_heights_in_feet_are_not_taken_for_metres(write_raster):
    def heights(path, **options):
        return (raster := open_raster(path, **options)).read(raster.grid.whole).height_m

    feet, place = np.int32([[10_000, 10_100], [10_000, 10_100]]), Affine(9, 0, 5e5, 0, -9, 4e6)
    compound = write_raster(feet, "a.tif", place, "EPSG:32639+6360")
    assert heights(compound, crs="EPSG:32639") == pytest.approx(feet * 0.3048, rel=1e-5)
    old = write_raster(feet, "b.asc", place)
    text = "Projection UTM\nZone 39\nDatum WGS84\nUnits METERS\nZunits FEET\nParameters\n"
    old.with_suffix(".prj").write_text(text)
    assert heights(old) == pytest.approx(feet * 0.3048)
    with pytest.raises(InputError, match="above any on Earth"):
        heights(write_raster(feet, "c.tif", place, "EPSG:32639"))
    sizes_m = {"height (Feet)": 0.3048, "ftNAVD88": 0.3048, "cm": 0.01, "yards": 0.9144}
    for unit, size_m in (sizes_m | dict.fromkeys(["mAOD", "n/a", "m (from ft)"], 1)).items():
        with rasterio.open(tagged := write_raster(feet // 2, "d.tif", place), "r+") as file:
            file.update_tags(1, Units=unit)
        assert heights(tagged) == pytest.approx(feet / 2 * size_m)


@pytest.mark.parametrize(
    ("lon", "lat", "is_sea"), [(-12, 38, True), (35.4, 31.9, False), (50.5, 37.2, False)]
)
def test_ground_below_sea_level_is_water_only_at_sea(write_raster, lon, lat, is_sea):
    z = -20 - np.random.default_rng(0).random((30, 30))
    z[:, :3] = z[:, -3:] = 2 + z[:, :3] / 20
    place = Affine(0.001, 0, lon, 0, -0.001, lat)
    made = Raster.of("made", z, place, WGS84)
    ground = made.read(made.grid.whole)
    assert (seabed(ground, ground.cell_size_m()) == (z < 0) * is_sea).all()
    if is_sea:
        shores = [(lat - 0.01, lon + 0.0005), (lat - 0.01, lon + 0.0295)]
        with pytest.raises(NoAnswerError, match="water"):
            route(write_raster(z, "a.tif", place, "EPSG:4326"), places=shores)


def test_a_mosaics_tile_is_no_output_and_is_named_if_lost(dem, hills, tmp_path):
    import rasterio.shutil

    rasterio.shutil.copy(dem, mosaic := tmp_path / "all.vrt", driver="VRT")
    with pytest.raises(InputError, match="one of the inputs"):
        route(mosaic, places=hills[2], out=dem)
    dem.unlink()
    with pytest.raises(InputError, match=r"dem\.tif, which is missing"):
        route(mosaic, places=hills[2])


@pytest.mark.parametrize("moves", [4, 8, 16])
@pytest.mark.parametrize("suffix", ["gpx", "geojson"])
def test_a_saved_route_costs_the_same_as_a_trail(write_raster, tmp_path, moves, suffix):
    ramp = np.repeat(np.arange(30.0)[:, None] * 12, 4, axis=1)  # too steep to climb straight
    dem = write_raster(ramp, transform=Affine(30, 0, 5e5, 0, -30, 4e6), crs="EPSG:32639")
    lon, lat = Transformer.from_crs(32639, 4326, always_xy=True).transform(
        [500_045] * 2, [3_999_985, 3_999_115]
    )
    options = {"places": [*zip(lat, lon, strict=True)], "method": "optimal", "moves": moves}
    found = route(dem, out=tmp_path / f"route.{suffix}", **options)
    truth = route(dem, truth=tmp_path / f"route.{suffix}", **options)["truth"]
    assert (truth["hours"], truth["overlap"]["0"]) == (pytest.approx(found["hours"]), 1)


@pytest.mark.parametrize("bearing", [0, 1, 2])
def test_a_plane_has_its_slope_in_a_sheared_projection(write_raster, bearing):
    to_map = Transformer.from_crs(4326, "ESRI:54008", always_xy=True)
    x, y = to_map.transform(138.73, 35.36)
    across, down = np.meshgrid(*[np.arange(20) * 30.0 + 15] * 2)
    lon, lat = to_map.transform(x + across, y - down, direction="INVERSE")
    flat = Transformer.from_crs(4326, "+proj=aeqd +lon_0=138.73 +lat_0=35.36", always_xy=True)
    east, north = flat.transform(lon, lat)
    plane = 2000 + np.tan(np.radians(35)) * (east * np.sin(bearing) + north * np.cos(bearing))
    dem = write_raster(plane, transform=Affine(30, 0, x, 0, -30, y), crs="ESRI:54008")
    places = [(lat[k, k], lon[k, k]) for k in (5, 15)]
    found = route(dem, places=places, method="optimal", max_slope_deg=89)
    assert found["steepest_ground_deg"] == pytest.approx(35, abs=0.1)


def test_only_a_field_that_says_order_sorts_the_points(tmp_path):
    rows = [f"{lat},{lon},x,{k},{9 - k}" for k, (lon, lat) in enumerate(STOPS)]
    (table := tmp_path / "a.csv").write_text(
        "\n".join(["lat,lon,Long name,order_date,order", *rows])
    )
    layer = geopandas.GeoDataFrame(
        {"Order no.": [4, 3, 2, 1]}, geometry=shapely.points(STOPS), crs=4326
    )
    layer.to_file(tmp_path / "a.geojson")
    for file in (table, tmp_path / "a.geojson"):
        assert read_points(file, EARTH) == pytest.approx(STOPS[::-1])


@pytest.mark.parametrize(("rows_off", "notes"), [(1, 0), (2, 1)])
def test_a_short_trail_that_begins_in_the_next_cell_is_the_same_journey(
    write_raster, tmp_path, rows_off, notes
):
    (trail := tmp_path / "trail.csv").write_text(f"x,y\n15,{985 - 10 * rows_off}\n75,985\n")
    options = {"places": [(985, 15), (985, 75)], "method": "optimal", "truth": trail}
    found = route(write_raster(np.zeros((9, 9))), **options)
    assert sum("another journey" in note for note in found["notes"]) == notes


def test_a_scanned_map_is_not_taken_for_heights(write_raster):
    with rasterio.open(scan := write_raster(np.eye(9, dtype=np.uint8)), "r+") as file:
        file.write_colormap(1, {0: (255, 255, 255, 255), 1: (150, 75, 0, 255)})
    with pytest.raises(InputError, match="colour picture"):
        route(scan, places=[(985, 15), (985, 75)], method="optimal")
    with rasterio.open(grey := write_raster(np.eye(9, dtype=np.uint8), "grey.tif"), "r+") as file:
        file.write_colormap(1, {k: (k, k, k, 255) for k in range(256)})
    assert route(grey, places=[(985, 15), (985, 75)], method="optimal")["track"]


@pytest.mark.parametrize("first", range(4))
def test_a_loop_in_several_parts_begins_where_the_file_does(tmp_path, first):
    loop = np.roll(STOPS, first, axis=0)[[0, 1, 2, 3, 0]]
    parts = [shapely.LineString(loop[start : start + 3]) for start in (0, 2)]
    geopandas.GeoSeries(parts, crs=4326).to_file(trail := tmp_path / "loop.geojson")
    assert read_trail(trail, EARTH) == pytest.approx(loop)


def test_a_round_trip_is_walked_the_files_way_round_though_its_end_is_nearer_the_start(
    site_of, tmp_path
):
    site = site_of(np.zeros((9, 9)), [(1, 1), (7, 7), (1, 1)])
    (trail := tmp_path / "trail.csv").write_text("x,y\n35,-15\n75,-15\n75,-75\n15,-15\n")
    assert trail_on(site, trail).cells[:2].tolist() == [[1, 3], [1, 4]]
    assert trail_on(site_of(np.zeros((9, 9)), [(1, 1), (1, 3)]), trail).cells[1].tolist() == [2, 2]


def test_a_projection_that_is_given_leaves_points_in_degrees_alone(tmp_path):
    utm = CRS(32616)
    metres = np.column_stack(Transformer.from_crs(4326, utm, always_xy=True).transform(*STOPS.T))
    for xy in (STOPS, metres):
        np.savetxt(table := tmp_path / "a.csv", xy, delimiter=",", header="lon,lat", comments="")
        geopandas.GeoSeries(shapely.points(xy), crs=4326).to_file(layer := tmp_path / "a.geojson")
        for file in (table, layer):
            assert read_points(file, EARTH, utm) == pytest.approx(STOPS)


def test_small_shapes_to_avoid_keep_their_few_vertices(hills, tmp_path):
    house = shapely.Point(hills[2][0][::-1]).buffer(1e-4, cap_style="square")
    geopandas.GeoSeries([house], crs=4326).to_file(file := tmp_path / "houses.gpkg")
    grid = Grid("dem", hills[0].shape, hills[1], EARTH)
    assert shapely.get_num_coordinates(read_areas(file, grid)).tolist() == [5]
