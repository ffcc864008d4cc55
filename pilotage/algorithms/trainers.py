"""The fast algorithms as the service sees them. Torch and RLlib load only when one is built."""

import functools
import math
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np
import psutil
from gymnasium import spaces

from pilotage.algorithms import settings
from pilotage.environments import some_observations, spaces_of
from pilotage.job import Job
from pilotage.registry import find
from pilotage.trainer import Trainer
from pilotage_envs.batch import Array
from pilotage_envs.errors import InputError

if TYPE_CHECKING:
    import onnx

_OBSERVATIONS = (spaces.Box, spaces.Discrete, spaces.MultiBinary, spaces.MultiDiscrete)


def _has_users_network(job: Job) -> bool:
    return not (job.algo.network or "pilotage.").startswith("pilotage.")


class ArrayTrainer(Trainer):
    ALGORITHM: ClassVar[str]
    PRELOAD = ("pilotage.algorithms.preload",)
    ACTIONS: ClassVar[tuple[type, ...]] = (spaces.Box, spaces.Discrete)

    def __init__(self, job: Job) -> None:
        super().__init__(job)
        from pilotage.ray_internals import build_algorithm

        config = find(self.ALGORITHM).get_default_config().for_job(job, *spaces_of(job))
        self.algorithm = build_algorithm(config)
        self.algorithm.rounds = self._rounds()

    def _rounds(self) -> int:
        """Enough rounds in a step for RLlib's bookkeeping not to show."""
        return min(max(32_768 // (self.job.algo.envs * self.job.algo.horizon), 1), 8)

    @classmethod
    def default_workers(cls, settings: Any, cpus: int) -> int:
        return min(cpus - 1, 4, settings.envs)

    @classmethod
    def needs_ray(cls, job: Job) -> bool:
        return job.workers + job.learners + job.gpus > 0  # RLlib asks Ray which GPU to use

    @classmethod
    def check(cls, job: Job) -> None:
        observation, action = spaces_of(job)
        name, options = job.recipe.name, job.algo
        if not isinstance(observation, _OBSERVATIONS):
            raise InputError(
                f"{name} has {type(observation).__name__} observations."
                " Wrap it in gymnasium.wrappers.FlattenObservation."
            )
        if not isinstance(action, cls.ACTIONS):
            kinds = " or ".join(kind.__name__ for kind in cls.ACTIONS)
            raise InputError(f"{job.algo_name} needs {kinds} actions, and {name} has {action}.")
        if job.workers > options.envs:
            raise InputError(f"{job.workers} workers need algo.envs of at least {job.workers}.")
        if job.learners > 1 and (job.workers % job.learners or not job.workers):
            raise InputError("--workers must be a multiple of --learners, and not zero.")
        rows = options.envs * options.horizon + getattr(options, "replay_size", 0)
        itemsize = min(getattr(observation.dtype, "itemsize", 4), 4)
        size = rows * math.prod(observation.shape or ()) * itemsize
        if size > psutil.virtual_memory().total / 2:
            raise InputError(
                f"The samples would take {size / 1e9:,.0f} GB, over half of this machine's memory."
                " Lower algo.envs, algo.horizon or algo.replay_size."
            )
        for name in filter(None, (options.network, getattr(options, "value_network", None))):
            find(name, job.folder)
        if _has_users_network(job):
            from pilotage.algorithms.own_network import check_network

            check_network(find(cls.ALGORITHM).MODULE, job, observation, action)

    def step(self) -> dict[str, float]:
        self.algorithm.progress = self.progress
        self.algorithm.train()
        return self.algorithm.curves

    def set_world(self, world: Any) -> None:
        self.algorithm.stage = world.stage

    def graph(self) -> onnx.GraphProto:
        import torch

        from pilotage.algorithms.tracing import trace

        runner = self.algorithm.env_runner  # on the CPU, and idle between steps
        runner.load_weights(self.algorithm.weights)
        module = runner.module
        return trace(
            module,
            lambda observations: module.actions.greedy(module.outputs(observations)),
            torch.from_numpy(self._example),
            getattr(module.net, "DYNAMIC_AXES", ()),
        )

    @functools.cached_property
    def _example(self) -> Array:
        """Real observations for a user's network, which may branch on them."""
        if _has_users_network(self.job):
            return some_observations(self.job)
        return np.zeros((2, *self.algorithm.config.observation_space.shape), np.float32)

    def save(self, folder: Path) -> None:
        import torch

        snapshot = self.algorithm.on_learners(lambda learner: learner.snapshot())
        with (folder / "learner.pt").open("wb") as file:
            torch.save({"learner": snapshot, "env_steps": self.algorithm.env_steps}, file)

    def load(self, folder: Path) -> None:
        import torch

        with (folder / "learner.pt").open("rb") as file:
            try:
                saved = torch.load(file, map_location="cpu", weights_only=True)
            except Exception as error:  # torch's errors have no narrower common base
                raise InputError(f"{file.name} is damaged. Copy it again.") from error
        algorithm = self.algorithm
        algorithm.on_learners(lambda learner: learner.restore(saved["learner"]))
        algorithm.weights = algorithm.on_learners(lambda learner: learner.weights())
        algorithm.env_steps = saved["env_steps"]

    def close(self) -> None:
        self.algorithm.stop()


class PPOTrainer(ArrayTrainer):
    SETTINGS = settings.PPO
    ALGORITHM = "pilotage.algorithms.on_policy:PPO"

    def _rounds(self) -> int:
        return min(super()._rounds(), 2)


class A2CTrainer(ArrayTrainer):
    SETTINGS: ClassVar[Any] = settings.A2C
    ALGORITHM = "pilotage.algorithms.on_policy:A2C"

    @classmethod
    def default_workers(cls, settings: Any, cpus: int) -> int:
        # Sampling and learning take turns, so every CPU can sample, if the batch is worth the trip.
        workers = min(cpus, settings.envs // 256, 4)
        return workers if workers > 1 else 0


class ReinforceTrainer(A2CTrainer):
    SETTINGS = settings.Reinforce

    def _rounds(self) -> int:
        return 1


class DQNTrainer(ArrayTrainer):
    SETTINGS = settings.DQN
    ALGORITHM = "pilotage.algorithms.dqn:DQN"
    ACTIONS = (spaces.Discrete,)

    def _rounds(self) -> int:
        options = self.job.algo
        learned = options.replay_ratio * options.envs * options.horizon
        return min(max(int(16_384 / learned), 1), 8)

    @classmethod
    def default_workers(cls, settings: Any, cpus: int) -> int:
        return min(cpus - 1, 1)
