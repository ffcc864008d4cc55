"""One kind of weather on one file's grid, and its values at any other points and times."""

import functools
import itertools
import math
import os
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

import numpy as np

from pilotage_envs.batch import Array
from pilotage_envs.ship.layers import QUANTITIES, Axis, Grid, Layer
from pilotage_envs.ship.weather import wave_height_m

HOLD_HOURS = 6.0
"""How long a field that comes at only one time is taken to last."""
MAX_GAP_HOURS = 24.0
"""Steps that are further apart than this have no forecast between them."""
COAST_DEG = 1.0
COAST_CELLS = 2
"""A missing value is taken from a cell within the larger of these; beyond, it is unknown."""
_MOST_THREADS = 4
_KN_PER_MS = 3600 / 1852
_ON_GRID = 2e-3
"""A point within this share of a cell is on it: files round their coordinates."""


def _run(from_deg: Array) -> list[Array]:
    return [-np.sin(np.radians(from_deg)), -np.cos(np.radians(from_deg))]


def _wind_sea(east: Array, north: Array) -> list[Array]:
    return [wave_height_m(np.sqrt(east * east + north * north)), east, north]


# The quantities that give each kind, best first, and its channels from them. Directions become
# vectors, and wind becomes waves, before anything is interpolated.
_RECIPES: list[tuple[str, tuple[str, ...], Callable[..., list[Array]]]] = [
    ("waves", ("wave_height",), lambda height: [height]),
    ("wave direction", ("wave_from",), _run),
    ("wave direction", ("peak_wave_from",), _run),
    ("wind", ("wind_east", "wind_north"), _wind_sea),
    ("wind", ("wind_speed", "wind_from"), lambda ms, way: [wave_height_m(ms), *_run(way)]),
    ("currents", ("current_east", "current_north"), lambda *ms: [_KN_PER_MS * v for v in ms]),
    (
        "currents",
        ("current_speed", "current_from"),
        lambda ms, way: [*(_KN_PER_MS * ms * _run(way))],
    ),
]


Found = list[tuple[str, Array]]
"""The kind and the values of each series that has some for an hour, the best first."""


class Step(NamedTuple):
    """A recipe's function, and the layers that it takes."""

    channels: Callable[..., list[Array]]
    layers: list[Layer]

    @property
    def issued(self) -> float:
        return min(layer.issued for layer in self.layers)


class Series(NamedTuple):
    kind: str
    grid: Grid
    hours: Array
    steps: list[Step]

    def rank(self, hour: float) -> tuple[float, float]:
        """Lower for a finer grid, and of two about as fine, for the newer run at that hour."""
        step = self.steps[max(int(self.hours.searchsorted(hour + 1e-6)) - 1, 0)]
        return round(math.log(self.grid.rows.step * self.grid.columns.step), 1), -step.issued


def gather(layers: Iterable[Layer]) -> list[Series]:
    """Join the layers of any number of files into series, the finest grid first."""
    grids: dict[Grid, dict[str, dict[float, Layer]]] = {}
    for layer in sorted(layers, key=lambda layer: layer.issued):
        grids.setdefault(layer.grid, {}).setdefault(layer.quantity, {})[layer.hour] = layer
    found: dict[tuple[str, Grid], dict[float, Step]] = {}
    for grid, fields in grids.items():
        for kind, names, channels in _RECIPES:
            for hour in set.intersection(*(set(fields.get(name, ())) for name in names)):
                step = Step(channels, [fields[name][hour] for name in names])
                steps = found.setdefault((kind, grid), {})
                if hour not in steps or step.issued > steps[hour].issued:
                    steps[hour] = step
    series = []
    for (kind, grid), steps in found.items():
        if len(steps) == 1:
            steps[min(steps) + HOLD_HOURS] = steps[min(steps)]
        hours = _current(steps)
        series.append(Series(kind, grid, np.array(hours), [steps[hour] for hour in hours]))
    return sorted(series, key=lambda one: one.grid.rows.step * one.grid.columns.step)


def _current(steps: dict[float, Step]) -> list[float]:
    """The hours of the steps, but for those that lie between two of a newer run.

    Files that name no run may each hold some steps of one.
    """
    hours = np.array(sorted(steps))
    issued = np.array([steps[hour].issued for hour in hours])
    newest = issued.copy()
    for a, b in itertools.pairwise(issued.argsort(kind="stable")):
        dated = steps[hours[a]].layers[0].dated
        if dated and issued[a] == issued[b] and hours[b] - hours[a] <= MAX_GAP_HOURS:
            newest[a:b] = newest[a:b].clip(min=issued[a])
    return hours[issued == newest].tolist()


def places(axis: Axis, degrees: Array, wraps: bool) -> Array:
    """The fractional position of each of `degrees` along an axis; NaN off its ends."""
    slack = _ON_GRID * axis.step
    first, last = axis.degrees[[0, -1]]
    if wraps:
        degrees = (degrees - first + slack) % 360 + first - slack
    place = np.interp(degrees, axis.degrees, np.arange(len(axis.degrees)))
    place = np.where(abs(place - place.round()) < _ON_GRID, place.round(), place)
    return np.where((degrees >= first - slack) & (degrees <= last + slack), place, np.nan)


class _Stencil:
    """Which of a file's rows or columns to read, and how to blend them into the wanted ones."""

    def __init__(self, axis: Axis, degrees: Array, wraps: bool) -> None:
        place = places(axis, degrees, wraps)
        self.inside = np.flatnonzero(np.isfinite(place))
        place, last = place[self.inside], len(axis.degrees) - 1
        spare = COAST_CELLS + int(2 * COAST_DEG / axis.step)
        if axis.degrees[-1] - axis.degrees[0] > 359.999:
            place = np.unwrap(place, period=last)
            first = int(place[0]) - spare
            self.index = axis.cells[np.arange(first, int(place[-1]) + spare + 1) % last]
        else:
            first = max(int(place.min()) - spare, 0)
            self.index = axis.cells[first : int(place.max()) + spare + 1]
        self._low, self._high = (f(place).astype(int) - first for f in (np.floor, np.ceil))
        self._share = (place % 1).astype(np.float32)

    def blend(self, values: Array, axis: int) -> Array:
        low = values.take(self._low, axis)
        if not self._share.any():
            return low
        share = self._share[:, None] if axis == 1 else self._share
        return low + share * (values.take(self._high, axis) - low)


class Sampler:
    """A series at the crossings of some latitudes and longitudes, which must overlap its grid."""

    def __init__(self, series: Series, lat: Array, lon: Array) -> None:
        self.series, self._shape = series, (len(lat), len(lon))
        self._rows = _Stencil(series.grid.rows, lat, wraps=False)
        self._columns = _Stencil(series.grid.columns, lon, wraps=True)
        squeeze = max(np.cos(np.radians(lat[self._rows.inside].mean())), 0.2)
        self._cell_deg = series.grid.rows.step, series.grid.columns.step * squeeze
        self._kept: dict[int, Array] = {}

    def at(self, hour: float) -> Array | None:
        """(channels, lat, lon), NaN where unknown; None if the series has nothing for `hour`."""
        hours = self.series.hours
        after = int(np.searchsorted(hours, hour - 1e-6))
        if after < len(hours) and hours[after] < hour + 1e-6:
            return self._step(after)
        if after in (0, len(hours)) or hours[after] - hours[after - 1] > MAX_GAP_HOURS:
            return None
        share = float((hour - hours[after - 1]) / (hours[after] - hours[after - 1]))
        return (1 - share) * self._step(after - 1) + share * self._step(after)

    def _step(self, step: int) -> Array:
        if step not in self._kept:
            self._kept = {i: values for i, values in self._kept.items() if i == step - 1}
            self._kept[step] = self._read(*self.series.steps[step])
        return self._kept[step]

    def _read(self, channels: Callable[..., list[Array]], layers: list[Layer]) -> Array:
        fields = []
        for layer in layers:
            field = layer.read(self._rows.index, self._columns.index)
            low, high = QUANTITIES[layer.quantity]
            fields.append(np.where((field >= low) & (field <= high), field, np.nan))
        values = np.stack(channels(*fields))
        missing = np.isnan(values).any(axis=0)
        if missing.any() and not missing.all():
            coast, sea = _nearest_sea(np.packbits(missing).tobytes(), missing.shape, self._cell_deg)
            flat = values.reshape(len(values), -1)
            flat[:, coast] = flat[:, sea]
            values = flat.reshape(values.shape)
        values = self._columns.blend(self._rows.blend(values, 1), 2)
        if values.shape[1:] == self._shape:
            return values
        whole = np.full((len(values), *self._shape), np.nan, np.float32)
        whole[:, self._rows.inside[:, None], self._columns.inside] = values
        return whole


def sampled(samplers: list[Sampler], hours: Array) -> Iterator[Found]:
    """What they have at each hour. Unpacking is most of the work, and lets go of the GIL, so they
    read side by side, and an hour ahead."""
    with ThreadPoolExecutor(min(os.process_cpu_count() or 1, _MOST_THREADS)) as pool:
        coming = [pool.submit(one.at, hours[0]) for one in samplers]
        for hour, later in itertools.zip_longest(hours, hours[1:]):
            pairs = [(one.series, own.result()) for one, own in zip(samplers, coming, strict=True)]
            coming = [pool.submit(one.at, later) for one in samplers if later is not None]
            pairs.sort(key=lambda pair: pair[0].rank(hour))
            yield [(series.kind, values) for series, values in pairs if values is not None]


@functools.lru_cache(maxsize=6)
def _nearest_sea(
    packed: bytes, shape: tuple[int, int], cell_deg: tuple[float, float]
) -> tuple[Array, Array]:
    """The missing cells along the coast and the sea cell nearest to each, as flat indices."""
    from scipy.ndimage import distance_transform_edt

    missing = np.unpackbits(np.frombuffer(packed, np.uint8), count=shape[0] * shape[1])
    apart, nearest = distance_transform_edt(missing.reshape(shape), cell_deg, return_indices=True)
    coast = np.flatnonzero((apart > 0) & (apart <= max(COAST_DEG, COAST_CELLS * max(cell_deg))))
    return coast, np.ravel_multi_index(tuple(nearest.reshape(2, -1)[:, coast]), shape)
