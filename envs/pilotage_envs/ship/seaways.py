"""Legs between places, which keep to the open sea.

Two charts serve. The plain one has only land. The open one also bars inshore waters, shoals and
ice, and is the one that pilots steer on; the plain one joins it to ends that it lacks.
"""

import functools
import math
from typing import NamedTuple

import numpy as np
import shapely

from pilotage_envs.batch import Array
from pilotage_envs.errors import InputError, NoAnswerError
from pilotage_envs.ship.chart import Chart, load_chart
from pilotage_envs.ship.ice import ice_area
from pilotage_envs.ship.places import Place
from pilotage_envs.ship.shore import (
    KM_PER_NM,
    MAX_MOVE_KM,
    Point,
    is_shoaler,
    lon_lat,
    nearest_water,
    way_to,
    ways_out,
)
from pilotage_envs.ship.sphere import distances_nm, to_points
from pilotage_envs.ship.warmup import compiling_if_slow

THERE_NM = 0.01
NEAR_NM = 20.0
"""A ship goes directly if that is within this of its ways to and from the open sea alone."""
_HOP_NM, _DETOUR = 300.0, 1.25
"""It also does so on a hop between inshore ends that the open sea would lengthen this much, unless
that takes it over a shoal."""


class Berth(NamedTuple):
    """The water that stands for a place."""

    place: Place
    point: Point
    moved_km: float
    in_ice: bool


class Leg(NamedTuple):
    """The shortest route between two ends, as three runs of turning points that share their ends.

    A pilot is free to change only `free`. The others join the ends to the open sea.
    """

    before: Array
    free: Array
    after: Array

    @property
    def points(self) -> Array:
        return np.concatenate(self)


def length_nm(points: Array) -> float:
    return float(distances_nm(points[:-1], points[1:]).sum())


@functools.lru_cache(maxsize=4096)
def _berth(chart: Chart, place: Place, avoid_ice: bool) -> Berth:
    given = to_points(np.array([place.lon, place.lat]))
    point = nearest_water(chart, given)
    if point is None:
        raise InputError(
            f"{place} is inland, over {MAX_MOVE_KM:.0f} km from the sea. Rivers and lakes are not"
            " charted." + ("" if place.port else " Does latitude come first?")
        )
    in_ice = avoid_ice and bool(shapely.intersects_xy(ice_area(), *lon_lat(point)))
    return Berth(place, tuple(point), KM_PER_NM * float(distances_nm(given, point)), in_ice)


class Seaways:
    """The sea that is open to one ship."""

    def __init__(self, closed: tuple[str, ...], avoid_ice: bool) -> None:
        self.closed, self._avoid_ice = closed, avoid_ice
        barred = ("offing", *["ice"] * avoid_ice)
        with compiling_if_slow():
            self._plain = load_chart(closed=closed)
            self.chart = load_chart(closed=closed, barred=barred)
        self._gateless_plain, self._gateless_open = load_chart(), load_chart(barred=barred)

    def berth(self, place: Place) -> Berth:
        return _berth(self._gateless_plain, place, self._avoid_ice)

    def ways_out(self, end: Berth) -> list[Array]:
        return ways_out(self._plain, self.chart, self._gateless_open, end.point)

    def leg(self, start: Berth, goal: Berth) -> Leg:
        try:
            return self._leg(start, goal)
        except NoAnswerError:
            closed = f" with {' and '.join(self.closed)} avoided" if self.closed else ""
            raise NoAnswerError(
                f"There is no way by sea from {start.place} to {goal.place}{closed}."
            ) from None

    def _through_nm(self, ends: tuple[Array, Array]) -> float:
        before, after = ends
        free_nm = self.chart.directions(way_to(self.chart, tuple(after[0])), before[-1:])[1][0]
        return length_nm(before) + free_nm + length_nm(after)

    def _leg(self, start: Berth, goal: Berth) -> Leg:
        pairs = [(out, back[::-1]) for out in self.ways_out(start) for back in self.ways_out(goal)]
        before, after = min(pairs, key=self._through_nm) if pairs[1:] else pairs[0]
        inshore_ends = (len(before) > 1) + (len(after) > 1)
        near_nm = length_nm(before) + length_nm(after) + NEAR_NM * bool(inshore_ends)
        hop_nm = _HOP_NM * (inshore_ends == 2)
        direct_nm, most_nm = math.inf, max(near_nm, hop_nm)
        if distances_nm(before[0], after[-1]) <= most_nm:
            way = way_to(self._plain, goal.point, _HOP_NM * (most_nm // _HOP_NM + 1))
            direct_nm = self._plain.directions(way, before[:1])[1][0]
        leg = None
        if direct_nm > near_nm:
            free = self.chart.shortest(before[-1], way_to(self.chart, tuple(after[0])))
            leg = Leg(before, free, after)
            if direct_nm > min(hop_nm, length_nm(leg.points) / _DETOUR):
                return leg
        direct = self._plain.shortest(before[0], way)
        if leg and is_shoaler(direct, leg.points):
            return leg
        return Leg(direct, direct[-1:], direct[-1:])
