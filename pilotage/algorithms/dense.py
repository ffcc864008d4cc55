"""Perceptrons on the CPU, as a single node of autograd's graph.

On small networks, a node for each cast, transpose and product takes longer than the products, and
so does setting up each product. Networks with the same hidden layers share both.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor

from pilotage.algorithms import rowwise
from pilotage.algorithms.hardware import bits_of

MOST_OUTPUTS = 16
"""With more, the last layer is a large product too."""


def dense(networks: Sequence[Sequence[Tensor]], tanh: bool, x: Tensor) -> Sequence[Tensor]:
    """`x` through each network, a list of weights and biases by turns. `x` gets no gradient.

    Between layers is a tanh or a ReLU. The last layer is in full precision, whatever the others'.
    """
    parts = [part for across in zip(*networks, strict=True) for part in across]
    if torch.is_grad_enabled():
        return _Dense.apply(x, tanh, len(networks), *parts)
    return _forward(x, tanh, len(networks), parts, [])


def _forward(
    x: Tensor, tanh: bool, count: int, parts: Sequence[Tensor], trail: list[Any]
) -> tuple[Tensor, ...]:
    """`parts` has `count` of each in a row. Each layer's input and weights go on the `trail`."""
    dtype = torch.bfloat16 if torch.is_autocast_enabled("cpu") else torch.float32
    x = x.to(dtype).expand(count, -1, -1).contiguous()
    *hidden, last_weights, last_biases = (parts[k : k + count] for k in range(0, len(parts), count))
    for weights, biases in zip(hidden[::2], hidden[1::2], strict=True):
        stacked = (torch.stack(list(weights)) if count > 1 else weights[0].unsqueeze(0)).to(dtype)
        trail.append((x, stacked))
        x = torch.bmm(x, stacked.mT)
        values = bits_of(x)
        for k in range(count):
            rowwise.add_bias(not tanh, values[k], biases[k].numpy())
        if tanh:
            x.tanh_()
    trail.append((x, last_weights))
    outputs = tuple(torch.empty(x.shape[1], len(bias)) for bias in last_biases)
    for k, rest in enumerate(zip(last_weights, last_biases, outputs, strict=True)):
        rowwise.narrow(values[k], *map(Tensor.numpy, rest))
    return outputs


class _Dense(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, x: Tensor, tanh: bool, count: int, *parts: Tensor) -> Any:
        context.tanh, context.trail = tanh, []
        return _forward(x, tanh, count, parts, context.trail)

    @staticmethod
    def backward(context: Any, *given: Tensor) -> tuple[Tensor | None, ...]:
        *hidden, (y, last_weights) = context.trail
        slopes, gradients = torch.empty_like(y), [*map(torch.zeros_like, last_weights)]
        count, values, inner = len(given), bits_of(y), bits_of(slopes)
        for k in range(count):
            weight, outer = last_weights[k].numpy(), given[k].contiguous().numpy()
            rowwise.back_through_narrow(values[k], weight, outer, inner[k], gradients[k].numpy())
            gradients.append(given[k].sum(0))
        while hidden:
            (x, weights), of_biases = hidden.pop(), np.zeros((count, values.shape[2]), np.float32)
            for k in range(count):
                rowwise.back_through(context.tanh, values[k], inner[k], of_biases[k])
            of_weights = torch.bmm(slopes.mT, x).float().unbind()
            gradients[:0] = *of_weights, *(torch.from_numpy(of_biases[k]) for k in range(count))
            if hidden:
                slopes = torch.bmm(slopes, weights)
                values, inner = bits_of(x), bits_of(slopes)
        return None, None, None, *gradients
