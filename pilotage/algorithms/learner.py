"""An RLlib learner that takes arrays, with all its weights in one vector."""

import math
from typing import Any

import numpy as np
import torch
from ray.rllib.core import DEFAULT_MODULE_ID
from ray.rllib.core.learner.torch.torch_learner import TorchLearner
from torch import Tensor

from pilotage.algorithms.adam import Adam
from pilotage.algorithms.hardware import keep_freed_memory, precision_for, use_threads
from pilotage.algorithms.networks import Moments
from pilotage.algorithms.passes import learned_parts
from pilotage.ray_internals import OwnGradientExchange
from pilotage.recipe import seed_for
from pilotage.trainer import LearnerLostError
from pilotage_envs.batch import Array
from pilotage_envs.errors import InputError


def _on_cpu(tensors: dict[str, Tensor]) -> dict[str, Tensor]:
    """The process that saves a learner's state may have no GPU."""
    return {name: tensor.cpu() for name, tensor in tensors.items()}


def thinned(observations: Any) -> Any:
    """Enough of them for their moments."""
    most = min(max((1 << 22) // math.prod(observations.shape[1:]), 1), 4096)
    return observations[:: len(observations) // most * 2 + 1]


class ArrayLearner(OwnGradientExchange, TorchLearner):
    """A subclass turns a round's arrays into gradients, in `learn`."""

    def build(self) -> None:
        self.job = self.config.job
        self.settings = self.job.algo
        self.job.import_own_modules()
        use_threads(max(self.settings.threads, self._idle_cpus()))
        torch.manual_seed(seed_for("train", self.job.seed))  # the same weights on every learner
        keep_freed_memory()
        super().build()
        self.shares = max(self.config.num_learners, 1)
        self.rank = torch.distributed.get_rank() if self.shares > 1 else 0
        self.rng = np.random.default_rng(seed_for("train", self.job.seed, self.rank))
        self.precision = precision_for(self.settings.precision, self.device)

    def _idle_cpus(self) -> int:
        """Those of the workers that wait for this learner, if they can be on its machine."""
        return 0

    def configure_optimizers_for_module(self, module_id: str, config: Any = None) -> None:
        """Make the parameters views of one vector: clipping, exchange and Adam are a call each."""
        self.model = self.module[DEFAULT_MODULE_ID]
        parts = learned_parts(self.model)
        self._vector = torch.nn.utils.parameters_to_vector(parts).detach()
        torch.nn.utils.vector_to_parameters(self._vector, parts)
        self._adam = Adam(self._vector, self.settings.max_grad_norm)
        self._lr = self.settings.lr

    def learn(self, parts: list[dict[str, Array]], progress: float) -> dict[str, float]:
        """Learn from the runners' arrays, and return curves."""
        raise NotImplementedError

    def compute_loss_for_module(self, **_: Any) -> Tensor:
        raise NotImplementedError("This learner takes arrays, in `learn_round`.")

    def learn_round(
        self, parts: list[dict[str, Array]], progress: float
    ) -> tuple[dict[str, float], dict[str, Array]]:
        """`learn` at the scheduled rate. Returns curves and the new weights."""
        self._lr = self.settings.lr * (1 - progress * (1 - self.settings.lr_end))
        curves = self.learn(parts, progress)
        if not self._vector.isfinite().all():
            curves["diverged"] = 1.0
        return {**curves, "schedule/lr": self._lr}, self.weights()

    def weights(self) -> dict[str, Array]:
        state = self.model.state_dict()
        return {k: v.cpu().numpy().copy() for k, v in state.items() if not k.startswith("target.")}

    def descend(self, gradient: Tensor) -> None:
        """One step of Adam on `gradient`, averaged over the learners and clipped."""
        self._adam.descend(self.mean_over_learners(gradient), self._lr)

    def mean_over_learners(self, values: Tensor) -> Tensor:
        if self.shares > 1:
            try:
                torch.distributed.all_reduce(values)
            except RuntimeError as error:
                raise LearnerLostError from error
            values /= self.shares
        return values

    def moments_of(self, values: Tensor, weights: Tensor | None = None) -> Tensor:
        """The mean and the mean square along the first axis, over all learners. Any `weights`
        have a mean of 1."""
        values = values.double()
        weighed = values if weights is None else weights * values
        parts = (
            weighed.sum(0),
            (weighed * values).sum(0),
            values.new_full(values.shape[1:], len(values)),
        )
        sums = self.mean_over_learners(torch.stack(parts))
        return sums[:2] / sums[2]

    def track(self, moments: Moments, values: Tensor) -> None:
        moments.absorb(self.shares * self.settings.horizon, *self.moments_of(values))

    def track_inputs(self, observations: Tensor) -> None:
        if self.model.inputs.moments is not None:
            self.track(self.model.inputs.moments, self.model.inputs.raw(thinned(observations)))

    def snapshot(self) -> dict[str, Any]:
        """What learning needs to go on, as tensors and plain values: no pickled classes."""
        return {
            "model": _on_cpu(self.model.state_dict()),
            "adam": {0: _on_cpu(self._adam.state)},
            "seed": int(self.rng.bit_generator.state["state"]["state"] % 2**63),
        }

    def restore(self, snapshot: dict[str, Any]) -> None:
        """Take up a snapshot. Rates and other settings stay the job's."""
        try:
            self.model.load_state_dict(snapshot["model"])
        except RuntimeError:
            raise InputError(
                "The checkpoint does not fit: the environment's spaces or the network have changed."
                " Change them back, or start a new run."
            ) from None
        for name, saved in snapshot["adam"].get(0, {}).items():
            self._adam.state[name].copy_(saved)
        self.rng = np.random.default_rng([snapshot["seed"], self.rank])
