"""A window of ground under the rules: its barriers, and the board that kernels step on."""

import itertools
import math
from collections.abc import Sequence
from dataclasses import dataclass
from enum import IntEnum
from typing import Any, Self

import numpy as np
from rasterio.features import geometry_mask

from pilotage_envs.batch import Array
from pilotage_envs.terrain import surface
from pilotage_envs.terrain.dynamics import COSTS, MOVES, PAD, Board, measure
from pilotage_envs.terrain.ground import Ground
from pilotage_envs.terrain.seabed import seabed
from pilotage_envs.terrain.settings import TerrainSettings


class Barrier(IntEnum):
    NONE = 0
    STEEP = 1
    WATER = 2
    AVOIDED = 3
    EDGE = 4
    VOID = 5


@dataclass(frozen=True)
class Course:
    ground: Ground
    slope_deg: Array
    barriers: Array
    """The `Barrier` of each cell of the window."""
    board: Board

    @classmethod
    def lay(cls, ground: Ground, rules: TerrainSettings, avoid: Sequence[Any] = ()) -> Self:
        cell_size_m = ground.cell_size_m()
        grades = surface.gradient(ground.height_m, cell_size_m)
        slope_deg = surface.slope_deg(grades, ground.skew(cell_size_m))

        barriers = (slope_deg > rules.max_slope_deg).astype(np.uint8)
        if not rules.allow_water and ground.grid.frame.on_earth:
            wet = surface.water(ground.height_m, cell_size_m) | seabed(ground, cell_size_m)
            barriers[wet] = Barrier.WATER
        if len(near := _near(ground, avoid)):
            outside = geometry_mask(near, barriers.shape, ground.transform, all_touched=True)
            barriers[~outside] = Barrier.AVOIDED
        if rules.deadly_edges:
            barriers[[0, -1]] = barriers[:, [0, -1]] = Barrier.EDGE
        barriers[np.isnan(ground.height_m)] = Barrier.VOID

        board = _board(ground, rules, barriers, cell_size_m[len(cell_size_m) // 2])
        if rules.slip:
            slip = rules.slip * (slope_deg / 90) ** rules.slip_power
            fall = _downhill(grades, board.heading)
            board = board._replace(slip=np.pad(slip, PAD).ravel(), fall=np.pad(fall, PAD).ravel())
        return cls(ground, slope_deg, barriers, board)

    def spots(self, cells: Array) -> Array:
        """The board's indices for cells of the raster."""
        return (cells - self.ground.window[:2] + PAD) @ [self.board.width, 1]

    def cells(self, spots: Array) -> Array:
        return np.column_stack(np.divmod(spots, self.board.width)) - PAD + self.ground.window[:2]

    def joined(self, legs: Sequence[Array]) -> Array:
        """The cells of a route, from the spots of its legs."""
        return self.cells(np.concatenate([legs[0][:1], *(leg[1:] for leg in legs)]))

    def measure(self, cells: Array, cost: str | None = None) -> tuple[Array, Array]:
        """The cost (infinite if it is barred) and the length in metres of each move of a route."""
        board = self.board if cost is None else self.board._replace(cost=COSTS[cost])
        costs, lengths_m = np.full(len(cells) - 1, np.inf), np.zeros(len(cells) - 1)
        measure(board, self.spots(cells), costs, lengths_m)
        return costs, lengths_m


def _near(ground: Ground, shapes: Sequence[Any]) -> Sequence[Any]:
    """Rasterio is slow to take in shapes, and a town's buildings are mostly outside a window."""
    if not len(shapes):
        return shapes
    import shapely

    top, left, bottom, right = ground.window
    corners = ground.grid.xy(np.array([*itertools.product((top - 1, bottom), (left - 1, right))]))
    shapely.prepare(window := shapely.MultiPoint(corners).envelope)
    return list(np.asarray(shapes)[shapely.intersects(window, shapes)])


def _board(ground: Ground, rules: TerrainSettings, barriers: Array, cell_m: Array) -> Board:
    height_m = np.pad(ground.height_m, PAD, constant_values=np.nan)
    height_m[PAD:-PAD, PAD:-PAD][barriers > 0] = np.nan
    moves, flat = MOVES[rules.moves], np.array([height_m.shape[1], 1])
    heading = moves * cell_m
    return Board(
        height_m=height_m.ravel(),
        width=height_m.shape[1],
        step=moves @ flat,
        beside=np.array([_passed(move) for move in moves]) @ flat,
        length_m=np.pad(ground.spans_m(moves * 0, moves), ((PAD, PAD), (0, 0)), "edge"),
        cell_m=(float(cell_m[0]), float(cell_m[1])),
        heading=heading / np.linalg.norm(heading, axis=1, keepdims=True),
        cost=COSTS[rules.cost],
        classic=(rules.classic.base_m, rules.classic.up, rules.classic.down),
        max_grade=math.tan(math.radians(rules.max_slope_deg)),
        slip=np.empty(0, np.float32),
        fall=np.empty(0, np.int8),
        deadly_edges=rules.deadly_edges,
    )


def _passed(move: Array) -> Array:
    """The two cells that a move passes between. A straight move has only its own ends."""
    if abs(move).tolist() == [1, 1]:
        return np.diag(move)
    return np.array([move // 2, move - move // 2])


def _downhill(grades: Array, headings: Array) -> Array:
    """For each cell, the move that is nearest to the way it faces."""
    best, lowest = np.zeros(grades.shape[1:], np.int8), np.full(grades.shape[1:], np.inf)
    for move, heading in enumerate(headings):
        grade = np.tensordot(heading, grades, 1)
        best[grade < lowest] = move
        lowest = np.minimum(lowest, grade)
    return best
