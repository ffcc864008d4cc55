"""Maps of routes."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import shapely.plotting
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from pilotage_envs.batch import Array
from pilotage_envs.ship.chart import Chart
from pilotage_envs.ship.sphere import unwrapped

View = tuple[float, float, float, float]
"""West, east, south and north, in degrees."""

STYLES: dict[str, dict[str, Any]] = {
    "shortest": {"color": "#6b7280", "linewidth": 1.0, "linestyle": (0, (3, 2))},
    "optimal": {"color": "#0f766e", "linewidth": 1.2},
    "policy": {"color": "#ea580c", "linewidth": 1.8},
}


def draw_areas(axes: Axes, areas: shapely.Geometry, view: View, **style: Any) -> None:
    """Draw polygons as finely as a view needs. The view may run past ±180°."""
    west, east, south, north = view
    for turn in range(int((west + 180) // 360), int(-((-180 - east) // 360))):
        shift = np.array([360 * turn, 0])
        seen = shapely.clip_by_rect(areas, west - shift[0], south, east - shift[0], north)
        seen = shapely.simplify(seen, (east - west) / 3600, preserve_topology=False)
        if seen.area:
            seen = shapely.transform(seen, shift.__add__)
            axes.add_artist(shapely.plotting.patch_from_polygon(seen, lw=0, zorder=2, **style))


def draw_land(axes: Axes, chart: Chart, view: View = (-180, 180, -90, 90)) -> None:
    draw_areas(axes, chart.land, view, color="#d9d4c7")


def draw_track(
    axes: Axes, track: Array, method: str, label: str | None = None, **style: Any
) -> None:
    lon, lat = unwrapped(track).T
    style = {"zorder": 3, **STYLES[method], **style}
    for offset in (-360, 0, 360):
        name = label if offset == 0 else None
        axes.plot(lon + offset, lat, label=name, **style)


def world_map(chart: Chart, tracks: Mapping[str, Sequence[Array]], title: str) -> Figure:
    """Numbered journeys on one map. `tracks` gives each journey's (lon, lat) by method."""
    figure = Figure(figsize=(12, 6.4), layout="constrained")
    axes = figure.add_subplot(facecolor="#eef5fa", title=title, aspect="equal")
    draw_land(axes, chart)
    for method, journeys in tracks.items():
        for number, track in enumerate(journeys):
            draw_track(axes, track, method, None if number else method)
    for number, track in enumerate(next(iter(tracks.values()))):
        badge = {"boxstyle": "circle,pad=0.15", "facecolor": "white", "linewidth": 0.6}
        lon, lat = track[0]
        axes.text(lon, lat, str(number), size=8, ha="center", va="center", bbox=badge, zorder=5)
        axes.plot(*track[-1], "k*", markersize=7, zorder=4)
    axes.set(xlim=(-180, 180), ylim=(-90, 90), xticks=range(-180, 181, 60))
    axes.legend(loc="lower right", ncols=len(tracks))
    return figure
