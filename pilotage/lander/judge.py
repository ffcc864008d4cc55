"""Judging landers on the unshaped return, whatever reward they were trained with."""

import copy
import functools
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from pilotage.intervals import t_interval
from pilotage.policy import Policy
from pilotage.recipe import Cases
from pilotage_envs.batch import Array
from pilotage_envs.lander.dynamics import module, new_lander
from pilotage_envs.lander.flight import Flight
from pilotage_envs.lander.settings import LanderSettings

_AT_ONCE = 256


def judge(policy: Policy, settings: LanderSettings, cases: Cases) -> dict[str, Any]:
    figures = _measure(policy.act, cases)
    if cases.split == "test":
        figures["references"] = {"heuristic": copy.deepcopy(_heuristic(cases))}
    return figures


@functools.lru_cache(maxsize=1)  # every run of a study has the same cases
def _heuristic(cases: Cases) -> dict[str, Any]:
    steer = functools.partial(module().heuristic, new_lander())
    return _measure(lambda seen: np.array([steer(row) for row in seen]), cases)


def seeds_of(cases: Cases) -> range:
    """In steps of three, which keeps them within their split."""
    return range(cases.seed, cases.seed + 3 * cases.episodes, 3)


def fly(act: Callable[[Array], Array], seeds: Sequence[int]) -> list[Flight]:
    """One episode a seed, so that every pilot meets the same grounds and the same first pushes."""
    flights = flying = [Flight() for _ in seeds]
    for flight, seed in zip(flights, seeds, strict=True):
        flight.start(np.random.default_rng(seed))
    while flying:
        actions = act(np.array([flight.observation for flight in flying])).tolist()
        for flight, action in zip(flying, actions, strict=True):
            flight.step(action)
        flying = [flight for flight in flying if not flight.over]
    return flights


def _measure(act: Callable[[Array], Array], cases: Cases) -> dict[str, Any]:
    seeds = seeds_of(cases)
    rows = [
        (f.total, f.steps, f.on_pad, f.crashed, abs(f.observation[0]), f.touchdown_ms)
        for first in range(0, len(seeds), _AT_ONCE)
        for f in fly(act, seeds[first : first + _AT_ONCE])
    ]
    returns, lengths, won, crashed, offsets, speeds = np.array(rows, float).T
    return {
        "episodes": cases.episodes,
        "success_rate": float(won.mean()),
        "mean_return": float(returns.mean()),
        "return_interval": t_interval(returns),
        "mean_length": float(lengths.mean()),
        "distance_from_centre": float(offsets.mean()),
        "touchdown_ms": None if np.isnan(speeds).all() else float(np.nanmean(speeds)),
        "crash_rate": float(crashed.mean()),
    }
