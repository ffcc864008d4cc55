"""The wide view: blurred maps of the ground, sampled round the walker and along its journey."""

import math
from typing import NamedTuple

import numpy as np
from scipy import ndimage

from pilotage_envs.batch import Array
from pilotage_envs.jit import inlined
from pilotage_envs.terrain.course import Course
from pilotage_envs.terrain.dynamics import PAD, Board, offset_m
from pilotage_envs.terrain.observation import A_MOVE, SHARED, clipped, local_size

LEVELS = 4
"""Level k has one block for every 2^(k + 1) rows and columns."""
RINGS = ((7, 0), (13, 0), (23, 1), (40, 2), (70, 3))
"""Each ring's radius in cells, and the level that it is seen on."""
BEARINGS = 12
ALONG = (0.25, 0.45, 0.65, 0.8, 0.95, 1.1)
ACROSS = (-0.45, -0.25, -0.1, 0.1, 0.25, 0.45)
"""The lattice between the walker and its next point, in shares of the distance to that point."""
SHORTEST, LONGEST = 12.0, 120.0
"""The lattice is for a distance of no fewer cells, and no more."""
LONG_BARRIER = 48
"""A barrier that reaches across this many cells counts in full as a wall."""

_ANGLES = np.arange(BEARINGS) * 2 * math.pi / BEARINGS
_ON_RINGS = [(r * math.cos(a), r * math.sin(a)) for r, _ in RINGS for a in _ANGLES]
_ON_LATTICE = [(ahead, aside) for ahead in ALONG for aside in (*ACROSS, 0.0)]
_AHEAD, _ASIDE = np.array(_ON_RINGS + _ON_LATTICE, np.float32).T.copy()
RING_POINTS, POINTS = len(_ON_RINGS), len(_AHEAD)
SIZE = 3 * POINTS
"""Every point's grade from the walker, then every point's ease, then every point's wall."""
BESIDE = 5
"""A move's further entries: its side of the aim, and two points between its ray and the next."""


class Maps(NamedTuple):
    blocks: Array
    """(blocks of all levels, 4) float32: open ground's height, ease, wall, and 1 if any is open.

    Ease is Tobler's speed straight up the slope, as a share of that on the level; 0 on barriers.
    Wall is how much of the block is barrier, where short barriers count for little.
    """
    layout: Array
    """(levels, 3) each level's first block, rows and columns. Its outermost blocks are walls."""


NO_MAPS = Maps(np.empty((0, 4), np.float32), np.empty((0, 3), np.int64))


def mirror(moves: int) -> tuple[Array, Array]:
    """The order and the signs that turn a whole view into that of the ground's mirror image."""
    turns, local = -np.arange(moves) % moves, local_size(moves)
    rays = SHARED + np.arange(moves * A_MOVE).reshape(moves, -1)[turns]
    beside = local + np.arange(moves * BESIDE).reshape(moves, -1)
    beside = np.column_stack([beside[turns, 0], beside[turns - 1, 1:]])
    apart = np.hypot(_AHEAD[:, None] - _AHEAD, _ASIDE[:, None] + _ASIDE)
    points = local + beside.size + np.add.outer(np.arange(3) * POINTS, apart.argmin(axis=1))
    order = np.concatenate([np.arange(SHARED), rays.ravel(), beside.ravel(), points.ravel()])
    signs = np.ones(len(order), np.float32)
    signs[beside[:, 0]] = -1
    return order, signs


def draw_maps(course: Course) -> Maps:
    is_open = course.barriers == 0
    grade = np.tan(np.radians(course.slope_deg))
    layers = [np.where(is_open, x, 0) for x in (course.ground.height_m, np.exp(-3.5 * grade))]
    layers += [_walls(~is_open), is_open]
    levels, layout, first = [], [], 0
    for _ in range(LEVELS):
        layers = [_halved(layer) for layer in layers]
        height, ease, wall, share = (_blurred(layer) for layer in layers)
        inner = np.stack([height / np.maximum(share, 1e-9), ease, np.sqrt(wall), share > 0], -1)
        level = np.tile(np.array([0, 0, 1, 0], np.float32), (len(inner) + 2, inner.shape[1] + 2, 1))
        level[1:-1, 1:-1] = inner
        levels.append(level.reshape(-1, 4))
        layout.append((first, *level.shape[:2]))
        first += len(levels[-1])
    return Maps(np.concatenate(levels), np.array(layout))


def _walls(barred: Array) -> Array:
    """Weigh barriers by their length, or a river would look like so many scattered crags."""
    labels, _ = ndimage.label(barred, np.ones((3, 3)))
    lengths = [max(s.stop - s.start for s in box) for box in ndimage.find_objects(labels)]
    return np.minimum(np.array([0, *lengths], np.float32) / LONG_BARRIER, 1)[labels]


def _halved(layer: Array) -> Array:
    even = np.pad(layer.astype(np.float32), [(0, size % 2) for size in layer.shape], "edge")
    return (even[::2, ::2] + even[1::2, ::2] + even[::2, 1::2] + even[1::2, 1::2]) / 4


def _blurred(layer: Array) -> Array:
    """So that what lies between two points of the view shows in one of them."""
    for axis in 0, 1:
        layer = ndimage.correlate1d(layer, [0.25, 0.5, 0.25], axis)
    return layer


@inlined
def see_wide(board: Board, maps: Maps, spot: int, target: int, facing: int, out: Array) -> None:
    """Write `BESIDE` entries for each move, and then the `SIZE` of the points."""
    down, across = offset_m(board, spot, target)
    distance_m = max(math.sqrt(down * down + across * across), 1e-9)
    down, across = down / distance_m, across / distance_m
    _see_beside(board, spot, facing, down, across, out)

    cell_m = math.sqrt(board.cell_m[0] * board.cell_m[1])
    span = min(max(distance_m / cell_m, SHORTEST), LONGEST)
    points = out[len(out) - SIZE :]
    for ring in range(len(RINGS)):
        first, (radius, level) = ring * BEARINGS, RINGS[ring]
        frame = (down * cell_m, across * cell_m, 3 / (radius * cell_m))
        _see_points(board, maps, spot, frame, level, first, first + BEARINGS, points)
    frame = (down * cell_m * span, across * cell_m * span, 5 / (span * cell_m))
    _see_points(
        board, maps, spot, frame, int(span > 35) + int(span > 80), RING_POINTS, POINTS, points
    )


@inlined
def _see_beside(
    board: Board, spot: int, facing: int, down: float, across: float, out: Array
) -> None:
    z, moves, row = board.height_m, len(board.step), spot // board.width
    for turn in range(moves):
        move, at = (facing + turn) & (moves - 1), turn * BESIDE
        other = (move + 1) & (moves - 1)
        step = board.step[move] + board.step[other]
        scale = 2 / (board.length_m[row, move] + board.length_m[row, other])
        out[at] = board.heading[move, 0] * across - board.heading[move, 1] * down
        for i in range(2):
            grade = (z[spot + (i + 1) * step] - z[spot]) * scale / (i + 1)
            out[at + 1 + 2 * i] = np.isnan(grade)
            out[at + 2 + 2 * i] = 0 if np.isnan(grade) else clipped(grade)


@inlined
def _see_points(
    board: Board,
    maps: Maps,
    spot: int,
    frame: tuple[float, float, float],
    level: int,
    first: int,
    last: int,
    out: Array,
) -> None:
    """`frame` is the metres down and across of one unit ahead, and the scale of heights."""
    f32, a_cell = np.float32, 1 / (2 << level)
    start, rows, columns = maps.layout[level, 0], maps.layout[level, 1], maps.layout[level, 2]
    row, column = divmod(spot, board.width)
    y, x = f32((row - PAD + 0.5) * a_cell + 1), f32((column - PAD + 0.5) * a_cell + 1)
    to_y, to_x = a_cell / board.cell_m[0], a_cell / board.cell_m[1]
    y_ahead, y_aside = f32(frame[0] * to_y), f32(frame[1] * to_y)
    x_ahead, x_aside = f32(frame[1] * to_x), f32(-frame[0] * to_x)
    here_m, scale = board.height_m[spot], f32(frame[2])
    for i in range(np.uint64(first), np.uint64(last)):
        r = min(max(int(y + _AHEAD[i] * y_ahead + _ASIDE[i] * y_aside), 0), rows - 1)
        c = min(max(int(x + _AHEAD[i] * x_ahead + _ASIDE[i] * x_aside), 0), columns - 1)
        block = np.uint64(start + r * columns + c)
        rise = (maps.blocks[block, 0] - here_m) * scale * maps.blocks[block, 3]
        out[i] = min(max(rise, f32(-3)), f32(3))
        out[i + np.uint64(POINTS)] = maps.blocks[block, 1]
        out[i + np.uint64(2 * POINTS)] = maps.blocks[block, 2]
