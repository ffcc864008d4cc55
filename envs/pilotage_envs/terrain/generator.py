"""Seeded landscapes to train on, and journeys across any board."""

import math

import numpy as np
from affine import Affine

from pilotage_envs.batch import Array
from pilotage_envs.jit import compiled
from pilotage_envs.terrain.dynamics import Board, move_cost
from pilotage_envs.terrain.raster import Raster

SIDE = 768
DRAWS = 100_000


def landscape(seed: int) -> Raster:
    """Country that passes from plains to cliffs and from domes to ridges, with lakes and voids."""
    rng = np.random.default_rng(seed)

    def share(wavelength: float) -> Array:
        return 0.5 + 0.5 * np.tanh(_noise(rng, 4, wavelength))

    def unit_grade(z: Array) -> Array:
        return (z - z.mean()) / np.hypot(*np.gradient(z)).mean()

    domes = unit_grade(_noise(rng, 2.4, 120))
    creases = [abs(_noise(rng, 4, size)) * size**1.2 for size in (140, 60, 25, 10)]
    ridges = unit_grade(np.sum(creases, axis=0))
    ridged, grade = share(400), 0.03 + 0.8 * share(400)
    z = (ridged * ridges + (1 - ridged) * domes + share(300) * _noise(rng, 1.5, 8) * 0.4) * grade
    z = np.maximum(z, np.quantile(z, 0.03))
    z[_noise(rng, 3, 14) + _noise(rng, 4, 300) * 0.6 > 2.8] = np.nan
    # Cells of a raster in degrees are narrower than they are tall; in metres, they are square.
    transform = Affine(26, 0, 0, 0, -30, 0)
    return Raster.of(f"landscape {seed}", z * 28, transform)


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
def draw_journeys(
    labels: Array, width: int, longest: float, rng: np.random.Generator, stops: Array, which: Array
) -> bool:
    """Write a start and a goal that it can reach into `stops[which]`. False if none is found."""
    for env in which:
        for _ in range(DRAWS):
            start = int(rng.random() * len(labels))
            cells, angle = longest * (0.2 + 0.8 * rng.random()), 2 * math.pi * rng.random()
            column = start % width + round(cells * math.sin(angle))
            goal = (start // width + round(cells * math.cos(angle))) * width + column
            on_board = 0 <= column < width and 0 <= goal < len(labels) and goal != start
            if on_board and labels[start] and labels[start] == labels[goal]:
                stops[env, 0], stops[env, 1] = start, goal
                break
        else:
            return False
    return True
