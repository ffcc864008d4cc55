"""A policy that works the throttle, against the best speed that it might have held instead."""

import functools
import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from pilotage.intervals import t_interval
from pilotage.policy import Policy
from pilotage_envs.batch import Array
from pilotage_envs.ship.voyages import Sailed, Voyages, costs_of

_LEVERS = np.linspace(-1, 1, 21).tolist()


class SteadySpeeds:
    def __init__(self) -> None:
        self._runs: dict[tuple[str, float], list[Sailed]] = defaultdict(list)

    def sail(self, voyages: Voyages, policy: Policy, sailed: Sequence[Sailed]) -> None:
        for key, run in _at_steady_speeds(voyages, policy, sailed):
            self._runs[key] += run

    def best(self, policy_costs: Array, speed_kn: float) -> tuple[list[Sailed], dict[str, Any]]:
        """The cheapest over all journeys, and what the policy gains on it."""
        (_, throttle), run = min(self._runs.items(), key=lambda item: costs_of(item[1]).sum())
        gains = 100 * (costs_of(run) - policy_costs) / costs_of(run).mean()
        return run, {
            "steady_kn": throttle * speed_kn,
            "gain_on_steady_percent": gains.mean(),
            "gain_on_steady_interval": t_interval(gains),
        }


def _at_steady_speeds(
    voyages: Voyages, policy: Policy, sailed: Sequence[Sailed]
) -> Iterator[tuple[tuple[str, float], list[Sailed]]]:
    """With the throttle held still: by the policy's helm, and along the tracks that it sailed."""
    for lever in _LEVERS:
        throttle = 1 + voyages.settings.throttle * lever
        yield ("helm", throttle), voyages.piloted(functools.partial(_holding, policy, lever))
        if all(one.arrived for one in sailed):
            again = [voyages.along(i, one.points, throttle) for i, one in enumerate(sailed)]
        else:  # a track that stops short has no fair cost
            again = [one._replace(cost=math.inf) for one in sailed]
        yield ("track", throttle), again


def _holding(policy: Policy, lever: float, observations: Array) -> Array:
    return policy.act(observations) * (1, 0) + (0, lever)
