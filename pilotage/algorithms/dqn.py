"""DQN: double, dueling and n-step, with the Huber loss."""

import copy
from concurrent.futures import Future
from typing import Any

import numpy as np
import torch
from torch import Tensor

from pilotage.algorithms.errands import Errand, Rest, Share
from pilotage.algorithms.hardware import CPU, as_tensor, precision_for, second_thread
from pilotage.algorithms.learner import ArrayLearner
from pilotage.algorithms.loop import ArrayAlgorithm
from pilotage.algorithms.modules import QNetwork
from pilotage.algorithms.passes import ByHand, passes_through
from pilotage.algorithms.q_targets import Appraiser, huber
from pilotage.algorithms.replay import Replay, n_step_returns
from pilotage.algorithms.runner import ArrayRunner, Fragment, Order
from pilotage_envs.batch import Array

Lot = tuple[Tensor, Array, Array]
"""The inputs, actions and targets of some minibatches."""
_NO_COLUMNS = ("epsilon", "lot", "rest_s")


def _targets(appraiser: Appraiser, model: QNetwork, rows: dict[str, Array]) -> Array:
    return appraiser.targets(rows, model.inputs.forward(as_tensor(rows["following"], CPU)))


class DQNRunner(ArrayRunner):
    def __init__(self, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self._rest = Rest()

    def sample(self, order: Order) -> tuple[dict[str, Any], dict[str, float]]:
        with self._rest:
            arrays, sums = super().sample(order)
            lot = order.errand and self._lot(order.errand)
        return {**arrays, "lot": lot, "rest_s": self._rest.seconds}, sums

    def _lot(self, errand: Errand) -> tuple[Array, Array, Array]:
        model = self.module
        self.load_weights(errand.weights)
        precision = precision_for(self.settings.precision, CPU)
        appraiser = Appraiser(model.target, model.net if self.settings.double else None, precision)
        targets = _targets(appraiser, model, errand.rest)
        return errand.observations, errand.actions, np.concatenate([errand.found, targets])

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
        options = self.settings
        self.replay = Replay(options.replay_size // self.shares)
        self.rounds = self.updates = 0
        self._passes = passes_through([self.model.net], self.model)
        self._size = max(options.minibatch // self.shares, 1)
        self._rate = options.replay_ratio * options.envs * options.horizon / options.minibatch
        """Minibatches in a round."""
        self._delegates = self._gains_by_the_worker()
        self._helper = second_thread() if self._gains_by_a_thread() else None
        self._coming: Future[Lot] | None = None
        self._errand: Errand | None = None
        self._rest, self._share = Rest(), Share()
        self.model.target.eval()
        self._chooser = copy.deepcopy(self.model.target) if self._helper else self.model.net
        chooser = self._chooser if options.double else None
        self._appraiser = Appraiser(self.model.target, chooser, self.precision)

    def _gains_by_the_worker(self) -> bool:
        """A lone worker may have time to spare. Its targets come two rounds late, which must be
        little in the target network's life, and cost the trip, which needs small inputs."""
        lone = (self.job.workers, self.job.learners) == (1, 0)
        patient = self.settings.target_every >= 4 * self._rate
        return lone and patient and isinstance(self._passes, ByHand)

    def _gains_by_a_thread(self) -> bool:
        """A small network's steps are too short to let go of the GIL."""
        return self.job.workers > 0 and not isinstance(self._passes, ByHand)

    def learn(self, parts: list[dict[str, Any]], progress: float) -> dict[str, float]:
        options = self.settings
        curves = {"schedule/epsilon": float(parts[0]["epsilon"])}
        for part in parts:
            self.replay.add({k: rows for k, rows in part.items() if k not in _NO_COLUMNS})
        self.track_inputs(as_tensor(parts[0]["observations"], self.device))
        self.rounds += 1
        sampled = self.rounds * options.envs * options.horizon
        if sampled < options.warmup or not self.replay.columns["ahead"].any():
            return curves
        count = int(self._rate * self.rounds) - int(self._rate * (self.rounds - 1))
        places = self.replay.draw(self.rng, count * self._size)
        if self._delegates:
            with self._rest:
                return curves | self._trade(places, parts[0]["lot"], parts[0]["rest_s"])
        return curves | self._learn_in_lots(places)

    def _learn_in_lots(self, places: Array) -> dict[str, float]:
        """The target network holds still for a while, so its part is done in large lots."""
        size, every, curves = self._size, self.settings.target_every, {}
        fitting = max((1 << 19) // (size * self.replay.columns["observations"][0].size), 1)
        while len(places):
            now, places = np.split(places, [min(every - self.updates % every, fitting) * size])
            if lot := self._next_lot(self.replay.take(now)):
                curves = self._learn_from(*lot, size)
            self.updates += len(now) // size
        return curves

    def _trade(
        self, places: Array, lot: tuple[Array, Array, Array] | None, workers_rest_s: float
    ) -> dict[str, float]:
        """Learn from a lot that the worker has returned, and set out the next for it."""
        model, curves, every = self.model, {}, self.settings.target_every
        if lot:
            inputs = model.inputs.forward(as_tensor(lot[0], self.device))
            curves = self._learn_from(inputs, *lot[1:], self._size)
        before, self.updates = self.updates, self.updates + len(places) // self._size
        if before // every < self.updates // every:
            model.target.load_state_dict(model.net.state_dict())
        if len(places):
            rows, state = self.replay.take(places), model.target.state_dict(prefix="target.")
            observations, actions = rows.pop("observations"), rows.pop("actions")
            count = self._share.rows(len(places), self._rest.seconds, workers_rest_s)
            own, rest = ({k: v[part] for k, v in rows.items()} for part in np.s_[:count, count:])
            found = _targets(self._appraiser, model, own)
            weights = {name: tensor.numpy() for name, tensor in state.items()}
            self._errand = Errand(observations, actions, found, rest, weights)
        return curves

    def take_errand(self) -> Errand | None:
        errand, self._errand = self._errand, None
        return errand

    def _next_lot(self, rows: dict[str, Array]) -> Lot | None:
        """That of `rows`; or with a helper, which starts on those, that of the rows before."""
        model, ready = self.model, self._coming.result() if self._coming else None
        if self.updates % self.settings.target_every == 0:
            model.target.load_state_dict(model.net.state_dict())
        inputs, following = (
            model.inputs.forward(as_tensor(rows[key], self.device))
            for key in ("observations", "following")
        )

        def lot() -> Lot:
            self._chooser.eval()
            return inputs, rows["actions"], self._appraiser.targets(rows, following)

        if not self._helper:
            return lot()
        self._chooser.load_state_dict(model.net.state_dict())
        self._coming = self._helper.submit(lot)
        return ready

    @np.errstate(all="ignore")  # a run that diverges is told so by its weights
    def _learn_from(
        self, inputs: Tensor, actions: Array, targets: Array, size: int
    ) -> dict[str, float]:
        self.model.net.train()
        for x, taken, wanted in zip(
            inputs.split(size), actions.reshape(-1, size), targets.reshape(-1, size), strict=True
        ):
            with self.precision():
                (values,) = self._passes.forward(x)
            slopes = np.zeros(values.shape, np.float32)
            loss, mean_q = huber(values, taken, wanted, slopes)
            self.descend(self._passes.gradient([slopes]))
        return {"loss/q": loss, "policy/mean_q": mean_q}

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

    def errand(self) -> Any:
        return None if self.config.num_learners else self.on_learners(DQNLearner.take_errand)
