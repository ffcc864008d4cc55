"""Measuring a policy against the players' rule, the gradient method and the impulsive bound."""

from typing import TYPE_CHECKING, Any

import numpy as np

from pilotage.ascent.launch import search
from pilotage.ascent.pilots import fly_policy
from pilotage.intervals import t_interval
from pilotage.policy import Policy
from pilotage.recipe import Cases
from pilotage_envs.ascent.baseline import rule_of_thumb
from pilotage_envs.ascent.env import AscentBatch, AscentSettings
from pilotage_envs.ascent.mission import Mission
from pilotage_envs.ascent.reward import reward

if TYPE_CHECKING:
    from matplotlib.figure import Figure


def judge(policy: Policy, settings: AscentSettings, cases: Cases) -> dict[str, Any]:
    """`mean_delta_v_left` counts a failure as zero, over rockets whose thrust is spread.

    A test adds `delta_v_used`, for the rocket exactly as its file has it.
    """
    batch = AscentBatch(cases.episodes, **settings.model_dump())
    mission = batch.mission
    (returns, left), live = np.zeros((2, cases.episodes)), np.ones(cases.episodes, bool)
    observations, _ = batch.reset(seed=cases.seed)
    while live.any():
        observations, rewards, ended, _, _ = batch.step(policy.act(observations))
        returns += live * rewards
        for i in np.flatnonzero(live & ended):
            left[i] = reward(mission.world, batch.ships[i])
        live &= ~ended
    figures = {
        "episodes": cases.episodes,
        "success_rate": float((left > 0).mean()),
        "mean_return": float(returns.mean()),
        "return_interval": t_interval(returns.tolist()),
        "mean_delta_v_left": float(left.mean()),
    }
    if cases.split == "validation":
        return figures
    references = {
        "gradient": search(mission).cost,
        "rule of thumb": rule_of_thumb(mission).cost,
        "bound": mission.bound(),
    }
    return figures | {
        "delta_v_used": fly_policy(mission, policy).cost,
        "references": {name: {"delta_v_used": cost} for name, cost in references.items()},
    }


def draw(policy: Policy, settings: AscentSettings) -> Figure:
    from pilotage_envs.ascent import viewer

    mission = Mission(settings)
    return viewer.draw(fly_policy(mission, policy), rule_of_thumb(mission))
