"""Writing files whole or not at all, and where derived data is cached."""

import os
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import platformdirs


def cache_folder() -> Path:
    """Where compiled kernels and prepared charts are kept. Deleting it loses nothing."""
    return Path(os.environ.get("PILOTAGE_CACHE") or platformdirs.user_cache_dir("pilotage"))


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a draft path with the same suffix, which becomes `path` if the block ends well."""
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
