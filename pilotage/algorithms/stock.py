"""RLlib's own SAC, APPO and IMPALA, on its own runners."""

import importlib
import pickle
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from gymnasium import spaces
from pydantic import Field

from pilotage.environments import spaces_of
from pilotage.job import Job
from pilotage.recipe import seed_for
from pilotage.trainer import Trainer
from pilotage_envs.errors import InputError
from pilotage_envs.settings import Settings, unknown

if TYPE_CHECKING:
    import onnx


class Stock(Settings):
    rllib: dict[str, Any] = Field(default_factory=dict)
    """Any attribute of the algorithm's RLlib config, such as `algo.rllib.gamma`."""


def _config_for(job: Job) -> Any:
    from pilotage.ray_internals import quieten_rllib

    package = importlib.import_module(f"ray.rllib.algorithms.{job.algo_name}")
    quieten_rllib()
    config = getattr(package, f"{job.algo_name.upper()}Config")()
    known = [key for key in vars(config) if not key.startswith("_")]
    for key in job.algo.rllib:
        if key not in known and not hasattr(config, key):
            raise unknown("setting", f"algo.rllib.{key}", [f"algo.rllib.{name}" for name in known])
    return config


def _with_own_settings(config: Any, job: Job) -> Any:
    own = dict(job.algo.rllib)
    if "model_config" in own:  # an attribute that cannot be set
        config.rl_module(model_config=own.pop("model_config"))
    return config.update_from_dict(own)


class StockTrainer(Trainer):
    SETTINGS = Stock

    def __init__(self, job: Job) -> None:
        super().__init__(job)
        import gymnasium
        import torch
        from gymnasium.wrappers import DtypeObservation, TransformAction
        from ray import tune

        from pilotage.algorithms.modules import ActionMap
        from pilotage.ray_internals import build_algorithm

        torch.set_num_threads(1)
        spec = job.env_spec()

        def make(keywords: dict[str, Any]) -> Any:
            job.import_own_modules()
            env: Any = DtypeObservation(gymnasium.make(spec, **keywords), np.float32)
            actions = ActionMap(env.action_space)
            return TransformAction(env, lambda own: actions(np.array([own]))[0], actions.source)

        name = f"pilotage-{job.recipe.name}"
        tune.register_env(name, make)
        config = _config_for(job).environment(name, env_config=job.world.model_dump())
        config.env_runners(num_env_runners=job.workers)
        config.learners(num_learners=job.learners, num_gpus_per_learner=job.gpus)
        config.reporting(min_time_s_per_iteration=1)
        config.debugging(seed=seed_for("train", job.seed) % 2**31)
        self.algorithm = build_algorithm(_with_own_settings(config, job))
        self._steps, self._actions = 0, ActionMap(spaces_of(job)[1])

    @classmethod
    def default_workers(cls, settings: Any, cpus: int) -> int:
        return min(cpus - 1, 4)

    @classmethod
    def needs_ray(cls, job: Job) -> bool:
        return True

    @classmethod
    def check(cls, job: Job) -> None:
        from pilotage.algorithms.modules import ActionMap

        if job.curriculum.start is not None and job.curriculum.start < job.last_stage:
            raise InputError(f"{job.algo_name} follows no curriculum. Use ppo, a2c or dqn.")
        observation, action = spaces_of(job)
        if not (isinstance(observation, spaces.Box) and len(observation.shape) == 1):
            raise InputError(f"{job.algo_name} needs vector observations. Use ppo or dqn.")
        if not isinstance(action, spaces.Box | spaces.Discrete):
            raise InputError(f"{job.algo_name} needs Box or Discrete actions, not {action}.")
        if not (actions := ActionMap(action)).bounded and job.algo_name == "sac":
            raise InputError(f"sac needs actions with bounds, not {action}. Use ppo.")
        config = _config_for(job)
        config.environment(observation_space=observation, action_space=actions.source)
        try:
            _with_own_settings(config, job).validate()
        except (AttributeError, TypeError, ValueError) as error:
            raise InputError(f"RLlib refuses algo.rllib: {str(error).splitlines()[0]}") from error
        if config.model_config.get("use_lstm"):
            raise InputError("A policy file has no memory, so use_lstm cannot be set.")

    def step(self) -> dict[str, float]:
        sampled = self.algorithm.train().get("env_runners", {})
        before, self._steps = (
            self._steps,
            sampled.get("num_env_steps_sampled_lifetime", self._steps),
        )
        names = {"episodes/return": "episode_return_mean", "episodes/length": "episode_len_mean"}
        means = {ours: float(sampled.get(key, np.nan)) for ours, key in names.items()}
        curves = {name: mean for name, mean in means.items() if not np.isnan(mean)}
        return {**curves, "env_steps": self._steps - before}

    def graph(self) -> onnx.GraphProto:
        import torch

        from pilotage.algorithms.tracing import trace

        module = self.algorithm.env_runner.module
        module.set_state(self.algorithm.learner_group.get_weights()["default_policy"])
        actions = self._actions

        def act(observations: Any) -> Any:
            outputs = module.forward_inference({"obs": observations})["action_dist_inputs"]
            if not actions.discrete:
                kind = module.get_inference_action_dist_cls()
                outputs = kind.from_logits(outputs).to_deterministic().sample()
            return actions.greedy(outputs)

        return trace(module, act, torch.zeros(2, *module.observation_space.shape))

    def save(self, folder: Path) -> None:
        self.algorithm.save_to_path(str((folder / "rllib").absolute()))
        if (replay := self.algorithm.local_replay_buffer) is not None:  # RLlib leaves it out
            (folder / "replay.pkl").write_bytes(pickle.dumps(replay))

    def load(self, folder: Path) -> None:
        self.algorithm.restore_from_path(str((folder / "rllib").absolute()))
        if self.algorithm.local_replay_buffer is not None:
            self.algorithm.local_replay_buffer = pickle.loads((folder / "replay.pkl").read_bytes())
        key = ("env_runners", "num_env_steps_sampled_lifetime")
        self._steps = self.algorithm.metrics.peek(key, default=0)

    def close(self) -> None:
        self.algorithm.stop()
