"""Reading the values of a NetCDF variable, a region at a time."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from pilotage_envs.batch import Array
from pilotage_envs.ship.layers import damaged

FAILURES = (OSError, RuntimeError, ValueError, TypeError, OverflowError)
_MOST_HELD = 16_000_000
"""Values of one variable."""


class Fields:
    """A variable with the two dimensions `plane`, in units of `scale`.

    A compressed chunk is unpacked whole, so its other steps are read along with the one asked for.
    """

    def __init__(
        self,
        file: Path,
        variable: Any,
        plane: tuple[str, str],
        scale: float,
        close_file: Callable[[], None],
    ) -> None:
        self._file, self._variable, self._plane = file, variable, plane
        self._scale, self._close_file = np.float32(scale), close_file
        self._chunks = variable.encoding.get("preferred_chunks") or {}
        self._held: tuple[Any, Array] | None = None

    def close(self) -> None:
        """While a file is open, HDF5 gives its old content to whoever opens it again."""
        self._held = None
        self._close_file()

    def read(self, when: dict[str, int], rows: Array, columns: Array) -> Array:
        band = slice(rows.min(), rows.max() + 1)
        wanted, order = np.unique(columns, return_inverse=True)
        picks, within = {self._plane[0]: band}, {}
        room = _MOST_HELD // ((band.stop - band.start) * len(wanted))
        for name, step in when.items():
            chunk = self._chunks.get(name, 1)
            count = max(min(chunk, room), 1)
            first, end = step - step % chunk % count, step - step % chunk + chunk
            picks[name], within[name] = slice(first, min(first + count, end)), step - first
            room //= count
        if not self._held or self._held[0] != (picks, wanted.tobytes()):
            self._held = (picks, wanted.tobytes()), self._block(picks, wanted, *when)
        block = self._held[1][*within.values(), ...]
        # ERA5 splits recent data over `expver`, each version missing where the other is not.
        field = np.fmax.reduce(block.reshape(-1, *block.shape[-2:]))
        return field[rows - band.start][:, order] * self._scale

    def _block(self, picks: dict[str, slice], columns: Array, *times: str) -> Array:
        """Slices are read many times quicker than lists, so a region across the seam takes two."""
        runs = np.split(columns, np.flatnonzero(np.diff(columns) > 1) + 1)
        try:
            parts = [
                self._variable.isel({**picks, self._plane[1]: slice(run[0], run[-1] + 1)})
                .load()
                .transpose(*times, ..., *self._plane)
                .values
                for run in runs
            ]
            block = np.concatenate(parts, axis=-1, dtype=np.float32)
            low, high = _valid_range(self._variable)
        except FAILURES as error:
            raise damaged(self._file) from error
        block[(block < low) | (block > high)] = np.nan
        return block


def _valid_range(variable: Any) -> tuple[float, float]:
    """CF's bounds, outside which a value is missing. They are of the numbers as packed; but in
    another type than those, they may be meant either way, and the wider reading counts."""
    attrs, encoding = variable.attrs, variable.encoding
    own = attrs.get("valid_min", -np.inf), attrs.get("valid_max", np.inf)
    scale, offset = encoding.get("scale_factor", 1), encoding.get("add_offset", 0)

    def bound(given: Any, outward: int) -> float:
        readings = [offset + scale * (float(given) + outward / 2 * (scale != 1))]
        if np.asarray(given).dtype != encoding["dtype"]:
            readings.append(float(given))
        return outward * max(outward * one for one in readings)

    low, high = attrs.get("valid_range", own)
    return (bound(low, -1), bound(high, 1)) if scale > 0 else (-np.inf, np.inf)
