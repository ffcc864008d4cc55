"""Adam on one vector of weights, with the gradient's length capped.

`torch.optim`'s takes seconds to import, and on a small network longer to call than to work out.
"""

import math

import torch
from torch import Tensor

from pilotage_envs.batch import Array
from pilotage_envs.jit import kernel

_BETA1, _BETA2, _EPSILON = 0.9, 0.999, 1e-5


@kernel
def _descend(
    gradient: Array, lr: float, most: float, weights: Array, mean: Array, square: Array, step: Array
) -> None:
    f = weights.dtype.type
    step[0] += 1
    total = f(0)
    for i in range(len(gradient)):
        total += gradient[i] * gradient[i]
    scale = f(most / max(math.sqrt(total), most))
    rate, unbias = f(lr / (1 - _BETA1 ** step[0])), f(1 / (1 - _BETA2 ** step[0]))
    for i in range(len(weights)):
        slope = scale * gradient[i]
        first = f(_BETA1) * mean[i] + f(1 - _BETA1) * slope
        second = f(_BETA2) * square[i] + f(1 - _BETA2) * slope * slope
        weights[i] -= rate * first / (math.sqrt(unbias * second) + f(_EPSILON))
        mean[i], square[i] = first, second


class Adam:
    def __init__(self, weights: Tensor, max_grad_norm: float) -> None:
        self._most = max_grad_norm
        self.state = {
            "exp_avg": torch.zeros_like(weights),
            "exp_avg_sq": torch.zeros_like(weights),
            "step": torch.zeros((), device=weights.device),
        }
        self._tensors = weights, *self.state.values()
        plain = weights.is_cpu and weights.dtype == torch.float32
        self._arrays = [one.numpy().reshape(-1) for one in self._tensors] if plain else None

    def descend(self, gradient: Tensor, lr: float) -> None:
        if self._arrays:
            _descend(gradient.numpy(), lr, self._most, *self._arrays)
            return
        weights, mean, square, step = self._tensors
        step += 1
        gradient = gradient * (self._most / gradient.norm().clamp(min=self._most))
        torch._fused_adam_(
            [weights], [gradient], [mean], [square], [], [step], lr=lr, beta1=_BETA1, beta2=_BETA2,
            eps=_EPSILON, weight_decay=0.0, amsgrad=False, maximize=False,
        )  # fmt: skip
