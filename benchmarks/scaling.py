"""One core against two, for trials side by side and for one run, and the bytes a step moves."""

import argparse
import json
import multiprocessing
import os
import pickle
import time
from concurrent.futures import ProcessPoolExecutor
from typing import Any

from throughput import measure, pilotage

from pilotage import startup
from pilotage.commands import table
from pilotage.job import Job


def _trial(barrier: Any, seconds: float) -> float:
    """What a Tune trial does between its validations."""
    startup.prepare()
    step = pilotage(Job.resolve("ship"))
    step()
    barrier.wait()
    steps, began = 0.0, time.perf_counter()
    while time.perf_counter() < began + seconds:
        steps += step()
    return steps / (time.perf_counter() - began)


def trials_rate(count: int, seconds: float) -> float:
    context = multiprocessing.get_context("spawn")
    with context.Manager() as manager, ProcessPoolExecutor(count, context) as pool:
        barrier = manager.Barrier(count)
        return sum(pool.map(_trial, [barrier] * count, [seconds] * count))


def _count_up(seconds: float) -> int:
    began, count = time.perf_counter(), 0
    while time.perf_counter() < began + seconds:
        count += sum(range(1000)) > 0
    return count


def machine_ratio(seconds: float) -> float:
    """What a second core adds to a plain loop: under 2 where two share one physical core."""
    with ProcessPoolExecutor(2) as pool:
        return sum(pool.map(_count_up, [seconds] * 2)) / pool.submit(_count_up, seconds).result()


def traffic() -> dict[str, float]:
    job = Job.resolve("ship")
    algorithm = job.trainer(job).algorithm  # type: ignore[attr-defined]
    ((arrays, sums),) = algorithm._sample()
    return {
        "sample_bytes_per_step": len(pickle.dumps(arrays)) / sums["env_steps"],
        "weight_bytes": len(pickle.dumps(algorithm.weights)),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--json", action="store_true", help="print one JSON object")
    parser.add_argument("--seconds", type=float, default=12, help="timed for each set-up")
    arguments = parser.parse_args()
    os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:2])
    startup.prepare()
    one, seconds = trials_rate(1, arguments.seconds), arguments.seconds
    figures = {
        "one_core_steps_per_second": one,
        "trials_ratio": trials_rate(2, seconds) / one,
        "run_ratio": measure(pilotage, "ppo", seconds, workers=1) / one,
        "machine_ratio": machine_ratio(3),
        **traffic(),
    }
    print(json.dumps(figures) if arguments.json else table(list(figures.items())))


if __name__ == "__main__":
    main()
