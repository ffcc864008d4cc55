"""A study's orders: the keywords of each run, kept so that the same command takes it up again."""

import functools
import hashlib
import json
import shlex
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import BrokenExecutor
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from pilotage.config import flatten, moved_files
from pilotage.job import Job
from pilotage.remote.storage import Mirror
from pilotage.runs import verbs
from pilotage.runs.folder import ORDERS, RunFolder
from pilotage_envs.errors import InputError, NoAnswerError
from pilotage_envs.files import as_list, write_whole

Order = dict[str, Any]


def check_folder(study: Path) -> None:
    if not (study / ORDERS).is_file():
        RunFolder.check_free(study)


def _job(order: Order) -> Job:
    return verbs.read_job(*(order.get(key) for key in ("world", "algo", "preset", "settings")))[0]


def check(order: Order) -> None:
    """Refuse now what `train` would refuse."""
    job = _job(order)
    job.trainer.check(job)


def _recorded(study: Path) -> dict[str, Order]:
    return json.loads(file.read_bytes()) if (file := study / ORDERS).exists() else {}


def fetch(study: Path, mirror: Mirror) -> None:
    """Add to a study's folder the orders and the runs that only its copy has."""
    if mirror.files:
        if ORDERS not in mirror.files or "run.json" in mirror.files:
            raise InputError(f"{mirror.uri} is in use. Choose another --out.")
        orders = json.loads(mirror.read(ORDERS)) | _recorded(study)
        write_whole(study / ORDERS, json.dumps(orders, indent=1))
        here = tuple(f"{file.parent.name}/" for file in study.glob("*/run.json"))
        others = [name for name in mirror.files if not name.startswith(here)]
        mirror.pull(study, [name for name in others if not (study / name).exists()])


@functools.cache
def _digest(file: Path, changed_ns: int) -> str:
    with file.open("rb") as stream:
        return f"{file.name} {hashlib.file_digest(stream, 'sha256').hexdigest()}"


def _inputs(order: Order) -> dict[str, list[str]]:
    """The names and contents of the files in each setting that the world declares a path. Other
    keywords may name a file too, but perhaps one that the world writes."""
    job = _job(order)
    values = flatten({"world": job.world.model_dump()})
    inputs: dict[str, list[str]] = {}
    for key in flatten(order.get("settings") or {}).keys() & values.keys():
        for file in as_list(values[key]):
            if isinstance(file, Path) and file.is_file() and not job.is_keyword(key):
                inputs.setdefault(key, []).append(_digest(file.absolute(), file.stat().st_mtime_ns))
    return inputs


def _are_alike(stored: Order, order: Order) -> bool:
    """Input files may move, but not change. A stored order may know only where they were."""

    def essence(one: Order) -> Order:
        inputs = one["inputs"] if "inputs" in stored else {}
        settings = flatten(one.get("settings") or {}) | inputs
        return {**one, "settings": settings, "inputs": None, "storage": None}

    return essence(stored) == essence(order)


def record(study: Path, orders: Mapping[str, Order]) -> None:
    """By their runs' folders within `study`. Refuses a run that was begun with other options."""
    before = _recorded(study)
    for name, order in json.loads(json.dumps(orders, default=str)).items():
        order["inputs"] = _inputs(orders[name])
        if (study / name / "run.json").exists() and not _are_alike(before.get(name, {}), order):
            raise InputError(f"{study / name} has other options or files. Choose another --out.")
        before[name] = order
    write_whole(study / ORDERS, json.dumps(before, indent=1))


@contextmanager
def resumable(study: Path) -> Iterator[None]:
    """A run that is stopped would tell how to go on with that run alone."""
    advice = f"Go on with the same command and --out {shlex.quote(str(study))}"
    try:
        yield
    except KeyboardInterrupt:
        raise KeyboardInterrupt(f"Stopped. {advice}") from None
    except BrokenExecutor:
        raise NoAnswerError(f"A run's process died, perhaps for want of memory. {advice}") from None


def carry_out(verb: Callable[..., Any], folder: Path, order: Order) -> dict[str, Any]:
    """Begin the run with `train` or `search`, or finish it."""
    if not (folder / "run.json").exists():
        return verb(**order, out=folder)
    values = RunFolder.open(folder).record["values"]
    moved = moved_files(values, flatten(order.get("settings") or {}))
    where = {key: order.get(key) for key in ("workers", "address", "storage")}
    return verbs.resume(folder, settings=moved, **where)


def _is_search_without_order(folder: Path, world: str) -> bool:
    """Stored studies have such searches, whose options cannot be compared."""
    if (folder / ORDERS).exists() or not (folder / "run.json").exists():
        return False
    about = RunFolder.open(folder).record
    return "search" in about and about["world"] == world


def search(folder: Path, order: Order) -> dict[str, Any]:
    """A search that is a part of a study, and keeps its own order. If only its copy in storage is
    there, that is fetched."""
    if not (folder / "run.json").exists():
        RunFolder.check_free(folder)
        mirror = Mirror.of(order.get("storage"), folder)
        if mirror and mirror.files >= {ORDERS, "run.json"}:
            (folder / ORDERS).unlink(missing_ok=True)
            mirror.fetch(folder)
    if not _is_search_without_order(folder, order["world"]):
        check_folder(folder)
        check(order)
        record(folder, {".": order})
    return carry_out(verbs.search, folder, order)
