"""DQN's targets, shared between the learner and a lone worker so that neither waits for the other.

Both have the same weights and take whole pieces, so the share changes nothing that is learned.
"""

import time
from typing import NamedTuple

from pilotage.algorithms.q_targets import AT_ONCE
from pilotage_envs.batch import Array

_PACE = 0.03
"""How far the share moves in a round."""


class Errand(NamedTuple):
    observations: Array
    actions: Array
    found: Array
    """The targets of the first rows."""
    rest: dict[str, Array]
    """What gives the others'."""
    weights: dict[str, Array]
    """Those of the target network."""


def _idle_s() -> float:
    """A clock that stands still while this thread works."""
    return time.perf_counter() - time.thread_time()


class Rest:
    """Times the waiting between one process's rounds, each of which is a `with` block."""

    def __init__(self) -> None:
        self.seconds, self._since = 0.0, _idle_s()

    def __enter__(self) -> None:
        self.seconds = _idle_s() - self._since

    def __exit__(self, *_: object) -> None:
        self._since = _idle_s()


class Share:
    """The learner's part of the targets."""

    def __init__(self) -> None:
        self._part = 0.0

    def rows(self, count: int, learners_rest_s: float, workers_rest_s: float) -> int:
        """How many of `count` the learner is to do: more, if it has had the longer rest."""
        self._part += _PACE if learners_rest_s > workers_rest_s else -_PACE
        self._part = min(max(self._part, 0.0), 1.0)
        return min(round(self._part * -(-count // AT_ONCE)) * AT_ONCE, count)
