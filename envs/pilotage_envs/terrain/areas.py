"""The areas to avoid, as shapes on a raster's map."""

from pathlib import Path
from typing import Any

import numpy as np
import shapely
from pyproj import CRS

from pilotage_envs.batch import Array
from pilotage_envs.errors import InputError
from pilotage_envs.terrain.features import check_file, read_layers
from pilotage_envs.terrain.ground import Grid

_LATTICE = 33


def read_areas(path: Path, grid: Grid) -> Array:
    """A file's shapes that touch the raster. Any that seem only to be misplaced are refused."""
    check_file(path)
    layers = read_layers(path, ("track_points", "route_points", "waypoints"))
    if not layers:
        raise InputError(f"{path} has no shapes to avoid.")
    found = []
    for layer in layers:
        shapes = shapely.get_parts(layer.geometry.to_numpy())
        found.append(_on_raster(shapes, layer.crs, grid))
        if not len(found[-1]) and (doubt := _doubt(shapes, layer.crs, grid)):
            raise InputError(f"{path}: its shapes miss {grid.name}, and {doubt}")
    return np.concatenate(found)


def _doubt(shapes: Array, crs: CRS | None, grid: Grid) -> str | None:
    if grid.frame.crs is None:
        return "that has no CRS. Give them in its own units, or set --crs."
    if crs is None:
        return "it has no CRS. Save it with one."
    if crs.is_geographic and abs(shapely.total_bounds(shapes)).max() > 361:
        return f"they are not in the degrees of {crs.name}. Save it with its CRS."
    if len(_on_raster(shapely.transform(shapes, np.fliplr), crs, grid)):
        return "they are on it only with x and y swapped. The longitude or easting comes first."
    return None


def _on_raster(shapes: Array, crs: CRS | None, grid: Grid) -> Array:
    """Shapes are cut to the raster's surroundings first: far ones have no place on its map."""
    shapes = shapely.make_valid(shapes)
    near = [shapely.intersection(shapes, box) for box in _surroundings(crs, grid)]
    shapes = shapely.get_parts(np.concatenate(near))
    # Long sides bend when they change projection.
    shapes = shapely.segmentize(shapes, np.maximum(shapely.length(shapes) / 200, 1e-9))
    shapes = shapely.transform(shapes, lambda xy: grid.unwrapped(grid.frame.from_crs(crs, xy)))
    shapes = shapes[np.isfinite(shapely.bounds(shapes)).all(axis=1)]
    outline = shapely.MultiPoint(_lattice(grid, 2)).convex_hull
    return shapes[shapely.intersects(outline, shapes)]


def _surroundings(crs: CRS | None, grid: Grid) -> list[Any]:
    """Boxes in `crs` round the raster: in degrees, one for each turn of the globe."""
    xy = grid.frame.to_crs(crs, _lattice(grid, _LATTICE))
    middle, turns = xy[len(xy) // 2, 0], [0]
    xy, reach = xy[np.isfinite(xy).all(axis=1)], np.inf
    if not len(xy):
        return [shapely.Polygon()]
    if crs and crs.is_geographic and grid.frame.crs and np.isfinite(middle):
        xy[:, 0] -= 360 * np.round((xy[:, 0] - middle) / 360)
        turns, reach = [-360, 0, 360], 180 - 1e-6
    margin = np.ptp(xy, axis=0) / 8
    (west, south), (east, north) = xy.min(axis=0) - margin, xy.max(axis=0) + margin
    west, east = np.fmax(west, middle - reach), np.fmin(east, middle + reach)
    return [shapely.box(west + turn, south, east + turn, north) for turn in turns]


def _lattice(grid: Grid, count: int) -> Array:
    """The map coordinates of `count` × `count` points, from corner to corner of the raster."""
    return grid.xy(np.indices((count, count)).reshape(2, -1).T / (count - 1) * grid.shape - 0.5)
