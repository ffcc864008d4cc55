"""Finite-difference gradient ascent with backtracking."""

import numpy as np
from pydantic import Field

from pilotage.ascent.objective import Optimiser, OptimiserSettings
from pilotage_envs.ascent.mission import Mission
from pilotage_envs.batch import Array

LONGEST_STEP = 0.3
"""No knot moves by more than this many radians at once."""
HALVINGS = 14
FRESH_STARTS = 3
"""So many climbs begin from plain turns. Later ones begin near the best programme."""
PATIENCE, PROGRESS = 6, 1e-5
"""A climb ends after so many steps in a row that each gain less than this share of the bound."""


class GradientSettings(OptimiserSettings):
    difference: float = Field(default=3e-4, gt=0, le=0.1)
    """The step of the central differences, in radians."""
    curvature: bool = True
    """Scale the gradient by BFGS's estimate of curvature. Without it, plain steepest ascent."""
    shake: float = Field(default=0.04, ge=0, le=1)
    """How far from the best programme a new climb begins, in radians."""


class Gradient(Optimiser):
    SETTINGS = GradientSettings
    STATE = ("starts", "climbs", "point", "value", "slope", "inverse", "stalls")

    def __init__(self, mission: Mission, settings: GradientSettings, seed: int) -> None:
        super().__init__(mission, settings, seed)
        self.starts, self.climbs = self.objective.plain_turns()[:FRESH_STARTS], 0
        self._begin()

    def _begin(self) -> None:
        if self.climbs < len(self.starts):
            self.point = self.starts[self.climbs]
        else:
            spread = self.settings.shake * self.random.exponential()
            self.point = self.random.normal(self.objective.best, spread)
        self.climbs += 1
        self.value = float(self.objective(self.point[None])[0])
        self.slope, self.stalls = self._slope_at(self.point), 0
        self.inverse = np.eye(len(self.point)) / self.objective.mission.bound()

    def _slope_at(self, point: Array) -> Array:
        nudges = self.settings.difference * np.eye(len(point))
        above, below = self.objective(np.vstack([point + nudges, point - nudges])).reshape(2, -1)
        return (above - below) / (2 * self.settings.difference)

    def step(self) -> None:
        stride = self.inverse @ self.slope
        stride *= LONGEST_STEP / max(np.abs(stride).max(), LONGEST_STEP)
        for _ in range(HALVINGS):
            value = float(self.objective((self.point + stride)[None])[0])
            if value > self.value:
                break
            stride /= 2
        else:
            return self._begin()
        slope = self._slope_at(self.point + stride)
        if self.settings.curvature:
            self._learn_curvature(stride, self.slope - slope)
        slow = value - self.value < PROGRESS * self.objective.mission.bound()
        self.stalls = self.stalls + 1 if slow else 0
        self.point, self.value, self.slope = self.point + stride, value, slope
        if self.stalls >= PATIENCE:
            self._begin()

    def _learn_curvature(self, stride: Array, change: Array) -> None:
        bend = stride @ change
        if bend > 1e-12:
            across = np.eye(len(stride)) - np.outer(stride, change) / bend
            self.inverse = across @ self.inverse @ across.T + np.outer(stride, stride) / bend
