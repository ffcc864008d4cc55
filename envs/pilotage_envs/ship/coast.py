"""The coast as exact arcs, indexed so that a whole leg is checked against it in nanoseconds."""

import math
from typing import Any, NamedTuple

import numpy as np

from pilotage_envs.batch import Array
from pilotage_envs.jit import inlined, kernel
from pilotage_envs.ship.sphere import (
    RADIUS_NM,
    Vector,
    advance,
    angle,
    cross,
    cube_cell,
    dot,
    mix,
    row,
    toward,
)

SIDE = 320
REACH_NM = 10.0
"""A cell lists every arc that comes this near to any point in it."""
MASK_PER_DEG = 8
_UNSIGNED: Any = np.uint32  # such an index spares the check for a negative one


class Coast(NamedTuple):
    vertices: Array
    """(n, 3) in single precision, good to a metre. Arc `i` joins vertices `i` and `i + 1`."""
    room_nm: Array
    """(cells,) No point of the cell is nearer to the coast than this."""
    first: Array
    """(cells + 1,) Where the cell's part of `arcs` begins."""
    arcs: Array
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
def _listed(coast: Coast, cell: int) -> tuple[int, int]:
    """The cell's range of `arcs`."""
    return _UNSIGNED(coast.first[_UNSIGNED(cell)]), _UNSIGNED(coast.first[_UNSIGNED(cell + 1)])


@inlined
def _ends(coast: Coast, listed: int) -> tuple[Vector, Vector]:
    arc = coast.arcs[listed]
    return row(coast.vertices, _UNSIGNED(arc)), row(coast.vertices, _UNSIGNED(arc + 1))


@kernel
def clear_nm(coast: Coast, p: Vector, d: Vector, limit_nm: float) -> float:
    """How far a ship can sail from `p` along `d`, up to `limit_nm`, before land or a gate."""
    normal = cross(p, d)
    for i in range(0, len(coast.gates), 2):
        hit = _hit_nm(p, d, normal, row(coast.gates, i), row(coast.gates, i + 1))
        limit_nm = min(limit_nm, hit)
    q, ahead, sailed_nm, stride_nm = p, d, 0.0, REACH_NM
    while True:  # each point answers for its reach behind it, and for its room ahead
        q, ahead = advance(q, ahead, stride_nm)
        cell, sailed_nm = cube_cell(q, SIDE), sailed_nm + stride_nm
        room_nm = coast.room_nm[cell]
        if room_nm < REACH_NM:
            for i in range(*_listed(coast, cell)):
                hit = _hit_nm(p, d, normal, *_ends(coast, i))
                limit_nm = min(limit_nm, hit)
        if not sailed_nm + max(room_nm, REACH_NM) < limit_nm:
            return limit_nm
        stride_nm = max(room_nm, REACH_NM) + REACH_NM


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
    nearest = (REACH_NM / RADIUS_NM) ** 2
    for i in range(*_listed(coast, cell)):
        a, b = _ends(coast, i)
        arc, to_p = mix(1.0, b, -1.0, a), mix(1.0, p, -1.0, a)
        share = min(max(dot(to_p, arc) / max(dot(arc, arc), 1e-30), 0.0), 1.0)
        gap = mix(1.0, to_p, -share, arc)
        nearest = min(nearest, dot(gap, gap))
    return RADIUS_NM * math.sqrt(nearest)
