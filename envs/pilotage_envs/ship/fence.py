"""Gates along the edges of a regional forecast.

Beyond them the sea is only a guess, and in rough weather a gentler one than any inside. With no
fence, every pilot would dodge a storm by leaving the forecast, and so sail blind.
"""

import functools
import math
from typing import NamedTuple

import numpy as np
import shapely

from pilotage_envs.batch import Array
from pilotage_envs.ship.chart import Chart
from pilotage_envs.ship.forecast import Window
from pilotage_envs.ship.layers import Grid
from pilotage_envs.ship.sphere import densify, to_lon_lat, to_points

_PIECE_DEG, _INSET_DEG = 4.0, 0.02
"""A parallel is drawn in arcs of this length, which bulge by less than they are set in."""
_NEAR_DEG = 0.05
_POLAR_DEG = 75.0


class Region(NamedTuple):
    box: Window
    """The least window round a forecast's grids."""
    blanks: tuple[shapely.Polygon, ...] = ()
    """The parts of it that none of them covers."""


def region_of(grids: list[Grid]) -> Region | None:
    """None if they span the globe."""
    lat = np.array([grid.rows.degrees[[0, -1]] for grid in grids])
    lon = np.array([grid.columns.degrees[[0, -1]] for grid in grids])
    middles = lon.mean(axis=1, keepdims=True)
    lon -= 360 * np.rint((middles - middles[np.ptp(lon, axis=1).argmax()]) / 360)
    box = Window(*map(float, (lat.min(), lat.max(), lon.min(), min(lon.max(), lon.min() + 360))))
    if box.east - box.west >= 360 and min(-box.south, box.north) >= _POLAR_DEG:
        return None
    west, east = lon.T[:, None] + np.array([[-360], [0], [360]])
    tiles = shapely.union_all(shapely.box(west, lat[:, 0], east, lat[:, 1]))
    reach = 0.51 * max(max(grid.rows.step, grid.columns.step) for grid in grids)
    seamless = tiles.buffer(reach, join_style="mitre").buffer(-reach, join_style="mitre")
    whole = shapely.box(box.west, box.south, box.east, box.north)
    blanks = shapely.get_parts(whole - seamless.buffer(1e-6, join_style="mitre"))
    return Region(box, tuple(blanks[~shapely.is_empty(blanks)]))


def fenced(chart: Chart, region: Region, route: Array) -> Chart:
    """`chart` with each edge and blank of `region` barred that the shortest `route` keeps from."""
    area, blanks = region
    lon, lat = to_lon_lat(densify(route, 2 if blanks else 100)).T
    half, bounded = (area.east - area.west) / 2, area.east - area.west < 360
    east = (lon - area.west - half + 180) % 360 - 180
    gaps = lat.min() - area.south, area.north - lat.max(), half + east.min(), half - east.max()
    real = area.south > -_POLAR_DEG, area.north < _POLAR_DEG, bounded, bounded
    barred = tuple(np.logical_and(real, np.greater(gaps, _NEAR_DEG)).tolist())
    if blanks:
        track = shapely.multipoints(np.stack([area.west + half + east, lat], axis=1))
        blanks = tuple(one for one in blanks if not shapely.dwithin(one, track, 2 * _NEAR_DEG))
    return _with_edges(chart, Region(area, blanks), barred) if any(barred) or blanks else chart


@functools.lru_cache(maxsize=64)
def _with_edges(chart: Chart, region: Region, barred: tuple[bool, ...]) -> Chart:
    """`barred` is for the south, the north, the west and the east."""
    south, north, west, east = np.add(region.box[:4], _INSET_DEG * np.array([1, -1, 1, -1]))
    along = np.linspace(west, east, math.ceil((east - west) / _PIECE_DEG) + 1)
    up = np.linspace(south, north, 3)
    edges = (along, south), (along, north), (west, up), (east, up)
    lines = [
        np.stack(np.broadcast_arrays(*edge), axis=1)
        for edge, bar in zip(edges, barred, strict=True)
        if bar
    ]
    for blank in region.blanks:
        rings = shapely.get_rings(blank.buffer(_INSET_DEG, join_style="mitre"))
        lines += map(shapely.get_coordinates, shapely.segmentize(rings, _PIECE_DEG))
    return chart.with_gates(np.vstack([to_points(line).repeat(2, axis=0)[1:-1] for line in lines]))
