"""What the walker sees."""

import math

import numpy as np

from pilotage_envs.batch import Array
from pilotage_envs.jit import inlined
from pilotage_envs.terrain.dynamics import PAD, Board, move_cost, offset_m

RAY = (1, 2, 4, 7, 12, 20)
"""How many moves ahead the ground is seen, in each direction."""
MEMORY = 64
"""How many of its last cells the walker remembers."""
WAKES = (8.0, 40.0)
"""Its drift is a running mean of its moves, over about this many of them."""
SHARED = 4
SPEED, AIM, VISITS, LENGTH, DRIFT = range(5)
AHEAD = DRIFT + len(WAKES)
"""Where a move's entries for its ray begin: whether it is barred and its grade, at each point."""
A_MOVE = AHEAD + 2 * len(RAY)
LIMIT = 3.0


def local_size(moves: int) -> int:
    return SHARED + moves * A_MOVE


def direct_moves(views: Array, count: int = 8) -> Array:
    """The plain baseline for the local view: the open move that aims best and is least trodden."""
    moves = views[:, SHARED : local_size(count)].reshape(len(views), count, A_MOVE)
    aim, visits, barred = moves[..., AIM], moves[..., VISITS], moves[..., AHEAD]
    return np.argmax(aim - 2 * visits - 10 * barred, axis=1)


@inlined
def clipped(value: float) -> float:
    return min(max(value, -LIMIT), LIMIT)


@inlined
def _visits(trace: Array, spot: int) -> float:
    """How often the walker was lately at `spot`, on a scale that flattens out."""
    count, wanted = np.int32(0), np.int32(spot)
    for i in range(MEMORY):
        count = np.int32(count + np.int32(trace[i] == wanted))
    return LIMIT * count / (count + 2)


@inlined
def remember(board: Board, spot: int, reached: int, clock: int, trace: Array, drift: Array) -> bool:
    """Note a step in `trace` (spots) and `drift` (wakes, 2). Returns whether it was a return."""
    trace[clock % MEMORY] = spot
    down, across = offset_m(board, spot, reached)
    for i in range(len(WAKES)):
        drift[i, 0] += (2 * down - drift[i, 0]) / WAKES[i]
        drift[i, 1] += (2 * across - drift[i, 1]) / WAKES[i]
    return _visits(trace, reached) > 0


@inlined
def see_local(
    board: Board, level: float, spot: int, target: int, trace: Array, drift: Array, out: Array
) -> int:
    """Write the local view, and return the move that it starts from: the most direct one.

    `level` is the cost of a level cell. `trace` and `drift` are the walker's: see `remember`.
    """
    z, moves, row = board.height_m, len(board.step), spot // board.width
    down, across = offset_m(board, spot, target)
    cell_m = math.sqrt(board.cell_m[0] * board.cell_m[1])
    distance_m = max(math.sqrt(down * down + across * across), 1e-9)
    down, across = down / distance_m, across / distance_m
    facing, nearest = 0, -1.0
    for move in range(moves):
        cosine = board.heading[move, 0] * down + board.heading[move, 1] * across
        if cosine > nearest:
            facing, nearest = move, cosine

    out[0] = clipped(distance_m / cell_m / 50)
    out[1] = 2 / (1 + distance_m / cell_m / 4)
    out[2] = clipped(3 * (z[target] - z[spot]) / distance_m)
    out[3] = _visits(trace, spot)
    for turn in range(moves):
        move, at = (facing + turn) & (moves - 1), SHARED + turn * A_MOVE
        step, length_m = board.step[move], board.length_m[row, move]
        cost = move_cost(board, spot, row, move)
        south, east = board.heading[move, 0], board.heading[move, 1]
        out[at + SPEED] = clipped(level / cost * length_m / cell_m)
        out[at + AIM] = south * down + east * across
        out[at + VISITS] = _visits(trace, spot + step)
        out[at + LENGTH] = clipped(2 * (length_m / cell_m - 1))
        for i in range(len(WAKES)):
            out[at + DRIFT + i] = clipped((south * drift[i, 0] + east * drift[i, 1]) / cell_m)
        last, last_m, scale = 0, z[spot], 2 / length_m
        for i in range(len(RAY)):
            height_m = z[spot + RAY[i] * step]
            barred = np.isnan(height_m) or (i == 0 and cost == np.inf)
            out[at + AHEAD + 2 * i] = barred
            if barred:
                out[at + AHEAD + 2 * i + 1] = 0
            else:
                grade = (height_m - last_m) * scale / (RAY[i] - last)
                out[at + AHEAD + 2 * i + 1] = clipped(grade)
                last, last_m = RAY[i], height_m
    return facing


@inlined
def see_cell(board: Board, spot: int, leg: int, out: Array) -> None:
    """Write the leg, and the row and column in the window."""
    out[0], out[1], out[2] = leg, spot // board.width - PAD, spot % board.width - PAD
