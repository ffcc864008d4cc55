"""`Terrain-v0`."""

import math
from typing import Any, NamedTuple

import gymnasium
import numpy as np

from pilotage_envs.batch import Array, Batch, Single
from pilotage_envs.errors import InputError
from pilotage_envs.jit import inlined, kernel
from pilotage_envs.terrain import observation, reward
from pilotage_envs.terrain.course import Course
from pilotage_envs.terrain.dynamics import DIED, Board, slipped, take
from pilotage_envs.terrain.generator import draw_journeys, regions
from pilotage_envs.terrain.observation import MEMORY, WAKES, remember, see_cell, see_local
from pilotage_envs.terrain.settings import TerrainSettings
from pilotage_envs.terrain.site import Site

SPARE_MOVES = 100


class Walkers(NamedTuple):
    """The state of each episode. Arrays are indexed by env first."""

    stops: Array
    """The spots of the start, the checkpoints and the goal."""
    spot: Array
    leg: Array
    """How many checkpoints are done."""
    moves_left: Array
    facing: Array
    """The move that action 0 stands for."""
    trace: Array
    """The last `MEMORY` spots."""
    drift: Array
    """(envs, wakes, 2) which way it has been going."""


class TerrainBatch(Batch):
    """Walk across an elevation model, through any checkpoints in order, to a goal.

    The keywords are those of `TerrainSettings`.

    Observations: with `view="local"`, the next point's distance and grade, then for each move its
        speed, aim and length, recent visits and drift, and the barriers and grades along a ray.
        With `view="cell"`, the leg, the row and the column.
    Actions: a move, counted clockwise; from the one that aims best at the next point in the local
        view, and from north in the cell view.
    Reward: the terms of `Reward`.
    Start: the first point; with no points, a drawn start and a goal that it can reach.
    End: the goal, a deadly edge, or a time-out (see `patience`).
    """

    REWARD_TERMS = reward.TERMS

    def __init__(self, num_envs: int = 1, **settings: Any) -> None:
        self.settings = TerrainSettings.parse(settings)
        site = Site.open(self.settings)
        self.course: Course = site.course()
        board, stops = self.course.board, self.course.spots(site.stops)
        if self.settings.view == "local":
            size = observation.local_size(self.settings.moves)
            space = gymnasium.spaces.Box(-observation.LIMIT, observation.LIMIT, (size,))
        else:
            high = np.array([len(stops) - 1, *self.course.barriers.shape], np.float32)
            space = gymnasium.spaces.Box(np.zeros_like(high), high)
        super().__init__(num_envs, space, gymnasium.spaces.Discrete(self.settings.moves))

        self._regions = None if len(stops) else regions(board)
        self._weights = reward.weights_for(board, self.settings.reward)
        self._level = reward.level_cost(board)
        self.walkers = Walkers(
            stops=np.tile(stops if len(stops) else [0, 0], (num_envs, 1)),
            spot=np.zeros(num_envs, np.int64),
            leg=np.zeros(num_envs, np.int64),
            moves_left=np.zeros(num_envs, np.int64),
            facing=np.zeros(num_envs, np.int64),
            trace=np.zeros((num_envs, MEMORY), np.int32),
            drift=np.zeros((num_envs, len(WAKES), 2)),
        )

    def _start(self, which: Array, options: dict[str, Any] | None) -> None:
        board, stops = self.course.board, self.walkers.stops
        if self._regions is not None:
            longest = min(self.settings.journey_cells, max(self.course.barriers.shape))
            if not draw_journeys(self._regions, board.width, longest, self.np_random, stops, which):
                raise InputError(
                    f"{self.course.ground.grid.name} has too little open ground to draw journeys"
                    " on. Give points, or lift barriers with allow_water or max_slope_deg."
                )
        self.walkers.trace[which] = self.walkers.drift[which] = 0
        _begin(board, self.walkers, self.settings.patience, which)
        _observe(board, self.walkers, self._level, which, self.observations)

    def _advance(self, actions: Array, live: Array) -> None:
        board, which = self.course.board, np.flatnonzero(live)
        luck = self.np_random.random(self.num_envs) if len(board.slip) else np.ones(self.num_envs)
        ends = self.terminated, self.truncated, self.success
        _step(board, self.walkers, self._weights, which, actions, luck, self.terms, *ends)
        _observe(board, self.walkers, self._level, which, self.observations)


class TerrainEnv(Single):
    """One episode of `TerrainBatch`."""

    BATCH = TerrainBatch


@kernel
def _begin(board: Board, walkers: Walkers, patience: float, which: Array) -> None:
    for env in which:
        stops, cells = walkers.stops[env], 0.0
        for leg in range(len(stops) - 1):
            row, column = divmod(stops[leg], board.width)
            to_row, to_column = divmod(stops[leg + 1], board.width)
            cells += math.hypot(to_row - row, to_column - column)
        walkers.spot[env], walkers.leg[env] = stops[0], 0
        walkers.moves_left[env] = SPARE_MOVES + int(patience * cells)


@kernel
def _step(
    board: Board,
    walkers: Walkers,
    weights: reward.Weights,
    which: Array,
    actions: Array,
    luck: Array,
    terms: Array,
    terminated: Array,
    truncated: Array,
    success: Array,
) -> None:
    for env in which:
        spot, target = walkers.spot[env], _target(walkers, env)
        is_last = walkers.leg[env] == walkers.stops.shape[1] - 2
        move = (walkers.facing[env] + actions[env]) % len(board.step)
        result = take(board, spot, slipped(board, spot, move, luck[env]))
        clock, trace, drift = walkers.moves_left[env], walkers.trace[env], walkers.drift[env]
        returned = remember(board, spot, result[0], clock, trace, drift)
        paid = reward.terms(board, weights, spot, result, target, is_last, returned)
        for term, value in enumerate(paid):
            terms[term, env] = value

        walkers.moves_left[env] -= 1
        walkers.spot[env] = result[0]
        walkers.leg[env] += result[0] == target and not is_last
        success[env] = result[0] == target and is_last
        terminated[env] = success[env] or result[2] == DIED
        truncated[env] = walkers.moves_left[env] == 0 and not terminated[env]


@inlined
def _target(walkers: Walkers, env: int) -> int:
    return walkers.stops[env, walkers.leg[env] + 1]


@kernel
def _observe(board: Board, walkers: Walkers, level: float, which: Array, out: Array) -> None:
    for env in which:
        spot = walkers.spot[env]
        if out.shape[1] < observation.SHARED:
            see_cell(board, spot, walkers.leg[env], out[env])
        else:
            target, trace, drift = _target(walkers, env), walkers.trace[env], walkers.drift[env]
            walkers.facing[env] = see_local(board, level, spot, target, trace, drift, out[env])
