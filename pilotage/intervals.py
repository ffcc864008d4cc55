"""Confidence intervals."""

from collections.abc import Sequence

import numpy as np


def t_interval(values: Sequence[float]) -> list[float] | None:
    """The 95% Student's t interval of the mean, or None for fewer than two values."""
    from scipy.special import stdtrit

    if len(values) < 2:
        return None
    mean, error = np.mean(values), np.std(values, ddof=1) / len(values) ** 0.5
    half = stdtrit(len(values) - 1, 0.975) * error
    return [float(mean - half), float(mean + half)]
