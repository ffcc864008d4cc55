"""Making any Gymnasium environment into a batch that restarts episodes on the next step."""

from typing import Any

import gymnasium
import numpy as np
from gymnasium.envs.registration import EnvSpec
from gymnasium.vector import AutoresetMode, VectorEnv

from pilotage.job import Job
from pilotage_envs.batch import Array
from pilotage_envs.errors import InputError
from pilotage_envs.settings import WorldSettings


def make_batch(spec: EnvSpec, settings: WorldSettings, count: int) -> VectorEnv[Any, Any, Any]:
    """The environment's own batched form if it has one, or else `count` copies of it."""
    keywords = settings.model_dump()
    try:
        batch = gymnasium.make_vec(spec, count, **keywords)
        mode = batch.metadata.get("autoreset_mode", AutoresetMode.NEXT_STEP)
        if mode != AutoresetMode.NEXT_STEP:
            if spec.entry_point is None:
                raise InputError(f"{spec.id} must use Gymnasium's default autoreset, NEXT_STEP.")
            batch.close()
            batch = gymnasium.make_vec(spec, count, "sync", **keywords)
    except (TypeError, gymnasium.error.Error) as error:
        cause = str(error).partition(" was raised from")[0].splitlines()[0]
        raise InputError(f"Cannot make {spec.id}: {cause}") from error
    return batch


def spaces_of(job: Job) -> tuple[Any, Any]:
    """The observation and action spaces of one environment.

    It takes a step too, so that faults show and kernels compile once, before any worker starts.
    """
    batch = make_batch(job.env_spec(), job.world, 1)
    batch.reset(seed=0)
    batch.action_space.seed(0)
    batch.step(batch.action_space.sample())
    batch.close()
    return batch.single_observation_space, batch.single_action_space


def successes(info: dict[str, Any]) -> Array | None:
    """Which episodes were just won, if the environment says so under either usual key."""
    flags = info.get("success", info.get("is_success"))
    return None if flags is None else np.asarray(flags, bool)
