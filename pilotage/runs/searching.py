"""The trials of a search, on Ray Tune, and the choice of its winner."""

import contextlib
import io
import math
import shutil
import time
import warnings
import zipfile
from collections.abc import Callable
from typing import Any

import numpy as np
import optuna
from ray import tune
from ray.tune.schedulers import ASHAScheduler, PopulationBasedTraining
from ray.tune.search.optuna import OptunaSearch

from pilotage.config import Values
from pilotage.job import Job
from pilotage.ray_internals import plain_trial_actors
from pilotage.remote.head_disk import head_disk
from pilotage.runs.budget import Budget
from pilotage.runs.console import Watch
from pilotage.runs.folder import RunFolder
from pilotage.runs.ledger import Ledger
from pilotage.runs.placement import Placed
from pilotage.runs.space import Search, Space, is_mutable, resolve_space
from pilotage.runs.training import Tally
from pilotage.runs.trial import LOST, Plan, Trial
from pilotage_envs.errors import NoAnswerError


class _Proposals(OptunaSearch):
    """Given points first, exactly as they are even if outside the space; then Optuna's."""

    def __init__(self, space: Space, given: list[Values], known: list[Any], seed: int) -> None:
        domains = {key: dimension.domain() for key, dimension in space.items()}
        last = max(point["number"] for point in [*given, *known])  # so that a resumed one goes on
        sampler = optuna.samplers.TPESampler(n_startup_trials=6, seed=seed + last)
        super().__init__(self.convert_search_space(domains), "merit", "max", sampler=sampler)
        self._given = list(given)
        self._own: dict[str, Values] = {}
        self._next = 1 + last
        for record in known:
            self._tell(record["chosen"], record.get("merit", LOST))

    def _tell(self, point: Values, merit: float) -> None:
        with contextlib.suppress(ValueError):  # Optuna cannot learn from outside the space
            self.add_evaluated_point({k: v for k, v in point.items() if k != "number"}, merit)

    def suggest(self, trial_id: str) -> Values:
        if self._given:
            return self._own.setdefault(trial_id, self._given.pop(0))
        self._next += 1
        return {**super().suggest(trial_id), "number": self._next - 1}

    def on_trial_result(self, trial_id: str, result: dict[str, Any]) -> None:
        """Only final results count: stopping early is the scheduler's job."""

    def on_trial_complete(self, trial_id: str, result: Any = None, error: bool = False) -> None:
        if trial_id in self._own:
            self._tell(self._own[trial_id], (result or {}).get("merit", LOST))
        else:
            super().on_trial_complete(trial_id, result, error)


class _SparingTheStart(ASHAScheduler):
    """The starting point is never stopped early, so a winner has beaten it on equal terms."""

    def on_trial_result(self, tune_controller: Any, trial: Any, result: dict[str, Any]) -> str:
        decision = super().on_trial_result(tune_controller, trial, result)
        return self.CONTINUE if trial.config["number"] == 0 else decision


class _OnInterrupt(tune.Stopper):
    def __init__(self, interrupted: Callable[[], bool]) -> None:
        self.interrupted = interrupted

    def __getstate__(self) -> dict[str, Any]:
        return {}

    def __call__(self, trial_id: str, result: Any) -> bool:
        return False

    def stop_all(self) -> bool:
        return self.interrupted()


def rung_budget(total: Budget, options: Search, at_once: int) -> Budget:
    """How long a trial trains between validations, for the trials to take their share."""
    each = 1 + 0.75 * math.log2(options.rungs) if options.scheduler == "asha" else options.rungs
    parallel = 1 if total.steps else min(at_once, options.trials)
    in_turn = (options.rungs + (options.trials - 1) * each) / parallel
    return total.times(options.share / max(in_turn, options.rungs))  # trial 0 takes every rung


def run_trials(run: RunFolder, place: Placed, watch: Watch) -> None:
    """Run the trials that `run` does not have yet, and finish those that were cut short."""
    job, about = place.job, run.record["search"]
    options, space = Search.parse(about["options"]), resolve_space(job, about["space"])
    ledger = Ledger(run, watch, options.trials, options.rungs)
    cut = [record for record in ledger.trials.values() if record["status"] == "running"]
    known = [record for record in ledger.trials.values() if record["status"] != "running"]
    if len(known) >= options.trials:
        return
    given = [{**record["chosen"], "number": record["number"]} for record in cut]
    if 0 not in ledger.trials:
        given.insert(0, {**{k: job.values[k] for k in space if k in job.values}, "number": 0})
    resumed = {r["number"]: _zipped(run, r["checkpoint"]) for r in cut if "checkpoint" in r}
    alone = job.replace(workers=0, learners=0, gpus=0)
    cools, spec = options.scheduler != "pbt", None if ":" in job.recipe.env_id else job.env_spec()
    plan = Plan(alone, Budget(**about["rung"]), options.rungs, cools, resumed, spec)
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    count = options.trials - len(known)
    with warnings.catch_warnings(action="ignore"), plain_trial_actors():
        if options.scheduler == "pbt":
            parameters, strategy = _population(space, given, known, count, job)
        else:
            searcher = _Proposals(space, given, known, job.seed)
            parameters, strategy = {}, {"search_alg": searcher, "num_samples": count}
            strategy["max_concurrent_trials"] = place.cpus
        if options.scheduler == "asha":
            strategy["scheduler"] = _SparingTheStart(
                "rung", max_t=options.rungs, reduction_factor=2
            )
        tune.Tuner(
            tune.with_parameters(Trial, plan=plan),
            param_space=parameters,
            tune_config=tune.TuneConfig(
                "max", "merit", reuse_actors=True, trial_dirname_creator=_dirname, **strategy
            ),
            run_config=tune.RunConfig(
                name=str(time.time_ns()),
                storage_path=str(run.path.resolve() / ".tune"),
                storage_filesystem=head_disk() if place.on_cluster else None,
                callbacks=[ledger],
                stop=_OnInterrupt(lambda: watch.interrupted),
                checkpoint_config=tune.CheckpointConfig(num_to_keep=4, checkpoint_frequency=1),
                failure_config=tune.FailureConfig(max_failures=3),
                verbose=0,
            ),
        ).fit()


def _dirname(trial: Any) -> str:
    return trial.trial_id


def _zipped(run: RunFolder, checkpoint: str) -> bytes:
    content, folder = io.BytesIO(), run.path / checkpoint
    with zipfile.ZipFile(content, "w") as archive:
        for path in folder.rglob("*"):
            archive.write(path, path.relative_to(folder))
    return content.getvalue()


def _population(
    space: Space, given: list[Values], known: list[Any], count: int, job: Job
) -> tuple[dict[str, Any], dict[str, Any]]:
    """Tune's parameters and strategy for population-based training, which takes no searcher."""
    domains = {key: dimension.domain() for key, dimension in space.items()}
    first = 1 + max(point["number"] for point in [*given, *known])
    rng = np.random.default_rng([job.seed, first - 1])
    points = {point["number"]: point for point in given}
    points |= {first + i: {} for i in range(count - len(given))}
    for point in points.values():
        for key in [key for key in space if key not in point]:
            point[key] = space[key].nearest(domains[key].sample(random_state=rng))
    parameters = {
        key: tune.sample_from(lambda config, key=key: points[config["number"]][key])
        for key in space
    }
    scheduler = PopulationBasedTraining(
        "rung",
        perturbation_interval=1,
        hyperparam_mutations={
            key: dimension.values if dimension.kind == "choice" else domains[key]
            for key, dimension in space.items()
            if is_mutable(job, key, dimension)
        },
        custom_explore_fn=lambda new: new | {key: space[key].nearest(new[key]) for key in space},
        log_config=False,
        require_attrs=False,
    )
    return {"number": tune.grid_search(list(points)), **parameters}, {"scheduler": scheduler}


def best_trial(run: RunFolder) -> dict[str, Any] | None:
    """One that was stopped early lost at its last rung, and met no rival at a later one."""
    sound = [r for r in run.trials() if "checkpoint" in r and r["status"] != "failed"]
    return max(sound, key=lambda r: (r["status"] != "stopped", r["merit"]), default=None)


def adopt_winner(run: RunFolder, job: Job, rest: Budget) -> Job:
    """Make the best trial the run's own state, with `rest` left to train it on."""
    winner = best_trial(run)
    if winner is None:
        causes = [record["failure"] for record in run.trials() if "failure" in record]
        raise NoAnswerError(f"Every trial failed. The first: {causes[0] if causes else 'unknown'}")
    source = run.path / winner["checkpoint"]
    tally, job = Tally.read(source), job.replace(chosen=winner["chosen"])
    run.add_checkpoint(
        tally.env_steps, lambda to: shutil.copytree(source, to, dirs_exist_ok=True), best=True
    )
    budget = rest.after(tally.env_steps, tally.seconds)
    run.update(job, winner=winner["number"], budget=budget._asdict())
    shutil.rmtree(run.path / ".tune", ignore_errors=True)
    return job
