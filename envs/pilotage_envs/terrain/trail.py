"""A real trail on the raster: what it costs, and how near a route keeps to it."""

from pathlib import Path
from typing import Any

import numpy as np

from pilotage_envs.batch import Array
from pilotage_envs.errors import InputError
from pilotage_envs.terrain.course import Course
from pilotage_envs.terrain.dynamics import MOVES
from pilotage_envs.terrain.frame import parse_crs
from pilotage_envs.terrain.ground import Window
from pilotage_envs.terrain.route import Route, gap_free, without_repeats
from pilotage_envs.terrain.site import Site
from pilotage_envs.terrain.vectors import read_trail

MAX_TRAIL_CELLS = 1_000_000
_NEAR_SHARE = 0.05
NO_BARRIERS = {"max_slope_deg": 90.0, "allow_water": True, "deadly_edges": False, "slip": 0.0}


def trail_on(site: Site, path: Path) -> Route:
    """The trail of a file, walked from the start toward the goal, through any barrier. A loop
    goes the file's way round."""
    grid, named = site.raster.grid, site.settings.points_crs
    vertices = grid.cells_at(read_trail(path, grid.frame, parse_crs(named) if named else None))
    if not grid.holds(vertices).all():
        raise InputError(f"{path}: the trail leaves {grid.name}, which covers {grid.extent()}.")
    if not 1 <= abs(np.diff(vertices, axis=0)).max(axis=1).sum() <= MAX_TRAIL_CELLS:
        raise InputError(f"{path}: a trail must cross 2 to {MAX_TRAIL_CELLS:,} cells.")
    ends = site.points[[0, -1]]
    forth, back = (np.hypot(*(vertices[k] - ends).T).sum() for k in ([0, -1], [-1, 0]))
    cells = _walked(vertices if forth <= back else vertices[::-1], site.settings.moves)
    ground = site.raster.read(Window.around(cells).grown(2, grid.shape))
    return Route.along(Course.lay(ground, site.settings.model_copy(update=NO_BARRIERS)), cells)


def _walked(vertices: Array, moves: int) -> Array:
    """A line whose every step is a move, as a saved route's is, stays as it is."""
    steps = np.diff(vertices, axis=0)
    if (steps[:, None] == MOVES[moves]).all(axis=2).any(axis=1).all():
        return vertices
    cells = _without_corners(gap_free(vertices))
    return _with_corners(cells) if moves == 4 else cells


def _without_corners(cells: Array) -> Array:
    """A dense GPS track enters cells by their sides, and flickers between two that it runs along.

    Its stairs become diagonal moves, and its flickers none.
    """
    kept = [0]
    for i in range(1, len(cells) - 1):
        if abs(cells[i + 1] - cells[kept[-1]]).max() > 1:
            kept.append(i)
    return without_repeats(cells[[*kept, -1]])


def _with_corners(cells: Array) -> Array:
    diagonal = np.flatnonzero(np.diff(cells, axis=0).all(axis=1))
    corners = np.column_stack([cells[diagonal + 1, 0], cells[diagonal, 1]])
    return np.insert(cells, diagonal + 1, corners, axis=0)


def end_notes(site: Site, trail: Route) -> list[str]:
    """A trail that is another journey, such as there and back, has another cost."""
    apart_m = site.raster.grid.distance_m(trail.cells[[0, -1]], site.points[[0, -1]])
    near = abs(trail.cells[[0, -1]] - site.points[[0, -1]]).max(axis=1) <= 1
    return [
        f"The trail {end} {metres:,.0f} m from the {point}, so it is another journey."
        for end, point, metres in zip(
            ("begins", "ends"), ("start", "goal"), apart_m * ~near, strict=True
        )
        if metres > _NEAR_SHARE * trail.distance_m[-1]
    ]


def compare(route: Route, trail: Route, buffers: tuple[int, ...]) -> dict[str, Any]:
    """The trail's figures (None where it crosses a void), and the overlap within each buffer.

    `overlap` is the share of the route's cells within so many rows and columns of the trail, and
    `trail_covered` is the share of the trail's cells that are as near to the route.
    """
    from scipy.spatial import KDTree

    ours, theirs = (np.unique(gap_free(line.cells), axis=0) for line in (route, trail))

    def shares(cells: Array, others: Array) -> dict[str, float]:
        apart, _ = KDTree(others).query(cells, p=np.inf)
        return {str(buffer): float(np.mean(apart <= buffer)) for buffer in sorted({0, *buffers})}

    totals = {"cost": trail.cost, "hours": trail.hours, "length_m": trail.distance_m}
    return {
        **{key: float(sums[-1]) if np.isfinite(sums[-1]) else None for key, sums in totals.items()},
        "overlap": shares(ours, theirs),
        "trail_covered": shares(theirs, ours),
    }
