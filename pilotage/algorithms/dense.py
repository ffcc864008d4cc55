"""Dense layers as a single node of autograd's graph.

On small networks, a node for each cast, transpose and product takes a quarter of the time.
"""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor, nn


def dense(layers: Sequence[nn.Module], x: Tensor) -> Tensor:
    """`x` through linear layers with a tanh or a ReLU between them. `x` gets no gradient."""
    parts = [part for layer in layers[::2] for part in (layer.weight, layer.bias)]
    return _Dense.apply(x, isinstance(layers[1], nn.Tanh), *parts)


class _Dense(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, x: Tensor, tanh: bool, *parts: Tensor) -> Tensor:
        if torch.is_autocast_enabled(x.device.type):
            dtype = torch.get_autocast_dtype(x.device.type)
            x, parts = x.to(dtype), tuple(part.to(dtype) for part in parts)
        context.tanh, context.layers = tanh, []
        for weight, bias in zip(parts[::2], parts[1::2], strict=True):
            if context.layers:
                x = x.tanh_() if tanh else x.relu_()
            context.layers.append((x, weight))
            x = nn.functional.linear(x, weight, bias)
        return x

    @staticmethod
    def backward(context: Any, slope: Tensor) -> tuple[Tensor | None, ...]:
        gradients: list[Tensor] = []
        for depth, (x, weight) in reversed(list(enumerate(context.layers))):
            gradients[:0] = slope.T @ x, slope.sum(0)
            if not depth:
                break
            slope = slope @ weight
            if context.tanh:
                torch.ops.aten.tanh_backward.grad_input(slope, x, grad_input=slope)
            else:
                torch.ops.aten.threshold_backward.grad_input(slope, x, 0, grad_input=slope)
        return None, None, *gradients
