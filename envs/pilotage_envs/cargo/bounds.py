"""Ruling out berths, for the exact solver.

The bound is Lagrangian. Give each cell a price, and let each cargo take its cheapest berth, moves
and cells together, as if it were alone. Their total, less the sum of all prices, is never above
the length of a real plan. Prices then rise on contested cells and fall on unused ones.
"""

from typing import NamedTuple

import numpy as np

from pilotage_envs.batch import Array
from pilotage_envs.jit import compiled

ROUNDING = 1e-6
_STEP, _MOMENTUM = 0.5, 0.9  # of the prices' subgradient ascent


class Packing(NamedTuple):
    """Every berth of every cargo. Cells are indices into a flat grid around the target."""

    cargo: Array
    """(berth,): whose it is, in rising order."""
    place: Array
    """(berth,): the cell at the top left of the cargo's bounding box."""
    moves: Array
    """(berth,): how much farther it is than the cargo's nearest."""
    runs: Array
    """(run, 2): where each stretch of a cargo's cells starts and stops, counted from its place."""
    first_run: Array
    """(cargo + 1,): where each cargo's runs begin."""


@compiled
def _sum_under(packing: Packing, berth: int, sums: Array) -> float:
    """The total over a berth's cells, given running `sums` along the flat grid."""
    cargo, place, total = packing.cargo[berth], packing.place[berth], 0.0
    for run in range(packing.first_run[cargo], packing.first_run[cargo + 1]):
        total += sums[place + packing.runs[run, 1]] - sums[place + packing.runs[run, 0]]
    return total


@compiled
def _mark(packing: Packing, berth: int, edges: Array) -> None:
    """Add a berth to `edges`, whose running sum counts the berths on each cell."""
    cargo, place = packing.cargo[berth], packing.place[berth]
    for run in range(packing.first_run[cargo], packing.first_run[cargo + 1]):
        edges[place + packing.runs[run, 0]] += 1
        edges[place + packing.runs[run, 1]] -= 1


@compiled
def drop_blocked(packing: Packing, berths: Array, prices: Array) -> int:
    """Drop berths on a cell that another cargo covers wherever it goes.

    Those kept move to the front, and their number is returned. Cells that only one cargo can reach
    lose their price.
    """
    area, cargos = len(prices), len(packing.first_run) - 1
    edges, sums = np.zeros(area + 1), np.zeros(area + 1)
    held, reached, own = np.zeros(area), np.zeros(area), np.zeros(cargos)
    first = 0
    for index, berth in enumerate(berths):
        _mark(packing, berth, edges)
        cargo = packing.cargo[berth]
        if index + 1 == len(berths) or packing.cargo[berths[index + 1]] != cargo:
            count = 0.0
            for cell in range(area):
                count += edges[cell]
                edges[cell] = 0
                reached[cell] += count > 0
                held[cell] += count == index + 1 - first
                own[cargo] += count == index + 1 - first
            first = index + 1
    for cell in range(area):
        sums[cell + 1] = sums[cell] + held[cell]
        prices[cell] *= reached[cell] > 1
    kept = 0
    for berth in berths:
        berths[kept] = berth
        kept += _sum_under(packing, berth, sums) == own[packing.cargo[berth]]
    return kept


@compiled
def _reprice(packing: Packing, picks: Array, prices: Array, drift: Array, gap: float) -> bool:
    """Move the prices so as to raise the bound by about `gap`. Returns whether picks overlap."""
    edges = np.zeros(len(prices) + 1)
    for berth in picks:
        _mark(packing, berth, edges)
    users, norm, overlap = 0.0, 0.0, False
    for cell in range(len(prices)):
        users += edges[cell]
        overlap |= users > 1
        drift[cell] = _MOMENTUM * drift[cell] + users - 1
        if prices[cell] == 0 and drift[cell] < 0:
            drift[cell] = 0
        norm += drift[cell] * drift[cell]
    step = _STEP * gap / max(norm, 1.0)
    for cell in range(len(prices)):
        prices[cell] = max(prices[cell] + step * drift[cell], 0.0)
    return overlap


@compiled
def drop_dear(
    packing: Packing, berths: Array, prices: Array, longest: int, rounds: int, picks: Array
) -> tuple[int, bool]:
    """Improve `prices`, and drop the berths that no plan of at most `longest` moves can use.

    Writes each cargo's cheapest berth to `picks`. Returns how many berths were kept at the front
    (none where there is no such plan), and whether the picks overlap.
    """
    area, count = len(prices), len(berths)
    sums, drift = np.zeros(area + 1), np.zeros(area)
    costs, least = np.zeros(count), np.zeros(len(picks))
    for _ in range(rounds):
        for cell in range(area):
            sums[cell + 1] = sums[cell] + prices[cell]
        for cargo in range(len(picks)):
            least[cargo] = np.inf
        for index in range(count):
            berth = berths[index]
            costs[index] = packing.moves[berth] + _sum_under(packing, berth, sums)
            if costs[index] < least[packing.cargo[berth]]:
                least[packing.cargo[berth]], picks[packing.cargo[berth]] = costs[index], berth
        spare = longest + ROUNDING + sums[area]  # how far the bound is below `longest`
        for cargo in range(len(picks)):
            spare -= least[cargo]
        if spare < 0:
            return 0, True
        kept = 0
        for index in range(count):
            berths[kept] = berths[index]
            kept += costs[index] - least[packing.cargo[berths[index]]] <= spare
        count = kept
        if not _reprice(packing, picks, prices, drift, spare + 1):
            return count, False
    return count, True
