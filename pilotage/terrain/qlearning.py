"""Tabular Q-learning as one of the service's algorithms."""

import json
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

from pilotage.terrain.pilots import arena_of, journey_id
from pilotage.trainer import Trainer
from pilotage_envs.errors import InputError
from pilotage_envs.terrain.optimum import Arena, arena, plan
from pilotage_envs.terrain.qtable import QSettings, QTable
from pilotage_envs.terrain.site import Site

if TYPE_CHECKING:
    from pilotage.job import Job

STATE = ("values", "steps", "spots", "learned")


class QLearning(Trainer):
    SETTINGS = QSettings

    @classmethod
    def check(cls, job: Job) -> None:
        if job.world.view != "cell":
            raise InputError("Q-learning fills a table of cells. Set world.view=cell.")
        plan(Site.open(job.world))  # only to refuse a journey that has no route

    def __init__(self, job: Job) -> None:
        super().__init__(job)
        self.site = Site.open(job.world)
        self._start(arena(self.site, plan(self.site)))

    def _start(self, room: Arena) -> None:
        job, site = self.job, self.site
        self.table = QTable(
            site.course(room.window), site.stops, job.world.reward, job.algo, job.seed
        )
        self.journey = journey_id(self.table.course, site)

    def step(self) -> dict[str, float]:
        table = self.table
        curves = {
            "env_steps": table.learn(),
            "converged": bool(table.learned.all()),
            "qlearning/epsilon": table.settings.epsilon(int(table.steps.max())),
            "qlearning/start_value": table.promised(),
            "qlearning/legs_learned": int(table.learned.sum()),
        }
        if (cells := table.route()) is not None:
            curves["qlearning/route_cost"] = float(table.course.measure(cells)[0].sum())
        return curves

    def graph(self) -> onnx.GraphProto:
        nodes = [
            helper.make_node("Cast", ["observation"], ["index"], to=TensorProto.INT64),
            helper.make_node("GatherND", ["table", "index"], ["move"]),
            helper.make_node("Cast", ["move"], ["action"], to=TensorProto.INT64),
        ]
        return helper.make_graph(
            nodes,
            "table",
            [helper.make_tensor_value_info("observation", TensorProto.FLOAT, ["batch", 3])],
            [helper.make_tensor_value_info("action", TensorProto.INT64, ["batch"])],
            [numpy_helper.from_array(self.table.best_moves(), "table")],
            doc_string=self.journey,
        )

    def save(self, folder: Path) -> None:
        np.savez(folder / "table.npz", **{name: getattr(self.table, name) for name in STATE})
        about = {"journey": self.journey, "rng": self.table.rng.bit_generator.state}
        (folder / "table.json").write_text(json.dumps(about))

    def load(self, folder: Path) -> None:
        about = json.loads((folder / "table.json").read_text())
        if about["journey"] != self.journey:
            if not (room := arena_of(about["journey"], self.site, plan(self.site))):
                raise InputError(
                    "The raster or the points have changed since this run. Train anew."
                )
            self._start(room)
        self.table.rng.bit_generator.state = about["rng"]
        with np.load(folder / "table.npz") as saved:
            for name in STATE:
                setattr(self.table, name, saved[name])
