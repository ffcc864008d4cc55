"""Networks' outputs as arrays, and from a loss's slopes at them its gradient, as one vector."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor, nn

from pilotage.algorithms.dense import Dense
from pilotage.algorithms.folded import Folded
from pilotage.algorithms.networks import Perceptron
from pilotage_envs.batch import Array


def learned_parts(model: nn.Module) -> list[Any]:
    """In the order of the vector."""
    return [part for part in model.parameters() if part.requires_grad]


def _views_of(vector: Tensor, parts: list[Any]) -> dict[Any, Tensor]:
    pieces = vector.split([part.numel() for part in parts])
    return {part: piece.view(part.shape) for part, piece in zip(parts, pieces, strict=True)}


class ByAutograd:
    def __init__(self, networks: Sequence[Any], parts: list[Any]) -> None:
        self._networks, self._parts = networks, parts

    def forward(self, x: Tensor) -> list[Array]:
        self._outputs = [net.forward(x).float() for net in self._networks]
        return [outputs.numpy(force=True) for outputs in self._outputs]

    def gradient(self, slopes: Sequence[Array]) -> Tensor:
        pairs = zip(self._outputs, slopes, strict=True)
        ends = [(y, torch.from_numpy(slope).to(y)) for y, slope in pairs if y.requires_grad]
        outputs, given = zip(*ends, strict=True)
        found = torch.autograd.grad(outputs, self._parts, given, materialize_grads=True)
        return torch.cat([gradient.reshape(-1) for gradient in found])


def _joint(networks: Sequence[Perceptron], views: dict[Any, Tensor]) -> Dense | Folded:
    first, gradients = networks[0], [[views[part] for part in net.parts] for net in networks]
    weights = [net.parts for net in networks]
    if first.reflection:
        return Folded(weights, first.tanh, first.reflection, gradients)
    return Dense(weights, first.tanh, gradients)


class ByHand:
    """For perceptrons on the CPU, with one product for all that have the same hidden layers."""

    def __init__(self, networks: Sequence[Perceptron], parts: list[Any]) -> None:
        vector = torch.zeros(sum(part.numel() for part in parts))
        self._networks, self._vector, views = networks, vector.numpy(), _views_of(vector, parts)
        alike = len({net.kind for net in networks}) == 1
        groups = [networks] if alike else [[net] for net in networks]
        self._groups = [_joint(group, views) for group in groups]

    def forward(self, x: Tensor) -> list[Array]:
        found = [outputs for group in self._groups for outputs in group.forward(x)]
        return [net.mixed(outputs) for net, outputs in zip(self._networks, found, strict=True)]

    def gradient(self, slopes: Sequence[Array]) -> Tensor:
        slopes = [net.unmixed(own) for net, own in zip(self._networks, slopes, strict=True)]
        self._vector.fill(0)
        for k, group in enumerate(self._groups):
            group.backward(slopes if len(self._groups) == 1 else [slopes[k]])
        return torch.from_numpy(self._vector.copy())


def passes_through(networks: Sequence[Any], model: nn.Module) -> ByAutograd | ByHand:
    parts = learned_parts(model)
    plain = all(isinstance(net, Perceptron) and net.kind for net in networks)
    return (ByHand if plain and parts[0].is_cpu else ByAutograd)(networks, parts)
