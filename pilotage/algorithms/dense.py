"""Perceptrons on the CPU, forwards and back, with no autograd.

On small networks, a node for each cast, transpose and product takes longer than the products, and
so does making room for each. Networks with the same hidden layers share each product's set-up.
"""

import functools
from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor

from pilotage.algorithms import rowwise
from pilotage.algorithms.hardware import bits_of, multiply, operand
from pilotage_envs.batch import Array

MOST_OUTPUTS = 16
"""With more, the last layer is a large product too."""

Parts = Sequence[Sequence[Tensor]]
"""For each network, its weights and biases by turns."""


class _Stacked:
    """Like parts of the networks as one tensor: a view if it can be, and otherwise a copy."""

    def __init__(self, parts: Sequence[Tensor], dtype: torch.dtype) -> None:
        plain = dtype == torch.float32
        viewed = plain and len(parts) == 1 and parts[0].is_contiguous()
        whole = parts[0][None] if viewed else torch.empty(len(parts), *parts[0].shape, dtype=dtype)
        self.whole = operand(whole)
        own = map(operand, parts) if plain else parts
        self._copies = [] if viewed else list(zip(self.whole, own, strict=True))
        self._copy: Any = np.copyto if plain else Tensor.copy_

    def gather(self) -> None:
        for own, part in self._copies:
            self._copy(own, part)

    def scatter(self) -> None:
        for own, part in self._copies:
            self._copy(part, own)


class _Rows:
    """Room for (network, row, column), in the views that products and kernels take."""

    def __init__(self, count: int, rows: int, width: int, dtype: torch.dtype) -> None:
        room = torch.empty(count, rows, width, dtype=dtype)
        self.whole, self.turned, self.each = operand(room), operand(room.mT), list(bits_of(room))


@functools.lru_cache(maxsize=16)
def _slopes_at(layer: int, *room: Any) -> _Rows:
    """Passes share these, which keeps them in the cache: each goes back in one call."""
    return _Rows(*room)


class _Pass:
    """All that is set up for one number of rows, in one precision."""

    @torch.inference_mode(False)
    def __init__(self, weights: Parts, gradients: Parts, rows: int, dtype: torch.dtype) -> None:
        layers = list(zip(*weights, strict=True))[:-2:2]
        rooms = [(len(weights), rows, len(layer[0]), dtype) for layer in layers]
        self.values = [_Rows(*room) for room in rooms]
        self.weights = [_Stacked(layer, dtype) for layer in layers]
        self.turned = [stacked.whole.mT for stacked in self.weights]
        if gradients:
            first, *later = list(zip(*gradients, strict=True))[:-2:2]
            self.slopes = [_slopes_at(layer, *room) for layer, room in enumerate(rooms)]
            # A product is the quicker for having the round width along its rows.
            turned = [part.T for part in first]
            self.gradients = [_Stacked(layer, dtype) for layer in (turned, *later)]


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

    @np.errstate(all="ignore")  # a run that diverges is told so by its weights
    def forward(self, x: Tensor) -> list[Array]:
        dtype = torch.bfloat16 if (low := torch.is_autocast_enabled("cpu")) else torch.float32
        self._last = last = self._pass_for(rows := x.shape[0], dtype)
        self._inputs = before = x.to(dtype).expand(len(self._weights), -1, -1) if low else x.numpy()
        for layer, after in enumerate(last.values):
            last.weights[layer].gather()
            multiply(before, last.turned[layer], after.whole)
            for values, own in zip(after.each, self._weights, strict=True):
                rowwise.activate(self._tanh, values, own[2 * layer + 1])
            before = after.whole
        outputs = [np.empty((rows, len(own[-1])), np.float32) for own in self._weights]
        for values, own, found in zip(after.each, self._weights, outputs, strict=True):
            rowwise.narrow(values, own[-2], own[-1], found)
        return outputs

    @np.errstate(all="ignore")
    def backward(self, given: Sequence[Array]) -> None:
        """From a loss's slopes at the outputs of the last `forward`, adding to zeroed gradients.

        The inputs of that `forward` must be as they were.
        """
        last = self._last
        for k, (own, gradients) in enumerate(zip(self._weights, self._gradients, strict=True)):
            outer, inner = np.ascontiguousarray(given[k], np.float32), last.slopes[-1].each[k]
            rowwise.back_through_narrow(
                last.values[-1].each[k], own[-2], outer, inner, gradients[-2], gradients[-1]
            )
        for layer in reversed(range(len(last.slopes))):
            slopes, values = last.slopes[layer], last.values[layer].each
            for k, gradients in enumerate(self._gradients):
                rowwise.back_through(
                    self._tanh, values[k], slopes.each[k], gradients[2 * layer + 1]
                )
            if layer:
                before, earlier = last.values[layer - 1].whole, last.slopes[layer - 1].whole
                multiply(slopes.turned, before, last.gradients[layer].whole)
                multiply(slopes.whole, last.weights[layer].whole, earlier)
            else:
                multiply(self._inputs.mT, slopes.whole, last.gradients[0].whole)
            last.gradients[layer].scatter()
