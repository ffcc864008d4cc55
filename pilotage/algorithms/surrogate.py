"""The loss of PPO, A2C and REINFORCE, and its gradient over rows of samples."""

import math
from collections.abc import Callable, Sequence

import numpy as np
import torch
from torch import Tensor

from pilotage.algorithms import settings
from pilotage.algorithms.distributions import distribution_of
from pilotage.algorithms.hardware import as_tensor, bits_of, precision_for
from pilotage.algorithms.modules import ActorCritic
from pilotage.algorithms.passes import ByAutograd, ByHand, passes_through
from pilotage_envs.batch import Array

Batch = dict[str, Array]
Curves = Callable[[], dict[str, float]]
"""Worked out only if asked for."""
_ROWS_AT_ONCE = 4096


def standardised(advantages: Array, mean: float, square: float) -> Array:
    return (advantages - mean) / max(math.sqrt(max(square - mean**2, 0)), 1e-4)


class Surrogate:
    def __init__(self, model: ActorCritic, device: torch.device) -> None:
        self.model, self.options, self.device = model, model.settings, device
        self._precision = precision_for(self.options.precision, device)
        self._passes = self.new_passes()

    def new_passes(self) -> ByAutograd | ByHand:
        networks = self.model.net, self.model.critic
        return passes_through([net for net in networks if net is not None], self.model)

    def gradient(self, observations: Tensor, batch: Batch, rows: Array) -> tuple[Tensor, Curves]:
        """Of the loss on `rows`, in pieces that fit the cache. Also the last piece's curves."""
        fitting = _ROWS_AT_ONCE * torch.get_num_threads() if observations.is_cpu else math.inf
        gradients = []
        for piece in np.array_split(rows, max(round(len(rows) / fitting), 1)):
            with self._precision():
                found = self._passes.forward(self.model.inputs.forward(_pick(observations, piece)))
            slopes, of_std, curves = self._slopes(found, _rows_of(batch, piece), len(rows))
            gradients.append(self._with_std(self._passes.gradient(slopes), of_std))
        return sum(gradients[1:], gradients[0]), curves

    def gradient_after(
        self, made: Sequence[ByHand], found: Sequence[Array], batch: Batch, rows: Array
    ) -> tuple[Tensor, Curves]:
        """The same from passes already `made`, over equal shares of the batch, and what they
        `found`."""
        own = [outputs.take(rows, axis=0) for outputs in found]
        slopes, of_std, curves = self._slopes(own, _rows_of(batch, rows), len(rows))
        spread = [np.zeros_like(outputs) for outputs in found]
        for every, some in zip(spread, slopes, strict=True):
            every[rows] = some
        shares = zip(*(np.split(every, len(made)) for every in spread), strict=True)
        first, *later = map(ByHand.gradient, made, shares, strict=True)
        return self._with_std(sum(later, first), of_std), curves

    def _with_std(self, gradient: Tensor, of_std: Array) -> Tensor:
        if self.model.log_std.requires_grad:  # a module's own parameters come before its children's
            gradient[: self.model.actions.size] = torch.from_numpy(of_std)
        return gradient

    @np.errstate(all="ignore")  # a run that diverges is told so by its weights
    def _slopes(
        self, found: Sequence[Array], batch: Batch, count: int
    ) -> tuple[list[Array], Array, Curves]:
        """Of a mean over `count` rows, at what the networks `found` for some, and at `log_std`."""
        options, model, each = self.options, self.model, 1 / max(count, 1)
        outputs, *values = found
        policy = distribution_of(heads := model.heads(outputs), batch["actions"])
        log_ratio, advantage = policy.log_p - batch["log_p"], batch["advantages"]
        if isinstance(options, settings.PPO):
            # min(ratio × A, clip(ratio) × A) is ratio × A up to a cap, and flat beyond it.
            free, cap = np.exp(log_ratio) * advantage, advantage + options.clip * abs(advantage)
            gains, of_log_p = np.minimum(free, cap), np.where(free < cap, free, 0)
        else:
            gains, of_log_p = policy.log_p * advantage, advantage
        weights = batch.get("weights", np.ones(1, np.float32))
        of_entropy = -options.entropy * each * len(advantage)
        of_heads = policy.slopes(-each * weights * of_log_p, of_entropy)
        slopes = [model.output_slopes(heads, of_heads)]
        if values:
            errors = values[0] - batch["targets"][:, None]
            slopes.append(2 * options.value_weight * each * weights[:, None] * errors)

        @np.errstate(all="ignore")
        def curves() -> dict[str, float]:
            found = {"loss/policy": -gains, "policy/entropy": policy.entropies()}
            found["policy/kl"] = np.expm1(log_ratio) - log_ratio
            if values:
                found["loss/value"] = errors[:, 0] ** 2
            return {
                key: float(np.mean(weights * rows) / weights.mean()) for key, rows in found.items()
            }

        return slopes, of_heads[-1], curves


def _rows_of(batch: Batch, rows: Array) -> Batch:
    return {key: column.take(rows, axis=0) for key, column in batch.items()}


def _pick(column: Tensor, rows: Array) -> Tensor:
    """NumPy copies short rows several times faster than torch does."""
    if not column.is_cpu:
        return column.index_select(0, as_tensor(rows, column.device))
    return torch.from_numpy(bits_of(column).take(rows, axis=0)).view(column.dtype)
