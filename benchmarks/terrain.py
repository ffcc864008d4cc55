"""The terrain world's speed, and its planner against scikit-image's across one SRTM-sized tile.

Times are CPU seconds on one core, with kernels compiled beforehand.
"""

import argparse
import multiprocessing
import resource
import sys
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np
import rasterio
from affine import Affine

from pilotage.cli import Parser, execute
from pilotage.commands import Answer, answered_by, table
from pilotage_envs.terrain import surface
from pilotage_envs.terrain.env import TerrainBatch
from pilotage_envs.terrain.optimum import plan
from pilotage_envs.terrain.raster import sample_raster
from pilotage_envs.terrain.settings import TerrainSettings
from pilotage_envs.terrain.site import Site

SIDE = 3601
CELL_M = 80.0
RULES = {"allow_water": True, "max_slope_deg": 90}
"""The peer has no barriers, so that both search every cell."""


def steps_per_second(**settings: Any) -> float:
    batch = TerrainBatch(1024, **settings)
    batch.reset(seed=0)
    actions = np.random.default_rng(0).integers(batch.settings.moves, size=(1000, 1024))
    batch.step(actions[0])
    began = time.process_time()
    for row in actions:
        batch.step(row)
    return actions.size / (time.process_time() - began)


def write_tile(path: Path, side: int = SIDE) -> None:
    """The real sample, cut or mirrored to size: by default, that of a one-arc-second tile."""
    sample = sample_raster()
    height_m = sample.heights_m(sample.grid.whole)[:side, :side]
    height_m = np.pad(height_m, [(0, side - size) for size in height_m.shape], "reflect")
    transform = Affine(CELL_M, 0, 0, 0, -CELL_M, side * CELL_M)
    with rasterio.open(path, "w", "GTiff", side, side, 1, None, transform, "int16") as file:
        file.write(height_m, 1)


def ours(path: Path) -> float:
    """From the file to the route, slopes included."""
    plan(Site.open(TerrainSettings.parse({"view": "cell"})))
    corners = [((SIDE - 0.5) * CELL_M, CELL_M / 2), (CELL_M / 2, (SIDE - 0.5) * CELL_M)]
    began = time.process_time()
    plan(Site.open(TerrainSettings.parse({"dem": path, "places": corners, **RULES})))
    return time.process_time() - began


def peer(path: Path) -> float:
    """The search alone, on Tobler's pace for each cell's slope: it takes one cost a cell."""
    from skimage.graph import route_through_array

    with rasterio.open(path) as file:
        grades = surface.gradient(file.read(1).astype(np.float32), np.full((SIDE, 2), CELL_M))
    pace = np.exp(3.5 * (np.hypot(*grades) + 0.05), dtype=float)
    began = time.process_time()
    route_through_array(pace, (0, 0), (SIDE - 1, SIDE - 1))
    return time.process_time() - began


def with_peak(planner: Callable[[Path], float], path: Path) -> tuple[float, float]:
    seconds = planner(path)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return seconds, peak / (1e6 if sys.platform == "darwin" else 1e6 / 1024)


def measure(_: argparse.Namespace) -> Answer:
    figures: dict[str, float] = {}
    with tempfile.TemporaryDirectory() as folder:
        write_tile(path := Path(folder) / "tile.tif")
        for name, planner in ("planner", ours), ("skimage", peer):
            with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as alone:
                seconds, peak_mb = alone.submit(with_peak, planner, path).result()
            figures |= {f"{name}_seconds": seconds, f"{name}_peak_mb": peak_mb}
    figures["vs_skimage"] = figures["skimage_seconds"] / figures["planner_seconds"]
    figures["local_steps_per_second"] = steps_per_second()
    figures["wide_steps_per_second"] = steps_per_second(wide_view=True)
    figures["cell_steps_per_second"] = steps_per_second(view="cell")
    return Answer(figures, table(list(figures.items())))


if __name__ == "__main__":
    sys.exit(execute(answered_by(Parser(description=__doc__), measure)))
