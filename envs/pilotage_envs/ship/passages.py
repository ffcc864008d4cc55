"""Canals and straits that can be closed. All coordinates are (longitude, latitude)."""

from collections.abc import Iterable

import numpy as np

from pilotage_envs.batch import Array
from pilotage_envs.settings import unknown
from pilotage_envs.ship.sphere import to_points

Line = tuple[tuple[float, float], ...]

CANAL_HALF_WIDTH_DEG = 0.025

# The coastline has no canals, so these centre lines are cut into it.
CANALS: dict[str, Line] = {
    "suez": (
        (32.37, 31.33), (32.31, 31.10), (32.31, 30.57), (32.35, 30.40),
        (32.57, 30.19), (32.58, 29.97), (32.54, 29.85),
    ),
    "panama": (
        (-79.92, 9.45), (-79.92, 9.22), (-79.80, 9.13), (-79.69, 9.11),
        (-79.59, 8.99), (-79.50, 8.87),
    ),
    "kiel": (
        (9.05, 53.87), (9.15, 53.89), (9.33, 54.13), (9.67, 54.29), (9.85, 54.36),
        (10.15, 54.37), (10.28, 54.50),
    ),
}  # fmt: skip

# Closing a passage bars a line across it, from land to land.
GATES: dict[str, Line] = {
    "suez": ((32.1, 30.8), (32.5, 30.8)),
    "panama": ((-79.85, 9.02), (-79.65, 9.25)),
    "kiel": ((9.45, 54.35), (9.60, 54.10)),
    "gibraltar": ((-5.60, 36.30), (-5.55, 35.65)),
    "bosporus": ((28.85, 41.12), (29.25, 41.08)),
    "dardanelles": ((26.34, 40.24), (26.55, 40.05)),
    "bab-el-mandeb": ((42.90, 12.30), (43.70, 13.00)),
    "hormuz": ((56.20, 25.90), (56.50, 27.40)),
    "malacca": ((100.90, 1.70), (101.90, 2.90)),
    "sunda": ((105.60, -5.60), (106.15, -6.20)),
    "torres": ((142.503, -11.30), (142.503, -8.90)),  # off the meridian that a user would type
    "dover": ((1.10, 51.20), (1.85, 50.80)),
    "bering": ((-171.0, 66.05), (-167.0, 65.65)),
    "magellan": ((-69.75, -52.35), (-69.35, -52.80)),
}


def passage_name(text: str) -> str:
    name = "-".join(text.lower().replace("_", " ").split())
    if name not in GATES:
        raise unknown("passage", text, list(GATES))
    return name


def gate_arcs(closed: Iterable[str]) -> Array:
    """The barred lines as (2 × gates, 3) points: each pair is one great-circle arc."""
    ends = [end for name in closed for end in GATES[passage_name(name)]]
    return to_points(np.reshape(ends, (-1, 2)))
