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

_LATTICE, _STRAIGHT_CELLS = 33, 2
_FAR_DEG = 5.0
"""Where x and y are nearer than this, a shape that is on the raster if swapped is a neighbour."""
_SWAPPED = "they are on it only with x and y swapped. The longitude or easting comes first."


def read_areas(path: Path, grid: Grid) -> Array:
    """A file's shapes that touch the raster. Any that seem only to be misplaced are refused."""
    check_file(path)
    layers = read_layers(path, ("track_points", "route_points", "waypoints"))
    if not layers:
        raise InputError(f"{path} has no shapes to avoid.")
    found = []
    for layer in layers:
        shapes = shapely.get_parts(layer.geometry.to_numpy())
        parts, touching = _on_raster(shapes, layer.crs, grid)
        if not len(parts) and (doubt := _doubt(shapes, layer.crs, grid)):
            raise InputError(f"{path}: its shapes miss {grid.name}, and {doubt}")
        missing = shapes[~touching]
        astray = np.ptp(shapely.bounds(missing)[:, :2], axis=1) > _FAR_DEG
        if astray.any() and _touch_if_swapped(missing, layer.crs, grid).all():
            raise InputError(f"{path}: some of its shapes miss {grid.name}, and {_SWAPPED}")
        found.append(parts)
    return np.concatenate(found)


def _doubt(shapes: Array, crs: CRS | None, grid: Grid) -> str | None:
    if grid.frame.crs is None:
        return "that has no CRS. Give them in its own units, or set --crs."
    if crs is None:
        return "it has no CRS. Save it with one."
    if crs.is_geographic and abs(shapely.total_bounds(shapes)).max() > 361:
        return f"they are not in the degrees of {crs.name}. Save it with its CRS."
    return _SWAPPED if _touch_if_swapped(shapes, crs, grid).any() else None


def _touch_if_swapped(shapes: Array, crs: CRS | None, grid: Grid) -> Array:
    return _on_raster(shapely.transform(shapes, np.fliplr), crs, grid)[1]


def _on_raster(shapes: Array, crs: CRS | None, grid: Grid) -> tuple[Array, Array]:
    """The parts that touch the raster, and whether each shape has any.

    Shapes are cut to the raster's surroundings first: far ones have no place on its map.
    """
    shapes = shapely.make_valid(shapes)
    boxes = _surroundings(crs, grid)
    near = [shapely.intersection(shapes, box) for box in boxes]
    parts, owners = shapely.get_parts(np.concatenate(near), return_index=True)
    # Long sides bend when they change projection.
    least = np.fmax(np.sqrt(boxes[0].area / np.prod(grid.shape)) * _STRAIGHT_CELLS, 1e-9)
    parts = shapely.segmentize(parts, np.maximum(shapely.length(parts) / 200, least))
    parts = shapely.transform(parts, lambda xy: grid.unwrapped(grid.frame.from_crs(crs, xy)))
    kept = np.isfinite(shapely.bounds(parts)).all(axis=1)
    kept[kept] = shapely.intersects(shapely.MultiPoint(_lattice(grid, 2)).convex_hull, parts[kept])
    return parts[kept], np.isin(np.arange(len(shapes)), owners[kept] % len(shapes))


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
