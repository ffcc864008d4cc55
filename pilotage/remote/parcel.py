"""Getting a user's files and modules to the workers, as the Ray job's working directory."""

import glob
import hashlib
import os
import shutil
import sys
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from pilotage_envs.errors import InputError

MAX_BYTES = 500 << 20
"""Ray's limit for a working directory."""
ON_WORKER = "PILOTAGE_ON_WORKER"
_SIDECARS = {".shx", ".dbf", ".prj", ".cpg", ".tfw", ".hdr", ".xml", ".ovr"}


def _place(file: str) -> Path:
    return Path("pilotage-files", hashlib.sha256(file.encode()).hexdigest()[:12], Path(file).name)


def localised(value: Any) -> Any:
    """A setting's value, with the paths of files that were sent changed to where they are here."""
    if ON_WORKER not in os.environ:
        return value
    if type(value) in (list, tuple):
        return [localised(part) for part in value]
    if isinstance(value, str) and _place(value).exists():
        return str(_place(value).absolute())
    return value


def _files_in(values: Iterable[Any]) -> set[str]:
    found = set()
    for value in values:
        if isinstance(value, list | tuple):
            found |= _files_in(value)
        elif isinstance(value, str) and os.path.isfile(value):  # noqa: PTH113 (any text may come)
            found.add(value)
    return found


def _own_code(folder: Path) -> set[Path]:
    """The Python files of the modules and packages that were imported from the user's folder."""
    found = set()
    for name in {name.partition(".")[0] for name in sys.modules} - {"pilotage", "pilotage_envs"}:
        module = sys.modules.get(name)
        places = [getattr(module, "__file__", None), *vars(module or object).get("__path__", ())]
        for place in [Path(place) for place in places if isinstance(place, str)]:
            if place.parent == folder and place.stem == name:
                found |= set(place.rglob("*.py")) if place.is_dir() else {place}
    return found


def pack(values: Iterable[Any], folder: Path, into: Path) -> None:
    """Copy the files that `values` name, with their sidecars, and the user's code."""
    homes = folder, Path.cwd()  # they differ if a run has moved
    copies = {file.relative_to(home): file for home in homes for file in _own_code(home)}
    for name in _files_in(values):
        file = Path(name)
        for part in {file, *file.parent.glob(f"{glob.escape(file.stem)}.*")}:
            if part == file or part.suffix.lower() in _SIDECARS:
                copies[_place(name).with_name(part.name)] = part
    size = sum(file.stat().st_size for file in copies.values())
    if size > MAX_BYTES:
        raise InputError(
            f"The files to send to the workers take {size >> 20:,} MiB, and the limit is"
            f" {MAX_BYTES >> 20}. Cut them down to the region and the times needed."
        )
    for place, file in copies.items():
        (into / place).parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(file, into / place)
