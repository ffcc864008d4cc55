"""The Stable-Baselines3 zoo's PPO recipe for LunarLander-v3, as `lander.py` runs it.

It imports nothing of Pilotage's, so that its start is its own.
"""

import argparse
import itertools
import json
import time
from pathlib import Path
from typing import Any

import gymnasium
import numpy as np
import torch
from stable_baselines3 import PPO
from stable_baselines3.common.callbacks import BaseCallback
from stable_baselines3.common.vec_env import DummyVecEnv, SubprocVecEnv

ENVS, STEPS = 16, 1_000_000
RECIPE = {
    "n_steps": 1024,
    "batch_size": 64,
    "n_epochs": 4,
    "gamma": 0.999,
    "gae_lambda": 0.98,
    "ent_coef": 0.01,
}
VECTORS = {"dummy": DummyVecEnv, "subprocess": SubprocVecEnv}


def make_env() -> Any:
    """Not `make_vec_env`, which turns rendering on: the exhaust's particles slow Box2D down."""
    return gymnasium.make("LunarLander-v3", disable_env_checker=True)


def build(vector: str, threads: int, seed: int, **changes: Any) -> Any:
    torch.set_num_threads(threads)
    torch.distributions.Distribution.set_default_validate_args(False)
    options = {"start_method": "fork"} if vector == "subprocess" else {}  # imports only once
    envs = VECTORS[vector]([make_env] * ENVS, **options)
    recipe = {**RECIPE, **changes}
    return PPO("MlpPolicy", envs, seed=ENVS * seed, device="cpu", **recipe)


def speeds(cpus: int) -> list[dict[str, Any]]:
    """Steps a second in each set-up. Short rounds do the same work for each step as long ones."""
    rows = []
    for threads, vector in itertools.product(sorted({1, cpus}), VECTORS):
        model = build(vector, threads, 0, n_steps=128)
        model.learn(1)
        began = time.perf_counter()
        model.learn(4 * 128 * ENVS)
        speed = model.num_timesteps / (time.perf_counter() - began)
        model.env.close()
        rows.append({"vector": vector, "threads": threads, "steps_per_second": speed})
    return rows


class SaveActor(BaseCallback):
    """Writes the actor's weights and biases, layer by layer, after every update."""

    def __init__(self, file: Path) -> None:
        super().__init__()
        self.file = file

    def _on_step(self) -> bool:
        return True

    def _on_rollout_start(self) -> None:
        policy, draft = self.model.policy, self.file.with_suffix(".draft.npz")
        parts = (*policy.mlp_extractor.policy_net.parameters(), *policy.action_net.parameters())
        np.savez(draft, *(part.detach().numpy() for part in parts))
        draft.replace(self.file)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--speeds", metavar="CPUS", type=int, help="only time the set-ups")
    parser.add_argument("--vector", choices=VECTORS, default="dummy")
    parser.add_argument("--threads", type=int, default=1)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--out", type=Path, default=Path("actor.npz"))
    arguments = parser.parse_args()
    if arguments.speeds:
        print(json.dumps(speeds(arguments.speeds)))
    else:
        model = build(arguments.vector, arguments.threads, arguments.seed)
        model.learn(STEPS, SaveActor(arguments.out), log_interval=None)


if __name__ == "__main__":
    main()
