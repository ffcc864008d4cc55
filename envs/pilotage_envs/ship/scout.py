"""Loading what `helm.plot` will read for some ships, all at once.

Read as it goes, each load waits for the one before, and the weather has swept them all from the
cache since the last step. Nothing here changes a result.
"""

import numpy as np

from pilotage_envs.batch import Array
from pilotage_envs.jit import inlined, prefetch
from pilotage_envs.ship.coast import SIDE, WIDE, on_grid
from pilotage_envs.ship.helm import STEP_NM, Ocean
from pilotage_envs.ship.lanes import LANES, F, put_in, table, vector_in
from pilotage_envs.ship.sphere import RADIUS_NM, cross, cube_cell, cube_face, mix, vector

_SPOTS = 5
"""From a ship to the end of its step, and a step on along its course."""


@inlined
def scout(ocean: Ocean, ships: Array, some: Array, max_turn: float, actions: Array) -> None:
    rows, cells, count = table(7, LANES, F), table(6, LANES, np.int32), 0
    rows[:] = 1
    for i in some:
        ship = ships[i]
        waypoint = max(ship.waypoint, 0)
        prefetch(ocean.corners.points, 9 * waypoint)
        prefetch(ocean.corners.points, 9 * waypoint + 8)
        prefetch(ocean.signposts, ship.table * ocean.signposts.shape[1] + waypoint)
        put_in(rows, 0, count, vector(ship.at))
        put_in(rows, 3, count, vector(ship.course))
        rows[6, count] = max_turn * actions[i, 0]
        count += ship.room_nm < 3 * STEP_NM
    for lane in range(LANES):
        p, course, turn = vector_in(rows, 0, lane), vector_in(rows, 3, lane), rows[6, lane]
        ahead = mix(F(1) - F(0.45) * turn * turn, course, F(0.9) * turn, cross(course, p))
        step, face = F(STEP_NM / RADIUS_NM), cube_face(p)
        q = mix(F(1), p, step, ahead)
        (u, v), (qu, qv) = on_grid(p, face), on_grid(q, face)
        ru, rv = on_grid(mix(F(1), q, step, course), face)
        cells[0, lane], cells[1, lane] = _cell(face, u, v), _cell(face, (u + qu) / 2, (v + qv) / 2)
        cells[2, lane], cells[3, lane] = (
            _cell(face, qu, qv),
            _cell(face, (qu + ru) / 2, (qv + rv) / 2),
        )
        cells[4, lane], cells[5, lane] = _cell(face, ru, rv), cube_cell(q, SIDE)
    for lane in range(count):
        prefetch(ocean.coast.room_nm, cells[_SPOTS, lane])
        for spot in range(_SPOTS):
            prefetch(ocean.coast.first, cells[spot, lane])
    for lane in range(count):
        for spot in range(_SPOTS):
            first = 6 * ocean.coast.first[np.uint32(cells[spot, lane])]
            prefetch(ocean.coast.arcs, first)
            prefetch(ocean.coast.arcs, first + 16)


@inlined
def _cell(face: int, u: float, v: float) -> int:
    return (face * WIDE + min(max(int(u), 0), WIDE - 1)) * WIDE + min(max(int(v), 0), WIDE - 1)
