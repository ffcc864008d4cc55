"""The pitch programme: a cubic spline through any number of knots, passed at a steady rate."""

import functools
import math
from dataclasses import dataclass

import numpy as np

from pilotage_envs.ascent.guidance import steer
from pilotage_envs.ascent.orbit import Record
from pilotage_envs.ascent.reward import score
from pilotage_envs.ascent.state import CLIMB
from pilotage_envs.batch import Array
from pilotage_envs.errors import InputError
from pilotage_envs.jit import kernel

MAX_KNOTS = 64
PITCH_RANGE = (-math.pi / 6, math.pi / 2)


@dataclass(frozen=True)
class Programme:
    rate: float
    """Knots a second. Past the last knot, its pitch holds."""
    knots: Array
    """Pitch above the horizon, in radians."""

    def __post_init__(self) -> None:
        sound = np.ndim(self.knots) == 1 and np.isfinite([self.rate, *self.knots]).all()
        if not sound or self.rate <= 0 or not 2 <= len(self.knots) <= MAX_KNOTS:
            raise InputError(
                f"A programme needs a positive rate and 2 to {MAX_KNOTS} finite knots."
            )

    def pitch(self, seconds: Array) -> Array:
        cubics = spline(np.asarray(self.knots, float)[None])[0]
        return np.array([pitch_at(cubics, self.rate * max(time, 0.0)) for time in seconds])


@functools.cache
def _basis(count: int) -> Array:
    from scipy.interpolate import CubicSpline

    unit_splines = CubicSpline(np.arange(count), np.eye(count), bc_type="natural")
    return np.ascontiguousarray(unit_splines.c.T).reshape(count, -1)


def spline(knots: Array) -> Array:
    """From knots (programme, knot) to cubics (programme, segment, 4), highest power first."""
    count = knots.shape[1]
    return (knots @ _basis(count)).reshape(-1, count - 1, 4)


@kernel
def pitch_at(cubics: Array, position: float) -> float:
    position = min(position, float(len(cubics)))
    i = min(int(position), len(cubics) - 1)
    t = position - i
    pitch = ((cubics[i, 0] * t + cubics[i, 1]) * t + cubics[i, 2]) * t + cubics[i, 3]
    return min(max(pitch, PITCH_RANGE[0]), PITCH_RANGE[1])


@kernel
def fly_programmes(
    world: Record, ships: Array, rates: Array, cubics: Array, scores: Array, log: Array
) -> None:
    """Fly each ship from the pad to its end, and write its score."""
    for i in range(len(ships)):
        ship = ships[i]
        while ship.phase == CLIMB:
            position = rates[i] * (ship.steps + 1) * world.interval
            steer(world, ship, pitch_at(cubics[i], position), log)
        scores[i] = score(world, ship)
