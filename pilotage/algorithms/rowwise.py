"""The parts of a perceptron that are no large product, each as one pass over its rows.

Torch takes several passes for them, and is slow at products with only a few columns. A layer's
values are float32, or bfloat16 seen as int16.
"""

from typing import Any

import numba
import numpy as np
from numba.extending import overload

from pilotage_envs.batch import Array
from pilotage_envs.jit import inlined, kernel

F: Any = np.float32
ROOT_HALF = F(0.5**0.5)
_ROWS_AT_ONCE = 16


def _read(value: Any) -> Any:
    """As float32."""


def _like(value: Any, other: Any) -> Any:
    """A float32 in the form of `other`."""


@overload(_read)
def _read_for(value):  # type: ignore[no-untyped-def]
    if value == numba.int16:
        return lambda value: np.int32(np.int32(value) << 16).view(np.float32)
    return lambda value: value


@overload(_like)
def _like_for(value, other):  # type: ignore[no-untyped-def]
    if other == numba.int16:
        return lambda value, other: np.int16(np.int32(F(value).view(np.int32) + 0x8000) >> 16)
    return lambda value, other: value


@inlined
def _tanh(x: Any) -> Any:
    """A minimax ratio of polynomials, as good as float32. Torch's takes seven times as long."""
    x = F(-7.9) if x < F(-7.9) else x
    x = F(7.9) if x > F(7.9) else x
    s = x * x
    above = F(0.129389857) + s * (F(2.96515376e-3) + s * F(1.15780028e-5))
    below = F(0.462722474) + s * (F(2.38738147e-2) + s * (F(2.40646752e-4) + s * F(2.50651008e-7)))
    return x * (F(1) + s * above) / (F(1) + s * below)


@inlined
def _activated(tanh: bool, x: Any) -> Any:
    rectified = F(0) if x < F(0) else x
    return _tanh(x) if tanh else rectified


@inlined
def _steepness(tanh: bool, y: Any) -> Any:
    """The activation's, where it gave `y`."""
    return F(1) - y * y if tanh else F(y > F(0))


@kernel
def activate(tanh: bool, values: Array, bias: Array) -> None:
    """Add the bias and take the tanh or else the ReLU, in place."""
    for i in range(len(values)):
        for j in range(values.shape[1]):
            values[i, j] = _like(_activated(tanh, _read(values[i, j]) + bias[j]), values[i, j])


@kernel
def back_through(tanh: bool, values: Array, slopes: Array, bias_gradient: Array) -> None:
    """Take `slopes` back through the activation that gave `values`, and add up their columns."""
    for i in range(len(values)):
        for j in range(values.shape[1]):
            slope = _read(slopes[i, j]) * _steepness(tanh, _read(values[i, j]))
            bias_gradient[j] += slope
            slopes[i, j] = _like(slope, slopes[i, j])


@kernel
def narrow(values: Array, weight: Array, bias: Array, outputs: Array) -> None:
    """A linear layer with few outputs."""
    for i in range(len(values)):
        for k in range(len(weight)):
            total = bias[k]
            for j in range(values.shape[1]):
                total += _read(values[i, j]) * weight[k, j]
            outputs[i, k] = total


@kernel
def back_through_narrow(
    values: Array, weight: Array, given: Array, slopes: Array, of_weight: Array, of_bias: Array
) -> None:
    """From the slopes `given` at the outputs of `narrow` to `slopes` at its inputs."""
    for i in range(len(values)):
        for k in range(len(weight)):
            slope = given[i, k]
            of_bias[k] += slope
            for j in range(values.shape[1]):
                of_weight[k, j] += slope * _read(values[i, j])
                so_far = _read(slopes[i, j]) if k else F(0)
                slopes[i, j] = _like(so_far + slope * weight[k, j], slopes[i, j])


@kernel
def fold(rows: Array, sources: Array, shares: Array, sides: Array) -> None:
    """Write the even and odd parts of as many `rows` as `sides` has room for."""
    even, odd = sides[0], sides[1]
    for first in range(0, len(even), _ROWS_AT_ONCE):
        for k in range(len(sources)):
            left, right = sources[k, 0], sources[k, 1]
            a, b, c, d = shares[k, 0], shares[k, 1], shares[k, 2], shares[k, 3]
            for i in range(np.uint64(first), np.uint64(min(first + _ROWS_AT_ONCE, len(even)))):
                x, y = rows[i, left], rows[i, right]
                even[i, k], odd[i, k] = a * x + b * y, c * x + d * y


@kernel
def unfold(sides: Array, sources: Array, shares: Array, rows: Array) -> None:
    """The inverse of `fold`, added to `rows`."""
    for i in range(sides.shape[1]):
        for k in range(len(sources)):
            even, odd = sides[0, i, k], sides[1, i, k]
            rows[i, sources[k, 0]] += shares[k, 0] * even + shares[k, 2] * odd
            rows[i, sources[k, 1]] += shares[k, 1] * even + shares[k, 3] * odd


@kernel
def activate_twins(tanh: bool, sides: Array, bias: Array) -> None:
    """As `activate`, for a folded layer."""
    even, odd = sides[0], sides[1]
    for i in range(len(even)):
        for j in range(even.shape[1]):
            shared = even[i, j] + bias[j]
            own, twin = _activated(tanh, shared + odd[i, j]), _activated(tanh, shared - odd[i, j])
            even[i, j], odd[i, j] = ROOT_HALF * (own + twin), ROOT_HALF * (own - twin)


@kernel
def back_through_twins(tanh: bool, sides: Array, slopes: Array, bias_gradient: Array) -> None:
    """As `back_through`, for a folded layer."""
    even, odd, of_even, of_odd = sides[0], sides[1], slopes[0], slopes[1]
    for i in range(len(even)):
        for j in range(even.shape[1]):
            own = _steepness(tanh, ROOT_HALF * (even[i, j] + odd[i, j]))
            twin = _steepness(tanh, ROOT_HALF * (even[i, j] - odd[i, j]))
            own *= ROOT_HALF * (of_even[i, j] + of_odd[i, j])
            twin *= ROOT_HALF * (of_even[i, j] - of_odd[i, j])
            of_even[i, j], of_odd[i, j] = own + twin, own - twin
            bias_gradient[j] += own + twin
