"""The observation: the weather ahead, the land nearby and the chart, all in the ship's frame."""

import math
from typing import Any, NamedTuple

import numpy as np

from pilotage_envs.batch import Array
from pilotage_envs.jit import inlined, kernel, prefetch
from pilotage_envs.ship.coast import MASK_PER_DEG
from pilotage_envs.ship.dynamics import conditions, cost_per_hour, speed_kn
from pilotage_envs.ship.helm import STEP_NM, Ocean, Ship, clock_of, freedom, vessel_of, way_of
from pilotage_envs.ship.settings import Lookout
from pilotage_envs.ship.sphere import RADIUS_NM, Vector, cross, dot, mix, position, toward, vector
from pilotage_envs.ship.wayfinding import waypoint_at
from pilotage_envs.ship.weather import Clock, following, locate, unpack

BOUND = 8.0
"""No part of an observation is further from zero."""
_RAYS = tuple((math.cos(a), math.sin(a)) for a in np.radians([-60, -25, -8, 8, 25, 60]))
_RAY_NM = 1.25 * STEP_NM
_RAY_POINTS = 8
_INSTRUMENTS = 14
_LANES = 16
_F: Any = np.float32
_USUAL_SPEED = 0.9
"""The share of its calm speed at which a ship is expected to reach a sample point."""

# Rows of `Fan.work`.
_AIM_AHEAD, _AIM_ABEAM, _EAST, _NORTH, _LATER, _FEATURE = range(6)


class Fan(NamedTuple):
    """Where the weather is sampled."""

    rings_nm: Array
    ring_points: int
    layout: Array
    """(5, points, padded to whole vectors): the range in nm, its cosine and sine as an arc, and
    those of the bearing."""
    mask: Array
    work: Array
    indices: Array
    """(3, points): each one's cell of the weather, and its content before and after the hour."""


def make_fan(lookout: Lookout, mask: Array) -> Fan:
    rings_nm, half_deg = np.array(sorted(lookout.rings), float).T
    bearing = np.radians(np.outer(half_deg, np.linspace(-1, 1, lookout.ring_points))).ravel()
    range_nm = np.repeat(rings_nm, lookout.ring_points)
    arc = range_nm / RADIUS_NM
    layout = np.stack([range_nm, np.cos(arc), np.sin(arc), np.cos(bearing), np.sin(bearing)])
    layout = np.pad(layout, [(0, 0), (0, -len(arc) % _LANES)]).astype(np.float32)
    work, indices = np.ones((6, layout.shape[1]), np.float32), np.zeros((3, layout.shape[1]), "i4")
    return Fan(rings_nm.copy(), lookout.ring_points, layout, mask, work, indices)


def observation_size(lookout: Lookout) -> int:
    return len(lookout.rings) * (lookout.ring_points + 1) + len(_RAYS) + _INSTRUMENTS


@kernel
def begin_observing(ocean: Ocean, fan: Fan, ship: Ship, out: Array) -> None:
    """Write all but the weather ahead, and start loading that. Do other work before finishing."""
    points, rings = len(fan.rings_nm) * fan.ring_points, len(fan.rings_nm)
    _aim_rings(ocean, fan, ship, out[points:])
    _place_samples(ocean, fan, ship)
    _sound_land(fan, ship, out[points + rings :])
    _read_instruments(ocean, ship, out[points + rings + len(_RAYS) :])


@kernel
def finish_observing(ocean: Ocean, fan: Fan, ship: Ship, out: Array) -> None:
    _read_samples(ocean, fan, ship)
    for k in range(len(fan.rings_nm) * fan.ring_points):
        out[k] = fan.work[_FEATURE, k]


@inlined
def _aim_rings(ocean: Ocean, fan: Fan, ship: Ship, out: Array) -> None:
    """Centre each ring on where the chart's route will be, and write how far that bends."""
    way, ahead = way_of(ocean, ship), vector(ship.course)
    abeam = cross(ahead, vector(ship.at))
    each = fan.ring_points
    waypoint, a, a_nm = ship.waypoint, vector(ship.at), 0.0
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
            x, y = dot(centre, ahead) + 1e-12, dot(centre, abeam)
            size = math.sqrt(x * x + y * y)
            x, y = x / size, y / size
        out[ring] = 2 * y
        for k in range(ring * each, (ring + 1) * each):
            fan.work[_AIM_AHEAD, k], fan.work[_AIM_ABEAM, k] = x, y


@inlined
def _single(v: Vector) -> Vector:
    return _F(v[0]), _F(v[1]), _F(v[2])


@inlined
def _place_samples(ocean: Ocean, fan: Fan, ship: Ship) -> None:
    """Find each sample's cell, for the hour when the ship would be there. This loop vectorises."""
    p, ahead, clock = _single(vector(ship.at)), _single(vector(ship.course)), clock_of(ship)
    abeam, hours_per_nm = cross(ahead, p), _F(1 / (_USUAL_SPEED * ship.speed_kn))
    weather, layout, work, indices = ocean.weather, fan.layout, fan.work, fan.indices
    columns, frames = np.int32(weather.waves.shape[1]), np.int32(weather.waves.shape[2])
    for k in range(layout.shape[1]):
        x, y = work[_AIM_AHEAD, k], work[_AIM_ABEAM, k]
        cosine, sine = layout[3, k], layout[4, k]
        d = mix(x * cosine - y * sine, ahead, x * sine + y * cosine, abeam)
        there = mix(layout[1, k], p, layout[2, k], d)
        lon, lat, east, north = position(there, mix(layout[1, k], d, -layout[2, k], p))
        then = Clock(_F(clock.hour) + layout[0, k] * hours_per_nm, clock.shift_deg)
        row, column, frame = locate(weather, then, lon, lat)
        nearest = np.int32(row + _F(0.5)) * columns + np.int32(column + _F(0.5))
        indices[0, k] = nearest * frames + np.int32(frame)
        work[_EAST, k], work[_NORTH, k], work[_LATER, k] = east, north, frame - np.floor(frame)
    for k in range(layout.shape[1]):
        prefetch(weather.waves, indices[0, k])


@inlined
def _mask_cell(lon: float, lat: float) -> int:
    rows, columns = _F(180 * MASK_PER_DEG), _F(360 * MASK_PER_DEG)
    row = min(max(np.floor((lat + _F(90)) * _F(MASK_PER_DEG)), _F(0)), rows - _F(1))
    column = np.floor((lon + _F(180)) * _F(MASK_PER_DEG))
    column -= columns * np.floor((column + _F(0.5)) / columns)
    return np.int32(row * columns + column)  # type: ignore[return-value]


@inlined
def _has_land(mask: Array, cell: int) -> int:
    return mask[np.uint32(cell >> 3)] >> (cell & 7) & 1


@inlined
def _read_samples(ocean: Ocean, fan: Fan, ship: Ship) -> None:
    """Work out how much dearer than in a calm a mile outward is at each sample: √ratio - 1."""
    waves, work, cells, vessel = ocean.weather.waves.flat, fan.work, fan.indices, vessel_of(ship)
    range_nm, reach_nm = fan.layout[0], _F(1.25 * ship.to_go_nm)
    for k in range(len(range_nm)):
        cell = np.uint32(cells[0, k])
        cells[1, k], cells[2, k] = waves[cell], waves[np.uint32(cell + 1)]
    for k in range(len(range_nm)):  # apart from the loads, so that it vectorises
        later = work[_LATER, k]
        wave_m, east, north = mix(_F(1) - later, unpack(cells[1, k]), later, unpack(cells[2, k]))
        run = following(work[_EAST, k], work[_NORTH, k], east, north)
        ratio = cost_per_hour(vessel, wave_m) * _F(vessel.speed_kn) / speed_kn(vessel, wave_m, run)
        feature = min(math.sqrt(ratio) - _F(1), _F(BOUND))
        work[_FEATURE, k] = feature if range_nm[k] < reach_nm else _F(0)


@inlined
def _sound_land(fan: Fan, ship: Ship, out: Array) -> None:
    """How near land is along each ray: 0 if a step and a quarter is clear, up to 1."""
    for i in range(len(_RAYS)):
        out[i] = 0.0
    if ship.room_nm < _RAY_NM and freedom(ship) > 0:
        lon, lat, east, north = position(vector(ship.at), vector(ship.course))
        north_deg = _RAY_NM / _RAY_POINTS / 60
        east_deg = north_deg / max(math.sqrt(1 - ship.at[2] ** 2), 0.05)
        for i, (cosine, sine) in enumerate(_RAYS):
            dx = east_deg * (cosine * east + sine * north)
            dy = north_deg * (cosine * north - sine * east)
            nearest = 0
            for k in range(1, _RAY_POINTS + 1):
                land = _has_land(fan.mask, _mask_cell(_F(lon + k * dx), _F(lat + k * dy)))
                nearest = max(nearest, land * (_RAY_POINTS + 1 - k))
            out[i] = nearest / _RAY_POINTS


@inlined
def _read_instruments(ocean: Ocean, ship: Ship, out: Array) -> None:
    p, ahead = vector(ship.at), vector(ship.course)
    _, wave_m, run_ahead, run_abeam = conditions(
        ocean.weather, vessel_of(ship), clock_of(ship), p, ahead
    )
    direct, direct_nm = toward(p, vector(ship.goal))
    _, _, east, north = position(p, direct)
    sea = min(wave_m / 4, BOUND)
    out[0], out[1], out[2] = sea, sea * run_ahead, sea * run_abeam
    out[3] = min(math.sqrt(ship.to_go_nm / 4000), BOUND)
    out[4] = direct_nm / 10_800
    out[5] = toward(p, vector(ship.start))[1] / 10_800
    out[6], out[7] = 0.5 * east, 0.5 * north  # the sine and cosine of the goal's true bearing
    out[8] = 0.5 * dot(direct, cross(ahead, p))
    out[9] = 300 / (300 + ship.leg_nm)
    out[10] = 600 / (600 + ship.to_go_nm)
    out[11] = 1 - freedom(ship)
    out[12] = ship.blocked > 0
    out[13] = min(14 / ship.speed_kn - 1, BOUND)
