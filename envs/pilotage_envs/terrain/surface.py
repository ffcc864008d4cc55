"""What follows from the heights alone: slope, aspect and water."""

import numpy as np

from pilotage_envs.batch import Array
from pilotage_envs.jit import compiled, inlined, kernel

WATER_AREA_M2 = 50_000
WATER_CELLS = 20
LOWER_SHORE = 0.2
"""Rounded heights turn a gentle slope into flat terraces, but half of their rim is lower ground."""
_SQUARE = 1e-3


@inlined
def _change(before: float, here: float, after: float) -> float:
    """The rise a cell along a line of three; from two where one is void."""
    if np.isnan(before):
        return after - here
    return here - before if np.isnan(after) else (after - before) / 2


@inlined
def _weighted(side: float, middle: float, other_side: float) -> float:
    total = weights = 0.0
    for value, weight in ((side, 1.0), (middle, 2.0), (other_side, 1.0)):
        if not np.isnan(value):
            total += value * weight
            weights += weight
    return total / weights if weights else 0.0


@kernel
def _horn(z: Array, cell_size_m: Array, out: Array) -> None:
    for r in range(out.shape[1]):
        for c in range(out.shape[2]):
            out[0, r, c] = _weighted(
                _change(z[r, c], z[r + 1, c], z[r + 2, c]),
                _change(z[r, c + 1], z[r + 1, c + 1], z[r + 2, c + 1]),
                _change(z[r, c + 2], z[r + 1, c + 2], z[r + 2, c + 2]),
            ) / cell_size_m[r, 0]  # fmt: skip
            out[1, r, c] = _weighted(
                _change(z[r, c], z[r, c + 1], z[r, c + 2]),
                _change(z[r + 1, c], z[r + 1, c + 1], z[r + 1, c + 2]),
                _change(z[r + 2, c], z[r + 2, c + 1], z[r + 2, c + 2]),
            ) / cell_size_m[r, 1]  # fmt: skip


def gradient(height_m: Array, cell_size_m: Array) -> Array:
    """The grade towards later rows and later columns, by Horn's method: (2, rows, columns)."""
    out = np.empty((2, *height_m.shape), np.float32)
    _horn(np.pad(height_m, 1, constant_values=np.nan), cell_size_m, out)
    return out


def slope_deg(grades: Array, skew: Array) -> Array:
    """`skew` is each row's cosine between the grades' directions, which a projection may shear."""
    down, across = grades
    if abs(skew).max() > _SQUARE:
        cosine = skew[:, None].astype(np.float32)
        down = (down - cosine * across) / np.sqrt(1 - cosine**2)
    slope = np.hypot(down, across)
    return np.degrees(np.arctan(slope, out=slope), out=slope)


def least_water_cells(cell_size_m: Array) -> int:
    return max(WATER_CELLS, int(WATER_AREA_M2 / np.median(cell_size_m.prod(axis=1))))


def water(height_m: Array, cell_size_m: Array) -> Array:
    """Where the ground belongs to a large, exactly flat area in a basin or at sea level."""
    z = np.pad(height_m, 1, constant_values=np.nan)
    rows, columns = height_m.shape
    inner = np.zeros(z.shape, bool)
    inner[1:-1, 1:-1] = True
    for r, c in np.ndindex(3, 3):
        inner[1:-1, 1:-1] &= z[r : r + rows, c : c + columns] == height_m
    wet, queue = np.zeros(z.shape, bool), np.empty(z.size, np.int32)
    _flood(
        z.ravel(), columns + 2, inner.ravel(), least_water_cells(cell_size_m), queue, wet.ravel()
    )
    return wet[1:-1, 1:-1]


@compiled
def _flood(z: Array, width: int, inner: Array, needed: int, queue: Array, wet: Array) -> None:
    """Mark the patches of one height that have `needed` inner cells and hold water."""
    for seed in range(len(z)):
        if not inner[seed]:
            continue
        queue[0], wet[seed], size = seed, True, 1
        done = found = lower = higher = 0
        while done < size:
            cell = queue[done]
            done += 1
            found += inner[cell]
            inner[cell] = False
            for other in (cell - width, cell - 1, cell + 1, cell + width):
                lower += z[other] < z[seed]
                higher += z[other] > z[seed]
                if z[other] == z[seed] and not wet[other]:
                    queue[size], wet[other] = other, True
                    size += 1
        if found < needed or (z[seed] != 0 and lower > LOWER_SHORE * (lower + higher)):
            for i in range(size):
                wet[queue[i]] = False
