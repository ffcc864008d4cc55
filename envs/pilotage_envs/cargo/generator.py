"""Random maps that are sure to have a solution.

The cargos are carved out of the target and then scattered around it, so the way back is a plan.
"""

from typing import NamedTuple, Self

import numpy as np

from pilotage_envs.batch import Array
from pilotage_envs.cargo.maps import MAX_CARGOS, TARGET, CargoMap
from pilotage_envs.cargo.settings import STAGES, CargoSettings
from pilotage_envs.errors import InputError
from pilotage_envs.jit import inlined, kernel

_CARVED = -2  # a target cell that a cargo has taken
_DRAWS = 200  # sets of cargos to try before the settings are refused
_LAYOUTS = 40  # grids and targets to try for each set, so that hard sets are not left out
_TRIES = 24  # places to try for each cargo or cell


class Ranges(NamedTuple):
    """What to draw maps from, as (least, most)."""

    sides: tuple[int, int]
    cargos: tuple[int, int]
    cells: tuple[int, int]
    fill: tuple[float, float]
    tightest_aim: float
    """The most fill to aim at. Whole cells may round it up, within `fill`."""
    irregular: float

    @classmethod
    def of(cls, settings: CargoSettings) -> Self:
        share = (settings.stage + 1) / STAGES
        (fewest, most), (loosest, tightest) = settings.cargos, settings.fill
        widest = min(settings.sides[1], settings.side_cap or settings.sides[1])
        return cls(
            (min(settings.sides[0], widest), widest),
            (fewest, fewest + round(share * (most - fewest))),
            settings.cells,
            settings.fill,
            loosest + share * (tightest - loosest),
            settings.irregular,
        )


def draw_grids(ranges: Ranges, count: int, random: np.random.Generator) -> tuple[Array, Array]:
    """Grids (count, side, side), each in its top left corner, and their (height, width).

    Cargos are numbered from 1, largest first.
    """
    side = ranges.sides[1]
    grids, shapes = np.empty((count, side, side), np.int8), np.empty((count, 2), np.int64)
    state = random.integers(1 << 63, size=1, dtype=np.uint64)
    sizes, spots = np.empty(MAX_CARGOS, np.int64), np.empty((side * side, 2), np.int64)
    if not _draw_all(grids, shapes, ranges, state, sizes, spots, spots.copy()):
        raise InputError(
            f"Found no map with sides {list(ranges.sides)}, {list(ranges.cargos)} cargos of"
            f" {list(ranges.cells)} cells and fill {list(ranges.fill)}."
            " Allow larger sides, fewer cargos or a wider range of fill."
        )
    return grids, shapes


def generate(settings: CargoSettings, count: int, seed: int) -> list[CargoMap]:
    grids, shapes = draw_grids(Ranges.of(settings), count, np.random.default_rng(seed))
    return [CargoMap(grid[:h, :w]) for grid, (h, w) in zip(grids, shapes, strict=True)]


@inlined
def _below(state: Array, bound: int) -> int:
    """A whole number from 0 to `bound` - 1. A NumPy generator cannot enter a kernel."""
    state[0] = state[0] * np.uint64(6364136223846793005) + np.uint64(1442695040888963407)
    return (int(state[0] >> np.uint64(33)) * bound) >> 31


@inlined
def _between(state: Array, low: int, high: int) -> int:
    return low + _below(state, high - low + 1)


@inlined
def _uniform(state: Array) -> float:
    return _below(state, 1 << 24) / (1 << 24)


@kernel
def _grow(grid: Array, spots: Array, size: int, soil: int, mark: int, state: Array) -> bool:
    """Spread from `spots[0]` over cells that hold `soil`, until `size` cells hold `mark`."""
    grid[spots[0, 0], spots[0, 1]] = mark
    grown = 1
    for _ in range(_TRIES * size):
        if grown == size:
            break
        draw = _below(state, 4 * grown)
        y, x = spots[draw >> 2, 0], spots[draw >> 2, 1]
        step = (draw & 2) - 1
        y, x = y + step * (draw & 1), x + step * (1 - (draw & 1))
        if 0 <= y < grid.shape[0] and 0 <= x < grid.shape[1] and grid[y, x] == soil:
            grid[y, x] = mark
            spots[grown, 0], spots[grown, 1] = y, x
            grown += 1
    return grown == size


@kernel
def _mark_target(
    grid: Array, spots: Array, area: int, least: int, most: int, irregular: bool, state: Array
) -> int:
    """Mark about `area` cells and list them in `spots`. Returns how many, or 0 on failure."""
    height, width = grid.shape
    if irregular:
        spots[0, 0], spots[0, 1] = _below(state, height), _below(state, width)
        return area if _grow(grid, spots, area, 0, TARGET, state) else 0
    rows = max(1, round(np.sqrt(area) * 2.0 ** (2 * _uniform(state) - 1)))
    columns = round(area / rows)
    if rows > height or columns > width or not least <= rows * columns <= most:
        return 0
    top, left = _between(state, 0, height - rows), _between(state, 0, width - columns)
    for y in range(rows):
        for x in range(columns):
            grid[top + y, left + x] = TARGET
            spots[y * columns + x, 0], spots[y * columns + x, 1] = top + y, left + x
    return rows * columns


@kernel
def _carve(grid: Array, target: Array, spots: Array, size: int, state: Array) -> bool:
    """Take `size` joined cells of the target that no cargo has yet, and list them in `spots`."""
    for _ in range(_TRIES):
        seed = _below(state, len(target))
        spots[0, 0], spots[0, 1] = target[seed, 0], target[seed, 1]
        if grid[spots[0, 0], spots[0, 1]] == TARGET:
            return _grow(grid, spots, size, TARGET, _CARVED, state)
    return False


@kernel
def _scatter(grid: Array, spots: Array, size: int, cargo: int, state: Array) -> bool:
    """Put a copy of the shape in `spots` on empty cells."""
    height, width = grid.shape
    for _ in range(_TRIES):
        down, right = _below(state, height) - spots[0, 0], _below(state, width) - spots[0, 1]
        for cell in range(size):
            y, x = spots[cell, 0] + down, spots[cell, 1] + right
            if not (0 <= y < height and 0 <= x < width and grid[y, x] == 0):
                break
        else:
            for cell in range(size):
                grid[spots[cell, 0] + down, spots[cell, 1] + right] = cargo
            return True
    return False


@kernel
def _lay_out(
    grid: Array,
    sizes: Array,
    cells: int,
    ranges: Ranges,
    fill: float,
    irregular: bool,
    state: Array,
    target: Array,
    spots: Array,
) -> bool:
    """Try to put a target and cargos of `sizes`, with `cells` in all, on an empty grid."""
    least = int(np.ceil(cells / ranges.fill[1] - 1e-9))
    most = min(int(cells / ranges.fill[0] + 1e-9), grid.size - cells)
    if least > most:
        return False
    area = min(max(round(cells / fill), least), most)
    area = _mark_target(grid, target, area, least, most, irregular, state)
    if area == 0:
        return False
    for cargo, size in enumerate(sizes):
        if not _carve(grid, target[:area], spots, size, state):
            return False
        if not _scatter(grid, spots, size, cargo + 1, state):
            return False
    for cell in range(area):
        grid[target[cell, 0], target[cell, 1]] = TARGET
    return True


@kernel
def _draw_sizes(sizes: Array, ranges: Ranges, state: Array) -> int:
    """Fill `sizes`, largest first, and return their sum."""
    cells = 0
    for cargo in range(len(sizes)):
        size, place = _between(state, ranges.cells[0], ranges.cells[1]), cargo
        while place and sizes[place - 1] < size:
            sizes[place] = sizes[place - 1]
            place -= 1
        sizes[place] = size
        cells += size
    return cells


@kernel
def _draw_all(
    grids: Array,
    shapes: Array,
    ranges: Ranges,
    state: Array,
    all_sizes: Array,
    target: Array,
    spots: Array,
) -> bool:
    for index in range(len(grids)):
        for attempt in range(_DRAWS * _LAYOUTS):
            if attempt % _LAYOUTS == 0:
                sizes = all_sizes[: _between(state, ranges.cargos[0], ranges.cargos[1])]
                cells = _draw_sizes(sizes, ranges, state)
                fill = ranges.fill[0] + _uniform(state) * (ranges.tightest_aim - ranges.fill[0])
                irregular = _uniform(state) < ranges.irregular
            for axis in range(2):
                shapes[index, axis] = _between(state, ranges.sides[0], ranges.sides[1])
            for cell in range(grids[index].size):
                grids[index].flat[cell] = 0
            grid = grids[index, : shapes[index, 0], : shapes[index, 1]]
            if _lay_out(grid, sizes, cells, ranges, fill, irregular, state, target, spots):
                break
        else:
            return False
    return True
