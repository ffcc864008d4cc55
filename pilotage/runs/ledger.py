"""A search's trials, kept in `trials.json` as Tune reports them, so that a search can resume."""

import json
from pathlib import Path
from typing import Any

from ray import tune

from pilotage.runs.board import Board
from pilotage.runs.console import Watch
from pilotage.runs.folder import RunFolder
from pilotage_envs.files import write_whole

_REPORTED = ("chosen", "env_steps", "rung", "score", "merit", "worker", "failure")


class Ledger(tune.Callback):
    """Runs in the driver, so the records and the TensorBoard events end up beside it.

    A trial's `status` is running, finished, stopped (early, by the scheduler) or failed.
    """

    def __init__(self, run: RunFolder, watch: Watch, total: int, rungs: int) -> None:
        self.run, self.watch, self.total, self.rungs = run, watch, total, rungs
        self.trials = {record["number"]: record for record in run.trials()}
        self._numbers: dict[str, int] = {}
        self._boards: dict[int, Board] = {}

    def __getstate__(self) -> dict[str, Any]:
        return {}  # Tune pickles its callbacks, and nothing here is restored from that

    def _record(self, trial: Any) -> dict[str, Any]:
        # PBT copies another trial's config, number and all, so the first number is the one kept.
        number = self._numbers.setdefault(trial.trial_id, trial.config["number"])
        chosen = {key: value for key, value in trial.config.items() if key != "number"}
        return self.trials.setdefault(
            number, {"number": number, "status": "running", "chosen": chosen, "env_steps": 0}
        )

    def _write(self) -> None:
        records = sorted(self.trials.values(), key=lambda record: record["number"])
        write_whole(self.run.path / "trials.json", json.dumps(records, indent=1))
        self.run.publish(at_most_every_s=5)
        over = sum(record["status"] != "running" for record in records)
        self.watch.show("searching", over / self.total, f"{over} of {self.total} trials")

    def on_trial_start(self, iteration: int, trials: Any, trial: Any, **info: Any) -> None:
        self._record(trial)
        self._write()

    def on_trial_result(
        self, iteration: int, trials: Any, trial: Any, result: dict[str, Any], **info: Any
    ) -> None:
        record = self._record(trial)
        number, mutated = record["number"], result["chosen"] != record["chosen"]
        if number not in self._boards or mutated:
            folder = self.run.path / "trials" / f"{number:03d}"
            self._boards[number] = Board(folder, record["env_steps"])
            self._boards[number].settings(result["chosen"])
        record["mutations"] = record.get("mutations", 0) + mutated
        record |= {key: result[key] for key in _REPORTED if key in result}
        if result.get("rung") == 1 and "first_score" not in record:
            record |= {"first_score": result["score"], "first_chosen": result["chosen"]}
        self._boards[number].curves(record["env_steps"], result.get("curves", {}))
        self._write()

    def on_checkpoint(
        self, iteration: int, trials: Any, trial: Any, checkpoint: Any, **info: Any
    ) -> None:
        path = Path(checkpoint.path)
        if (path / "tally.json").exists():
            self._record(trial)["checkpoint"] = str(path.relative_to(self.run.path.resolve()))
            self._write()

    def on_trial_complete(self, iteration: int, trials: Any, trial: Any, **info: Any) -> None:
        record = self._record(trial)
        if "failure" in record:
            record["status"] = "failed"
        elif record.get("rung", 0) >= self.rungs or trial.last_result.get("converged"):
            record["status"] = "finished"
        elif not self.watch.interrupted:
            record["status"] = "stopped"
        self._write()

    def on_trial_error(self, iteration: int, trials: Any, trial: Any, **info: Any) -> None:
        self._record(trial).update(status="failed", failure="Its process died each time it ran.")
        self._write()
