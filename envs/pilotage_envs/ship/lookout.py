"""The observation: the weather ahead, the land nearby and the chart, all in the ship's frame."""

import math

import numpy as np

from pilotage_envs.batch import Array
from pilotage_envs.jit import inlined, kernel, prefetch
from pilotage_envs.ship.coast import MASK_PER_DEG
from pilotage_envs.ship.dynamics import Vessel, cost_per_hour, speed_kn
from pilotage_envs.ship.fan import BOUND, CLASSIC_INSTRUMENTS, INSTRUMENTS, RAYS, Fan
from pilotage_envs.ship.helm import STEP_NM, TRAIL, Ocean, Ship, clock_of, freedom, way_of
from pilotage_envs.ship.lanes import LANES, F, U, one_at_a_time, put_in, table, two_cells, vector_in
from pilotage_envs.ship.scout import load_trail
from pilotage_envs.ship.sphere import (
    angle,
    cross,
    dot,
    from_axis,
    heading_parts,
    latitude,
    longitude,
    mix,
    normalised,
    position,
    toward,
    turned,
    vector,
)
from pilotage_envs.ship.wayfinding import GOAL, waypoint_at
from pilotage_envs.ship.weather import (
    Clock,
    Weather,
    between,
    cell_at,
    following,
    frame_at,
    locate,
    waves_in_lanes,
)

_RAY_NM = 1.25 * STEP_NM
_RAY_POINTS = 8
_PROBE_DEG = _RAY_NM / _RAY_POINTS / 60
_PROBES = len(RAYS) * _RAY_POINTS
_STEPS = np.array(
    [[k * ray[axis] for ray in RAYS for k in range(1, _RAY_POINTS + 1)] for axis in range(2)], F
)
"""Where land is looked for: steps ahead and abeam, ray by ray."""
_NEARNESS = np.array([found.bit_length() / _RAY_POINTS for found in range(1 << _RAY_POINTS)], F)
"""By the probes of a ray that found land, of which the nearest is the highest bit."""
_OVERSHOOT = 1.25
"""A ring shows nothing if it is over this many times as far as the goal."""
_LAG = 3
"""Samples that are placed, and begin to load, before the first is read."""
_TRAIL_LEAD = 3
"""Ships between loading a trail and following it."""
_SLOTS = _LAG + 1
_PLACES = 3 * _SLOTS
_HELD = 12
"""Readings that are gathered before they are written, side by side, for each ship."""

# Rows of the table of ships.
_AT, _AHEAD, _GOAL, _START, _ERROR, _HOUR, _SHIFT, _SPEED, _LIMIT = 0, 3, 6, 9, 12, 15, 16, 17, 18
_TO_GO, _LEG, _FREEDOM, _BLOCKED, _INSHORE, _ROWS = range(19, 25)
# And of what the samples of one ring share.
_MIDDLE, _BESIDE, _CENTRE, _FRAME, _LATER, _RING_ROWS = 0, 3, 6, 9, 10, 11


@kernel
def observe(ocean: Ocean, fan: Fan, ships: Array, which: Array, out: Array) -> None:
    """Write the rows `which` of `out`."""
    rows, readings, frame = table(_ROWS, LANES, F), table(INSTRUMENTS, LANES, F), table(5, LANES, F)
    cells, places = table(_SLOTS, LANES, np.int32), table(_PLACES, LANES, F)
    points, rings, ring = len(fan.layout), len(fan.rings_nm), table(_RING_ROWS, LANES, F)
    rows[:], cells[:] = 1, 0  # lanes that no ship takes are worked out too
    for first in range(0, len(which), LANES):
        some = which[first : first + LANES]
        for lane, i in enumerate(some):
            _take_in(fan, ships[i], rows, lane)
            if first + lane + _TRAIL_LEAD < len(which):
                load_trail(ocean, ships[which[first + lane + _TRAIL_LEAD]])
            for column in range(0, points + 32, 16):
                prefetch(out, i * out.shape[1] + column)
            _aim_rings(ocean, fan, ships[i], lane)
        _normalise(fan.aims, readings)
        held, each = 0, 1 + fan.classic
        for k in range(points + _LAG):
            if k < points:
                if k == 0 or fan.ring_of[k] != fan.ring_of[k - 1]:
                    _place_ring(ocean.weather, fan, fan.ring_of[k], k, rows, ring)
                _place_sample(ocean.weather, fan, k, k % _SLOTS, rows, ring, cells, places)
            if k >= _LAG:
                due = k - _LAG
                _fetch(ocean.weather, due % _SLOTS, cells)
                _read_sample(fan, due, due % _SLOTS, rows, cells, places, readings, held)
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
            prefetch(fan.mask, _mask_cell(frame[0, lane], frame[1, lane]) >> 5)
        _write(readings, 0, INSTRUMENTS, some, out, points + rings + len(RAYS))
        for lane, i in enumerate(some):
            for k in range(rings):  # how far the route bends
                one_at_a_time()
                out[U(i), U(points + k)] = 2 * fan.aims[U(2 * k + 1), lane]
            for k in range(len(RAYS)):
                out[U(i), U(points + rings + k)] = 0
            if rows[_INSHORE, lane]:
                _sound_land(fan.mask, frame, lane, out[i, points + rings :])


@inlined
def _write(readings: Array, first: int, end: int, some: Array, out: Array, column: int) -> None:
    for lane, i in enumerate(some):
        for k in range(end - first):
            one_at_a_time()
            out[U(i), U(column + k)] = readings[U(first + k), lane]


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
    x, y, seen = 1.0, 0.0, 1
    ship.trail[0] = waypoint
    for ring in range(len(fan.rings_nm)):
        range_nm = fan.rings_nm[ring]
        while b_nm < range_nm and waypoint >= 0:
            waypoint, a, a_nm = way.signposts[waypoint].next, b, b_nm
            b, beyond_nm = waypoint_at(ocean.corners, way, waypoint)
            b_nm = ship.to_go_nm - beyond_nm
            ship.trail[U(seen)], seen = waypoint, min(seen + 1, TRAIL - 1)
        if a_nm > 0:
            share = min((range_nm - a_nm) / max(b_nm - a_nm, 1e-3), 1.0)
            centre = mix(1 - share, a, share, b)
            x, y = dot(centre, ahead), dot(centre, abeam)
        fan.aims[2 * ring, lane], fan.aims[2 * ring + 1, lane] = x, y
    ship.trail[U(seen)] = GOAL


@inlined
def _normalise(aims: Array, work: Array) -> None:
    for first in range(0, len(aims), 2):
        for lane in range(LANES):
            aim = aims[first, lane] + F(1e-15), aims[first + 1, lane], F(0)
            put_in(work, 0, lane, normalised(aim))
        for lane in range(LANES):
            aims[first, lane], aims[first + 1, lane] = work[0, lane], work[1, lane]


@inlined
def _place_ring(weather: Weather, fan: Fan, number: int, k: int, rows: Array, ring: Array) -> None:
    """The ring of sample `k`, for the hour when the ship would be there."""
    aims, lead_nm, near = (
        fan.aims[2 * number :],
        F(fan.lead * fan.rings_nm[number]),
        fan.layout[k, 0],
    )
    for lane in range(LANES):
        p, ahead = vector_in(rows, _AT, lane), vector_in(rows, _AHEAD, lane)
        x, y, hours = aims[0, lane], aims[1, lane], lead_nm / rows[_SPEED, lane]
        put_in(ring, _MIDDLE, lane, mix(x, ahead, y, cross(ahead, p)))
        put_in(ring, _BESIDE, lane, mix(-y, ahead, x, cross(ahead, p)))
        put_in(ring, _CENTRE, lane, mix(near, p, hours, vector_in(rows, _ERROR, lane)))
        frame = frame_at(weather, rows[_HOUR, lane] + hours)
        ring[_FRAME, lane], ring[_LATER, lane] = frame, frame - np.floor(frame)


@inlined
def _place_sample(
    weather: Weather,
    fan: Fan,
    k: int,
    slot: int,
    rows: Array,
    ring: Array,
    cells: Array,
    places: Array,
) -> None:
    """Find a sample's cell, and meanwhile start loading the last one's."""
    near, far, cosine, sine = fan.layout[k, 0], fan.layout[k, 1], fan.layout[k, 2], fan.layout[k, 3]
    needed_nm = F(-1 if fan.classic else fan.rings_nm[fan.ring_of[k]] / _OVERSHOOT)
    # In short loops, so that the processor has several turns of each in hand at once.
    work, last = table(4, LANES, F), cells[(slot + _SLOTS - 1) % _SLOTS]
    _load_quarter(weather, last, 0)
    for lane in range(LANES):
        p = vector_in(rows, _AT, lane)
        d = mix(cosine, vector_in(ring, _MIDDLE, lane), sine, vector_in(ring, _BESIDE, lane))
        there = mix(F(1), vector_in(ring, _CENTRE, lane), far, d)
        east, north = heading_parts(p, d)  # the east part is the same all along a great circle
        put_in(places, 3 * slot, lane, (east, near * north - far * p[2], ring[_LATER, lane]))
        put_in(work, 0, lane, there)
        work[3, lane] = from_axis(there)
    if fan.error_per_hour:
        for lane in range(LANES):
            there = normalised(vector_in(work, 0, lane))
            put_in(work, 0, lane, there)
            work[3, lane] = from_axis(there)
    _load_quarter(weather, last, 1)
    for lane in range(LANES):
        work[0, lane] = longitude(vector_in(work, 0, lane), work[3, lane])
    _load_quarter(weather, last, 2)
    for lane in range(LANES):
        work[1, lane] = latitude(vector_in(work, 0, lane), work[3, lane])
    _load_quarter(weather, last, 3)
    for lane in range(LANES):
        clock = Clock(F(0), rows[_SHIFT, lane])
        row, column, _ = locate(weather, clock, work[0, lane], work[1, lane])
        cell = cell_at(weather, (row + F(0.5), column + F(0.5), ring[_FRAME, lane]))
        cells[slot, lane] = cell if needed_nm < rows[_TO_GO, lane] else np.int32(0)


@inlined
def _load_quarter(weather: Weather, cells: Array, part: int) -> None:
    """Asked for too much at once, a processor drops the rest."""
    for lane in range(part * LANES // 4, (part + 1) * LANES // 4):
        prefetch(weather.waves, cells[lane])


@inlined
def _fetch(weather: Weather, slot: int, cells: Array) -> None:
    """Replace the cells' numbers by their weather."""
    for lane in range(LANES):
        one_at_a_time()
        cells[slot, lane] = two_cells(weather.waves, cells[slot, lane])


@inlined
def _read_sample(
    fan: Fan, k: int, slot: int, rows: Array, cells: Array, places: Array, out: Array, row: int
) -> None:
    """How much dearer than in a calm a mile outward is there, as √ratio - 1; or just the waves."""
    shown = F(fan.shows_weather)
    if fan.classic:
        for lane in range(LANES):
            wave_m, east, north = between(cells[slot, lane], places[3 * slot + 2, lane])
            out[row, lane] = shown * wave_m * F(0.25)
            out[row + 1, lane] = shown * angle(east, north) * F(1 / math.pi)
        return
    needed_nm, met = F(fan.rings_nm[fan.ring_of[k]] / _OVERSHOOT), table(2, LANES, F)
    for lane in range(LANES):
        east, north, later = vector_in(places, 3 * slot, lane)
        wave_m, run_east, run_north = between(cells[slot, lane], later)
        met[0, lane], met[1, lane] = wave_m, following(east, north, run_east, run_north)
    for lane in range(LANES):
        vessel, wave_m = Vessel(rows[_SPEED, lane], rows[_LIMIT, lane], F(0)), met[0, lane]
        knots = speed_kn(vessel, wave_m, met[1, lane])
        ratio = cost_per_hour(vessel, wave_m) * vessel.speed_kn / knots
        feature = shown * min(math.sqrt(ratio) - F(1), F(BOUND))
        out[U(row), lane] = feature if needed_nm < rows[_TO_GO, lane] else F(0)


@inlined
def _mask_cell(lon: float, lat: float) -> int:
    rows, columns = F(180 * MASK_PER_DEG), F(360 * MASK_PER_DEG)
    row = min(max(F(0), np.floor((lat + F(90)) * F(MASK_PER_DEG))), rows - F(1))
    column = np.floor((lon + F(180)) * F(MASK_PER_DEG))
    column -= columns * np.floor((column + F(0.5)) * (F(1) / columns))
    column = min(max(F(0), column), columns - F(1))
    cell = F(32) * (np.floor(column * F(1 / 32)) * (rows - F(1)) + row) + column
    return np.int32(cell)  # type: ignore[return-value]


@inlined
def _sound_land(mask: Array, frame: Array, lane: int, out: Array) -> None:
    """How near land is along each ray: 0 if a step and a quarter is clear, up to 1."""
    cells, (east, north, east_deg) = table(1, _PROBES, np.int32)[0], vector_in(frame, 2, lane)
    lon, lat = frame[0, lane], frame[1, lane]
    for k in range(_PROBES):
        ahead, abeam = _STEPS[0, k], _STEPS[1, k]
        cells[k] = _mask_cell(
            lon + east_deg * (ahead * east + abeam * north),
            lat + F(_PROBE_DEG) * (ahead * north - abeam * east),
        )
    for ray in range(len(RAYS)):
        found = 0
        for k in range(_RAY_POINTS):
            one_at_a_time()
            cell = np.uint32(cells[_RAY_POINTS * ray + k])
            found = 2 * found + (mask[np.uint32(cell >> 5)] >> (cell & 31) & 1)
        out[ray] = _NEARNESS[np.uint8(found)]


@inlined
def _read_instruments(weather: Weather, fan: Fan, rows: Array, out: Array, frame: Array) -> None:
    """`frame` gets each ship's place and course in degrees, for `_sound_land`."""
    size, senses = F(1 if fan.classic else 0.5), F(fan.shows_land)
    for lane in range(LANES):
        lon, lat, east, north = position(vector_in(rows, _AT, lane), vector_in(rows, _AHEAD, lane))
        frame[0, lane], frame[1, lane], frame[2, lane], frame[3, lane] = lon, lat, east, north
        clock = Clock(rows[_HOUR, lane], rows[_SHIFT, lane])
        put_in(out, 0, lane, locate(weather, clock, lon, lat))
    waves_in_lanes(weather, out)
    for lane in range(LANES):
        wave_m, run_east, run_north = vector_in(out, 0, lane)
        east, north, sea = frame[2, lane], frame[3, lane], wave_m * F(0.25)
        run_ahead = following(east, north, run_east, run_north)
        run_abeam = following(north, -east, run_east, run_north)
        put_in(out, 0, lane, (sea, sea * run_ahead, sea * run_abeam))
    for lane in range(LANES):
        p, ahead = vector_in(rows, _AT, lane), vector_in(rows, _AHEAD, lane)
        to_go_nm = rows[_TO_GO, lane]
        direct, direct_nm = toward(p, vector_in(rows, _GOAL, lane))
        _, _, east, north = position(p, direct)
        frame[4, lane] = F(_PROBE_DEG) / math.sqrt(max(F(0.0025), F(1) - p[2] * p[2]))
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
