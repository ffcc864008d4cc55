"""The state of the sea in space and time, on a regular grid, whether simulated or forecast."""

import math
from typing import Any, NamedTuple

import numpy as np

from pilotage_envs.batch import Array
from pilotage_envs.jit import inlined

GRAVITY = 9.81
HIGHEST_WAVE_M = 14.0
WAVE_STEP_M = 1 / 16
CURRENT_STEP_KN = 1 / 16
NO_LOOP = 1e9

Place = tuple[float, float, float]
_SINGLE: Any = np.float32


class Weather(NamedTuple):
    """Outside its grid or its frames, the weather is that of the last row, column or frame.

    So a global grid repeats its first column at 360°, and a loop its first frame at the end.
    """

    waves: Array
    """(lat, lon, time) from `pack_waves`, at least two along each axis."""
    currents: Array
    """(lat, lon, time, 2) from `pack_currents`, or `NO_CURRENTS`."""
    south_deg: float
    west_deg: float
    rows_per_deg: float
    columns_per_deg: float
    frames_per_hour: float
    loop_hours: float
    """After this long the weather repeats; `NO_LOOP` if it never does."""


class Clock(NamedTuple):
    """Where a voyage is in the weather."""

    hour: float
    shift_deg: float
    """Added to the ship's longitude: simulated weather fits the globe at any turn."""


def wave_height_m(wind_ms: Array) -> Array:
    """A fully developed sea, for where only the wind is known."""
    return np.minimum(0.243 / GRAVITY * wind_ms**2, HIGHEST_WAVE_M)


def _read_only(array: Array) -> Array:
    array = np.ascontiguousarray(array)
    array.flags.writeable = False
    return array


def pack_waves(height_m: Array, run_east: Array, run_north: Array) -> Array:
    """Significant height and a vector along which the waves run (zero if unknown), in 16 bits.

    The world's speed is set by its cache misses, so a cell is small: 8 bits of height, to 3 cm and
    up to 16 m, and 4 for each part of the direction, to about 4°.
    """
    scale = 7 / np.maximum(np.maximum(abs(run_east), abs(run_north)), 1e-9)
    height = np.rint(height_m / WAVE_STEP_M).clip(0, 255).astype(np.uint16)
    east, north = ((scale * part + 8.5).astype(np.uint16) for part in (run_east, run_north))
    return _read_only(height | east << 8 | north << 12)


def wind_waves(east_ms: Array, north_ms: Array) -> Array:
    return pack_waves(wave_height_m(np.sqrt(east_ms**2 + north_ms**2)), east_ms, north_ms)


def pack_currents(east_kn: Array, north_kn: Array) -> Array:
    steps = np.rint(np.stack([east_kn, north_kn], axis=-1) / CURRENT_STEP_KN)
    return _read_only(steps.clip(-127, 127).astype(np.int8))


NO_CURRENTS = pack_currents(np.zeros((0, 0, 0)), np.zeros((0, 0, 0)))


def steady(east_ms: float = 0.0, north_ms: float = 0.0) -> Weather:
    """The same wind everywhere and always: by default a calm."""
    waves = wind_waves(np.full((2, 2, 2), east_ms), np.full((2, 2, 2), north_ms))
    return Weather(waves, NO_CURRENTS, -90.0, -180.0, 1 / 180, 1 / 360, 1.0, NO_LOOP)


def heights_m(waves: Array) -> Array:
    return (waves & 255) * WAVE_STEP_M


@inlined
def unpack(cell: int) -> tuple[float, float, float]:
    """A cell's height in metres, and the east and north parts of the waves' run."""
    bits = np.int32(cell)
    east, north = np.int32((bits >> 8 & 15) - 8), np.int32((bits >> 12 & 15) - 8)
    return _SINGLE(np.int32(bits & 255)) * _SINGLE(WAVE_STEP_M), _SINGLE(east), _SINGLE(north)


@inlined
def locate(weather: Weather, clock: Clock, lon: float, lat: float) -> Place:
    """The fractional row, column and frame, each short of the last."""
    f, (rows, columns, frames) = type(lon), weather.waves.shape
    east_deg = lon + f(clock.shift_deg - weather.west_deg)
    east_deg -= f(360) * np.floor(east_deg * f(1 / 360))
    hour = f(clock.hour)
    hour -= f(weather.loop_hours) * np.floor(hour * f(1 / weather.loop_hours))
    row = (lat - f(weather.south_deg)) * f(weather.rows_per_deg)
    return (
        min(max(row, f(0)), f((rows - 1) * 0.9999998)),
        min(max(east_deg * f(weather.columns_per_deg), f(0)), f((columns - 1) * 0.9999998)),
        min(max(hour * f(weather.frames_per_hour), f(0)), f((frames - 1) * 0.9999998)),
    )


@inlined
def _neighbour(place: Place, k: int) -> tuple[int, int, int, float]:
    """The `k`th of the eight cells around a place, and its weight."""
    y, x, t = int(place[0]), int(place[1]), int(place[2])
    dy, dx, dt = place[0] - y, place[1] - x, place[2] - t
    weight = (dy if k & 4 else 1 - dy) * (dx if k & 2 else 1 - dx) * (dt if k & 1 else 1 - dt)
    return y + (k >> 2), x + (k >> 1 & 1), t + (k & 1), weight


@inlined
def waves_at(weather: Weather, place: Place) -> tuple[float, float, float]:
    """Like `unpack`, linear in space and time."""
    height_m = east = north = 0.0
    for k in range(8):
        y, x, t, weight = _neighbour(place, k)
        h, e, n = unpack(weather.waves[np.uint64(y), np.uint64(x), np.uint64(t)])
        height_m, east, north = height_m + weight * h, east + weight * e, north + weight * n
    return height_m, east, north


@inlined
def current_at(weather: Weather, place: Place) -> tuple[float, float]:
    east_kn = north_kn = 0.0
    for k in range(8):
        y, x, t, weight = _neighbour(place, k)
        east_kn += weight * CURRENT_STEP_KN * weather.currents[y, x, t, 0]
        north_kn += weight * CURRENT_STEP_KN * weather.currents[y, x, t, 1]
    return east_kn, north_kn


@inlined
def following(east: float, north: float, run_east: float, run_north: float) -> float:
    """The cosine between a heading and the waves: 1 with them, -1 against, 0 if unknown."""
    size = math.sqrt(run_east * run_east + run_north * run_north + _SINGLE(1e-9))
    return (east * run_east + north * run_north) / size
