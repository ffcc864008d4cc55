"""A run's folder. Every path in it is relative, so it can be moved."""

import importlib.metadata
import itertools
import json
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
from pilotage.recipe import Recipe
from pilotage.registry import recipe_for
from pilotage.runs.training import Tally
from pilotage_envs.errors import InputError
from pilotage_envs.files import write_whole

FORMAT = 1
_PACKAGES = ("pilotage", "ray", "torch", "gymnasium", "numba", "numpy", "onnxruntime")
_JOB_FIELDS = ("algo_name", "values", "chosen", "seed", "workers", "learners", "gpus")


class RunFolder:
    def __init__(self, path: Path, record: dict[str, Any]) -> None:
        self.path = path
        self.record = record
        """The content of `run.json`."""
        self.policy = path / "policy.onnx"
        self.picture = path / "policy.png"

    @staticmethod
    def check_free(out: str | os.PathLike[str] | None) -> None:
        if (
            out is not None
            and Path(out).exists()
            and (Path(out).is_file() or any(Path(out).iterdir()))
        ):
            raise InputError(f"{out} is in use. Choose another --out, or `pilotage resume` it.")

    @classmethod
    def create(
        cls, out: str | os.PathLike[str] | None, world: str, job: Job, **record: Any
    ) -> "RunFolder":
        """Claim `out`, or a new folder under `runs/`. `world` is the name that finds the recipe."""
        cls.check_free(out)
        stem = re.sub(r"[^\w.-]", "_", f"{job.recipe.name}-{job.algo_name}")
        stem += time.strftime("-%Y%m%d-%H%M%S")
        for attempt in itertools.count(1):
            path = Path(out or Path("runs", stem if attempt == 1 else f"{stem}-{attempt}"))
            try:
                (path / "checkpoints").mkdir(parents=True)  # fails if another run got there first
                break
            except FileExistsError:
                cls.check_free(out)
        versions = {name: importlib.metadata.version(name) for name in _PACKAGES}
        about = {"format": FORMAT, "world": world, "command": sys.argv, "versions": versions}
        run = cls(path, {**about, "name": job.recipe.name, "folder": str(job.folder)})
        run.update(job, **record)
        return run

    @classmethod
    def open(cls, path: str | os.PathLike[str]) -> "RunFolder":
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
        return cls(Path(path), record)

    def update(self, job: Job | None = None, **record: Any) -> None:
        if job:
            self.record |= {name: getattr(job, name) for name in _JOB_FIELDS}
        self.record |= record
        write_whole(self.path / "run.json", json.dumps(self.record, indent=1, default=str))

    def job(self, recipe: Recipe | None = None) -> Job:
        folder = Path(self.record["folder"])
        recipe = recipe or recipe_for(self.record["world"], folder)
        return Job(recipe, folder=folder, **{name: self.record[name] for name in _JOB_FIELDS})

    @contextmanager
    def locked(self) -> Iterator[None]:
        try:
            lock = FileLock(self.path / ".lock").acquire(timeout=0)
        except Timeout:
            raise InputError(f"{self.path} is being trained by another process.") from None
        with lock:
            yield

    def checkpoints(self) -> list[Path]:
        """The whole ones, oldest first."""
        return sorted((self.path / "checkpoints").glob("[0-9]*"))

    def tally(self) -> Tally:
        """How far the run had come at its last checkpoint."""
        whole = self.checkpoints()
        return Tally.read(whole[-1]) if whole else Tally()

    def trials(self) -> list[dict[str, Any]]:
        file = self.path / "trials.json"
        return json.loads(file.read_bytes()) if file.exists() else []

    def add_checkpoint(self, env_steps: int, save: Callable[[Path], Any], best: bool) -> None:
        """Write a checkpoint whole, then prune all but the last two and the best."""
        parent = self.path / "checkpoints"
        final, draft = parent / f"{env_steps:015d}{'-best' * best}", parent / ".draft"
        if final.exists():
            return
        shutil.rmtree(draft, ignore_errors=True)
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
