"""Episode statistics for TensorBoard and the curriculum."""

from collections import Counter
from collections.abc import Iterable
from typing import Any

import numpy as np

from pilotage.environments import successes
from pilotage_envs.batch import Array


class EpisodeLog:
    """Follows the episodes of one batch of environments from fragment to fragment."""

    def __init__(self, count: int) -> None:
        self._so_far = np.zeros((2, count))  # the return and length of each unfinished episode
        self._terms: list[dict[str, Array]] = []
        self._wins: list[Array] = []
        self._won: Array | None = None
        """What each unfinished episode last said, once any has."""

    def copy_episodes(self, sources: slice, targets: slice) -> None:
        self._so_far[:, targets] = self._so_far[:, sources]
        if self._won is not None:
            self._won[targets] = self._won[sources]

    def record(self, info: dict[str, Any], ended: Array) -> None:
        if said := successes(info):
            self._won = np.zeros(len(ended), bool) if self._won is None else self._won
            np.copyto(self._won, said[0], where=said[1])
        if self._won is not None:
            self._wins.append(self._won & ended)
            self._won ^= self._wins[-1]
        if terms := info.get("reward_terms"):
            self._terms.append(terms)

    def close(self, rewards: Array, ended: Array, valid: Array) -> dict[str, float]:
        """Sums over a fragment: of the episodes that ended in it, and of its reward terms."""
        running = self._so_far[:, None] + np.stack([rewards, valid]).cumsum(axis=1, dtype=float)
        last_end = len(ended) - 1 - ended[::-1].argmax(axis=0)
        finished = running[:, last_end, np.arange(ended.shape[1])] * ended.any(axis=0)
        self._so_far = running[:, -1] - finished
        sums = {"env_steps": valid.sum(), "episodes/count": ended.sum()}
        sums["episodes/return"], sums["episodes/length"] = finished.sum(axis=1)
        if self._wins:
            sums["episodes/success"] = np.count_nonzero(self._wins)
        for name in dict.fromkeys(name for terms in self._terms for name in terms):
            if not name.startswith("_"):  # Gymnasium's masks
                sums[f"reward/{name}"] = np.sum([t[name] for t in self._terms if name in t])
        self._terms, self._wins = [], []
        return {key: float(value) for key, value in sums.items()}


def summarise(parts: Iterable[dict[str, float]]) -> dict[str, float]:
    """Means from `EpisodeLog` sums: for each episode, and for each step of the reward terms."""
    sums: Counter[str] = Counter()
    for part in parts:
        sums.update(part)
    steps, episodes = sums.pop("env_steps", 0), sums.pop("episodes/count", 0)
    counts = {key: episodes if key.startswith("episodes/") else steps for key in sums}
    means = {key: total / counts[key] for key, total in sums.items() if counts[key]}
    return {"env_steps": steps, "episodes/count": episodes, **means}
