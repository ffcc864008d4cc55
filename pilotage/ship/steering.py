"""The next heading for one ship or many, from one step of the world or from a whole route."""

import dataclasses
import functools
import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from pilotage.ship.logbook import true_course_deg
from pilotage.ship.planning import Planner, berth_notes
from pilotage_envs.batch import Array
from pilotage_envs.errors import NoAnswerError
from pilotage_envs.ship.env import action_space
from pilotage_envs.ship.fleet import Fleet, Orders
from pilotage_envs.ship.forecast import TYPICAL_WAVE_M
from pilotage_envs.ship.helm import STEP_NM
from pilotage_envs.ship.places import Place
from pilotage_envs.ship.reward import TERMS
from pilotage_envs.ship.seaways import NEAR_NM, THERE_NM, Berth, Seaways, length_nm
from pilotage_envs.ship.shore import Point, lon_lat, way_to
from pilotage_envs.ship.sphere import RADIUS_NM, densify, distances_nm, to_lon_lat, to_points, unit
from pilotage_envs.ship.wayfinding import NO_WAY
from pilotage_envs.ship.weather import Weather

_FLEETS_KEPT = 16


class Heading(NamedTuple):
    method: str
    heading_deg: float | None
    """True, at the start of the great circle to `next`. None for a ship that has arrived."""
    distance_to_go_nm: float
    """By the shortest route."""
    leg_nm: float
    """How far the heading holds, clear of land and closed passages."""
    next: tuple[float, float]
    """(lon, lat) at the end of that leg."""
    notes: list[str]
    engine_kn: float | None = None
    """The speed in a calm to set the engine for, if the policy chooses one."""


class _Order(NamedTuple):
    """A ship that is free to steer."""

    to_go_nm: float
    beyond_nm: float
    """From `goal`, at the edge of the open sea, to the real one."""
    start: Array
    waypoint: int
    goal: Point
    notes: list[str]


class Steersman:
    def __init__(self, planner: Planner) -> None:
        self._planner = planner
        self._limits = (space := action_space(planner.settings)).low, space.high
        self._fleets: dict[tuple[int, int], tuple[Fleet, dict[int, Point]]] = {}
        """By their numbers of ships and goals, with the goal of each row of signposts."""
        self._weather: Weather | None = None

    def steer(
        self, at: Sequence[Place], to: Sequence[Place], speeds_kn: Array, hour: float
    ) -> list[Heading]:
        points = to_points(np.array([(place.lon, place.lat) for place in at]))
        if self._planner.settings.wave_limit_m and self._planner.seas.kind != "calm":
            ships = zip(at, points, to, speeds_kn.tolist(), strict=True)
            return [self._under_limit(*ship, hour) for ship in ships]
        answers = [self._order(*ship) for ship in zip(at, points, to, strict=True)]
        free = {i: order for i, order in enumerate(answers) if isinstance(order, _Order)}
        steered = iter(self._step([*free.values()], speeds_kn[[*free]], hour) if free else ())
        return [one if isinstance(one, Heading) else next(steered) for one in answers]

    def _under_limit(
        self, at: Place, point: Array, to: Place, speed_kn: float, hour: float
    ) -> Heading:
        """The start of a whole route: a leg in gentle seas can still lead into a trap."""
        settings = self._planner.settings.model_copy(update={"speed_kn": speed_kn})
        planner = dataclasses.replace(self._planner, settings=settings)
        ends = [self._afloat(at, point), planner.seaways.berth(to)]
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
                f" begins the gentlest, which meets {route.logbooks[method].wave_m.max():.1f} m."
            )
            notes = [*berth_notes(ends), warning]
        track = route.logbooks[method].points
        heading = _heading(method, track[0], _first_turn(track), length_nm(shortest), notes)
        engine_kn = speed_kn * float(route.logbooks[method].throttle[0])
        return heading._replace(engine_kn=engine_kn) if settings.throttle else heading

    def _order(self, at: Place, point: Array, to: Place) -> _Order | Heading:
        seaways = self._planner.seaways
        goal = seaways.berth(to)
        orders = []
        for edge, beyond_nm in _approaches(seaways, goal):
            waypoints, open_nm = seaways.chart.directions(way_to(seaways.chart, edge), point[None])
            orders.append(_Order(open_nm[0] + beyond_nm, beyond_nm, point, waypoints[0], edge, []))
        order = min(orders, key=lambda one: one.to_go_nm)
        afar = point @ goal.point < math.cos((order.beyond_nm + NEAR_NM) / RADIUS_NM)
        if afar and order.waypoint != NO_WAY:  # the usual case: at sea, and not about to arrive
            return order._replace(notes=berth_notes([goal]))
        start = self._afloat(at, point)
        return _along(seaways.leg(start, goal).points, berth_notes([start, goal]))

    def _afloat(self, at: Place, point: Array) -> Berth:
        """A ship that has just rounded a headland is not moved back from it."""
        berth = self._planner.seaways.berth(at)
        return berth._replace(point=tuple(point), moved_km=0) if berth.moved_km < 0.15 else berth

    def _fleet(self, goals: tuple[Point, ...], weather: Weather) -> tuple[Fleet, Array]:
        """Ships bound for `goals`, and the row of signposts of each."""
        if weather is not self._weather or len(self._fleets) > _FLEETS_KEPT:
            self._fleets, self._weather = {}, weather
        chart = self._planner.seaways.chart
        tables = {goal: table for table, goal in enumerate(dict.fromkeys(goals))}
        if (size := (len(goals), len(tables))) not in self._fleets:
            self._fleets[size] = Fleet(self._planner.settings, chart, weather, *size), {}
        fleet, posted = self._fleets[size]
        for goal, table in tables.items():
            if posted.get(table) != goal:
                fleet.set_goal(table, way_to(chart, goal))
                posted[table] = goal
        return fleet, np.array([tables[goal] for goal in goals])

    def _sight_nm(self, orders: list[_Order]) -> float:
        """How far from a ship the policy looks. Trial tracks run all the way to the goal."""
        lookout = self._planner.settings.lookout
        open_nm = max(order.to_go_nm - order.beyond_nm for order in orders)
        return max(max(lookout.rings)[0], 1.25 * open_nm * lookout.trials)

    def _step(self, orders: list[_Order], speeds_kn: Array, hour: float) -> list[Heading]:
        count, seas = len(orders), self._planner.seas
        starts = np.array([order.start for order in orders])
        here, sight_nm = to_lon_lat(starts), self._sight_nm(orders)
        sea = seas.around(here, sight_nm, hour, 1.5 * sight_nm / speeds_kn.min())
        fleet, tables = self._fleet(tuple(order.goal for order in orders), sea.weather)
        voyages = np.zeros((count, 3))
        voyages[:, 0], voyages[:, 1] = speeds_kn, hour - sea.first_hour
        waypoints = np.array([order.waypoint for order in orders])
        fleet.launch(np.arange(count), Orders(tables, starts, waypoints, voyages))
        fleet.observe(np.arange(count))
        ships = fleet.ships
        ships["limit_hours"] = np.inf
        buffers = np.empty((len(TERMS), count)), np.zeros(count, bool), np.zeros(count, bool)
        learned = np.full(count, seas.kind != "calm")  # in a calm, nothing beats the shortest
        turns = self._planner.policy.act(fleet.observations).clip(*self._limits)
        learned &= np.isfinite(turns).all(axis=1)
        fleet.step(turns, learned, *buffers)
        learned &= ships["blocked"] == 0
        ends = ships["at"].copy()
        for i in (~learned).nonzero()[0].tolist():
            ends[i] = _first_leg(fleet.chart.shortest(starts[i], fleet.way(i)))
        columns = (
            true_course_deg(starts, ends).tolist(),
            distances_nm(starts, ends).tolist(),
            to_lon_lat(ends).tolist(),
        )
        covered = sea.covers(here[:, 0], here[:, 1], np.array(hour))
        headings = []
        for i, (order, course, leg_nm, end) in enumerate(zip(orders, *columns, strict=True)):
            if seas.forecast and not covered[i]:
                order.notes.append(f"No forecast here: a typical sea of {TYPICAL_WAVE_M:g} m.")
            method, left_nm = "policy" if learned[i] else "shortest", float(order.to_go_nm)
            headings.append(Heading(method, course, left_nm, leg_nm, tuple(end), order.notes))
            if learned[i] and (throttle := self._planner.settings.throttle):
                engine_kn = float(speeds_kn[i] * (1 + throttle * turns[i, -1]))
                headings[-1] = headings[-1]._replace(engine_kn=engine_kn)
        return headings


@functools.lru_cache(maxsize=4096)
def _approaches(seaways: Seaways, goal: Berth) -> list[tuple[Point, float]]:
    """Where the open sea ends on each way to a goal, and how far it is from there."""
    return [(tuple(way[-1]), length_nm(way)) for way in seaways.ways_out(goal)]


def _first_turn(track: Array) -> Array:
    """Where a dense track leaves its first great circle, or has run a step along it."""
    away_nm = distances_nm(track, track[0])
    onward = np.argmax(away_nm >= min(THERE_NM, away_nm.max()))
    aside_nm = RADIUS_NM * abs(track @ unit(np.cross(track[0], track[onward])))
    holds = (aside_nm < THERE_NM) & (away_nm < STEP_NM + THERE_NM)
    holds[1:] &= np.diff(away_nm) >= 0
    holds[: onward + 1] = True
    return track[np.logical_and.accumulate(holds).sum() - 1]


def _first_leg(route: Array) -> Array:
    """The end of the first step along a route."""
    onward = route[np.argmax(route @ route[0] < np.cos(THERE_NM / 2 / RADIUS_NM))]
    near = onward @ route[0] > math.cos(STEP_NM / RADIUS_NM)
    return onward if near else densify(np.stack([route[0], onward]), STEP_NM)[1]


def _along(route: Array, notes: list[str]) -> Heading:
    if (to_go_nm := length_nm(route)) < THERE_NM:
        return Heading("shortest", None, 0.0, 0.0, lon_lat(route[0]), notes)
    return _heading("shortest", route[0], _first_leg(route), to_go_nm, notes)


def _heading(method: str, start: Array, end: Array, to_go_nm: float, notes: list[str]) -> Heading:
    course, leg_nm = float(true_course_deg(start, end)), float(distances_nm(start, end))
    return Heading(method, course, to_go_nm, leg_nm, lon_lat(end), notes)
