"""The values of a forecast's series at other points and times than their own."""

import functools
import itertools
import os
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

import numpy as np

from pilotage_envs.batch import Array
from pilotage_envs.ship.layers import QUANTITIES, Axis, Layer
from pilotage_envs.ship.series import MAX_GAP_HOURS, Series

COAST_DEG = 1.0
COAST_CELLS = 2
"""A missing value is taken from a cell within the larger of these; beyond, it is unknown."""
_MOST_THREADS = 4
_ON_GRID = 2e-3
"""A point within this share of a cell is on it: files round their coordinates."""
_INSTANT = 1e-6

Found = list[tuple[str, Array]]
"""The kind and the values of each series that has some for an hour, the best first."""


class _Field(NamedTuple):
    hour: float
    values: Array
    """(channels, lat, lon), NaN where unknown."""


def places(axis: Axis, degrees: Array, wraps: bool, apron: float = 0.0) -> Array:
    """The fractional position of each of `degrees` along an axis; NaN over `apron` cells off it."""
    slack = (_ON_GRID + apron) * axis.step
    first, last = axis.degrees[[0, -1]]
    if wraps:
        degrees = (degrees - first + slack) % 360 + first - slack
    place = np.interp(degrees, axis.degrees, np.arange(len(axis.degrees)))
    place = np.where(abs(place - place.round()) < _ON_GRID, place.round(), place)
    return np.where((degrees >= first - slack) & (degrees <= last + slack), place, np.nan)


class _Stencil:
    """Which of a file's rows or columns to read, and how to blend them into the wanted ones."""

    def __init__(self, axis: Axis, degrees: Array, wraps: bool, apron: float) -> None:
        is_round = axis.degrees[-1] - axis.degrees[0] > 359.999
        place = places(axis, degrees, wraps, 0.0 if is_round else apron)
        self.inside = np.flatnonzero(np.isfinite(place))
        place, last = place[self.inside], len(axis.degrees) - 1
        spare = COAST_CELLS + int(2 * COAST_DEG / axis.step)
        if is_round:
            place = np.unwrap(place, period=last)
            first = int(place[0]) - spare
            self.index = axis.cells[np.arange(first, int(place[-1]) + spare + 1) % last]
        else:
            first = max(int(place.min()) - spare, 0)
            self.index = axis.cells[first : int(place.max()) + spare + 1]
        self._low, self._high = (f(place).astype(int) - first for f in (np.floor, np.ceil))
        self._share = (place % 1).astype(np.float32)
        self._skipped: list[tuple[Array, Array]] = []
        """The file's cells between each two wanted ones, and how far along they are, or NaN."""
        widest = (gaps := np.diff(place)).max(initial=0)
        for offset in range(1, int(widest) + 1 if widest > 1.5 else 0):
            cells = self._low[:-1] + offset
            along = (offset - self._share[:-1]) / gaps.clip(min=_ON_GRID)
            along = np.where(along < 1, along, np.nan).astype(np.float32)
            self._skipped.append((cells.clip(max=len(self.index) - 1), along))

    def blend(self, values: Array, axis: int) -> Array:
        low = values.take(self._low, axis)
        if not self._share.any():
            return low
        share = self._share[:, None] if axis == 1 else self._share
        return low + share * (values.take(self._high, axis) - low)

    def keep_peaks(self, fine: Array, blended: Array) -> None:
        """Raise `blended` rows where a line between two would pass under the `fine` rows there."""
        if not self._skipped:
            return
        before, after = blended[:-1], blended[1:]
        rise, over, top = after - before, np.zeros_like(before), np.maximum(before, after)
        for cells, along in self._skipped:
            between = fine[cells]
            np.fmax(over, excess := between - before - along[:, None] * rise, out=over)
            np.maximum(top, between, out=top, where=excess > 0)
        for ends, raised in [(own, np.minimum(own + over, top)) for own in (before, after)]:
            np.fmax(ends, raised, out=ends)


class Sampler:
    """A series at the crossings of some latitudes and longitudes, which must overlap its grid.

    One that is `tiled` reaches half a cell past its edges, to meet its neighbours.
    """

    def __init__(self, series: Series, lat: Array, lon: Array, tiled: bool) -> None:
        self.series, self._shape = series, (len(lat), len(lon))
        self._rows = _Stencil(series.grid.rows, lat, False, tiled / 2)
        self._columns = _Stencil(series.grid.columns, lon, True, tiled / 2)
        squeeze = max(np.cos(np.radians(lat[self._rows.inside].mean())), 0.2)
        self._cell_deg = series.grid.rows.step, series.grid.columns.step * squeeze
        self._kept: dict[int, Array] = {}
        self._closers: set[Callable[[], None]] = set()
        self._empty: set[int] = set()
        """Steps with no value here, as a merge of files with other steps leaves them."""

    def around(self, hour: float) -> tuple[_Field | None, _Field | None]:
        """The nearest fields up to `hour` and from it, within `MAX_GAP_HOURS`."""
        bounds = hour + np.array([-MAX_GAP_HOURS, -_INSTANT, _INSTANT, MAX_GAP_HOURS])
        first, now, later, last = self.series.hours.searchsorted(bounds).tolist()
        return self._first_of(range(later - 1, first - 1, -1)), self._first_of(range(now, last))

    def _first_of(self, steps: range) -> _Field | None:
        for step in itertools.filterfalse(self._empty.__contains__, steps):
            if step not in self._kept:
                if (values := self._read(*self.series.steps[step])) is None:
                    self._empty.add(step)
                    continue
                self._kept = dict([*self._kept.items(), (step, values)][-2:])
            return _Field(self.series.hours[step], self._kept[step])
        return None

    def _read(self, channels: Callable[..., list[Array]], layers: list[Layer]) -> Array | None:
        closers, fields = {layer.close for layer in layers if layer.close}, []
        for close in self._closers - closers:  # or each file that was read would stay in memory
            close()
        self._closers = closers
        for layer in layers:
            field = layer.read(self._rows.index, self._columns.index)
            low, high = QUANTITIES[layer.quantity]
            fields.append(np.where((field >= low) & (field <= high), field, np.nan))
        values = np.stack(channels(*fields))
        missing = np.isnan(values).any(axis=0)
        if missing.all():
            return None
        if missing.any():
            coast, sea = _nearest_sea(np.packbits(missing).tobytes(), missing.shape, self._cell_deg)
            flat = values.reshape(len(values), -1)
            flat[:, coast] = flat[:, sea]
            values = flat.reshape(values.shape)
        heights = self.series.kind in ("waves", "wind")  # a wave limit must see a thinned peak
        for axis, stencil in enumerate((self._rows, self._columns), 1):
            fine, values = values, stencil.blend(values, axis)
            if heights:
                stencil.keep_peaks(*(one[0].swapaxes(0, axis - 1) for one in (fine, values)))
        if values.shape[1:] == self._shape:
            return values
        whole = np.full((len(values), *self._shape), np.nan, np.float32)
        whole[:, self._rows.inside[:, None], self._columns.inside] = values
        return whole


def sampled(samplers: list[Sampler], hours: Array) -> Iterator[Found]:
    """What they have at each hour. Unpacking is most of the work, and lets go of the GIL, so they
    read side by side, and an hour ahead."""
    with ThreadPoolExecutor(min(os.process_cpu_count() or 1, _MOST_THREADS)) as pool:
        coming = [pool.submit(one.around, hours[0]) for one in samplers]
        for hour, later in itertools.zip_longest(hours, hours[1:]):
            pairs = [(one.series, own.result()) for one, own in zip(samplers, coming, strict=True)]
            coming = [pool.submit(one.around, later) for one in samplers if later is not None]
            pairs.sort(key=lambda pair: pair[0].rank(hour))
            own = [(series.kind, *fields) for series, fields in pairs]
            yield [(kind, _between(a, b, hour)) for kind, a, b in _spans(own)]


def _spans(
    around: list[tuple[str, _Field | None, _Field | None]],
) -> Iterator[tuple[str, _Field, _Field]]:
    """Each series' own two fields, and then those from one that has ended to one yet to begin."""
    ended = [(kind, before) for kind, before, after in around if not after]
    handed = [
        (kind, last, after)
        for kind, before, after in around
        for other, last in ended
        if other == kind and last and after and not before
    ]
    handed.sort(key=lambda span: span[2].hour - span[1].hour)
    for kind, before, after in (*around, *handed):
        if before and after and after.hour - before.hour <= MAX_GAP_HOURS:
            yield kind, before, after


def _between(before: _Field, after: _Field, hour: float) -> Array:
    if before.hour == after.hour:
        return before.values
    share = float((hour - before.hour) / (after.hour - before.hour))
    return (1 - share) * before.values + share * after.values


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
