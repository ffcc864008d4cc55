"""Making any Gymnasium environment into a batch that restarts episodes on the next step."""

import inspect
import sysconfig
import traceback
from collections.abc import Iterable
from contextlib import closing
from pathlib import Path
from typing import Any

import gymnasium
import numpy as np
from gymnasium.envs.registration import EnvSpec, load_env_creator
from gymnasium.vector import AutoresetMode, VectorEnv

from pilotage.job import Job
from pilotage.randomness import aside
from pilotage_envs.batch import Array
from pilotage_envs.errors import InputError
from pilotage_envs.settings import WorldSettings

_SUCCESS = ("success", "is_success")


class _Tidy(gymnasium.Wrapper[Any, Any, Any, Any]):
    """One of many copies. Gymnasium stacks their infos in the type and shape of the first one's."""

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[Any, dict[str, Any]]:
        """Many an environment hands its seed to `np.random.seed`, which takes 32 bits."""
        return self.env.reset(seed=seed and seed % 2**32, options=options)[0], {}

    def step(self, action: Any) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        observation, reward, terminated, truncated, info = self.env.step(action)
        kept: dict[str, Any] = {key: bool(np.all(info[key])) for key in _SUCCESS if key in info}
        if terms := info.get("reward_terms"):
            kept["reward_terms"] = {str(name): _number(term) for name, term in terms.items()}
        return observation, _number(reward), terminated, truncated, kept


def _number(value: Any) -> float:
    return float(value.sum() if isinstance(value, np.ndarray) else value)


def _creator(entry_point: Any) -> Any:
    return load_env_creator(entry_point) if isinstance(entry_point, str) else entry_point


def make_batch(spec: EnvSpec, settings: WorldSettings, count: int) -> VectorEnv[Any, Any, Any]:
    """The environment's own batched form if it has one, or else `count` copies of it."""
    keywords = settings.model_dump()
    try:
        if maker := spec.vector_entry_point:
            # A batch that is half made prints a traceback as it is collected.
            inspect.signature(_creator(maker)).bind_partial(**keywords)
            batch = gymnasium.make_vec(spec, count, **keywords)
            if batch.metadata.get("autoreset_mode") in (None, AutoresetMode.NEXT_STEP):
                return batch
            if spec.entry_point is None:
                raise InputError(f"{spec.id} must use Gymnasium's default autoreset, NEXT_STEP.")
            batch.close()
        return gymnasium.make_vec(spec, count, "sync", wrappers=[_Tidy], **keywords)
    except (TypeError, gymnasium.error.Error) as error:
        cause = str(error).partition(" was raised from")[0].splitlines()[0]
        raise InputError(f"Cannot make {spec.id}: {cause}") from error


def _is_a_librarys(error: Exception) -> bool:
    """Whether none of the user's own code led to it, so that its traceback would not help."""
    files = {frame.filename for frame in traceback.extract_tb(error.__traceback__)} - {__file__}
    return all(Path(file).is_relative_to(sysconfig.get_path("purelib")) for file in files)


@aside()
def spaces_of(job: Job) -> tuple[Any, Any]:
    """The observation and action spaces of one environment.

    It takes a step too, so that faults show and kernels compile once, before any worker starts.
    """
    try:
        batch = make_batch(job.env_spec(), job.world, 1)
    except (LookupError, ValueError, AssertionError) as error:
        if isinstance(error, InputError) or not _is_a_librarys(error):
            raise
        raise InputError(f"{job.recipe.name} cannot take its keywords: {error!r}.") from error
    batch.reset(seed=0)
    batch.action_space.seed(0)
    batch.step(batch.action_space.sample())
    batch.close()
    return batch.single_observation_space, batch.single_action_space


@aside()
def some_observations(job: Job) -> Array:
    """From a little random play, as a policy is given them."""
    with closing(make_batch(job.env_spec(), job.world, 4)) as batch:
        seen = [np.array(batch.reset(seed=0)[0], np.float32)]
        batch.action_space.seed(0)
        seen += [np.array(batch.step(batch.action_space.sample())[0], np.float32) for _ in range(7)]
    return np.concatenate(seen)


def default_keywords(spec: EnvSpec) -> dict[str, Any]:
    """Those of the registration or the constructor that are numbers or text."""
    maker = spec.vector_entry_point or spec.entry_point
    parameters = inspect.signature(_creator(maker)).parameters
    given = {name: one.default for name, one in parameters.items()} | spec.kwargs
    return {name: one for name, one in given.items() if type(one) in (bool, int, float, str)}


def check_keyword(job: Job, key: str, values: Iterable[Any]) -> None:
    """Refuse to search a keyword with which no trial could be made, or judged as the others are."""

    def spaces(world: WorldSettings) -> tuple[Any, ...]:
        with closing(make_batch(job.env_spec(), world, 1)) as batch:
            return batch.single_observation_space.shape, batch.single_action_space

    usual = spaces(job.world)
    for value in values:
        try:
            own = spaces(job.replace(chosen={key: value}).world)
        except InputError:
            raise
        except Exception:  # the environment's own objection, which loses just that trial
            continue
        if own != usual:
            raise InputError(f"{key} cannot be searched: it changes the observations or actions.")


def successes(info: dict[str, Any]) -> tuple[Array, Any] | None:
    """Which episodes are won, if any environment says so under either usual key, and which say."""
    for key in _SUCCESS:
        if key in info:
            return np.asarray(info[key], bool), info.get(f"_{key}", True)
    return None
