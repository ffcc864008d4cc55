"""The observation: the weather ahead, the land nearby and the chart, all in the ship's frame."""

import math

import numpy as np

from pilotage_envs.batch import Array
from pilotage_envs.jit import inlined, kernel, prefetch
from pilotage_envs.ship.fan import BOUND, CLASSIC_INSTRUMENTS, INSTRUMENTS, RAYS, Fan
from pilotage_envs.ship.helm import Ocean
from pilotage_envs.ship.lanes import LANES, F, U, one_at_a_time, put_in, table, vector_in
from pilotage_envs.ship.muster import (
    AHEAD,
    AT,
    BLOCKED,
    BOUND_FOR,
    FREEDOM,
    HOUR,
    INSHORE,
    LEG,
    ROWS,
    SHIFT,
    SPEED,
    START,
    TO_GO,
    take_in,
)
from pilotage_envs.ship.rings import (
    CELL_ROWS,
    LAG,
    PLACES,
    RING_ROWS,
    SLOTS,
    aim_rings,
    fetch,
    normalise,
    place_ring,
    place_sample,
    read_sample,
)
from pilotage_envs.ship.scout import load_trail
from pilotage_envs.ship.soundings import PROBE_DEG, mask_cell, sound_land
from pilotage_envs.ship.sphere import cross, dot, position, toward
from pilotage_envs.ship.weather import Clock, Weather, following, locate, waves_in_lanes

_TRAIL_LEAD = 3
"""Ships between loading a trail and following it."""
_HELD = 12
"""Readings that are gathered before they are written, side by side, for each ship."""


@kernel
def observe(ocean: Ocean, fan: Fan, ships: Array, which: Array, out: Array) -> None:
    """Write the rows `which` of `out`."""
    rows, readings, frame = table(ROWS, LANES, F), table(INSTRUMENTS, LANES, F), table(5, LANES, F)
    cells, places = table(CELL_ROWS, LANES, np.int32), table(PLACES, LANES, F)
    points, rings, ring = len(fan.layout), len(fan.rings_nm), table(RING_ROWS, LANES, F)
    rows[:], cells[:] = 1, 0  # lanes that no ship takes are worked out too
    for first in range(0, len(which), LANES):
        some = which[first : first + LANES]
        for lane, i in enumerate(some):
            take_in(fan, ships[i], rows, lane)
            if first + lane + _TRAIL_LEAD < len(which):
                load_trail(ocean, ships[which[first + lane + _TRAIL_LEAD]])
            for column in range(0, points + 32, 16):
                prefetch(out, i * out.shape[1] + column)
            aim_rings(ocean, fan, ships[i], lane)
        normalise(fan.aims, readings)
        held, each = 0, 1 + fan.classic
        for k in range(points + LAG):
            if k < points:
                if k == 0 or fan.ring_of[k] != fan.ring_of[k - 1]:
                    place_ring(ocean.weather, fan, fan.ring_of[k], k, rows, ring, cells)
                place_sample(ocean.weather, fan, k, k % SLOTS, rows, ring, cells, places)
            if k >= LAG:
                due = k - LAG
                fetch(ocean.weather, due % SLOTS, cells)
                read_sample(fan, due, due % SLOTS, rows, cells, places, readings, held)
                held += each
                if held == _HELD:
                    _write(readings, 0, _HELD, some, out, each * (due + 1) - _HELD)
                    held = 0
        _write(readings, 0, held, some, out, each * points - held)
        _read_instruments(ocean.weather, fan, rows, readings, frame)
        if fan.classic:
            _write(readings, *CLASSIC_INSTRUMENTS, some, out, 2 * points)
            continue
        for lane in range(LANES):
            prefetch(fan.mask, mask_cell(frame[0, lane], frame[1, lane]) >> 5)
        _write(readings, 0, INSTRUMENTS, some, out, points + rings + len(RAYS))
        for lane, i in enumerate(some):
            for k in range(rings):  # how far the route bends
                one_at_a_time()
                out[U(i), U(points + k)] = 2 * fan.aims[U(2 * k + 1), lane]
            for k in range(len(RAYS)):
                out[U(i), U(points + rings + k)] = 0
            if rows[INSHORE, lane]:
                sound_land(fan.mask, frame, lane, out[i, points + rings :])


@inlined
def _write(readings: Array, first: int, end: int, some: Array, out: Array, column: int) -> None:
    for lane, i in enumerate(some):
        for k in range(end - first):
            one_at_a_time()
            out[U(i), U(column + k)] = readings[U(first + k), lane]


@inlined
def _read_instruments(weather: Weather, fan: Fan, rows: Array, out: Array, frame: Array) -> None:
    """`frame` gets each ship's place and course in degrees, for `sound_land`."""
    size, senses = F(1 if fan.classic else 0.5), F(fan.shows_land)
    for lane in range(LANES):
        lon, lat, east, north = position(vector_in(rows, AT, lane), vector_in(rows, AHEAD, lane))
        frame[0, lane], frame[1, lane], frame[2, lane], frame[3, lane] = lon, lat, east, north
        clock = Clock(rows[HOUR, lane], rows[SHIFT, lane])
        put_in(out, 0, lane, locate(weather, clock, lon, lat))
    waves_in_lanes(weather, out)
    for lane in range(LANES):
        wave_m, run_east, run_north = vector_in(out, 0, lane)
        east, north, sea = frame[2, lane], frame[3, lane], wave_m * F(0.25)
        run_ahead = following(east, north, run_east, run_north)
        run_abeam = following(north, -east, run_east, run_north)
        put_in(out, 0, lane, (sea, sea * run_ahead, sea * run_abeam))
    for lane in range(LANES):
        p, ahead = vector_in(rows, AT, lane), vector_in(rows, AHEAD, lane)
        to_go_nm = rows[TO_GO, lane]
        direct, direct_nm = toward(p, vector_in(rows, BOUND_FOR, lane))
        _, _, east, north = position(p, direct)
        frame[4, lane] = F(PROBE_DEG) / math.sqrt(max(F(0.0025), F(1) - p[2] * p[2]))
        out[3, lane] = min(math.sqrt(to_go_nm * F(1 / 4000)), F(BOUND))
        out[4, lane] = direct_nm * F(1 / 10_800)
        out[5, lane] = toward(p, vector_in(rows, START, lane))[1] * F(1 / 10_800)
        out[6, lane], out[7, lane] = size * east, size * north  # of the goal's true bearing
        out[8, lane] = F(0.5) * dot(direct, cross(ahead, p))
        out[9, lane] = F(300) / (F(300) + rows[LEG, lane])
        out[10, lane] = F(600) / (F(600) + to_go_nm)
        out[11, lane] = senses * (F(1) - rows[FREEDOM, lane])
        out[12, lane] = senses * rows[BLOCKED, lane]
        out[13, lane] = min(F(14) / rows[SPEED, lane] - F(1), F(BOUND))
