"""The loss of PPO, A2C and REINFORCE, and its gradient over rows of samples."""

import math
from typing import Any

import torch
from torch import Tensor

from pilotage.algorithms import settings
from pilotage.algorithms.hardware import precision_for
from pilotage.algorithms.learner import gradient_of
from pilotage.algorithms.modules import ActorCritic

Batch = dict[str, Tensor]
_ROWS_AT_ONCE = 4096


def standardised(advantages: Any, mean: float, square: float) -> Any:
    return (advantages - mean) / max(math.sqrt(max(square - mean**2, 0)), 1e-4)


class Surrogate:
    def __init__(self, model: ActorCritic, device: torch.device) -> None:
        self.model, self.options, self.device = model, model.settings, device
        self._precision = precision_for(self.options.precision, device)
        self._parts = [part for part in model.parameters() if part.requires_grad]

    def loss(self, batch: Batch) -> tuple[Tensor, dict[str, Tensor]]:
        """The loss of a minibatch, and what was seen on the way to it."""
        options, model, advantage = self.options, self.model, batch["advantages"]
        with self._precision():
            inputs = model.inputs.forward(batch["observations"])
            outputs = model.net.forward(inputs).float()
            values = None if model.critic is None else model.critic.forward(inputs).float()
        log_p = model.log_probability(outputs, batch["actions"])
        log_ratio = log_p - batch["log_p"]
        if isinstance(options, settings.PPO):
            # min(ratio × A, clip(ratio) × A) is ratio × A up to a cap, in half the operations.
            cap = advantage.add(advantage.abs(), alpha=options.clip)
            loss = cap.addcmul(log_ratio.exp(), advantage, value=-1).relu_().mean() - cap.mean()
        else:
            loss = -(log_p * advantage).mean()
        seen = {"loss/policy": loss, "outputs": outputs, "log_ratio": log_ratio}
        if values is not None:
            seen["loss/value"] = torch.nn.functional.mse_loss(values, batch["targets"][:, None])
            loss = loss.add(seen["loss/value"], alpha=options.value_weight)
        if options.entropy:
            loss = loss.sub(model.entropy(outputs), alpha=options.entropy)
        return loss, seen

    def gradient(self, batch: Batch, rows: Tensor) -> tuple[Tensor, dict[str, Tensor]]:
        """Of the loss on `rows`, in pieces that fit the cache. Also what the last piece saw."""
        on_cpu = self.device.type == "cpu"
        pieces = max(round(len(rows) / (_ROWS_AT_ONCE * torch.get_num_threads())), 1)
        gradient: Any = None
        for piece in rows.tensor_split(pieces if on_cpu else 1):
            loss, seen = self.loss({key: _pick(column, piece) for key, column in batch.items()})
            own = gradient_of(loss, self._parts)
            if len(piece) < len(rows):
                own *= len(piece) / len(rows)
            gradient = own if gradient is None else gradient.add_(own)
        return gradient, seen

    @torch.no_grad()
    def curves(self, seen: dict[str, Tensor]) -> dict[str, float]:
        log_ratio = seen.pop("log_ratio")
        seen["policy/kl"] = (log_ratio.expm1() - log_ratio).mean()
        seen["policy/entropy"] = self.model.entropy(seen.pop("outputs"))
        return {key: value.item() for key, value in seen.items()}


def _pick(column: Tensor, rows: Tensor) -> Tensor:
    """NumPy copies short rows several times faster than torch does."""
    if not column.is_cpu:
        return column.index_select(0, rows)
    picked = column.view(torch.int16) if column.dtype == torch.bfloat16 else column
    return torch.from_numpy(picked.numpy().take(rows.numpy(), axis=0)).view(column.dtype)
