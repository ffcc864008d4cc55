"""The state of the sea in space and time, on a regular grid, whether simulated or forecast."""

import math
from typing import Any, NamedTuple

import numpy as np

from pilotage_envs.batch import Array
from pilotage_envs.jit import inlined
from pilotage_envs.ship.lanes import LANES, F, one_at_a_time, put_in, table, two_cells, vector_in
from pilotage_envs.ship.sphere import mix
from pilotage_envs.store import read_only

GRAVITY = 9.81
HIGHEST_WAVE_M = 14.0
WAVE_STEP_M = 1 / 16
HIGHEST_HELD_M = 15.9
"""Any higher sea is held as a little over this."""
CURRENT_STEP_KN = 1 / 16
NO_LOOP = 1e9
_BLOCK_STEPS, _MOST_BLOCKED = 7, 50_000_000

Place = tuple[float, float, float]
Square = tuple[Any, Any, Any, Any]
"""`two_cells` at each corner round a place: south-west, south-east, north-west and north-east."""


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
    blocks: float = 1.0
    """Of time, stacked along the first axis of `waves`. See `in_blocks`."""
    priced: Array = read_only(np.zeros((0, 0, 0), np.uint16))
    """Waves that `sail` charges for in place of `waves`, which still set the speed."""


class Clock(NamedTuple):
    """Where a voyage is in the weather."""

    hour: float
    shift_deg: float
    """Added to the ship's longitude: simulated weather fits the globe at any turn."""


def wave_height_m(wind_ms: Array) -> Array:
    """A fully developed sea, for where only the wind is known."""
    return np.minimum(0.243 / GRAVITY * wind_ms**2, HIGHEST_WAVE_M)


def pack_waves(height_m: Array, run_east: Array, run_north: Array) -> Array:
    """Significant height and a vector along which the waves run (zero if unknown), in 16 bits.

    The world's speed is set by its cache misses, so a cell is small: 8 bits of height, to 3 cm and
    up to 16 m, and 4 for each part of the direction, to about 4°.
    """
    scale = 7 / np.maximum(np.maximum(abs(run_east), abs(run_north)), 1e-9)
    height = np.rint(height_m / WAVE_STEP_M).clip(0, 255).astype(np.uint16)
    east, north = ((scale * part + 8.5).astype(np.uint16) for part in (run_east, run_north))
    return read_only(height | east << 8 | north << 12)


def wind_waves(east_ms: Array, north_ms: Array) -> Array:
    return pack_waves(wave_height_m(np.sqrt(east_ms**2 + north_ms**2)), east_ms, north_ms)


def pack_currents(east_kn: Array, north_kn: Array) -> Array:
    steps = np.rint(np.stack([east_kn, north_kn], axis=-1) / CURRENT_STEP_KN)
    return read_only(steps.clip(-127, 127).astype(np.int8))


NO_CURRENTS = pack_currents(np.zeros((0, 0, 0)), np.zeros((0, 0, 0)))


def steady(east_ms: float = 0.0, north_ms: float = 0.0) -> Weather:
    """The same wind everywhere and always: by default a calm."""
    waves = wind_waves(np.full((2, 2, 2), east_ms), np.full((2, 2, 2), north_ms))
    return Weather(waves, NO_CURRENTS, -90.0, -180.0, 1 / 180, 1 / 360, 1.0, NO_LOOP)


def in_blocks(weather: Weather) -> Weather:
    """The same weather in short spans of time, so that near cells share a line of the cache.

    Each block repeats the last frame of the one before. Only kernels read it in this form.
    """
    _, columns, frames = weather.waves.shape
    if weather.currents.size or frames <= _BLOCK_STEPS + 1 or weather.waves.size > _MOST_BLOCKED:
        return weather
    times = np.add.outer(np.arange(0, frames - 1, _BLOCK_STEPS), np.arange(_BLOCK_STEPS + 1))
    waves = np.moveaxis(weather.waves.take(times, axis=2, mode="clip"), 2, 0)
    stacked = read_only(waves.reshape(-1, columns, _BLOCK_STEPS + 1))
    return weather._replace(waves=stacked, blocks=float(len(times)))


def heights_m(waves: Array) -> Array:
    return (waves & 255) * WAVE_STEP_M


@inlined
def _unpack(bits: Any) -> tuple[float, float, float]:
    east, north = np.int32((bits >> 8 & 15) - 8), np.int32((bits >> 12 & 15) - 8)
    return F(np.int32(bits & 255)) * F(WAVE_STEP_M), F(east), F(north)


@inlined
def between(both: Any, later: float) -> tuple[float, float, float]:
    """The height in metres, and the east and north parts of the waves' run, a share `later` of the
    way from the first of `two_cells` to the second, which is its next frame."""
    return mix(F(1) - later, _unpack(both), later, _unpack(np.int32(both >> 16)))


@inlined
def _rows(weather: Weather) -> float:
    return F(weather.waves.shape[0] / weather.blocks)


@inlined
def first_cell(weather: Weather, frame: float) -> int:
    """The number of the south-west cell of the frame before `frame`."""
    (_, columns, frames), t = weather.waves.shape, np.floor(frame)
    block = np.floor((t + F(0.5)) * F(1 / (frames - 1)))
    cell = np.int32(block * _rows(weather)) * columns * frames + np.int32(t - block * F(frames - 1))
    return np.int32(cell)  # type: ignore[return-value]


@inlined
def cell_from(weather: Weather, first: int, row: float, column: float) -> int:
    _, columns, frames = weather.waves.shape
    cell = first + (np.int32(row) * columns + np.int32(column)) * frames
    return np.int32(cell)  # type: ignore[return-value]


@inlined
def cell_at(weather: Weather, place: Place) -> int:
    """The number of the cell before a place on each axis."""
    return cell_from(weather, first_cell(weather, place[2]), place[0], place[1])


@inlined
def frame_at(weather: Weather, hour: float) -> float:
    hour -= F(weather.loop_hours) * np.floor(hour * F(1 / weather.loop_hours))
    last = F(weather.blocks * (weather.waves.shape[2] - 1) * 0.9999998)
    return min(max(F(0), hour * F(weather.frames_per_hour)), last)


@inlined
def locate(weather: Weather, clock: Clock, lon: float, lat: float) -> Place:
    """The fractional row, column and frame, each short of the last."""
    rows, columns = _rows(weather), weather.waves.shape[1]
    east_deg = F(lon) + F(clock.shift_deg) - F(weather.west_deg)
    east_deg -= F(360) * np.floor(east_deg * F(1 / 360))
    row = (F(lat) - F(weather.south_deg)) * F(weather.rows_per_deg)
    return (
        min(max(F(0), row), F((rows - 1) * 0.9999998)),
        min(max(F(0), east_deg * F(weather.columns_per_deg)), F((columns - 1) * 0.9999998)),
        frame_at(weather, F(clock.hour)),
    )


@inlined
def _fractions(place: Place) -> Place:
    y, x, t = place
    return y - np.floor(y), x - np.floor(x), t - np.floor(t)


@inlined
def square_at(waves: Array, cell: int) -> Square:
    _, columns, frames = waves.shape
    above = cell + columns * frames
    south = two_cells(waves, cell), two_cells(waves, cell + frames)
    return *south, two_cells(waves, above), two_cells(waves, above + frames)


@inlined
def blended(square: Square, place: Place) -> tuple[float, float, float]:
    """Like `between`, linear in space too."""
    y, x, later = _fractions(place)
    south = mix(F(1) - x, between(square[0], later), x, between(square[1], later))
    north = mix(F(1) - x, between(square[2], later), x, between(square[3], later))
    return mix(F(1) - y, south, y, north)


@inlined
def waves_at(weather: Weather, place: Place) -> tuple[float, float, float]:
    return blended(square_at(weather.waves, cell_at(weather, place)), place)


@inlined
def priced_at(weather: Weather, place: Place) -> float:
    return blended(square_at(weather.priced, cell_at(weather, place)), place)[0]


@inlined
def waves_in_lanes(weather: Weather, spots: Array) -> None:
    """Replace the place in the first three rows of each lane by `waves_at` it.

    The loads have a loop of their own, as one that has them is not vectorised.
    """
    cells = table(4, LANES, np.int32)
    for lane in range(LANES):
        cells[0, lane] = cell_at(weather, vector_in(spots, 0, lane))
    for lane in range(LANES):
        one_at_a_time()
        square = square_at(weather.waves, cells[0, lane])
        cells[0, lane], cells[1, lane], cells[2, lane], cells[3, lane] = square
    for lane in range(LANES):
        square = cells[0, lane], cells[1, lane], cells[2, lane], cells[3, lane]
        put_in(spots, 0, lane, blended(square, vector_in(spots, 0, lane)))


@inlined
def share_of(place: Place, k: int) -> tuple[int, int, int, float]:
    """The row, column and frame of cell `k` of the 8 round a place, and its weight there."""
    dy, dx, dt = _fractions(place)
    weight = (dy if k & 4 else 1 - dy) * (dx if k & 2 else 1 - dx) * (dt if k & 1 else 1 - dt)
    return int(place[0]) + (k >> 2), int(place[1]) + (k >> 1 & 1), int(place[2]) + (k & 1), weight


@inlined
def current_at(weather: Weather, place: Place) -> tuple[float, float]:
    east_kn, north_kn = 0.0, 0.0
    for k in range(8):
        y, x, t, weight = share_of(place, k)
        east_kn += weight * CURRENT_STEP_KN * weather.currents[y, x, t, 0]
        north_kn += weight * CURRENT_STEP_KN * weather.currents[y, x, t, 1]
    return east_kn, north_kn


@inlined
def following(east: float, north: float, run_east: float, run_north: float) -> float:
    """The cosine between a heading and the waves' run, of any sizes. It is 0 if that is unknown.

    A known run is 7 or longer. One under 1 is mostly unknown, and fades out.
    """
    run = max(run_east * run_east + run_north * run_north, F(1))
    squares = (east * east + north * north) * run
    return (east * run_east + north * run_north) / math.sqrt(squares + F(1e-12))
