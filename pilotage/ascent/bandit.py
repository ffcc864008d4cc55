"""The ε-greedy bandit of AscentOptimization.jl: each arm nudges the rate or a knot, up or down."""

import math

import numpy as np
from pydantic import Field

from pilotage.ascent.objective import Optimiser, OptimiserSettings
from pilotage_envs.ascent.mission import Mission


class BanditSettings(OptimiserSettings):
    epsilon: float = Field(default=0.6, ge=0, le=1)
    """ε: the share of moves that are picked at random."""
    lr: float = Field(default=0.11, gt=0, le=1)
    """The constant learning rate of each move's quality."""
    rate_step: float = Field(default=0.0026, gt=0, le=1)
    """Δω, as a share of the rate."""
    angle_step_deg: float = Field(default=0.066, gt=0, le=30)
    """Δθ."""


class Bandit(Optimiser):
    SETTINGS = BanditSettings
    STATE = ("point", "value", "quality")

    def __init__(self, mission: Mission, settings: BanditSettings, seed: int) -> None:
        super().__init__(mission, settings, seed)
        self.point = self.objective.plain_turns()[0]
        self.value = float(self.objective(self.point[None])[0])
        self.quality = np.zeros(2 * len(self.point))

    def step(self) -> None:
        settings = self.settings
        explore = self.random.random() < settings.epsilon
        arm = int(self.random.integers(len(self.quality)) if explore else self.quality.argmax())
        index, down = divmod(arm, 2)
        size = math.radians(settings.angle_step_deg) if index else math.log1p(settings.rate_step)
        self.point[index] += -size if down else size
        value = float(self.objective(self.point[None])[0])
        self.quality[arm] += settings.lr * (value - self.value - self.quality[arm])
        self.value = value
