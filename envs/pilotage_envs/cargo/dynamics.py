"""Starting games and playing their steps."""

from typing import NamedTuple

from pilotage_envs.batch import Array
from pilotage_envs.cargo.board import (
    BERTHS,
    TARGET_PLANE,
    Board,
    distance,
    fit,
    is_settled,
    nearest,
    place_of,
    stack,
)
from pilotage_envs.cargo.maps import TARGET
from pilotage_envs.cargo.observation import hide_berths, show_berths, show_moving
from pilotage_envs.cargo.reward import Outcome, Weights, pay_classic, pay_detour
from pilotage_envs.jit import inlined, kernel

ACTIONS = ("rest", "U", "D", "R", "L")
REST, UP, DOWN, RIGHT, LEFT = range(len(ACTIONS))


class Rules(NamedTuple):
    turn_every_step: bool
    classic_reward: bool
    patience: int


@inlined
def _clear(board: Board) -> None:
    for at in range(board.planes.size):
        board.planes.flat[at] = 0
    for at in range(len(board.cover)):
        board.cover[at] = 0
    for index in range(len(board.cargos)):
        board.cargos[index].size = 0
    board.game.count = board.game.turn = board.game.misfits = 0


@inlined
def _read_grid(board: Board, grid: Array, target: Array) -> int:
    """Note the cargos' cells. List the target's (row, column) in `target`, and return how many."""
    game, area, sum_y, sum_x = board.game, 0, 0, 0
    for y in range(game.height):
        for x in range(game.width):
            if grid[y, x] == TARGET:
                board.planes[TARGET_PLANE, y * game.stride + x] = 1
                target[0, area], target[1, area] = y, x
                area, sum_y, sum_x = area + 1, sum_y + y, sum_x + x
            elif grid[y, x]:
                index = grid[y, x] - 1
                cargo = board.cargos[index]
                if cargo.size == 0:
                    cargo.y, cargo.x, cargo.width, cargo.middle_y, cargo.middle_x = y, x, 1, 0, 0
                    game.count += 1
                cargo.width = max(cargo.x + cargo.width, x + 1) - min(cargo.x, x)
                cargo.x, cargo.height = min(cargo.x, x), y - cargo.y + 1
                cargo.middle_y += y
                cargo.middle_x += x
                board.cells[index, cargo.size] = y * game.stride + x
                cargo.size += 1
    game.middle_y, game.middle_x = sum_y / area, sum_x / area
    return area


@inlined
def _measure(board: Board, index: int, target: Array, area: int) -> None:
    """Make a cargo's cells relative to its place, and list its berths."""
    game, cargo = board.game, board.cargos[index]
    for cell in range(cargo.size):
        board.cells[index, cell] -= place_of(board, index)
    cargo.middle_y = cargo.middle_y / cargo.size - cargo.y
    cargo.middle_x = cargo.middle_x / cargo.size - cargo.x
    cargo.berths, cargo.last_pay = 0, -1
    for spot in range(area):  # lay the cargo's first cell, which is in its top row, on each spot
        y, x = int(target[0, spot]), int(target[1, spot]) - board.cells[index, 0]
        on_grid = y + cargo.height <= game.height and 0 <= x <= game.width - cargo.width
        if on_grid and fit(board, index, y * game.stride + x)[0] == cargo.size:
            berth = board.berths[index, cargo.berths]
            berth[0], berth[1], berth[2] = y, x, 0
            cargo.berths += 1
    cargo.way = nearest(board, index)


@inlined
def _begin_turn(board: Board, scratch: Array) -> None:
    stack(board, board.game.turn, -1)
    show_moving(board, 1)
    if len(board.planes) > BERTHS:
        show_berths(board, scratch)


@kernel
def start(
    boards: Board, which: Array, grids: Array, shapes: Array, rules: Rules, scratch: Array
) -> None:
    """Begin a game on each of `grids`, whose cargos are numbered from 1 in their order of play."""
    games, cargos, cells, berths, cover, planes = boards
    for index, env in enumerate(which):
        board = Board(games[env], cargos[env], cells[env], berths[env], cover[env], planes[env])
        game = board.game
        _clear(board)
        game.height, game.width = shapes[index, 0], shapes[index, 1]
        area = _read_grid(board, grids[index], scratch)
        game.steps_left = rules.patience * game.count
        for cargo in range(game.count):
            _measure(board, cargo, scratch, area)
            stack(board, cargo, 1)
            game.steps_left += 2 * board.cargos[cargo].way
        _begin_turn(board, scratch)


@inlined
def _act(board: Board, action: int) -> Outcome:
    game = board.game
    cargo = board.cargos[game.turn]
    down, right = (action == DOWN) - (action == UP), (action == RIGHT) - (action == LEFT)
    y, x, way = cargo.y + down, cargo.x + right, cargo.way
    blocked = not (0 <= y <= game.height - cargo.height and 0 <= x <= game.width - cargo.width)
    if blocked:
        down = right = 0
    elif action != REST:
        show_moving(board, 0)
        cargo.y, cargo.x = y, x
        show_moving(board, 1)
        cargo.way = nearest(board, game.turn)
    inside, shared = fit(board, game.turn, place_of(board, game.turn))
    idle = blocked or (action == REST and cargo.way > 0)
    won = game.misfits == 0 and cargo.way == 0 and shared == 0
    return Outcome(down, right, idle, way - cargo.way, inside, shared, won)


@kernel
def _pass_turn(board: Board, skip_settled: bool, scratch: Array) -> None:
    cargo = board.game.turn
    for berth in range(board.cargos[cargo].berths):
        if distance(board, cargo, berth) == 0 and board.berths[cargo, berth, 2] < 255:
            board.berths[cargo, berth, 2] += 1
    show_moving(board, 0)
    hide_berths(board)
    stack(board, cargo, 1)
    for _ in range(board.game.count):
        cargo = (cargo + 1) % board.game.count
        if not (skip_settled and is_settled(board, cargo)):
            break
    board.game.turn = cargo
    _begin_turn(board, scratch)


@kernel
def advance(
    boards: Board,
    actions: Array,
    live: Array,
    rules: Rules,
    weights: Weights,
    scratch: Array,
    terms: Array,
    won: Array,
    cut_off: Array,
) -> None:
    """Play a step in each live game."""
    games, cargos, cells, berths, cover, planes = boards
    for env in range(len(actions)):
        if not live[env]:
            continue
        board = Board(games[env], cargos[env], cells[env], berths[env], cover[env], planes[env])
        outcome = _act(board, actions[env])
        if rules.classic_reward:
            pay_classic(terms[:, env], board, outcome)
        else:
            pay_detour(terms[:, env], weights, outcome)
        board.game.steps_left -= 1
        won[env] = outcome.won
        cut_off[env] = board.game.steps_left <= 0 and not outcome.won
        if rules.turn_every_step or (actions[env] == REST and not outcome.idle):
            _pass_turn(board, not rules.turn_every_step, scratch)
