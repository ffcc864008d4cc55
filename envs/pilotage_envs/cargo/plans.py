"""Plans: lists of moves, and the rules of the game in plain Python, to check them by."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from pilotage_envs.batch import Array
from pilotage_envs.cargo.maps import CargoMap

SHIFTS = {"U": (-1, 0), "D": (1, 0), "L": (0, -1), "R": (0, 1)}


class Move(NamedTuple):
    cargo: int
    direction: str

    def __str__(self) -> str:
        return f"{self.cargo} {self.direction}"


def straight(cargo: int, down: int, right: int) -> list[Move]:
    """The fewest moves that shift a cargo by so many rows and columns."""
    vertical = [Move(cargo, "D" if down > 0 else "U")] * abs(down)
    return vertical + [Move(cargo, "R" if right > 0 else "L")] * abs(right)


def straightened(plan: Sequence[Move]) -> list[Move]:
    """With the same ends, and no move that another undoes."""
    shifts: dict[int, Array] = {}
    for cargo, direction in plan:
        shifts[cargo] = shifts.get(cargo, 0) + np.array(SHIFTS[direction])
    return [move for cargo, shift in shifts.items() for move in straight(cargo, *shift.tolist())]


def positions(chart: CargoMap, plan: Sequence[Move]) -> Iterator[dict[int, Array]]:
    """Each cargo's cells at the start, and after each move."""
    cells = {cargo: chart.cells(cargo) for cargo in chart.ids}
    yield cells
    for cargo, direction in plan:
        cells = {**cells, cargo: cells[cargo] + SHIFTS[direction]}
        yield cells


def is_valid(chart: CargoMap, plan: Sequence[Move]) -> bool:
    """Whether the plan stays on the grid, and ends with every cargo alone inside the target."""
    states = positions(chart, plan)
    cells = next(states)
    for move, cells in zip(plan, states, strict=True):
        if (cells[move.cargo] < 0).any() or (cells[move.cargo] >= chart.grid.shape).any():
            return False
    covered = np.concatenate(list(cells.values()))
    inside = chart.target[tuple(covered.T)].all()
    return bool(inside) and len(np.unique(covered, axis=0)) == len(covered)
