"""Seeded landscapes to train on, and journeys across any board."""

import math

import numpy as np
from affine import Affine
from scipy import ndimage
from scipy.sparse import csr_array
from scipy.sparse.csgraph import dijkstra

from pilotage_envs.batch import Array
from pilotage_envs.jit import compiled
from pilotage_envs.terrain.dynamics import Board, move_cost
from pilotage_envs.terrain.raster import Raster

SIDE = 768
DRAWS = 100_000


def hills(seed: int) -> Raster:
    """Country that passes from plains to cliffs and from domes to ridges, with lakes and voids."""
    # Cells of a raster in degrees are narrower than they are tall; in metres, they are square.
    transform = Affine(26, 0, 0, 0, -30, 0)
    return Raster.of(f"landscape {seed}", _hills(np.random.default_rng(seed)) * 28, transform)


def varied(seed: int) -> Raster:
    """Mostly valleys, and sometimes hills, on cells from square to twice as tall as wide."""
    rng = np.random.default_rng([seed, 1])
    z = _hills(rng) if rng.random() < 0.2 else _valleys(rng)
    narrowness = math.sqrt(min(rng.uniform(0.5, 1.1), 1))
    transform = Affine(30 * narrowness, 0, 0, 0, -30 / narrowness, 0)
    return Raster.of(f"landscape {seed}", z * 30, transform)


SCENERY = {"hills": hills, "varied": varied}


def _hills(rng: np.random.Generator) -> Array:
    """Heights in cells."""
    domes = _unit_grade(_noise(rng, 2.4, 120))
    creases = [abs(_noise(rng, 4, size)) * size**1.2 for size in (140, 60, 25, 10)]
    ridges = _unit_grade(np.sum(creases, axis=0))
    ridged, grade = _share(rng, 400), 0.03 + 0.8 * _share(rng, 400)
    rough = _share(rng, 300) * _noise(rng, 1.5, 8) * 0.4
    z = (ridged * ridges + (1 - ridged) * domes + rough) * grade
    z = np.maximum(z, np.quantile(z, 0.03))
    z[_noise(rng, 3, 14) + _noise(rng, 4, 300) * 0.6 > 2.8] = np.nan
    return z


def _valleys(rng: np.random.Generator) -> Array:
    """Mountains that rivers have cut and the sea has drowned, with long lakes. Heights in cells."""
    zoom = int(rng.choice([3, 4, 4, 6]))
    steepness = (0.06 + _share(rng, 500, 0.6))[::zoom, ::zoom]
    coarse, area = _eroded(rng, steepness, rng.uniform(4, 20))
    z, river = (ndimage.zoom(x, zoom, order=1) for x in (coarse, np.sqrt(area) * zoom))
    z = ndimage.gaussian_filter(z, zoom * rng.uniform(0.4, 0.8))
    grade = ndimage.uniform_filter(np.hypot(*np.gradient(z)), 15)
    z += grade * _noise(rng, 2.3, 30) * rng.uniform(0.5, 2.2)
    z *= rng.uniform(0.35, 0.9) / np.quantile(np.hypot(*np.gradient(z)), 0.75)

    # Silt and lakes fill a valley to some depth above its floor.
    floor = ndimage.uniform_filter(ndimage.minimum_filter(z, 31), 21)
    z = np.maximum(z, floor + _share(rng, 400) * rng.uniform(0, 3) + _noise(rng, 1.5, 10) * 0.02)
    depth = (_noise(rng, 4, 250) - rng.uniform(-0.2, 0.8)) * 3
    lakes = (z - floor < depth) & (ndimage.maximum_filter(river, 25) > 50)
    streams = (river > rng.uniform(70, 200)) & (_noise(rng, 4, 250) > 0.5)
    steep = np.hypot(*np.gradient(z))
    voids = _noise(rng, 2.6, 30) + 2 * steep + _noise(rng, 4, 300) * 0.4 > rng.uniform(3.2, 4.5)
    z = np.maximum(z, np.quantile(z, rng.uniform(0.01, 0.12)))
    z[lakes | streams | voids] = np.nan
    return z


def _eroded(rng: np.random.Generator, steepness: Array, source: float) -> tuple[Array, Array]:
    """Heights, and the cells that drain through each, where larger rivers fall more gently.

    Ground rises from a few outlets by the least climb that its slopes allow. The paths of that
    climb are the rivers, whose sizes set the slopes of the next round. A river begins to flatten
    once it drains `source` cells.
    """
    side = len(steepness)
    cells = np.arange(side * side).reshape(side, side)
    pairs = [
        (cells[:, :-1], cells[:, 1:]),
        (cells[:-1], cells[1:]),
        (cells[:-1, :-1], cells[1:, 1:]),
        (cells[:-1, 1:], cells[1:, :-1]),
    ]
    one, other = (np.concatenate([pair[end].ravel() for pair in pairs]) for end in (0, 1))
    lower, upper = np.append(one, other), np.append(other, one)
    length = np.hypot(lower // side - upper // side, lower % side - upper % side)
    outlets = rng.choice(cells.size, 6, replace=False)
    slope = np.exp(1.5 * _noise(rng, 1.5, 60)[:: SIDE // side, :: SIDE // side]).ravel()
    for _ in range(3):
        climbs = csr_array((slope[upper] * length, (lower, upper)))
        z, below, _ = dijkstra(climbs, indices=outlets, min_only=True, return_predecessors=True)
        area = _drained(np.argsort(-z), below)
        slope = steepness.ravel() * rng.uniform(0.7, 1.3, len(z)) * (1 + area / source) ** -0.8
    return z.reshape(side, side), area.reshape(side, side)


@compiled
def _drained(highest_first: Array, below: Array) -> Array:
    area = np.ones(len(below))
    for cell in highest_first:
        if below[cell] >= 0:
            area[below[cell]] += area[cell]
    return area


def _share(rng: np.random.Generator, wavelength: float, bias: float = 0.0) -> Array:
    return 0.5 + 0.5 * np.tanh(_noise(rng, 4, wavelength) + bias)


def _unit_grade(z: Array) -> Array:
    return (z - z.mean()) / np.hypot(*np.gradient(z)).mean()


def _noise(rng: np.random.Generator, falloff: float, wavelength: float) -> Array:
    """A field of unit variance whose amplitude falls off for waves shorter than `wavelength`."""
    frequency = np.hypot(np.fft.fftfreq(SIDE)[:, None], np.fft.rfftfreq(SIDE))
    amplitude = (1 + (frequency * wavelength) ** 2) ** (-falloff / 2)
    field = np.fft.irfft2(amplitude * np.exp(2j * np.pi * rng.random(amplitude.shape)))
    return (field - field.mean()) / field.std()


@compiled
def regions(board: Board) -> Array:
    """A label for each spot, the same where a route joins two; 0 on barriers."""
    labels = np.zeros(len(board.height_m), np.int32)
    stack = np.empty(len(labels), np.int64)
    for seed in range(len(labels)):
        if labels[seed] or np.isnan(board.height_m[seed]):
            continue
        stack[0], labels[seed], size = seed, seed, 1
        while size:
            size -= 1
            spot = int(stack[size])
            for move in range(len(board.step)):
                other = spot + board.step[move]
                if not labels[other] and move_cost(board, spot, spot // board.width, move) < np.inf:
                    stack[size], labels[other] = other, seed
                    size += 1
    return labels


@compiled
def draw_starts(
    labels: Array, width: int, longest: float, rng: np.random.Generator, stops: Array, which: Array
) -> bool:
    """For each goal in `stops[which]`, write a start that can reach it. False if none is found."""
    for env in which:
        for _ in range(DRAWS):
            stops[env, 0] = _within_reach(labels, width, longest, rng, stops[env, 1])
            if stops[env, 0]:
                break
        else:
            return False
    return True


@compiled
def _within_reach(
    labels: Array, width: int, longest: float, rng: np.random.Generator, spot: int
) -> int:
    """One try at a spot that is a journey away from `spot` and joined to it; 0 if it fails."""
    cells, angle = longest * (0.2 + 0.8 * rng.random()), 2 * math.pi * rng.random()
    column = spot % width + round(cells * math.sin(angle))
    other = (spot // width + round(cells * math.cos(angle))) * width + column
    on_board = 0 <= column < width and 0 <= other < len(labels) and other != spot
    return other if on_board and labels[spot] and labels[spot] == labels[other] else 0


@compiled
def draw_journeys(
    labels: Array, width: int, longest: float, rng: np.random.Generator, stops: Array, which: Array
) -> bool:
    """Write a start and a goal that it can reach into `stops[which]`. False if none is found."""
    for env in which:
        for _ in range(DRAWS):
            start = int(rng.random() * len(labels))
            goal = _within_reach(labels, width, longest, rng, start)
            if goal:
                stops[env, 0], stops[env, 1] = start, goal
                break
        else:
            return False
    return True
