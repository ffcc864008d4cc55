"""Forecast files' fields, gathered into series: one kind of weather on one grid."""

import itertools
import math
from collections.abc import Callable, Iterable
from typing import NamedTuple

import numpy as np

from pilotage_envs.batch import Array
from pilotage_envs.ship.layers import Grid, Layer
from pilotage_envs.ship.weather import wave_height_m

HOLD_HOURS = 6.0
"""How long a field that comes at only one time is taken to last."""
MAX_GAP_HOURS = 24.0
"""Steps that are further apart than this have no forecast between them."""
_KN_PER_MS = 3600 / 1852


def _run(from_deg: Array) -> list[Array]:
    return [-np.sin(np.radians(from_deg)), -np.cos(np.radians(from_deg))]


def _wind_sea(east: Array, north: Array) -> list[Array]:
    return [wave_height_m(np.sqrt(east * east + north * north)), east, north]


# The quantities that give each kind, best first, and its channels from them. Directions become
# vectors, and wind becomes waves, before anything is interpolated.
_RECIPES: list[tuple[str, tuple[str, ...], Callable[..., list[Array]]]] = [
    ("waves", ("wave_height",), lambda height: [height]),
    ("wave direction", ("wave_from",), _run),
    ("wave direction", ("peak_wave_from",), _run),
    ("wind", ("wind_east", "wind_north"), _wind_sea),
    ("wind", ("wind_speed", "wind_from"), lambda ms, way: [wave_height_m(ms), *_run(way)]),
    ("currents", ("current_east", "current_north"), lambda *ms: [_KN_PER_MS * v for v in ms]),
    (
        "currents",
        ("current_speed", "current_from"),
        lambda ms, way: [*(_KN_PER_MS * ms * _run(way))],
    ),
]


class Step(NamedTuple):
    """A recipe's function, and the layers that it takes."""

    channels: Callable[..., list[Array]]
    layers: list[Layer]

    @property
    def issued(self) -> float:
        return min(layer.issued for layer in self.layers)


class Series(NamedTuple):
    kind: str
    grid: Grid
    hours: Array
    steps: list[Step]

    def rank(self, hour: float) -> tuple[float, float]:
        """Lower for a finer grid, and of two about as fine, for the newer run at that hour."""
        step = self.steps[max(int(self.hours.searchsorted(hour + 1e-6)) - 1, 0)]
        return round(math.log(self.grid.rows.step * self.grid.columns.step), 1), -step.issued


def gather(layers: Iterable[Layer]) -> list[Series]:
    """Join the layers of any number of files into series, the finest grid first."""
    grids: dict[Grid, dict[str, dict[float, Layer]]] = {}
    for layer in sorted(layers, key=lambda layer: layer.issued):
        grids.setdefault(layer.grid, {}).setdefault(layer.quantity, {})[layer.hour] = layer
    found: dict[tuple[str, Grid], dict[float, Step]] = {}
    for grid, fields in grids.items():
        for kind, names, channels in _RECIPES:
            for hour in set.intersection(*(set(fields.get(name, ())) for name in names)):
                step = Step(channels, [fields[name][hour] for name in names])
                steps = found.setdefault((kind, grid), {})
                if hour not in steps or step.issued > steps[hour].issued:
                    steps[hour] = step
    series = []
    for (kind, grid), steps in found.items():
        if len(steps) == 1:
            steps[min(steps) + HOLD_HOURS] = steps[min(steps)]
        hours = _current(steps)
        series.append(Series(kind, grid, np.array(hours), [steps[hour] for hour in hours]))
    return sorted(series, key=lambda one: one.grid.rows.step * one.grid.columns.step)


def _current(steps: dict[float, Step]) -> list[float]:
    """The hours of the steps, but for those that lie between two of a newer run.

    Files that name no run may each hold some steps of one.
    """
    hours = np.array(sorted(steps))
    issued = np.array([steps[hour].issued for hour in hours])
    newest = issued.copy()
    for a, b in itertools.pairwise(issued.argsort(kind="stable")):
        dated = steps[hours[a]].layers[0].dated
        if dated and issued[a] == issued[b] and hours[b] - hours[a] <= MAX_GAP_HOURS:
            newest[a:b] = newest[a:b].clip(min=issued[a])
    return hours[issued == newest].tolist()
