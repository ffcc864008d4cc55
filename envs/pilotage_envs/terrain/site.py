"""All that the settings name: the raster, the points on it and the areas to avoid."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from pilotage_envs.batch import Array
from pilotage_envs.errors import InputError
from pilotage_envs.terrain import vectors
from pilotage_envs.terrain.areas import read_areas
from pilotage_envs.terrain.course import Barrier, Course
from pilotage_envs.terrain.frame import parse_crs
from pilotage_envs.terrain.generator import SCENERY
from pilotage_envs.terrain.ground import MAX_CELLS, Grid, Window
from pilotage_envs.terrain.raster import SAMPLE_PLACES, Raster, open_raster, sample_raster
from pilotage_envs.terrain.route import without_repeats
from pilotage_envs.terrain.settings import TerrainSettings

MAX_POINTS = 100
MARGIN_CELLS = 64
UNFIT = {
    Barrier.STEEP: "is on ground of {slope:.1f}°. Move it, or raise --max-slope.",
    Barrier.WATER: "is on water (a large flat, or the sea's bed). Move it, or add --allow-water.",
    Barrier.AVOIDED: "is in an area to avoid. Move it, or change the areas.",
    Barrier.EDGE: "is on the raster's edge, which is deadly. Move it, or use a walker's cost.",
    Barrier.VOID: "is on a void, where there is no height. Move it, or fill the voids.",
}


@dataclass(frozen=True)
class Site:
    settings: TerrainSettings
    raster: Raster
    points: Array
    """The cells of the start, the checkpoints and the goal; empty where journeys are drawn."""
    avoid: Any = ()
    notes: tuple[str, ...] = ()
    """What the user may not expect of the files."""

    @classmethod
    def open(cls, settings: TerrainSettings) -> Self:
        places = settings.places
        if settings.dem:
            raster = open_raster(settings.dem, settings.crs, settings.height_unit)
        elif settings.landscape is not None:
            raster = SCENERY[settings.scenery](settings.landscape)
        else:
            raster = sample_raster()
            places = places or (SAMPLE_PLACES if settings.view == "cell" else ())
        grid, points = raster.grid, np.empty((0, 2), np.int64)
        if settings.points:
            crs = parse_crs(settings.points_crs) if settings.points_crs else None
            xy = vectors.read_points(settings.points, grid.frame, crs)
            points = _cells_of_points(grid, xy, f"{settings.points}: ")
        elif places:
            points = _cells_of_places(grid, np.array(places))
        elif settings.view == "cell":
            raise InputError("A table learns one journey. Set world.points or world.places.")
        areas = {file: read_areas(file, grid) for file in settings.avoid}
        missing = [
            f"No shape in {file} is on {grid.name}." for file in areas if not len(areas[file])
        ]
        avoid = [shape for shapes in areas.values() for shape in shapes]
        return cls(settings, raster, points, avoid, (*raster.notes, *missing))

    @property
    def stops(self) -> Array:
        """The points, less any that is in the same cell as the one before."""
        return without_repeats(self.points)

    @property
    def window(self) -> Window:
        """The points with a margin of half the longest leg; with no points, the whole raster."""
        if not len(self.points):
            return self.raster.grid.whole
        box, shape = Window.around(self.points), self.raster.grid.shape
        longest = int(abs(np.diff(self.points, axis=0)).max())
        wide = box.grown(max(MARGIN_CELLS, longest // 2), shape)
        return wide if wide.cells <= MAX_CELLS else box.grown(MARGIN_CELLS, shape)

    def course(self, window: Window | None = None) -> Course:
        """Read a window, and refuse a point that is on a barrier."""
        course = Course.lay(self.raster.read(window or self.window), self.settings, self.avoid)
        for index, barrier in enumerate(course.ground.at(course.barriers, self.points)):
            if barrier:
                slope = course.ground.at(course.slope_deg, self.points)[index]
                cause = UNFIT[barrier].format(slope=slope)
                raise InputError(
                    f"{self.raster.grid.name}: {self.describe(self.points[index])} {cause}"
                )
        return course

    def describe(self, cell: Array) -> str:
        """One of the points, for a message."""
        index = int((self.points == cell).all(axis=1).argmax())
        lon, lat = self.raster.grid.lonlat(cell[None])[0]
        return f"{point_name(index, len(self.points))} ({lat:.7g},{lon:.7g})"


def point_name(index: int, count: int) -> str:
    return {0: "the start", count - 1: "the goal"}.get(index, f"checkpoint {index}")


def _cells_of_places(grid: Grid, places: Array) -> Array:
    xy, swapped = (grid.frame.from_crs(grid.frame.degrees, p) for p in (places[:, ::-1], places))
    if grid.holds(grid.cells_at(swapped)).all() and not grid.holds(grid.cells_at(xy)).any():
        if grid.frame.crs is not None:
            raise InputError(f"The places are on {grid.name} only as lon,lat. Write lat,lon.")
        xy = swapped  # a plain grid has no latitudes, and people write both y,x and x,y
    return _cells_of_points(grid, xy, "")


def _cells_of_points(grid: Grid, xy: Array, source: str) -> Array:
    if not 2 <= len(xy) <= MAX_POINTS:
        raise InputError(f"{source}a route takes 2 to {MAX_POINTS} points, not {len(xy):,}.")
    cells = grid.cells_at(xy)
    if (off := np.flatnonzero(~grid.holds(cells))).size:
        hint = "Check the order of its coordinates, or set --points-crs."
        if grid.frame.crs is None:
            hint = "It has no CRS: give points in its own units, or set --crs."
        elif not source:
            hint = "A place is lat,lon in degrees. Join several tiles with gdalbuildvrt."
        raise InputError(
            f"{source}{point_name(off[0], len(xy))} is off {grid.name},"
            f" which covers {grid.extent()}.\n{hint}"
        )
    if len(without_repeats(cells)) < 2:
        raise InputError(f"{source}all the points are in one cell of {grid.name}. Move the goal.")
    return cells
