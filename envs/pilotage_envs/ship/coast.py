"""The coast as exact arcs, indexed so that a whole leg is checked against it in nanoseconds."""

import math
from typing import NamedTuple

import numpy as np

from pilotage_envs.batch import Array
from pilotage_envs.jit import inlined, kernel, prefetch
from pilotage_envs.ship.lanes import U, table
from pilotage_envs.ship.sphere import (
    RADIUS_NM,
    Vector,
    advance,
    angle,
    cross,
    cube_cell,
    cube_face,
    dot,
    foot,
    mix,
    on_face,
    row,
    toward,
)

SIDE = 320
REACH_NM = 10.0
"""Sea room is exact up to this."""
APRON = 14
"""The grid of arcs runs this many cells past a face's edges, so a piece of a leg is on one face."""
WIDE = SIDE + 2 * APRON
MASK_PER_DEG = 8
_PIECE_NM = 80.0
_MOST_ROWS = 2 * APRON


class Coast(NamedTuple):
    room_nm: Array
    """(6 × SIDE²,) No point of the cell is nearer to the coast than this."""
    first: Array
    """(6 × WIDE² + 1,) Where the cell's part of `arcs` begins."""
    arcs: Array
    """(n, 6) The ends of each arc that may cross a cell, in single precision: good to a metre."""
    gates: Array
    """(2 × gates, 3) The ends of the arcs that bar closed passages."""


@inlined
def _hit_nm(p: Vector, d: Vector, normal: Vector, a: Vector, b: Vector) -> float:
    """How far ahead the great circle from `p` along `d` meets the arc from `a` to `b`."""
    side_a, side_b = dot(normal, a), dot(normal, b)
    if (side_a > 0) == (side_b > 0):
        return math.inf
    meeting = mix(abs(side_b), a, abs(side_a), b)
    ahead = angle(dot(meeting, d), dot(meeting, p))
    return RADIUS_NM * ahead if ahead >= 0 else math.inf


@inlined
def on_grid(p: Vector, face: int) -> tuple[float, float]:
    u, v = on_face(p, face)
    f = type(u)
    return f(SIDE / 2) * u + f(WIDE / 2), f(SIDE / 2) * v + f(WIDE / 2)


@inlined
def _listed(coast: Coast, face: int, i: int, low: float, high: float) -> tuple[int, int]:
    """The range of `arcs` for the cells of row `i` from column `low` to `high`."""
    before = (face * WIDE + i) * WIDE
    first, last = U(before + int(low)), U(before + int(high) + 1)
    return U(coast.first[first]), U(coast.first[last])


@inlined
def _ends(coast: Coast, k: int) -> tuple[Vector, Vector]:
    return row(coast.arcs, k), (coast.arcs[k, 3], coast.arcs[k, 4], coast.arcs[k, 5])


@inlined
def _hit_near(coast: Coast, p: Vector, d: Vector, a: Vector, b: Vector) -> float:
    """The least `_hit_nm` of the arcs in the cells between `a` and `b`, which are on the way."""
    face, normal, least_nm = cube_face(a), cross(p, d), math.inf
    (u, v), (end_u, end_v) = on_grid(a, face), on_grid(b, face)
    if end_u < u:
        u, v, end_u, end_v = end_u, end_v, u, v
    end_u = max(end_u, u + 1e-6)
    slope, enters = (end_v - v) / (end_u - u), v
    runs, count = table(_MOST_ROWS, 2, np.uint64), int(end_u) + 1 - int(u)
    for k in range(count):  # all the rows first, so that their loads overlap
        leaves = v + slope * (min(int(u) + k + 1, end_u) - u)
        first, last = _listed(coast, face, int(u) + k, min(enters, leaves), max(enters, leaves))
        runs[k, 0], runs[k, 1], enters = first, last, leaves
        prefetch(coast.arcs, 6 * int(first))
    for k in range(count):
        for arc in range(runs[k, 0], runs[k, 1]):
            least_nm = min(least_nm, _hit_nm(p, d, normal, *_ends(coast, arc)))
    return least_nm


@kernel
def clear_nm(coast: Coast, p: Vector, d: Vector, limit_nm: float) -> float:
    """How far a ship can sail from `p` along `d`, up to `limit_nm`, before land or a gate."""
    for i in range(0, len(coast.gates), 2):
        hit = _hit_nm(p, d, cross(p, d), row(coast.gates, i), row(coast.gates, i + 1))
        limit_nm = min(limit_nm, hit)
    q, ahead, sailed_nm = p, d, 0.0
    while sailed_nm < limit_nm:
        left_nm, start = limit_nm - sailed_nm, q
        room_nm = coast.room_nm[cube_cell(q, SIDE)] if left_nm > _PIECE_NM else 0.0
        stride_nm = max(room_nm, _PIECE_NM)
        q, ahead = advance(q, ahead, min(stride_nm, left_nm))
        if room_nm < _PIECE_NM:
            limit_nm = min(limit_nm, _hit_near(coast, p, d, start, q))
        sailed_nm += stride_nm
    return limit_nm


@inlined
def in_sight(coast: Coast, p: Vector, q: Vector) -> bool:
    d, length_nm = toward(p, q)
    return clear_nm(coast, p, d, length_nm) >= length_nm


@inlined
def sea_room_nm(coast: Coast, p: Vector) -> float:
    """The distance to the coast: exact up to `REACH_NM`, and a lower bound beyond."""
    cell = cube_cell(p, SIDE)
    if coast.room_nm[cell] >= REACH_NM:
        return coast.room_nm[cell]
    face, nearest = cube_face(p), (REACH_NM / RADIUS_NM) ** 2
    (u, v), depth = on_grid(p, face), max(abs(p[0]), abs(p[1]), abs(p[2]))
    reach = 0.51 * SIDE * REACH_NM / RADIUS_NM / (depth * depth)  # cells shrink toward the edges
    for i in range(int(u - reach), int(u + reach) + 1):
        for k in range(*_listed(coast, face, i, v - reach, v + reach)):
            gap = mix(1.0, p, -1.0, foot(p, *_ends(coast, k)))
            nearest = min(nearest, dot(gap, gap))
    return RADIUS_NM * math.sqrt(nearest)
