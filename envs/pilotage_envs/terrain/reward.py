"""What a step pays."""

import math
from typing import NamedTuple

from pilotage_envs.jit import inlined, kernel
from pilotage_envs.terrain.dynamics import BLOCKED, CLASSIC, DIED, Board, offset_m, price
from pilotage_envs.terrain.settings import Reward

TERMS = ("cost", "progress", "checkpoint", "summit", "blocked", "edge", "revisit", "guide")


class Weights(NamedTuple):
    """`Reward` for kernels: `cost` and `guide` are for the board's unit, `progress` for a metre."""

    cost: float
    progress: float
    checkpoint: float
    summit: float
    blocked: float
    edge: float
    revisit: float
    guide: float


@kernel
def level_cost(board: Board) -> float:
    """The cost of crossing one level cell."""
    return price(board, math.sqrt(board.cell_m[0] * board.cell_m[1]), 0.0)


def weights_for(board: Board, reward: Reward) -> Weights:
    level = level_cost(board)
    unit = 1.0 if board.cost == CLASSIC else level
    a_metre = level / unit / math.sqrt(math.prod(board.cell_m))
    weights = Weights(**reward.model_dump())
    return weights._replace(
        cost=reward.cost / unit, progress=reward.progress * a_metre, guide=reward.guide / unit
    )


@inlined
def distance_m(board: Board, spot: int, target: int) -> float:
    down, across = offset_m(board, spot, target)
    return math.sqrt(down * down + across * across)


@inlined
def terms(
    board: Board,
    weights: Weights,
    spot: int,
    result: tuple[int, float, int],
    target: int,
    is_last: bool,
    returned: bool,
) -> tuple[float, ...]:
    """The `TERMS` but `guide` for a step from `spot` to `target`, given what `take` returned."""
    reached, cost, outcome = result
    gained_m = 0.0
    if weights.progress:
        gained_m = distance_m(board, spot, target) - distance_m(board, reached, target)
    return (
        -weights.cost * cost,
        weights.progress * gained_m,
        weights.checkpoint * (reached == target and not is_last),
        weights.summit * (reached == target and is_last),
        -weights.blocked * (outcome == BLOCKED),
        -weights.edge * (outcome == DIED),
        -weights.revisit * returned,
    )
