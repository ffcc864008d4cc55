"""Readers for points and trails. Each gives map coordinates in the raster's frame."""

import re
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np
import shapely
from pyproj import CRS

from pilotage_envs.batch import Array
from pilotage_envs.errors import InputError
from pilotage_envs.positions import EXAMPLES, position_in
from pilotage_envs.tables import number, read_table
from pilotage_envs.terrain.features import VECTORS, check_file, read_layers
from pilotage_envs.terrain.frame import Frame

TABLES = (".csv", ".tsv", ".txt")
DEGREE_COLUMNS = (("lon", "lng", "long", "longitude"), ("lat", "latitude"))
MAP_COLUMNS = (("x", "easting", "point_x", "xcoord"), ("y", "northing", "point_y", "ycoord"))
_ORDER = re.compile(r"\s*order[\W_]*(no|nr|num|number)?\W*", re.IGNORECASE)
_SAME_PLACE_M = 200
_MOST_GAPS = 0.25
"""Of the length of a trail's lines."""


def parse_place(text: str) -> tuple[float, float]:
    try:
        lat, lon = text.split(",")
        return number(lat, "NS"), number(lon, "EW")
    except ValueError:
        if place := position_in(text):
            return place
    raise InputError(f"{text!r} is not a place. {EXAMPLES}")


def read_points(path: Path, frame: Frame, crs: CRS | None = None) -> Array:
    """The points (n, 2) of a file, in its order or that of its `order` field."""
    check_file(path, VECTORS + TABLES)
    if path.suffix.lower() in TABLES:
        xy, in_degrees = _table(path, bool(crs and crs.is_projected))
        return frame.from_crs(_crs_of(xy, frame.degrees if in_degrees else None, crs), xy)
    layers = read_layers(path, ("route_points", "waypoints"))
    if path.suffix.lower() == ".gpx" and layers and "LineString" in set(layers[0].geom_type):
        routes = _vertices(layers[0].geometry, layers[0].crs, frame)
        if _gaps_m(routes, frame).max(initial=0) > _SAME_PLACE_M:
            raise InputError(f"{path} has {len(routes)} routes that do not join. Keep one.")
        return np.concatenate(routes)
    layers = [points for layer in layers if len(points := _stops(path, layer))]
    if not layers:
        raise InputError(f"{path} has no points. Give the start, any checkpoints and the goal.")
    parts = [
        xy
        for one in layers
        for xy in _vertices(one.geometry, _crs_of(one.total_bounds, one.crs, crs), frame)
    ]
    orders = [one[name] for one in layers for name in one if _ORDER.fullmatch(name)]
    if len(orders) == len(layers):
        parts = [parts[k] for k in _ranks(path, [value for order in orders for value in order])]
    elif layers[1:]:
        raise InputError(f"{path} has points in several layers. Keep one, or add an order field.")
    return np.concatenate(parts)


def read_trail(path: Path, frame: Frame, crs: CRS | None = None) -> Array:
    """The vertices (n, 2) of a line. Parts that do not meet are joined in the file's order.

    `crs` is that of a table's x and y.
    """
    check_file(path, VECTORS + TABLES)
    if path.suffix.lower() in TABLES:
        xy, in_degrees = _table(path, map_first=False)
        return frame.from_crs(frame.degrees if in_degrees else crs, xy)
    layers = read_layers(path, ("track_points", "route_points"))
    parts = [
        xy
        for layer in layers[: 1 if path.suffix.lower() == ".gpx" else None]
        for xy in _vertices(_of_kind(layer, "LineString").geometry, layer.crs, frame)
    ]
    if not parts:
        raise InputError(f"{path} has no line or track to take as the trail.")
    whole, gaps_m = np.concatenate(parts), _gaps_m(parts, frame).sum()
    if not gaps_m:  # merging could begin a loop anywhere
        return shapely.get_coordinates(shapely.remove_repeated_points(shapely.LineString(whole)))
    merged = shapely.line_merge(shapely.MultiLineString(parts))
    if merged.geom_type == "LineString":
        return shapely.get_coordinates(merged)
    if gaps_m > _MOST_GAPS * (frame.distance_m(whole[:-1], whole[1:]).sum() - gaps_m):
        raise InputError(
            f"{path}: in the file's order, its {len(parts)} lines leave gaps of {gaps_m:,.0f} m."
            " Sort or join them, or keep one."
        )
    return whole


def _crs_of(xy: Array, own: CRS | None, given: CRS | None) -> CRS | None:
    """A GeoJSON file claims degrees whatever it holds. If it has them, a projection that was given
    is the trail's."""
    degrees = own and own.is_geographic and abs(xy).max(initial=0) <= 360
    return own if given is None or (degrees and given.is_projected) else given


def _stops(path: Path, layer: Any) -> Any:
    points = _of_kind(layer, "Point")
    if len(labelled := points.index[shapely.get_dimensions(layer.geometry[points.index]) > 0]):
        raise InputError(
            f"{path}: feature {labelled[0] + 1} has a point beside a line or an area. Is that a"
            " stop or a label? Make it a feature of its own, or delete it."
        )
    return points


def _of_kind(layer: Any, kind: str) -> Any:
    """Single shapes, also from within collections."""
    parts = layer.explode().explode()
    return parts[(parts.geom_type == kind) & ~parts.is_empty]


def _vertices(shapes: Any, crs: CRS | None, frame: Frame) -> list[Array]:
    """Each shape's."""
    xy = frame.from_crs(crs, shapely.get_coordinates(shapes))
    return np.split(xy, shapely.get_num_coordinates(shapes.to_numpy()).cumsum())[:-1]


def _gaps_m(parts: list[Array], frame: Frame) -> Array:
    ends = np.reshape([(before[-1], after[0]) for before, after in pairwise(parts)], (-1, 2, 2))
    return frame.distance_m(ends[:, 0], ends[:, 1])


def _table(path: Path, map_first: bool) -> tuple[Array, bool]:
    """A table's (x, y) or (lon, lat) rows, and whether they are the latter."""
    table = read_table(path, (DEGREE_COLUMNS, MAP_COLUMNS)[:: -1 if map_first else 1])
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
    xy = np.reshape(points, (-1, 2))
    if orders := [k for k, name in enumerate(table.names) if _ORDER.fullmatch(name)]:
        xy = xy[_ranks(path, [row[orders[0]] for _, row in table.rows])]
    return xy, table.layout is DEGREE_COLUMNS


def _ranks(path: Path, order: list[Any]) -> Array:
    try:
        return np.argsort([number(str(value)) for value in order], kind="stable")
    except ValueError:
        raise InputError(f"{path}: the order field needs a number for every point.") from None
