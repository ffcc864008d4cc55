"""Training one job to the end of its budget, with all that goes into its folder."""

import gc
import io
import json
import time
from contextlib import closing, suppress
from typing import Any

from pilotage.evaluation import judge
from pilotage.job import Job
from pilotage.policy import Policy
from pilotage.randomness import aside
from pilotage.recipe import Cases
from pilotage.runs.board import Board, Means
from pilotage.runs.budget import Budget
from pilotage.runs.console import Watch
from pilotage.runs.folder import RunFolder
from pilotage.runs.placement import shrunk
from pilotage.runs.training import Tally, Training, validation_curves
from pilotage.trainer import LearnerLostError
from pilotage_envs.files import write_whole

CHECKPOINT_EVERY_S = 20.0
PICTURE_EVERY_S = 60.0
_MOST_VALIDATING = 0.25
"""Of a budget in minutes. Validations are skipped to keep within it."""
_SETTLE_S = 30.0
"""About how long Ray takes to declare a silent node dead."""


def train_to_budget(run: RunFolder, job: Job, watch: Watch) -> None:
    """Go on from the run's last checkpoint. On an interrupt, save and return early."""
    while True:
        if job.workers:
            watch.show("waiting for workers")
        training = Training(job, *run.checkpoints()[-1:])
        with closing(training.trainer), suppress(LearnerLostError):
            _Course(run, training, watch).follow(Budget(**run.record["budget"]))
            return
        watch.show("a learner was lost: going back to the last checkpoint")
        time.sleep(_SETTLE_S)
        job = shrunk(job)


class _Course:
    def __init__(self, run: RunFolder, training: Training, watch: Watch) -> None:
        self.run, self.training, self.watch = run, training, watch
        self.tally, self.recipe = training.tally, training.job.recipe
        self.board, self.means = Board(run.path, self.tally.env_steps), Means()
        self.board.settings(training.job.all_values())
        self.saved = self.drawn = time.monotonic()
        self.logged = (self.tally.env_steps, self.tally.seconds, 0.0)

    def follow(self, budget: Budget) -> None:
        tally, over, times = self.tally, False, self.training.job.validation.times
        progress, rested_at = budget.progress(tally.env_steps, tally.seconds), 0.0
        while not over:
            self.means.add(self.training.step(progress))
            before, progress = progress, budget.progress(tally.env_steps, tally.seconds)
            over = progress >= 1 or tally.converged or self.watch.interrupted
            improved = False
            # By the budget and not the clock, so that a seed and steps fix the policy.
            due = int(progress * times) > int(before * times)
            if over or (due and (budget.steps or tally.seconds >= rested_at)):
                began, improved = tally.seconds, self._validate()
                rested_at = began + (tally.seconds - began) / _MOST_VALIDATING
            if over or improved or time.monotonic() > self.saved + CHECKPOINT_EVERY_S:
                self._save(improved)
            due = tally.seconds > self.logged[1] + 2 or progress > self.logged[2] + 0.01
            if over or due or not self.logged[0]:
                self._log(progress)

    def _validate(self) -> bool:
        figures, improved = self.training.validate()
        self.board.curves(self.tally.env_steps, validation_curves(figures, self.recipe.score))
        if self.recipe.draw and time.monotonic() > self.drawn + PICTURE_EVERY_S:
            self.board.picture(
                self.tally.env_steps, draw(self.training.job, self.training.policy())
            )
            self.drawn = time.monotonic()
        return improved

    def _save(self, improved: bool) -> None:
        self.run.add_checkpoint(self.tally.env_steps, self.training.save, improved)
        write_whole(self.run.policy, (self.training.best or self.training.policy()).model)
        self.run.publish(at_most_every_s=CHECKPOINT_EVERY_S / 2)
        self.saved = time.monotonic()

    def _log(self, progress: float) -> None:
        tally, (steps, seconds, _) = self.tally, self.logged
        speed = (tally.env_steps - steps) / max(tally.seconds - seconds, 1e-9)
        self.board.curves(tally.env_steps, {**self.means.take(), "speed/steps_per_second": speed})
        self.logged = (tally.env_steps, tally.seconds, progress)
        best = "" if tally.best_score is None else f", {self.recipe.score} {tally.best_score:.4g}"
        self.watch.show("training", progress, f"{tally.env_steps:,} steps, {speed:,.0f}/s{best}")


@aside()
def draw(job: Job, policy: Policy) -> bytes:
    assert job.recipe.draw
    png = io.BytesIO()
    job.recipe.draw(policy, job.judged_world).savefig(png, format="png", dpi=100)
    gc.collect()  # a figure is megabytes in reference cycles, which training seldom collects
    return png.getvalue()


def conclude(run: RunFolder, job: Job, watch: Watch) -> dict[str, Any]:
    """Judge the run's best policy on the test cases, draw it, and return the run's summary."""
    watch.show("evaluating")
    recipe, checkpoint = job.recipe, run.checkpoints()[-1]
    tally, policy = Tally.read(checkpoint), Policy.load(checkpoint / "best.onnx")
    write_whole(run.policy, policy.model)
    cases = Cases("test", run.record.get("test_episodes") or recipe.test_episodes)
    summary = {
        "env_steps": tally.env_steps,
        "steps_per_second": tally.env_steps / max(tally.seconds, 1e-9),
        "score": recipe.score,
        "validation_score": tally.best_score,
        "evaluation": judge(job, policy, job.judged_world, cases),
    }
    if recipe.draw:
        write_whole(run.picture, png := draw(job, policy))
        Board(run.path, tally.env_steps).picture(tally.env_steps, png)
    write_whole(run.path / "evaluation.json", json.dumps(summary, indent=1))
    picture = {"picture": str(run.picture)} if recipe.draw else {}
    return {"run": str(run.path), "policy": str(run.policy), **picture, **summary}
