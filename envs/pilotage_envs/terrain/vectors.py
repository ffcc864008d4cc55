"""Readers for points, trails and areas. Each gives map coordinates in the raster's frame."""

import json
import warnings
from pathlib import Path
from typing import Any

import numpy as np
import shapely
from pyproj import CRS

from pilotage_envs.batch import Array
from pilotage_envs.errors import InputError
from pilotage_envs.tables import number, read_table
from pilotage_envs.terrain.frame import Frame

MAX_BYTES = 50 << 20
TABLES = (".csv", ".tsv", ".txt")
VECTORS = (".geojson", ".json", ".gpx", ".shp", ".zip", ".gpkg", ".kml")
DEGREE_COLUMNS = (("lon", "lng", "long", "longitude"), ("lat", "latitude"))
MAP_COLUMNS = (("x", "easting"), ("y", "northing"))


def parse_place(text: str) -> tuple[float, float]:
    """`lat,lon` as two numbers."""
    try:
        lat, lon = text.strip("()[] ").split(",")
        return number(lat, "NS"), number(lon, "EW")
    except ValueError:
        raise InputError(f"{text!r} is not a place. Write lat,lon, like 35.88,52.12.") from None


def read_points(path: Path, frame: Frame, crs: CRS | None = None) -> Array:
    """The points (n, 2) of a file, in its order or that of its `order` field."""
    _check(path, VECTORS + TABLES)
    if path.suffix.lower() in TABLES:
        xy, in_degrees = _table(path)
        return frame.from_crs(crs or (frame.degrees if in_degrees else None), xy)
    features = _features(path, ("route_points", "waypoints"))
    features = features[features.geom_type.isin(["Point", "MultiPoint"])]
    if features.empty:
        raise InputError(f"{path} has no points. Give the start, any checkpoints and the goal.")
    if order := [name for name in features.columns if name.strip().lower() == "order"]:
        features = features.iloc[_ranks(path, list(features[order[0]]))]
    return frame.from_crs(crs or features.crs, shapely.get_coordinates(features.geometry))


def read_trail(path: Path, frame: Frame) -> Array:
    """The vertices (n, 2) of a line. Parts that do not meet are joined in the file's order."""
    _check(path, VECTORS + TABLES)
    if path.suffix.lower() in TABLES:
        return read_points(path, frame)
    features = _features(path, ("tracks", "routes"))
    lines = shapely.get_parts(features.geometry[features.geom_type.str.endswith("LineString")])
    if not len(lines):
        raise InputError(f"{path} has no line or track to take as the trail.")
    merged = shapely.line_merge(shapely.multilinestrings(lines))
    whole = merged if merged.geom_type == "LineString" else lines
    return frame.from_crs(features.crs, shapely.get_coordinates(whole))


def read_areas(path: Path, frame: Frame) -> Array:
    """All the shapes of a file."""
    _check(path, VECTORS)
    features = _features(path, ("tracks", "routes", "waypoints"))
    if features.empty:
        raise InputError(f"{path} has no shapes to avoid.")
    shapes = features.geometry.to_numpy()
    # Long sides bend when they change projection.
    shapes = shapely.segmentize(shapes, np.maximum(shapely.length(shapes) / 200, 1e-9))
    return shapely.transform(shapes, lambda xy: frame.from_crs(features.crs, xy))


def _check(path: Path, suffixes: tuple[str, ...]) -> None:
    if not path.is_file():
        raise InputError(f"{path}: no such file.")
    if path.suffix.lower() not in suffixes:
        raise InputError(f"{path}: give a file that ends in one of {', '.join(suffixes)}.")
    if path.stat().st_size > MAX_BYTES:
        raise InputError(f"{path} is larger than {MAX_BYTES >> 20} MiB. Clip it to the area.")


def _features(path: Path, gpx_layers: tuple[str, ...]) -> Any:
    """A GeoDataFrame of all the file's layers; for GPX, of the first of `gpx_layers` in use."""
    import geopandas
    import pandas

    is_gpx = path.suffix.lower() == ".gpx"
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            listed = geopandas.list_layers(path.absolute()).dropna()
            names = gpx_layers if is_gpx else listed["name"]
            layers = [geopandas.read_file(path.absolute(), layer=name) for name in names]
            used = [layer for layer in layers if len(layer)] or layers
            features = used[0] if is_gpx else pandas.concat(used, ignore_index=True)
            broken = np.flatnonzero(shapely.is_missing(features.geometry.to_numpy()))
    except (RuntimeError, ValueError, shapely.errors.ShapelyError) as error:
        cause = str(error).splitlines()[0].split(";")[0].replace(str(path.absolute()), path.name)
        raise InputError(
            f"{path} cannot be read: {cause[:160].rstrip('.')}.\n"
            "Check that it is whole, well formed and, if it is text, saved as UTF-8."
        ) from error
    if broken.size:
        raise InputError(f"{path}: feature {broken[0] + 1} has no valid geometry. Mend or drop it.")
    if len(features) < _features_listed(path):
        raise InputError(f'{path}: one of its features does not have "type": "Feature".')
    return features[~features.geometry.is_empty]


def _features_listed(path: Path) -> int:
    """The length of a GeoJSON file's list, of which GDAL skips a faulty item without a word."""
    try:
        return len(json.loads(path.read_bytes())["features"])
    except (ValueError, KeyError, TypeError):
        return 0


def _table(path: Path) -> tuple[Array, bool]:
    """A table's (x, y) or (lon, lat) rows, and whether they are the latter."""
    table = read_table(path, (DEGREE_COLUMNS, MAP_COLUMNS))
    if table is None:
        raise InputError(
            f"{path} needs a header with one lat and one lon column (or x and y),"
            " saved as UTF-8 CSV."
        )
    (x, y), points = table.columns, []
    for line, row in table.rows:
        try:
            points.append((number(row[x], "EW"), number(row[y], "NS")))
        except ValueError:
            raise InputError(
                f"{path}, line {line}: {row[y][:30]!r}, {row[x][:30]!r} is not a point."
                " Write decimal numbers, or delete the line."
            ) from None
    xy, words = np.reshape(points, (-1, 2)), [name.partition("_")[0] for name in table.names]
    if "order" in words:
        xy = xy[_ranks(path, [row[words.index("order")] for _, row in table.rows])]
    return xy, table.layout is DEGREE_COLUMNS


def _ranks(path: Path, order: list[Any]) -> Array:
    try:
        return np.argsort([number(str(value)) for value in order], kind="stable")
    except ValueError:
        raise InputError(f"{path}: the order field needs a number for every point.") from None
