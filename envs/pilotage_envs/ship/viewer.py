"""Maps of routes."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import shapely.plotting
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from pilotage_envs.batch import Array
from pilotage_envs.ship.chart import Chart

STYLES: dict[str, dict[str, Any]] = {
    "shortest": {"color": "#6b7280", "linewidth": 1.0, "linestyle": (0, (3, 2))},
    "optimal": {"color": "#0f766e", "linewidth": 1.2},
    "policy": {"color": "#ea580c", "linewidth": 1.8},
}


def draw_land(axes: Axes, chart: Chart, detail_deg: float = 0.1) -> None:
    """Draw the land three times over, so that a view may run past ±180°."""
    land = shapely.simplify(chart.land, detail_deg, preserve_topology=False)
    for offset in (-360, 0, 360):
        shifted = shapely.transform(land, lambda xy, x=offset: xy + np.array([x, 0]))
        patch = shapely.plotting.patch_from_polygon(shifted, color="#d9d4c7", lw=0, zorder=2)
        axes.add_artist(patch)


def draw_track(axes: Axes, track: Array, method: str, label: str | None = None) -> None:
    lon = np.unwrap(track[:, 0], period=360)
    for offset in (-360, 0, 360):
        name = label if offset == 0 else None
        axes.plot(lon + offset, track[:, 1], zorder=3, label=name, **STYLES[method])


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
