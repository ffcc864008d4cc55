"""Berths for all cargos at once, with no search: good on roomy maps, and never proved best."""

from collections.abc import Iterable

import numpy as np

from pilotage_envs.batch import Array
from pilotage_envs.cargo.bounds import Packing


def greedy_berths(
    packing: Packing, firsts: Array, shapes: Iterable[list[int]], area: int
) -> Array | None:
    """Each takes its nearest free berth or, if that leaves one out, the first from the top left.

    Cargos of each of the `shapes` then share out their berths in the best way.
    """
    from scipy.optimize import linear_sum_assignment

    for dislike in (packing.moves, packing.place):
        if (own := _in_turn(packing, firsts, dislike, area)) is not None:
            for turns in shapes:
                moves = packing.moves[firsts[turns, None] + own[turns]]
                own[turns] = own[turns][linear_sum_assignment(moves)[1]]
            return firsts[:-1] + own
    return None


def _in_turn(packing: Packing, firsts: Array, dislike: Array, area: int) -> Array | None:
    """Each cargo's berth among its own."""
    taken, own = np.zeros(area, bool), np.empty(len(firsts) - 1, np.int64)
    for cargo in range(len(own)):
        berths = slice(*firsts[cargo : cargo + 2])
        runs = packing.runs[slice(*packing.first_run[cargo : cargo + 2])]
        places, sums = packing.place[berths], np.append(0, taken.cumsum())
        shared = sum(sums[places + stop] - sums[places + start] for start, stop in runs)
        if not (free := np.flatnonzero(shared == 0)).size:
            return None
        own[cargo] = free[dislike[berths][free].argmin()]
        for start, stop in runs + places[own[cargo]]:
            taken[start:stop] = True
    return own
