"""Tiny environments that tests train on. Workers import this module too."""

import os
from datetime import date
from pathlib import Path

import gymnasium
import numpy as np
from gymnasium.spaces import Box, Dict, Discrete

from pilotage.recipe import Recipe
from pilotage_envs.batch import Batch, Single
from pilotage_envs.settings import WorldSettings


class Echo(gymnasium.Env):
    """Pays for naming what it shows. An episode has four steps, so the best return is 4."""

    def __init__(self, sees="vector", continuous=False, fail_above=None, gain=1.0, when=None):
        assert when is None or (type(when) is tuple and type(when[0]) is date), when
        self.sees, self.continuous, self.gain = sees, continuous, gain
        self.broken = fail_above is not None and gain > fail_above
        self.observation_space = {
            "vector": Box(0, 1, (3,)),
            "number": Discrete(3, start=5),
            "image": Box(0, 255, (6, 6, 3), np.uint8),
            "dict": Dict({"x": Discrete(3)}),
        }[sees]
        self.action_space = Box(10, 14, (1,)) if continuous else Discrete(3, start=-1)

    def _show(self):
        self.shown = int(self.np_random.integers(3))
        vector = np.eye(3, dtype=np.float32)[self.shown]
        if self.sees == "image":
            return np.broadcast_to(255 * vector, (6, 6, 3)).astype(np.uint8)
        return {"vector": vector, "number": self.shown + 5, "dict": {"x": self.shown}}[self.sees]

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        return self._show(), {}

    def step(self, action):
        assert self.action_space.contains(action), action
        if self.broken:
            raise RuntimeError("the gain is too high")
        miss = abs(action[0] - 11 - self.shown) if self.continuous else action + 1 != self.shown
        return self._show(), self.gain * (1 - float(miss)), False, False, {}


class Dials(gymnasium.Env):
    """Whole numbers in, a matrix out. It pays for a first dial near 1, of 0 to 10."""

    observation_space = Box(0, 9, (2,), np.int64)

    def __init__(self, most=10.0):
        self.action_space = Box(0, np.float32([[10, 1], [1, most]]))

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        return np.ones(2, np.int64), {}

    def step(self, action):
        assert self.action_space.contains(action), action
        return np.ones(2, np.int64), -abs(float(action[0, 0]) - 1), False, False, {}


gymnasium.register("Dials-v0", Dials, max_episode_steps=4)


class LadderSettings(WorldSettings):
    stage: int = 2
    bonus: float = 0.0
    log: Path | None = None


class LadderBatch(Batch):
    """One step: name the shown digit. `bonus` pays for 0 regardless, and so misleads."""

    REWARD_TERMS = ("right", "bonus")

    def __init__(self, num_envs=1, **values):
        self.settings = LadderSettings.parse(values)
        super().__init__(num_envs, Box(0, 1, (4,)), Discrete(4))
        if self.settings.log:
            with self.settings.log.open("a") as log:
                print(os.getpid(), num_envs, self.settings.stage, self.settings.bonus, file=log)

    def _start(self, which, options):
        digits = self.np_random.integers(2 + self.settings.stage, size=len(which))
        self.observations[which] = np.eye(4)[digits]

    def _advance(self, actions, live):
        self.terminated[:] = live
        self.success[:] = live & (actions == self.observations.argmax(axis=1))
        self.terms[:] = self.success, self.settings.bonus * live * (actions == 0)


class LadderEnv(Single):
    BATCH = LadderBatch


gymnasium.register("Echo-v0", "toy_worlds:Echo", max_episode_steps=4)
gymnasium.register("Ladder-v0", "toy_worlds:LadderEnv", vector_entry_point="toy_worlds:LadderBatch")

LADDER = Recipe(
    name="ladder",
    env_id="toy_worlds:Ladder-v0",
    settings=LadderSettings,
    defaults={"*": {"algo.envs": 48, "algo.horizon": 8, "algo.hidden": [16], "algo.lr": 0.01}},
    stages=3,
    score="success_rate",
    validation_episodes=100,
)
