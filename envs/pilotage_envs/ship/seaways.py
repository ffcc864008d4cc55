"""Legs between places, which keep to the open sea.

Two charts serve. The plain one has only land. The open one also bars inshore waters, shoals and
ice, and is the one that pilots steer on; the plain one joins it to ends that it lacks.
"""

import functools
import itertools
from typing import NamedTuple

import numpy as np
import shapely

from pilotage_envs.batch import Array
from pilotage_envs.errors import InputError, NoAnswerError
from pilotage_envs.ship.chart import Chart, load_chart
from pilotage_envs.ship.ice import ice_area
from pilotage_envs.ship.islets import islets
from pilotage_envs.ship.places import Place
from pilotage_envs.ship.shore import (
    KM_PER_NM,
    MAX_MOVE_KM,
    WayOut,
    brief_way_to,
    in_place,
    is_shoaler,
    nearest_water,
    way_to,
    ways_out,
)
from pilotage_envs.ship.sphere import Vector, is_beyond, length_nm, lon_lat, point_at, toward
from pilotage_envs.ship.warmup import compiling_if_slow

THERE_NM = 0.01
NEAR_NM = 20.0
"""A ship goes directly if that is within this of its ways to and from the open sea alone."""
_MARGIN_NM = 0.6
"""A ship that has cut a corner may be this far off the open sea. If it has a way on, it is not sent
back."""
_HOP_NM, _DETOUR = 300.0, 1.25
"""It also does so on a hop between inshore ends that the open sea would lengthen this much, unless
that takes it over a shoal or an islet."""


class Berth(NamedTuple):
    """The water that stands for a place."""

    place: Place
    point: Vector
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


@functools.lru_cache(maxsize=4096)
def _berth(chart: Chart, place: Place, avoid_ice: bool) -> Berth:
    given = point_at(place.lon, place.lat)
    point = nearest_water(chart, given)
    if point is None:
        raise InputError(
            f"{place} is inland, over {MAX_MOVE_KM:.0f} km from the sea. Rivers and lakes are not"
            " charted." + ("" if place.port else " Does latitude come first?")
        )
    in_ice = avoid_ice and bool(shapely.intersects_xy(ice_area(), *lon_lat(point)))
    moved_km = 0.0 if point == given else KM_PER_NM * toward(given, point)[1]
    return Berth(place, point, moved_km, in_ice)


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

    def ways_out(self, end: Berth) -> list[WayOut]:
        return ways_out(self._plain, self.chart, self._gateless_open, end.point)

    def leg(self, start: Berth, goal: Berth) -> Leg:
        try:
            return self._leg(start, goal)
        except NoAnswerError:
            closed = f" with {' and '.join(self.closed)} avoided" if self.closed else ""
            raise NoAnswerError(
                f"There is no way by sea from {start.place} to {goal.place}{closed}."
            ) from None

    def _through_nm(self, ends: tuple[WayOut, WayOut]) -> float:
        out, back = ends
        free_nm = self.chart.directions(way_to(self.chart, back.edge), out.points[-1:])[1][0]
        return out.nm + free_nm + back.nm

    def _direct(self, start: Berth, goal: Berth, most_nm: float) -> Leg | None:
        """The leg that heeds only the land, if it is within `most_nm`."""
        if is_beyond(start.point, goal.point, most_nm):
            return None
        way = brief_way_to(self._plain, goal.point, most_nm)
        try:
            points = self._plain.shortest(np.array(start.point), way)
        except NoAnswerError:
            return None
        return Leg(points, points[-1:], points[-1:]) if length_nm(points) <= most_nm else None

    def _leg(self, start: Berth, goal: Berth) -> Leg:
        backs = self.ways_out(goal)
        # Near enough whatever the start's ways out are, so they need not be found.
        if backs[0].nm and (direct := self._direct(start, goal, backs[0].nm + NEAR_NM)):
            return direct
        pairs = list(itertools.product(self.ways_out(start), backs))
        out, back = min(pairs, key=self._through_nm) if pairs[1:] else pairs[0]
        here = in_place(start.point)
        if 0 < out.nm < _MARGIN_NM and self._through_nm((here, back)) < np.inf:
            out = here
        if (ends_nm := out.nm + back.nm) and (
            direct := self._direct(start, goal, ends_nm + NEAR_NM)
        ):
            return direct
        free = self.chart.shortest(out.points[-1], way_to(self.chart, back.edge))
        leg = Leg(out.points, free, back.points[::-1])
        if out.nm and back.nm:
            direct = self._direct(start, goal, min(_HOP_NM, (ends_nm + length_nm(free)) / _DETOUR))
            if direct and not is_shoaler(direct.before, leg.points, islets()):
                return direct
        return leg
