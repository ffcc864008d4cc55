"""From a place to the nearest water, and from inshore water to the open sea."""

import functools
import threading
from typing import NamedTuple

import numpy as np
import shapely

from pilotage_envs.batch import Array
from pilotage_envs.errors import NoAnswerError
from pilotage_envs.ship.chart import Chart
from pilotage_envs.ship.shoals import shoals
from pilotage_envs.ship.sphere import Vector, length_nm, point_at, to_lon_lat, unwrapped
from pilotage_envs.ship.wayfinding import Way

MAX_MOVE_KM = 150.0
KM_PER_NM = 1.852
_FURTHER_NM, _MOUTHS = 30.0, 3
"""An inshore end has up to this many ways out, none longer than the shortest by more than that."""
_ROUNDABOUT_NM = 20.0
_BRUSH_DEG = 0.05
_USUAL_MOVE_NM = 6.0
_USUAL_REACH_NM, _MOST_REACH_NM = 45.0, 3500.0
_SEAS = point_at(-30, 0), point_at(51, 42)
"""The ocean and the Caspian. Other water is lagoons and creeks that are too narrow to leave."""


class WayOut(NamedTuple):
    points: Array
    """The turning points from an end to the open sea."""
    edge: Vector
    """The last of them."""
    nm: float


def in_place(end: Vector) -> WayOut:
    return WayOut(np.array([end]), end, 0.0)


@functools.lru_cache(maxsize=1024)
def way_to(chart: Chart, goal: Vector) -> Way:
    return chart.way_to(goal)


@functools.lru_cache(maxsize=16)
def _spare_signposts(chart: Chart, thread: int) -> Array:
    """New memory would take longer to map than a short search takes."""
    return chart.new_signposts()


def brief_way_to(chart: Chart, goal: Vector, most_nm: float) -> Way:
    """It holds only until this thread's next on the same chart."""
    return chart.way_to(goal, most_nm, _spare_signposts(chart, threading.get_ident()))


def _first_sailable(chart: Chart, points: Array) -> int:
    """The first of some points afloat from which a ship can get to sea, or `len(points)`."""
    first = len(points)
    for sea in _SEAS:
        first = first and chart.first_with_a_way(way_to(chart, sea), points[:first])
    return first


def _at_sea(chart: Chart, point: Vector) -> bool:
    return bool(chart.afloat(point)) and _first_sailable(chart, np.array([point])) == 0


def nearest_water(chart: Chart, point: Vector) -> Vector | None:
    """The nearest water is on the point's own side of any isthmus: no other is in between."""
    if _at_sea(chart, point):
        return point
    for reach_nm in (_USUAL_MOVE_NM, MAX_MOVE_KM / KM_PER_NM):
        points = chart.shore_near(point, reach_nm)
        if (first := _first_sailable(chart, points)) < len(points):
            return tuple(points[first].tolist())
    return None


def _exits(plain: Chart, chart: Chart, end: Vector) -> tuple[Way, Array, Array]:
    """The way to an end, the places where the open sea is about the nearest by that way, and how
    near. The first of them leads to sea."""
    reach_nm = _USUAL_REACH_NM
    while reach_nm < _MOST_REACH_NM:
        way = brief_way_to(plain, end, reach_nm)
        shore, away_nm = plain.exits(way, chart, reach_nm)
        if (first := _first_sailable(chart, shore)) == len(shore):
            reach_nm = 1.2 * reach_nm + _USUAL_REACH_NM
        elif (most_nm := away_nm.item(first) + _FURTHER_NM) > reach_nm:
            reach_nm = most_nm + 1
        else:
            near = slice(first, away_nm.searchsorted(most_nm))
            return way, shore[near], away_nm[near]
    raise NoAnswerError("There is no way to the open sea.")


@functools.lru_cache(maxsize=4096)
def ways_out(plain: Chart, chart: Chart, gateless: Chart, end: Vector) -> list[WayOut]:
    """The shortest way from an end to the open sea, and any that is little longer but comes out
    far from it, as at the other mouth of a sound. Just the end, if it is in the open sea.

    `gateless` is the open `chart` with no passage closed.
    """
    if _at_sea(gateless, end):
        return [in_place(end)]
    way, shore, away_nm = _exits(plain, gateless, end)
    ways: list[WayOut] = []
    while len(shore) and len(ways) < _MOUTHS:
        points, edge = plain.shortest(shore[0], way)[::-1], tuple(shore[0].tolist())
        ways.append(WayOut(points, edge, length_nm(points)))
        far_nm = 2 * away_nm + (_ROUNDABOUT_NM - away_nm[0])
        round_nm = chart.directions(brief_way_to(chart, edge, far_nm[-1]), shore, far_nm[-1])[1]
        elsewhere = (round_nm[1:] > far_nm[1:]).nonzero()[0] + 1
        elsewhere = elsewhere[_first_sailable(gateless, shore[elsewhere]) :]
        shore, away_nm = shore[elsewhere], away_nm[elsewhere]
    return [ways[0], *(one for one in ways[1:] if not is_shoaler(one.points, ways[0].points))]


def is_shoaler(route: Array, other: Array, *dangers: shapely.Geometry) -> bool:
    """Whether `route` is over shoals and `dangers` for over a few miles more than `other`."""

    def over_all_deg(points: Array) -> float:
        line = shapely.linestrings(unwrapped(to_lon_lat(points)))
        return sum(over_deg(line, areas) for areas in (shoals(), *dangers))

    more_deg = over_all_deg(route) - _BRUSH_DEG
    return more_deg > 0 and more_deg > over_all_deg(other)


def over_deg(lines: shapely.Geometry, areas: shapely.Geometry) -> float:
    return float((lines & areas).length) if shapely.intersects(areas, lines) else 0.0
