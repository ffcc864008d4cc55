"""Where a chart's shoreline is nearest to a point, as the crow flies and by water."""

import math

import numpy as np

from pilotage_envs.batch import Array
from pilotage_envs.jit import inlined, kernel
from pilotage_envs.ship.coast import Coast, in_sight
from pilotage_envs.ship.corners import SIDE, Corners, may_turn_at
from pilotage_envs.ship.lanes import U
from pilotage_envs.ship.sphere import (
    RADIUS_NM,
    Vector,
    cube_cell,
    dot,
    foot,
    mix,
    normalised,
    put,
    toward,
)
from pilotage_envs.ship.wayfinding import GOAL, Way, waypoint_at

_ARC_NM = 3.1
"""No arc of a shoreline is longer."""
_DONE = -1


def arcs_near(shoreline: Array, centre: Vector, reach_nm: float) -> tuple[Array, Array, Array]:
    """The numbers of the arcs within `reach_nm`, the nearest point of each, and how near it is."""
    lat, angle = math.asin(min(max(centre[2], -1), 1)), (reach_nm + _ARC_NM) / RADIUS_NM
    heights = math.sin(max(lat - angle, -math.pi / 2)), math.sin(min(lat + angle, math.pi / 2))
    first, last = shoreline[2].searchsorted(heights).tolist()
    arcs, points, nm = np.empty(room := last - first, np.int64), np.empty((room, 3)), np.empty(room)
    count = _gather(shoreline, first, centre, reach_nm, arcs, points, nm)
    return arcs[:count], points[:count], nm[:count]


@inlined
def _vertex(shoreline: Array, arc: int, first_row: int) -> Vector:
    k = U(arc)
    return shoreline[first_row, k], shoreline[first_row + 1, k], shoreline[first_row + 2, k]


@kernel
def _gather(
    shoreline: Array,
    first: int,
    centre: Vector,
    reach_nm: float,
    arcs: Array,
    points: Array,
    nm: Array,
) -> int:
    count, least_cosine = 0, math.cos((reach_nm + _ARC_NM) / RADIUS_NM)
    for arc in range(first, first + len(arcs)):
        a = _vertex(shoreline, arc, 0)
        if dot(centre, a) > least_cosine:
            p = normalised(foot(centre, a, _vertex(shoreline, arc, 3)))
            arcs[count], nm[count] = arc, toward(centre, p)[1]
            put(points[count], p)
            count += nm[count] <= reach_nm
    return count


@kernel
def exits(
    coast: Coast,
    corners: Corners,
    way: Way,
    shoreline: Array,
    arcs: Array,
    most_nm: float,
    turns: Array,
    cells: Array,
    points: Array,
    nm: Array,
) -> None:
    """For each arc, write where a way from `way.goal` meets it square on, and that way's length.

    Only at such points is the shoreline nearer by water than on either side. The length is infinite
    for an arc that has none within `most_nm`, as most have not. `cells` is scratch, like `turns`.
    """
    for k in range(len(arcs)):
        cells[k] = cube_cell(_vertex(shoreline, arcs[k], 0), SIDE)
    for first in range(len(arcs)):
        cell = cells[first]
        if cell == _DONE:
            continue
        turns[0], count = GOAL, 1
        for k in range(corners.first[cell], corners.first[cell + 1]):
            if way.signposts[corners.seen[k]].to_go_nm + corners.least_nm[k] < most_nm:
                turns[count], count = corners.seen[k], count + 1
        for k in range(first, len(arcs)):
            if cells[k] == cell:
                arc, point, cells[k] = arcs[k], points[k], _DONE
                nm[k] = _exit(coast, corners, way, turns[:count], shoreline, arc, most_nm, point)


@inlined
def _exit(
    coast: Coast,
    corners: Corners,
    way: Way,
    turns: Array,
    shoreline: Array,
    arc: int,
    most_nm: float,
    point: Array,
) -> float:
    """One arc's, by a way that last turns at one of `turns`."""
    a, b = _vertex(shoreline, arc, 0), _vertex(shoreline, arc, 3)
    along, before = mix(1.0, b, -1.0, a), mix(1.0, a, -1.0, _vertex(shoreline, arc, 6))
    start, end, bend, least_nm = dot(a, along), dot(b, along), dot(a, before), math.inf
    for turn in turns:
        p, so_far_nm = waypoint_at(corners, way, turn)
        abreast = dot(p, along)
        if (abreast < end) & ((abreast >= start) | (dot(p, before) >= bend)):
            q = normalised(foot(p, a, b))
            whole_nm = so_far_nm + toward(p, q)[1]
            taut = turn == GOAL or may_turn_at(corners.points, turn, q)
            if taut and whole_nm < min(least_nm, most_nm) and in_sight(coast, p, q):
                least_nm = whole_nm
                put(point, q)
    return least_nm
