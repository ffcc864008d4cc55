"""A pilot that learns nothing, to judge policies against."""

from typing import NamedTuple

import numpy as np

from pilotage_envs.batch import Array
from pilotage_envs.cargo.board import BERTHS, DEMAND, MOVING, OVERLAP, TRIED
from pilotage_envs.cargo.dynamics import DOWN, LEFT, REST, RIGHT, UP
from pilotage_envs.cargo.observation import DEMAND_UNIT


class Greedy(NamedTuple):
    """Head for the cheapest berth and rest there. Each field is a plane's cost, in moves.

    By default that is the nearest free berth, or failing one, the nearest with the least overlap.
    """

    overlap: float = 1000.0
    demand: float = 0.0
    tried: float = 0.0

    def act(self, observations: Array) -> Array:
        count, _, height, width = observations.shape
        moving = observations[:, MOVING]
        down = np.arange(height) - moving.any(axis=2).argmax(axis=1)[:, None]
        right = np.arange(width) - moving.any(axis=1).argmax(axis=1)[:, None]
        costs = np.abs(down)[:, :, None] + np.abs(right)[:, None, :]
        costs = costs + float(self.overlap) * observations[:, OVERLAP]
        costs += self.demand / DEMAND_UNIT * observations[:, DEMAND]
        costs += float(self.tried) * observations[:, TRIED]
        costs[observations[:, BERTHS] == 0] = np.inf
        row, column = np.divmod(costs.reshape(count, -1).argmin(axis=1), width)
        y, x = down[np.arange(count), row], right[np.arange(count), column]
        return np.select([y < 0, y > 0, x > 0, x < 0], [UP, DOWN, RIGHT, LEFT], REST)
