"""The exact planner: Dijkstra's search, on a window that grows until it must hold the optimum."""

from itertools import pairwise
from typing import NamedTuple

import numpy as np

from pilotage_envs.batch import Array
from pilotage_envs.errors import NoAnswerError
from pilotage_envs.jit import inlined, kernel
from pilotage_envs.terrain.bound import least_cost
from pilotage_envs.terrain.course import Barrier, Course
from pilotage_envs.terrain.dynamics import PAD, Board, move_cost
from pilotage_envs.terrain.ground import MAX_CELLS, Window
from pilotage_envs.terrain.reward import level_cost
from pilotage_envs.terrain.site import Site

WAITING = 16
"""Added to a spot's move of arrival while the spot is on the front."""
BAND_SHARE = 0.3
"""The share of the front that a band should hold: less means more passes, more means rework."""
RIM = 4
"""Cells this near a window's side may have another slope or other moves in a larger window."""
LIFTED_BY = {
    Barrier.WATER: "water (--allow-water lifts it)",
    Barrier.AVOIDED: "areas to avoid",
    Barrier.VOID: "voids",
}


class Plan(NamedTuple):
    course: Course
    cells: Array
    whole_raster: bool
    """Whether no route on the raster is cheaper. If not, the window reached its size limit."""


class Arena(NamedTuple):
    """Where a learner walks between fixed points."""

    window: Window
    moves: int
    """Those of the cheapest route."""


@inlined
def _expand(board: Board, spot: int, best: Array, arrival: Array, front: Array, size: int) -> int:
    """Offer the neighbours a way through `spot`, and add those that take it to the front."""
    so_far, row = best[spot], spot // board.width
    for move in range(len(board.step)):
        other = spot + board.step[move]
        if best[other] > so_far:
            total = so_far + move_cost(board, spot, row, move)
            if total < best[other]:
                if not arrival[other] & WAITING:
                    front[size] = other
                    size += 1
                best[other], arrival[other] = total, move | WAITING
    return size


@kernel
def _search(
    board: Board, start: int, goal: int, best: Array, arrival: Array, fronts: Array
) -> None:
    """Dijkstra's search by bands of cost, which needs no heap and is several times as fast.

    A spot that improves after its turn goes back on the front, so a band of any width is exact.
    """
    front, later = fronts[0], fronts[1]
    best[start], front[0], size = 0.0, start, 1
    band = narrowest = level_cost(board) / 4
    lowest = 0.0
    while size and lowest < best[goal]:
        limit, lowest, kept, expanded = lowest + band, np.inf, 0, 0
        for i in range(size):
            spot = int(front[i])
            if best[spot] <= limit:
                arrival[spot] &= WAITING - 1
                kept = _expand(board, spot, best, arrival, later, kept)
                expanded += 1
            else:
                later[kept] = spot
                kept += 1
        for i in range(kept):
            lowest = min(lowest, best[later[i]])
        band = band * 1.25 if expanded < size * BAND_SHARE else max(band * 0.8, narrowest)
        front, later, size = later, front, kept


def cheapest(board: Board, start: int, goal: int) -> tuple[Array, Array]:
    """The spots of a cheapest route (empty if there is none), and the cost to each spot.

    Costs are exact where they are below the goal's.
    """
    count = len(board.height_m)
    best, arrival = np.full(count, np.inf), np.zeros(count, np.uint8)
    _search(board, int(start), int(goal), best, arrival, np.empty((2, count), np.int32))
    spots = [goal] if best[goal] < np.inf else []
    while spots and spots[-1] != start:
        spots.append(spots[-1] - board.step[arrival[spots[-1]] % WAITING])
    return np.array(spots[::-1], np.int64), best


def plan(site: Site) -> Plan:
    """The cheapest route through the site's points, reading no more than is needed to prove it."""
    window, shape = site.window, site.raster.grid.shape
    while True:
        course = site.course(window)
        legs, leaks = [], np.zeros(4, bool)
        for start, goal in pairwise(course.spots(site.stops)):
            spots, best = cheapest(course.board, start, goal)
            leaks |= _leaks(course, best, goal)
            legs.append(spots)
            del best
        wider = window.grown(leaks * np.tile(window.shape, 2) // 2, shape)
        if wider == window or wider.cells > MAX_CELLS:
            break
        window = wider
        del course
    for stop, spots in zip(site.stops[1:], legs, strict=True):
        if not len(spots):
            raise _unreachable(site, course, stop, wider == window)
    return Plan(course, course.joined(legs), wider == window)


def arena(site: Site, found: Plan) -> Arena:
    """The site's first window, with room too for the route `found`."""
    needed = Window.around(found.cells).grown(RIM, site.raster.grid.shape)
    most = found.course.ground.window
    sides = np.array([site.window, needed]).clip(most[:2] * 2, most[2:] * 2)
    window = Window(*sides[:, :2].min(axis=0).tolist(), *sides[:, 2:].max(axis=0).tolist())
    return Arena(window, len(found.cells) - 1)


def _leaks(course: Course, best: Array, goal: int) -> Array:
    """Through which sides of the window (top, left, bottom, right) a cheaper route might leave."""
    board, grid = course.board, course.ground.grid
    rows, columns = (np.arange(size) + PAD for size in course.ground.window.shape)
    sides = (
        (rows[:RIM], columns),
        (rows, columns[:RIM]),
        (rows[-RIM:], columns),
        (rows, columns[-RIM:]),
    )
    leaks = np.array(course.ground.window) != grid.whole
    for side in np.flatnonzero(leaks):
        spots = np.add.outer(sides[side][0] * board.width, sides[side][1]).ravel()
        spots = spots[best[spots] < best[goal]]
        left_m = grid.distance_m(course.cells(spots), course.cells(np.array([goal])))
        left = least_cost(board, left_m, board.height_m[goal] - board.height_m[spots])
        leaks[side] = (best[spots] + left < best[goal]).any()
    return leaks


def _unreachable(site: Site, course: Course, stop: Array, whole_raster: bool) -> NoAnswerError:
    causes = [words for kind, words in LIFTED_BY.items() if (course.barriers == kind).any()]
    if site.settings.max_slope_deg < 90:
        causes.append(f"ground over {site.settings.max_slope_deg:g}° (--max-slope lifts it)")
    where = "" if whole_raster else f" within the limit of {MAX_CELLS:,} cells"
    return NoAnswerError(
        f"{site.raster.grid.name}: no route reaches {site.describe(stop)}{where}.\n"
        f"The barriers here: {', '.join(causes) or 'the edges'}."
    )
