"""A perceptron whose weights are tied to their mirror images, in half the arithmetic.

Any vector is the sum of an even part, which the mirror keeps, and an odd one, which it reverses.
A tied layer never mixes the two, so its product is two of half the height and half the width. The
first half of its rows stands for all: a unit's input is even + odd, and its twin's even - odd.
"""

import functools
from collections.abc import Iterator, Sequence

import numpy as np
import torch
from torch import Tensor

from pilotage.algorithms import rowwise
from pilotage.algorithms.dense import Parts
from pilotage_envs.batch import Array

Reflection = tuple[Array, Array]
"""A vector `x` is `x[sources] * signs` in the mirror."""
Fold = tuple[Array, Array]


def twin_units(width: int) -> Reflection:
    """The second half of a hidden layer is the mirror image of the first."""
    return np.roll(np.arange(width), width // 2), np.ones(width)


def _fold_of(sources: Array, signs: Array) -> Fold:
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


def _room(*shape: int) -> Array:
    """Torch's starts on a line of the cache."""
    return torch.empty(shape).numpy()


@functools.lru_cache(maxsize=16)
def _slopes_at(layer: int, shape: tuple[int, ...]) -> Array:
    """Passes share these, as `Dense`'s do."""
    return _room(*shape)


class Folded:
    """As `Dense`, in float32, for networks whose inputs have a `reflection`.

    A hidden layer's arrays are (network, even or odd, row, column). A weight's gradient may be
    written in its twin's place, so take the mean of the two.
    """

    def __init__(
        self, weights: Parts, tanh: bool, reflection: Reflection, gradients: Parts = ()
    ) -> None:
        self._tanh, count = tanh, len(weights)
        self._parts = [[part.detach().numpy() for part in own] for own in weights]
        self._gradients = [[part.numpy() for part in own] for own in gradients]
        self._folds = [
            _fold_of(*reflection),
            *(_fold_of(*twin_units(len(bias))) for bias in weights[0][1:-1:2]),
        ]
        first, *widths = columns = [len(sources) for sources, _ in self._folds]
        self._hidden = [_room(count, 2, *shape) for shape in zip(widths, columns, strict=False)]
        self._last = [_room(2, len(own[-1]), widths[-1]) for own in weights]
        # Turned, as a product is the quicker for having the round width along its rows.
        self._of_hidden = [_room(*one.mT.shape) for one in self._hidden]
        self._rooms = functools.lru_cache(3)(
            lambda rows: [_room(2, rows, first), *(_room(count, 2, rows, n) for n in widths)]
        )

    def _layers(self, k: int, hidden: list[Array], last: Array) -> Iterator[tuple[Array, Fold]]:
        """Network `k`'s array for each layer, and the layer's fold."""
        return zip([*(one[k] for one in hidden), last], self._folds, strict=True)

    @np.errstate(all="ignore")  # a run that diverges is told so by its weights
    def forward(self, x: Tensor) -> list[Array]:
        self._values = values = self._rooms(rows := x.shape[0])
        rowwise.fold(np.ascontiguousarray(x.numpy()), *self._folds[0], values[0])
        for k, own in enumerate(self._parts):
            layers = self._layers(k, self._hidden, self._last[k])
            for part, (sides, fold) in zip(own[::2], layers, strict=True):
                rowwise.fold(part, *fold, sides)
        for layer, after in enumerate(values[1:]):
            np.matmul(values[layer], self._hidden[layer].mT, out=after)
            for sides, own in zip(after, self._parts, strict=True):
                rowwise.activate_twins(self._tanh, sides, own[2 * layer + 1])
        outputs = []
        for sides, last, own in zip(values[-1], self._last, self._parts, strict=True):
            even, odd = np.empty((2, rows, len(own[-1])), np.float32)
            rowwise.narrow(sides[0], last[0], own[-1], even)
            rowwise.narrow(sides[1], last[1], np.zeros(len(own[-1]), np.float32), odd)
            outputs.append(even + odd)
        return outputs

    @np.errstate(all="ignore")
    def backward(self, given: Sequence[Array]) -> None:
        values, of_last = self._values, [np.zeros(one.shape, np.float32) for one in self._last]
        slopes = [_slopes_at(layer, one.shape) for layer, one in enumerate(values[1:])]
        for k, gradients in enumerate(self._gradients):
            outer = np.ascontiguousarray(given[k], np.float32)
            for side, of_bias in enumerate((gradients[-1], gradients[-1].copy())):
                last, inner = (values[-1][k, side], self._last[k][side]), slopes[-1][k, side]
                rowwise.back_through_narrow(*last, outer, inner, of_last[k][side], of_bias)
        for layer in reversed(range(len(slopes))):
            own = slopes[layer]
            for k, gradients in enumerate(self._gradients):
                of_bias = gradients[2 * layer + 1]
                rowwise.back_through_twins(self._tanh, values[layer + 1][k], own[k], of_bias)
            np.matmul(values[layer].mT, own, out=self._of_hidden[layer])
            if layer:
                np.matmul(own, self._hidden[layer], out=slopes[layer - 1])
        for k, gradients in enumerate(self._gradients):
            layers = self._layers(k, [one.mT for one in self._of_hidden], of_last[k])
            for part, (sides, fold) in zip(gradients[::2], layers, strict=True):
                rowwise.unfold(sides, *fold, part)
