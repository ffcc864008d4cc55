"""Holding back an engine so strong that its burn would be over before the ship has turned."""

import math

from pilotage_envs.ascent.baseline import rule_of_thumb
from pilotage_envs.ascent.mission import Mission

LEAST_GAIN = 0.01
_STEP, _LEAST_LIFT, _MOST_STEPS = 0.7, 1.5, 20


def with_best_thrust(mission: Mission) -> Mission:
    """The mission under the limit on thrust that suits the rule of thumb best, if that gains.

    In air, the limit on dynamic pressure already holds the engine back.
    """
    world, body = mission.world, mission.body
    if body.atmosphere or mission.flat or world["solid"].any():
        return mission
    limits = (world["thrust"][0] * _STEP**k for k in range(1, _MOST_STEPS))
    best, least = mission, (1 - LEAST_GAIN) * _cost(mission)
    for limit in limits:
        if limit < _LEAST_LIFT * world["wet"][0] * body.gravity:
            break
        limited = Mission(mission.settings, body, mission.rocket, limit)
        if (cost := _cost(limited)) < least:
            best, least = limited, cost
    return best


def _cost(mission: Mission) -> float:
    return rule_of_thumb(mission).cost or math.inf
