"""What the optimisers share: programmes as vectors, their scores, and where to start."""

import itertools
from abc import ABC, abstractmethod
from typing import Any, ClassVar

import numpy as np
from pydantic import Field

from pilotage_envs.ascent.mission import Mission
from pilotage_envs.ascent.programme import MAX_KNOTS, Programme, fly_programmes, spline
from pilotage_envs.ascent.reward import CLEARANCE
from pilotage_envs.ascent.state import NO_LOG, ORBIT
from pilotage_envs.batch import Array
from pilotage_envs.settings import Settings

MAX_LOG_RATE = 5.0


class Objective:
    """Scores programmes, counts the work, and remembers the best that kept to the rules.

    A vector is the logarithm of the rate, then the knots in radians. At a logarithm of zero the
    programme lasts as long as a burn of the impulsive bound.
    """

    def __init__(self, mission: Mission, knots: int) -> None:
        self.mission, self.knots = mission, knots
        self.flights = self.steps = 0
        self.best, self.best_score, self.found = np.zeros(knots + 1), -np.inf, False
        self._world = mission.world.copy()
        self._clear = -CLEARANCE * mission.bound()
        if not mission.body.atmosphere:
            # The optimum may skim the ground. Trials fly on beneath it, at the terrain penalty,
            # so that the score has a slope there.
            self._world["ground"] -= 0.05 * mission.body.radius

    def __call__(self, vectors: Array) -> Array:
        """The scores of vectors (programme, 1 + knots), in m/s."""
        ships, scores = self.mission.ships(len(vectors)), np.empty(len(vectors))
        cubics = spline(vectors[:, 1:])
        fly_programmes(self._world, ships, self._rates(vectors[:, 0]), cubics, scores, NO_LOG)
        self.flights += len(vectors)
        self.steps += int(ships["steps"].sum())
        if not self.found or scores.max() > self.best_score:
            kept = (ships["phase"] == ORBIT) & (ships["intrusion"] <= self._clear)
            i = np.lexsort((scores, kept))[-1]
            if (kept[i], scores[i]) > (self.found, self.best_score):
                self.best, self.best_score = vectors[i].copy(), float(scores[i])
                self.found = bool(kept[i])
        return scores

    def _rates(self, logarithms: Array) -> Array:
        usual = (self.knots - 1) / self.mission.burn_seconds
        return usual * np.exp(np.minimum(np.maximum(logarithms, -MAX_LOG_RATE), MAX_LOG_RATE))

    def programme(self) -> Programme:
        """The best so far. It reaches orbit within the rules if `found`."""
        return Programme(float(self._rates(self.best[:1])[0]), self.best[1:])

    def plain_turns(self) -> Array:
        """Simple turns from steep to shallow, the best first. The same shapes serve every body."""
        along = np.linspace(0, 1, self.knots)
        shapes = itertools.product((0.7, 1, 1.5, 2.2), (90, 55), (0, 15, 40), (0.5, 1, 2, 4))
        vectors = np.array(
            [
                [-np.log(length), *np.radians(last + (first - last) * (1 - along) ** bend)]
                for length, first, last, bend in shapes
            ]
        )
        return vectors[np.argsort(-self(vectors), kind="stable")]


class OptimiserSettings(Settings):
    knots: int = Field(default=10, ge=2, le=MAX_KNOTS)
    """The number of knots in the spline."""


class Optimiser(ABC):
    """Improves a programme a little at each `step`. `STATE` names all that it needs to go on."""

    SETTINGS: ClassVar[type[OptimiserSettings]]
    STATE: ClassVar[tuple[str, ...]]
    _OBJECTIVE_STATE = ("flights", "steps", "best", "best_score", "found")

    def __init__(self, mission: Mission, settings: Any, seed: int) -> None:
        self.settings, self.objective = settings, Objective(mission, settings.knots)
        self.random = np.random.default_rng(seed)

    @abstractmethod
    def step(self) -> None: ...

    def run(self, flights: int) -> Programme:
        """Go on until `flights` have been flown in all, and return the best programme."""
        while self.objective.flights < flights:
            self.step()
        return self.objective.programme()

    def state(self) -> dict[str, Any]:
        """As JSON values."""
        values = {name: getattr(self, name) for name in self.STATE}
        values |= {name: getattr(self.objective, name) for name in self._OBJECTIVE_STATE}
        plain = {name: np.asarray(value).tolist() for name, value in values.items()}
        return {**plain, "random": self.random.bit_generator.state}

    def restore(self, state: dict[str, Any]) -> None:
        self.random.bit_generator.state = state["random"]
        for owner, names in ((self, self.STATE), (self.objective, self._OBJECTIVE_STATE)):
            for name in names:
                value = state[name]
                setattr(owner, name, np.array(value) if isinstance(value, list) else value)
