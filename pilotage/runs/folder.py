"""A run's folder. Every path in it is relative, so it can be moved."""

import importlib.metadata
import itertools
import json
import math
import os
import re
import shutil
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from pilotage.job import Job
from pilotage.keywords import storable
from pilotage.recipe import Recipe
from pilotage.registry import recipe_for
from pilotage.remote.storage import Mirror, is_uri
from pilotage.runs.training import Tally
from pilotage_envs.errors import InputError
from pilotage_envs.files import write_whole

FORMAT = 1
ORDERS = "study.json"
_PACKAGES = ("pilotage", "ray", "torch", "gymnasium", "numba", "numpy", "onnxruntime")
_JOB_FIELDS = ("algo_name", "values", "chosen", "seed", "workers", "learners", "gpus")
_IMPLIED = {"algo.normalise_images": False}
"""What held in a run that does not list a setting, where that is not the default."""


class RunFolder:
    def __init__(self, path: Path, record: dict[str, Any]) -> None:
        self.path = path
        self.record = record
        """The content of `run.json`."""
        self.policy = path / "policy.onnx"
        self.picture = path / "policy.png"
        self.mirror: Mirror | None = None
        self._published = -math.inf

    @staticmethod
    def check_free(out: str | os.PathLike[str] | None) -> None:
        if out is None or not (path := Path(out)).exists():
            return
        if path.is_file() or {file.name for file in path.iterdir()} - {ORDERS}:
            raise InputError(f"{out} is in use. Choose another --out, or `pilotage resume` it.")

    @classmethod
    def create(
        cls,
        out: str | os.PathLike[str] | None,
        world: str,
        job: Job,
        storage: str | None,
        **record: Any,
    ) -> RunFolder:
        """Claim `out`, or a new folder under `runs/`. `world` is the name that finds the recipe."""
        cls.check_free(out)
        stem = re.sub(r"[^\w.-]", "_", f"{job.recipe.name}-{job.algo_name}")
        stem += time.strftime("-%Y%m%d-%H%M%S")
        for attempt in itertools.count(1):
            path = Path(out or Path("runs", stem if attempt == 1 else f"{stem}-{attempt}"))
            mirror = Mirror.claim(storage, path) if storage else None
            try:
                (path / "checkpoints").mkdir(parents=True)  # fails if another run got there first
                break
            except FileExistsError:
                cls.check_free(out)
        versions = {name: importlib.metadata.version(name) for name in _PACKAGES}
        about = {"format": FORMAT, "world": world, "command": sys.argv, "versions": versions}
        run = cls(path, {**about, "name": job.recipe.name, "folder": str(job.folder)})
        run.mirror = mirror
        run.update(job, storage=mirror and mirror.uri, **record)
        run.publish()
        return run

    @classmethod
    def open(cls, path: str | os.PathLike[str]) -> RunFolder:
        file = Path(path) / "run.json"
        if not file.is_file():
            raise InputError(f"{path} is not a run's folder: it has no run.json.")
        try:
            record = json.loads(file.read_bytes())
            newer = record["format"] > FORMAT
        except (ValueError, KeyError, TypeError) as error:
            raise InputError(f"{file} is damaged.") from error
        if newer:
            raise InputError(f"{path} is from a newer Pilotage. Upgrade to open it.")
        run = cls(Path(path), record)
        run._check()
        return run

    def _check(self) -> None:
        """A copy that was cut short is named now, and not deep in training or in a report."""
        keys = self.record.keys()
        if not (keys >= {"world", "name", "folder", *_JOB_FIELDS} and keys & {"budget", "search"}):
            raise InputError(f"{self.path / 'run.json'} is damaged.")
        readers: dict[str, Callable[[], Any]] = {
            "the last checkpoint's tally.json": self.tally,
            "trials.json": self.trials,
            "evaluation.json": self.evaluation,
        }
        for name, read in readers.items():
            try:
                read()
            except (ValueError, KeyError, TypeError, AttributeError) as error:
                raise InputError(f"{self.path}: {name} is damaged. Copy it again.") from error

    @classmethod
    def reopen(cls, place: str | os.PathLike[str], storage: str | None = None) -> RunFolder:
        """Open a run to train it. One in storage is fetched into `runs/` first."""
        mirror = None
        if is_uri(place):
            mirror = Mirror(str(place))
            place = Path("runs", mirror.name)
            if place.exists():
                raise InputError(f"{place} is here already. Resume that, or move it away.")
            mirror.pull(place)
        run = cls.open(place)
        if storage:
            mirror = Mirror.claim(storage, run.path)
        run.mirror = mirror or (Mirror(uri) if (uri := run.record.get("storage")) else None)
        run.record["storage"] = run.mirror and run.mirror.uri
        return run

    def publish(self, at_most_every_s: float = 0.0) -> None:
        """Bring the copy in storage up to date, if there is one."""
        if self.mirror and time.monotonic() >= self._published + at_most_every_s:
            self.mirror.push(self.path)
            self._published = time.monotonic()

    def update(self, job: Job | None = None, **record: Any) -> None:
        if job:
            self.record |= {name: getattr(job, name) for name in _JOB_FIELDS}
        self.record |= record
        write_whole(self.path / "run.json", json.dumps(self.record, indent=1, default=storable))

    def job(self, recipe: Recipe | None = None) -> Job:
        folder = Path(self.record["folder"])
        recipe = recipe or recipe_for(self.record["world"], folder)
        job = Job(recipe, folder=folder, **{name: self.record[name] for name in _JOB_FIELDS})
        known = {f"algo.{key}" for key in job.trainer.SETTINGS.dotted_keys()}
        implied = {key: value for key, value in _IMPLIED.items() if key in known}
        return job.replace(values=implied | job.values)

    @contextmanager
    def locked(self) -> Iterator[None]:
        try:
            lock = FileLock(self.path / ".lock").acquire(timeout=0)
        except Timeout:
            raise InputError(f"{self.path} is being trained by another process.") from None
        with lock:
            try:
                yield
            finally:
                self.publish()

    def checkpoints(self) -> list[Path]:
        """The whole ones, oldest first."""
        return sorted(file.parent for file in self.path.glob("checkpoints/[0-9]*/tally.json"))

    def tally(self) -> Tally:
        """How far the run had come at its last checkpoint."""
        whole = self.checkpoints()
        return Tally.read(whole[-1]) if whole else Tally()

    def evaluation(self) -> dict[str, Any] | None:
        """Its figures on test cases, unless it has trained on since they were taken."""
        file = self.path / "evaluation.json"
        if not file.exists():
            return None
        summary = json.loads(file.read_bytes())
        return summary["evaluation"] if summary["env_steps"] >= self.tally().env_steps else None

    def trials(self) -> list[dict[str, Any]]:
        file = self.path / "trials.json"
        records = json.loads(file.read_bytes()) if file.exists() else []
        for record in records:  # a checkpoint may be pruned, or may not have reached the storage
            if not (self.path / record.get("checkpoint", "") / "tally.json").exists():
                record.pop("checkpoint", None)
        return records

    def add_checkpoint(self, env_steps: int, save: Callable[[Path], Any], best: bool) -> None:
        """Write a checkpoint whole, then prune all but the last two and the best."""
        parent = self.path / "checkpoints"
        final, draft = parent / f"{env_steps:015d}{'-best' * best}", parent / ".draft"
        if (final / "tally.json").exists():
            return
        for leftover in (draft, final):
            shutil.rmtree(leftover, ignore_errors=True)
        try:
            draft.mkdir(parents=True)
            save(draft)
            for file in filter(Path.is_file, draft.rglob("*")):
                with file.open("rb+") as opened:
                    os.fsync(opened.fileno())
            draft.rename(final)
        finally:
            shutil.rmtree(draft, ignore_errors=True)
        whole = self.checkpoints()
        bests = [path for path in whole if path.name.endswith("-best")]
        for old in set(whole[:-2]) - set(bests[-1:]):
            shutil.rmtree(old.rename(draft))  # renamed first, so that no half of one is left
