"""Many ships on one ocean: the arrays behind `Ship-v0`, and the loops over them."""

import math
from typing import NamedTuple

import numpy as np

from pilotage_envs.batch import Array
from pilotage_envs.jit import kernel, pretyped
from pilotage_envs.ship.chart import Chart
from pilotage_envs.ship.coast import Coast, sea_room_nm
from pilotage_envs.ship.compass import Rules, plot_by_compass, rules_for, throttle_of
from pilotage_envs.ship.corners import Corners
from pilotage_envs.ship.dynamics import (
    AHEAD,
    AT,
    HOUR,
    LEG_ROWS,
    LENGTH,
    SHIFT,
    TALLY,
    VESSEL,
    Tally,
    sail_legs,
    sail_route,
    throttled,
)
from pilotage_envs.ship.fan import make_fan, observation_size
from pilotage_envs.ship.helm import (
    SHIP,
    Ocean,
    charge,
    clock_of,
    plot,
    setting_out,
    take_bearings,
    vessel_of,
)
from pilotage_envs.ship.lanes import LANES, F, put_in, table, vector_in
from pilotage_envs.ship.lookout import observe
from pilotage_envs.ship.reward import TERMS, score_step
from pilotage_envs.ship.scout import CELLS, load_ahead, scout
from pilotage_envs.ship.settings import ShipSettings
from pilotage_envs.ship.sphere import put, row, vector
from pilotage_envs.ship.trials import try_tracks
from pilotage_envs.ship.wayfinding import GOAL, NO_WAY, SIGNPOST, Way
from pilotage_envs.ship.weather import Weather, in_blocks
from pilotage_envs.store import in_huge_pages

PATIENCE = 3.0
"""A journey times out after this many times the hours of the shortest route."""


class Orders(NamedTuple):
    """A journey for each ship of a fleet."""

    tables: Array
    starts: Array
    waypoints: Array
    voyages: Array
    """Rows of (knots, hour of departure, shift of the weather)."""


class Fleet:
    """`count` ships, bound for up to `goals` different goals."""

    def __init__(
        self, settings: ShipSettings, chart: Chart, weather: Weather, count: int, goals: int
    ) -> None:
        self.chart = chart
        self.ships = np.zeros(count, SHIP)
        self.ships["wave_limit_m"] = settings.wave_limit_m or math.inf
        self.ships["fuel_weight"] = settings.fuel_weight
        self.observations = np.zeros((count, observation_size(settings.lookout)), np.float32)
        signposts = np.zeros((goals, len(chart.corners.points)), SIGNPOST)
        scratch = chart.new_scratch()
        self.ocean = pretyped(Ocean(chart.coast, chart.corners, weather, signposts, scratch))
        self._goals = np.zeros((goals, 3))
        self._fan = pretyped(make_fan(settings, chart.mask))
        self._weights = np.array([getattr(settings.reward, term) for term in TERMS])
        self._rules, self._trials = rules_for(settings), settings.lookout.trials

    def settle_in(self) -> None:
        """Take copies of the chart and the weather that are quicker to read, for a long use."""
        coast, corners, weather, *rest = self.ocean
        weather = in_blocks(weather)
        ocean = Ocean(
            Coast(*map(in_huge_pages, coast)),
            Corners(*map(in_huge_pages, corners)),
            weather._replace(waves=in_huge_pages(weather.waves)),
            *rest,
        )
        self.ocean = pretyped(ocean)

    def set_goal(self, table: int, way: Way) -> None:
        if tuple(self._goals[table].tolist()) != way.goal:
            self._goals[table] = way.goal
            # As whole words: NumPy copies records field by field.
            self.ocean.signposts.view(np.int64)[table] = way.signposts.view(np.int64)

    def launch(self, which: Array, orders: Orders) -> None:
        _launch(self.ocean, self._rules.chart, self.ships, self._goals, which, *orders)

    def step(self, actions: Array, live: Array, terms: Array, arrived: Array, late: Array) -> None:
        """Move the `live` ships, and write their reward terms and how their journeys ended."""
        which = live.nonzero()[0]
        arrays = (self.ships, which, self._weights, actions, terms, arrived, late)
        any_late = _step(self.ocean, self._rules, *arrays)
        if any_late:
            for i in late.nonzero()[0].tolist():
                # Most ships never come near the limit, so it is only now worked out exactly.
                self.ships["limit_hours"][i] = PATIENCE * self.shortest(i).hours
                late[i] = self.ships["hours"][i] > self.ships["limit_hours"][i]

    def observe(self, which: Array) -> None:
        """Bring the rows `which` of `observations` up to date."""
        if self._trials:
            try_tracks(self.ocean, self._rules.max_turn, self.ships, which, self.observations)
        observe(self.ocean, self._fan, self.ships, which, self.observations)

    def way(self, i: int) -> Way:
        ship = self.ships[i]
        return Way(tuple(ship["goal"].tolist()), self.ocean.signposts[ship["table"]])

    def shortest(self, i: int, from_here: bool = False) -> Tally:
        """Ship `i`'s journey by the shortest route, from its start or from where it is now."""
        ship, way = self.ships[i], self.way(i)
        # With no chart, a ship can get into a creek that has no route. It is charged the whole way.
        found = from_here and self.chart.first_waypoints(way, ship["at"][None])[0] != NO_WAY
        route = self.chart.shortest(ship["at" if found else "start"], way)
        vessel, clock = setting_out(ship)
        clock = clock._replace(hour=clock.hour + from_here * ship["hours"])
        return sail_route(self.ocean.weather, vessel, clock, route)


@kernel
def _launch(
    ocean: Ocean,
    charted: bool,
    ships: Array,
    goals: Array,
    which: Array,
    tables: Array,
    starts: Array,
    waypoints: Array,
    voyages: Array,
) -> None:
    for k in which:
        ship = ships[k]
        put(ship.at, row(starts, k))
        put(ship.start, row(starts, k))
        put(ship.goal, row(goals, tables[k]))
        ship.table, ship.waypoint = tables[k], waypoints[k] if charted else GOAL
        ship.speed_kn, ship.depart_hour, ship.shift_deg = row(voyages, k)
        ship.hours = ship.cost = ship.fuel = ship.strayed_nm = 0.0
        ship.blocked = ship.milestones = 0
        ship.room_nm = sea_room_nm(ocean.coast, row(starts, k))
        take_bearings(ocean, ship)
        ship.journey_nm = ship.to_go_nm
        ship.limit_hours = ship.journey_nm / ship.speed_kn * (PATIENCE / 1.25)  # never too long


@kernel
def _step(
    ocean: Ocean,
    rules: Rules,
    ships: Array,
    which: Array,
    weights: Array,
    actions: Array,
    terms: Array,
    arrived: Array,
    late: Array,
) -> bool:
    """Each ship finds its way round the land alone. Then `LANES` of them meet the weather."""
    legs, gained_nm, any_late = table(LEG_ROWS, LANES, F), table(1, LANES, np.float64)[0], False
    cells = table(CELLS, LANES, np.int32)
    legs[:] = 1  # lanes that no ship takes are sailed too
    for first in range(0, len(which), LANES):
        some = which[first : first + LANES]
        scout(ocean, ships, some, rules.max_turn, actions, cells)
        for lane, i in enumerate(some):
            load_ahead(ocean, ships, some, cells, lane)
            ship, before_nm = ships[i], ships[i].to_go_nm
            put_in(legs, AT, lane, vector(ship.at))
            if rules.chart:
                leg = plot(ocean, ship, rules.max_turn * actions[i, 0])
            else:
                leg = plot_by_compass(ocean, rules, ship, actions[i, 0])
            put_in(legs, AHEAD, lane, leg.ahead)
            put_in(legs, VESSEL, lane, throttled(vessel_of(ship), throttle_of(rules, actions[i])))
            legs[HOUR, lane], legs[SHIFT, lane] = clock_of(ship)
            legs[LENGTH, lane], gained_nm[lane] = leg.length_nm, before_nm - ship.to_go_nm
            arrived[i] = leg.arrived
        sail_legs(ocean.weather, legs)
        for lane, i in enumerate(some):
            ship, tally = ships[i], Tally(*vector_in(legs, TALLY, lane))
            spent = charge(ship, tally, throttle_of(rules, actions[i]))
            score_step(ship, gained_nm[lane], spent, arrived[i], weights, terms[:, i])
            late[i] = ship.hours > ship.limit_hours and not arrived[i]
            any_late |= late[i]
    return any_late
