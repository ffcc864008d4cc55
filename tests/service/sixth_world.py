"""A whole world as a user would add one, from public names alone: hold a buoy on its station."""

import gymnasium
import numpy as np
from gymnasium.spaces import Box
from matplotlib.figure import Figure
from pydantic import Field

from pilotage.recipe import Recipe
from pilotage_envs.batch import Batch, Single
from pilotage_envs.settings import WorldSettings

STEPS = 8


class BuoySettings(WorldSettings):
    POLICY_KEYS = ("thrust",)

    thrust: float = Field(default=0.5, gt=0)
    effort: float = Field(default=0.01, ge=0)


class BuoyBatch(Batch):
    REWARD_TERMS = ("offset", "effort")

    def __init__(self, num_envs=1, **values):
        self.settings = BuoySettings.parse(values)
        super().__init__(num_envs, Box(-np.inf, np.inf, (1,)), Box(-1, 1, (1,)))
        self.steps = np.zeros(num_envs, int)

    def _start(self, which, options):
        self.observations[which, 0] = self.np_random.uniform(-2, 2, len(which))
        self.steps[which] = 0

    def _advance(self, actions, live):
        self.observations[live] += self.settings.thrust * actions[live]
        self.steps += live
        offset = abs(self.observations[:, 0])
        self.terms[:] = -offset * live, -self.settings.effort * actions[:, 0] ** 2 * live
        self.terminated[:] = live & (self.steps == STEPS)
        self.success[:] = self.terminated & (offset < 0.25)


class BuoyEnv(Single):
    BATCH = BuoyBatch


def offsets(pilot, settings, count, seed):
    batch = BuoyBatch(count, **settings.model_dump())
    track = [batch.reset(seed=seed)[0]]
    for _ in range(STEPS):
        track.append(batch.step(pilot(track[-1]))[0])
    return np.hstack(track)


def judge(policy, settings, cases):
    def measure(pilot):
        last = abs(offsets(pilot, settings, cases.episodes, cases.seed)[:, -1])
        return {"episodes": cases.episodes, "offset": float(last.mean())}

    return {**measure(policy.act), "references": {"adrift": measure(np.zeros_like)}}


def draw(policy, settings):
    figure = Figure()
    figure.subplots().plot(offsets(policy.act, settings, 5, 0).T)
    return figure


gymnasium.register("Buoy-v0", BuoyEnv, vector_entry_point=BuoyBatch)

RECIPE = Recipe(
    name="buoy",
    env_id="sixth_world:Buoy-v0",
    settings=BuoySettings,
    defaults={"ppo": {"algo.envs": 64, "algo.horizon": 8, "algo.hidden": [16], "algo.lr": 0.01}},
    presets={"strong": {"world.thrust": 1.0}},
    space={"ppo": {"world.effort": {"log": [1e-3, 0.1]}}},
    steps=8000,
    judge=judge,
    score="offset",
    maximise=False,
    draw=draw,
)
