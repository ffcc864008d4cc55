"""Loading what a step and the lookout will read for some ships, before it is needed.

Read as it goes, each load waits for the one before, and the weather has swept them all from the
cache since the last step. Nothing here changes a result.
"""

import numpy as np

from pilotage_envs.batch import Array
from pilotage_envs.jit import inlined, prefetch
from pilotage_envs.ship.coast import SIDE, WIDE, on_grid
from pilotage_envs.ship.helm import STEP_NM, TRAIL, Ocean, Ship, clock_of, freedom
from pilotage_envs.ship.lanes import LANES, F, one_at_a_time, put_in, table, vector_in
from pilotage_envs.ship.sphere import RADIUS_NM, cross, cube_cell, cube_face, mix, position, vector
from pilotage_envs.ship.weather import Clock, cell_at, locate

_SPOTS = 5
"""A ship, the end of its step, each side of that, and a step on along its course."""
_ROOM, _WAVES, _ROOM_NM, CELLS = range(_SPOTS, _SPOTS + 4)
_INSHORE_NM = 1.3 * STEP_NM
_LEAD = 3
"""Ships between asking for something and using it."""
_AT, _COURSE, _TURN, _LEG, _HOUR, _SHIFT, _ROWS = 0, 3, 6, 7, 8, 9, 10


@inlined
def _load_waypoint(ocean: Ocean, ship: Ship, waypoint: int) -> None:
    prefetch(ocean.corners.points, 9 * waypoint + 1)
    prefetch(ocean.signposts, ship.table * ocean.signposts.shape[1] + waypoint)


@inlined
def load_trail(ocean: Ocean, ship: Ship) -> None:
    """The waypoints that the lookout followed a step ago, most of which it will follow again."""
    for k in range(TRAIL):
        if ship.trail[k] < 0:
            break
        _load_waypoint(ocean, ship, ship.trail[k])


@inlined
def scout(
    ocean: Ocean, ships: Array, some: Array, max_turn: float, actions: Array, cells: Array
) -> None:
    """Fill `cells` with where each ship will read, for `load_ahead`."""
    rows = table(_ROWS, LANES, F)
    rows[:], cells[_ROOM_NM] = 1, 3 * STEP_NM
    for lane, i in enumerate(some):
        one_at_a_time()
        ship = ships[i]
        put_in(rows, _AT, lane, vector(ship.at))
        put_in(rows, _COURSE, lane, vector(ship.course))
        rows[_TURN, lane], rows[_LEG, lane] = max_turn * actions[i, 0] * freedom(ship), ship.leg_nm
        rows[_HOUR, lane], rows[_SHIFT, lane] = clock_of(ship)
        cells[_ROOM_NM, lane] = ship.room_nm
    for lane in range(LANES):
        p, course, turn = (
            vector_in(rows, _AT, lane),
            vector_in(rows, _COURSE, lane),
            rows[_TURN, lane],
        )
        sine = turn * (F(1) - F(0.155) * turn * turn)  # rough, as a wrong guess costs little
        ahead = mix(F(1) - F(0.47) * turn * sine, course, sine, cross(course, p))
        step, face = min(F(STEP_NM), rows[_LEG, lane]) * F(1 / RADIUS_NM), cube_face(p)
        q = mix(F(1), p, step, ahead)
        (u, v), (qu, qv) = on_grid(p, face), on_grid(q, face)
        ru, rv = on_grid(mix(F(1), q, F(STEP_NM / RADIUS_NM), course), face)
        cells[0, lane], cells[1, lane] = _cell(face, u, v), _cell(face, qu, qv)
        cells[2, lane], cells[3, lane] = _cell(face, qu - F(1), qv), _cell(face, qu + F(1), qv)
        cells[4, lane], cells[_ROOM, lane] = _cell(face, ru, rv), cube_cell(q, SIDE)
    for lane in range(LANES):
        p, course = vector_in(rows, _AT, lane), vector_in(rows, _COURSE, lane)
        lon, lat, _, _ = position(mix(F(1), p, F(0.4 * STEP_NM / RADIUS_NM), course), course)
        clock = Clock(rows[_HOUR, lane], rows[_SHIFT, lane])
        cells[_WAVES, lane] = cell_at(ocean.weather, locate(ocean.weather, clock, lon, lat))
    for lane in range(-2 * _LEAD, 0):
        load_ahead(ocean, ships, some, cells, lane)


@inlined
def load_ahead(ocean: Ocean, ships: Array, some: Array, cells: Array, lane: int) -> None:
    """As a ship is about to step: its weather, and the chart for those that step soon after."""
    _, columns, frames = ocean.weather.waves.shape
    if lane >= 0:
        for beside in (0, frames, columns * frames, (columns + 1) * frames):
            prefetch(ocean.weather.waves, cells[_WAVES, lane] + beside)
    later, soon = lane + 2 * _LEAD, lane + _LEAD
    if later < len(some):
        ship = ships[some[later]]
        _load_waypoint(ocean, ship, max(ship.waypoint, 0))
        _load_waypoint(ocean, ship, max(ship.trail[1], 0))
        prefetch(ocean.corners.points, 9 * max(ship.waypoint, 0) + 8)
    if later < LANES and cells[_ROOM_NM, later] < 3 * STEP_NM:
        prefetch(ocean.coast.room_nm, cells[_ROOM, later])
    if later < LANES and cells[_ROOM_NM, later] < _INSHORE_NM:
        for spot in range(_SPOTS):
            prefetch(ocean.coast.first, cells[spot, later])
    if 0 <= soon < LANES and cells[_ROOM_NM, soon] < _INSHORE_NM:
        for spot in range(_SPOTS):
            first = 6 * ocean.coast.first[np.uint32(cells[spot, soon])]
            prefetch(ocean.coast.arcs, first)
            prefetch(ocean.coast.arcs, first + 16)


@inlined
def _cell(face: int, u: float, v: float) -> int:
    u, v = np.floor(min(max(F(0), u), F(WIDE - 1))), min(max(F(0), v), F(WIDE - 1))
    cell = (F(np.int32(face)) * F(WIDE) + u) * F(WIDE) + np.floor(v)
    return np.int32(cell)  # type: ignore[return-value]
