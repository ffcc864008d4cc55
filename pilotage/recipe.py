"""What the service needs to know about a world."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Literal

import numpy as np

from pilotage.policy import Policy
from pilotage_envs.batch import Array
from pilotage_envs.settings import WorldSettings

if TYPE_CHECKING:
    from matplotlib.figure import Figure

Split = Literal["train", "validation", "test"]


def seed_for(split: Split, *keys: int) -> int:
    """A seed for one use. Its remainder by 3 is the split's, so no two splits share a seed."""
    draw = int(np.random.SeedSequence([len(keys), *keys]).generate_state(1, np.uint64)[0])
    return (draw >> 4) * 3 + ("train", "validation", "test").index(split)


@dataclass(frozen=True)
class Cases:
    """The episodes to judge a policy on. Validation chooses between policies; test reports."""

    split: Literal["validation", "test"]
    episodes: int
    number: int = 0
    """Which set of such cases: `evaluate --seed`."""

    @property
    def seed(self) -> int:
        return seed_for(self.split, self.number)


Mirror = tuple[Array, Array, Array]
"""An observation `x` is `x[sources] * signs` in a mirror, and an action is `a * action_signs`."""
Judge = Callable[[Policy, Any, Cases], dict[str, Any]]


@dataclass(frozen=True)
class Recipe:
    """A world's defaults, search space and measure. Keys are dotted, as in `--set algo.lr=3e-4`."""

    name: str
    env_id: str
    """The Gymnasium id. The world's settings are its keyword arguments."""
    settings: type[WorldSettings]
    algo: str = "ppo"
    """The default algorithm."""
    defaults: Mapping[str, Mapping[str, Any]] = field(default_factory=dict)
    """Tuned settings by algorithm. Those under "*" are for every algorithm."""
    presets: Mapping[str, Mapping[str, Any]] = field(default_factory=dict)
    space: Mapping[str, Mapping[str, Any]] = field(default_factory=dict)
    """What to search, by algorithm. A key has `{"uniform" or "log": [a, b]}` or `{"choice": …}`."""
    trainers: Mapping[str, str] = field(default_factory=dict)
    """Algorithms of this world alone, as `{"name": "module:TrainerClass"}`."""
    stages: int = 1
    """The number of curriculum stages. With more than one, the world has a `stage` setting, counted
    from 0, whose default is the last: the whole task."""
    steps: int = 1_000_000
    """How long `train` runs by default."""
    judge: Judge | None = None
    """Measures a policy, given the world's settings, as JSON values; by default, by its return.
    Figures for references go under `"references": {name: {same keys}}`. It runs often on
    validation cases, so leave what is slow to the test split."""
    score: str = "mean_return"
    """The judge's key that ranks policies. It must not depend on settings that are searched."""
    maximise: bool = True
    validation_episodes: int = 32
    search_episodes: int = 0
    """More of them for a search with long rungs, if its trials are too close for those to rank."""
    test_episodes: int = 100
    draw: Callable[[Policy, Any], Figure] | None = None
    """A picture of a policy at work, given the world's settings."""
    mirror: Callable[[Any], Mirror | None] | None = None
    """For `algo.mirror`: how the world with these settings looks in a mirror, if it looks alike."""
