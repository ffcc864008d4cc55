"""Judging a policy on cases that training never sees."""

import json
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
from gymnasium.envs.registration import EnvSpec

from pilotage.config import Values, flatten, nest
from pilotage.environments import make_batch, successes
from pilotage.intervals import t_interval
from pilotage.job import Job
from pilotage.policy import Policy
from pilotage.randomness import aside
from pilotage.recipe import Cases, Recipe
from pilotage_envs.errors import InputError, NoAnswerError
from pilotage_envs.settings import WorldSettings

MAX_EPISODES = 100_000
MAX_EPISODE_STEPS = 200_000
_AT_ONCE = 256


def evaluate(
    world: str | Recipe,
    policy: Policy | str | os.PathLike[str] | None = None,
    episodes: int | None = None,
    seed: int = 0,
    settings: Mapping[str, Any] | None = None,
    preset: str | None = None,
) -> dict[str, Any]:
    """Measure a policy, by default the bundled one, on the world's test cases number `seed`."""
    job = Job.resolve(world, None, preset, settings, seed=seed)
    recipe = job.recipe
    check_episodes("--episodes", episodes := recipe.test_episodes if episodes is None else episodes)
    policy = Policy.for_world(recipe.name, policy)
    job = job.replace(values={**_keywords_of_run(job, Path(policy.name)), **job.values})
    # The policy brings its own observation settings, unless the user named others.
    named = nest(flatten({**recipe.presets.get(preset or "", {}), **(settings or {})}))
    world_values = (named.get("world") or {}).items()
    given = {key for key, value in world_values if not isinstance(value, dict) or value}
    values = job.world.model_dump(exclude=set(policy.settings) - given)
    return judge(job, policy, policy.fit(recipe.settings, values), Cases("test", episodes, seed))


def check_episodes(name: str, episodes: int | None) -> None:
    if episodes is not None and not 1 <= episodes <= MAX_EPISODES:
        raise InputError(f"{name} must be from 1 to {MAX_EPISODES:,} (got {episodes}).")


def _keywords_of_run(job: Job, policy: Path) -> Values:
    """A plain environment has no standard task, so it is judged as the policy's run judged it."""
    from pilotage.runs.folder import RunFolder

    places = (policy.parent, policy.resolve().parent) if policy.is_file() else ()
    runs = [place for place in places if _may_be_ours(place / "run.json")]
    record = RunFolder.open(runs[0]).record if runs and job.is_keyword("world.") else {}
    values = record["values"] if record.get("name") == job.recipe.name else {}
    return {key: value for key, value in values.items() if job.is_keyword(key)}


def _may_be_ours(record: Path) -> bool:
    """Other tools write a run.json too."""
    try:
        return record.is_file() and type(json.loads(record.read_bytes())["format"]) is int
    except LookupError, TypeError:
        return False
    except ValueError:
        return True


def judge(job: Job, policy: Policy, settings: WorldSettings, cases: Cases) -> dict[str, Any]:
    with aside(cases.seed):
        if job.recipe.judge:
            return job.recipe.judge(policy, settings, cases)
        return judge_by_return(job.env_spec(), policy, settings, cases)


def judge_by_return(
    spec: EnvSpec, policy: Policy, settings: WorldSettings, cases: Cases
) -> dict[str, Any]:
    """Play one episode in each of many environments, so that short episodes are not favoured."""
    if spec.max_episode_steps is None and not spec.vector_entry_point:
        _play(spec, policy, settings, 1, cases.seed)  # one alone shows sooner if they never end
    rounds = np.random.SeedSequence(cases.seed).generate_state(-(-cases.episodes // _AT_ONCE))
    played = [
        _play(spec, policy, settings, min(_AT_ONCE, cases.episodes - i * _AT_ONCE), int(seed))
        for i, seed in enumerate(rounds)
    ]
    returns, lengths, won = np.hstack(played)
    return {
        "episodes": cases.episodes,
        "success_rate": None if np.isnan(won).all() else float(np.nan_to_num(won).mean()),
        "mean_return": float(returns.mean()),
        "return_interval": t_interval(returns),
        "mean_length": float(lengths.mean()),
    }


def _play(spec: EnvSpec, policy: Policy, settings: WorldSettings, count: int, seed: int) -> Any:
    batch = make_batch(spec, settings, count)
    policy.check_actions(batch.single_action_space)
    returns, lengths, won = np.zeros(count), np.zeros(count), np.full(count, np.nan)
    live = np.ones(count, bool)
    observations, _ = batch.reset(seed=seed)
    for _ in range(MAX_EPISODE_STEPS):
        observations, rewards, terminated, truncated, info = batch.step(policy.act(observations))
        returns += live * rewards
        lengths += live
        if said := successes(info):
            np.copyto(won, said[0], where=live & said[1])
        live &= ~(terminated | truncated)
        if not live.any():
            batch.close()
            return np.stack([returns, lengths, won])
    raise NoAnswerError(
        f"An episode of {spec.id} ran for {MAX_EPISODE_STEPS:,} steps."
        " Register it with max_episode_steps."
    )
