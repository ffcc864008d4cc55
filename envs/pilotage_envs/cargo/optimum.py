"""The shortest plan.

Cargos may overlap on the way, so a plan's length depends only on where each one ends. Branch and
bound finds the berths, one for each cargo and none overlapping, with the least total shift.
"""

import time

import numpy as np

from pilotage_envs.batch import Array
from pilotage_envs.cargo import twins
from pilotage_envs.cargo.bounds import Packing, drop_blocked, drop_dear
from pilotage_envs.cargo.greedy import greedy_berths
from pilotage_envs.cargo.maps import CargoMap
from pilotage_envs.cargo.plans import Move, straight
from pilotage_envs.errors import NoAnswerError

TIME_LIMIT_S = 20.0
_ROUNDS, _ROOT_ROUNDS = 16, 100  # of improving the prices


class UnsolvableError(NoAnswerError):
    """The map is proved to have no solution."""


class GaveUpError(NoAnswerError):
    """Time ran out before a plan was proved shortest, or the map unsolvable."""

    plan: list[Move] | None = None
    """The best that was found by then."""


def shortest_plan(chart: CargoMap, time_limit_s: float = TIME_LIMIT_S) -> list[Move]:
    """A plan that is proved shortest. Raises `UnsolvableError` or `GaveUpError`."""
    search = _Search(chart, time_limit_s)
    return search.plan(search.among_twins() if search.has_twins else search.by_rising_limits())


def any_plan(chart: CargoMap, time_limit_s: float) -> list[Move] | None:
    """A greedy one, or else the best that a search finds in time. With no limit on length, that has
    some plan far sooner than `shortest_plan`, but is slower to prove one."""
    search = _Search(chart, time_limit_s)
    picks = search.greedily()
    try:
        return search.plan(search.best(0, search.worst) if picks is None else picks)
    except GaveUpError as error:
        return error.plan


def _berths(target: Array, shape: Array) -> Array:
    """Each (row, column) at which all the cells of `shape` lie inside `target`."""
    rows, columns = np.maximum(np.array(target.shape) - shape.max(axis=0), 0)
    fits = np.ones((rows, columns), bool)
    for y, x in shape.tolist():
        fits &= target[y : y + rows, x : x + columns]
    return np.argwhere(fits)


class _Search:
    """Lengths here leave out the moves that take each cargo to its nearest berth."""

    def __init__(self, chart: CargoMap, time_limit_s: float) -> None:
        self.name, self.ids, self.time_limit_s = chart.name, chart.ids, time_limit_s
        self.deadline: float | None = None
        spots, needed = np.argwhere(chart.target), np.count_nonzero(chart.grid > 0)
        if needed > len(spots):
            raise UnsolvableError(
                f"{chart.name} has no solution: its cargos have {needed} cells,"
                f" and its target only {len(spots)}."
            )
        (top, left), (bottom, right) = spots.min(axis=0), spots.max(axis=0) + 1
        target, flat = chart.target[top:bottom, left:right], (right - left, 1)
        places, shifts, detours, runs, extents = [], [], [], [], []
        self._by_shape: dict[tuple[int, ...], list[int]] = {}
        for turn, cargo in enumerate(chart.ids):
            cells = chart.cells(cargo)
            corner = cells.min(axis=0)
            if not len(berths := _berths(target, cells - corner)):
                raise UnsolvableError(
                    f"{chart.name} has no solution: cargo {cargo} fits nowhere inside the target."
                )
            places.append(berths @ flat)
            extents.append(np.ptp(cells, axis=0) + 1)
            shifts.append(berths - (corner - (top, left)))
            moves = np.abs(shifts[-1]).sum(axis=1)
            detours.append(moves - moves.min())
            offsets = (cells - corner) @ flat
            self._by_shape.setdefault(tuple(offsets.tolist()), []).append(turn)
            runs.append(np.setxor1d(offsets, offsets + 1, assume_unique=True).reshape(-1, 2))
        self.packing = Packing(
            np.repeat(np.arange(len(places)), [len(own) for own in places]),
            np.concatenate(places),
            np.concatenate(detours),
            np.concatenate(runs),
            np.cumsum([0, *map(len, runs)]),
        )
        self.firsts = np.cumsum([0, *map(len, places)])
        """Where each cargo's berths begin, and where the last one's end."""
        self.shifts = np.concatenate(shifts)
        self.worst = sum(int(own.max()) for own in detours)
        self.root_prices = np.zeros(target.size)
        counts, sizes = np.diff(self.firsts), np.array([len(chart.cells(one)) for one in chart.ids])
        self._choices = np.minimum(twins.berths_needed(np.array(extents)), counts)
        self.has_twins = twins.is_suited(self._by_shape.values(), counts, self._choices, sizes)

    def plan(self, picks: Array | None) -> list[Move]:
        if picks is None:
            raise UnsolvableError(
                f"{self.name} has no solution: the cargos cannot all fit in the target at once."
            )
        shifts = zip(self.ids, self.shifts[picks].tolist(), strict=True)
        return [move for cargo, shift in shifts for move in straight(cargo, *shift)]

    def greedily(self) -> Array | None:
        shapes = self._by_shape.values()
        return greedy_berths(self.packing, self.firsts, shapes, len(self.root_prices))

    def among_twins(self) -> Array | None:
        """The berths of the best plan, if there is one."""
        packing, shapes = self.packing, []
        firsts = self.firsts[:-1]
        for offsets, turns in self._by_shape.items():
            covers = packing.place[packing.cargo == turns[0], None] + offsets
            moves = packing.moves[firsts[turns, None] + np.arange(len(covers))]
            shapes.append(twins.Shape(turns, covers, moves, self._choices[turns[0]]))
        own, proved = twins.best_berths(shapes, len(self.root_prices), self.time_limit_s)
        picks = None if own is None else firsts + own
        if not proved:
            raise self._gave_up(picks)
        return picks

    def by_rising_limits(self) -> Array | None:
        """The same. A tight limit rules out most berths, so it rises only as far as is needed."""
        shortest, longest, stride = 0, 0, 1.0
        while (picks := self.best(shortest, longest)) is None and longest < self.worst:
            stride *= 1.5
            shortest, longest = longest + 1, longest + int(stride)
        return picks

    def best(self, shortest: int, longest: int) -> Array | None:
        """The berths of the best plan up to `longest`, given that none is below `shortest`."""
        packing, best = self.packing, None
        picks = np.zeros(len(packing.first_run) - 1, np.int64)
        nodes = [(np.flatnonzero(packing.moves <= longest), self.root_prices, _ROOT_ROUNDS)]
        while nodes and shortest <= longest:
            berths, prices, rounds = nodes.pop()
            berths = berths[: drop_blocked(packing, berths, prices)]
            kept, overlap = drop_dear(packing, berths, prices, longest, rounds, picks)
            self._check_clock(best)
            if not overlap and (length := int(packing.moves[picks].sum())) <= longest:
                best, longest = picks.copy(), length - 1
            if kept > len(picks):
                halves = self._split(berths[:kept], picks)
                nodes += [(half, prices.copy(), _ROUNDS) for half in halves]
        return best

    def _split(self, berths: Array, picks: Array) -> tuple[Array, Array]:
        """Halve the range of the largest cargo that has a choice. Its pick's half comes last.

        Berths that lie close together share cells, which then block the other cargos.
        """
        owners = self.packing.cargo[berths]
        cargo = np.argmax(np.bincount(owners) > 1)
        shifts, own = self.shifts[berths], owners == cargo
        low, high = shifts[own].min(axis=0), shifts[own].max(axis=0)
        axis = np.argmax(high - low)
        middle = (low[axis] + high[axis]) // 2
        near = (shifts[:, axis] <= middle) == (self.shifts[picks[cargo], axis] <= middle)
        return berths[~own | ~near], berths[~own | near]

    def _check_clock(self, best: Array | None) -> None:
        if self.deadline is None:  # start after the first node, which may have had to compile
            self.deadline = time.monotonic() + self.time_limit_s
        elif time.monotonic() > self.deadline:
            raise self._gave_up(best)

    def _gave_up(self, best: Array | None) -> GaveUpError:
        error = GaveUpError(
            f"{self.name}: the exact solver gave up after {self.time_limit_s:g} s."
            " Allow it more with --time-limit."
        )
        error.plan = None if best is None else self.plan(best)
        return error
