"""A perceptron whose weights are tied to their mirror images, in half the arithmetic.

Any vector is the sum of an even part, which the mirror keeps, and an odd one, which it reverses.
A tied layer never mixes the two, so its product is two of half the height and half the width. The
first half of its rows stands for all: a unit's input is even + odd, and its twin's even - odd.
"""

import functools
from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from pilotage.algorithms import rowwise
from pilotage_envs.batch import Array

Reflection = tuple[Array, Array]
"""A vector `x` is `x[sources] * signs` in the mirror."""


def twin_units(width: int) -> Reflection:
    """The second half of a hidden layer is the mirror image of the first."""
    return np.roll(np.arange(width), width // 2), np.ones(width)


def _fold_of(sources: Array, signs: Array) -> tuple[Array, Array]:
    """For each folded column, the two that it comes from, and their shares in its even part and
    in its odd one. It keeps lengths, so that inputs and weights fold alike."""
    own = np.arange(len(sources))
    slots = [
        (i, sources[i], *rowwise.ROOT_HALF * np.array([1, signs[i], 1, -signs[i]]))
        for i in own[own < sources]
    ]
    even, odd = (own[(own == sources) & (signs == sign)].tolist() for sign in (1, -1))
    while even or odd:
        shares = bool(even), 0, 0, bool(odd)
        slots.append((even.pop() if even else 0, odd.pop() if odd else 0, *shares))
    table = np.array(slots)
    return table[:, :2].astype(np.uint32), table[:, 2:].astype(np.float32)


def _sides(rows: int, columns: int) -> Array:
    """Room for (even or odd, row, column). Torch's starts on a line of the cache."""
    return torch.empty(2, rows, columns).numpy()


@functools.lru_cache(maxsize=16)
def _slopes_at(layer: int, rows: int, columns: int) -> Array:
    """Networks share these, as `Dense`'s do."""
    return _sides(rows, columns)


class Folded:
    """As `Dense`, for one network in float32, whose inputs have a `reflection`.

    A weight's gradient may be written in its twin's place, so take the mean of the two.
    """

    def __init__(
        self,
        parts: Sequence[Tensor],
        tanh: bool,
        reflection: Reflection,
        gradients: Sequence[Tensor] = (),
    ) -> None:
        self._tanh = tanh
        self._parts = [part.detach().numpy() for part in parts]
        self._gradients = [part.numpy() for part in gradients]
        *widths, outputs = map(len, parts[1::2])
        self._folds = [_fold_of(*one) for one in (reflection, *map(twin_units, widths))]
        columns = [len(sources) for sources, _ in self._folds]
        shapes = list(zip([*columns[1:], outputs], columns, strict=True))
        self._weights = [_sides(*shape) for shape in shapes]
        # Turned, as a product is the quicker for having the round width along its rows.
        self._of_hidden = [_sides(*shape[::-1]) for shape in shapes[:-1]]
        self._rooms = functools.lru_cache(3)(lambda rows: [_sides(rows, n) for n in columns])
        self._nothing = np.zeros(outputs, np.float32)

    @np.errstate(all="ignore")  # a run that diverges is told so by its weights
    def forward(self, x: Tensor) -> list[Array]:
        self._values = values = self._rooms(rows := x.shape[0])
        rowwise.fold(np.ascontiguousarray(x.numpy()), *self._folds[0], values[0])
        for part, fold, weights in zip(self._parts[::2], self._folds, self._weights, strict=True):
            rowwise.fold(part, *fold, weights)
        for layer, after in enumerate(values[1:]):
            np.matmul(values[layer], self._weights[layer].mT, out=after)
            rowwise.activate_twins(self._tanh, after, self._parts[2 * layer + 1])
        found = np.empty((2, rows, len(self._nothing)), np.float32)
        biases = self._parts[-1], self._nothing
        for side in zip(values[-1], self._weights[-1], biases, found, strict=True):
            rowwise.narrow(*side)
        return [found[0] + found[1]]

    @np.errstate(all="ignore")
    def backward(self, given: Sequence[Array]) -> None:
        values, outer = self._values, np.ascontiguousarray(given[0], np.float32)
        slopes = [_slopes_at(layer, *one.shape[1:]) for layer, one in enumerate(values[1:])]
        of_last = np.zeros_like(self._weights[-1])
        for side, of_bias in enumerate((self._gradients[-1], self._nothing.copy())):
            last = values[-1][side], self._weights[-1][side]
            rowwise.back_through_narrow(*last, outer, slopes[-1][side], of_last[side], of_bias)
        for layer in reversed(range(len(slopes))):
            own, of_bias = slopes[layer], self._gradients[2 * layer + 1]
            rowwise.back_through_twins(self._tanh, values[layer + 1], own, of_bias)
            np.matmul(values[layer].mT, own, out=self._of_hidden[layer])
            if layer:
                np.matmul(own, self._weights[layer], out=slopes[layer - 1])
        found = [*(one.mT for one in self._of_hidden), of_last]
        for sides, fold, part in zip(found, self._folds, self._gradients[::2], strict=True):
            rowwise.unfold(sides, *fold, part)
