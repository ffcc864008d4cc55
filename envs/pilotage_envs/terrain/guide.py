"""Exact costs to go, which shape the reward in training. No observation shows them."""

from typing import NamedTuple

import numpy as np

from pilotage_envs.batch import Array
from pilotage_envs.jit import inlined
from pilotage_envs.terrain.dynamics import PAD, Board
from pilotage_envs.terrain.optimum import cheapest

GOALS = 96
"""Drawn journeys share this many goals, as a search costs as much as 20,000 steps."""
REACH = 1.6
"""How far round a drawn goal the search goes, in longest journeys."""


class Guide(NamedTuple):
    to_go: Array
    """(goals, rows, columns) float32, on a window round each goal; infinite with no route."""
    corner: Array
    """(goals, 2) each window's first row and column on the board."""


NO_GUIDE = Guide(np.empty((0, 0, 0), np.float32), np.empty((0, 2), np.int64))


def survey(board: Board, goals: Array, reach: int | None = None) -> Guide:
    """The least cost to each goal, by routes within `reach` cells of it, or else by any."""
    height_m = board.height_m.reshape(-1, board.width)
    whole = np.array(height_m.shape) - 2 * PAD
    shape = whole if reach is None else np.minimum(whole, 2 * reach + 1)
    cells = np.column_stack(np.divmod(goals, board.width))
    corners = (cells - shape // 2).clip(PAD, PAD + whole - shape)
    to_go, width = np.empty((len(goals), *shape), np.float32), int(shape[1]) + 4

    def narrowed(steps: Array) -> Array:
        return steps + np.rint(steps / board.width).astype(np.int64) * (width - board.width)

    for i, ((top, left), (row, column)) in enumerate(zip(corners, cells - corners, strict=True)):
        # A search out from the goal, on ground turned upside down, prices the way in to it.
        inverted = -height_m[top : top + shape[0], left : left + shape[1]]
        window = board._replace(
            height_m=np.pad(inverted, 2, constant_values=np.nan).ravel(),
            width=width,
            step=narrowed(board.step),
            beside=narrowed(board.beside),
            length_m=board.length_m[top - 2 :],
        )
        best = cheapest(window, (row + 2) * width + column + 2, 0)[1]  # no route ends at spot 0
        to_go[i] = best.reshape(-1, width)[2:-2, 2:-2]
    return Guide(to_go, corners)


@inlined
def _to_go(guide: Guide, goal: int, width: int, spot: int) -> float:
    row, column = spot // width - guide.corner[goal, 0], spot % width - guide.corner[goal, 1]
    inside = 0 <= row < guide.to_go.shape[1] and 0 <= column < guide.to_go.shape[2]
    return guide.to_go[goal, row, column] if inside else np.inf


@inlined
def gain(guide: Guide, goal: int, width: int, spot: int, reached: int) -> float:
    """How much a move lowers the cost to go to goal number `goal`; 0 where that is unknown."""
    before, after = _to_go(guide, goal, width, spot), _to_go(guide, goal, width, reached)
    return before - after if max(before, after) < np.inf else 0.0
