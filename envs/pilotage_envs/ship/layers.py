"""What the forecast readers return: one quantity at one time, with its values not yet read."""

from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import numpy as np

from pilotage_envs.batch import Array
from pilotage_envs.errors import InputError

MAX_POINTS = 30_000_000
"""In one field. A global grid of 1/12° has 9 million."""
MAX_FRAMES = 20_000
"""In time."""

# The range of each quantity, in m, m/s and degrees. A value outside it marks a missing one.
QUANTITIES = {
    "wind_east": (-150, 150),
    "wind_north": (-150, 150),
    "wind_speed": (0, 150),
    "wind_from": (-360, 360.5),
    "wave_height": (-0.01, 40),
    "wave_from": (-360, 360.5),
    "peak_wave_from": (-360, 360.5),
    "current_east": (-15, 15),
    "current_north": (-15, 15),
    "current_speed": (0, 15),
    "current_from": (-360, 360.5),
}


class Axis(NamedTuple):
    degrees: Array
    """Increasing. Longitudes may run past 360; a global axis repeats its first at the end."""
    cells: Array
    """The file's row or column for each of `degrees`."""

    @property
    def step(self) -> float:
        return float(self.degrees[-1] - self.degrees[0]) / (len(self.degrees) - 1)


class Grid:
    """Rows of latitude and columns of longitude, in whatever order a file has them."""

    def __init__(self, file: Path, lat: Array, lon: Array) -> None:
        lat, lon = np.asarray(lat, float), np.asarray(lon, float)
        if not ((abs(lat) <= 90.001).all() and (abs(lon) <= 720).all()):
            raise unsupported(file, "coordinates that are not degrees")
        rows = Axis(*np.unique(lat.round(5), return_index=True))
        columns = Axis(*np.unique((lon % 360).round(5) % 360, return_index=True))
        if min(len(rows.cells), len(columns.cells)) < 2:
            raise unsupported(file, "a single row or column")
        self.rows, self.columns = rows, _from_western_edge(columns)
        for axis in (self.rows, self.columns):
            if np.diff(axis.degrees).max() > 4 * np.median(np.diff(axis.degrees)):
                raise unsupported(file, "gaps between its rows or columns")
        self._key = lat.tobytes(), lon.tobytes()

    def __hash__(self) -> int:
        return hash(self._key)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Grid) and self._key == other._key


def _from_western_edge(axis: Axis) -> Axis:
    """Start after the widest gap, so that neither 0° nor 180° splits a region."""
    gaps = np.diff(axis.degrees, append=axis.degrees[0] + 360)
    if gaps.max() < 1.5 * gaps[gaps > 1e-3].min() and len(gaps) > 3:
        order = np.arange(len(gaps) + 1)
    else:
        order = np.arange(len(gaps)) + (gaps.argmax() + 1) % len(gaps)
    turns, order = np.divmod(order, len(gaps))
    return Axis(axis.degrees[order] + 360 * turns, axis.cells[order])


class Layer(NamedTuple):
    quantity: str
    """One of `QUANTITIES`."""
    hour: float
    """When it is valid, in hours since 1970 UTC."""
    issued: float
    """When its forecast began, or else its file. Of two for one time, the newer is used."""
    grid: Grid
    read: Callable[[Array, Array], Array]
    """The values at some of the file's rows and columns."""
    dated: bool = True
    """Whether the file says when its forecast began."""
    member: int = 0
    """Of an ensemble."""
    close: Callable[[], None] | None = None
    """Lets go of what `read` holds, until it is next called."""


def reversed_direction(read: Callable[[Array, Array], Array], rows: Array, columns: Array) -> Array:
    """Where it comes from, given a `read` of where it goes to."""
    degrees = read(rows, columns)
    return np.where(degrees < 0, degrees + 180, degrees - 180)


def check_size(file: Path, points: int) -> None:
    if points > MAX_POINTS:
        raise InputError(
            f"{file} has {points:,} points a field; the limit is {MAX_POINTS:,}. Cut out a region."
        )


def unsupported(file: Path, what: str) -> InputError:
    return InputError(
        f"{file} has {what}, which is not supported. Regrid it to regular latitudes and"
        " longitudes, for example with `cdo remapbil`."
    )


def damaged(file: Path) -> InputError:
    return InputError(f"{file} is damaged or cut short. Download it again.")
