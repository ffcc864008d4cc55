"""The shortest plan for many cargos of few shapes, such as pallets, as an integer programme.

Branching on cargos would try every exchange of twins. Here the whole choices are only which berths
each shape fills. Sending its cargos to them is an assignment problem, which needs no branching.
"""

from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np

from pilotage_envs.batch import Array

LEAST_CARGOS, LEAST_TWINS, MOST_CHOICES = 8, 4, 200_000


class Shape(NamedTuple):
    cargos: list[int]
    """Their places in the order of turns."""
    covers: Array
    """(berth, cell): the cells of a flat grid that each berth covers."""
    moves: Array
    """(cargo, berth)"""
    choices: int
    """How many of its nearest berths a cargo may need."""


def berths_needed(extents: Array) -> Array:
    """For cargos whose boxes have these heights and widths: one more berth than the others can be
    in the way of. One of that many is free, so no best plan needs a further one."""
    in_the_way = (extents[:, None] + extents - 1).prod(axis=2)
    return in_the_way.sum(axis=1) - in_the_way.diagonal() + 1


def is_suited(shapes: Iterable[list[int]], berths: Array, choices: Array, cells: Array) -> bool:
    """`shapes` has each one's cargos, and the others a number for each cargo."""
    firsts = [cargos[0] for cargos in shapes]
    covered = berths[firsts] @ cells[firsts]
    small = berths.sum() <= MOST_CHOICES or max(choices.sum(), covered) <= MOST_CHOICES
    return bool(small) and len(berths) >= max(LEAST_CARGOS, LEAST_TWINS * len(firsts))


def best_berths(
    shapes: Sequence[Shape], area: int, time_limit_s: float
) -> tuple[Array | None, bool]:
    """Each cargo's berth among its own, or None, and whether that is proved to be the best."""
    from scipy import optimize, sparse

    # For each shape: whether each berth is filled, and then each cargo's share of each choice.
    parts = zip(*(_part(shape, area) for shape in shapes), strict=True)
    costs, whole, covering, sharing, totals = parts
    total = np.concatenate(totals)
    found = optimize.milp(
        np.concatenate(costs),
        integrality=np.concatenate(whole),
        bounds=(0, 1),
        constraints=[(sparse.hstack(covering), 0, 1), (sparse.block_diag(sharing), total, total)],
        options={"time_limit": time_limit_s, "mip_rel_gap": 0, "presolve": False},
    )
    if found.x is None:
        return None, found.status == 2
    picks = np.empty(sum(len(shape.cargos) for shape in shapes), np.int64)
    starts = np.cumsum([0, *map(len, costs[:-1])])
    for shape, start in zip(shapes, starts, strict=True):
        filled = np.flatnonzero(found.x[start : start + len(shape.covers)] > 0.5)
        picks[shape.cargos] = filled[optimize.linear_sum_assignment(shape.moves[:, filled])[1]]
    return picks, found.success


def _part(shape: Shape, area: int) -> tuple[Any, ...]:
    from scipy import sparse

    cargos, berths = shape.moves.shape
    nearest = shape.moves.argsort(axis=1, kind="stable")[:, : shape.choices]
    costs = np.append(np.zeros(berths), np.take_along_axis(shape.moves, nearest, axis=1))
    places = shape.covers.ravel(), np.repeat(np.arange(berths), shape.covers.shape[1])
    covering = sparse.coo_array((np.ones(shape.covers.size), places), shape=(area, len(costs)))
    each_berth, each_cargo = sparse.eye_array(berths, format="csc"), sparse.eye_array(cargos)
    sharing = sparse.block_array(
        [
            [-each_berth, each_berth[:, nearest.ravel()]],
            [None, sparse.kron(each_cargo, sparse.coo_array(np.ones((1, shape.choices))))],
        ]
    )
    totals = np.repeat([0, 1], [berths, cargos])
    return costs, np.arange(len(costs)) < berths, covering, sharing, totals
