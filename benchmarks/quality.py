"""Seconds until PPO steers ships with a `saving_share` of 0.6: Pilotage against its peers.

The clock stops while a policy is judged, on 1,000 test journeys. With --tune, each contender tries
the same settings for the same time, on seeds and journeys of their own; the best are in `TUNED`.
"""

import argparse
import functools
import json
import math
import multiprocessing
import statistics
import sys
import time
from collections.abc import Callable, Generator
from concurrent.futures import ProcessPoolExecutor
from contextlib import closing, nullcontext
from typing import Any, Literal

import peers
from throughput import Pilotage

from pilotage import startup
from pilotage.commands import table
from pilotage.job import Job
from pilotage.recipe import Cases
from pilotage_envs.ship.env import weather_for
from pilotage_envs.ship.settings import ShipSettings
from pilotage_envs.ship.voyages import Voyages, costs_of

TARGET, MOST_STEPS, EVERY_STEPS = 0.6, 5e6, 60_000
TUNING_SEEDS, TUNING_S = (10, 11), 8.0
_QUICK = {"algo.gae_lambda": 0.7, "world.reward.collision": 0.5}
CANDIDATES: list[tuple[float, dict[str, Any]]] = [
    (4e6, {}),
    (4e6, _QUICK),
    (2e6, _QUICK),
    (4e6, _QUICK | {"algo.lr": 1.5e-3}),
    (4e6, _QUICK | {"algo.lr": 6e-3}),
    (4e6, _QUICK | {"algo.epochs": 1}),
    (4e6, _QUICK | {"algo.epochs": 1, "algo.minibatch": 4096, "algo.lr": 6e-3}),
    (4e6, _QUICK | {"algo.envs": 512, "algo.minibatch": 1024}),
]
"""The steps at which the schedules end, and the changes to the ship's defaults."""
TUNED = {"pilotage": 6, "sb3": 6, "sbx": 5}
Split = Literal["validation", "test"]
Journeys = tuple[Split, int]
Pause = tuple[Any, float, float]


@functools.cache
def _voyages(split: Split, count: int) -> Voyages:
    settings, seed = ShipSettings(), Cases(split, 0).seed
    return Voyages.drawn(settings, weather_for(settings, seed), count, seed, a_goal=8)


def _references(journeys: Journeys) -> tuple[float, float]:
    voyages = _voyages(*journeys)
    return costs_of(voyages.shortest()).sum(), costs_of(voyages.optimal()).sum()


def _share(trainee: Any, journeys: Journeys, shortest: float, optimal: float) -> float:
    cost = costs_of(_voyages(*journeys).piloted(trainee.pilot())).sum()
    return (shortest - cost) / (shortest - optimal)


def _learning(name: str, candidate: int, seed: int) -> Generator[Pause, None, None]:
    """A trainee, its steps and its seconds, at each pause. Its first call counts as setting up."""
    (schedule, settings), cpus = CANDIDATES[candidate], startup.local_cpus()
    job = Job.resolve("ship", settings=settings, seed=seed)
    if name == "pilotage":  # with one epoch, the learner needs no CPU of its own
        workers = job.trainer.default_workers(job.algo, cpus + (job.algo.epochs == 1))
        trainee: Any = Pilotage(job.replace(workers=workers))
    else:
        trainee = peers.Stable(job, **peers.stable_set_ups(cpus, "ppo")[name][-1])
    with closing(trainee):
        steps, seconds = trainee(), 0.0
        while True:
            yield trainee, steps, seconds
            began, pause = time.perf_counter(), steps + EVERY_STEPS
            while steps < pause:
                trainee.progress = min(steps / schedule, 1)
                steps += trainee()
            trainee.finish_sampling()  # or a worker would go on while the clock is stopped
            seconds += time.perf_counter() - began


def _race(name: str, seed: int, share: Callable[[Any], float]) -> dict[str, float]:
    began, judged = time.perf_counter(), 0.0
    with (
        startup.ray_running(None) if name == "pilotage" else nullcontext(),
        closing(_learning(name, TUNED[name], seed)) as pauses,
    ):
        for trainee, steps, seconds in pauses:
            if not seconds:
                set_up_s = time.perf_counter() - began
            elif steps > MOST_STEPS:
                break
            elif steps > 1.08 * judged:
                judged = steps
                if share(trainee) >= TARGET:
                    return {"steps": steps, "training_s": seconds, "set_up_s": set_up_s}
    return {"steps": math.inf, "training_s": math.inf, "set_up_s": set_up_s}


def _tune(name: str, share: Callable[[Any], float]) -> list[float]:
    """Each candidate's mean share at the half, three quarters and end of `TUNING_S`."""

    def shares(candidate: int, seed: int) -> list[float]:
        with closing(_learning(name, candidate, seed)) as pauses:
            return [
                share(next(trainee for trainee, _, seconds in pauses if seconds > part * TUNING_S))
                for part in (0.5, 0.75, 1)
            ]

    with startup.ray_running(None) if name == "pilotage" else nullcontext():
        return [
            statistics.mean(one for seed in TUNING_SEEDS for one in shares(candidate, seed))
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
    parser.add_argument("--seeds", type=int, default=3)
    arguments = parser.parse_args()
    startup.prepare()
    names = ["pilotage", *peers.stable_set_ups(1, "ppo")]
    journeys: Journeys = ("validation", 512) if arguments.tune else ("test", 1000)
    shortest, optimal = _references(journeys)
    share = functools.partial(_share, journeys=journeys, shortest=shortest, optimal=optimal)
    rows: dict[str, dict[Any, float]]
    if arguments.tune:
        rows = {name: dict(enumerate(_alone(_tune, name, share))) for name in names}
    else:
        seeds = range(arguments.seeds)
        races = [{name: _alone(_race, name, seed, share) for name in names} for seed in seeds]
        rows = {
            name: {key: statistics.median(race[name][key] for race in races) for key in first}
            for name, first in races[0].items()
        }
    lines = [(name, *rows[name].values()) for name in names]
    print(json.dumps(rows) if arguments.json else table([("", *map(str, rows[names[0]])), *lines]))


if __name__ == "__main__":
    main()
