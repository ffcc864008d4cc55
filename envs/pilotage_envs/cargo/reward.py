"""What a step pays, term by term."""

from typing import NamedTuple

from pilotage_envs.batch import Array
from pilotage_envs.cargo.board import Board
from pilotage_envs.jit import inlined

TERMS = ("detour", "idle", "overlap", "finish", "approach", "inside", "relapse")
_DETOUR, _IDLE, _OVERLAP, _FINISH, _APPROACH, _INSIDE, _RELAPSE = range(len(TERMS))


class Weights(NamedTuple):
    detour: float
    idle: float
    overlap: float
    finish: float


class Outcome(NamedTuple):
    """What an action did to the moving cargo."""

    down: int
    right: int
    idle: bool
    """It rested outside the target, or pushed against the grid's edge."""
    progress: int
    """How much nearer its nearest berth is: 1, 0 or -1."""
    inside: int
    """Its cells inside the target."""
    shared: int
    """Those of them that lie on another cargo."""
    won: bool


@inlined
def pay_detour(terms: Array, weights: Weights, outcome: Outcome) -> None:
    """Only the winning step pays above zero, so no round trip can earn anything."""
    if outcome.idle:
        terms[_IDLE] = -weights.idle
    elif outcome.down or outcome.right:
        terms[_DETOUR] = weights.detour * (outcome.progress - 1)
    elif outcome.shared:
        terms[_OVERLAP] = -weights.overlap
    if outcome.won:
        terms[_FINISH] = weights.finish


@inlined
def pay_classic(terms: Array, board: Board, outcome: Outcome) -> None:
    """The original project's rules. They pay for each move inside the target, again and again."""
    game = board.game
    cargo = board.cargos[game.turn]
    if outcome.won:
        for other in range(game.count):
            terms[_FINISH] += board.cargos[other].size
    elif outcome.idle:
        terms[_IDLE] = -1
    elif outcome.down or outcome.right:
        y, x = cargo.y + cargo.middle_y - game.middle_y, cargo.x + cargo.middle_x - game.middle_x
        before = (y - outcome.down) ** 2 + (x - outcome.right) ** 2
        approach = -1 if y**2 + x**2 > before + 1e-9 else 1
        pay = approach + outcome.inside - outcome.shared
        if pay < cargo.last_pay:
            terms[_RELAPSE] = -1
        else:
            terms[_APPROACH] = approach
            terms[_INSIDE] = outcome.inside
            terms[_OVERLAP] = -outcome.shared
        cargo.last_pay = pay
