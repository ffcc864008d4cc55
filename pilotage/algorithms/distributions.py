"""Distributions over a batch of actions, with their derivatives written out.

Autograd takes longer over these few small operations than over a small network's products.
"""

import math
from collections.abc import Sequence

import numpy as np

from pilotage_envs.batch import Array


class Categorical:
    def __init__(self, logits: Array, actions: Array) -> None:
        shifted = logits - logits.max(axis=1, keepdims=True)
        self._log_all = shifted - np.log(np.exp(shifted).sum(axis=1, keepdims=True))
        self._taken = np.arange(len(actions)), actions
        self.log_p = self._log_all[self._taken]

    def entropies(self) -> Array:
        return -(np.exp(self._log_all) * self._log_all).sum(axis=1)

    def slopes(self, of_log_p: Array, of_entropy: float) -> Sequence[Array]:
        """A loss's at the logits, from its slopes at each `log_p` and at the mean entropy."""
        scale = of_log_p[:, None]
        if of_entropy:
            surprise = self._log_all + self.entropies()[:, None]
            scale = scale + of_entropy / max(len(scale), 1) * surprise
        slopes = -scale * np.exp(self._log_all)
        slopes[self._taken] += of_log_p
        return (slopes,)


class Gaussian:
    """`log_std` has a row for each action, or is one row for all."""

    def __init__(self, means: Array, log_std: Array, actions: Array) -> None:
        self._log_std, self._over_std = log_std, np.exp(-log_std)
        self._z = (actions - means) * self._over_std
        constant = (log_std + 0.5 * math.log(2 * math.pi)).sum(axis=-1)
        self.log_p = -0.5 * np.einsum("ij,ij->i", self._z, self._z) - constant

    def entropies(self) -> Array:
        return (self._log_std + 0.5 * math.log(2 * math.pi * math.e)).sum(axis=-1)

    def slopes(self, of_log_p: Array, of_entropy: float) -> Sequence[Array]:
        """At the means and at `log_std`, as for `Categorical`."""
        scale, z = of_log_p[:, None], self._z
        of_std = scale * (z * z - 1) + of_entropy / max(len(z), 1)
        shared = self._log_std.ndim == 1
        return scale * z * self._over_std, of_std.sum(axis=0) if shared else of_std


def distribution_of(heads: Sequence[Array], actions: Array) -> Categorical | Gaussian:
    """`heads` are logits, or means and log deviations."""
    if len(heads) == 1:
        return Categorical(heads[0], actions)
    return Gaussian(heads[0], heads[1], actions)
