"""DQN: double, dueling and n-step, with the Huber loss."""

from typing import Any

import numpy as np
import torch
from torch import Tensor

from pilotage.algorithms.hardware import as_tensor
from pilotage.algorithms.learner import ArrayLearner, gradient_of
from pilotage.algorithms.loop import ArrayAlgorithm
from pilotage.algorithms.modules import QNetwork
from pilotage.algorithms.replay import Replay, n_step_returns
from pilotage.algorithms.runner import ArrayRunner, Fragment, Order
from pilotage_envs.batch import Array

_TARGETS_AT_ONCE = 1024
"""Few enough for their layers to stay in the cache."""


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

    def learn(self, parts: list[dict[str, Array]], progress: float) -> dict[str, float]:
        options, model = self.settings, self.model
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
            # The target network holds still for a while, so its part is done in large batches.
            due = options.target_every - self.updates % options.target_every
            fitting = max((1 << 19) // (size * self.replay.columns["observations"][0].size), 1)
            now, places = np.split(places, [min(due, fitting) * size])
            curves |= self._learn_from(self.replay.take(now), size)
            if self.updates % options.target_every == 0:
                model.target.load_state_dict(model.net.state_dict())
        return curves

    def _learn_from(self, rows: dict[str, Array], size: int) -> dict[str, float]:
        batch = {name: as_tensor(values, self.device) for name, values in rows.items()}
        columns = {
            "targets": self.targets(batch).split(size),
            "observations": batch["observations"].split(size),
            "actions": batch["actions"].split(size),
        }
        self.model.net.train()
        for minibatch in zip(*columns.values(), strict=True):
            loss, seen = self.loss(dict(zip(columns, minibatch, strict=True)))
            self.descend(gradient_of(self._parts, loss))
            self.updates += 1
        return {"loss/q": loss.item(), "policy/mean_q": seen["q"].mean().item()}

    def loss(self, batch: dict[str, Tensor]) -> tuple[Tensor, dict[str, Tensor]]:
        with self.precision():
            values = self.model.outputs(batch["observations"]).float()
        q = values.gather(1, batch["actions"][:, None])
        return torch.nn.functional.huber_loss(q, batch["targets"][:, None]), {"q": q}

    @torch.no_grad()
    def targets(self, batch: dict[str, Tensor]) -> Tensor:
        self.model.eval()
        rows = batch["following"]
        pieces = rows.split(_TARGETS_AT_ONCE if self.device.type == "cpu" else len(rows))
        return batch["returns"] + batch["discounts"] * torch.cat([*map(self._best, pieces)])

    def _best(self, observations: Tensor) -> Tensor:
        with self.precision():
            inputs = self.model.inputs.forward(observations)
            values = self.model.target.forward(inputs).float()
            chooser = self.model.net.forward(inputs) if self.settings.double else values
        return values.gather(1, chooser.argmax(dim=1, keepdim=True))[:, 0]

    def snapshot(self) -> dict[str, Any]:
        replay = {name: torch.from_numpy(rows) for name, rows in self.replay.oldest_first().items()}
        return {**super().snapshot(), "replay": replay, "counts": (self.rounds, self.updates)}

    def restore(self, snapshot: dict[str, Any]) -> None:
        super().restore(snapshot)
        self.rounds, self.updates = snapshot["counts"]
        self.replay = Replay(self.replay.capacity)
        if snapshot["replay"]:
            self.replay.add({name: rows.numpy() for name, rows in snapshot["replay"].items()})


class DQN(ArrayAlgorithm):
    RUNNER, LEARNER, MODULE = DQNRunner, DQNLearner, QNetwork
    SAMPLES_AHEAD = True
