"""A grid of cells with its place on the map, and the heights of a window of it."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from affine import Affine

from pilotage_envs.batch import Array
from pilotage_envs.terrain.frame import Frame

MAX_CELLS = 36_000_000


class Window(NamedTuple):
    """Rows `top` to `bottom` and columns `left` to `right`, the latter of each left out."""

    top: int
    left: int
    bottom: int
    right: int

    @classmethod
    def around(cls, cells: Array) -> Window:
        return cls(*cells.min(axis=0).tolist(), *(cells.max(axis=0) + 1).tolist())

    def grown(self, by: Array | int, within: tuple[int, int]) -> Window:
        """With `by` more cells on each side (one number, or four), inside the shape `within`."""
        sides = np.array(self) + np.array([-1, -1, 1, 1]) * by
        return Window(*sides.clip(0, within * 2).tolist())

    @property
    def shape(self) -> tuple[int, int]:
        return self.bottom - self.top, self.right - self.left

    @property
    def cells(self) -> int:
        return self.shape[0] * self.shape[1]


@dataclass(frozen=True)
class Grid:
    """Cells are (row, column) pairs, in arrays of shape (n, 2), counted on the whole raster."""

    name: str
    shape: tuple[int, int]
    transform: Affine
    frame: Frame

    @property
    def whole(self) -> Window:
        return Window(0, 0, *self.shape)

    def xy(self, cells: Array) -> Array:
        """The map coordinates of the cells' centres."""
        matrix = np.array(self.transform[:6]).reshape(2, 3)
        return (cells[:, ::-1] + 0.5) @ matrix[:, :2].T + matrix[:, 2]

    def lonlat(self, cells: Array) -> Array:
        return self.frame.lonlat(self.xy(cells))

    def unwrapped(self, xy: Array) -> Array:
        """Map coordinates whose longitudes run as the raster's do, which may be from 0 to 360."""
        if self.frame.crs is None or not self.frame.crs.is_geographic:
            return xy
        middle = self.xy(np.array([self.shape]) / 2 - 0.5)[0, 0]
        return xy - np.round((xy[:, :1] - middle) / 360) * [360, 0]

    def cells_at(self, xy: Array) -> Array:
        """The cells at map coordinates. They may be off the raster: see `holds`."""
        matrix = np.array((~self.transform)[:6]).reshape(2, 3)
        with np.errstate(invalid="ignore"):
            exact = (self.unwrapped(xy) @ matrix[:, :2].T + matrix[:, 2])[:, ::-1]
            # Rounding keeps a point on a line between cells to one side of it in every format.
            exact = np.nan_to_num(exact, nan=-1e9).clip(-1e9, 1e9).round(5)
        return np.floor(exact - (exact == self.shape)).astype(np.int64)

    def holds(self, cells: Array) -> Array:
        return np.all((cells >= 0) & (cells < self.shape), axis=1)

    def distance_m(self, start: Array, end: Array) -> Array:
        start, end = np.broadcast_arrays(start, end)
        return self.frame.distance_m(self.xy(start), self.xy(end))

    def extent(self) -> str:
        """The area covered, for a message."""
        corners = np.array([[0, 0], [0, 1], [1, 0], [1, 1]]) * self.shape - 0.5
        crs = self.frame.crs
        x, y = (self.xy(corners) if crs and crs.is_geographic else self.lonlat(corners)).T
        x = np.unwrap(x, period=360) if crs and crs.is_projected else x
        north, east = ("latitudes", "longitudes") if crs else ("y", "x")
        return f"{north} {y.min():.7g} to {y.max():.7g} and {east} {x.min():.7g} to {x.max():.7g}"


@dataclass(frozen=True)
class Ground:
    grid: Grid
    window: Window
    height_m: Array
    """float32, of the window's shape; NaN in voids."""

    @property
    def transform(self) -> Affine:
        a, b, _, d, e, _ = self.grid.transform[:6]
        x, y = self.grid.xy(np.array([self.window[:2]]) - 0.5)[0]
        return Affine(a, b, x, d, e, y)

    def at(self, values: Array, cells: Array) -> Array:
        """The entries of an array of the window's shape, at cells."""
        rows, columns = (cells - self.window[:2]).T
        return values[rows, columns]

    def spans_m(self, start: Array, end: Array) -> Array:
        """For each row, the distances between offsets (n, 2) from its middle cell: (rows, n)."""
        top, left, bottom, right = self.window
        middle = np.column_stack([np.arange(top, bottom), np.full(bottom - top, left + right) // 2])
        ends = [(middle[:, None] + offsets).reshape(-1, 2) for offsets in (start, end)]
        return np.maximum(self.grid.distance_m(*ends), 1e-6).reshape(len(middle), -1)

    def skew(self, cell_size_m: Array) -> Array:
        """For each row, the cosine of the true angle between later rows and later columns."""
        corners = np.array([[0.5, 0.5], [0.5, -0.5]])
        along, across = self.spans_m(-corners, corners).T ** 2
        return ((along - across) / (4 * cell_size_m.prod(axis=1))).clip(-0.99, 0.99)

    def cell_size_m(self) -> Array:
        """The true height and width of each row's cells: (rows, 2)."""
        return self.spans_m(-np.eye(2) / 2, np.eye(2) / 2)
