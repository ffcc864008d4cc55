"""The two programme optimisers as algorithms of the training service.

A step is one pitch command flown, as in `Ascent-v0`, so budgets compare directly with PPO's.
"""

import json
from pathlib import Path
from typing import TYPE_CHECKING, ClassVar

from pilotage.ascent.bandit import Bandit
from pilotage.ascent.gradient import Gradient
from pilotage.ascent.objective import Optimiser
from pilotage.ascent.pilots import programme_graph
from pilotage.recipe import seed_for
from pilotage.trainer import Trainer
from pilotage_envs.ascent.mission import Mission

if TYPE_CHECKING:
    import onnx

    from pilotage.job import Job

FLIGHTS_A_STEP = 50


class _ProgrammeTrainer(Trainer):
    OPTIMISER: ClassVar[type[Optimiser]]

    def __init__(self, job: Job) -> None:
        super().__init__(job)
        self.optimiser = self.OPTIMISER(Mission(job.world), job.algo, seed_for("train", job.seed))
        self._reported = 0

    @classmethod
    def check(cls, job: Job) -> None:
        Mission(job.world)

    def step(self) -> dict[str, float]:
        objective = self.optimiser.objective
        self.optimiser.run(objective.flights + FLIGHTS_A_STEP)
        steps, self._reported = objective.steps - self._reported, objective.steps
        return {"env_steps": steps, "programme/best_score": objective.best_score}

    def graph(self) -> onnx.GraphProto:
        objective = self.optimiser.objective
        return programme_graph(objective.mission, objective.programme())

    def save(self, folder: Path) -> None:
        (folder / "optimiser.json").write_text(json.dumps(self.optimiser.state()))

    def load(self, folder: Path) -> None:
        self.optimiser.restore(json.loads((folder / "optimiser.json").read_bytes()))
        self._reported = self.optimiser.objective.steps


class GradientTrainer(_ProgrammeTrainer):
    OPTIMISER, SETTINGS = Gradient, Gradient.SETTINGS


class BanditTrainer(_ProgrammeTrainer):
    OPTIMISER, SETTINGS = Bandit, Bandit.SETTINGS
