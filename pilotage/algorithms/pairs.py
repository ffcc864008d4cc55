"""Exploring in pairs: two environments leave one state with opposite noise.

They meet much the same luck, and pay alike for straying either way. So the difference of their
advantages shows what the noise did, without most of the critic's error. It is a little biased, as
the two drift apart until the next round joins them again.
"""

import numpy as np

from pilotage_envs.batch import Array

FIRST, SECOND = slice(None, -1, 2), slice(1, None, 2)
"""Of a batch. The last of an odd number has no partner."""


def contrasted(advantages: Array, valid: Array) -> Array:
    """Each less its pair's mean, until either of the two restarts. Axes are (time, environment)."""
    together = np.logical_and.accumulate(valid[:, FIRST] & valid[:, SECOND])
    means = (advantages[:, FIRST] + advantages[:, SECOND]) / 2 * together
    contrasts = advantages.copy()
    contrasts[:, FIRST] -= means
    contrasts[:, SECOND] -= means
    return contrasts
