"""Tabular Q-learning, compiled. It knows the ground only from the steps that it takes."""

from typing import Literal, NamedTuple

import numpy as np
from pydantic import Field

from pilotage_envs.batch import Array
from pilotage_envs.errors import InputError
from pilotage_envs.jit import compiled, inlined, kernel
from pilotage_envs.settings import Settings
from pilotage_envs.terrain import reward
from pilotage_envs.terrain.bound import least_cost
from pilotage_envs.terrain.course import Course
from pilotage_envs.terrain.dynamics import DIED, MOVED, PAD, Board, slipped, take
from pilotage_envs.terrain.settings import Reward

MAX_VALUES = 64_000_000
ROUND = 250_000
"""The steps between two looks at the greedy route."""
REPLAY = 4096
END = 0
"""A spot in the padding, whose values stay zero: where an ended episode leads."""


class QSettings(Settings):
    alpha: float = Field(default=1.0, gt=0, le=1)
    """The learning rate. A move always has the same result, so 1 is right."""
    epsilon_start: float = Field(default=0.3, ge=0, le=1)
    """The share of random moves when a leg's learning begins."""
    epsilon_end: float = Field(default=0.05, ge=0, le=1)
    epsilon_steps: int = Field(default=2_000_000, ge=1)
    """The length of the linear schedule, or the half-life of the exponential one."""
    schedule: Literal["linear", "exponential"] = "exponential"
    head_start: float = Field(default=1.0, ge=0, le=1)
    """Values start at this share of the least cost to the goal on ideal ground. 0 is zeros."""
    tolerance: float = Field(default=1e-4, ge=1e-5)
    """A leg is learned when its greedy route earns, to within this share, what the table says."""

    def epsilon(self, steps: int) -> float:
        done = steps / self.epsilon_steps
        left = max(0.0, 1 - done) if self.schedule == "linear" else 0.5**done
        return self.epsilon_end + (self.epsilon_start - self.epsilon_end) * left


class Leg(NamedTuple):
    start: int
    goal: int
    prizes: float
    """What the stops that are still ahead pay."""
    values: Array
    """(spots, moves) the undiscounted return to the leg's end, less the `prizes`."""


def table_size(course: Course, stops: Array) -> int:
    return (len(stops) - 1) * len(course.board.height_m) * len(course.board.step)


class QTable:
    """Learns the legs of a journey, each as a task of its own, since every route passes each stop.

    Values start too high and only fall, so untried moves get tried, and a greedy route that earns
    what the table promises is the best one. Values are counted from the prizes still ahead, as if
    those were sure: only a death changes them.
    """

    def __init__(
        self, course: Course, stops: Array, rewards: Reward, settings: QSettings, seed: int
    ) -> None:
        if (size := table_size(course, stops)) > MAX_VALUES:
            raise InputError(
                f"A table for this journey has {size:,} values, and the limit is {MAX_VALUES:,}."
                " Choose points that are closer, or larger cells."
            )
        self.course, self.settings, self.stops = course, settings, course.spots(stops)
        self.weights = reward.weights_for(course.board, rewards)
        self.rng = np.random.default_rng(seed)
        first = np.stack([self._first_values(goal) for goal in self.stops[1:]]).astype(np.float32)
        self.values = np.repeat(first[..., None], len(course.board.step), axis=2)
        self.steps = np.zeros(len(first), np.int64)
        self.spots = self.stops[:-1].copy()
        """Where the walker of each leg stands."""
        self.learned = np.zeros(len(first), bool)

    def _first_values(self, goal: int) -> Array:
        board = self.course.board
        rows, columns = np.divmod(np.arange(len(board.height_m)), board.width)
        tall_m, wide_m = board.length_m.min(axis=0)[[0, len(board.step) // 4]]
        distance_m = np.hypot((rows - rows[goal]) * tall_m, (columns - columns[goal]) * wide_m)
        least = least_cost(board, distance_m, board.height_m[goal] - board.height_m)
        return -self.settings.head_start * self.weights.cost * least

    def _leg(self, index: int) -> Leg:
        prizes = self.weights.summit + self.weights.checkpoint * (len(self.values) - 1 - index)
        return Leg(int(self.stops[index]), int(self.stops[index + 1]), prizes, self.values[index])

    def learn(self) -> int:
        """Take a round of steps on the unlearned leg that has had the fewest. Returns how many."""
        if self.learned.all():
            return 0
        index = int(np.where(self.learned, np.inf, self.steps).argmin())
        leg, spot, settings = self._leg(index), self.spots[index], self.settings
        rates = settings.alpha, settings.epsilon(int(self.steps[index]))
        self.spots[index] = _learn(self.course.board, self.weights, leg, spot, *rates, self.rng)
        self.steps[index] += ROUND
        spots, earned, spent = self._greedy(leg)
        shortfall = leg.values[leg.start].max() - earned
        self.learned[index] = spots[-1] == leg.goal and shortfall <= settings.tolerance * spent
        return ROUND

    def _greedy(self, leg: Leg) -> tuple[Array, float, float]:
        spots = np.empty(len(leg.values), np.int64)
        count, earned, spent = _follow(self.course.board, self.weights, leg, spots)
        return spots[:count], earned, spent

    def promised(self) -> float:
        """What the table expects the whole journey to earn, prizes apart."""
        return float(self.values[np.arange(len(self.values)), self.stops[:-1]].max(axis=1).sum())

    def route(self) -> Array | None:
        """The cells of the greedy route, if it arrives."""
        legs = [self._greedy(self._leg(index))[0] for index in range(len(self.values))]
        if any(spots[-1] != goal for spots, goal in zip(legs, self.stops[1:], strict=True)):
            return None
        return self.course.joined(legs)

    def best_moves(self) -> Array:
        """The greedy move for each observation of the cell view: (legs, rows, columns)."""
        moves = self.values.argmax(axis=2).reshape(len(self.values), -1, self.course.board.width)
        return moves[:, PAD:-PAD, PAD:-PAD].astype(np.uint8)


@inlined
def _best(values: Array, spot: int) -> tuple[int, float]:
    move, value = 0, values[spot, 0]
    for other in range(1, values.shape[1]):
        if values[spot, other] > value:
            move, value = other, values[spot, other]
    return move, value


@inlined
def _earned(
    board: Board, weights: reward.Weights, spot: int, result: tuple[int, float, int], goal: int
) -> float:
    paid = reward.terms(board, weights, spot, result, goal, True, False)
    cost, progress, _, _, blocked, edge, _ = paid
    return cost + progress + blocked + edge


@inlined
def _update(values: Array, alpha: float, spot: int, move: int, earned: float, after: int) -> None:
    values[spot, move] += alpha * (earned + _best(values, after)[1] - values[spot, move])


@compiled
def _learn(
    board: Board,
    weights: reward.Weights,
    leg: Leg,
    spot: int,
    alpha: float,
    epsilon: float,
    rng: np.random.Generator,
) -> int:
    """Take `ROUND` steps from `spot`, and return where they end."""
    values, count = leg.values, 0
    steps, earnings = np.empty((REPLAY, 3), np.int64), np.empty(REPLAY)
    for _ in range(ROUND):
        draw = rng.random()
        move = int(draw / epsilon * len(board.step)) if draw < epsilon else _best(values, spot)[0]
        if len(board.slip):
            # A fall is learned as the move that it was, not held against the move that was meant.
            move = slipped(board, spot, move, rng.random())
        result = take(board, spot, move)
        earned = _earned(board, weights, spot, result, leg.goal)
        after = END if result[0] == leg.goal or result[2] == DIED else result[0]
        if result[2] == DIED:
            earned -= leg.prizes
        _update(values, alpha, spot, move, earned, after)

        steps[count, 0], steps[count, 1], steps[count, 2] = spot, move, after
        earnings[count] = earned
        count += 1
        if after == END or count == REPLAY:
            # Replayed backwards, one episode carries what it found all the way to its start.
            for i in range(count - 1, -1, -1):
                _update(values, alpha, steps[i, 0], steps[i, 1], earnings[i], steps[i, 2])
            count = 0
        spot = leg.start if after == END else after
    return spot


@kernel
def _follow(
    board: Board, weights: reward.Weights, leg: Leg, spots: Array
) -> tuple[int, float, float]:
    """Write the greedy route until it arrives, is stopped or loops.

    Returns its number of spots, what it earned, and how much of that was charged for its cost.
    """
    spots[0], count, earned, spent = leg.start, 1, 0.0, 0.0
    while spots[count - 1] != leg.goal and count < len(spots):
        spot = spots[count - 1]
        result = take(board, spot, _best(leg.values, spot)[0])
        if result[2] != MOVED or result[0] == spots[count // 2]:
            break
        earned += _earned(board, weights, spot, result, leg.goal)
        spent += weights.cost * result[1]
        spots[count] = result[0]
        count += 1
    return count, earned, spent
