"""From a place to the nearest water, and from inshore water to the open sea."""

import functools
import math

import numpy as np
import shapely

from pilotage_envs.batch import Array
from pilotage_envs.errors import NoAnswerError
from pilotage_envs.ship.chart import Chart
from pilotage_envs.ship.shoals import shoals
from pilotage_envs.ship.sphere import (
    RADIUS_NM,
    distances_nm,
    nearest_on,
    to_lon_lat,
    to_points,
    unit,
)
from pilotage_envs.ship.wayfinding import NO_WAY, Way

MAX_MOVE_KM = 150.0
KM_PER_NM = 1.852
_FURTHER_NM, _MOUTHS = 30.0, 3
"""An inshore end has up to this many ways out, none longer than the shortest by more than that."""
_ROUNDABOUT_NM = 20.0
_BRUSH_DEG = 0.05
_REACHES_NM = (50.0, 150.0, 550.0, 2700.0)
_ARC_NM = 3.1
"""No arc of a shoreline is longer."""
_SEAS = [tuple(sea) for sea in to_points(np.array([(-30, 0), (51, 42)])).tolist()]
"""The ocean and the Caspian. Other water is lagoons and creeks that are too narrow to leave."""

Point = tuple[float, float, float]


@functools.lru_cache(maxsize=512)
def way_to(chart: Chart, goal: Point, most_nm: float = math.inf) -> Way:
    return chart.way_to(np.array(goal), most_nm)


def lon_lat(point: Point | Array) -> tuple[float, float]:
    lon, lat = to_lon_lat(np.asarray(point)).tolist()
    return lon, lat


def _first_sailable(chart: Chart, points: Array) -> int | None:
    """The first of some points afloat from which a ship can get to sea."""
    first = 0
    while len(some := points[first : 2 * first + 1]):
        reached = np.zeros(len(some), bool)
        for sea in _SEAS:
            if not reached[0]:
                reached |= chart.first_waypoints(way_to(chart, sea), some) != NO_WAY
        if reached.any():
            return first + int(reached.argmax())
        first += len(some)
    return None


def _at_sea(chart: Chart, point: Array) -> bool:
    return bool(chart.afloat(point)) and _first_sailable(chart, point[None]) is not None


def _shore(chart: Chart, centre: Array, reach_nm: float) -> Array:
    """The nearest point of each arc of the shoreline within `reach_nm`, the nearest first."""
    lat, angle = math.asin(min(max(centre[2], -1), 1)), (reach_nm + _ARC_NM) / RADIUS_NM
    heights = math.sin(max(lat - angle, -math.pi / 2)), math.sin(min(lat + angle, math.pi / 2))
    band = chart.shoreline[:, slice(*chart.shoreline[2].searchsorted(heights))]
    arcs = band[:, centre @ band[:3] > math.cos(angle)].T
    points = unit(nearest_on(centre, arcs[:, :3], arcs[:, 3:]))
    apart_nm = distances_nm(points, centre)
    return points[apart_nm.argsort()[: np.count_nonzero(apart_nm <= reach_nm)]]


def nearest_water(chart: Chart, point: Array) -> Array | None:
    """The nearest water is on the point's own side of any isthmus: no other is in between."""
    if _at_sea(chart, point):
        return point
    points = _shore(chart, point, MAX_MOVE_KM / KM_PER_NM)
    first = _first_sailable(chart, points)
    return None if first is None else points[first]


def _edges(plain: Chart, chart: Chart, end: Array) -> tuple[Way, Array, Array]:
    """The way to an end, the edge of the open sea where it is about the nearest by that way, and
    how near. The first point of the edge leads to sea."""
    for reach_nm in _REACHES_NM:
        way, shore = plain.way_to(end, reach_nm), _shore(chart, end, reach_nm)
        away_nm = plain.directions(way, shore, reach_nm)[1]
        order = away_nm.argsort()[: np.count_nonzero(away_nm < reach_nm)]
        if (first := _first_sailable(chart, shore[order])) is not None:
            most_nm = away_nm[order[first]] + _FURTHER_NM
            if most_nm < reach_nm or reach_nm == _REACHES_NM[-1]:
                near = order[first : np.count_nonzero(away_nm < most_nm)]
                return way, shore[near], away_nm[near]
    raise NoAnswerError("There is no way to the open sea.")


@functools.lru_cache(maxsize=4096)
def ways_out(plain: Chart, chart: Chart, gateless: Chart, end: Point) -> list[Array]:
    """The shortest way from an end to the open sea, and any that is little longer but comes out
    far from it, as at the other mouth of a sound. Just the end, if it is in the open sea.

    `gateless` is the open `chart` with no passage closed.
    """
    if _at_sea(gateless, point := np.array(end)):
        return [point[None]]
    way, shore, away_nm = _edges(plain, gateless, point)
    ways: list[Array] = []
    first: int | None = 0
    while first is not None and len(ways) < _MOUTHS:
        ways.append(plain.shortest(shore[first], way)[::-1])
        far_nm = 2 * away_nm + _ROUNDABOUT_NM - away_nm[first]
        round_nm = chart.directions(chart.way_to(shore[first], far_nm[-1]), shore, far_nm[-1])[1]
        elsewhere = round_nm > far_nm
        elsewhere[: first + 1] = False
        shore, away_nm = shore[elsewhere], away_nm[elsewhere]
        first = _first_sailable(gateless, shore)
    return [ways[0], *(one for one in ways[1:] if not is_shoaler(one, ways[0]))]


def is_shoaler(route: Array, other: Array) -> bool:
    """Whether `route` is over shoals for more than a few miles longer than `other` is."""
    return _over_shoals_deg(route) > _over_shoals_deg(other) + _BRUSH_DEG


def _over_shoals_deg(route: Array) -> float:
    lon, lat = to_lon_lat(route).T
    lon = np.unwrap(lon, period=360)  # or a leg across 180° would run round the globe
    return float((shapely.linestrings(lon, lat) & shoals()).length)
