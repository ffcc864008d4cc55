"""One core against two, for a search's trials and for one run, and the bytes a step moves.

A shared machine's speed drifts, so each set-up stays alive while it is given one core and two in
turn, and a ratio is the median over neighbouring turns. It needs Linux and under four minutes.
"""

import argparse
import contextlib
import json
import os
import pickle
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from statistics import median
from typing import Any

import psutil
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from pilotage import startup
from pilotage.commands import table
from pilotage.job import Job

CORES = sorted(os.sched_getaffinity(0))[:2]
RUNG_STEPS, RUNGS = 150_000, 1000
SEARCH = f"""
search: {{trials: 2, rungs: {RUNGS}, scheduler: none, share: 1}}
space: {{algo.lr: {{log: [5e-4, 2e-3]}}}}
"""

Rates = list[tuple[float, float]]
"""On one core and on two, for each round."""


def alternate(rate: Callable[[int], float], rounds: int) -> Rates:
    """Call `rate(cores)` with this process and all below it held to that many cores."""

    def pinned(cores: int) -> float:
        for process in (psutil.Process(), *psutil.Process().children(recursive=True)):
            with contextlib.suppress(psutil.NoSuchProcess):
                for thread in process.threads():
                    with contextlib.suppress(ProcessLookupError):
                        os.sched_setaffinity(thread.id, CORES[:cores])
        return rate(cores)

    return [(pinned(1), pinned(2)) for _ in range(rounds)]


def _reports(trial: Path) -> list[Any]:
    """What Tune has heard from a trial: the `step` and `wall_time` of each rung."""
    with contextlib.suppress(KeyError):
        if trial.is_dir():
            return EventAccumulator(str(trial)).Reload().Scalars("validation/success_rate")
    return []


def _rate_since(began: float, search: psutil.Popen, trials: list[Path], running: int) -> float:
    """The total of `running` trials over whole rungs, so with validations and checkpoints."""
    while search.poll() is None and time.time() < began + 300:
        heard = [[one for one in _reports(trial) if one.wall_time > began] for trial in trials]
        spans = [(reports[0], reports[-1]) for reports in heard if len(reports) > 1]
        if len(spans) == running:
            return sum((b.step - a.step) / (b.wall_time - a.wall_time) for a, b in spans)
        time.sleep(1)
    sys.exit("The search's trials have stopped reporting.")


def search_rates(folder: Path, seconds: float, rounds: int) -> Rates:
    """`pilotage search`. One core runs one trial at a time, so there the other is paused."""
    (config := folder / "search.yaml").write_text(SEARCH)
    options = ["--config", config, "--steps", 2 * RUNGS * RUNG_STEPS, "--out", folder / "run"]
    options += ["--preset", "plain"]
    line = [sys.executable, "-m", "pilotage", "search", "ship", *map(str, options)]
    trials = [folder / "run" / "trials" / name for name in ("000", "001")]

    def rate(cores: int) -> float:
        if cores == 1:
            other.suspend()
        try:
            time.sleep(seconds)
            return _rate_since(time.time() - seconds, search, trials, cores)
        finally:
            other.resume()

    with psutil.Popen(line, stdout=subprocess.DEVNULL) as search:
        try:
            _rate_since(time.time(), search, trials, 2)  # both have started
            # Ray names its processes after the call in progress, but the busiest one is a trial.
            other = max(search.children(recursive=True), key=lambda child: child.cpu_times().user)
            return alternate(rate, rounds)
        finally:
            if search.poll() is None:
                search.send_signal(signal.SIGINT)


def run_rates(seconds: float, rounds: int) -> Rates:
    """All in one process, which is the best use of one core, against a worker and the learner."""
    job = Job.resolve("ship", preset="plain")
    with startup.ray_running(None):
        trainers = [job.trainer(job.replace(workers=workers)) for workers in (0, 1)]

        def rate(cores: int) -> float:
            step = trainers[cores - 1].step
            step()  # a worker has a batch ready from its last turn
            steps, began = 0.0, time.perf_counter()
            while time.perf_counter() < began + seconds:
                steps += step()["env_steps"]
            return steps / (time.perf_counter() - began)

        return alternate(rate, rounds)


def _count_up(seconds: float) -> int:
    began, count = time.perf_counter(), 0
    while time.perf_counter() < began + seconds:
        count += sum(range(1000)) > 0
    return count


def machine_rates(seconds: float, rounds: int) -> Rates:
    """What a second core adds to a plain loop: under 2 where two share one physical core."""
    with ProcessPoolExecutor(2) as pool:
        return alternate(lambda cores: sum(pool.map(_count_up, [seconds] * cores)), rounds)


def traffic() -> dict[str, float]:
    job = Job.resolve("ship", preset="plain")
    algorithm = job.trainer(job).algorithm  # type: ignore[attr-defined]
    ((arrays, sums),) = algorithm._sample()
    return {
        "sample_bytes_per_step": len(pickle.dumps(arrays)) / sums["env_steps"],
        "weight_bytes": len(pickle.dumps(algorithm.weights)),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--json", action="store_true", help="print one JSON object")
    parser.add_argument("--seconds", type=float, default=6, help="a search's turn; half for a run")
    parser.add_argument("--rounds", type=int, default=7, help="turns on one core and on two")
    arguments = parser.parse_args()
    if len(CORES) < 2:
        parser.error("this needs two cores")
    seconds, rounds = arguments.seconds, arguments.rounds
    rates = {"machine": machine_rates(seconds / 12, rounds)}
    with tempfile.TemporaryDirectory() as folder:
        rates["trials"] = search_rates(Path(folder), seconds, rounds)
    rates["run"] = run_rates(seconds / 2, rounds)
    figures = {
        "one_core_steps_per_second": median(one for one, _ in rates["run"]),
        "trial_steps_per_second": median(one for one, _ in rates["trials"]),
    }
    for name, pairs in rates.items():
        ratios = [two / one for one, two in pairs]
        print(name, "ratios:", *(f"{ratio:.2f}" for ratio in ratios), file=sys.stderr)
        figures[f"{name}_ratio"] = median(ratios)
    figures |= traffic()
    print(json.dumps(figures) if arguments.json else table(list(figures.items())))


if __name__ == "__main__":
    main()
