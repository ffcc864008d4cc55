"""The next heading for one ship or many, from one step of the world or from a whole route."""

import dataclasses
import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from pilotage.ship.logbook import true_course_deg
from pilotage.ship.planning import Planner, berth_notes
from pilotage_envs.batch import Array
from pilotage_envs.errors import NoAnswerError
from pilotage_envs.ship.chart import Chart
from pilotage_envs.ship.env import action_space
from pilotage_envs.ship.fence import fenced
from pilotage_envs.ship.fleet import Fleet, Orders
from pilotage_envs.ship.forecast import TYPICAL_WAVE_M, Sea
from pilotage_envs.ship.helm import STEP_NM
from pilotage_envs.ship.places import LonLat, Place
from pilotage_envs.ship.reward import TERMS
from pilotage_envs.ship.seaways import NEAR_NM, THERE_NM, Berth
from pilotage_envs.ship.shore import way_to
from pilotage_envs.ship.sphere import (
    RADIUS_NM,
    Vector,
    advance,
    distances_nm,
    is_beyond,
    length_nm,
    lon_lat,
    point_at,
    toward,
    unit,
)
from pilotage_envs.ship.wayfinding import NO_WAY, Way
from pilotage_envs.ship.weather import Weather

_FLEETS_KEPT = 16
_AFTER_A_STEP = ("blocked", "at", "to_go_nm")
_LEAST_GAIN = 0.25
"""A leg that brings the goal nearer by less than this share of its length has a note."""
_WAITING = (
    "This heading gains little or nothing, to let weather pass or get round it. Slowing down may do"
    " as well."
)


class Heading(NamedTuple):
    method: str
    heading_deg: float | None
    """True, at the start of the great circle to `next`. None for a ship that has arrived."""
    distance_to_go_nm: float
    """By the shortest route."""
    leg_nm: float
    """How far the heading holds, clear of land and closed passages."""
    next: LonLat
    """The end of that leg."""
    notes: list[str]
    engine_kn: float | None = None
    """The speed in a calm to set the engine for, if the policy chooses one."""


class _Order(NamedTuple):
    """A ship that is free to steer."""

    to_go_nm: float
    beyond_nm: float
    """From the goal of `way`, at the edge of the open sea, to the real one."""
    at: Place
    start: Vector
    speed_kn: float
    waypoint: int
    way: Way
    notes: list[str]


class Steersman:
    """Most calls are for one ship, so what is done for each is done in plain numbers, not NumPy."""

    def __init__(self, planner: Planner) -> None:
        self._planner = planner
        self._limits = (space := action_space(planner.settings)).low, space.high
        self._fleets: dict[tuple[Chart, int, int], Fleet] = {}
        """By their charts, and their numbers of ships and goals."""
        self._weather: Weather | None = None

    def steer(
        self, at: Sequence[Place], to: Sequence[Place], speeds_kn: Sequence[float], hour: float
    ) -> list[Heading]:
        ships = zip(at, to, speeds_kn, strict=True)
        calm = self._planner.seas.kind == "calm"  # in which nothing beats the shortest route
        if self._planner.settings.wave_limit_m and not calm:
            return [self._under_limit(*ship, hour) for ship in ships]
        headings: dict[int, Heading] = {}
        fleets: dict[Chart, dict[int, _Order]] = {}
        for i, ship in enumerate(ships):
            order = self._order(*ship)
            if isinstance(order, _Order) and not calm:
                fleets.setdefault(self._chart_for(order), {})[i] = order
            else:
                headings[i] = self._by_chart(order) if isinstance(order, _Order) else order
        if fleets:
            sea = self._sea([order for own in fleets.values() for order in own.values()], hour)
        for chart, orders in fleets.items():
            fleet = self._launched(chart, [*orders.values()], sea, hour)
            headings.update(zip(orders, self._step(fleet, [*orders.values()]), strict=True))
        return [headings[i] for i in range(len(at))]

    def _under_limit(self, at: Place, to: Place, speed_kn: float, hour: float) -> Heading:
        """The start of a whole route: a leg in gentle seas can still lead into a trap."""
        settings = self._planner.settings.model_copy(update={"speed_kn": speed_kn})
        planner = dataclasses.replace(self._planner, settings=settings)
        ends = [self._afloat(at), planner.seaways.berth(to)]
        shortest = planner.seaways.leg(*ends).points
        if length_nm(shortest) < THERE_NM:
            return _along(shortest, berth_notes(ends))
        try:
            route = planner.plan(ends, hour, "policy")
            method, notes = route.method, route.notes
        except NoAnswerError:  # a ship at sea needs a heading all the same
            route, method = planner.plan(ends, hour, "shortest"), "optimal"
            warning = (
                f"No route was found with waves under {settings.wave_limit_m:g} m. This heading"
                f" begins the gentlest, which meets {route.logbooks[method].worst_known_m:.1f} m."
            )
            notes = [*berth_notes(ends), warning]
        track = route.logbooks[method].points
        leg = track[0].tolist(), _first_turn(track).tolist()
        heading = _heading(method, *leg, length_nm(shortest), notes)
        engine_kn = speed_kn * float(route.logbooks[method].throttle[0])
        return heading._replace(engine_kn=engine_kn) if settings.throttle else heading

    def _order(self, at: Place, to: Place, speed_kn: float) -> _Order | Heading:
        seaways, start = self._planner.seaways, point_at(at.lon, at.lat)
        goal, orders = seaways.berth(to), []
        backs = seaways.ways_out(goal)
        for back in backs if is_beyond(start, goal.point, backs[0].nm + NEAR_NM) else ():
            way = way_to(seaways.chart, back.edge)
            waypoint, open_nm = seaways.chart.directions(way, np.array([start]))
            bound = (at, start, speed_kn, waypoint.item(), way, berth_notes([goal]))
            orders.append(_Order(open_nm.item() + back.nm, back.nm, *bound))
        order = min(orders, key=lambda one: one.to_go_nm, default=None)
        afar = order and is_beyond(start, goal.point, order.beyond_nm + NEAR_NM)
        if order and afar and order.waypoint != NO_WAY:
            return order  # the usual case: at sea, and not about to arrive
        berth = self._afloat(at)
        return _along(seaways.leg(berth, goal).points, berth_notes([berth, goal]))

    def _afloat(self, at: Place) -> Berth:
        """A ship that has just rounded a headland is not moved back from it."""
        berth = self._planner.seaways.berth(at)
        if 0 < berth.moved_km < 0.15:
            return berth._replace(point=point_at(at.lon, at.lat), moved_km=0)
        return berth

    def _shortest(self, order: _Order) -> Array:
        return self._planner.seaways.chart.shortest(np.array(order.start), order.way)

    def _chart_for(self, order: _Order) -> Chart:
        chart, region = self._planner.seaways.chart, self._planner.seas.region
        return fenced(chart, region, self._shortest(order)) if region else chart

    def _by_chart(self, order: _Order) -> Heading:
        end = _first_leg(self._shortest(order))
        return _heading("shortest", order.start, end, order.to_go_nm, order.notes)

    def _launched(self, chart: Chart, orders: list[_Order], sea: Sea, hour: float) -> Fleet:
        """A fleet with a ship for each order, which has looked about."""
        if sea.weather is not self._weather or len(self._fleets) > _FLEETS_KEPT:
            self._fleets, self._weather = {}, sea.weather
        ways = {order.way.goal: order.way for order in orders}
        if (kind := (chart, len(orders), len(ways))) not in self._fleets:
            self._fleets[kind] = Fleet(self._planner.settings, chart, sea.weather, *kind[1:])
        fleet, tables = self._fleets[kind], {goal: table for table, goal in enumerate(ways)}
        for goal, way in ways.items():
            fleet.set_goal(tables[goal], way)
        since = hour - sea.first_hour
        rows = [(tables[o.way.goal], o.start, o.waypoint, (o.speed_kn, since, 0.0)) for o in orders]
        every = np.arange(len(orders))
        fleet.launch(every, Orders._make(map(np.array, zip(*rows, strict=True))))
        fleet.observe(every)
        fleet.ships["limit_hours"] = np.inf
        return fleet

    def _sea(self, orders: list[_Order], hour: float) -> Sea:
        """The weather as far as the policy looks. Trial tracks run all the way to the goal."""
        seas, lookout = self._planner.seas, self._planner.settings.lookout
        open_nm = max(order.to_go_nm - order.beyond_nm for order in orders)
        sight_nm = max(max(lookout.rings)[0], 1.25 * open_nm * lookout.trials)
        here = np.array([(order.at.lon, order.at.lat) for order in orders])
        sea = seas.around(here, sight_nm, hour, 1.5 * sight_nm / min(o.speed_kn for o in orders))
        if seas.forecast:
            covered = sea.covers(here[:, 0], here[:, 1], hour).tolist()
            for order, known in zip(orders, covered, strict=True):
                if not known:
                    order.notes.append(f"No forecast here: a typical sea of {TYPICAL_WAVE_M:g} m.")
        return sea

    def _step(self, fleet: Fleet, orders: list[_Order]) -> list[Heading]:
        count, turns = len(orders), self._planner.policy.act(fleet.observations).clip(*self._limits)
        given = np.isfinite(turns).all(axis=1)
        ended = np.zeros(count, bool), np.zeros(count, bool)
        fleet.step(turns, given, np.empty((len(TERMS), count)), *ended)
        columns = (given, *(fleet.ships[name] for name in _AFTER_A_STEP), turns[:, -1])
        throttle, headings = self._planner.settings.throttle, []
        for order, *row in zip(orders, *(column.tolist() for column in columns), strict=True):
            steered, blocked, end, left_nm, lever = row
            # A ship that is all but at a corner would be sent no further than that.
            if steered and not blocked and is_beyond(order.start, end, THERE_NM):
                engine_kn = order.speed_kn * (1 + throttle * lever) if throttle else None
                heading = _heading("policy", order.start, end, order.to_go_nm, order.notes)
                if order.to_go_nm - order.beyond_nm - left_nm < _LEAST_GAIN * heading.leg_nm:
                    heading.notes.append(_WAITING)
                headings.append(heading._replace(engine_kn=engine_kn))
            else:
                headings.append(self._by_chart(order))
        return headings


def _first_turn(track: Array) -> Array:
    """Where a dense track leaves its first great circle, or has run a step along it."""
    away_nm = distances_nm(track, track[0])
    onward = np.argmax(away_nm >= min(THERE_NM, away_nm.max()))
    aside_nm = RADIUS_NM * abs(track @ unit(np.cross(track[0], track[onward])))
    holds = (aside_nm < THERE_NM) & (away_nm < STEP_NM + THERE_NM)
    holds[1:] &= np.diff(away_nm) >= 0
    holds[: onward + 1] = True
    return track[np.logical_and.accumulate(holds).sum() - 1]


def _first_leg(route: Array) -> Vector:
    """The end of the first step along a route."""
    start, *turns = route.tolist()
    onward = next((p for p in turns if math.dist(start, p) > THERE_NM / 2 / RADIUS_NM), start)
    ahead, leg_nm = toward(start, onward)
    steps = math.ceil(leg_nm / STEP_NM)
    return advance(start, ahead, leg_nm / steps)[0] if steps > 1 else tuple(onward)


def _along(route: Array, notes: list[str]) -> Heading:
    start, to_go_nm = route[0].tolist(), length_nm(route)
    if to_go_nm < THERE_NM:
        return Heading("shortest", None, 0.0, 0.0, LonLat(*lon_lat(start)), notes)
    return _heading("shortest", start, _first_leg(route), to_go_nm, notes)


def _heading(method: str, start: Vector, end: Vector, to_go_nm: float, notes: list[str]) -> Heading:
    course, leg_nm = float(true_course_deg(start, end)), toward(start, end)[1]
    return Heading(method, course, to_go_nm, leg_nm, LonLat(*lon_lat(end)), notes)
