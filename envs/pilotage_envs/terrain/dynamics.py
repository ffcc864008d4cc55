"""Moves and what they cost. The world, the learner and the planner all step through these."""

import math
from typing import NamedTuple

import numpy as np

from pilotage_envs.batch import Array
from pilotage_envs.jit import inlined, kernel

TOBLER, MINETTI, CLASSIC = range(3)
COSTS = {"tobler": TOBLER, "minetti": MINETTI, "classic": CLASSIC}
UNITS = {"tobler": "h", "minetti": "kJ/kg", "classic": "points"}
MINETTI_GRADE = 0.45

_QUARTER = np.array([(-1, 0), (-2, 1), (-1, 1), (-1, 2)])
_TURN = np.array([[0, -1], [1, 0]])
_ALL = np.concatenate([_QUARTER @ np.linalg.matrix_power(_TURN, n) for n in range(4)])
MOVES = {count: _ALL[:: 16 // count] for count in (4, 8, 16)}
"""(rows, columns) of each move, clockwise from north."""

PAD = 40
"""The barrier around a board is this wide, so that no move or view needs a bounds check."""

MOVED, BLOCKED, DIED = range(3)


class Board(NamedTuple):
    """The ground as kernels see it. A spot is an index into the padded, flattened window."""

    height_m: Array
    """(spots,) float32; NaN on barriers."""
    width: int
    step: Array
    """(moves,) what each move adds to a spot."""
    beside: Array
    """(moves, 2) the same for the two cells that a move passes between."""
    length_m: Array
    """(padded rows, moves) horizontal lengths."""
    cell_m: tuple[float, float]
    """The height and width of the middle cell."""
    heading: Array
    """(moves, 2) unit vectors, towards later rows and later columns."""
    cost: int
    classic: tuple[float, float, float]
    """base_m, up and down."""
    max_grade: float
    slip: Array
    """(spots,) the chance of a fall; empty where there are no falls."""
    fall: Array
    """(spots,) the move nearest to the aspect."""
    deadly_edges: bool


@inlined
def price(board: Board, length_m: float, rise_m: float) -> float:
    """The cost of one even slope."""
    if board.cost == CLASSIC:
        base_m, up, down = board.classic
        return (abs(rise_m) + base_m) * (up if rise_m >= 0 else down)
    grade = rise_m / length_m
    if board.cost == TOBLER:
        # The cap (a grade of 10, 84°) keeps the time for a cliff finite.
        return length_m / 6000 * math.exp(3.5 * min(abs(grade + 0.05), 10.0))
    # Past the grades that Minetti measured, energy a metre grows in proportion to the grade.
    g = min(max(grade, -MINETTI_GRADE), MINETTI_GRADE)
    j_per_kg_m = ((((280.5 * g - 58.7) * g - 76.8) * g + 51.9) * g + 19.6) * g + 2.5
    beyond = max(1.0, abs(grade) / MINETTI_GRADE)
    return j_per_kg_m * beyond * math.sqrt(length_m**2 + rise_m**2) / 1000


@inlined
def move_cost(board: Board, spot: int, row: int, move: int) -> float:
    """The cost of a move from `spot`, which is in the padded `row`. Infinite if it is barred."""
    z = board.height_m
    here, there = np.float64(z[spot]), np.float64(z[spot + board.step[move]])
    between = (np.float64(z[spot + board.beside[move, 0]]) + z[spot + board.beside[move, 1]]) / 2
    if np.isnan(there + between):
        return np.inf
    length_m = board.length_m[row, move]
    if len(board.step) == 16 and move % 2:  # a knight's move climbs what lies between its ends
        first, second = between - here, there - between
        if max(abs(first), abs(second)) > board.max_grade * length_m / 2:
            return np.inf
        return price(board, length_m / 2, first) + price(board, length_m / 2, second)
    if abs(there - here) > board.max_grade * length_m:
        return np.inf
    return price(board, length_m, there - here)


@inlined
def slipped(board: Board, spot: int, move: int, luck: float) -> int:
    """The move that really happens, given `luck` between 0 and 1."""
    return int(board.fall[spot]) if len(board.slip) and luck < board.slip[spot] else move


@inlined
def take(board: Board, spot: int, move: int) -> tuple[int, float, int]:
    """Try a move. Returns the new spot, the cost and the outcome."""
    cost = move_cost(board, spot, spot // board.width, move)
    if cost < np.inf:
        return spot + board.step[move], cost, MOVED
    row, column = divmod(spot + board.step[move], board.width)
    inside = PAD < row < len(board.length_m) - PAD - 1 and PAD < column < board.width - PAD - 1
    return spot, 0.0, DIED if board.deadly_edges and not inside else BLOCKED


@inlined
def offset_m(board: Board, spot: int, target: int) -> tuple[float, float]:
    """How far `target` lies towards later rows and later columns."""
    row, column = divmod(spot, board.width)
    to_row, to_column = divmod(target, board.width)
    return (to_row - row) * board.cell_m[0], (to_column - column) * board.cell_m[1]


@kernel
def measure(board: Board, spots: Array, cost: Array, length_m: Array) -> None:
    """Write the cost and the length of each move along `spots`. Gaps are left as they are."""
    for i in range(len(spots) - 1):
        row = spots[i] // board.width
        for move in range(len(board.step)):
            if spots[i] + board.step[move] == spots[i + 1]:
                cost[i] = move_cost(board, spots[i], row, move)
                length_m[i] = board.length_m[row, move]
