"""The shortest way by sea from any point to one goal."""

import math
from typing import NamedTuple

import numpy as np

from pilotage_envs.batch import Array
from pilotage_envs.jit import inlined, kernel, prefetch
from pilotage_envs.ship.coast import Coast, clear_nm, in_sight
from pilotage_envs.ship.corners import CLOSE_NM, NEAR, SIDE, Corners, may_turn_at, normals
from pilotage_envs.ship.lanes import F, U
from pilotage_envs.ship.sphere import Vector, cross, cube_cell, dot, mix, row, toward

GOAL = -1
"""The waypoint that is the goal itself; any other is the number of a corner."""
NO_WAY = -2

SIGNPOST = np.dtype([("to_go_nm", "f4"), ("next", "i4")])
CLEAR_AHEAD_NM = 60.0
_DETOUR_NM = 80.0
_THERE_NM = 1e-3
_FIRST_LOT = 192
"""About as many corners as are within `CLOSE_NM` of a cell by the coast."""


class Way(NamedTuple):
    """What the chart knows about one goal."""

    goal: Vector
    signposts: Array
    """(corners,) of `SIGNPOST`: the distance by sea from each corner, and its next waypoint."""


@inlined
def waypoint_at(corners: Corners, way: Way, waypoint: int) -> tuple[Vector, float]:
    """Where a waypoint is, and the distance by sea from there."""
    if waypoint < 0:
        return way.goal, 0.0 if waypoint == GOAL else math.inf
    return row(corners.points, waypoint), float(way.signposts[waypoint].to_go_nm)


@inlined
def _bends_round(corners: Corners, way: Way, p: Vector, i: int) -> bool:
    """Whether the route from `p` by way of corner `i` is pulled taut against its land."""
    before, after = normals(corners.points, i)
    line = cross(p, row(corners.points, i))
    beyond = waypoint_at(corners, way, way.signposts[i].next)[0]
    return dot(line, beyond) * dot(line, mix(1.0, before, 1.0, after)) > 0


@kernel
def first_waypoint(
    coast: Coast,
    corners: Corners,
    way: Way,
    p: Vector,
    scratch: Array,
    bound_nm: float,
    within_nm: float,
) -> int:
    """Where the shortest route from `p` first turns, or `NO_WAY`.

    It looks only at routes shorter than `bound_nm`, and at waypoints nearer than `within_nm`, which
    is `CLOSE_NM` or infinite.
    """
    if toward(p, way.goal)[1] < min(bound_nm, within_nm) and in_sight(coast, p, way.goal):
        return GOAL
    cell, hopeful = cube_cell(p, SIDE), U(0)
    first = end = U(corners.first[cell])
    lot_nm = CLOSE_NM if bound_nm <= CLOSE_NM else within_nm
    if lot_nm == math.inf:
        end = U(corners.first[cell + 1])
    # All this is far from the cache, so its loads are started well before it is read.
    for k in range(first, first + U(_FIRST_LOT), U(16)):
        prefetch(corners.seen, k)
        prefetch(corners.least_nm, k)
    while end < U(corners.first[cell + 1]) and corners.least_nm[end] <= lot_nm:
        end += U(1)
    for k in range(first, end, U(3)):
        prefetch(way.signposts, corners.seen[k])
    rough_nm = F(bound_nm + 0.01)
    for k in range(first, end):
        i = U(corners.seen[k])
        if F(corners.least_nm[k]) + way.signposts[i].to_go_nm < rough_nm:
            scratch[1, hopeful], hopeful = i, hopeful + U(1)
    count, anywhere = 0, within_nm == math.inf
    for k in range(hopeful):
        later = 9 * scratch[1, min(k + U(12), hopeful - U(1))]
        prefetch(corners.points, later)
        prefetch(corners.points, later + 8)
        i = U(scratch[1, k])
        if not may_turn_at(corners.points, i, p):
            continue
        near = anywhere and dot(p, row(corners.points, i)) > NEAR
        if near or _bends_round(corners, way, p, i):
            leg_nm, beyond_nm = toward(p, row(corners.points, i))[1], way.signposts[i].to_go_nm
            if _THERE_NM < leg_nm < within_nm and leg_nm + beyond_nm < bound_nm:
                scratch[0, count], scratch[1, count] = 1e9 * (leg_nm + beyond_nm), i
                count += 1
    while count:  # the best first, as looking is the dear part
        best = 0
        for k in range(count):
            best = k if scratch[0, k] < scratch[0, best] else best
        i = int(scratch[1, best])
        if in_sight(coast, p, row(corners.points, i)):
            return i
        count -= 1
        scratch[0, best], scratch[1, best] = scratch[0, count], scratch[1, count]
    return NO_WAY


@inlined
def next_waypoint(
    coast: Coast,
    corners: Corners,
    way: Way,
    p: Vector,
    scratch: Array,
    last: int,
    room_nm: float,
    afresh: bool,
) -> int:
    """The waypoint after a move to `p`, with the next `CLEAR_AHEAD_NM` toward it free of land.

    It follows signposts while it can, and steps round what it meets. Only `afresh` does it look for
    a shorter way altogether, such as round the other side of an island.
    """
    waypoint = last
    point, beyond_nm = waypoint_at(corners, way, waypoint)
    d, leg_nm = toward(p, point)
    while waypoint >= 0 and (leg_nm <= _THERE_NM or not _bends_round(corners, way, p, waypoint)):
        arrived, waypoint = leg_nm <= _THERE_NM, way.signposts[waypoint].next
        point, beyond_nm = waypoint_at(corners, way, waypoint)
        d, leg_nm = toward(p, point)
        if arrived:
            return waypoint  # a link of the chart, so it is clear
    to_go_nm = leg_nm + beyond_nm
    ahead_nm = leg_nm if afresh else min(leg_nm, CLEAR_AHEAD_NM)
    if ahead_nm <= room_nm or clear_nm(coast, p, d, ahead_nm) >= ahead_nm:
        if not afresh or waypoint == GOAL:
            return waypoint
        better = first_waypoint(coast, corners, way, p, scratch, to_go_nm - 1.0, math.inf)
        return waypoint if better == NO_WAY else better
    # Look near before far, and for a small detour before any: each is several times dearer.
    detour_nm, near_nm = to_go_nm + _DETOUR_NM, math.inf if afresh else CLOSE_NM
    for bound_nm, within_nm in ((detour_nm, near_nm), (detour_nm, math.inf), (math.inf, math.inf)):
        waypoint = first_waypoint(coast, corners, way, p, scratch, bound_nm, within_nm)
        if waypoint != NO_WAY:
            break
    return waypoint


@inlined
def _onward(coast: Coast, corners: Corners, way: Way, p: Vector, waypoint: int) -> int:
    """`waypoint`, or a later one if the route from it comes back through `p`.

    A cell's corners may lack one that is seen only through a narrow gap. A ship that asks its way
    afresh would then go to and fro for ever.
    """
    if waypoint < 0:
        return waypoint
    later, corner = int(way.signposts[waypoint].next), row(corners.points, waypoint)
    q = waypoint_at(corners, way, later)[0]
    left_nm = toward(p, q)[1]
    if left_nm <= _THERE_NM:
        return later if later == GOAL else int(way.signposts[later].next)
    passes = toward(corner, p)[1] + left_nm < toward(corner, q)[1] + _THERE_NM
    return later if passes and in_sight(coast, p, q) else waypoint


@kernel
def first_waypoints(
    coast: Coast,
    corners: Corners,
    way: Way,
    points: Array,
    most_nm: float,
    scratch: Array,
    out: Array,
    nm: Array,
) -> None:
    for i in range(len(points)):
        p = row(points, i)
        found = first_waypoint(coast, corners, way, p, scratch, most_nm, math.inf)
        out[i] = _onward(coast, corners, way, p, found)
        point, beyond_nm = waypoint_at(corners, way, out[i])
        nm[i] = toward(p, point)[1] + beyond_nm


@kernel
def first_with_a_way(
    coast: Coast, corners: Corners, way: Way, points: Array, scratch: Array
) -> int:
    """The number of the first point that has a way to the goal, or `len(points)`."""
    for i in range(len(points)):
        p = row(points, i)
        for within_nm in (CLOSE_NM, math.inf):  # any way will do, and a near one is found sooner
            if first_waypoint(coast, corners, way, p, scratch, math.inf, within_nm) != NO_WAY:
                return i
    return len(points)
