"""Many ships on one ocean: the arrays behind `Ship-v0`, and the loops over them."""

import math

import numpy as np

from pilotage_envs.batch import Array
from pilotage_envs.jit import kernel
from pilotage_envs.ship.chart import Chart
from pilotage_envs.ship.coast import sea_room_nm
from pilotage_envs.ship.dynamics import Tally, sail_route
from pilotage_envs.ship.helm import SHIP, Ocean, look_ahead, move, setting_out, take_bearings
from pilotage_envs.ship.lookout import (
    Fan,
    begin_observing,
    finish_observing,
    make_fan,
    observation_size,
)
from pilotage_envs.ship.reward import TERMS, score_step
from pilotage_envs.ship.settings import ShipSettings
from pilotage_envs.ship.sphere import put, row
from pilotage_envs.ship.wayfinding import SIGNPOST, Way, new_scratch
from pilotage_envs.ship.weather import Weather

PATIENCE = 3.0
"""A journey times out after this many times the hours of the shortest route."""


class Fleet:
    """`count` ships, bound for up to `goals` different goals."""

    def __init__(
        self, settings: ShipSettings, chart: Chart, weather: Weather, count: int, goals: int
    ) -> None:
        self.chart = chart
        self.ships = np.zeros(count, SHIP)
        self.ships["wave_limit_m"] = settings.wave_limit_m or math.inf
        self.observations = np.zeros((count, observation_size(settings.lookout)), np.float32)
        signposts = np.zeros((goals, len(chart.corners.points)), SIGNPOST)
        self.ocean = Ocean(
            chart.coast, chart.corners, weather, signposts, new_scratch(chart.corners)
        )
        self._goals = np.zeros((goals, 3))
        self._fan = make_fan(settings.lookout, chart.mask)
        self._weights = np.array([getattr(settings.reward, term) for term in TERMS])
        self._max_turn = math.radians(settings.max_turn_deg)

    def set_goal(self, table: int, way: Way) -> None:
        self._goals[table], self.ocean.signposts[table] = way

    def launch(
        self, which: Array, tables: Array, starts: Array, waypoints: Array, voyages: Array
    ) -> None:
        """Start ships toward goals. A row of `voyages` is (knots, hour, shift of the weather)."""
        arrays = (self.ships, self.observations, self._goals)
        _launch(self.ocean, self._fan, *arrays, which, tables, starts, waypoints, voyages)

    def step(self, actions: Array, live: Array, terms: Array, arrived: Array, late: Array) -> None:
        """Move the `live` ships, and write their reward terms and how their journeys ended."""
        arrays = (self.ships, self.observations, self._weights, actions, live, terms, arrived, late)
        if _step(self.ocean, self._fan, self._max_turn, *arrays):
            for i in late.nonzero()[0].tolist():
                # Most ships never come near the limit, so it is only now worked out exactly.
                self.ships["limit_hours"][i] = PATIENCE * self.shortest(i).hours
                late[i] = self.ships["hours"][i] > self.ships["limit_hours"][i]

    def way(self, i: int) -> Way:
        ship = self.ships[i]
        return Way(tuple(ship["goal"].tolist()), self.ocean.signposts[ship["table"]])

    def shortest(self, i: int, from_here: bool = False) -> Tally:
        """Ship `i`'s journey by the shortest route, from its start or from where it is now."""
        ship = self.ships[i]
        route = self.chart.shortest(ship["at" if from_here else "start"], self.way(i))
        vessel, clock = setting_out(ship)
        clock = clock._replace(hour=clock.hour + from_here * ship["hours"])
        return sail_route(self.ocean.weather, vessel, clock, route)


@kernel
def _launch(
    ocean: Ocean,
    fan: Fan,
    ships: Array,
    observations: Array,
    goals: Array,
    which: Array,
    tables: Array,
    starts: Array,
    waypoints: Array,
    voyages: Array,
) -> None:
    for k in range(len(which)):
        ship = ships[which[k]]
        put(ship.at, row(starts, k))
        put(ship.start, row(starts, k))
        put(ship.goal, row(goals, tables[k]))
        ship.table, ship.waypoint = tables[k], waypoints[k]
        ship.speed_kn, ship.depart_hour, ship.shift_deg = row(voyages, k)
        ship.hours = ship.cost = ship.strayed_nm = 0.0
        ship.blocked = ship.milestones = 0
        ship.room_nm = sea_room_nm(ocean.coast, row(starts, k))
        take_bearings(ocean, ship)
        ship.journey_nm = ship.to_go_nm
        ship.limit_hours = ship.journey_nm / ship.speed_kn * (PATIENCE / 1.25)  # never too long
        begin_observing(ocean, fan, ship, observations[which[k]])
        finish_observing(ocean, fan, ship, observations[which[k]])


@kernel
def _step(
    ocean: Ocean,
    fan: Fan,
    max_turn: float,
    ships: Array,
    observations: Array,
    weights: Array,
    actions: Array,
    live: Array,
    terms: Array,
    arrived: Array,
    late: Array,
) -> bool:
    any_late, waiting = False, -1
    for i in range(len(ships)):
        if live[i]:
            look_ahead(ocean, ships[min(i + 1, len(ships) - 1)])
            ship = ships[i]
            before = ship.to_go_nm, ship.hours, ship.cost
            arrived[i] = move(ocean, ship, max_turn * actions[i, 0])
            late[i] = ship.hours > ship.limit_hours and not arrived[i]
            any_late |= late[i]
            score_step(ship, before, arrived[i], weights, terms[:, i])
            if waiting >= 0:  # its weather was loading while this ship moved
                finish_observing(ocean, fan, ships[waiting], observations[waiting])
            begin_observing(ocean, fan, ship, observations[i])
            waiting = i
    if waiting >= 0:
        finish_observing(ocean, fan, ships[waiting], observations[waiting])
    return any_late
