"""Forecast files as the world's weather: any mix of GRIB and NetCDF, joined on one grid."""

import itertools
import math
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from pilotage_envs.batch import Array
from pilotage_envs.errors import InputError
from pilotage_envs.ship.gauges import read_gauges
from pilotage_envs.ship.layers import MAX_FRAMES, Layer
from pilotage_envs.ship.sampling import Found, Sampler, places, sampled
from pilotage_envs.ship.series import MAX_GAP_HOURS, Series, gather
from pilotage_envs.ship.weather import (
    NO_CURRENTS,
    NO_LOOP,
    Weather,
    pack_currents,
    pack_waves,
)
from pilotage_envs.store import read_only

TYPICAL_WAVE_M = 2.5
"""The sea where there is no forecast. It has no direction, so it slows a ship as a beam sea."""
MAX_CELLS = 160_000_000
"""In space and time, at 2 bytes each and 2 more with currents. More are thinned to this."""
_ARCHIVES = (b"\x1f\x8b", b"BZh", b"PK\x03\x04", b"\xfd7zXZ", b"\x28\xb5\x2f\xfd")


class Window(NamedTuple):
    """A part of space and time. `east` may be past 180, and hours count from 1970 UTC."""

    south: float = -90.0
    north: float = 90.0
    west: float = -180.0
    east: float = 180.0
    first_hour: float = -math.inf
    last_hour: float = math.inf

    def holds(self, other: Window) -> bool:
        span = self.east - self.west
        return (
            self.south <= other.south
            and other.north <= self.north
            and (span >= 360 or (other.west - self.west) % 360 + other.east - other.west <= span)
            and self.first_hour <= other.first_hour
            and other.last_hour <= self.last_hour
        )

    def has(self, lon: Array, lat: Array, hour: Array) -> Array:
        """Whether each place and time is in it."""
        across = (lon - self.west) % 360 <= self.east - self.west
        within = (self.south <= lat) & (lat <= self.north) & across
        return within & (self.first_hour <= hour) & (hour <= self.last_hour)


class Sea(NamedTuple):
    """Weather, with the hour of its first frame and where it comes from a forecast."""

    weather: Weather
    first_hour: float
    known: Array = np.zeros((0, 0, 0), np.uint8)
    """(frames, rows, columns), the columns packed into bits; empty if it is no forecast."""
    flowing: Array = known
    """The same for the currents."""

    def _gauges(self, known: Array, lon: Array, lat: Array, hour: Array | float) -> Array:
        since = (hour - self.first_hour) % self.weather.loop_hours
        return read_gauges(self.weather, known, lon, lat, since)

    def wave_m(self, lon: Array, lat: Array, hour: Array | float) -> Array:
        return self._gauges(self.known, lon, lat, hour)[0]

    def covers(self, lon: Array, lat: Array, hour: Array | float) -> Array:
        """Whether the waves at each point and time are from the forecast alone."""
        return self._gauges(self.known, lon, lat, hour)[1] > 0.99

    def with_guess(self, wave_m: float) -> Weather:
        """The weather with this in place of the typical sea."""
        waves, guess = self.weather.waves.copy(), pack_waves(*np.array([[wave_m], [0], [0]]))
        for frame, bits in enumerate(self.known):
            known = np.unpackbits(bits, axis=1, count=waves.shape[1], bitorder="little")
            np.copyto(waves[:, :, frame], guess, where=known == 0)
        return self.weather._replace(waves=read_only(waves))

    def has_currents(self, lon: Array, lat: Array, hour: Array | float) -> Array:
        return self._gauges(self.flowing, lon, lat, hour)[1] > 0.5


class Forecast:
    """What some files hold. Opening them reads no values; `sea` reads those of one window.

    Attributes:
        first_hour, last_hour: the span of its waves and wind, in hours since 1970 UTC.
        kinds: which of waves, wave direction, wind and currents it has.
        grids: those of its waves and wind.
        finest_deg: the least spacing of any field's rows.
    """

    def __init__(self, files: Sequence[Path]) -> None:
        self.files = [Path(file) for file in files]
        self._stamps = {file.absolute(): _stamp(file) for file in self.files}
        layers = list(_of_one_member(self.files))
        self._series, self._closers = gather(layers), {one.close for one in layers if one.close}
        self.kinds = sorted({one.kind for one in self._series})
        main = [one for one in self._series if one.kind in ("waves", "wind")]
        main = main or [one for one in self._series if one.kind == "currents"]
        if not main:
            raise InputError(
                f"{self.files[0]} has no wave height, and only a part of the wind or the currents."
                " Give the file with the other part too."
            )
        self.first_hour = min(float(one.hours[0]) for one in main)
        self.last_hour = max(float(one.hours[-1]) for one in main)
        self.grids = list({one.grid: None for one in main})
        self.finest_deg = min(one.grid.rows.step for one in self._series)

    def _meeting(self, window: Window) -> list[Series]:
        return [one for one in self._series if _cells_in(one, window)]

    def spacing_deg(self, window: Window) -> float:
        """Between the rows of `sea`, if memory allows. A smaller window may be read more finely."""
        series = self._meeting(window)
        return series[0].grid.rows.step * _least_thinning(series, window) if series else math.inf

    def sea(self, window: Window) -> Sea:
        """The weather in `window`, which fades within a cell and a step to the typical sea."""
        if not (series := self._meeting(window)):
            waves = pack_waves(np.full((2, 2, 2), TYPICAL_WAVE_M), *np.zeros((2, 2, 2, 2)))
            weather = Weather(waves, NO_CURRENTS, 0.0, 0.0, 1.0, 1.0, 1.0, NO_LOOP)
            return Sea(weather, 0.0, np.zeros((2, 2, 1), np.uint8))
        lat, lon, hours = _axes(series, window, MAX_CELLS)
        with self._reading():
            return _fill(series, lat, lon, np.append(hours, 2 * hours[-1] - hours[-2]), fades=True)

    @contextmanager
    def _reading(self) -> Iterator[None]:
        """Where each field lies was noted on opening, so a newer download would be misread."""
        self._check_unchanged()
        try:
            yield
        finally:
            for close in self._closers:
                close()
            self._check_unchanged()

    def _check_unchanged(self) -> None:
        for file, stamp in self._stamps.items():
            if _stamp(file) != stamp:
                raise InputError(f"{file} has changed or gone since it was opened. Open it anew.")

    def looped(self) -> Weather:
        """All of it, played forth and back for ever."""
        window = Window(first_hour=self.first_hour, last_hour=self.last_hour)
        series = self._meeting(window)
        lat, lon, hours = _axes(series, window, MAX_CELLS // 2)
        with self._reading():
            weather = _fill(series, lat, lon, hours, fades=False).weather
        frames = np.r_[0 : len(hours), len(hours) - 2 : -1 : -1]
        waves, currents = (
            read_only(array.take(frames, axis=2)) if array.size else array for array in weather[:2]
        )
        loop_hours = 2 * float(hours[-1] - hours[0])
        return weather._replace(waves=waves, currents=currents, loop_hours=loop_hours)


def looped(files: Sequence[Path]) -> Weather:
    """The files played forth and back, as weather to train or to judge in."""
    return Forecast(files).looped()


def _stamp(file: Path) -> tuple[int, int] | None:
    with suppress(OSError):
        return (status := file.stat()).st_size, status.st_mtime_ns
    return None


def _of_one_member(files: list[Path]) -> Iterator[Layer]:
    members: dict[str, int] = {}
    for file in files:
        for layer in _open(file):
            if members.setdefault(layer.quantity, layer.member) != layer.member:
                raise InputError(
                    f"{file} has a second member of an ensemble. Keep one, for example with"
                    " grib_copy."
                )
            yield layer


def _open(file: Path) -> list[Layer]:
    if not file.is_file():
        raise InputError(f"{file}: no such forecast file.")
    with file.open("rb") as stream:
        head = stream.read(4096)
    if head.startswith(_ARCHIVES):
        raise InputError(f"{file} is compressed. Unpack it first.")
    if head.startswith((b"CDF", b"\x89HDF")):
        from pilotage_envs.ship.netcdf import netcdf_layers

        layers = netcdf_layers(file)
    elif b"GRIB" in head and b"\0" in head:
        from pilotage_envs.ship.grib import grib_layers

        layers = grib_layers(file)
    else:
        raise InputError(f"{file} is neither GRIB nor NetCDF. Did its download fail?")
    if not layers:
        raise InputError(f"{file} has no 10 m wind, waves or surface currents.")
    return layers


def _cells_in(series: Series, window: Window) -> float:
    """About how many cells of one field are in the window; 0 if they do not meet."""
    lat, lon = series.grid.rows.degrees, series.grid.columns.degrees
    apart_hours = max(series.hours[0] - window.last_hour, window.first_hour - series.hours[-1])
    if apart_hours >= MAX_GAP_HOURS:
        return 0.0
    west, span = lon[0] + (window.west - lon[0]) % 360, window.east - window.west
    wide = sum(max(min(lon[-1], edge + span) - max(lon[0], edge), 0) for edge in (west, west - 360))
    tall = max(min(lat[-1], window.north) - max(lat[0], window.south), 0)
    return float(wide / series.grid.columns.step * tall / series.grid.rows.step)


def _ticks(origin: float, step: float, low: float, high: float) -> Array:
    """At least two ticks, `step` apart and in line with `origin`, that span `low` to `high`."""
    first = math.floor((low - origin) / step + 1e-6)
    last = max(math.ceil((high - origin) / step - 1e-6), first + 1)
    return origin + step * np.arange(first, last + 1)


def _bordered(ticks: Array, inside: Array) -> Array:
    """The ticks from the first to the last that is inside, and one more at each end."""
    first, last = np.flatnonzero(inside)[[0, -1]] if inside.any() else (0, 0)
    return ticks[0] + (ticks[1] - ticks[0]) * np.arange(first - 1, last + 2)


def _beat(series: list[Series]) -> tuple[float, float]:
    """An hour and a step, of 1 to 6 hours. Each step of the waves gets a frame, if that can be."""

    def step_of(one: Series) -> float:
        return float(np.clip(np.diff(one.hours).min(), 1, 6))

    main = min(series, key=lambda one: (one.kind != "waves", one.kind != "wind", step_of(one)))
    step = min(map(step_of, series))
    minutes = np.gcd.reduce(np.rint(60 * np.append(np.diff(main.hours), step)).astype(int))
    return float(main.hours[0]), float(minutes / 60) if minutes >= 60 else step


def _axes(series: list[Series], window: Window, max_cells: int) -> tuple[Array, Array, Array]:
    """Latitudes, longitudes and hours: those of the finest series, thinned if they are too many."""
    first = max(window.first_hour, min(one.hours[0] for one in series))
    last = min(window.last_hour, max(one.hours[-1] for one in series))
    origin, step_hours = _beat(series)
    if (last - first) / step_hours > MAX_FRAMES:
        raise InputError(f"The forecast files span over {MAX_FRAMES:,} steps. Give fewer.")
    for thinning in itertools.count(_least_thinning(series, window)):
        lat, lon = _plane(series, window, thinning)
        for step in (step_hours, max(step_hours, 3.0)):
            hours = _ticks(origin, step, first, last)
            if len(lat) * len(lon) <= max_cells / (len(hours) + 1):
                return lat, lon, hours
    raise AssertionError


def _least_thinning(series: list[Series], window: Window) -> int:
    """A small, fine file does not make a wide, coarse one as fine as itself."""
    worth, thinning = max(4 * sum(_cells_in(one, window) for one in series), 300_000), 1
    while (cells := math.prod(map(len, _plane(series, window, thinning)))) > worth:
        thinning = max(thinning + 1, int(thinning * math.sqrt(cells / worth)))
    return thinning


def _plane(series: list[Series], window: Window, thinning: int) -> tuple[Array, Array]:
    rows, columns = series[0].grid.rows, series[0].grid.columns
    lat = _ticks(rows.degrees[0], thinning * rows.step, window.south, window.north)
    inside = [np.isfinite(places(one.grid.rows, lat, wraps=False)) for one in series]
    lat = _bordered(lat, np.any(inside, axis=0))
    west, step = columns.degrees[0], thinning * columns.step
    if window.east - window.west + 4 * step < 360:
        origin = west + 360 * round((window.west - west) / 360)
        lon = _ticks(origin, step, window.west, window.east)
    else:
        lon = _ticks(west, step, west, west + 360)[:-1]
    inside = [np.isfinite(places(one.grid.columns, lon, wraps=True)) for one in series]
    lon = _bordered(lon, np.any(inside, axis=0))
    if lon[-1] - lon[0] >= 360:
        lon = np.linspace(west, west + 360, max(round(360 / step), 1) + 1)
    return lat, lon


def _mosaic(found: Found, out: Array, *wanted: tuple[str, slice]) -> Array:
    """Fill `out` from the channels of the wanted kinds: the first kind and best series win."""
    out[:] = np.nan
    for kind, channels in wanted:
        for own, values in found:
            if own == kind:
                np.copyto(out, values[channels], where=np.isnan(out))
    return out


def _fill(series: list[Series], lat: Array, lon: Array, hours: Array, fades: bool) -> Sea:
    """Pack one frame at a time, so that the floats of only a few are ever held."""
    kinds = Counter(one.kind for one in series)
    samplers = [
        Sampler(one, lat, lon, tiled=kinds[one.kind] > 1)
        for one in series
        if np.isfinite(places(one.grid.rows, lat, wraps=False)).any()
        and np.isfinite(places(one.grid.columns, lon, wraps=True)).any()
    ]
    shape = len(lat), len(lon), len(hours)
    flows = any(one.kind == "currents" for one in series)
    waves = np.empty(shape, np.uint16)
    currents = np.empty((*shape, 2), np.int8) if flows else NO_CURRENTS
    height, vector = np.split(np.empty((3, *shape[:2]), np.float32), [1])
    known, flowing = [], []
    frames = itertools.chain(sampled(samplers, hours[: len(hours) - fades]), [[]] * fades)
    for frame, found in enumerate(frames):
        _mosaic(found, height, ("waves", np.s_[:]), ("wind", np.s_[:1]))
        _mosaic(found, vector, ("wave direction", np.s_[:]), ("wind", np.s_[1:]))
        for array in (height, vector):
            _clear_border(array, lon)
        unknown = np.isnan(height[0])
        known.append(_bits(~unknown))
        run = np.where(unknown | np.isnan(vector), 0, vector)
        waves[:, :, frame] = pack_waves(np.where(unknown, TYPICAL_WAVE_M, height[0]), *run)
        if flows:
            _clear_border(_mosaic(found, vector, ("currents", np.s_[:])), lon)
            currents[:, :, frame] = pack_currents(*np.nan_to_num(vector))
            flowing.append(_bits(np.isfinite(vector[0])))
    origin = float(lat[0]), float(lon[0])
    rates = (float((len(axis) - 1) / (axis[-1] - axis[0])) for axis in (lat, lon, hours))
    fields: list[Any] = [read_only(waves), read_only(currents), *origin, *rates, NO_LOOP]
    weather = Weather(*fields)
    return Sea(weather, float(hours[0]), *(np.stack(bits) for bits in (known, flowing) if bits))


def _bits(cells: Array) -> Array:
    return np.packbits(cells, axis=1, bitorder="little")


def _clear_border(values: Array, lon: Array) -> None:
    """The world carries the edge of its grid outward for ever, so the edge is the typical sea."""
    values[:, [0, -1]] = np.nan
    if lon[-1] - lon[0] < 360 - 1e-6:
        values[:, :, [0, -1]] = np.nan
