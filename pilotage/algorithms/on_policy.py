"""PPO, A2C and REINFORCE: one loop, which differs in its advantages and its surrogate."""

import math
from typing import Any

import numpy as np
import torch
from torch import Tensor

from pilotage.algorithms import settings
from pilotage.algorithms.hardware import as_tensor, precision_for
from pilotage.algorithms.learner import ArrayLearner
from pilotage.algorithms.loop import ArrayAlgorithm
from pilotage.algorithms.modules import ActorCritic
from pilotage.algorithms.runner import ArrayRunner, Fragment, Order
from pilotage_envs.batch import Array

_ROWS_AT_ONCE = 4096
_VALUES_AT_ONCE = 1 << 18
"""Numbers of input to a pass of the critic, few enough to stay in the cache."""


def advantages(
    rewards: Array, values: Array, terminated: Array, ended: Array, gamma: float, lam: float
) -> Array:
    """Generalised advantage estimates along the first axis, where `values` is one longer.

    An episode that timed out has its final observation next, so its value is bootstrapped.
    """
    estimates = rewards + gamma * values[1:] * ~terminated - values[:-1]
    carried = np.float32(gamma * lam) * ~ended
    for t in range(len(estimates) - 2, -1, -1):
        estimates[t] += carried[t] * estimates[t + 1]
    return estimates


class OnPolicyRunner(ArrayRunner):
    """Also works out values and advantages, to take that load off the learner."""

    _discounted: Array | float = 0.0

    def draw_noise(self, order: Order) -> Array:
        shape = (self.settings.horizon, self.count, self.module.actions.size)
        if self.module.actions.discrete:
            return self.rng.gumbel(size=shape)
        return self.rng.standard_normal(shape, np.float32)

    def explore(self, outputs: Array, noise: Array) -> Array:
        if self.module.actions.discrete:
            return (outputs + noise).argmax(axis=1)
        means, log_std = self.module.gaussian(torch.from_numpy(outputs))
        return means.numpy() + np.exp(log_std.numpy(force=True)) * noise

    def digest(self, fragment: Fragment) -> dict[str, Array]:
        module, gamma, valid = self.module, self.settings.gamma, fragment.valid
        rewards, returns = self._scaled(fragment)
        if module.critic is None:
            values, lam = np.zeros(fragment.observations.shape[:2], np.float32), 1.0
            valid = valid & np.logical_or.accumulate(fragment.ended[::-1])[::-1]
        else:
            values, lam = self._values(fragment.observations), self.settings.gae_lambda
        estimates = advantages(rewards, values, fragment.terminated, fragment.ended, gamma, lam)
        outputs, actions, observations = (
            array.reshape(-1, *array.shape[2:])
            for array in (fragment.outputs, fragment.actions, fragment.observations[:-1])
        )
        log_p = module.log_probability(torch.from_numpy(outputs), torch.from_numpy(actions))
        return {
            "observations": observations,
            "actions": actions,
            "log_p": log_p.numpy(),
            "advantages": estimates.ravel(),
            "targets": (estimates + values[:-1]).ravel(),
            "returns": returns.ravel(),
            "valid": valid.ravel(),
        }

    def _scaled(self, fragment: Fragment) -> tuple[Array, Array]:
        """The rewards to learn from, and the discounted sums whose deviation scales them."""
        rewards = fragment.rewards * np.float32(self.settings.reward_scale)
        if not self.settings.normalise_rewards:
            return rewards, rewards
        returns, kept = np.empty_like(rewards), self.settings.gamma * fragment.valid
        for t in range(len(rewards)):
            self._discounted = returns[t] = kept[t] * self._discounted + rewards[t]
        known = self.module.returns
        variance = float(known.variance if known.count else returns.var() + returns.mean() ** 2)
        return (rewards / np.float32(math.sqrt(variance + 1e-8))).clip(-10, 10), returns

    def _values(self, observations: Array) -> Array:
        rows = torch.from_numpy(observations).flatten(0, 1)
        chunks = rows.split(max(_VALUES_AT_ONCE // rows[0].numel(), 1))
        with precision_for(self.settings.precision, rows.device)():
            values = [self.module.critic.forward(self.module.inputs.forward(x)) for x in chunks]
        return torch.cat(values).float().numpy().reshape(observations.shape[:2])


class OnPolicyLearner(ArrayLearner):
    def learn(self, parts: list[dict[str, Array]], progress: float) -> dict[str, float]:
        options, model = self.settings, self.model
        rows = np.flatnonzero(np.concatenate([part["valid"] for part in parts]))
        counts = torch.tensor([float(len(rows)), float(len(rows) == 0)], device=self.device)
        usual, empty = self.mean_over_learners(counts).tolist()
        if empty:
            return {}
        batch = {}
        for key in parts[0].keys() - {"valid"}:  # joined on the device, to copy them only once
            pieces = [as_tensor(part[key], self.device) for part in parts]
            batch[key] = torch.cat(pieces) if pieces[1:] else pieces[0]
        with self.precision():  # half the bytes to pick minibatches from
            batch["observations"] = model.inputs.compact(batch["observations"])
        returns = batch.pop("returns")
        if options.normalise_advantages:
            mean, square = self.moments_of(batch["advantages"][rows]).tolist()
            deviation = math.sqrt(max(square - mean**2, 0))
            batch["advantages"] = (batch["advantages"] - mean) / max(deviation, 1e-4)
        epochs, minibatches = 1, 1
        if isinstance(options, settings.PPO):
            epochs = options.epochs
            minibatches = max(round(options.envs * options.horizon / options.minibatch), 1)
        for _ in range(epochs):
            order = as_tensor(self.rng.permutation(rows) if minibatches > 1 else rows, self.device)
            for picked in order.tensor_split(min(minibatches, math.ceil(usual / 2))):
                curves = self._learn_from(batch, picked, len(rows) / usual)
        self.track_inputs(batch["observations"])
        if options.normalise_rewards:
            self.track(model.returns, returns)
        if options.action_std_end is not None:
            std = options.action_std + progress * (options.action_std_end - options.action_std)
            model.log_std.fill_(math.log(std))
        return self._curves(curves)

    def _learn_from(
        self, batch: dict[str, Tensor], rows: Tensor, weight: float
    ) -> dict[str, Tensor]:
        """One step on `rows`, in pieces that fit the cache. A learner counts by `weight`."""
        fitting = (
            _ROWS_AT_ONCE * torch.get_num_threads() if self.device.type == "cpu" else len(rows)
        )
        gradient: Any = 0
        for piece in rows.tensor_split(max(round(len(rows) / fitting), 1)):
            loss, seen = self.loss({k: v.index_select(0, piece) for k, v in batch.items()})
            gradient += self.gradient_of(loss * (weight * len(piece) / max(len(rows), 1)))
        self.descend(gradient)
        return seen

    def loss(self, batch: dict[str, Tensor]) -> tuple[Tensor, dict[str, Tensor]]:
        options, model, advantage = self.settings, self.model, batch["advantages"]
        with self.precision():
            inputs = model.inputs.forward(batch["observations"])
            outputs = model.net.forward(inputs).float()
            values = None if model.critic is None else model.critic.forward(inputs).float()[:, 0]
        log_p = model.log_probability(outputs, batch["actions"])
        log_ratio = log_p - batch["log_p"]
        if isinstance(options, settings.PPO):
            ratio = log_ratio.exp()
            clipped = ratio.clamp(1 - options.clip, 1 + options.clip)
            loss = -torch.minimum(ratio * advantage, clipped * advantage).mean()
        else:
            loss = -(log_p * advantage).mean()
        seen = {"loss/policy": loss, "outputs": outputs, "log_ratio": log_ratio}
        if values is not None:
            seen["loss/value"] = torch.nn.functional.mse_loss(values, batch["targets"])
            loss = loss + options.value_weight * seen["loss/value"]
        if options.entropy:
            loss = loss - options.entropy * model.entropy(outputs)
        return loss, seen

    @torch.no_grad()
    def _curves(self, seen: dict[str, Tensor]) -> dict[str, float]:
        log_ratio = seen.pop("log_ratio")
        seen["policy/kl"] = (log_ratio.expm1() - log_ratio).mean()
        seen["policy/entropy"] = self.model.entropy(seen.pop("outputs"))
        return {key: value.item() for key, value in seen.items()}


class A2C(ArrayAlgorithm):
    """A2C, and REINFORCE when given its settings."""

    RUNNER, LEARNER, MODULE = OnPolicyRunner, OnPolicyLearner, ActorCritic
    SAMPLES_AHEAD = False


class PPO(A2C):
    SAMPLES_AHEAD = True  # the ratio is to the policy that really sampled, so it stays right
