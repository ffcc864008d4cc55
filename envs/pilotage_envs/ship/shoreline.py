"""Where a chart's shoreline is nearest to a point, as the crow flies and by water."""

import math

import numpy as np

from pilotage_envs.batch import Array
from pilotage_envs.jit import inlined, kernel
from pilotage_envs.ship.coast import SIDE, Coast, in_sight
from pilotage_envs.ship.corners import Corners, may_turn_at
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
from pilotage_envs.ship.wayfinding import GOAL, NO_WAY, Way, waypoint_at

_ARC_NM = 3.1
"""No arc of a shoreline is longer."""
_MARGIN_NM = 2.0
"""A shoreline is nowhere further from its coast."""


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
    room_nm: Array,
    shoreline: Array,
    arcs: Array,
    most_nm: float,
    scratch: Array,
    points: Array,
    nm: Array,
) -> None:
    """For each arc, write where a way from `way.goal` meets it square on, and that way's length.

    Only at such points is the shoreline nearer by water than on either side. The length is infinite
    for an arc that has none within `most_nm`, as most have not. `room_nm` is that of the coast
    that the shoreline follows.
    """
    turns, count = scratch[0], 1
    turns[0] = GOAL
    for i in range(len(way.signposts)):
        if way.signposts[i].next != NO_WAY:
            p, so_far_nm = waypoint_at(corners, way, i)
            if so_far_nm + room_nm[cube_cell(p, SIDE)] < most_nm + _MARGIN_NM:
                turns[count], count = i, count + 1
    for k in range(len(arcs)):
        a, b = _vertex(shoreline, arcs[k], 0), _vertex(shoreline, arcs[k], 3)
        along, before = mix(1.0, b, -1.0, a), mix(1.0, a, -1.0, _vertex(shoreline, arcs[k], 6))
        start, end, bend, nm[k] = dot(a, along), dot(b, along), dot(a, before), math.inf
        for turn in range(count):
            p, so_far_nm = waypoint_at(corners, way, turns[turn])
            abreast = dot(p, along)
            if (abreast < end) & ((abreast >= start) | (dot(p, before) >= bend)):
                q = normalised(foot(p, a, b))
                whole_nm = so_far_nm + toward(p, q)[1]
                taut = turn == 0 or may_turn_at(corners.points, turns[turn], q)
                if taut and whole_nm < min(nm[k], most_nm) and in_sight(coast, p, q):
                    nm[k] = whole_nm
                    put(points[k], q)
