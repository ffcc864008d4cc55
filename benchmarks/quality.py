"""Seconds until PPO steers ships with a `saving_share` of 0.6: Pilotage against its peers.

All have the settings that were tuned for the ship world, and schedules that end at 2 million steps.
The clock stops while a policy is judged, on 1,000 test journeys, every 130,000 steps.
"""

import argparse
import json
import math
import multiprocessing
import statistics
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from contextlib import nullcontext
from typing import Any

import peers
from throughput import Pilotage

from pilotage import startup
from pilotage.commands import table
from pilotage.job import Job
from pilotage.recipe import Cases
from pilotage_envs.ship.env import weather_for
from pilotage_envs.ship.settings import ShipSettings
from pilotage_envs.ship.voyages import Voyages, costs_of

TARGET, SCHEDULE, MOST, EVERY = 0.6, 2e6, 5e6, 1.3e5


def _voyages() -> Voyages:
    settings, seed = ShipSettings(), Cases("test", 0).seed
    return Voyages.drawn(settings, weather_for(settings, seed), 1000, seed, a_goal=8)


def _race(build: Any, job: Job, options: dict[str, Any], cost: float) -> dict[str, float]:
    began = time.perf_counter()
    with startup.ray_running(None) if job.workers else nullcontext():
        trainee = build(job, **options)
        steps, seconds, set_up = trainee(), 0.0, time.perf_counter() - began
        voyages, judged = _voyages(), 0.0
        while steps < MOST:
            trainee.progress, began = min(steps / SCHEDULE, 1), time.perf_counter()
            steps += trainee()
            seconds += time.perf_counter() - began
            if steps > judged + EVERY:
                judged, began = steps, time.perf_counter()
                if costs_of(voyages.piloted(trainee.pilot())).sum() <= cost:
                    return {
                        "steps": steps,
                        "training_s": seconds,
                        "with_set_up_s": set_up + seconds,
                    }
                # A worker samples one batch ahead while the clock is stopped. That is not free.
                batch = job.algo.envs * job.algo.horizon
                seconds *= 1 + bool(job.workers) * batch / steps
    return dict.fromkeys(("steps", "training_s", "with_set_up_s"), math.inf)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--json", action="store_true", help="print one JSON object")
    parser.add_argument("--seeds", type=int, default=3)
    arguments = parser.parse_args()
    startup.prepare()
    voyages, cpus, usual = _voyages(), startup.local_cpus(), Job.resolve("ship")
    cost = (1 - TARGET) * costs_of(voyages.shortest()).sum() + TARGET * costs_of(
        voyages.optimal()
    ).sum()
    contenders: dict[str, tuple[Any, int, dict[str, Any]]] = {
        "pilotage": (Pilotage, usual.trainer.default_workers(usual.algo, cpus), {})
    }
    for name, set_ups in peers.stable_set_ups(cpus, "ppo").items():
        contenders[name] = (peers.Stable, 0, set_ups[-1])
    races: dict[str, list[dict[str, float]]] = {name: [] for name in contenders}
    for seed in range(arguments.seeds):
        for name, (build, workers, options) in contenders.items():
            job = usual.replace(seed=seed, workers=workers)
            with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
                races[name].append(pool.submit(_race, build, job, options, cost).result())
            print(name, seed, races[name][-1], file=sys.stderr)
    medians = {
        name: {key: statistics.median(race[key] for race in runs) for key in runs[0]}
        for name, runs in races.items()
    }
    rows = [[name, *row.values()] for name, row in medians.items()]
    print(json.dumps(medians) if arguments.json else table([["", *medians["pilotage"]], *rows]))


if __name__ == "__main__":
    main()
