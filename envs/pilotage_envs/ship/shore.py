"""From a place to the nearest water, and from inshore water to the open sea."""

import functools
import math

import numpy as np
import shapely

from pilotage_envs.batch import Array
from pilotage_envs.errors import NoAnswerError
from pilotage_envs.ship.chart import Chart, load_chart
from pilotage_envs.ship.sphere import distances_nm, to_lon_lat, to_points
from pilotage_envs.ship.wayfinding import NO_WAY, Way

MAX_MOVE_KM = 150.0
KM_PER_NM = 1.852
_FURTHER_NM, _MOUTHS = 30.0, 3
"""An inshore end has up to this many ways out, none longer than the shortest by more than that."""
_ROUNDABOUT_NM = 20.0
_REACHES_KM = (80.0, 250.0, 1000.0, 5000.0)
_SEAS = ((-30.0, 0.0), (51.0, 42.0))
"""The ocean and the Caspian. Other water is lagoons and creeks that are too narrow to leave."""

Point = tuple[float, float, float]


@functools.lru_cache(maxsize=512)
def way_to(chart: Chart, goal: Point) -> Way:
    return chart.way_to(np.array(goal))


def lon_lat(point: Point | Array) -> tuple[float, float]:
    lon, lat = to_lon_lat(np.asarray(point)).tolist()
    return lon, lat


def _first_sailable(chart: Chart, points: Array) -> int | None:
    """The first of some points that is in water from which a ship can get to sea."""
    for first in range(0, len(points), 16):
        some = points[first : first + 16]
        ways = (way_to(chart, tuple(sea)) for sea in to_points(np.array(_SEAS)))
        reached = np.any([chart.first_waypoints(way, some) != NO_WAY for way in ways], axis=0)
        if (sailable := reached & chart.afloat(some)).any():
            return first + int(sailable.argmax())
    return None


def _shore(chart: Chart, centre: Array, reach_km: float) -> Array:
    """Points just off the chart's outline and within `reach_km`, the nearest first."""
    lon, lat = lon_lat(centre)
    tall = 1.05 * reach_km / KM_PER_NM / 60
    wide = min(tall / math.cos(math.radians(min(abs(lat) + tall, 89.9))), 180)
    pieces = [
        shapely.clip_by_rect(chart.outline, x - wide, lat - tall, x + wide, lat + tall)
        for x in (lon - 360, lon, lon + 360)
        if abs(x) - wide < 180
    ]
    coast = shapely.boundary(shapely.buffer(pieces, 0.001, join_style="mitre"))
    points = to_points(shapely.get_coordinates(shapely.segmentize(coast, tall / 60)))
    apart_km = KM_PER_NM * distances_nm(points, centre)
    return points[np.argsort(apart_km)[: np.count_nonzero(apart_km <= reach_km)]]


def nearest_water(chart: Chart, point: Array) -> Array | None:
    """The nearest water is on the point's own side of any isthmus: no other is in between."""
    for reach_km in (0.0, 15.0, MAX_MOVE_KM):
        points = _shore(chart, point, reach_km) if reach_km else point[None]
        if (first := _first_sailable(chart, points)) is not None:
            return points[first]
    return None


def _edges(plain: Chart, chart: Chart, end: Point) -> tuple[Array, Array]:
    """The edge of the open sea where it is about the nearest to an end by sea, and how near."""
    for reach_km in _REACHES_KM:
        shore = _shore(chart, np.array(end), reach_km)
        shore = shore[chart.afloat(shore)]
        away_nm = plain.directions(way_to(plain, end), shore)[1]
        order = np.argsort(away_nm)[: np.count_nonzero(np.isfinite(away_nm))]
        if (first := _first_sailable(chart, shore[order])) is not None:
            most_nm = away_nm[order[first]] + _FURTHER_NM
            if KM_PER_NM * most_nm < reach_km or reach_km == _REACHES_KM[-1]:
                near = order[first : np.count_nonzero(away_nm < most_nm)]
                return shore[near], away_nm[near]
    raise NoAnswerError("There is no way to the open sea.")


@functools.lru_cache(maxsize=4096)
def ways_out(plain: Chart, chart: Chart, barred: tuple[str, ...], end: Point) -> list[Array]:
    """The shortest way from an end to the open sea, and any that is little longer but comes out
    far from it, as at the other mouth of a sound. Just the end, if it is in the open sea."""
    gateless, point = load_chart(barred=barred), np.array(end)
    if _first_sailable(gateless, point[None]) is not None:
        return [point[None]]
    shore, away_nm = _edges(plain, gateless, end)
    ways: list[Array] = []
    while len(ways) < _MOUTHS and (first := _first_sailable(gateless, shore)) is not None:
        ways.append(plain.shortest(shore[first], way_to(plain, end))[::-1])
        round_nm = away_nm[first] + chart.directions(way_to(chart, tuple(shore[first])), shore)[1]
        elsewhere = round_nm > 2 * away_nm + _ROUNDABOUT_NM
        elsewhere[: first + 1] = False
        shore, away_nm = shore[elsewhere], away_nm[elsewhere]
    return ways
