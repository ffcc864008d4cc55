"""PPO, A2C and REINFORCE: one loop, which differs in its advantages and its surrogate."""

import functools
import math
from typing import Any

import numpy as np
import torch
from torch import Tensor

from pilotage.algorithms import settings
from pilotage.algorithms.distributions import distribution_of
from pilotage.algorithms.hardware import CPU, as_tensor, is_low, precision_for
from pilotage.algorithms.learner import ArrayLearner, thinned
from pilotage.algorithms.loop import ArrayAlgorithm
from pilotage.algorithms.modules import ActorCritic
from pilotage.algorithms.pairs import FIRST, SECOND, contrasted
from pilotage.algorithms.passes import ByHand
from pilotage.algorithms.runner import ArrayRunner, Fragment, Order
from pilotage.algorithms.sifting import sift
from pilotage.algorithms.surrogate import Batch, Surrogate, standardised
from pilotage.algorithms.symmetry import Twins, fold_networks, mirror_of
from pilotage.job import Job
from pilotage.startup import local_cpus
from pilotage_envs.batch import Array

_VALUES_AT_ONCE = 1 << 18
"""Numbers of input to a pass of the critic, few enough to stay in the cache."""
_MOST_STEPS_KEPT = 32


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

    def __init__(self, **options: Any) -> None:
        super().__init__(**options)
        fold_networks(self.job, self.module)

    def pairs_up(self) -> bool:
        able = hasattr(self.env, "copy_episodes") and not self.module.actions.discrete
        return able and getattr(self.settings, "pairs", False)

    def rounds_observations(self) -> bool:
        """The learner would round them first thing, so half the bytes will do."""
        return self.module.inputs.direct and is_low(self.settings.precision, CPU)

    def draw_noise(self, order: Order) -> Array:
        shape = (self.settings.horizon, self.count, self.module.actions.size)
        if self.module.actions.discrete:
            return self.rng.gumbel(size=shape)
        noise = self.rng.standard_normal(shape, np.float32)
        if self.pairs_up():
            noise[:, SECOND] = -noise[:, FIRST]
        return noise if self.module.state_std else noise * self.module.log_std.exp().numpy()

    def explore(self, outputs: Array, noise: Array) -> Array:
        if self.module.actions.discrete:
            return (outputs + noise).argmax(axis=1)
        if not self.module.state_std:
            return outputs + noise
        means, log_std = self.module.heads(outputs)
        return means + np.exp(log_std) * noise

    def digest(self, fragment: Fragment) -> dict[str, Array]:
        module, gamma, valid = self.module, self.settings.gamma, fragment.valid
        rewards, returns = self._scaled(fragment)
        if module.critic is None:
            values, lam = np.zeros(fragment.observations.shape[:2], np.float32), 1.0
            valid = valid & np.logical_or.accumulate(fragment.ended[::-1])[::-1]
        else:
            values, lam = self._values(fragment.observations), self.settings.gae_lambda
        estimates = advantages(rewards, values, fragment.terminated, fragment.ended, gamma, lam)
        columns = {
            "observations": fragment.observations[:-1],
            "outputs": fragment.outputs,
            "actions": fragment.actions,
            "advantages": contrasted(estimates, valid) if self.pairs_up() else estimates,
            "targets": estimates + values[:-1],
            "valid": valid,
        }
        part = self._sifted({key: a.reshape(-1, *a.shape[2:]) for key, a in columns.items()})
        policy = distribution_of(module.heads(part.pop("outputs")), part["actions"])
        return {**part, "log_p": policy.log_p, "returns": returns.ravel()}

    def _sifted(self, part: dict[str, Array]) -> dict[str, Array]:
        share = getattr(self.settings, "keep", 1)
        if share == 1:
            return part
        rows = np.flatnonzero(part["valid"] | ~part["valid"].any())
        count = math.ceil(share * len(part["valid"]))
        kept, weights = sift(part["advantages"][rows], count, self.rng)
        return {key: a.take(rows[kept], axis=0) for key, a in part.items()} | {"weights": weights}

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
        rows = as_tensor(observations, CPU).flatten(0, 1)
        chunks = rows.split(max(_VALUES_AT_ONCE // rows[0].numel(), 1))
        with precision_for(self.settings.precision, rows.device)():
            values = [self.module.critic.forward(self.module.inputs.forward(x)) for x in chunks]
        return torch.cat(values).float().numpy().reshape(observations.shape[:2])


def _joined(parts: list[dict[str, Array]], key: str) -> Array:
    return np.concatenate([part[key] for part in parts])


class OnPolicyLearner(ArrayLearner):
    def build(self) -> None:
        super().build()
        fold_networks(self.job, self.model)
        self.surrogate = Surrogate(self.model, self.device)
        mirror = mirror_of(self.job, self.model)
        self._twins = Twins(self.model, mirror, self.device) if mirror else None
        if self._twins:
            self._twins.tie(self._vector)

    def descend(self, gradient: Tensor) -> None:
        super().descend(self._twins.mean(gradient) if self._twins else gradient)

    def _idle_cpus(self) -> int:
        waiting = not self.config.algo_class.samples_ahead(self.job)
        return min(self.job.workers, local_cpus()) if waiting and not self.job.learners else 0

    def learn(self, parts: list[dict[str, Any]], progress: float) -> dict[str, float]:
        options, model = self.settings, self.model
        rows = np.flatnonzero(_joined(parts, "valid"))
        counts = torch.tensor([float(len(rows)), float(len(rows) == 0)], device=self.device)
        usual, empty = self.mean_over_learners(counts).tolist()
        if empty:
            return {}
        batch = {
            key: _joined(parts, key)
            for key in parts[0].keys() - {"observations", "valid", "curves"}
        }
        pieces = [as_tensor(part["observations"], self.device) for part in parts]
        observations = torch.cat(pieces) if pieces[1:] else pieces[0]
        returns = batch.pop("returns")
        if "gradient" in batch:
            self.descend(torch.from_numpy(batch["gradient"].sum(axis=0) / usual))
            curves = next(part["curves"] for part in parts if part["curves"])
        else:
            curves = self._pass_over(observations, batch, rows, usual)
        self.track_inputs(observations)
        if options.normalise_rewards:
            self.track(model.returns, as_tensor(returns, self.device))
        if options.action_std_end is not None:
            std = options.action_std + progress * (options.action_std_end - options.action_std)
            model.log_std.fill_(math.log(std))
        return curves

    def _pass_over(
        self, observations: Tensor, batch: Batch, rows: Array, usual: float
    ) -> dict[str, float]:
        """A learner counts by its `rows` over the `usual` number."""
        options, epochs, minibatches = self.settings, 1, 1
        if options.normalise_advantages:
            columns = (batch[key][rows] for key in ("advantages", "weights") if key in batch)
            moments = self.moments_of(*(as_tensor(one, self.device) for one in columns)).tolist()
            batch["advantages"] = standardised(batch["advantages"], *moments)
        if isinstance(options, settings.PPO):
            epochs = options.epochs
            minibatches = max(round(options.envs * options.horizon / options.minibatch), 1)
        for _ in range(epochs):
            order = self.rng.permutation(rows) if minibatches > 1 else rows
            for picked in np.array_split(order, min(minibatches, math.ceil(usual / 2))):
                gradient, curves = self.surrogate.gradient(observations, batch, picked)
                self.descend(gradient if self.shares == 1 else gradient * (len(rows) / usual))
        return curves()


class GradientRunner(OnPolicyRunner):
    """A2C's one gradient is a sum over the samples, so workers that would wait share that work."""

    @functools.cached_property
    def _surrogate(self) -> Surrogate:
        return Surrogate(self.module, CPU)

    @functools.cached_property
    def _passes(self) -> list[Any]:
        """One for each step, if those made to act are kept for the values and the gradient."""
        if not _workers_take_gradients(self.job) or self.settings.horizon > _MOST_STEPS_KEPT:
            return []
        passes = [self._surrogate.new_passes() for _ in range(self.settings.horizon)]
        return passes if isinstance(passes[0], ByHand) else []

    def outputs_at(self, t: int, observations: Tensor) -> Array:
        if not self._passes:
            return super().outputs_at(t, observations)
        if t == 0:
            self._found: list[list[Array]] = []
        self._found.append(self._passes[t].forward(self.module.inputs.forward(observations)))
        return self._found[t][0]

    def _values(self, observations: Array) -> Array:
        if not self._passes:
            return super()._values(observations)
        kept = [values.T for _, values in self._found]
        return np.concatenate([*kept, super()._values(observations[-1:])])

    def digest(self, fragment: Fragment) -> dict[str, Any]:
        part = super().digest(fragment)
        if not _workers_take_gradients(self.job):
            return part
        kept = {key: part.pop(key) for key in ("valid", "returns")}
        rows, observations = kept["valid"].nonzero()[0], part.pop("observations")
        if self.settings.normalise_advantages and len(rows):
            own = part["advantages"][rows].astype(float)
            part["advantages"] = standardised(
                part["advantages"], own.mean().item(), (own @ own).item() / len(own)
            )
        if self._passes:
            found = [np.concatenate(own) for own in zip(*self._found, strict=True)]
            mean, curves = self._surrogate.gradient_after(self._passes, found, part, rows)
        else:
            with torch.inference_mode(False), torch.enable_grad():
                mean, curves = self._surrogate.gradient(as_tensor(observations, CPU), part, rows)
        return {
            **kept,
            "observations": thinned(observations)[: None if self.module.inputs.moments else 0],
            "gradient": len(rows) * mean[None].numpy(),
            "curves": curves() if len(rows) else {},
        }


def _workers_take_gradients(job: Job) -> bool:
    """A user's network may keep statistics as it learns, and only the learner's are saved."""
    own = job.algo.network or job.algo.value_network
    return job.workers > 1 and not (job.gpus or own) and job.algo.threads == 1


class A2C(ArrayAlgorithm):
    """A2C, and REINFORCE when given its settings."""

    RUNNER, LEARNER, MODULE = GradientRunner, OnPolicyLearner, ActorCritic

    @classmethod
    def samples_ahead(cls, job: Job) -> bool:
        """A worker's gradient is at the weights that sampled, so it is only late, and by a tenth as
        long as Adam's momentum keeps it. The learner's would be at others, and so be wrong."""
        return _workers_take_gradients(job)


class PPO(ArrayAlgorithm):
    """Its ratio is to the policy that really sampled, so that may be a round old."""

    RUNNER, LEARNER, MODULE = OnPolicyRunner, OnPolicyLearner, ActorCritic
