"""The part of the observation that samples the weather, on arcs about the route ahead."""

import math

import numpy as np

from pilotage_envs.batch import Array
from pilotage_envs.jit import inlined, prefetch
from pilotage_envs.ship.dynamics import Vessel, cost_per_hour, speed_kn
from pilotage_envs.ship.fan import BOUND, Fan
from pilotage_envs.ship.helm import TRAIL, Ocean, Ship, way_of
from pilotage_envs.ship.lanes import LANES, F, U, one_at_a_time, put_in, table, two_cells, vector_in
from pilotage_envs.ship.muster import AHEAD, AT, ERROR, HOUR, LIMIT, SHIFT, SPEED, TO_GO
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
    vector,
)
from pilotage_envs.ship.wayfinding import GOAL, waypoint_at
from pilotage_envs.ship.weather import (
    Clock,
    Weather,
    between,
    cell_from,
    first_cell,
    following,
    frame_at,
    locate,
)

_OVERSHOOT = 1.25
"""A ring shows nothing if it is over this many times as far as the goal."""
LAG = 3
"""Samples that are placed, and begin to load, before the first is read."""
SLOTS = LAG + 1
PLACES = 3 * SLOTS
_FIRST, CELL_ROWS = SLOTS, SLOTS + 1
"""After a row of cells for each slot comes the first cell of the ring's frame."""

# Rows of the table of what the samples of one ring share.
_MIDDLE, _BESIDE, _CENTRE, _LATER, RING_ROWS = 0, 3, 6, 9, 10


@inlined
def aim_rings(ocean: Ocean, fan: Fan, ship: Ship, lane: int) -> None:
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
def normalise(aims: Array, work: Array) -> None:
    for first in range(0, len(aims), 2):
        for lane in range(LANES):
            aim = aims[first, lane] + F(1e-15), aims[first + 1, lane], F(0)
            put_in(work, 0, lane, normalised(aim))
        for lane in range(LANES):
            aims[first, lane], aims[first + 1, lane] = work[0, lane], work[1, lane]


@inlined
def place_ring(
    weather: Weather, fan: Fan, number: int, k: int, rows: Array, ring: Array, cells: Array
) -> None:
    """The ring of sample `k`, for the hour when the ship would be there."""
    aims, lead_nm, near = (
        fan.aims[2 * number :],
        F(fan.lead * fan.rings_nm[number]),
        fan.layout[k, 0],
    )
    for lane in range(LANES):
        p, ahead = vector_in(rows, AT, lane), vector_in(rows, AHEAD, lane)
        x, y, hours = aims[0, lane], aims[1, lane], lead_nm / rows[SPEED, lane]
        put_in(ring, _MIDDLE, lane, mix(x, ahead, y, cross(ahead, p)))
        put_in(ring, _BESIDE, lane, mix(-y, ahead, x, cross(ahead, p)))
        put_in(ring, _CENTRE, lane, mix(near, p, hours, vector_in(rows, ERROR, lane)))
        frame = frame_at(weather, rows[HOUR, lane] + hours)
        cells[_FIRST, lane], ring[_LATER, lane] = (
            first_cell(weather, frame),
            frame - np.floor(frame),
        )


@inlined
def place_sample(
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
    work, last = table(4, LANES, F), cells[(slot + SLOTS - 1) % SLOTS]
    _load_quarter(weather, last, 0)
    for lane in range(LANES):
        p = vector_in(rows, AT, lane)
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
        clock = Clock(F(0), rows[SHIFT, lane])
        row, column, _ = locate(weather, clock, work[0, lane], work[1, lane])
        cell = cell_from(weather, cells[_FIRST, lane], row + F(0.5), column + F(0.5))
        cells[slot, lane] = cell if needed_nm < rows[TO_GO, lane] else np.int32(0)


@inlined
def _load_quarter(weather: Weather, cells: Array, part: int) -> None:
    """Asked for too much at once, a processor drops the rest."""
    for lane in range(part * LANES // 4, (part + 1) * LANES // 4):
        prefetch(weather.waves, cells[lane])


@inlined
def fetch(weather: Weather, slot: int, cells: Array) -> None:
    """Replace the cells' numbers by their weather."""
    for lane in range(LANES):
        one_at_a_time()
        cells[slot, lane] = two_cells(weather.waves, cells[slot, lane])


@inlined
def read_sample(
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
        vessel, wave_m = Vessel(rows[SPEED, lane], rows[LIMIT, lane], F(0)), met[0, lane]
        knots = speed_kn(vessel, wave_m, met[1, lane])
        ratio = cost_per_hour(vessel, wave_m) * vessel.speed_kn / knots
        feature = shown * min(math.sqrt(ratio) - F(1), F(BOUND))
        out[U(row), lane] = feature if needed_nm < rows[TO_GO, lane] else F(0)
