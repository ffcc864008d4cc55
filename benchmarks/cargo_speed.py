"""The speed of the cargo world, its exact solver and its command, on one core."""

import contextlib
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

from pilotage.cargo.baseline import Greedy
from pilotage.commands import table
from pilotage.recipe import Cases
from pilotage_envs.cargo.env import CargoBatch
from pilotage_envs.cargo.generator import generate
from pilotage_envs.cargo.optimum import GaveUpError, shortest_plan
from pilotage_envs.cargo.settings import CargoSettings

SEED = Cases("test", 0).seed
LIMIT_S = 5


def steps_per_second(envs: int = 256, steps: int = 400) -> float:
    """Replay the moves of good play, whose short episodes need many new maps."""
    world, actions = CargoBatch(envs), []
    observations, _ = world.reset(seed=0)
    for _ in range(steps):
        actions.append(Greedy().act(observations))
        observations = world.step(actions[-1])[0]
    start = time.process_time()
    for _ in range(10):
        world.reset(seed=0)
        for action in actions:
            world.step(action)
    return 10 * envs * steps / (time.process_time() - start)


def solver_row(cells: tuple[int, int], count: int) -> list[object]:
    """Maps of 50 × 50 with 10 cargos and a target 70% full. CPU seconds."""
    settings = CargoSettings(sides=(50, 50), cargos=(10, 10), cells=cells, fill=(0.69, 0.71))
    seconds = []
    for chart in generate(settings, count, SEED):
        start = time.process_time()
        with contextlib.suppress(GaveUpError):
            shortest_plan(chart, 60)
        seconds.append(time.process_time() - start)
    quick = sum(taken < LIMIT_S for taken in seconds)
    return [f"{cells[0]}-{cells[1]}", count, quick, float(np.median(seconds)), max(seconds)]


def command_seconds() -> list[float]:
    """The median wall and CPU time of `pilotage cargo solve` on 20 × 20 maps with 4 cargos."""
    times = []
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder, "map.txt")
        for chart in generate(CargoSettings(sides=(20, 20), cargos=(4, 4)), 7, SEED):
            file.write_text(str(chart))
            before = _clocks()
            line = [sys.executable, "-m", "pilotage", "cargo", "solve", str(file)]
            subprocess.run(line, check=True, capture_output=True)
            times.append(np.subtract(_clocks(), before))
    return np.median(times, axis=0).tolist()


def _clocks() -> tuple[float, float]:
    children = resource.getrusage(resource.RUSAGE_CHILDREN)
    return time.perf_counter(), children.ru_utime + children.ru_stime


def main() -> None:
    print(f"world: {steps_per_second():,.0f} steps a CPU second")
    shortest_plan(generate(CargoSettings(), 1, SEED)[0])  # load the kernels
    print("command: {:.2f} s, {:.2f} s of CPU".format(*command_seconds()))
    rows = [solver_row(*case) for case in (((1, 6), 100), ((5, 12), 30), ((15, 30), 10))]
    print(table([["cells a cargo", "maps", f"under {LIMIT_S} s", "median s", "most s"], *rows]))


if __name__ == "__main__":
    main()
