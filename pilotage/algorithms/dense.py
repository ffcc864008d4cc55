"""Perceptrons on the CPU, forwards and back, with no autograd.

On small networks, a node for each cast, transpose and product takes longer than the products, and
so does making room for each. Networks with the same hidden layers share each product's set-up.
"""

import functools
from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from pilotage.algorithms import rowwise
from pilotage.algorithms.hardware import bits_of
from pilotage_envs.batch import Array

MOST_OUTPUTS = 16
"""With more, the last layer is a large product too."""

Parts = Sequence[Sequence[Tensor]]
"""For each network, its weights and biases by turns."""


class _Stacked:
    """Like parts of the networks as one tensor: a view if it can be, and otherwise a copy."""

    def __init__(self, parts: Sequence[Tensor], dtype: torch.dtype) -> None:
        if len(parts) == 1 and dtype == torch.float32:
            self.whole, self._copies = parts[0][None], []
        else:
            self.whole = torch.empty(len(parts), *parts[0].shape, dtype=dtype)
            self._copies = list(zip(self.whole, parts, strict=True))

    def gather(self) -> None:
        for own, part in self._copies:
            own.copy_(part)

    def scatter(self) -> None:
        for own, part in self._copies:
            part.copy_(own)


class _Rows:
    """Room for (network, row, column), in the views that products and kernels take."""

    def __init__(self, count: int, rows: int, width: int, dtype: torch.dtype) -> None:
        self.whole = torch.empty(count, rows, width, dtype=dtype)
        self.turned, self.each = self.whole.mT, list(bits_of(self.whole))


class _Pass:
    """All that is set up for one number of rows, in one precision."""

    @torch.inference_mode(False)
    def __init__(self, weights: Parts, gradients: Parts, rows: int, dtype: torch.dtype) -> None:
        count, layers = len(weights), list(zip(*weights, strict=True))[:-2:2]
        widths = [layers[0][0].shape[1], *(len(layer[0]) for layer in layers)]
        self.values = [_Rows(count, rows, width, dtype) for width in widths]
        self.weights = [_Stacked(layer, dtype) for layer in layers]
        self.turned = [stacked.whole.mT for stacked in self.weights]
        if gradients:
            self.slopes = [_Rows(count, rows, width, dtype) for width in widths[1:]]
            self.gradients = [_Stacked(g, dtype) for g in list(zip(*gradients, strict=True))[:-2:2]]


class Dense:
    """Networks with a tanh or a ReLU between layers, whose weights stay where they are in memory.

    The last layer is in full precision, whatever the others'. `backward` writes to `gradients`.
    """

    def __init__(self, weights: Parts, tanh: bool, gradients: Parts = ()) -> None:
        weights = [[part.detach() for part in own] for own in weights]
        self._tanh = tanh
        self._weights = [[part.numpy() for part in own] for own in weights]
        self._gradients = [[part.numpy() for part in own] for own in gradients]
        self._pass_for = functools.lru_cache(3)(functools.partial(_Pass, weights, gradients))

    def forward(self, x: Tensor) -> list[Array]:
        dtype = torch.bfloat16 if torch.is_autocast_enabled("cpu") else torch.float32
        self._last = last = self._pass_for(rows := x.shape[0], dtype)
        before = last.values[0]
        before.whole.copy_(x)
        for layer, after in enumerate(last.values[1:]):
            last.weights[layer].gather()
            torch.bmm(before.whole, last.turned[layer], out=after.whole)
            for values, own in zip(after.each, self._weights, strict=True):
                rowwise.activate(self._tanh, values, own[2 * layer + 1])
            before = after
        outputs = [np.empty((rows, len(own[-1])), np.float32) for own in self._weights]
        for values, own, found in zip(before.each, self._weights, outputs, strict=True):
            rowwise.narrow(values, own[-2], own[-1], found)
        return outputs

    def backward(self, given: Sequence[Array]) -> None:
        """From a loss's slopes at the outputs of the last `forward`, adding to zeroed gradients."""
        last = self._last
        for k, (own, gradients) in enumerate(zip(self._weights, self._gradients, strict=True)):
            outer, inner = np.ascontiguousarray(given[k], np.float32), last.slopes[-1].each[k]
            rowwise.back_through_narrow(
                last.values[-1].each[k], own[-2], outer, inner, gradients[-2], gradients[-1]
            )
        for layer in reversed(range(len(last.slopes))):
            slopes, values = last.slopes[layer], last.values[layer + 1].each
            for k, gradients in enumerate(self._gradients):
                rowwise.back_through(
                    self._tanh, values[k], slopes.each[k], gradients[2 * layer + 1]
                )
            torch.bmm(slopes.turned, last.values[layer].whole, out=last.gradients[layer].whole)
            last.gradients[layer].scatter()
            if layer:
                earlier = last.slopes[layer - 1].whole
                torch.bmm(slopes.whole, last.weights[layer].whole, out=earlier)
