"""Steps a second, learning included: Pilotage, stock RLlib, Stable-Baselines3 and SBX in one run.

All get the same batched world, network, batch and gradient steps. Pilotage's PPO sifts the steps
that it learns from, so it is also timed with the plain preset, where it does not. PPO and A2C run
on the ship world. DQN, which needs discrete actions, runs on Gymnasium's batched CartPole. Each
peer is tried in several set-ups and its best counts. It needs ten minutes of a quiet machine.
"""

import argparse
import itertools
import json
import multiprocessing
import sys
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from contextlib import ExitStack
from typing import Any

import numpy as np
import peers

from pilotage import startup
from pilotage.commands import table
from pilotage.environments import make_batch, spaces_of
from pilotage.job import Job
from pilotage.runs.training import Training

JOBS: dict[str, tuple[Any, ...]] = {
    "ppo": ("ship", "ppo"),
    "ppo_plain": ("ship", "ppo", "plain"),
    "a2c": ("ship", "a2c"),
    "dqn": ("CartPole-v1", "dqn"),
}
TURNS, _WARM_UP_S = 7, 2.0
SetUp = tuple[Any, int, dict[str, Any]]
"""What builds a `Stepper` from a job, the job's workers, and more keywords."""
Stepper = Callable[[], float]
"""Does some work and returns how many steps that was."""


def world_alone(job: Job) -> Stepper:
    """Actions as noisy as those at the start of training."""
    batch = make_batch(job.env_spec(), job.world, job.algo.envs)
    batch.reset(seed=0)
    actions = np.random.default_rng(0).normal(0, job.algo.action_std, (256, batch.num_envs, 1))
    actions = actions.astype(batch.action_space.dtype)

    def step() -> float:
        for row in actions:
            batch.step(row)
        return actions.size

    return step


def products_alone(job: Job) -> Stepper:
    """The hidden layers' products in a PPO step, on one core: acting, valuing, and each epoch's."""
    import torch

    from pilotage.algorithms.hardware import CPU, is_low, multiply, operand, use_threads

    use_threads(1)
    options, shape = job.algo, spaces_of(job)[0].shape
    dtype, sides = (torch.bfloat16, 1) if is_low(options.precision, CPU) else (torch.float32, 2)

    def matrix(rows: int, columns: int) -> Any:
        """In float32 the mirror makes it two of half the size."""
        return operand(torch.randn(sides, rows, columns).to(dtype))

    products, kept = [], round(options.keep * options.minibatch)
    widths = [width // sides for width in (*shape, *options.hidden)]
    for layer, (before, after) in enumerate(itertools.pairwise(widths)):
        w, of_w = matrix(before, after), matrix(before, after)
        products += [(matrix(options.minibatch, before), w, matrix(options.minibatch, after))] * 2
        x, y, found = matrix(kept, before), matrix(kept, after), matrix(kept, after)
        back = [(y, w.mT, matrix(kept, before))] * (layer > 0)
        products += [(x, w, found), (x.mT, y, of_w), *back] * 2 * options.epochs

    def step() -> float:
        for operands in products:
            multiply(*operands)
        return options.minibatch

    return step


class Pilotage:
    def __init__(self, job: Job) -> None:
        self.training, self.progress = Training(job), 0.0
        self._algorithm = vars(self.training.trainer)["algorithm"]

    def __call__(self) -> float:
        before = self.training.tally.env_steps
        self.training.step(self.progress)
        return self.training.tally.env_steps - before

    def weights(self) -> Any:
        return self._algorithm.weights

    def pilot(self, weights: Any) -> Callable[[Any], Any]:
        """It also leaves the algorithm with these `weights` to send out."""
        self._algorithm.weights = weights
        return self.training.policy().act

    def finish_sampling(self) -> None:
        self._algorithm.env_runner_group.foreach_env_runner("assert_healthy")

    def close(self) -> None:
        self.training.trainer.close()


_running: dict[str, Any] = {}


def _set_up(build: Any, algo: str, workers: int, options: dict[str, Any]) -> None:
    _running["stack"] = stack = ExitStack()
    if workers or build is peers.rllib:
        stack.enter_context(startup.ray_running(None))
    _running["step"] = build(Job.resolve(*JOBS[algo], workers=workers), **options)


def _rate(seconds: float) -> float:
    step = _running["step"]
    step()  # a worker has a batch ready from its last turn
    steps, began = 0.0, time.perf_counter()
    while time.perf_counter() < began + seconds:
        steps += step()
    return steps / (time.perf_counter() - began)


def _close() -> None:
    _running["stack"].close()


def measure(algo: str, seconds: float, turns: int, *set_ups: SetUp) -> list[float]:
    """Each set-up's median rate. They take turns, since a shared machine's speed drifts.

    Each has a process of its own, so that none inherits another's threads or allocator.
    """
    with ExitStack() as stack:
        pools, ready = [], []
        for build, workers, options in set_ups:
            pool = ProcessPoolExecutor(1, multiprocessing.get_context("spawn"))
            pools.append(stack.enter_context(pool))
            ready.append(pool.submit(_set_up, build, algo, workers, options))
            stack.callback(pool.submit, _close)
        for future in ready:
            future.result()
        for pool in pools if turns > 1 else ():
            pool.submit(_rate, _WARM_UP_S).result()
        rates = [
            [pool.submit(_rate, seconds / turns).result() for pool in pools] for _ in range(turns)
        ]
    for (build, workers, options), own in zip(set_ups, zip(*rates, strict=True), strict=True):
        figures = " ".join(f"{rate:,.0f}" for rate in own)
        print(f"{algo} {build.__name__} workers={workers} {options}: {figures}", file=sys.stderr)
    return np.median(rates, axis=0).tolist()


def compare(algo: str, seconds: float) -> dict[str, float]:
    cpus, job = startup.local_cpus(), Job.resolve(*JOBS[algo])
    stable = [
        (name, o) for name, own in peers.stable_set_ups(cpus, job.algo_name).items() for o in own
    ]
    own: SetUp = Pilotage, job.trainer.default_workers(job.algo, cpus), {}
    ours, *theirs = measure(algo, seconds, TURNS, own, *((peers.Stable, 0, o) for _, o in stable))
    # With fewer environments, RLlib has fewer episode objects to cut at the end of each batch.
    # One step of it takes seconds, so each set-up has a single turn.
    sizes = sorted({job.algo.envs, min(job.algo.envs, 256)})
    rllib = [
        (peers.rllib, n, {"envs": envs}) for n, envs in [(0, sizes[0]), *((cpus, e) for e in sizes)]
    ]
    rates = {"rllib": max(measure(algo, seconds / 2, 1, *rllib))}
    for (name, _), rate in zip(stable, theirs, strict=True):
        rates[name] = max(rate, rates.get(name, 0))
    return {
        "pilotage": ours,
        **rates,
        **{f"vs_{name}": ours / rate for name, rate in rates.items()},
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--json", action="store_true", help="print one JSON object")
    parser.add_argument("--seconds", type=float, default=8, help="timed for each set-up")
    parser.add_argument("--algo", nargs="+", choices=JOBS, default=list(JOBS))
    arguments = parser.parse_args()
    startup.prepare()
    alone_set_ups: list[SetUp] = [(world_alone, 0, {}), (products_alone, 0, {})]
    world, products = measure("ppo", arguments.seconds, TURNS, *alone_set_ups)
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
