"""One trial of a search, as Ray Tune runs it."""

import io
import os
import tempfile
import time
import zipfile
from pathlib import Path
from typing import Any, NamedTuple

import ray
from gymnasium.envs.registration import EnvSpec, registry
from ray import tune

from pilotage import startup
from pilotage.job import Job
from pilotage.runs.board import Means
from pilotage.runs.budget import Budget
from pilotage.runs.course import CHECKPOINT_EVERY_S
from pilotage.runs.training import Training, validation_curves

LOST = -1e30
"""The merit of a trial that failed."""


class Plan(NamedTuple):
    """What all trials share."""

    job: Job
    rung: Budget
    rungs: int
    cools: bool
    """Whether each rung runs through the schedules. A policy still at its first learning rate
    jitters by more than good settings differ."""
    resumed: dict[int, bytes]
    """The zipped checkpoints of trials that were cut short, by number."""
    spec: EnvSpec | None
    """The environment's registration, if the job names no module that would make it."""


class Trial(tune.Trainable):
    """Trains on one CPU. Tune reuses the process, so torch and the world load once."""

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        os.environ["RAY_CHDIR_TO_TRIAL_DIR"] = "0"
        super().__init__(*args, **kwargs)

    def setup(self, config: dict[str, Any], plan: Plan) -> None:
        startup.quieten()
        self.plan = plan
        if plan.spec:
            registry[plan.spec.id] = plan.spec
        self.training: Training | None = None
        self.reset_config(config)

    def reset_config(self, new_config: dict[str, Any]) -> bool:
        """Only note the new settings: a failure to build them must be the trial's own."""
        self.cleanup()
        self.chosen = {key: value for key, value in new_config.items() if key != "number"}
        self._zipped = self.plan.resumed.get(new_config["number"])
        return True

    def _ready(self) -> Training:
        if self.training is None:
            self.training = Training(self.plan.job.replace(chosen=self.chosen))
            if self._zipped:
                with tempfile.TemporaryDirectory() as folder:
                    zipfile.ZipFile(io.BytesIO(self._zipped)).extractall(folder)
                    self.training.load(Path(folder))
        return self.training

    def step(self) -> dict[str, Any]:
        try:
            return self._step(self._ready())
        except Exception as error:  # the trial loses; the search goes on
            self.cleanup()
            failure = f"{type(error).__name__}: {error}".splitlines()[0]
            return {"failure": failure, "merit": LOST, "chosen": self.chosen, "done": True}

    def _step(self, training: Training) -> dict[str, Any]:
        """Train to the next rung, or for as long as may be lost."""
        tally, recipe, means = training.tally, self.plan.job.recipe, Means()
        goal, began = self.plan.rung.times(tally.rungs + 1), time.monotonic()
        reached = False
        while not reached and time.monotonic() < began + CHECKPOINT_EVERY_S:
            share = (tally.rungs + 1) * goal.progress(tally.env_steps, tally.seconds) - tally.rungs
            means.add(training.step(max(share, 0.0) * self.plan.cools))
            reached = goal.progress(tally.env_steps, tally.seconds) >= 1 or tally.converged
        if reached:
            means.add(validation_curves(training.validate()[0], recipe.score))
            tally.rungs += 1
        merit = LOST if tally.score is None else tally.score if recipe.maximise else -tally.score
        return {
            "chosen": self.chosen,
            "curves": means.take(),
            "env_steps": tally.env_steps,
            "rung": tally.rungs,
            "converged": tally.converged,
            "score": tally.score,
            "merit": merit,
            "worker": ray.util.get_node_ip_address(),
            "done": tally.rungs >= self.plan.rungs or tally.converged,
        }

    def save_checkpoint(self, checkpoint_dir: str) -> None:
        if self.training:
            self.training.save(Path(checkpoint_dir))

    def load_checkpoint(self, checkpoint: Any) -> None:
        self._zipped = None
        if (Path(checkpoint) / "tally.json").exists():
            self._ready().load(Path(checkpoint))

    def cleanup(self) -> None:
        if self.training:
            self.training.trainer.close()
        self.training = None
