"""What DQN's values are to become, worked out by whichever thread or process has the time."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from pilotage_envs.batch import Array

_AT_ONCE = 1024
"""Few enough rows for their layers to stay in the cache."""


class Appraiser(NamedTuple):
    target: nn.Module
    chooser: nn.Module | None
    """What picks the action that `target` values, if not `target` itself."""
    precision: Callable[[], AbstractContextManager[Any]]

    @torch.no_grad()
    @np.errstate(all="ignore")  # a run that diverges is told so by its weights
    def targets(self, rows: dict[str, Array], following: Tensor) -> Array:
        """For some `rows` of the replay, given the inputs that follow them."""
        found = []
        for x in following.split(_AT_ONCE if following.is_cpu else len(following)):
            with self.precision():
                values = self.target.forward(x).float()
                choices = values if self.chooser is None else self.chooser.forward(x)
            picks = choices.float().numpy(force=True).argmax(axis=1)
            found.append(values.numpy(force=True)[np.arange(len(picks)), picks])
        return rows["returns"] + rows["discounts"] * np.concatenate(found)
