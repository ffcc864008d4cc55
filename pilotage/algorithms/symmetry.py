"""Networks that treat a situation and its mirror image alike, so that each sample teaches both.

The second half of each hidden layer is the mirror image of the first. That ties the weights in
pairs: they start equal, and each pair gets the mean of its two gradients.
"""

import numpy as np
import torch
from torch import Tensor, nn

from pilotage.algorithms.folded import twin_units
from pilotage.algorithms.hardware import CPU, is_low
from pilotage.algorithms.modules import ActorCritic
from pilotage.algorithms.passes import learned_parts
from pilotage.job import Job
from pilotage.recipe import Mirror


class Twins:
    """Each weight's twin in the vector of a model's learned parameters, and their ratio, ±1."""

    def __init__(self, model: ActorCritic, mirror: Mirror, device: torch.device) -> None:
        parts = learned_parts(model)
        ends = np.cumsum([part.numel() for part in parts])
        twins, ratios = np.arange(ends[-1]), np.ones(ends[-1], np.float32)
        places = {
            part: np.arange(end - part.numel(), end).reshape(part.shape)
            for part, end in zip(parts, ends, strict=True)
        }
        sources, signs, action_signs = mirror
        for network, turned in ((model.net, action_signs), (model.critic or (), ())):
            layers = [layer for layer in network if isinstance(layer, nn.Linear)]
            columns, column_signs = sources, signs
            for layer in layers:
                rows, row_signs = np.arange(layer.out_features), np.ones(layer.out_features)
                if layer is layers[-1]:
                    row_signs[: len(turned)] = turned
                else:
                    rows, row_signs = twin_units(layer.out_features)
                weights, biases = places[layer.weight], places[layer.bias]
                twins[weights], twins[biases] = weights[rows][:, columns], biases[rows]
                ratios[weights], ratios[biases] = np.outer(row_signs, column_signs), row_signs
                columns, column_signs = rows, row_signs
        self._twins, self._ratios = (torch.from_numpy(a).to(device) for a in (twins, ratios))

    def tie(self, vector: Tensor) -> None:
        """Give each later twin the earlier one's value. One that is its own negative becomes 0."""
        later = self._twins < torch.arange(len(vector), device=vector.device)
        vector.copy_(self.mean(torch.where(later, self._ratios * vector[self._twins], vector)))

    def mean(self, vector: Tensor) -> Tensor:
        return vector.addcmul(self._ratios, vector.index_select(0, self._twins)).mul_(0.5)


def mirror_of(job: Job, model: ActorCritic) -> Mirror | None:
    """The world's, if the job asks for it and has networks that can be tied."""
    options = job.algo
    plain = model.inputs.direct and not (options.value_network or model.actions.discrete)
    even = not any(width % 2 for width in (*options.hidden, *(options.value_hidden or ())))
    wanted = options.mirror and plain and even
    return job.recipe.mirror(job.world) if wanted and job.recipe.mirror else None


def fold_networks(job: Job, model: ActorCritic) -> None:
    """Have any that are tied use half the arithmetic, unless bfloat16 makes that cheap anyway."""
    if (mirror := mirror_of(job, model)) and not is_low(job.algo.precision, CPU):
        for network in filter(None, (model.net, model.critic)):
            network.reflection = mirror[:2]
