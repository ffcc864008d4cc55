"""What the agent sees: a stack of planes the size of the grid.

The berth planes compare one cargo's shape at a time with the map. None searches for a packing.
"""

import numpy as np

from pilotage_envs.batch import Array
from pilotage_envs.cargo.board import (
    BERTHS,
    DEMAND,
    MOVING,
    OVERLAP,
    TRIED,
    Board,
    berth_place,
    distance,
    fit,
    is_settled,
    place_of,
    stack,
)
from pilotage_envs.jit import inlined, kernel

DEMAND_UNIT = 32
"""The demand plane's value for one cell that another cargo is sure to want."""

# A cargo's liking for a berth falls with each cell already taken, and each move out of its way.
_TAKEN = 0.1 ** np.arange(8)
_FAR = 0.8 ** np.arange(32)


@inlined
def show_moving(board: Board, value: int) -> None:
    cargo = board.game.turn
    place = place_of(board, cargo)
    for cell in range(board.cargos[cargo].size):
        board.planes[MOVING, place + board.cells[cargo, cell]] = value


@inlined
def hide_berths(board: Board) -> None:
    cargo = board.game.turn
    for berth in range(board.cargos[cargo].berths):
        for plane in range(BERTHS, len(board.planes)):
            board.planes[plane, berth_place(board, cargo, berth)] = 0


@inlined
def _add_demand(board: Board, cargo: int, demand: Array, liking: Array) -> None:
    """Spread a lifted cargo over its berths, by its liking for each."""
    here, total = board.cargos[cargo], 0.0
    for berth in range(here.berths):
        _, shared = fit(board, cargo, berth_place(board, cargo, berth))
        detour = distance(board, cargo, berth) - here.way
        liking[berth] = _TAKEN[min(shared, len(_TAKEN) - 1)] * _FAR[min(detour, len(_FAR) - 1)]
        total += liking[berth]
    for berth in range(here.berths):
        place, share = berth_place(board, cargo, berth), liking[berth] / total
        for cell in range(here.size):
            demand[place + board.cells[cargo, cell]] += share


@kernel
def show_berths(board: Board, scratch: Array) -> None:
    """Describe each of the moving cargo's berths. `scratch` is float32 (2, grid)."""
    cargo, demand = board.game.turn, scratch[0]
    for at in range(len(demand)):
        demand[at] = 0
    for other in range(board.game.count):
        if other != cargo and not is_settled(board, other):
            stack(board, other, -1)
            _add_demand(board, other, demand, scratch[1])
            stack(board, other, 1)
    for berth in range(board.cargos[cargo].berths):
        place, wanted = berth_place(board, cargo, berth), 0.0
        for cell in range(board.cargos[cargo].size):
            wanted += demand[place + board.cells[cargo, cell]]
        board.planes[BERTHS, place] = 1
        board.planes[OVERLAP, place] = min(fit(board, cargo, place)[1], 255)
        board.planes[DEMAND, place] = min(int(DEMAND_UNIT * wanted + 0.5), 255)
        board.planes[TRIED, place] = board.berths[cargo, berth, 2]
