"""Pictures: routes on a hillshade, and their profiles."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.colors import LightSource, ListedColormap, to_rgb
from matplotlib.figure import Figure
from matplotlib.patches import Patch

from pilotage_envs.batch import Array
from pilotage_envs.terrain.course import Barrier, Course
from pilotage_envs.terrain.ground import Window
from pilotage_envs.terrain.route import Route

MAX_PIXELS = 1200
LAND = ListedColormap(colormaps["terrain"](np.linspace(0.35, 0.95, 128)) * 0.55 + 0.45)
BARRIERS = {
    Barrier.STEEP: ("too steep", "#8a6a4f"),
    Barrier.WATER: ("water", "#9cc5e6"),
    Barrier.AVOIDED: ("avoided", "#c9a3d6"),
    Barrier.VOID: ("void", "#777777"),
}
LINES: tuple[dict[str, Any], ...] = (
    {"color": "#d7191c", "linewidth": 2.4},
    {"color": "black", "linewidth": 1.0, "linestyle": "--"},
    {"color": "#1f4fd8", "linewidth": 1.4},
)


def picture(title: str, stops: Array, routes: Mapping[str, Route | None]) -> Figure:
    """Up to three named routes: the answer, the optimum and a trail, any of which may be None."""
    shown = [
        (name, route, style)
        for (name, route), style in zip(routes.items(), LINES, strict=False)
        if route is not None
    ]
    figure = Figure((8, 9), layout="constrained")
    above, below = figure.subplots(2, height_ratios=(3.5, 1))
    course, cells = shown[0][1].course, np.concatenate([route.cells for _, route, _ in shown])
    patches, size_km = _draw_ground(above, course, cells), np.divide(course.board.cell_m, 1000)

    def east_north_km(cells: Array) -> Array:
        return ((cells - course.ground.window[:2]) * size_km * [-1, 1]).T[::-1]

    for name, route, style in shown:
        above.plot(*east_north_km(route.cells), label=name, **style)
        below.plot(route.distance_m / 1000, route.height_m, **style)
    for marker, marked in ("o", stops[:1]), ("s", stops[1:-1]), ("^", stops[-1:]):
        above.plot(*east_north_km(marked), marker, color="white", mec="black", markersize=8)
    above.set_title(title, parse_math=False)
    above.set(xlabel="km", yticks=[])
    below.set(xlabel="distance (km)", ylabel="height (m)")
    below.grid(alpha=0.3)
    handles = above.get_legend_handles_labels()[0] + patches
    figure.legend(handles=handles, loc="outside lower center", ncols=len(handles), frameon=False)
    return figure


def _draw_ground(axes: Any, course: Course, cells: Array) -> list[Patch]:
    """Shade the ground around `cells`, in km from the window's corner. Returns legend entries."""
    ground, (tall_m, wide_m) = course.ground, course.board.cell_m
    box = Window.around(cells - ground.window[:2])
    margin = (1.2 * max(box.shape) + 12 - np.array(box.shape)).astype(int) // 2
    top, left, bottom, right = view = box.grown(np.tile(margin, 2), ground.window.shape)
    stride = max(view.shape) // MAX_PIXELS + 1
    part = np.s_[top:bottom:stride, left:right:stride]
    height_m = np.nan_to_num(ground.height_m[part], nan=np.nanmin(ground.height_m[part]))
    image = np.ones((*height_m.shape, 3))
    if min(height_m.shape) > 1:
        shade = LightSource(315, 45).hillshade(height_m, dx=wide_m * stride, dy=tall_m * stride)
        tint = LAND((height_m - height_m.min()) / max(np.ptp(height_m), 1))[..., :3]
        image = tint * (0.4 + 0.6 * shade[..., None])
    patches = []
    for barrier, (name, colour) in BARRIERS.items():
        if (where := course.barriers[part] == barrier).any():
            image[where] = to_rgb(colour)
            patches.append(Patch(color=colour, label=name))
    edges = (np.array([left, right, bottom, top]) - 0.5) * [wide_m, wide_m, -tall_m, -tall_m]
    axes.imshow(image, extent=edges / 1000)
    return patches
