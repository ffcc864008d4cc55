"""The default networks, and what turns observations into their inputs."""

import functools
import itertools
import math
from typing import Any

import gymnasium
import numpy as np
import torch
from torch import Tensor, nn

from pilotage.algorithms.dense import MOST_OUTPUTS, Dense
from pilotage.algorithms.folded import Folded, Reflection
from pilotage.algorithms.settings import Learning
from pilotage.registry import find
from pilotage_envs.batch import Array


class Moments(nn.Module):
    """A running mean and variance, kept with the weights so that it is saved and exported too."""

    def __init__(self, shape: tuple[int, ...]) -> None:
        super().__init__()
        self.register_buffer("count", torch.zeros((), dtype=torch.float64))
        self.register_buffer("mean", torch.zeros(shape))
        self.register_buffer("variance", torch.ones(shape))

    def absorb(self, count: float, mean: Tensor, square: Tensor) -> None:
        """Take in `count` more values with this mean and mean square, given in double precision."""
        self.count += count
        share, shift = count / self.count, mean - self.mean
        variance = (square - mean**2).clamp(min=0)
        self.variance += share * (variance - self.variance + (1 - share) * shift**2)
        self.mean += share * shift

    def forward(self, values: Tensor) -> Tensor:
        return ((values - self.mean) * torch.rsqrt(self.variance + 1e-8)).clamp(-10, 10)


class Inputs(nn.Module):
    """From a batch of observations to floats of `shape`: vectors, or images with channels first."""

    def __init__(self, space: gymnasium.Space, settings: Learning) -> None:
        super().__init__()
        self.shape = shape = tuple(space.shape or ())
        self.categories, self.channels_last, self.scale, large = None, False, 1.0, False
        if isinstance(space, gymnasium.spaces.Discrete):
            self.shape = (int(space.n),)
            self.categories = (int(space.start), int(space.start) + int(space.n))
        elif settings.network is None and len(shape) == 3:
            square = settings.square_images and shape[0] == shape[1] != shape[2]
            self.channels_last = square or shape[2] <= 4 < shape[0]
            self.shape = (shape[2], *shape[:2]) if self.channels_last else shape
            low, high = getattr(space, "low", 0), getattr(space, "high", 1)
            self.scale = 1 / 255 if np.all(high == 255) else 1.0
            large = self.scale == 1 and bool(np.min(low) < -16 or np.max(high) > 16)
        elif settings.network is None:
            self.shape = (math.prod(shape),)
        normalise = settings.normalise_observations and len(self.shape) == 1 and not self.categories
        normalise |= large and settings.normalise_images
        self.moments = Moments(self.shape) if normalise else None
        self.direct = len(shape) == 1 and not (normalise or settings.network)
        """Whether observations go straight to the first dense layer."""

    def raw(self, observations: Tensor) -> Tensor:
        rounded = observations.dtype == torch.bfloat16
        keep = rounded and torch.is_autocast_enabled(observations.device.type)
        x = observations if keep else observations.float()
        if self.categories:
            return (x[:, None] == torch.arange(*self.categories, device=x.device)).float()
        if self.channels_last:
            x = x.permute(0, 3, 1, 2)
        if len(self.shape) == 1 and x.dim() != 2:
            x = x.reshape(-1, self.shape[0])
        return x * self.scale if self.scale != 1 else x

    def forward(self, observations: Tensor) -> Tensor:
        x = self.raw(observations)
        return x if self.moments is None else self.moments.forward(x)


class Stack(nn.Sequential):
    """Layers in a row, called directly: on small networks, torch's hooks cost as much."""

    def forward(self, x: Tensor) -> Tensor:
        for layer in self:
            x = layer.forward(x)
        return x


class Perceptron(Stack):
    """Linear layers with one kind of activation between them, and perhaps a `Dueling` last."""

    reflection: Reflection | None = None
    """That of its inputs, if its weights are tied and it is to be worked out as `Folded`."""

    @functools.cached_property
    def parts(self) -> list[Tensor]:
        return list(self.parameters())

    @functools.cached_property
    def tanh(self) -> bool:
        return isinstance(self[1], nn.Tanh)

    @functools.cached_property
    def kind(self) -> tuple[Any, ...] | None:
        """What networks must have in common to share a `Dense`, or None if this can have none."""
        *widths, outputs = map(len, self.parts[1::2])
        return (self.tanh, *widths) if widths and outputs <= MOST_OUTPUTS else None

    @functools.cached_property
    def _dense(self) -> Dense | Folded:
        if self.reflection:
            return Folded([self.parts], self.tanh, self.reflection)
        return Dense([self.parts], self.tanh)

    @functools.cached_property
    def _mixing(self) -> Array | None:
        return self[-1].mixing.numpy() if isinstance(self[-1], Dueling) else None

    def mixed(self, outputs: Array) -> Array:
        """The last linear layer's, through any `Dueling`."""
        return outputs if self._mixing is None else outputs @ self._mixing

    def unmixed(self, slopes: Array) -> Array:
        return slopes if self._mixing is None else slopes @ self._mixing.T

    def forward(self, x: Tensor) -> Tensor:
        if not (self.kind and x.is_cpu) or torch.is_grad_enabled() or torch.jit.is_tracing():
            return super().forward(x)
        return torch.from_numpy(self.mixed(self._dense.forward(x)[0]))


class Dueling(nn.Module):
    """Q-values from a state's value, in the first column, and the actions' advantages."""

    def __init__(self, actions: int) -> None:
        super().__init__()
        mixing = torch.cat([torch.ones(1, actions), torch.eye(actions) - 1 / actions])
        self.register_buffer("mixing", mixing, persistent=False)

    def forward(self, x: Tensor) -> Tensor:
        if torch.is_autocast_enabled(x.device.type):  # rounding would swamp the advantages
            with torch.autocast(x.device.type, enabled=False):
                return x.float() @ self.mixing
        return x @ self.mixing


def build_network(
    shape: tuple[int, ...], outputs: int, settings: Learning, last_gain: float = 1.0
) -> nn.Module:
    if settings.network:
        return find(settings.network)(shape, outputs)
    layers = _convolutions(shape) if len(shape) == 3 else []
    widths = [Stack(*layers)(torch.zeros(1, *shape)).shape[1], *settings.hidden]
    for before, after in itertools.pairwise(widths):
        activation = nn.Tanh() if settings.activation == "tanh" else nn.ReLU(inplace=True)
        layers += [_orthogonal(nn.Linear(before, after), 2**0.5), activation]
    kind = Stack if len(shape) == 3 else Perceptron
    return kind(*layers, _orthogonal(nn.Linear(widths[-1], outputs), last_gain))


def _convolutions(shape: tuple[int, ...]) -> list[nn.Module]:
    """The Atari network of Mnih et al. for large images, and a small one for grids."""
    large = min(shape[1:]) >= 36
    plan = (
        [(32, 8, 4, 0), (64, 4, 2, 0), (64, 3, 1, 0)] if large else [(16, 3, 1, 1), (32, 3, 2, 1)]
    )
    layers, channels = [], shape[0]
    for filters, *window in plan:
        layers += [_orthogonal(nn.Conv2d(channels, filters, *window), 2**0.5), nn.ReLU(True)]
        channels = filters
    return [*layers, nn.Flatten()]


def _orthogonal(layer: nn.Module, gain: float) -> nn.Module:
    nn.init.orthogonal_(layer.weight, gain)
    nn.init.zeros_(layer.bias)
    return layer
