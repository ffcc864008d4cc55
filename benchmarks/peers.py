"""Stock RLlib and Stable-Baselines3, set up to do the same work as a Pilotage job."""

from collections.abc import Callable
from contextlib import nullcontext as no_ray
from typing import Any

import numpy as np

from pilotage.environments import make_batch
from pilotage.job import Job

__all__ = ["no_ray", "rllib", "sb3"]


def _gradient_steps(job: Job) -> tuple[int, int, int]:
    """The steps sampled in a round, the size of a minibatch, and minibatches in a round."""
    options = job.algo
    batch = options.envs * options.horizon
    size = getattr(options, "minibatch", batch)
    passes = getattr(options, "replay_ratio", getattr(options, "epochs", 1))
    return batch, size, round(passes * batch / size)


def rllib(job: Job, envs: int) -> Callable[[], float]:
    """RLlib has no A2C: its nearest is PPO with one pass over the whole batch."""
    import torch
    from ray.rllib.algorithms.dqn import DQNConfig
    from ray.rllib.algorithms.ppo import PPOConfig
    from ray.rllib.core.rl_module.default_model_config import DefaultModelConfig

    from pilotage import ray_internals, startup

    options, runners = job.algo, max(job.workers, 1)
    batch, size, count = _gradient_steps(job)
    torch.set_num_threads(1 if job.algo_name == "dqn" else startup.local_cpus())
    if job.algo_name == "dqn":
        config = DQNConfig().training(
            train_batch_size_per_learner=size,
            training_intensity=options.replay_ratio,
            n_step=options.n_step,
            num_steps_sampled_before_learning_starts=0,
            replay_buffer_config={"type": "EpisodeReplayBuffer", "capacity": options.replay_size},
        )
        config.env_runners(rollout_fragment_length=batch // envs)
    else:
        config = PPOConfig().training(
            train_batch_size_per_learner=batch,
            minibatch_size=size,
            num_epochs=count * size // batch,
            use_kl_loss=False,
        )
    model = DefaultModelConfig(
        fcnet_hiddens=list(options.hidden),
        fcnet_activation=options.activation,
        head_fcnet_hiddens=[],
    )
    model.vf_share_layers = False
    config.environment(job.recipe.env_id).rl_module(model_config=model)
    config.env_runners(
        num_env_runners=job.workers,
        num_envs_per_env_runner=envs // runners,
        gym_env_vectorize_mode="vector_entry_point",
        sample_timeout_s=None,
    )
    config.reporting(min_time_s_per_iteration=None, min_sample_timesteps_per_iteration=0)
    algorithm, seen = ray_internals.build_algorithm(config), [0]

    def step() -> float:
        seen.append(algorithm.train()["env_runners"]["num_env_steps_sampled_lifetime"])
        return seen[-1] - seen[-2]

    return step


def sb3(job: Job, threads: int) -> Callable[[], float]:
    import stable_baselines3
    import torch

    from pilotage.algorithms.hardware import keep_freed_memory

    torch.set_num_threads(threads)
    keep_freed_memory()  # it helps the peer as it helps us
    options, (batch, size, count) = job.algo, _gradient_steps(job)
    activation = {"tanh": torch.nn.Tanh, "relu": torch.nn.ReLU}[options.activation]
    network: dict[str, Any] = {"net_arch": list(options.hidden), "activation_fn": activation}
    own: dict[str, Any] = {"n_steps": options.horizon}
    if job.algo_name == "dqn":
        own = {"batch_size": size, "train_freq": options.horizon, "gradient_steps": count}
        own |= {"learning_starts": 0, "buffer_size": options.replay_size}
    else:
        network["log_std_init"] = np.log(options.action_std)
    if job.algo_name == "ppo":
        own |= {"batch_size": size, "n_epochs": options.epochs}
    kind = getattr(stable_baselines3, job.algo_name.upper())
    model = kind("MlpPolicy", _as_vec_env(job), policy_kwargs=network, device="cpu", **own)

    def step() -> float:
        before = model.num_timesteps
        model.learn(4 * batch, reset_num_timesteps=False, log_interval=None)
        return model.num_timesteps - before

    return step


def _as_vec_env(job: Job) -> Any:
    """The batch with no work for each environment. Restarting steps count for the peer, too."""
    from stable_baselines3.common.vec_env import VecEnv

    batch = make_batch(job.env_spec(), job.world, job.algo.envs)
    infos: list[dict[str, Any]] = [{}] * batch.num_envs

    class Adapter(VecEnv):
        def reset(self) -> Any:
            return batch.reset(seed=0)[0]

        def step(self, actions: Any) -> Any:
            observations, rewards, terminated, truncated, _ = batch.step(actions)
            return observations, rewards.astype(np.float32), terminated | truncated, infos

        def get_attr(self, attr_name: str, indices: Any = None) -> list[Any]:
            return [None] * batch.num_envs

    Adapter.__abstractmethods__ = frozenset()  # training calls none of the others
    return Adapter(batch.num_envs, batch.single_observation_space, batch.single_action_space)
