"""What DQN's values are to become, and how far they are from it."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from pilotage_envs.batch import Array
from pilotage_envs.jit import kernel

AT_ONCE = 1024
"""Few enough rows for their layers to stay in the cache."""


class Appraiser(NamedTuple):
    """Used by whichever thread or process has the time."""

    target: nn.Module
    chooser: nn.Module | None
    """What picks the action that `target` values, if not `target` itself."""
    precision: Callable[[], AbstractContextManager[Any]]

    @torch.no_grad()
    @np.errstate(all="ignore")  # a run that diverges is told so by its weights
    def targets(self, rows: dict[str, Array], following: Tensor) -> Array:
        """For some `rows` of the replay, given the inputs that follow them."""
        if not len(following):
            return rows["returns"]
        found = []
        for x in following.split(AT_ONCE if following.is_cpu else len(following)):
            with self.precision():
                values = self.target.forward(x).float()
                choices = values if self.chooser is None else self.chooser.forward(x)
            picks = choices.float().numpy(force=True).argmax(axis=1)
            found.append(values.numpy(force=True)[np.arange(len(picks)), picks])
        return rows["returns"] + rows["discounts"] * np.concatenate(found)


@kernel
def huber(values: Array, actions: Array, targets: Array, slopes: Array) -> tuple[float, float]:
    """The Huber loss of the actions taken, and their mean value. It writes the loss's slopes."""
    loss, total, count = 0.0, 0.0, len(values)
    for i in range(count):
        q = values[i, actions[i]]
        error = q - targets[i]
        held = -1.0 if error < -1 else 1.0 if error > 1 else error
        slopes[i, actions[i]] = held / count
        loss, total = loss + held * (error - held / 2), total + q
    return loss / count, total / count
