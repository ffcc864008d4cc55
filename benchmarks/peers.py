"""Stock RLlib, Stable-Baselines3 and SBX, set up to do the same work as a Pilotage job."""

import copy
import importlib
import importlib.util
from collections.abc import Callable
from typing import Any

import numpy as np

from pilotage.environments import make_batch
from pilotage.job import Job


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


def stable_set_ups(cpus: int, algo: str) -> dict[str, list[dict[str, Any]]]:
    """Each peer's options for `Stable`. SBX has no A2C, and comes with the `peers` extra."""
    set_ups = {"sb3": [{"library": "stable_baselines3", "threads": n} for n in sorted({1, cpus})]}
    if algo != "a2c" and importlib.util.find_spec("sbx"):
        set_ups["sbx"] = [{"library": "sbx", "threads": 1}]  # JAX takes every core itself
    return set_ups


class Stable:
    """A model of Stable-Baselines3, or of SBX, its port to JAX, with the job's tuned settings."""

    def __init__(self, job: Job, library: str, threads: int) -> None:
        import torch

        from pilotage.algorithms.hardware import keep_freed_memory

        torch.set_num_threads(threads)
        keep_freed_memory()  # it helps the peer as it helps us
        self.options, self.progress = job.algo, 0.0
        options, (self.batch, size, count) = job.algo, _gradient_steps(job)
        activation = {"tanh": torch.nn.Tanh, "relu": torch.nn.ReLU}[options.activation]
        if library == "sbx":
            activation = getattr(importlib.import_module("flax.linen"), options.activation)
        network: dict[str, Any] = {"net_arch": list(options.hidden), "activation_fn": activation}
        own: dict[str, Any] = {
            "gamma": options.gamma,
            "learning_rate": self._rate,
            "seed": job.seed,
        }
        if job.algo_name == "dqn":
            own |= {"batch_size": size, "train_freq": options.horizon, "gradient_steps": count}
            own |= {"learning_starts": 0, "buffer_size": options.replay_size}
        else:
            own |= {"n_steps": options.horizon, "gae_lambda": options.gae_lambda}
            network["log_std_init"] = float(np.log(options.action_std))
        if job.algo_name == "ppo":
            network["ortho_init"] = True
            own |= {"batch_size": size, "n_epochs": options.epochs}
        kind = getattr(importlib.import_module(library), job.algo_name.upper())
        self.model = kind("MlpPolicy", _as_vec_env(job), policy_kwargs=network, device="cpu", **own)

    def _rate(self, _: float) -> float:
        return self.options.lr * (1 - self.progress * (1 - self.options.lr_end))

    def __call__(self) -> float:
        """Learn for four batches, with schedules at `progress`."""
        model, options, before = self.model, self.options, self.model.num_timesteps
        if getattr(options, "action_std_end", None):
            std = options.action_std + self.progress * (options.action_std_end - options.action_std)
            if hasattr(model.policy, "log_std"):
                model.policy.log_std.requires_grad_(False).fill_(np.log(std))
            else:
                weights = model.policy.actor_state.params["params"]
                weights["log_std"] = 0 * weights["log_std"] + float(np.log(std))
        model.learn(4 * self.batch, reset_num_timesteps=False, log_interval=None)
        return model.num_timesteps - before

    def weights(self) -> Any:
        policy = self.model.policy
        return getattr(policy, "actor_state", None) or copy.deepcopy(policy.state_dict())

    def pilot(self, weights: Any) -> Callable[[Any], Any]:
        """It also leaves the model with these `weights`."""
        if hasattr(self.model.policy, "actor_state"):
            self.model.policy.actor_state = weights
        else:
            self.model.policy.load_state_dict(weights)

        def act(seen: Any) -> Any:  # padded, as JAX compiles anew for each size of batch
            rows = np.resize(seen, (1 << (len(seen) - 1).bit_length(), seen.shape[1]))
            return self.model.predict(rows, deterministic=True)[0][: len(seen)]

        return act

    def finish_sampling(self) -> None:
        """It does nothing between calls."""

    def close(self) -> None:
        """It has no workers."""


def _as_vec_env(job: Job) -> Any:
    """The batch with no work for each environment. Restarting steps count for the peer, too."""
    from stable_baselines3.common.vec_env import VecEnv

    batch = make_batch(job.env_spec(), job.world, job.algo.envs)
    infos: list[dict[str, Any]] = [{}] * batch.num_envs

    class Adapter(VecEnv):
        def reset(self) -> Any:
            return batch.reset(seed=job.seed)[0]

        def step(self, actions: Any) -> Any:
            observations, rewards, terminated, truncated, _ = batch.step(actions)
            rewards = (job.algo.reward_scale * rewards).astype(np.float32)
            return observations, rewards, terminated | truncated, infos

        def get_attr(self, attr_name: str, indices: Any = None) -> list[Any]:
            return [None] * batch.num_envs

    Adapter.__abstractmethods__ = frozenset()  # training calls none of the others
    return Adapter(batch.num_envs, batch.single_observation_space, batch.single_action_space)
