"""Learning from only some steps: mostly those whose advantage is large.

Most steps change nothing, and a few carry nearly all of the policy's gradient. Each is drawn by a
chance in proportion to its advantage and weighed by one over that chance, which undoes the bias.
"""

import numpy as np

from pilotage_envs.batch import Array

_FLOOR = 0.2
"""Of the mean size of an advantage, added to each. It bounds the weights."""


def sift(advantages: Array, count: int, rng: np.random.Generator) -> tuple[Array, Array]:
    """The places of `count` steps, some perhaps repeated, and their weights, of mean 1."""
    sizes = abs(advantages - advantages.mean())
    sizes += _FLOOR * sizes.mean() + 1e-20
    # One draw at even spaces along the sizes varies less than many draws would.
    ends = np.cumsum(sizes, dtype=float)
    marks = (np.arange(count) + rng.random()) * (ends[-1] / count)
    kept = ends[:-1].searchsorted(marks, "right")
    weights = 1 / sizes[kept]
    return kept, weights / weights.mean()
