"""A floor under the cost of any route, from its ends alone."""

import numpy as np

from pilotage_envs.batch import Array
from pilotage_envs.jit import kernel
from pilotage_envs.terrain.dynamics import Board, price

GRADES = np.linspace(-4, 4, 1601) ** 3  # closest together near level, where costs bend most
LINES = 17
SAFETY = 0.99
"""Covers what lies between two of the `GRADES`."""


@kernel
def _costs_a_metre(board: Board, length_m: float, grades: Array, out: Array) -> None:
    for i in range(len(grades)):
        out[i] = price(board, length_m, length_m * grades[i]) / length_m


def least_cost(board: Board, distance_m: Array, rise_m: Array) -> Array:
    """The least that it can cost to get `distance_m` further and `rise_m` higher, on any ground.

    If a line a + b × grade, with a ≥ 0, lies under the cost of a metre at every grade, then no
    route costs less than a × distance + b × rise. This is the best of several such lines.
    """
    cost = np.empty(len(GRADES))
    _costs_a_metre(board, board.length_m.max(), GRADES, cost)
    down, up = GRADES < 0, GRADES > 0
    least = np.zeros(np.shape(distance_m))
    for steepest in (cost[down] / GRADES[down]).max(), (cost[up] / GRADES[up]).min():
        for b in np.linspace(0, steepest, LINES):
            least = np.fmax(least, (cost - b * GRADES).min() * distance_m + b * rise_m)
    return SAFETY * least
