"""Fixed journeys in fixed weather, sailed by a policy and by the two references."""

import os
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple, Self

import numpy as np

from pilotage_envs.batch import Array
from pilotage_envs.ship.chart import Chart, load_chart
from pilotage_envs.ship.dynamics import sail_route, throttled
from pilotage_envs.ship.env import action_space, draw_voyages
from pilotage_envs.ship.fleet import Fleet, Orders
from pilotage_envs.ship.generator import Destination, destination_of, draw_destination
from pilotage_envs.ship.helm import setting_out
from pilotage_envs.ship.optimum import optimal_route
from pilotage_envs.ship.reward import TERMS
from pilotage_envs.ship.settings import STAGE_REACH_NM, ShipSettings
from pilotage_envs.ship.sphere import densify, length_nm, to_lon_lat
from pilotage_envs.ship.weather import Weather

_GOALS_AT_ONCE = 32


class Sailed(NamedTuple):
    """How one journey went."""

    points: Array
    """(n, 3), joined by great circles."""
    hours: float
    cost: float
    """With the rest of the way by the shortest route, if the ship timed out."""
    arrived: bool = True
    reward: float = 0.0
    blocked: int = 0
    throttles: Array | None = None
    """(n - 1,) Each leg's share of the service speed, if the pilot chose it."""
    fuel: float = 0.0
    """In hours at the service speed."""

    @property
    def distance_nm(self) -> float:
        return length_nm(self.points)

    @property
    def track(self) -> Array:
        """(lon, lat), close enough together that straight lines between them are the route."""
        return to_lon_lat(densify(self.points))


def costs_of(sailed: Sequence[Sailed]) -> Array:
    return np.array([one.cost for one in sailed])


class Voyages:
    """Journeys that can be sailed again and again in the same weather."""

    def __init__(
        self,
        settings: ShipSettings,
        chart: Chart,
        weather: Weather,
        destinations: Sequence[Destination],
        voyages: Array,
    ) -> None:
        """A row of `voyages` is (knots, hour of departure, shift of the weather) for each start."""
        self.settings = settings
        self.fleet = Fleet(settings, chart, weather, len(voyages), len(destinations))
        for table, destination in enumerate(destinations):
            self.fleet.set_goal(table, destination.way)
        _, starts, waypoints = zip(*destinations, strict=True)
        tables = np.repeat(np.arange(len(starts)), [len(part) for part in starts])
        which = np.arange(len(voyages))
        self._waypoints = np.concatenate(waypoints)
        self.fleet.launch(which, Orders(tables, np.vstack(starts), self._waypoints, voyages))
        self._ready = self.fleet.ships.copy()
        self._voyages, self._tables = voyages, tables

    def steered(self, settings: ShipSettings, goals: slice = slice(None)) -> Self:
        """The same journeys, or those to some `goals`, for ships that see and steer as `settings`
        say."""
        tables, destinations = range(self._tables[-1] + 1)[goals], []
        for table in tables:
            bound = np.flatnonzero(self._tables == table)
            way, starts = self.fleet.way(bound[0]), self._ready["start"][bound]
            destinations.append(Destination(way, starts, self._waypoints[bound]))
        chart, weather = self.fleet.chart, self.fleet.ocean.weather
        voyages = self._voyages[np.isin(self._tables, tables)]
        return type(self)(settings, chart, weather, destinations, voyages)

    def on_every_core(self, sail: Callable[[Self], list[Sailed]]) -> list[Sailed]:
        """What `sail` gives, a few goals at a time. The kernels let go of the GIL."""

        def part(first: int) -> list[Sailed]:
            return sail(self.steered(self.settings, slice(first, first + _GOALS_AT_ONCE)))

        with ThreadPoolExecutor(os.process_cpu_count()) as pool:
            parts = pool.map(part, range(0, self._tables[-1] + 1, _GOALS_AT_ONCE))
            return [one for sailed in parts for one in sailed]

    @classmethod
    def drawn(
        cls, settings: ShipSettings, weather: Weather, count: int, seed: int, a_goal: int = 1
    ) -> Self:
        """`count` random journeys of any length, of which `a_goal` share each goal."""
        chart, rng = load_chart(settings.land, settings.closed), np.random.default_rng(seed)
        sizes = [min(a_goal, count - done) for done in range(0, count, a_goal)]
        destinations = [draw_destination(chart, rng, n, STAGE_REACH_NM[-1]) for n in sizes]
        voyages = draw_voyages(settings, weather, rng, count)
        return cls(settings, chart, weather, destinations, voyages)

    @classmethod
    def between(
        cls, settings: ShipSettings, chart: Chart, weather: Weather, ends: Array, voyages: Array
    ) -> Self:
        """Journeys between points at sea: `ends` is (journeys, 2, 3)."""
        destinations = [destination_of(chart, start, goal) for start, goal in ends]
        return cls(settings, chart, weather, destinations, voyages)

    def first_sight(self) -> Array:
        """Each ship's observation at its start."""
        self.fleet.ships[:] = self._ready
        self.fleet.observe(np.arange(len(self._ready)))
        return self.fleet.observations.copy()

    def _shortest_route(self, i: int) -> Array:
        return self.fleet.chart.shortest(self._ready["start"][i], self.fleet.way(i))

    def along(self, i: int, route: Array, throttle: float = 1.0) -> Sailed:
        """Journey `i` through the points `route`, at a steady share of the service speed."""
        vessel, clock = setting_out(self._ready[i])
        tally = sail_route(self.fleet.ocean.weather, throttled(vessel, throttle), clock, route)
        return Sailed(route, tally.hours, tally.cost, fuel=throttle**3 * tally.hours)

    def shortest(self) -> list[Sailed]:
        """By the shortest route, whatever the weather."""
        return [self.along(i, self._shortest_route(i)) for i in range(len(self.fleet.ships))]

    def optimal(self) -> list[Sailed]:
        """By the cheapest route found with the whole future known."""
        ocean, ships = self.fleet.ocean, self._ready.copy()
        ships["waypoint"] = self._waypoints  # it has the chart, whatever the policy has
        return [
            self.along(i, optimal_route(ocean, ships[i : i + 1], self._shortest_route(i)))
            for i in range(len(ships))
        ]

    def untrained(self) -> list[Sailed]:
        """By a policy whose actions are all 0."""
        return self.piloted(lambda seen: np.zeros((len(seen), 1)), looks=False)

    def piloted(self, act: Callable[[Array], Array], looks: bool = True) -> list[Sailed]:
        """Steered by `act`, from a batch of observations to their actions, and by nothing else."""
        fleet, count = self.fleet, len(self.fleet.ships)
        fleet.ships[:] = self._ready
        live, arrived, late = np.ones(count, bool), np.zeros(count, bool), np.zeros(count, bool)
        space, terms = action_space(self.settings), np.zeros((len(TERMS), count))
        actions = np.zeros((count, len(space.low)), np.float32)
        reward, blocked = np.zeros(count), np.zeros(count, int)
        owners, points = [np.arange(count)], [fleet.ships["at"].copy()]
        levers = [actions[:, -1].copy()]
        while (which := live.nonzero()[0]).size:
            if looks:
                fleet.observe(which)
            chosen = act(fleet.observations[which])
            actions[which] = np.where(np.isnan(chosen), 0, chosen).clip(space.low, space.high)
            fleet.step(actions, live, terms, arrived, late)
            reward[which] += terms[:, which].sum(axis=0)
            blocked[which] += fleet.ships["blocked"][which] > 0
            owners.append(which)
            points.append(fleet.ships["at"][which])
            levers.append(actions[which, -1])
            live &= ~(arrived | late)
            late[:] = False
        owner = np.concatenate(owners)
        order, cuts = np.argsort(owner, kind="stable"), np.bincount(owner).cumsum()[:-1]
        tracks = np.split(np.vstack(points)[order], cuts)
        shares = 1 + self.settings.throttle * np.concatenate(levers)[order].astype(float)
        throttles = [one[1:] if self.settings.throttle else None for one in np.split(shares, cuts)]
        hours, cost = fleet.ships["hours"].tolist(), fleet.ships["cost"].tolist()
        for i in np.flatnonzero(~arrived).tolist():
            cost[i] += fleet.shortest(i, from_here=True).cost
        columns = (hours, cost, arrived.tolist(), reward.tolist(), blocked.tolist())
        fuel = fleet.ships["fuel"].tolist()
        return [Sailed(*fields) for fields in zip(tracks, *columns, throttles, fuel, strict=True)]
