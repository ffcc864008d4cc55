"""Seconds until PPO steers ships with a `saving_share` of 0.6: Pilotage against its peers.

The clock stops while a policy is judged, on 1,000 test journeys. With --tune, each contender tries
the same settings, on seeds and journeys of their own; the best are in `TUNED`.
"""

import argparse
import functools
import json
import math
import multiprocessing
import statistics
import sys
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from contextlib import closing, nullcontext
from typing import Any, Literal, NamedTuple

import peers
from throughput import Pilotage

from pilotage import startup
from pilotage.algorithms.trainers import ArrayTrainer
from pilotage.commands import table
from pilotage.job import Job
from pilotage.recipe import Cases
from pilotage_envs.ship.env import weather_for
from pilotage_envs.ship.settings import ShipSettings
from pilotage_envs.ship.voyages import Voyages, costs_of

TARGET, MOST_STEPS, EVERY_STEPS = 0.6, 5e6, 30_000
SEEDS, TUNING_SEEDS = (3, 4, 5), (10, 11)
_MARKS = (0.5, 0.55, TARGET)
_LOT = 8
_WITH_WORKERS = "pilotage_workers"
"""The default. So short a job does better without: samples are fresh, and no Ray is started."""
_BOLD = {"world.reward.collision": 0.5}
_QUICK = _BOLD | {"algo.gae_lambda": 0.7}
CANDIDATES: list[tuple[float, dict[str, Any]]] = [
    (4e6, {}),
    (4e6, _BOLD),
    (4e6, _QUICK),
    (2e6, _QUICK),
    (4e6, _QUICK | {"algo.epochs": 2}),
    (4e6, _QUICK | {"algo.lr": 6e-3}),
    (4e6, _QUICK | {"algo.minibatch": 4096, "algo.lr": 6e-3}),
    (4e6, _QUICK | {"algo.envs": 512, "algo.minibatch": 1024}),
]
"""The steps at which the schedules end, and the changes to the ship's defaults."""
TUNED = {"pilotage": 6, "sb3": 3, "sbx": 6}
Split = Literal["validation", "test"]
Journeys = tuple[Split, int]
Share = Callable[[Any], float]


class Point(NamedTuple):
    steps: float
    seconds: float
    share: float


@functools.cache
def _voyages(split: Split, count: int) -> Voyages:
    settings, seed = ShipSettings(), Cases(split, 0).seed
    return Voyages.drawn(settings, weather_for(settings, seed), count, seed, a_goal=8)


def _references(journeys: Journeys) -> tuple[float, float]:
    voyages = _voyages(*journeys)
    return costs_of(voyages.shortest()).sum(), costs_of(voyages.optimal()).sum()


def _share(pilot: Any, journeys: Journeys, shortest: float, optimal: float) -> float:
    cost = costs_of(_voyages(*journeys).piloted(pilot)).sum()
    return (shortest - cost) / (shortest - optimal)


def _trainee(name: str, settings: dict[str, Any], seed: int) -> Any:
    job, cpus = Job.resolve("ship", settings=settings, seed=seed), startup.local_cpus()
    if name == "pilotage":
        return Pilotage(job.replace(workers=0))
    if name == _WITH_WORKERS:
        return Pilotage(job.replace(workers=job.trainer.default_workers(job.algo, cpus)))
    return peers.Stable(job, **peers.stable_set_ups(cpus, "ppo")[name][-1])


def _curve(trainee: Any, steps: float, schedule: float, share: Share) -> Iterator[Point]:
    """A point every `EVERY_STEPS`. They are judged in lots, with the clock stopped."""
    seconds = 0.0
    while steps < MOST_STEPS:
        began, lot = time.perf_counter() - seconds, []
        for _ in range(_LOT):
            due = steps + EVERY_STEPS
            while steps < due:
                trainee.progress = min(steps / schedule, 1)
                steps += trainee()
            lot.append((steps, time.perf_counter() - began, trainee.weights()))
        trainee.finish_sampling()  # or a worker would go on while the clock is stopped
        seconds = time.perf_counter() - began
        for done, taken_s, weights in lot:
            yield Point(done, taken_s, share(trainee.pilot(weights)))


def _run(name: str, candidate: int, seed: int, share: Share) -> tuple[list[Point], float]:
    """The curve up to `TARGET`, and the moment when it began. The first call is setting up."""
    (schedule, settings), points = CANDIDATES[candidate], []
    with closing(_trainee(name, settings, seed)) as trainee:
        steps, began = trainee(), time.perf_counter()
        for point in _curve(trainee, steps, schedule, share):
            points.append(point)
            if point.share >= TARGET:
                break
    return points, began


def _race(name: str, seed: int, share: Share) -> dict[str, float]:
    started = time.perf_counter()
    private = startup.ray_running(None, preload=ArrayTrainer.PRELOAD)  # as `train` starts it
    with private if name == _WITH_WORKERS else nullcontext():
        (*_, last), began = _run(name, TUNED[name.partition("_")[0]], seed, share)
    steps, seconds = last[:2] if last.share >= TARGET else (math.inf, math.inf)
    return {"steps": steps, "training_s": seconds, "set_up_s": began - started}


def _tune(name: str, share: Share) -> list[float]:
    """Each candidate's geometric mean of the seconds to each of `_MARKS`, or else to its end."""

    def seconds(candidate: int, seed: int) -> list[float]:
        points, _ = _run(name, candidate, seed, share)
        return [next((p for p in points if p.share >= m), points[-1]).seconds for m in _MARKS]

    return [
        statistics.geometric_mean(s for seed in TUNING_SEEDS for s in seconds(candidate, seed))
        for candidate in range(len(CANDIDATES))
    ]


def _alone(work: Callable[..., Any], *arguments: Any) -> Any:
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        result = pool.submit(work, *arguments).result()
    print(*arguments[:-1], result, file=sys.stderr)
    return result


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--json", action="store_true", help="print one JSON object")
    parser.add_argument("--tune", action="store_true", help="score the candidates, in 10 minutes")
    parser.add_argument("--seeds", type=int, nargs="+", default=SEEDS)
    arguments = parser.parse_args()
    startup.prepare()
    names = ["pilotage", *peers.stable_set_ups(1, "ppo")]
    journeys: Journeys = "validation" if arguments.tune else "test", 1000
    shortest, optimal = _references(journeys)
    share = functools.partial(_share, journeys=journeys, shortest=shortest, optimal=optimal)
    rows: dict[str, dict[Any, float]]
    if arguments.tune:
        rows = {name: dict(enumerate(_alone(_tune, name, share))) for name in names}
    else:
        seeds, names = arguments.seeds, [*names, _WITH_WORKERS]
        races = [{name: _alone(_race, name, seed, share) for name in names} for seed in seeds]
        rows = {
            name: {key: statistics.median(race[name][key] for race in races) for key in first}
            for name, first in races[0].items()
        }
    lines = [(name, *rows[name].values()) for name in names]
    print(json.dumps(rows) if arguments.json else table([("", *map(str, rows[names[0]])), *lines]))


if __name__ == "__main__":
    main()
