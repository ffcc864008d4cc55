"""The state of games, and where a cargo fits.

Grids are flat: a cell is `row * stride + column`. A cargo's place is the top left cell of its
bounding box, and a berth is a place at which the whole cargo lies inside the target.
"""

from typing import Any, NamedTuple, Self

import numpy as np

from pilotage_envs.batch import Array
from pilotage_envs.jit import inlined, kernel

TARGET_PLANE, MOVING, OTHERS, BERTHS, OVERLAP, DEMAND, TRIED = range(7)
CHANNELS = {"classic": 3, "berths": 7}

GAME = np.dtype(
    [
        *((name, np.int64) for name in ("height", "width", "stride")),
        *((name, np.int64) for name in ("count", "turn", "steps_left")),
        ("misfits", np.int64),  # cells of the other cargos that are outside or on one another
        ("middle_y", np.float64),  # of the target
        ("middle_x", np.float64),
    ]
)
CARGO = np.dtype(
    [
        *((name, np.int64) for name in ("y", "x", "height", "width", "size", "berths")),
        ("way", np.int64),  # moves to its nearest berth
        ("middle_y", np.float64),  # from its place
        ("middle_x", np.float64),
        ("last_pay", np.float64),  # for the classic reward
    ]
)


class Board(NamedTuple):
    """One game, or with a leading axis on each array, a batch of them."""

    game: Any
    cargos: Array
    cells: Array
    """(cargo, cell): each cell's offset from the cargo's place."""
    berths: Array
    """(cargo, berth, 3): row, column, and how often the cargo has rested there."""
    cover: Array
    """(grid,): how many cargos lie on each cell, leaving out the moving one."""
    planes: Array
    """(channel, grid): the observation."""

    @classmethod
    def empty(cls, observations: Array, cargos: int, cells: int, berths: int) -> Self:
        """A batch with room for so many cargos, and so many cells and berths for each."""
        count, channels, height, width = observations.shape
        games = np.zeros(count, GAME)
        games["stride"] = width
        return cls(
            games,
            np.zeros((count, cargos), CARGO),
            np.zeros((count, cargos, cells), np.int32),
            np.zeros((count, cargos, berths, 3), np.uint8),
            np.zeros((count, height * width), np.uint8),
            observations.reshape(count, channels, -1),
        )


@inlined
def place_of(board: Board, cargo: int) -> int:
    return board.cargos[cargo].y * board.game.stride + board.cargos[cargo].x


@inlined
def berth_place(board: Board, cargo: int, berth: int) -> int:
    return board.berths[cargo, berth, 0] * board.game.stride + board.berths[cargo, berth, 1]


@inlined
def distance(board: Board, cargo: int, berth: int) -> int:
    here, berths = board.cargos[cargo], board.berths
    return abs(here.y - berths[cargo, berth, 0]) + abs(here.x - berths[cargo, berth, 1])


@inlined
def nearest(board: Board, cargo: int) -> int:
    """The moves to the cargo's nearest berth, or across the grid if it has none."""
    way = board.game.height + board.game.width
    for berth in range(board.cargos[cargo].berths):
        way = min(way, distance(board, cargo, berth))
    return way


@inlined
def fit(board: Board, cargo: int, place: int) -> tuple[int, int]:
    """How many of the cargo's cells would be inside the target, and how many of those on cover."""
    inside = shared = 0
    for cell in range(board.cargos[cargo].size):
        at = place + board.cells[cargo, cell]
        inside += board.planes[TARGET_PLANE, at]
        shared += board.planes[TARGET_PLANE, at] & (board.cover[at] > 0)
    return inside, shared


@kernel
def stack(board: Board, cargo: int, change: int) -> None:
    """Put a cargo among the others (`change` is 1), or lift it from them (-1)."""
    place = place_of(board, cargo)
    for cell in range(board.cargos[cargo].size):
        at = place + board.cells[cargo, cell]
        others = board.cover[at] + min(change, 0)
        board.game.misfits += change * (others > 0 or board.planes[TARGET_PLANE, at] == 0)
        board.cover[at] += change
        board.planes[OTHERS, at] = board.cover[at] > 0


@inlined
def is_settled(board: Board, cargo: int) -> bool:
    """Whether a cargo that is among the others lies alone inside the target."""
    place = place_of(board, cargo)
    for cell in range(board.cargos[cargo].size):
        if board.cover[place + board.cells[cargo, cell]] > 1:
            return False
    return board.cargos[cargo].way == 0
