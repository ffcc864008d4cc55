"""`Ship-v0`: steer between two points at sea, in weather that changes."""

import sys
from typing import Any

import numpy as np
from gymnasium.spaces import Box

from pilotage_envs.batch import Array, Batch, Single, own_keywords
from pilotage_envs.errors import InputError
from pilotage_envs.ship.chart import load_chart
from pilotage_envs.ship.fan import BOUND, observation_size
from pilotage_envs.ship.fleet import Fleet, Orders
from pilotage_envs.ship.generator import Destination, destination_of, draw_destination
from pilotage_envs.ship.reward import TERMS
from pilotage_envs.ship.settings import STAGE_REACH_NM, ShipSettings
from pilotage_envs.ship.sphere import to_lon_lat, to_points
from pilotage_envs.ship.storms import simulated
from pilotage_envs.ship.weather import NO_LOOP, Weather

_GROUPS = 32
_MANY = 256
_STARTS = 96
_JOURNEYS_A_GOAL = 128
"""For each ship of the group."""


class ShipBatch(Batch):
    """Ships that each steer to a goal across the real oceans. Keywords are `ShipSettings`.

    ## Action
    One number in [-1, 1]: the heading, as a turn of up to `max_turn_deg` from the chart's course.
    The ship then sails 60 nautical miles, or to the chart's next waypoint if that is nearer.
    With `throttle`, a second number changes the speed.

    ## Observation
    The weather on arcs ahead, for the hour when the ship would be there; the bends of the chart's
    route; the land nearby; the sea here; distances and the goal's bearing. See `lookout`.

    ## Reward
    The weighted terms of `settings.Reward`.

    ## Start
    A random journey at a random time. Ships sail in groups that keep a goal for some journeys.
    `reset(options={"start": (lat, lon), "goal": (lat, lon)})` gives every ship that journey once.

    ## End
    Terminated on arrival; truncated after three times the hours of the shortest route.
    """

    REWARD_TERMS = TERMS

    def __init__(self, num_envs: int = 1, weather: Weather | None = None, **values: Any) -> None:
        self.settings = settings = ShipSettings.parse(own_keywords(values))
        size = observation_size(settings.lookout)
        super().__init__(num_envs, Box(-BOUND, BOUND, (size,)), action_space(settings))
        self._chart = load_chart(settings.land, settings.closed)
        weather = weather or weather_for(settings, settings.weather_seed, settings.weather_days)
        if settings.weather_frozen:
            weather = weather._replace(frames_per_hour=0.0)
        self._fixed: list[Destination] = []
        if settings.journeys or settings.journeys_file:
            from pilotage_envs.ship.journeys import fixed_journeys

            self._fixed = fixed_journeys(settings)
        # A group has two rows of signposts, so that it can take a new goal while some of its ships
        # are still bound for the last. Each fixed journey is a group, which any ship may join.
        groups = len(self._fixed) or min(num_envs, _GROUPS)
        self.fleet = Fleet(settings, self._chart, weather, num_envs, 2 * groups)
        if num_envs >= _MANY:
            self.fleet.settle_in()
        self._all = np.arange(num_envs)
        self._group = self._all * groups // num_envs  # side by side, they read the same signposts
        self._table = 2 * np.arange(groups)
        self._journeys_left = np.zeros(groups, int)
        self._starts = np.zeros((groups, _STARTS, 3))
        self._waypoints = np.zeros((groups, _STARTS), np.int64)
        # Each ship's next journey is drawn ahead, as drawing many takes no longer than drawing one.
        self._orders = Orders(
            np.zeros(num_envs, np.int64),
            np.zeros((num_envs, 3)),
            np.zeros(num_envs, np.int64),
            np.zeros((num_envs, 3)),
        )
        self._used = np.ones(num_envs, bool)

    @property
    def positions(self) -> Array:
        """Each ship's (longitude, latitude)."""
        return to_lon_lat(self.fleet.ships["at"])

    def copy_episodes(self, sources: slice, targets: slice) -> None:
        """Make the ships `targets` go on as the ships `sources` would, until their journeys end."""
        for state in (self.fleet.ships, self.terminated, self.truncated):
            state[targets] = state[sources]

    def _start(self, which: Array, options: dict[str, Any] | None) -> None:
        if options is not None:
            self._used[:] = True
        if np.count_nonzero(self._used[which]):
            self.fleet.ships["table"][which] = -1
            self._draw_orders(self._used.nonzero()[0], options)
        self._used[which] = True
        self.fleet.launch(which, self._orders)

    def _draw_orders(self, which: Array, options: dict[str, Any] | None) -> None:
        orders, rng = self._orders, self.np_random
        if self._fixed:
            self._group[which] = rng.integers(len(self._fixed), size=len(which))
        group, orders.tables[which] = self._group[which], -1
        if options:
            self._set_journey(options)
        elif options is not None or self._journeys_left.min() <= 0:
            for one in set(group.tolist()):
                if options is not None or self._journeys_left[one] <= 0:
                    self._renew(one, afresh=options is not None)
        self._journeys_left -= np.bincount(group, minlength=len(self._table))
        pick = group, rng.integers(_STARTS, size=len(which))
        orders.tables[which], orders.starts[which] = self._table[group], self._starts[pick]
        orders.waypoints[which], self._used[which] = self._waypoints[pick], False
        weather = self.fleet.ocean.weather
        orders.voyages[which] = draw_voyages(self.settings, weather, rng, len(which))

    def _seen(self) -> Array:
        self.observations = self.fleet.observations = np.empty_like(self.observations)
        self.fleet.observe(self._all)
        return self.observations

    def _renew(self, group: int, afresh: bool) -> None:
        spare = int(self._table[group]) ^ 1
        if afresh or not (spare in self.fleet.ships["table"] or spare in self._orders.tables):
            reach_nm = STAGE_REACH_NM[self.settings.stage]
            if self._fixed:
                (way, *starts), journeys = self._fixed[group], sys.maxsize
            else:
                way, *starts = draw_destination(self._chart, self.np_random, _STARTS, reach_nm)
                journeys = _JOURNEYS_A_GOAL * int(np.count_nonzero(self._group == group))
            self.fleet.set_goal(spare, way)
            self._starts[group], self._waypoints[group] = starts
            self._table[group], self._journeys_left[group] = spare, journeys

    def _set_journey(self, options: dict[str, Any]) -> None:
        try:
            lat_lon = np.array([options["start"], options["goal"]], float).reshape(2, 2)
        except (KeyError, TypeError, ValueError) as error:
            raise InputError("The options are `start` and `goal`, each (lat, lon).") from error
        start, goal = ends = to_points(lat_lon[:, ::-1])
        if not ((abs(lat_lon) <= (90, 360)).all() and self._chart.afloat(ends).all()):
            raise InputError(f"Both ends must be at sea (got {lat_lon.tolist()} as lat, lon).")
        way, _, (waypoint,) = destination_of(self._chart, start, goal)
        for table in self._table:
            self.fleet.set_goal(int(table), way)
        self._starts[:], self._waypoints[:], self._journeys_left[:] = start, waypoint, 0

    def _advance(self, actions: Array, live: Array) -> None:
        self.fleet.step(actions, live, self.terms, self.terminated, self.truncated)
        self.success = self.terminated.copy()


class ShipEnv(Single):
    """One ship. See `ShipBatch`."""

    BATCH = ShipBatch


def action_space(settings: ShipSettings) -> Box:
    bounds = [1.0 if settings.heading == "course" else np.inf, *[1.0] * bool(settings.throttle)]
    return Box(-np.array(bounds, np.float32), np.array(bounds, np.float32))


def weather_for(settings: ShipSettings, seed: int, days: int = 48, keep: bool = True) -> Weather:
    """The user's forecasts, played forth and back, or else simulated weather."""
    if settings.forecasts:
        from pilotage_envs.ship.forecast import looped

        return looped(settings.forecasts)
    return simulated(seed, days, keep)


def draw_voyages(
    settings: ShipSettings, weather: Weather, rng: np.random.Generator, count: int
) -> Array:
    """Rows of (knots, hour of departure, shift of the weather). Forecasts stay in place."""
    voyages = rng.random((count, 3))
    voyages[:, 0] = settings.speed_kn * settings.speed_spread ** (2 * voyages[:, 0] - 1)
    loops = weather.loop_hours != NO_LOOP
    voyages[:, 1:] *= weather.loop_hours * loops, 360 * (loops and not settings.forecasts)
    return voyages
