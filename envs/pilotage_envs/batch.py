"""What all worlds share: Gymnasium's vector API over fixed buffers, and the batch of one."""

from typing import Any, ClassVar

import gymnasium
import numpy as np
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space
from numpy.typing import NDArray

from pilotage_envs.errors import InputError

Array = NDArray[Any]


def own_keywords(keywords: dict[str, Any]) -> dict[str, Any]:
    """Less Gymnasium's `render_mode`, if it is None."""
    if "max_episode_steps" in keywords:
        raise InputError('For max_episode_steps, give make_vec vectorization_mode="sync".')
    return {k: v for k, v in keywords.items() if k != "render_mode" or v is not None}


class Batch(VectorEnv[Array, Array, Array]):
    """A world that steps `num_envs` episodes at once.

    As is Gymnasium's default, the step after an episode's end starts the next episode: it ignores
    the action and pays nothing. `info` holds `success` (true on the step that wins an episode) and,
    under `reward_terms`, each weighted part of the reward.

    A subclass fills the buffers in `_start` and `_advance`, drawing only on `self.np_random`.
    """

    metadata: dict[str, Any] = {  # noqa: RUF012
        "autoreset_mode": AutoresetMode.NEXT_STEP,
        "render_modes": [],
    }
    REWARD_TERMS: ClassVar[tuple[str, ...]]

    def __init__(
        self, num_envs: int, observation_space: gymnasium.Space, action_space: gymnasium.Space
    ) -> None:
        if num_envs < 1:
            raise InputError(f"num_envs must be at least 1 (got {num_envs}).")
        self.num_envs = num_envs
        self.single_observation_space = observation_space
        self.single_action_space = action_space
        self.observation_space = batch_space(observation_space, num_envs)
        self.action_space = batch_space(action_space, num_envs)
        self.observations = np.zeros(
            self.observation_space.shape or (), self.observation_space.dtype
        )
        self.terms = np.zeros((len(self.REWARD_TERMS), num_envs))
        self.terminated = np.zeros(num_envs, bool)
        self.truncated = np.zeros(num_envs, bool)
        self.success = np.zeros(num_envs, bool)
        self._started = False

    def _start(self, which: Array, options: dict[str, Any] | None) -> None:
        """Begin episodes at the indices `which` and write their `observations`.

        `options` is a dict when the whole batch is reset, and None when it restarts ended episodes.
        """
        raise NotImplementedError

    def _advance(self, actions: Array, live: Array) -> None:
        """Step the episodes where `live` is true.

        Write their `observations`, and their `terms` (term, env), `terminated`, `truncated` and
        `success`, which all come zeroed.
        """
        raise NotImplementedError

    def _seen(self) -> Array:
        """A new array of the observations, last in a reset or a step. It may work them all out."""
        return self.observations.copy()

    def reset(
        self,
        *,
        seed: int | list[int] | None = None,
        options: dict[str, Any] | None = None,
    ) -> tuple[Array, dict[str, Any]]:
        if isinstance(seed, list):  # Gymnasium's wrappers may spell one seed out, counting up
            first = seed[0]
            if seed != [None if first is None else first + k for k in range(len(seed))]:
                raise InputError(
                    'A batch has one seed for all. For one each, use vectorization_mode="sync".'
                )
            seed = first
        super().reset(seed=seed)
        mask = (options or {}).get("reset_mask")
        which = np.arange(self.num_envs) if mask is None else np.flatnonzero(mask)
        self._start(which, (options or {}) if mask is None else None)
        self.terminated[which] = self.truncated[which] = False
        self._started = True
        return self._seen(), {}

    def step(self, actions: Array) -> tuple[Array, Array, Array, Array, dict[str, Any]]:
        if not self._started:
            raise gymnasium.error.ResetNeeded("Call reset() before step().")
        actions = self._checked(actions)
        ended = self.terminated | self.truncated
        # New arrays each step, so that what the last step returned stays as it was.
        self.terms = np.zeros(self.terms.shape)
        flags = np.zeros((3, self.num_envs), bool)
        self.terminated, self.truncated, self.success = flags[0], flags[1], flags[2]
        self._advance(actions, ~ended)
        if (which := ended.nonzero()[0]).size:
            self._start(which, None)
        info = {
            "success": self.success,
            "reward_terms": dict(zip(self.REWARD_TERMS, self.terms, strict=True)),
        }
        flags = flags.copy()
        return self._seen(), self.terms.sum(axis=0), flags[0], flags[1], info

    def _checked(self, given: Array) -> Array:
        """Kernels do not check bounds, so no action outside the space may reach them."""
        space, actions = self.single_action_space, np.asarray(given)
        shape = (self.num_envs, *(space.shape or ()))
        if actions.shape != shape:
            raise InputError(f"Actions must have the shape {shape} (got {actions.shape}).")
        if isinstance(space, gymnasium.spaces.Discrete):
            if actions.dtype.kind not in "iu" or actions.min() < 0 or actions.max() >= space.n:
                raise InputError(f"Actions must be whole numbers from 0 to {int(space.n) - 1}.")
            return np.ascontiguousarray(actions, np.int64)
        if np.count_nonzero(np.isfinite(actions)) < actions.size:
            raise InputError("Actions must be finite.")
        box = self.action_space  # NumPy is quicker with arrays of one shape
        assert isinstance(box, gymnasium.spaces.Box)
        return np.minimum(np.maximum(actions, box.low), box.high).astype(box.dtype, "C", copy=False)


class Single(gymnasium.Env[Array, Any]):
    """One episode at a time, as a batch of one. A subclass names its `BATCH`."""

    BATCH: ClassVar[Any]

    def __init__(self, render_mode: str | None = None, **settings: Any) -> None:
        if render_mode is not None:
            raise InputError("This world does not render. Its `viewer` module draws pictures.")
        self.batch = self.BATCH(num_envs=1, **settings)
        self.observation_space = self.batch.single_observation_space
        self.action_space = self.batch.single_action_space

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Array, dict[str, Any]]:
        super().reset(seed=seed)
        self.batch.np_random = self.np_random
        observations, info = self.batch.reset(options=options)
        return observations[0], info

    def step(self, action: Any) -> tuple[Array, float, bool, bool, dict[str, Any]]:
        observations, rewards, terminated, truncated, info = self.batch.step(
            np.asarray(action)[None]
        )
        terms = {name: float(term[0]) for name, term in info["reward_terms"].items()}
        info = {"success": bool(info["success"][0]), "reward_terms": terms}
        return observations[0], float(rewards[0]), bool(terminated[0]), bool(truncated[0]), info
