"""Steps a second, learning included: Pilotage, stock RLlib and Stable-Baselines3 in one run.

All three get the same batched world, network, batch and gradient steps. PPO and A2C run on the ship
world. DQN, which needs discrete actions, runs on Gymnasium's batched CartPole. Each peer is tried
in several set-ups and its best counts. Run it on a quiet machine; it takes about seven minutes.
"""

import argparse
import json
import multiprocessing
import sys
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from typing import Any

import numpy as np
import peers

from pilotage import startup
from pilotage.commands import table
from pilotage.environments import make_batch
from pilotage.job import Job

WORLDS = {"ppo": "ship", "a2c": "ship", "dqn": "CartPole-v1"}
Stepper = Callable[[], float]
"""Does some work and returns how many steps that was."""


def world_alone(job: Job) -> Stepper:
    """Actions as noisy as those at the start of training."""
    batch = make_batch(job.env_spec(), job.world, job.algo.envs)
    batch.reset(seed=0)
    actions = np.random.default_rng(0).normal(0, job.algo.action_std, (256, batch.num_envs, 1))

    def step() -> float:
        for row in actions:
            batch.step(row)
        return actions.size

    return step


def pilotage(job: Job) -> Stepper:
    trainer = job.trainer(job)
    return lambda: trainer.step()["env_steps"]


def _measure(build: Any, algo: str, workers: int, options: dict[str, Any], seconds: float) -> float:
    with startup.ray_running(None) if workers or build is peers.rllib else peers.no_ray():
        step = build(Job.resolve(WORLDS[algo], algo, workers=workers), **options)
        for _ in range(1 if build is peers.rllib else 2):
            step()
        steps, began = 0.0, time.perf_counter()
        while time.perf_counter() < began + seconds:
            steps += step()
        return steps / (time.perf_counter() - began)


def measure(build: Any, algo: str, seconds: float, workers: int = 0, **options: Any) -> float:
    """In a process of its own, so that no contender inherits another's threads or allocator."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        rate = pool.submit(_measure, build, algo, workers, options, seconds).result()
    print(f"{algo} {build.__name__} workers={workers} {options}: {rate:,.0f}", file=sys.stderr)
    return rate


def compare(algo: str, seconds: float) -> dict[str, float]:
    cpus, job = startup.local_cpus(), Job.resolve(WORLDS[algo], algo)
    ours = measure(pilotage, algo, seconds, job.trainer.default_workers(job.algo, cpus))
    # With fewer environments, RLlib has fewer episode objects to cut at the end of each batch.
    sizes = sorted({job.algo.envs, min(job.algo.envs, 256)})
    rllib = max(
        measure(peers.rllib, algo, seconds, workers, envs=envs)
        for workers, envs in [(0, sizes[0]), *((cpus, envs) for envs in sizes)]
    )
    sb3 = max(measure(peers.sb3, algo, seconds, threads=threads) for threads in {1, cpus})
    rates = {"pilotage": ours, "rllib": rllib, "sb3": sb3}
    return {**rates, "vs_rllib": ours / rllib, "vs_sb3": ours / sb3}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--json", action="store_true", help="print one JSON object")
    parser.add_argument("--seconds", type=float, default=8, help="timed for each set-up")
    parser.add_argument("--algo", nargs="+", choices=WORLDS, default=list(WORLDS))
    arguments = parser.parse_args()
    startup.prepare()
    world = measure(world_alone, "ppo", arguments.seconds)
    rows = {algo: compare(algo, arguments.seconds) for algo in arguments.algo}
    if arguments.json:
        print(json.dumps({"world_steps_per_second": world, **rows.get("ppo", {}), **rows}))
    else:
        head = ["", *next(iter(rows.values()))]
        print(table([head, *([algo, *row.values()] for algo, row in rows.items())]))
        print(f"The ship world alone, on one core: {world:,.0f} steps a second")


if __name__ == "__main__":
    main()
