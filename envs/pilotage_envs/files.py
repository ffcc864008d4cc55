"""Writing files whole or not at all, and where derived data is cached."""

import os
import uuid
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import platformdirs

from pilotage_envs.errors import InputError

NATURAL_EARTH = Path(__file__).parent / "ship" / "data" / "ne_50m_land.zip"


def cache_folder() -> Path:
    """Where compiled kernels and prepared charts are kept. Deleting it loses nothing."""
    return Path(os.environ.get("PILOTAGE_CACHE") or platformdirs.user_cache_dir("pilotage"))


def as_list(given: Any) -> list[Any]:
    """Files or the like, of which a caller may give just one, or None."""
    if isinstance(given, Iterable) and not isinstance(given, str):
        return list(given)
    return [] if given is None else [given]


def checked_output(path: str | os.PathLike[str], suffixes: Collection[str]) -> Path:
    """The file that `-o` names. Call it before long work, so that a slip costs no time."""
    file = Path(path).expanduser()
    if file.suffix.lower() not in suffixes:
        raise InputError(f"{file}: the suffix picks the format. Use {', '.join(suffixes)}.")
    _refuse_folder(file)
    return file


def _refuse_folder(path: Path) -> None:
    if path.is_dir():
        raise InputError(f"{path} is a folder. Name a file.")


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a draft path with the same suffix, which becomes `path` if the block ends well."""
    _refuse_folder(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".draft-{uuid.uuid4().hex[:8]}-{path.name}")
    try:
        yield draft
        with draft.open("rb+") as file:
            os.fsync(file.fileno())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def write_whole(path: Path, content: bytes | str) -> None:
    with replacing(path) as draft:
        draft.write_bytes(content.encode() if isinstance(content, str) else content)
