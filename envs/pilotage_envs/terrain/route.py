"""A route with its figures."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from pilotage_envs.batch import Array
from pilotage_envs.terrain.course import Course


@dataclass(frozen=True)
class Route:
    """Arrays have an entry for each cell. `cost`, `hours` and `distance_m` count from the start."""

    course: Course
    cells: Array
    height_m: Array
    cost: Array
    hours: Array
    distance_m: Array

    @classmethod
    def along(cls, course: Course, cells: Array) -> Self:
        cost, length_m = course.measure(cells)
        hours, _ = course.measure(cells, "tobler")
        height_m = course.ground.at(course.ground.height_m, cells).astype(float)
        totals = (np.concatenate([[0], moves.cumsum()]) for moves in (cost, hours, length_m))
        return cls(course, cells, height_m, *totals)

    @property
    def track(self) -> Array:
        """(lon, lat) of each cell, running on past ±180° so that straight lines join them."""
        grid = self.course.ground.grid
        track = grid.lonlat(self.cells)
        if grid.frame.crs is not None:
            track[:, 0] = np.unwrap(track[:, 0], period=360)
        return track.round(8)

    def figures(self) -> dict[str, Any]:
        rise_m = np.diff(self.height_m)
        slopes_deg = self.course.ground.at(self.course.slope_deg, gap_free(self.cells))
        steepest_grade = np.max(abs(rise_m) / np.diff(self.distance_m))
        return {
            "cost": float(self.cost[-1]),
            "hours": float(self.hours[-1]),
            "length_m": float(self.distance_m[-1]),
            "ascent_m": float(rise_m.clip(min=0).sum()),
            "descent_m": float((-rise_m).clip(min=0).sum()),
            "steepest_ground_deg": float(slopes_deg.max()),
            "steepest_move_deg": float(np.degrees(np.arctan(steepest_grade))),
        }


def without_repeats(cells: Array) -> Array:
    return cells[np.diff(cells, axis=0, prepend=cells[:1] - 1).any(axis=1)]


def gap_free(cells: Array) -> Array:
    """The cells of straight lines through `cells`, each touching the next at least by a corner."""
    cells = without_repeats(cells)
    reached = np.concatenate([[0], abs(np.diff(cells, axis=0)).max(axis=1).cumsum()])
    exact = [np.interp(np.arange(reached[-1] + 1), reached, axis) for axis in cells.T]
    return np.floor(np.column_stack(exact) + 0.5).astype(np.int64)


def without_loops(spots: Array) -> Array:
    """A walk with each return to an earlier spot cut out."""
    last_visit = {spot: i for i, spot in enumerate(spots.tolist())}
    kept, i = [], 0
    while i < len(spots):
        kept.append(last_visit[spots[i]])
        i = kept[-1] + 1
    return spots[kept]
