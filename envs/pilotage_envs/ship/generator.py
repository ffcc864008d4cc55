"""Random journeys between points at sea, from a day's run to half the globe."""

from typing import NamedTuple

import numpy as np

from pilotage_envs.batch import Array
from pilotage_envs.errors import InputError, NoAnswerError
from pilotage_envs.ship.chart import Chart
from pilotage_envs.ship.sphere import RADIUS_NM
from pilotage_envs.ship.wayfinding import NO_WAY, Way

SHORTEST_NM = 200.0
COASTAL_SHARE = 0.4
_CANDIDATES = 4096


class Destination(NamedTuple):
    """One goal and places to start from. Charting a goal costs as much as 100 journeys to it."""

    way: Way
    starts: Array
    """(n, 3)"""
    waypoints: Array
    """The first waypoint from each start."""


def destination_of(chart: Chart, start: Array, goal: Array) -> Destination:
    way = chart.way_to(goal)
    waypoints = chart.first_waypoints(way, start[None])
    if waypoints[0] == NO_WAY:
        raise NoAnswerError("There is no way by sea between these points.")
    return Destination(way, start[None], waypoints)


def draw_ends(chart: Chart, rng: np.random.Generator, count: int) -> Array:
    ends = rng.choice(chart.sea_ends, count)
    if len(chart.coast_ends):
        coastal = rng.random(count) < COASTAL_SHARE
        ends[coastal] = rng.choice(chart.coast_ends, coastal.sum())
    return ends


def draw_destination(
    chart: Chart, rng: np.random.Generator, count: int, reach_nm: float
) -> Destination:
    """A goal and `count` starts, spread evenly in great-circle distance up to `reach_nm`."""
    for _ in range(20):  # a closed passage can cut a goal off from most of the sea
        goal, ends = draw_ends(chart, rng, 1)[0], draw_ends(chart, rng, _CANDIDATES)
        apart_nm = RADIUS_NM * np.arccos((ends @ goal).clip(-1, 1))
        order = np.argsort(apart_nm)
        ranks = np.searchsorted(apart_nm[order], rng.uniform(SHORTEST_NM, reach_nm, count))
        way, starts = chart.way_to(goal), ends[order[ranks.clip(max=_CANDIDATES - 1)]]
        waypoints = chart.first_waypoints(way, starts)
        reachable = np.flatnonzero(waypoints != NO_WAY)
        if 2 * len(reachable) >= count:
            kept = np.resize(reachable, count)
            return Destination(way, starts[kept], waypoints[kept])
    raise InputError("The land and the closed passages leave too little connected sea to sail.")
