"""A perceptron on the CPU, as a single node of autograd's graph.

On small networks, a node for each cast, transpose and product takes longer than the products.
"""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor

from pilotage.algorithms import rowwise
from pilotage_envs.batch import Array

MOST_OUTPUTS = 16
"""With more, the last layer is a large product too."""


def dense(parts: Sequence[Tensor], tanh: bool, x: Tensor) -> Tensor:
    """`x` through linear layers, whose weights and biases are `parts`. `x` gets no gradient.

    Between them is a tanh or a ReLU. The last layer is in full precision, whatever the others'.
    """
    if torch.is_grad_enabled():
        return _Dense.apply(x, tanh, *parts)
    return _forward(parts, tanh, x, [])


def _view(tensor: Tensor) -> Array:
    return (tensor.view(torch.int16) if tensor.dtype == torch.bfloat16 else tensor).numpy()


def _forward(parts: Sequence[Tensor], tanh: bool, x: Tensor, trail: list[Any]) -> Tensor:
    """Each layer's input and weight go on the `trail`."""
    dtype = torch.bfloat16 if torch.is_autocast_enabled("cpu") else torch.float32
    x = x.to(dtype)
    for weight, bias in zip(parts[:-2:2], parts[1:-2:2], strict=True):
        trail.append((x, weight.to(dtype)))
        x = torch.nn.functional.linear(*trail[-1], bias.to(dtype))
        if tanh:
            x.tanh_()
        else:
            rowwise.rectify(_view(x).ravel())
    weight, bias = (part.detach() for part in parts[-2:])
    trail.append((x, weight))
    outputs = torch.empty(len(x), len(bias))
    rowwise.narrow(_view(x), weight.numpy(), bias.numpy(), outputs.numpy())
    return outputs


class _Dense(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, x: Tensor, tanh: bool, *parts: Tensor) -> Tensor:
        context.tanh, context.trail = tanh, []
        return _forward(parts, tanh, x, context.trail)

    @staticmethod
    def backward(context: Any, given: Tensor) -> tuple[Tensor | None, ...]:
        *hidden, (y, weight) = context.trail
        slopes, gradients = torch.empty_like(y), [torch.zeros_like(weight), given.sum(0)]
        arrays = map(_view, (y, weight, given.contiguous(), slopes, gradients[0]))
        rowwise.back_through_narrow(*arrays)
        while hidden:
            (x, weight), bias_gradient = hidden.pop(), torch.zeros(y.shape[1])
            rowwise.back_through(context.tanh, _view(y), _view(slopes), bias_gradient.numpy())
            gradients[:0] = slopes.T @ x, bias_gradient
            if hidden:
                slopes, y = slopes @ weight, x
        return None, None, *gradients
