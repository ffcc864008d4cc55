"""Judging landers on the unshaped return, whatever reward they were trained with."""

from collections.abc import Callable
from typing import Any

import numpy as np

from pilotage.intervals import t_interval
from pilotage.policy import Policy
from pilotage.recipe import Cases
from pilotage_envs.batch import Array
from pilotage_envs.lander.dynamics import module, new_lander
from pilotage_envs.lander.env import LanderBatch
from pilotage_envs.lander.settings import LanderSettings


def judge(policy: Policy, settings: LanderSettings, cases: Cases) -> dict[str, Any]:
    figures = _fly(policy.act, cases)
    if cases.split == "test":
        lander, heuristic = new_lander(), module().heuristic
        figures["references"] = {"heuristic": _fly(lambda seen: heuristic(lander, seen), cases)}
    return figures


def _fly(act: Callable[[Array], Any], cases: Cases) -> dict[str, Any]:
    """One episode a seed, so that every pilot meets the same grounds and the same first pushes."""
    batch, rows = LanderBatch(), []
    for number in range(cases.episodes):
        seen, _ = batch.reset(seed=cases.seed + 3 * number)
        total, steps, over = 0.0, 0, False
        while not over:
            seen, reward, terminated, truncated, _ = batch.step(np.array([act(seen[0])]))
            total, steps, over = total + reward[0], steps + 1, terminated[0] or truncated[0]
        ending = batch.success[0], batch.crashed[0], abs(seen[0, 0]), batch.touchdown_ms[0]
        rows.append((total, steps, *ending))
    returns, lengths, won, crashed, offsets, speeds = np.array(rows).T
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
