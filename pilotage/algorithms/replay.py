"""Replay memory for n-step Q-learning, in arrays."""

import numpy as np

from pilotage_envs.batch import Array


def n_step_returns(
    rewards: Array, terminated: Array, ended: Array, gamma: float, n: int
) -> tuple[Array, Array, Array]:
    """For each step along the first axis: the sum of up to `n` discounted rewards, the discount on
    the value that follows them, and how many steps ahead that value is."""
    horizon = len(rewards)
    total, discount = np.zeros_like(rewards), np.ones_like(rewards)
    ahead, going = np.zeros(rewards.shape, np.int32), np.ones(rewards.shape, bool)
    for k in range(min(n, horizon)):
        now = slice(horizon - k)
        total[now] += going[now] * discount[now] * rewards[k:]
        discount[now] *= np.where(going[now], np.float32(gamma) * ~terminated[k:], 1)
        ahead[now] += going[now]
        going[now] &= ~ended[k:]
    return total, discount, ahead


class Replay:
    """A ring of rows. Each observation is stored once.

    A row's `ahead` is how many rows later its next observation is, or 0 if it is no transition. As
    that row is newer, it is never overwritten first.
    """

    def __init__(self, capacity: int) -> None:
        self.capacity, self.written = capacity, 0
        self.columns: dict[str, Array] = {}

    def __len__(self) -> int:
        return min(self.written, self.capacity)

    def add(self, rows: dict[str, Array]) -> None:
        count = len(rows["ahead"])
        places = (self.written + np.arange(count)[-self.capacity :]) % self.capacity
        for name, values in rows.items():
            if name not in self.columns:
                self.columns[name] = np.zeros((self.capacity, *values.shape[1:]), values.dtype)
            self.columns[name][places] = values[-self.capacity :]
        self.written += count

    def draw(self, rng: np.random.Generator, count: int) -> Array:
        """The places of `count` random transitions."""
        places = rng.integers(len(self), size=count)
        while (spoilt := np.flatnonzero(self.columns["ahead"][places] == 0)).size:
            places[spoilt] = rng.integers(len(self), size=len(spoilt))
        return places

    def take(self, places: Array) -> dict[str, Array]:
        rows = {name: column.take(places, axis=0) for name, column in self.columns.items()}
        following = (places + rows.pop("ahead")) % self.capacity
        return {**rows, "following": self.columns["observations"].take(following, axis=0)}

    def oldest_first(self) -> dict[str, Array]:
        """Rows that `add` turns into the same memory."""
        places = np.arange(self.written - len(self), self.written) % self.capacity
        return {name: column[places] for name, column in self.columns.items()}
