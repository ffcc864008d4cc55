"""DQN: double, dueling and n-step, with the Huber loss."""

import copy
from concurrent.futures import Future
from typing import Any

import numpy as np
import torch
from torch import Tensor

from pilotage.algorithms.hardware import as_tensor, second_thread
from pilotage.algorithms.learner import ArrayLearner
from pilotage.algorithms.loop import ArrayAlgorithm
from pilotage.algorithms.modules import QNetwork
from pilotage.algorithms.passes import ByHand, passes_through
from pilotage.algorithms.replay import Replay, n_step_returns
from pilotage.algorithms.runner import ArrayRunner, Fragment, Order
from pilotage.startup import local_cpus
from pilotage_envs.batch import Array

_TARGETS_AT_ONCE = 1024
"""Few enough for their layers to stay in the cache."""
Lot = tuple[Tensor, Array, Array]
"""The inputs, actions and targets of some minibatches."""


class DQNRunner(ArrayRunner):
    def draw_noise(self, order: Order) -> Array:
        """A random action where one is to be taken, and -1 elsewhere."""
        self.epsilon = self.settings.epsilon.at(order.env_steps)
        shape = (self.settings.horizon, self.count)
        random = self.rng.integers(self.module.actions.size, size=shape)
        return np.where(self.rng.random(shape) < self.epsilon, random, -1)

    def explore(self, outputs: Array, noise: Array) -> Array:
        return np.where(noise < 0, outputs.argmax(axis=1), noise)

    def digest(self, fragment: Fragment) -> dict[str, Array]:
        options, observations = self.settings, fragment.observations
        rewards = fragment.rewards * np.float32(options.reward_scale)
        returns, discounts, ahead = n_step_returns(
            rewards, fragment.terminated, fragment.ended, options.gamma, options.n_step
        )
        columns = {
            "actions": fragment.actions,
            "returns": returns,
            "discounts": discounts,
            "ahead": ahead * fragment.valid * np.int32(self.count),
        }
        # The last observations get rows too, which are no transitions.
        rows = {k: np.append(v, np.zeros_like(v[0])) for k, v in columns.items()}
        flat = observations.reshape(-1, *observations.shape[2:])
        return {**rows, "observations": flat, "epsilon": np.array(self.epsilon)}


class DQNLearner(ArrayLearner):
    def build(self) -> None:
        super().build()
        self.replay = Replay(self.settings.replay_size // self.shares)
        self.rounds = self.updates = 0
        self._passes = passes_through([self.model.net], self.model)
        self._helper = second_thread() if self._gains_by_a_thread() else None
        self._coming: Future[Lot] | None = None
        self.model.target.eval()
        self._chooser = copy.deepcopy(self.model.target) if self._helper else self.model.net

    def _gains_by_a_thread(self) -> bool:
        """With a small network, one that has to share a worker's CPU loses more than it gains.

        Several learners must all decide alike, whatever their machines.
        """
        spare = not self.job.learners and local_cpus() > self.job.workers + 1
        return self.job.workers > 0 and (spare or not isinstance(self._passes, ByHand))

    def learn(self, parts: list[dict[str, Array]], progress: float) -> dict[str, float]:
        options = self.settings
        curves = {"schedule/epsilon": float(parts[0]["epsilon"])}
        for part in parts:
            self.replay.add({name: rows for name, rows in part.items() if name != "epsilon"})
        self.track_inputs(as_tensor(parts[0]["observations"], self.device))
        self.rounds += 1
        sampled = options.envs * options.horizon
        if self.rounds * sampled < options.warmup or not self.replay.columns["ahead"].any():
            return curves
        rate = options.replay_ratio * sampled / options.minibatch
        count = int(rate * self.rounds) - int(rate * (self.rounds - 1))
        size = max(options.minibatch // self.shares, 1)
        places = self.replay.draw(self.rng, count * size)
        while len(places):
            # The target network holds still for a while, so its part is done in large lots.
            due = options.target_every - self.updates % options.target_every
            fitting = max((1 << 19) // (size * self.replay.columns["observations"][0].size), 1)
            now, places = np.split(places, [min(due, fitting) * size])
            if lot := self._next_lot(self.replay.take(now)):
                curves |= self._learn_from(*lot, size)
            self.updates += len(now) // size
        return curves

    def _next_lot(self, rows: dict[str, Array]) -> Lot | None:
        """That of `rows`; or with a helper, which starts on those, that of the rows before."""
        model, ready = self.model, self._coming.result() if self._coming else None
        if self.updates % self.settings.target_every == 0:
            model.target.load_state_dict(model.net.state_dict())
        inputs, following = (
            model.inputs.forward(as_tensor(rows[key], self.device))
            for key in ("observations", "following")
        )

        @np.errstate(all="ignore")
        def lot() -> Lot:
            targets = rows["returns"] + rows["discounts"] * self._best_values(following)
            return inputs, rows["actions"], targets

        if not self._helper:
            return lot()
        self._chooser.load_state_dict(model.net.state_dict())
        self._coming = self._helper.submit(lot)
        return ready

    @np.errstate(all="ignore")  # a run that diverges is told so by its weights
    def _learn_from(
        self, inputs: Tensor, actions: Array, targets: Array, size: int
    ) -> dict[str, float]:
        """With the Huber loss, whose slope is the error, held within ±1."""
        each = np.arange(size)
        self.model.net.train()
        for x, taken, wanted in zip(
            inputs.split(size), actions.reshape(-1, size), targets.reshape(-1, size), strict=True
        ):
            with self.precision():
                (values,) = self._passes.forward(x)
            q, slopes = values[each, taken], np.zeros(values.shape, np.float32)
            slopes[each, taken] = held = np.minimum(np.maximum(q - wanted, -1), 1)
            self.descend(self._passes.gradient([slopes / size]))
        loss = held * (q - wanted - held / 2)
        return {"loss/q": float(loss.mean()), "policy/mean_q": float(q.mean())}

    @torch.no_grad()
    def _best_values(self, inputs: Tensor) -> Array:
        self._chooser.eval()
        found = []
        for x in inputs.split(_TARGETS_AT_ONCE if inputs.is_cpu else len(inputs)):
            with self.precision():
                values = self.model.target.forward(x).float()
                chooser = self._chooser.forward(x) if self.settings.double else values
            picks = chooser.float().numpy(force=True).argmax(axis=1)
            found.append(values.numpy(force=True)[np.arange(len(picks)), picks])
        return np.concatenate(found)

    def snapshot(self) -> dict[str, Any]:
        replay = {name: torch.from_numpy(rows) for name, rows in self.replay.oldest_first().items()}
        return {**super().snapshot(), "replay": replay, "counts": (self.rounds, self.updates)}

    def restore(self, snapshot: dict[str, Any]) -> None:
        if self._coming:
            self._coming.result()  # a thread may be reading the target network
        self._coming = None
        super().restore(snapshot)
        self.rounds, self.updates = snapshot["counts"]
        self.replay = Replay(self.replay.capacity)
        if snapshot["replay"]:
            self.replay.add({name: rows.numpy() for name, rows in snapshot["replay"].items()})


class DQN(ArrayAlgorithm):
    RUNNER, LEARNER, MODULE = DQNRunner, DQNLearner, QNetwork
    SAMPLES_AHEAD = True
