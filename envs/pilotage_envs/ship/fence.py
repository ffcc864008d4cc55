"""Gates along the edges of a regional forecast.

Beyond them the sea is only a guess, and in rough weather a gentler one than any inside. With no
fence, every pilot would dodge a storm by leaving the forecast, and so sail blind.
"""

import functools
import math

import numpy as np

from pilotage_envs.batch import Array
from pilotage_envs.ship.chart import Chart
from pilotage_envs.ship.forecast import Window
from pilotage_envs.ship.sphere import densify, to_lon_lat, to_points

_PIECE_DEG, _INSET_DEG = 4.0, 0.02
"""A parallel is drawn in arcs of this length, which bulge by less than they are set in."""
_NEAR_DEG = 0.05
_POLAR_DEG = 75.0


def is_global(area: Window) -> bool:
    return area.east - area.west >= 360 and min(-area.south, area.north) >= _POLAR_DEG


def fenced(chart: Chart, area: Window, route: Array) -> Chart:
    """`chart` with each edge of `area` barred, unless the shortest `route` reaches it."""
    lon, lat = to_lon_lat(densify(route, 100)).T
    half, bounded = (area.east - area.west) / 2, area.east - area.west < 360
    east = (lon - area.west - half + 180) % 360 - 180
    gaps = lat.min() - area.south, area.north - lat.max(), half + east.min(), half - east.max()
    real = area.south > -_POLAR_DEG, area.north < _POLAR_DEG, bounded, bounded
    barred = np.logical_and(real, np.greater(gaps, _NEAR_DEG))
    return _with_edges(chart, area, tuple(barred.tolist())) if barred.any() else chart


@functools.lru_cache(maxsize=64)
def _with_edges(chart: Chart, area: Window, barred: tuple[bool, ...]) -> Chart:
    """`barred` is for the south, the north, the west and the east."""
    south, north, west, east = np.add(area[:4], _INSET_DEG * np.array([1, -1, 1, -1]))
    along = np.linspace(west, east, math.ceil((east - west) / _PIECE_DEG) + 1)
    up = np.linspace(south, north, 3)
    edges = (along, south), (along, north), (west, up), (east, up)
    lines = [
        to_points(np.stack(np.broadcast_arrays(*edge), axis=1))
        for edge, bar in zip(edges, barred, strict=True)
        if bar
    ]
    return chart.with_gates(np.vstack([line.repeat(2, axis=0)[1:-1] for line in lines]))
