"""Train, search and resume: the functions behind the commands."""

import os
import shlex
import time
from collections.abc import Mapping
from typing import Any

from pilotage import startup
from pilotage.config import flatten, layered, moved_files, nest, read_config
from pilotage.environments import check_keyword
from pilotage.evaluation import check_episodes
from pilotage.job import Job
from pilotage.keywords import restored
from pilotage.recipe import Recipe
from pilotage.runs.budget import Budget
from pilotage.runs.console import Watch, watching
from pilotage.runs.course import conclude, train_to_budget
from pilotage.runs.folder import RunFolder
from pilotage.runs.placement import Placed, placed
from pilotage.runs.space import Search, resolve_space, with_starting_point
from pilotage_envs.errors import InputError
from pilotage_envs.files import write_whole

PathLike = str | os.PathLike[str]
SEARCH_MINUTES = 10.0
ADJUSTABLE = ("lr", "lr_end", "epochs", "minibatch", "clip", "entropy", "max_grad_norm")
"""Settings of `algo` that change neither what a checkpoint holds nor how a policy is judged."""


def train(
    world: str | Recipe,
    algo: str | None = None,
    preset: str | None = None,
    settings: Mapping[str, Any] | None = None,
    *,
    config: PathLike | None = None,
    steps: float | None = None,
    minutes: float | None = None,
    seed: int = 0,
    workers: int | None = None,
    learners: int = 0,
    gpus: int = 0,
    address: str | None = None,
    storage: str | None = None,
    out: PathLike | None = None,
    test_episodes: int | None = None,
) -> dict[str, Any]:
    """Train one policy. Returns `run`, `policy`, `env_steps`, `steps_per_second`, `evaluation`.

    `settings` are dotted or nested, and override those of the YAML file `config`.
    """
    budget = Budget.given(steps, minutes)
    fields = {"seed": seed, "workers": workers or 0, "learners": learners, "gpus": gpus}
    check_episodes("test_episodes", test_episodes)
    job = read_job(world, algo, preset, settings, config, **fields)[0]
    RunFolder.check_free(out)
    budget = budget or Budget(steps=job.recipe.steps)
    with watching() as watch, placed(job, workers, address) as (job, *_):
        run = RunFolder.create(
            out, _name(world), job, storage, budget=budget._asdict(), test_episodes=test_episodes
        )
        with run.locked():
            return _finish(run, job, watch)


def search(
    world: str | Recipe,
    algo: str | None = None,
    preset: str | None = None,
    settings: Mapping[str, Any] | None = None,
    space: Mapping[str, Any] | None = None,
    *,
    config: PathLike | None = None,
    steps: float | None = None,
    minutes: float | None = None,
    seed: int = 0,
    workers: int | None = None,
    learners: int = 0,
    gpus: int = 0,
    address: str | None = None,
    storage: str | None = None,
    out: PathLike | None = None,
    test_episodes: int | None = None,
) -> dict[str, Any]:
    """Try settings from `space`, then train the winner on. Returns as `train` does, and `trials`.

    The budget is for the whole. `settings` are the starting point, and may include `search.*`.
    """
    total = Budget.given(steps, minutes) or Budget(seconds=60 * SEARCH_MINUTES)
    fields = {"seed": seed, "workers": workers or 0, "learners": learners, "gpus": gpus}
    check_episodes("test_episodes", test_episodes)
    job, options, written = read_job(world, algo, preset, settings, config, **fields)
    RunFolder.check_free(out)
    job = with_starting_point(job, space or written)
    dimensions = resolve_space(job, space or written)
    for key, dimension in dimensions.items():
        if key.startswith("validation."):
            raise InputError(f"{key} cannot be searched: all trials are judged alike.")
        if job.is_keyword(key):
            check_keyword(job, key, dimension.values)
            if dimension.whole and dimension.values[1] - dimension.values[0] == 1:
                raise InputError(
                    f"{key} starts as a whole number, so only its range's ends would be tried."
                    f" For fractions start it at {job.values[key]}.0, and otherwise write a choice."
                )
    space = {key: {d.kind: d.values} for key, d in dimensions.items()}
    with (
        watching() as watch,
        placed(job, workers, address, _choices(space), options.trials) as place,
    ):
        from pilotage.runs.searching import rung_budget

        began = None if place.on_cluster else time.monotonic()  # whose nodes may have to boot
        about = {"options": options.model_dump(), "space": space, "total": total._asdict()}
        about["rung"] = (rung := rung_budget(total, options, place.cpus))._asdict()
        place = place._replace(job=_for_ranking(place.job, rung))
        run = RunFolder.create(
            out, _name(world), place.job, storage, search=about, test_episodes=test_episodes
        )
        with run.locked():
            job = _search(run, place, watch, began)
            return _finish(run, job, watch)


def resume(
    run: PathLike,
    *,
    steps: float | None = None,
    minutes: float | None = None,
    workers: int | None = None,
    address: str | None = None,
    storage: str | None = None,
    settings: Mapping[str, Any] | None = None,
    recipe: Recipe | None = None,
) -> dict[str, Any]:
    """Finish a run or a search that was cut short. With a budget, train that much more instead.

    `settings` change how it learns from here on, and must be among `ADJUSTABLE`. They may
    also say where the run's input files have moved to.
    `recipe` is needed only if the run was started from a `Recipe` object and not a name.
    """
    more, folder = Budget.given(steps, minutes), RunFolder.reopen(run, storage)
    job, changes = folder.job(recipe), flatten(settings or {})
    moved = moved_files(job.values, changes)
    changes = {key: value for key, value in changes.items() if key not in moved}
    before = {key: (job.values | job.chosen).get(key) for key in changes}
    job = _adjusted(folder, job.replace(values=job.values | moved), changes)
    job.check()
    if changes and not more and _is_spent(folder):
        raise InputError(f"{folder.path} has finished. Give --steps or --minutes to train it on.")
    searched = None if "budget" in folder.record else _choices(folder.record["search"]["space"])
    trials = 0 if searched is None else folder.record["search"]["options"]["trials"]
    if workers is None and address is None:  # the run may have moved to a smaller machine
        startup.prepare()
        spare = startup.local_cpus() - 1
        fits = job.workers + job.learners <= spare + 1
        job, workers = (job, job.workers) if fits else (job.replace(learners=0), spare)
    elif workers is None:
        workers = job.workers
    if job.gpus and address is None and not startup.local_gpus():
        job = job.replace(gpus=0)
    with (
        folder.locked(),
        watching() as watch,
        placed(job, workers, address, searched, trials) as place,
    ):
        folder.update(values=folder.record["values"] | moved)
        job = place.job if searched is None else _search(folder, place, watch, None)
        tally = folder.tally()
        with folder.on_trial():
            if changes:
                change = {"env_steps": tally.env_steps, "settings": changes, "before": before}
                folder.update(job, changes=[*folder.record.get("changes", []), change])
            if more:
                budget = more.after(tally.env_steps, tally.seconds)
                folder.update(asked=_asked(folder, more, budget), budget=budget._asdict())
            return _finish(folder, job, watch)


def _asked(run: RunFolder, more: Budget, budget: Budget) -> dict[str, Any]:
    """The steps and seconds asked for in all, which are alike for seeds that overshot them
    differently."""
    if not _is_spent(run):
        return budget._asdict()
    return {
        unit: (run.asked[unit] or 0) + (amount or 0) or None
        for unit, amount in more._asdict().items()
    }


def _adjusted(run: RunFolder, job: Job, changes: dict[str, Any]) -> Job:
    if changes and "budget" not in run.record:
        raise InputError(f"{run.path} is still searching. Resume it with no settings first.")
    for key in changes.keys() - {f"algo.{name}" for name in ADJUSTABLE}:
        raise InputError(
            f"{key} cannot change in a run. Of algo, these can: {', '.join(ADJUSTABLE)}."
        )
    chosen = {key: value for key, value in job.chosen.items() if key not in changes}
    return job.replace(values={**job.values, **changes}, chosen=chosen)


def _name(world: str | Recipe) -> str:
    return world if isinstance(world, str) else world.name


def read_job(
    world: Any,
    algo: str | None,
    preset: str | None,
    settings: Mapping[str, Any] | None,
    config: PathLike | None = None,
    **fields: Any,
) -> tuple[Job, Search, Any]:
    """The job, the search's options and the file's space, all checked before Ray starts."""
    given = layered(read_config(config), {"algo": algo, "preset": preset, "settings": settings})
    values = given["settings"]
    own = {key: values.pop(key) for key in list(values) if key.split(".")[0] == "search"}
    options = Search.parse(nest(own).get("search") or {}, "search.")
    job = Job.resolve(world, given.get("algo"), given.get("preset"), values, **fields)
    return job, options, given.get("space")


def _for_ranking(job: Job, rung: Budget) -> Job:
    """With the recipe's validation cases for a search. A short rung can afford only its share."""
    recipe = job.recipe
    full = Budget(steps=recipe.steps).times(0.1) if rung.steps else Budget(seconds=10.0)
    episodes = round(recipe.search_episodes * full.progress(rung.steps or 0, rung.seconds or 0))
    if job.validation.episodes or episodes <= recipe.validation_episodes:
        return job
    return job.replace(values={**job.values, "validation.episodes": episodes})


def _choices(space: Mapping[str, Mapping[str, Any]]) -> list[Any]:
    return [rule.get("choice") for rule in space.values()]


def _search(run: RunFolder, place: Placed, watch: Watch, began: float | None) -> Job:
    from pilotage.runs.searching import adopt_winner, best_trial, run_trials

    watch.show("searching", 0)
    run_trials(run, place, watch)
    if watch.interrupted:
        best = best_trial(run)
        if best and (policy := run.path / best["checkpoint"] / "best.onnx").exists():
            write_whole(run.policy, policy.read_bytes())
        raise _stopped(run)
    about = run.record["search"]
    total, share = Budget(**about["total"]), about["options"]["share"]
    if total.seconds and began:  # what starting up and the trials really took, up to a point
        share = min((time.monotonic() - began) / total.seconds + 0.05, 0.5 + share / 2)
    return adopt_winner(run, place.job, total.times(1 - share))


def _is_spent(run: RunFolder) -> bool:
    tally = run.tally()
    return Budget(**run.record["budget"]).progress(tally.env_steps, tally.seconds) >= 1


def _finish(run: RunFolder, job: Job, watch: Watch) -> dict[str, Any]:
    if not _is_spent(run):
        train_to_budget(run, job, watch)
    if watch.interrupted:
        raise _stopped(run)
    summary = conclude(run, job, watch)
    if "search" in run.record:
        trials = [
            {k: restored(v) for k, v in r.items() if k not in ("checkpoint", "first_chosen")}
            for r in run.trials()
        ]
        chosen = restored(job.chosen)
        summary |= {"winner": run.record["winner"], "chosen": chosen, "trials": trials}
    return summary


def _stopped(run: RunFolder) -> KeyboardInterrupt:
    kept = f" The best policy so far is {run.policy}." if run.policy.exists() else ""
    return KeyboardInterrupt(
        f"Stopped.{kept} Go on with: pilotage resume {shlex.quote(str(run.path))}"
    )
