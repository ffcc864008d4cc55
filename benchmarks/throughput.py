"""Steps a second, learning included: Pilotage, stock RLlib, Stable-Baselines3 and SBX in one run.

All get the same batched world, network, batch and gradient steps. PPO and A2C run on the ship
world. DQN, which needs discrete actions, runs on Gymnasium's batched CartPole. Each peer is tried
in several set-ups and its best counts. Run it on a quiet machine; it takes about seven minutes.
"""

import argparse
import itertools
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
from pilotage.environments import make_batch, spaces_of
from pilotage.job import Job
from pilotage.runs.training import Training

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


def products_alone(job: Job) -> Stepper:
    """The matrix products of a PPO step, on one core: acting, valuing, and each epoch's."""
    import torch

    from pilotage.algorithms.hardware import precision_for

    torch.set_num_threads(1)
    options, shape = job.algo, spaces_of(job)[0].shape
    with precision_for(options.precision, torch.device("cpu"))():
        dtype = (torch.ones(1, 1) @ torch.ones(1, 1)).dtype
    widths, products = (*shape, *options.hidden, 1), []
    for layer, (before, after) in enumerate(itertools.pairwise(widths)):
        x, w, y = map(
            torch.randn, [(options.minibatch, before), (before, after), (options.minibatch, after)]
        )
        products.append((x, w))  # acting is in full precision
        x, w, y = (part.to(dtype) for part in (x, w, y))
        learning = [(x, w), (x.T, y), *[(y, w.T)] * (layer > 0)]
        products += [(x, w), *learning * 2 * options.epochs]

    def step() -> float:
        for a, b in products:
            torch.mm(a, b)
        return options.minibatch

    return step


class Pilotage:
    def __init__(self, job: Job) -> None:
        self.training, self.progress = Training(job), 0.0

    def __call__(self) -> float:
        before = self.training.tally.env_steps
        self.training.step(self.progress)
        return self.training.tally.env_steps - before

    def pilot(self) -> Callable[[Any], Any]:
        return self.training.policy().act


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
    ours = measure(Pilotage, algo, seconds, job.trainer.default_workers(job.algo, cpus))
    # With fewer environments, RLlib has fewer episode objects to cut at the end of each batch.
    sizes = sorted({job.algo.envs, min(job.algo.envs, 256)})
    rllib = max(
        measure(peers.rllib, algo, seconds, workers, envs=envs)
        for workers, envs in [(0, sizes[0]), *((cpus, envs) for envs in sizes)]
    )
    rates = {"rllib": rllib}
    for name, set_ups in peers.stable_set_ups(cpus, algo).items():
        rates[name] = max(measure(peers.Stable, algo, seconds, **options) for options in set_ups)
    return {
        "pilotage": ours,
        **rates,
        **{f"vs_{name}": ours / rate for name, rate in rates.items()},
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--json", action="store_true", help="print one JSON object")
    parser.add_argument("--seconds", type=float, default=8, help="timed for each set-up")
    parser.add_argument("--algo", nargs="+", choices=WORLDS, default=list(WORLDS))
    arguments = parser.parse_args()
    startup.prepare()
    world = measure(world_alone, "ppo", arguments.seconds)
    products = measure(products_alone, "ppo", arguments.seconds)
    limit = startup.local_cpus() / (1 / world + 1 / products)
    rows = {algo: compare(algo, arguments.seconds) for algo in arguments.algo}
    if arguments.json:
        alone = {"world_steps_per_second": world, "limit_steps_per_second": limit}
        print(json.dumps({**alone, **rows.get("ppo", {}), **rows}))
    else:
        keys = list(dict.fromkeys(key for row in rows.values() for key in row))
        print(table([["", *keys], *([algo, *map(row.get, keys)] for algo, row in rows.items())]))
        print(f"The ship world alone, on one core: {world:,.0f} steps a second")
        print(f"PPO's limit, the world and the matrix products alone on every core: {limit:,.0f}")


if __name__ == "__main__":
    main()
