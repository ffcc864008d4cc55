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


@kernel
def activate(tanh: bool, values: Array, bias: Array) -> None:
    """Add the bias and take the tanh or else the ReLU, in place."""
    for i in range(len(values)):
        for j in range(values.shape[1]):
            total = _read(values[i, j]) + bias[j]
            rectified = F(0) if total < F(0) else total
            values[i, j] = _like(_tanh(total) if tanh else rectified, values[i, j])


@kernel
def back_through(tanh: bool, values: Array, slopes: Array, bias_gradient: Array) -> None:
    """Take `slopes` back through the activation that gave `values`, and add up their columns."""
    for i in range(len(values)):
        for j in range(values.shape[1]):
            y, slope = _read(values[i, j]), _read(slopes[i, j])
            slope *= F(1) - y * y if tanh else F(y > F(0))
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
