"""The RLModules: an actor and critic, and a Q-network."""

import copy
import math
from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from gymnasium.spaces import Box, Discrete
from ray.rllib.core import Columns
from ray.rllib.core.rl_module.torch import TorchRLModule
from torch import Tensor, nn

from pilotage.algorithms.networks import Dueling, Inputs, Moments, build_network
from pilotage.algorithms.settings import Reinforce
from pilotage_envs.batch import Array

LOG_STD_RANGE = (-5, 2)


class ActionMap:
    """From a network's actions, which count from 0 or span -1 to 1, to the environment's."""

    def __init__(self, space: Any) -> None:
        self.discrete = isinstance(space, Discrete)
        self.shape, self.dtype = space.shape, space.dtype
        self.size = int(space.n) if self.discrete else math.prod(space.shape)
        self.source: Any = Discrete(self.size)
        """The space of the network's actions."""
        if self.discrete:
            self.start, self.bounded = int(space.start), True
            return
        self.whole = space.dtype.kind in "iub"
        self.low, self.high = (
            _inside(space.low.ravel(), np.inf),
            _inside(space.high.ravel(), -np.inf),
        )
        bounded = abs(np.stack([self.low, self.high])).max(axis=0) < 1e30
        low, high = np.where(bounded, self.low, -1), np.where(bounded, self.high, 1)
        self.first = np.where(bounded, 0, np.float32(0).clip(self.low, self.high))
        """Where a network's actions should start: in an open range, as near to 0 as it allows."""
        self.middle, self.half = (high + low) / 2, (high - low) / 2
        self.bounded = bool(bounded.all())
        reach = 1 if self.bounded else np.inf
        self.source = Box(-reach, reach, (self.size,))

    def __call__(self, actions: Array) -> Array:
        if self.discrete:
            return (actions + self.start).astype(self.dtype, copy=False)
        scaled = np.minimum(np.maximum(self.middle + self.half * actions, self.low), self.high)
        scaled = scaled.round() if self.whole else scaled
        return scaled.astype(self.dtype, copy=False).reshape(-1, *self.shape)

    def greedy(self, outputs: Tensor) -> Tensor:
        """The same for a network's best action, in operations that export to ONNX."""
        if self.discrete:
            return self._typed(outputs.argmax(dim=1) + self.start)
        middle, half, low, high = map(torch.tensor, (self.middle, self.half, self.low, self.high))
        scaled = (middle + half * outputs[:, : self.size]).maximum(low).minimum(high)
        return self._typed(scaled.round() if self.whole else scaled).reshape(-1, *self.shape)

    def _typed(self, actions: Tensor) -> Tensor:
        """Torch exports no unsigned number of over 8 bits, so `policy_file` casts to those."""
        unexportable = self.dtype.kind == "u" and self.dtype.itemsize > 1
        return actions.to(getattr(torch, "int64" if unexportable else self.dtype.name))


def _inside(bounds: Array, inwards: float) -> Array:
    """In float32, rounded so that an action at a bound is within the space."""
    with np.errstate(over="ignore"):
        rounded = bounds.astype(np.float32)
    outside = rounded < bounds if inwards > 0 else rounded > bounds
    return np.where(outside, np.nextafter(rounded, np.float32(inwards)), rounded)


class ArrayModule(TorchRLModule):
    """A module whose `net` gives logits, mean actions or Q-values."""

    def setup(self) -> None:
        self.settings = self.model_config["settings"]
        self.actions = ActionMap(self.action_space)
        self.inputs = Inputs(self.observation_space, self.settings)

    def outputs(self, observations: Tensor) -> Tensor:
        return self.net.forward(self.inputs.forward(observations))

    def _forward(self, batch: dict[str, Any], **kwargs: Any) -> dict[str, Any]:
        return {Columns.ACTIONS: self.actions.greedy(self.outputs(batch[Columns.OBS]))}


class ActorCritic(ArrayModule):
    def setup(self) -> None:
        super().setup()
        settings, shape, size = self.settings, self.inputs.shape, self.actions.size
        self.state_std = settings.state_std and not self.actions.discrete
        self.net = build_network(shape, size * (1 + self.state_std), settings, last_gain=0.01)
        if not (self.actions.discrete or settings.network):
            self.net[-1].bias.data[:size] = torch.from_numpy(self.actions.first)
        has_critic = not isinstance(settings, Reinforce)
        own = {"network": settings.value_network, "hidden": settings.value_hidden}
        valuing = settings.model_copy(update={key: own[key] for key in own if own[key]})
        self.critic = build_network(shape, 1, valuing) if has_critic else None
        self.returns = Moments(())
        learned = settings.action_std_end is None and not (self.actions.discrete or self.state_std)
        self.log_std = nn.Parameter(torch.full((size,), math.log(settings.action_std)), learned)

    def heads(self, outputs: Array) -> tuple[Array, ...]:
        """The logits of discrete actions; the means and the log deviations of continuous ones."""
        if self.actions.discrete:
            return (outputs,)
        log_std = self.log_std.numpy(force=True)
        if not self.state_std:
            return outputs, log_std
        means, shifts = np.split(outputs, 2, axis=1)
        return means, (log_std + shifts).clip(*LOG_STD_RANGE)

    def output_slopes(self, heads: Sequence[Array], slopes: Sequence[Array]) -> Array:
        """A loss's at the outputs, from those at the `heads`."""
        if not self.state_std:
            return slopes[0]
        free = (LOG_STD_RANGE[0] < heads[1]) & (heads[1] < LOG_STD_RANGE[1])
        return np.hstack([slopes[0], slopes[1] * free])


class QNetwork(ArrayModule):
    def setup(self) -> None:
        super().setup()
        dueling = self.settings.dueling and self.settings.network is None
        net = build_network(self.inputs.shape, self.actions.size + dueling, self.settings)
        self.net = net.append(Dueling(self.actions.size)) if dueling else net
        self.target = copy.deepcopy(self.net).requires_grad_(False)
