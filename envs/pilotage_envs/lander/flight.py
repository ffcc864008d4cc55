"""One lander's episode, and how it went."""

import math

import numpy as np

from pilotage_envs.batch import Array
from pilotage_envs.lander.dynamics import MAX_STEPS, new_lander

PAD_HALF_WIDTH = 0.2
_METRES_A_SECOND = (5.0, 7.5)
"""For each unit of the observation's velocity."""


class Flight:
    """Gymnasium's lander, with what its observations do not tell about a landing.

    Attributes:
        total: the unshaped return so far.
        touchdown_ms: the speed just before first touching the ground, or None until then.
        touched: whether the last step was that first touch.
    """

    def __init__(self, render_mode: str | None = None) -> None:
        self.lander = new_lander(render_mode)

    def start(self, rng: np.random.Generator) -> Array:
        self.lander.np_random = rng
        self.observation: Array = self.lander.reset()[0]
        self.steps, self.total = 0, 0.0
        self.touchdown_ms: float | None = None
        self.touched = self.terminated = False
        return self.observation

    def step(self, action: int) -> float:
        """Returns the unshaped reward."""
        lander, before = self.lander, self.observation
        self.observation, reward, self.terminated, _, _ = lander.step(action)
        self.steps += 1
        self.total += reward
        left, right = lander.legs
        self.touched = self.touchdown_ms is None and (
            left.ground_contact or right.ground_contact or lander.game_over
        )
        if self.touched:
            self.touchdown_ms = math.hypot(*before[2:4] * _METRES_A_SECOND)
        return reward

    @property
    def over(self) -> bool:
        return self.terminated or self.steps >= MAX_STEPS

    @property
    def at_rest(self) -> bool:
        return self.terminated and not (self.lander.game_over or self.lander.lander.awake)

    @property
    def crashed(self) -> bool:
        """Whether the hull hit the ground or left the screen."""
        return self.terminated and not self.at_rest

    @property
    def on_pad(self) -> bool:
        return self.at_rest and abs(self.observation[0]) < PAD_HALF_WIDTH
