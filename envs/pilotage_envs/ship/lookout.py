"""The observation: the weather ahead, the land nearby and the chart, all in the ship's frame."""

import math

import numpy as np

from pilotage_envs.batch import Array
from pilotage_envs.jit import inlined, kernel, prefetch
from pilotage_envs.ship.coast import MASK_PER_DEG
from pilotage_envs.ship.dynamics import Vessel, cost_per_hour, sea_at, speed_kn
from pilotage_envs.ship.fan import BOUND, CLASSIC_INSTRUMENTS, INSTRUMENTS, RAYS, Fan
from pilotage_envs.ship.helm import STEP_NM, Ocean, Ship, clock_of, freedom, way_of
from pilotage_envs.ship.lanes import LANES, F, put_in, table, vector_in
from pilotage_envs.ship.sphere import (
    Vector,
    angle,
    cross,
    dot,
    mix,
    normalised,
    position,
    toward,
    turned,
    vector,
)
from pilotage_envs.ship.wayfinding import waypoint_at
from pilotage_envs.ship.weather import Clock, Weather, cell_at, following, locate, waves_in

_RAY_NM = 1.25 * STEP_NM
_RAY_POINTS = 8
_SLOTS = 4
"""A sample is read this many, less one, after its weather began to load."""

# Rows of the table of ships.
_AT, _AHEAD, _GOAL, _START, _ERROR, _HOUR, _SHIFT, _SPEED, _LIMIT = 0, 3, 6, 9, 12, 15, 16, 17, 18
_TO_GO, _LEG, _FREEDOM, _BLOCKED, _INSHORE, _ROWS = range(19, 25)


@kernel
def observe(ocean: Ocean, fan: Fan, ships: Array, which: Array, out: Array) -> None:
    """Write the rows `which` of `out`."""
    rows, readings = table(_ROWS, F), table(INSTRUMENTS, F)
    cells, places = table(_SLOTS, np.int32), table(12, F)  # three rows of places a slot
    points, rings = len(fan.layout), len(fan.rings_nm)
    rows[:] = 1  # lanes that no ship takes are worked out too
    for first in range(0, len(which), LANES):
        some = which[first : first + LANES]
        for lane, i in enumerate(some):
            _take_in(fan, ships[i], rows, lane)
            _aim_rings(ocean, fan, ships[i], lane)
        for k in range(points + _SLOTS - 1):
            if k < points:
                _place_sample(ocean.weather, fan, k, rows, cells, places)
            due = k - _SLOTS + 1
            if due >= 0:
                _read_sample(ocean.weather, fan, due, rows, cells, places, readings)
                each = 1 + fan.classic
                _write(readings, 0, each, some, out, each * due)
        _read_instruments(ocean.weather, fan, rows, readings)
        if fan.classic:
            _write(readings, *CLASSIC_INSTRUMENTS, some, out, 2 * points)
            continue
        _write(readings, 0, INSTRUMENTS, some, out, points + rings + len(RAYS))
        _sound_land(fan, rows, readings)
        _write(readings, 0, len(RAYS), some, out, points + rings)
        for lane, i in enumerate(some):
            for ring in range(rings):  # how far the route bends
                out[i, points + ring] = 2 * fan.aims[2 * ring + 1, lane]


@inlined
def _write(readings: Array, first: int, end: int, some: Array, out: Array, column: int) -> None:
    for k in range(end - first):
        for lane in range(len(some)):
            out[np.uint64(some[lane]), np.uint64(column + k)] = readings[np.uint64(first + k), lane]


@inlined
def _take_in(fan: Fan, ship: Ship, rows: Array, lane: int) -> None:
    p, ahead, error = vector(ship.at), vector(ship.course), (0.0, 0.0, 0.0)
    if fan.classic:
        ahead = toward(p, (0.0, 0.0, 1.0))[0]
    if fan.error_per_hour:  # each day's forecast errs in a direction of its own
        d = toward(p, (0.0, 0.0, 1.0))[0]
        d = turned(p, d, 1000 * ship.depart_hour * (1 + ship.hours // 24))
        error = mix(fan.error_per_hour, d, 0.0, d)
    put_in(rows, _AT, lane, p)
    put_in(rows, _AHEAD, lane, ahead)
    put_in(rows, _GOAL, lane, vector(ship.goal))
    put_in(rows, _START, lane, vector(ship.start))
    put_in(rows, _ERROR, lane, error)
    rows[_HOUR, lane], rows[_SHIFT, lane] = clock_of(ship)
    rows[_SPEED, lane], rows[_LIMIT, lane] = ship.speed_kn, ship.wave_limit_m
    rows[_TO_GO, lane], rows[_LEG, lane] = ship.to_go_nm, ship.leg_nm
    rows[_FREEDOM, lane] = free = freedom(ship) if fan.charted else 1.0
    rows[_BLOCKED, lane] = ship.blocked > 0
    rows[_INSHORE, lane] = fan.shows_land & (ship.room_nm < _RAY_NM) & (free > 0)


@inlined
def _aim_rings(ocean: Ocean, fan: Fan, ship: Ship, lane: int) -> None:
    """Centre each ring on where the chart's route will be."""
    way, ahead = way_of(ocean, ship), vector(ship.course)
    abeam = cross(ahead, vector(ship.at))
    waypoint, a, a_nm = -1 if fan.classic else ship.waypoint, vector(ship.at), 0.0
    b, b_nm = waypoint_at(ocean.corners, way, waypoint)[0], ship.leg_nm
    x, y = 1.0, 0.0
    for ring in range(len(fan.rings_nm)):
        range_nm = fan.rings_nm[ring]
        while b_nm < range_nm and waypoint >= 0:
            waypoint, a, a_nm = way.signposts[waypoint].next, b, b_nm
            b, beyond_nm = waypoint_at(ocean.corners, way, waypoint)
            b_nm = ship.to_go_nm - beyond_nm
        if a_nm > 0:
            share = min((range_nm - a_nm) / max(b_nm - a_nm, 1e-3), 1.0)
            centre = mix(1 - share, a, share, b)
            x, y, _ = normalised((dot(centre, ahead) + 1e-12, dot(centre, abeam), 0.0))
        fan.aims[2 * ring, lane], fan.aims[2 * ring + 1, lane] = x, y


@inlined
def _place_sample(
    weather: Weather, fan: Fan, k: int, rows: Array, cells: Array, places: Array
) -> None:
    """Find a sample's cell, for the hour when the ship would be there, and start loading it."""
    ring, slot = np.uint64(fan.ring_of[k]), k & _SLOTS - 1
    near, far, cosine, sine = fan.layout[k, 0], fan.layout[k, 1], fan.layout[k, 2], fan.layout[k, 3]
    aims, lead_nm = fan.aims[2 * np.int64(ring) :], F(fan.lead * fan.rings_nm[ring])
    for lane in range(LANES):
        p, ahead = vector_in(rows, _AT, lane), vector_in(rows, _AHEAD, lane)
        x, y, hours = aims[0, lane], aims[1, lane], lead_nm / rows[_SPEED, lane]
        d = mix(x * cosine - y * sine, ahead, x * sine + y * cosine, cross(ahead, p))
        there = mix(F(1), mix(near, p, far, d), hours, vector_in(rows, _ERROR, lane))
        lon, lat, east, north = position(there, mix(near, d, -far, p))
        then = Clock(rows[_HOUR, lane] + hours, rows[_SHIFT, lane])
        row, column, frame = locate(weather, then, lon, lat)
        cells[slot, lane] = cell_at(weather, (row + F(0.5), column + F(0.5), frame))
        put_in(places, 3 * slot, lane, (east, north, frame - np.floor(frame)))
    for lane in range(LANES):
        prefetch(weather.waves, cells[slot, lane])


@inlined
def _read_sample(
    weather: Weather, fan: Fan, k: int, rows: Array, cells: Array, places: Array, out: Array
) -> None:
    """How much dearer than in a calm a mile outward is there, as √ratio - 1; or just the waves."""
    slot, shown = k & _SLOTS - 1, F(fan.shows_weather)
    if fan.classic:
        for lane in range(LANES):
            wave_m, east, north = waves_in(weather, cells[slot, lane], places[3 * slot + 2, lane])
            out[0, lane] = shown * wave_m * F(0.25)
            out[1, lane] = shown * angle(east, north) * F(1 / math.pi)
        return
    needed_nm = F(fan.rings_nm[fan.ring_of[k]] / 1.25)
    for lane in range(LANES):
        east, north, later = vector_in(places, 3 * slot, lane)
        wave_m, run_east, run_north = waves_in(weather, cells[slot, lane], later)
        vessel = Vessel(rows[_SPEED, lane], rows[_LIMIT, lane], F(0))
        knots = speed_kn(vessel, wave_m, following(east, north, run_east, run_north))
        ratio = cost_per_hour(vessel, wave_m) * vessel.speed_kn / knots
        feature = shown * min(math.sqrt(ratio) - F(1), F(BOUND))
        out[0, lane] = feature * F(needed_nm < rows[_TO_GO, lane])


@inlined
def _has_land(mask: Array, lon: float, lat: float, needed: float) -> float:
    rows, columns = F(180 * MASK_PER_DEG), F(360 * MASK_PER_DEG)
    row = min(max(F(0), np.floor((lat + F(90)) * F(MASK_PER_DEG))), rows - F(1))
    column = np.floor((lon + F(180)) * F(MASK_PER_DEG))
    column -= columns * np.floor((column + F(0.5)) * (F(1) / columns))
    cell = np.int32(needed * (row * columns + min(max(F(0), column), columns - F(1))))
    word, bit = np.uint32(mask[np.uint32(cell >> 5)]), np.uint32(cell & 31)
    return needed * F(np.int32(np.uint32(word >> bit) & 1))


@inlined
def _sound_land(fan: Fan, rows: Array, out: Array) -> None:
    """How near land is along each ray: 0 if a step and a quarter is clear, up to 1."""
    frame, north_deg = table(5, F), F(_RAY_NM / _RAY_POINTS / 60)
    for lane in range(LANES):
        p: Vector = vector_in(rows, _AT, lane)
        lon, lat, east, north = position(p, vector_in(rows, _AHEAD, lane))
        east_deg = north_deg / math.sqrt(max(F(0.0025), F(1) - p[2] * p[2]))
        frame[0, lane], frame[1, lane] = lon, lat
        put_in(frame, 2, lane, (east, north, east_deg))
    for ray, (cosine, sine) in enumerate(RAYS):
        out[ray] = 0
        for k in range(_RAY_POINTS, 0, -1):
            ahead, abeam, nearness = F(k * cosine), F(k * sine), F(1 - (k - 1) / _RAY_POINTS)
            for lane in range(LANES):
                east, north, east_deg = vector_in(frame, 2, lane)
                lon = frame[0, lane] + east_deg * (ahead * east + abeam * north)
                lat = frame[1, lane] + north_deg * (ahead * north - abeam * east)
                land = _has_land(fan.mask, lon, lat, rows[_INSHORE, lane])
                out[ray, lane] = max(out[ray, lane], land * nearness)


@inlined
def _read_instruments(weather: Weather, fan: Fan, rows: Array, out: Array) -> None:
    size, senses = F(1 if fan.classic else 0.5), F(fan.shows_land)
    for lane in range(LANES):
        p, ahead = vector_in(rows, _AT, lane), vector_in(rows, _AHEAD, lane)
        clock, to_go_nm = Clock(rows[_HOUR, lane], rows[_SHIFT, lane]), rows[_TO_GO, lane]
        wave_m, run_ahead, run_abeam = sea_at(weather, clock, p, ahead)
        direct, direct_nm = toward(p, vector_in(rows, _GOAL, lane))
        _, _, east, north = position(p, direct)
        sea = wave_m * F(0.25)
        put_in(out, 0, lane, (sea, sea * run_ahead, sea * run_abeam))
        out[3, lane] = min(math.sqrt(to_go_nm * F(1 / 4000)), F(BOUND))
        out[4, lane] = direct_nm * F(1 / 10_800)
        out[5, lane] = toward(p, vector_in(rows, _START, lane))[1] * F(1 / 10_800)
        out[6, lane], out[7, lane] = size * east, size * north  # of the goal's true bearing
        out[8, lane] = F(0.5) * dot(direct, cross(ahead, p))
        out[9, lane] = F(300) / (F(300) + rows[_LEG, lane])
        out[10, lane] = F(600) / (F(600) + to_go_nm)
        out[11, lane] = senses * (F(1) - rows[_FREEDOM, lane])
        out[12, lane] = senses * rows[_BLOCKED, lane]
        out[13, lane] = min(F(14) / rows[_SPEED, lane] - F(1), F(BOUND))
