"""The headlands of the coast, and which see which. Shortest sea routes turn only at these."""

import math
from typing import NamedTuple

from pilotage_envs.batch import Array
from pilotage_envs.jit import inlined, kernel
from pilotage_envs.ship.coast import Coast, clear_nm, in_sight
from pilotage_envs.ship.sphere import (
    RADIUS_NM,
    Vector,
    angle,
    cross,
    cube_cell,
    dot,
    mix,
    nudge,
    row,
    turned,
)

SIDE = 40
_RAY_SPACING = math.radians(1.5)
_STRIDE_NM = 50.0
CLOSE_NM = 180.0
NEAR = math.cos(25.0 / RADIUS_NM)


class Corners(NamedTuple):
    points: Array
    """(n, 9) Each corner, then the normals of the coast before and after it, toward the land."""
    first: Array
    """(cells + 1,) Where the cell's part of `seen` begins."""
    seen: Array
    """The corners that a route from somewhere in the cell may turn at first. Those that may be
    within `CLOSE_NM` lead, and each lot is in the order of the coast, which is that of memory."""
    least_nm: Array
    """For each of `seen`, a distance that no point of the cell is within."""


@inlined
def normals(points: Array, i: int) -> tuple[Vector, Vector]:
    return (points[i, 3], points[i, 4], points[i, 5]), (points[i, 6], points[i, 7], points[i, 8])


@inlined
def grazes(points: Array, i: int, p: Vector) -> bool:
    """Whether the line from `p` passes corner `i` with all its land on one side."""
    before, after = normals(points, i)
    return dot(before, p) * dot(after, p) <= 1e-13


@inlined
def may_turn_at(points: Array, i: int, p: Vector) -> bool:
    """A ship inside the corners' margin grazes none of them, so any near one will do."""
    return grazes(points, i, p) | (dot(row(points, i), p) > NEAR)


@inlined
def _note(out: Array, count: int, a: int, b: int) -> int:
    """Write a row if it fits, and count it."""
    if count < len(out):
        out[count, 0], out[count, 1] = a, b
    return count + 1


@kernel
def sightings(coast: Coast, points: Array, marks: Array, out: Array) -> int:
    """Write (cell, corner) rows to `out` as far as they fit, and return how many there are.

    A corner's cells are those that lines grazing it cross, with some to spare on each side.
    `marks` is scratch, with room for each cell.
    """
    marks[:], count = -1, 0
    for i in range(len(points)):
        corner = row(points, i)
        before, after = normals(points, i)
        along, onward = cross(before, corner), cross(after, corner)
        turn = angle(dot(cross(along, onward), corner), dot(along, onward))
        rays = int(turn / _RAY_SPACING) + 2
        marks[cube_cell(corner, SIDE)], count = i, _note(out, count, cube_cell(corner, SIDE), i)
        for ray in range(2 * rays):
            d = turned(corner, along, math.pi * (ray % 2) - turn * (ray // 2) / (rays - 1))
            p, side = corner, cross(d, corner)
            for _ in range(int(clear_nm(coast, p, d, math.pi * RADIUS_NM) / _STRIDE_NM) + 2):
                for offset in (-1.0, 1.0):
                    cell = cube_cell(mix(1.0, p, offset * 35.0 / RADIUS_NM, side), SIDE)
                    if marks[cell] != i:
                        marks[cell], count = i, _note(out, count, cell, i)
                p, d = nudge(p, d, _STRIDE_NM)
    return count


@kernel
def links(coast: Coast, corners: Corners, out: Array) -> int:
    """Write the pairs of corners that a taut route can join to `out`, like `sightings`."""
    points, count = corners.points, 0
    for i in range(len(points)):
        p = row(points, i)
        cell = cube_cell(p, SIDE)
        for k in range(corners.first[cell], corners.first[cell + 1]):
            j = corners.seen[k]
            q = row(points, j)
            if j > i and grazes(points, i, q) and grazes(points, j, p) and in_sight(coast, p, q):
                count = _note(out, count, i, j)
    return count
