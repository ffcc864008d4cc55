"""`Terrain-v0`."""

import math
from collections.abc import Callable
from contextlib import suppress
from typing import Any, NamedTuple

import gymnasium
import numpy as np

from pilotage_envs.batch import Array, Batch, Single, own_keywords
from pilotage_envs.errors import InputError, NoAnswerError
from pilotage_envs.jit import inlined, kernel
from pilotage_envs.terrain import guide, observation, reward, vista
from pilotage_envs.terrain.course import Course
from pilotage_envs.terrain.dynamics import DIED, Board, slipped, take
from pilotage_envs.terrain.generator import draw_journeys, draw_starts, regions
from pilotage_envs.terrain.ground import Window
from pilotage_envs.terrain.observation import MEMORY, WAKES, remember, see_cell, see_local
from pilotage_envs.terrain.optimum import Arena, arena, plan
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
    goal: Array
    """The number, in the guide, of the first leg's end."""


class TerrainBatch(Batch):
    """Walk across an elevation model, through any checkpoints in order, to a goal.

    The keywords are those of `TerrainSettings`. With fixed points, the planner finds the `room`
    that their cheapest route needs, unless it is given.

    Observations: with `view="local"`, the next point's distance and grade, then for each move its
        speed, aim and length, recent visits and drift, and the barriers and grades along a ray.
        `wide_view` adds more of the ground nearby, and heights, ease and walls far around.
        With `view="cell"`, the leg, the row and the column.
    Actions: a move, counted clockwise; from the one that aims best at the next point in the local
        view, and from north in the cell view.
    Reward: the terms of `Reward`.
    Start: the first point; with no points, a drawn start and a goal that it can reach.
    End: the goal, a deadly edge, or a time-out (see `patience` and `renew_steps`).
    """

    REWARD_TERMS = reward.TERMS

    def __init__(self, num_envs: int = 1, room: Arena | None = None, **settings: Any) -> None:
        self.settings = TerrainSettings.parse(own_keywords(settings))
        site = Site.open(self.settings)
        if room is None and len(site.stops):
            with suppress(NoAnswerError):
                room = arena(site, plan(site))
        self._enter(site, room.window if room else None)
        self._least_moves = 2 * room.moves if room else 0
        stops = self.course.spots(site.stops)
        if self.settings.view == "local":
            size = observation.local_size(self.settings.moves)
            size += self.settings.wide_view * (self.settings.moves * vista.BESIDE + vista.SIZE)
            space = gymnasium.spaces.Box(-observation.LIMIT, observation.LIMIT, (size,))
        else:
            high = np.array([len(stops) - 1, *self.course.barriers.shape], np.float32)
            space = gymnasium.spaces.Box(np.zeros_like(high), high)
        super().__init__(num_envs, space, gymnasium.spaces.Discrete(self.settings.moves))

        self._guide, self._goals = guide.NO_GUIDE, stops[1:]
        if self.settings.reward.guide and len(stops):
            self._guide = guide.survey(self.course.board, self._goals)
        self._steps, self._ending = 0, False
        self._renewed_with: np.random.Generator | None = None
        self.walkers = Walkers(
            stops=np.tile(stops if len(stops) else [0, 0], (num_envs, 1)),
            spot=np.zeros(num_envs, np.int64),
            leg=np.zeros(num_envs, np.int64),
            moves_left=np.zeros(num_envs, np.int64),
            facing=np.zeros(num_envs, np.int64),
            trace=np.zeros((num_envs, MEMORY), np.int32),
            drift=np.zeros((num_envs, len(WAKES), 2)),
            goal=np.zeros(num_envs, np.int64),
        )

    def _enter(self, site: Site, window: Window | None = None) -> None:
        self.course: Course = site.course(window)
        board, settings = self.course.board, self.settings
        self._regions = None if len(site.stops) else regions(board)
        self._weights = reward.weights_for(board, settings.reward)
        self._level = reward.level_cost(board)
        is_wide = settings.wide_view and settings.view == "local"
        self._maps = vista.draw_maps(self.course) if is_wide else vista.NO_MAPS

    def _start(self, which: Array, options: dict[str, Any] | None) -> None:
        if self._regions is not None:
            reseeded = self.np_random is not self._renewed_with
            if self._ending or (options is not None and (reseeded or self._is_due)):
                self._renew()
            if self.settings.reward.guide:
                self.walkers.goal[which] = self.np_random.integers(guide.GOALS, size=len(which))
                self.walkers.stops[which, 1] = self._goals[self.walkers.goal[which]]
            draw = draw_starts if self.settings.reward.guide else draw_journeys
            self._draw(draw, self.walkers.stops, which)
        self.walkers.trace[which] = self.walkers.drift[which] = 0
        _begin(self.course.board, self.walkers, self.settings.patience, which)
        np.maximum.at(self.walkers.moves_left, which, self._least_moves)
        self._observe(which)

    @property
    def _is_due(self) -> bool:
        return self._regions is not None and self._steps >= (self.settings.renew_steps or math.inf)

    def _renew(self) -> None:
        """Draw the landscape and the guide's goals, where the settings ask for them."""
        settings, self._steps, self._ending = self.settings, 0, False
        self._renewed_with = self.np_random
        if settings.renew_steps and settings.landscape is not None and not settings.dem:
            # The remainder by 3 keeps the seeds of training, validation and tests apart.
            seed = settings.landscape + 3 * int(self.np_random.integers(1 << 60))
            self._enter(Site.open(settings.model_copy(update={"landscape": seed})))
        if settings.reward.guide:
            journeys = np.zeros((guide.GOALS, 2), np.int64)
            self._draw(draw_journeys, journeys, np.arange(guide.GOALS))
            self._goals, reach = journeys[:, 1], math.ceil(guide.REACH * settings.journey_cells)
            self._guide = guide.survey(self.course.board, self._goals, reach)

    def _draw(self, draw: Callable[..., bool], stops: Array, which: Array) -> None:
        longest = min(self.settings.journey_cells, max(self.course.barriers.shape))
        if not draw(self._regions, self.course.board.width, longest, self.np_random, stops, which):
            raise InputError(
                f"{self.course.ground.grid.name} has too little open ground to draw journeys"
                " on. Give points, or lift barriers with allow_water or max_slope_deg."
            )

    def _observe(self, which: Array) -> None:
        _observe(self.course.board, self._maps, self.walkers, self._level, which, self.observations)

    def _advance(self, actions: Array, live: Array) -> None:
        board, which = self.course.board, np.flatnonzero(live)
        luck = self.np_random.random(self.num_envs) if len(board.slip) else np.ones(self.num_envs)
        ends = self.terminated, self.truncated, self.success
        paying = self._weights, self._guide
        _step(board, self.walkers, *paying, which, actions, luck, self.terms, *ends)
        self._observe(which)
        self._ending = self._is_due and not live.any()
        self._steps += self.num_envs
        if self._is_due and live.any():  # all end at once, as they share the ground
            self.truncated[:] = ~self.terminated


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
    costs: guide.Guide,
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
        if weights.guide:
            goal = walkers.goal[env] + walkers.leg[env]
            terms[-1, env] = weights.guide * guide.gain(costs, goal, board.width, spot, result[0])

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
def _observe(
    board: Board, maps: vista.Maps, walkers: Walkers, level: float, which: Array, out: Array
) -> None:
    for env in which:
        spot = walkers.spot[env]
        if out.shape[1] < observation.SHARED:
            see_cell(board, spot, walkers.leg[env], out[env])
        else:
            target, trace, drift = _target(walkers, env), walkers.trace[env], walkers.drift[env]
            walkers.facing[env] = see_local(board, level, spot, target, trace, drift, out[env])
            if len(maps.layout):
                rest = out[env, observation.SHARED + len(board.step) * observation.A_MOVE :]
                vista.see_wide(board, maps, spot, target, walkers.facing[env], rest)
