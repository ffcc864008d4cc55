"""An RLlib env runner that steps a whole batch of environments and returns arrays."""

import functools
import traceback
from contextlib import nullcontext
from typing import Any, NamedTuple

import numpy as np
import ray
import torch
from ray.rllib.core import DEFAULT_MODULE_ID
from ray.rllib.env import INPUT_ENV_SINGLE_SPACES, INPUT_ENV_SPACES
from ray.rllib.env.env_runner import EnvRunner
from ray.rllib.utils.checkpoints import Checkpointable
from torch import Tensor

from pilotage.algorithms.episodes import EpisodeLog
from pilotage.algorithms.hardware import BFLOAT16, CPU, as_tensor, keep_freed_memory, use_threads
from pilotage.algorithms.pairs import FIRST, SECOND
from pilotage.environments import make_batch
from pilotage.randomness import seed_globals
from pilotage.recipe import seed_for
from pilotage_envs.batch import Array


class Order(NamedTuple):
    """All that a runner needs for a sample, so that one which was restarted needs nothing else."""

    weights: dict[str, Array]
    stage: int | None
    """Of the curriculum, if not the job's own."""
    env_steps: int
    """The run's steps so far."""
    errand: Any = None
    """Work that the learner leaves to the runner."""


class Fragment(NamedTuple):
    """`horizon` steps of every environment. Axes are (time, environment, ...)."""

    observations: Array
    """One more than the others in time."""
    outputs: Array
    actions: Array
    rewards: Array
    terminated: Array
    ended: Array
    valid: Array
    """False for the step after an end, which only restarts. Its observation is the final one."""


class ArrayRunner(EnvRunner, Checkpointable):
    """A subclass says how to explore, and what the learner needs from a `Fragment`."""

    env: Any

    def __init__(self, *, config: Any, **kwargs: Any) -> None:
        super().__init__(config=config, **kwargs)
        self.job = job = config.job
        self.settings = job.algo
        if self.worker_index:
            use_threads(1)
            keep_freed_memory()
            job.import_own_modules()
        shares = max(self.num_workers, 1)
        self.count = len(range(max(self.worker_index - 1, 0), self.settings.envs, shares))
        self.module = config.get_multi_rl_module_spec(spaces=self.get_spaces())[
            DEFAULT_MODULE_ID
        ].build()
        self.module.eval()
        self._stage: int | None = -1

    def rounds_observations(self) -> bool:
        """Whether to act on them, and pass them on, in bfloat16."""
        return False

    def pairs_up(self) -> bool:
        """Whether each fragment begins with every other environment a copy of the one before."""
        return False

    def outputs_at(self, t: int, observations: Tensor) -> Array:
        """The network's, at a step of the fragment."""
        return self.module.outputs(observations).float().numpy()

    def explore(self, outputs: Array, noise: Array) -> Array:
        raise NotImplementedError

    def draw_noise(self, order: Order) -> Array:
        """All of a fragment's randomness at once, with time on the first axis."""
        raise NotImplementedError

    def digest(self, fragment: Fragment) -> dict[str, Array]:
        raise NotImplementedError

    def _enter(self, order: Order) -> None:
        """Start afresh in the order's world, on a random stream that no other start has."""
        self.stop()
        keys = (self.job.seed, self.worker_index, order.env_steps)
        seed_globals(seed_for("train", *keys, 2))
        self.env = make_batch(self.config.env_spec, self.job.at_stage(order.stage), self.count)
        self.rng = np.random.default_rng(seed_for("train", *keys, 0))
        self._observations, _ = self.env.reset(seed=seed_for("train", *keys, 1))
        self._ended = np.zeros(self.count, bool)
        self._discounted = np.zeros(self.count, np.float32)
        self._stage, self._log = order.stage, EpisodeLog(self.count)

    def _pair_up(self) -> None:
        self.env.copy_episodes(FIRST, SECOND)
        self._log.copy_episodes(FIRST, SECOND)
        for state in (self._observations, self._ended, self._discounted):
            state[SECOND] = state[FIRST]

    @torch.inference_mode()
    def sample(self, order: Order) -> tuple[dict[str, Array], dict[str, float]]:
        """The learner's arrays, and sums for `episodes.summarise`."""
        if order.stage != self._stage:
            self._enter(order)
        if self.pairs_up():
            self._pair_up()
        self.load_weights(order.weights)
        horizon, first = self.settings.horizon, np.asarray(self._observations)
        floats = first.dtype.kind == "f"
        rounded = floats and self.rounds_observations()
        dtype = BFLOAT16 if rounded else np.float32 if floats else first.dtype
        observations = np.empty((horizon + 1, *first.shape), dtype)
        rewards = np.empty((horizon, self.count), np.float32)
        terminated, ended = np.empty((2, horizon + 1, self.count), bool)
        inputs, outputs, actions = as_tensor(observations, CPU), [], []

        def keep(t: int, seen: Array) -> None:
            if rounded:
                inputs[t] = torch.from_numpy(np.require(seen, np.float32, ("C", "W")))
            else:
                observations[t] = seen

        keep(0, first)
        ended[0] = self._ended
        for t, noise in enumerate(self.draw_noise(order)):
            with torch.autocast("cpu", torch.bfloat16) if rounded else nullcontext():
                outputs.append(self.outputs_at(t, inputs[t]))
            actions.append(self.explore(outputs[t], noise))
            step = self.env.step(self.module.actions(actions[t]))
            self._observations, rewards[t], terminated[t], truncated, info = step
            keep(t + 1, self._observations)
            np.logical_or(terminated[t], truncated, out=ended[t + 1])
            self._log.record(info, ended[t + 1])
        self._ended = ended[-1]
        ends = terminated[:-1], ended[1:], ~ended[:-1]
        fragment = Fragment(observations, np.stack(outputs), np.stack(actions), rewards, *ends)
        sums = self._log.close(rewards, fragment.ended, fragment.valid)
        return self.digest(fragment), sums

    def sample_or_error(self, order: Order) -> Any:
        """RLlib would take an error in the environment for a lost worker, and try for ever."""
        try:
            arrays, sums = self.sample(order)
            # Remote learners fetch their samples directly, and not by way of the driver.
            return ray.put(arrays) if self.job.learners else arrays, sums
        except (Exception, SystemExit) as error:
            error.add_note(traceback.format_exc())
            return error

    def get_spaces(self) -> dict[str, Any]:
        spaces = self.config.observation_space, self.config.action_space
        return dict.fromkeys((INPUT_ENV_SPACES, INPUT_ENV_SINGLE_SPACES, DEFAULT_MODULE_ID), spaces)

    def get_state(self, components: Any = None, **kwargs: Any) -> dict[str, Any]:
        return {}

    def set_state(self, state: dict[str, Any]) -> None:
        """There is nothing to take up: each order brings the weights."""

    def load_weights(self, weights: dict[str, Array]) -> None:
        for name, array in weights.items():
            self._tensors[name][...] = array

    @functools.cached_property
    def _tensors(self) -> dict[str, Array]:
        return {name: tensor.numpy() for name, tensor in self.module.state_dict().items()}

    def get_ctor_args_and_kwargs(self) -> tuple[tuple[()], dict[str, Any]]:
        return (), {"config": self.config}

    def assert_healthy(self) -> None:
        assert self.module is not None

    def stop(self) -> None:
        if self.env is not None:
            self.env.close()
            self.env = None
