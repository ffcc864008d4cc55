"""One job in training: its trainer, curriculum, validation and saved state."""

import dataclasses
import functools
import json
import math
import time
from pathlib import Path
from typing import Any

from pilotage.environments import spaces_of
from pilotage.evaluation import judge
from pilotage.export import policy_file
from pilotage.job import Job
from pilotage.policy import Policy
from pilotage.recipe import Cases
from pilotage_envs.errors import NoAnswerError


@dataclasses.dataclass
class Tally:
    """What a checkpoint holds besides the trainer's own state."""

    env_steps: int = 0
    seconds: float = 0.0
    stage: int = 0
    stage_episodes: float = 0.0
    stage_successes: float = 0.0
    best_score: float | None = None
    converged: bool = False
    rungs: int = 0
    """Validations passed as a trial of a search."""
    score: float | None = None
    """The last validation's."""

    @classmethod
    def read(cls, checkpoint: Path) -> Tally:
        return cls(**json.loads((checkpoint / "tally.json").read_text()))


class Training:
    def __init__(self, job: Job, checkpoint: Path | None = None) -> None:
        self.job = job
        start = job.curriculum.start
        self.tally = Tally(stage=job.last_stage if start is None else min(start, job.last_stage))
        self.best: Policy | None = None
        """The policy with the best validation score so far."""
        self.trainer = job.trainer(job)
        self._enter_stage(job.last_stage)
        if checkpoint:
            self.load(checkpoint)

    def _enter_stage(self, left: int) -> None:
        if self.tally.stage != left:
            self.trainer.set_world(self.job.at_stage(self.tally.stage))

    def step(self, progress: float) -> dict[str, float]:
        """Learn a little, with schedules at `progress`. Returns curves."""
        began, tally = time.monotonic(), self.tally
        self.trainer.progress = progress
        curves = dict(self.trainer.step())
        tally.env_steps += int(curves.pop("env_steps"))
        tally.converged = bool(curves.pop("converged", False))
        episodes = curves.pop("episodes/count", 0)
        if self.job.recipe.stages > 1:
            curves["curriculum/stage"] = tally.stage
            self._promote(episodes, curves.get("episodes/success", 0))
        tally.seconds += time.monotonic() - began
        return curves

    def _promote(self, episodes: float, success: float) -> None:
        tally, rule = self.tally, self.job.curriculum
        tally.stage_episodes += episodes
        tally.stage_successes += episodes * success
        if tally.stage_episodes >= rule.episodes:
            passed = tally.stage_successes >= rule.threshold * tally.stage_episodes
            tally.stage_episodes = tally.stage_successes = 0.0
            if passed and tally.stage < self.job.last_stage:
                tally.stage += 1
                self._enter_stage(tally.stage - 1)

    @functools.cached_property
    def _spaces(self) -> tuple[Any, Any] | None:
        return None if self.job.recipe.judge else spaces_of(self.job)

    def policy(self) -> Policy:
        name, world = self.job.recipe.name, self.job.world
        return Policy(policy_file(self.trainer.graph(), name, world, self._spaces))

    def validate(self) -> tuple[dict[str, Any], bool]:
        """Judge the present policy. Returns its figures, and whether it is the best so far."""
        began, recipe, policy = time.monotonic(), self.job.recipe, self.policy()
        cases = Cases("validation", self.job.validation.episodes or recipe.validation_episodes)
        figures = judge(self.job, policy, self.job.judged_world, cases)
        score, best = figures[recipe.score], self.tally.best_score
        if score is not None and math.isnan(score):
            raise NoAnswerError(f"Training diverged: {recipe.score} is NaN.")
        self.tally.score = score
        improved = best is None or (
            score is not None and (score >= best if recipe.maximise else score <= best)
        )
        if improved:
            self.best, self.tally.best_score = policy, score
        self.tally.seconds += time.monotonic() - began
        return figures, improved

    def save(self, folder: Path) -> None:
        (folder / "trainer").mkdir()
        self.trainer.save(folder / "trainer")
        if self.best:
            (folder / "best.onnx").write_bytes(self.best.model)
        (folder / "tally.json").write_text(json.dumps(dataclasses.asdict(self.tally)))

    def load(self, folder: Path) -> None:
        self.trainer.load(folder / "trainer")
        left, self.tally = self.tally.stage, Tally.read(folder)
        self._enter_stage(left)
        self.best = Policy.load(folder / "best.onnx") if (folder / "best.onnx").exists() else None


def validation_curves(figures: dict[str, Any], score: str) -> dict[str, float]:
    keys = {score, "success_rate"}
    return {f"validation/{key}": figures[key] for key in keys if figures.get(key) is not None}
