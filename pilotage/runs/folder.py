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
from pilotage.remote.storage import NOWHERE, Mirror, is_uri
from pilotage.runs.training import Tally
from pilotage_envs.errors import InputError, NoAnswerError
from pilotage_envs.files import write_whole

FORMAT = 1
ORDERS = "study.json"
_PACKAGES = ("pilotage", "ray", "torch", "gymnasium", "numba", "numpy", "onnxruntime")
_JOB_FIELDS = ("algo_name", "values", "chosen", "seed", "workers", "learners", "gpus")
OFF_IF_UNLISTED = ("algo.normalise_images", "algo.square_images")
"""Switches that are on by default, and were off in a run that does not list them."""


class RunFolder:
    def __init__(self, path: Path, record: dict[str, Any]) -> None:
        self.path = path
        self.record = record
        """The content of `run.json`."""
        self.policy = path / "policy.onnx"
        self.picture = path / "policy.png"
        self.mirror: Mirror | None = None
        self._published = -math.inf
        self._unsent: str | None = None
        """Why the last sending failed, if it did."""

    @staticmethod
    def check_free(out: str | os.PathLike[str] | None) -> None:
        if re.match(r"\w\w+:/", str(out)):  # a URI, even after `Path` has dropped a slash
            raise InputError(
                "--out is a folder on this machine. For a copy elsewhere, add --storage."
            )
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
            mirror = Mirror.claim(storage, path)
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
        if mirror:  # storage that cannot be written is refused before any training
            mirror.push(path)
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
            if "run.json" not in mirror.files:
                raise InputError(f"{mirror.uri} is not a run's folder: it has no run.json.")
            if place.exists():
                raise InputError(f"{place} is here already. Resume that, or move it away.")
            mirror.fetch(place)
        run = cls.open(place)
        own = mirror.uri if mirror else run.record.get("storage")
        if storage:
            mirror = Mirror.claim(storage, run.path, own)
        elif own and not mirror:
            try:
                mirror = Mirror(own).kept_for(run.path)
            except InputError as error:
                raise InputError(f"{error} To do without it, add --storage {NOWHERE}.") from error
        if mirror and run._is_behind(mirror):
            raise InputError(
                f"{mirror.uri} has trained further than {run.path}, and would be overwritten."
                f" Resume that, or give this copy another --storage, such as {NOWHERE}."
            )
        if "budget" in run.record and run.policy.exists() and not run.checkpoints():
            raise InputError(
                f"{run.path} has no checkpoint, so it would start again and replace its policy."
                " Put checkpoints/ back, or start a new run."
            )
        run.mirror, run.record["storage"] = mirror, mirror and mirror.uri
        return run

    def _is_behind(self, mirror: Mirror) -> bool:
        found = (re.fullmatch(r"checkpoints/(\d+)(-best)?/tally.json", one) for one in mirror.files)
        if saved := [int(match[1]) for match in found if match]:
            return max(saved) > self.tally().env_steps
        trials = json.loads(mirror.read("trials.json")) if "trials.json" in mirror.files else []
        there, here = (sum(one["env_steps"] for one in own) for own in (trials, self.trials()))
        return there > here

    def publish(self, at_most_every_s: float = 0.0) -> None:
        """Bring the copy in storage up to date, if there is one. A failure stops no training."""
        if self.mirror and time.monotonic() >= self._published + at_most_every_s:
            try:
                self.mirror.push(self.path)
                self._unsent = None
            except OSError as error:
                told, cause = self._unsent, error.strerror or str(error).splitlines()[0]
                self._unsent = f"The copy in {self.mirror.uri} is out of date: {cause}."
                if not told:
                    print(self._unsent, file=sys.stderr)
            self._published = time.monotonic()

    def update(self, job: Job | None = None, **record: Any) -> None:
        if job:
            unlisted = set(OFF_IF_UNLISTED) - set(self.record.get("values", OFF_IF_UNLISTED))
            self.record |= {name: getattr(job, name) for name in _JOB_FIELDS}
            self.record["values"] = {
                key: storable(value) if job.is_keyword(key) else value
                for key, value in job.values.items()
                if key not in unlisted
            }
        self.record |= record
        write_whole(self.path / "run.json", json.dumps(self.record, indent=1, default=storable))

    def job(self, recipe: Recipe | None = None) -> Job:
        folder = Path(self.record["folder"])
        recipe = recipe or recipe_for(self.record["world"], folder)
        job = Job(recipe, folder=folder, **{name: self.record[name] for name in _JOB_FIELDS})
        known = {f"algo.{key}" for key in job.trainer.SETTINGS.dotted_keys()}
        implied = {key: False for key in OFF_IF_UNLISTED if key in known}
        return job.replace(values=implied | job.values)

    @property
    def asked(self) -> dict[str, Any]:
        """The `steps` and `seconds` of training that the user asked for in all."""
        first = self.record["search"]["total"] if "search" in self.record else self.record["budget"]
        return dict(self.record.get("asked", first))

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
        if self._unsent:
            raise InputError(f"{self._unsent} The run is whole in {self.path}: resume it to retry.")

    @contextmanager
    def on_trial(self) -> Iterator[None]:
        """Changes to the record are taken back if they are refused, or diverge, before any new
        checkpoint. After a passing fault, such as a full disk, they stand."""
        record, checkpoints = dict(self.record), self.checkpoints()
        try:
            yield
        except InputError, NoAnswerError:
            if self.checkpoints() == checkpoints:
                self.record = record
                self.update()
            raise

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
