"""A study's orders: the keywords of each run, kept so that the same command takes it up again."""

import json
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from pilotage.config import flatten, moved_files
from pilotage.remote.storage import Mirror
from pilotage.runs import verbs
from pilotage.runs.folder import ORDERS, RunFolder
from pilotage_envs.errors import InputError
from pilotage_envs.files import write_whole

Order = dict[str, Any]


def check_folder(study: Path) -> None:
    if not (study / ORDERS).is_file():
        RunFolder.check_free(study)


def check(order: Order) -> None:
    """Refuse now what `train` would refuse."""
    job = verbs.read_job(*(order.get(key) for key in ("world", "algo", "preset", "settings")))[0]
    job.trainer.check(job)


def _recorded(study: Path) -> dict[str, Order]:
    return json.loads(file.read_bytes()) if (file := study / ORDERS).exists() else {}


def fetch(study: Path, mirror: Mirror) -> None:
    """Add to a study's folder the orders and the runs that only its copy has."""
    if ORDERS in mirror.files:
        orders = json.loads(mirror.read(ORDERS)) | _recorded(study)
        write_whole(study / ORDERS, json.dumps(orders, indent=1))
        here = tuple(f"{file.parent.name}/" for file in study.glob("*/run.json"))
        others = [name for name in mirror.files if not name.startswith(here)]
        mirror.pull(study, [name for name in others if not (study / name).exists()])


def record(study: Path, orders: Mapping[str, Order]) -> None:
    """By their runs' folders within `study`. Refuses a run that was begun with other options."""
    before, anywhere = _recorded(study), {"storage": None}
    for name, order in json.loads(json.dumps(orders, default=str)).items():
        begun = (study / name / "run.json").exists()
        if begun and before.get(name, {}) | anywhere != order | anywhere:
            raise InputError(f"{study / name} has other options. Choose another --out.")
        before[name] = order
    write_whole(study / ORDERS, json.dumps(before, indent=1))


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
    """A search that is a part of a study, and keeps its own order."""
    if not _is_search_without_order(folder, order["world"]):
        check_folder(folder)
        check(order)
        record(folder, {".": order})
    return carry_out(verbs.search, folder, order)
