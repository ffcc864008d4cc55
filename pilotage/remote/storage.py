"""A copy of a run's folder in storage that outlives the cluster, such as S3."""

import shutil
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path, PurePosixPath
from typing import Any

from pilotage_envs.errors import InputError
from pilotage_envs.files import write_whole

NOWHERE = "none"
"""The storage of a run that is to have no copy."""
_RECORDS = ("tally.json", "trials.json", "run.json")
"""Sent last and in this order, since each vouches for the files before it."""


def is_uri(place: object) -> bool:
    return isinstance(place, str) and "://" in place


def _absolute(place: str) -> str:
    return place if is_uri(place) else str(Path(place).expanduser().absolute())


class Mirror:
    def __init__(self, uri: str) -> None:
        from pyarrow import fs

        self.uri = _absolute(uri)
        try:
            where = uri if is_uri(uri) else Path(self.uri).as_uri()
            self._system, self._root = fs.FileSystem.from_uri(where)
            self.files = self._list()
        except (OSError, ValueError) as error:
            raise InputError(f"Cannot use {uri}: {str(error).splitlines()[0]}") from error
        self._sent: dict[str, Any] = {}

    @classmethod
    def of(cls, storage: str | None, folder: Path) -> Mirror | None:
        """A folder's copy under `storage`, if it is to have one."""
        if not storage or storage == NOWHERE:
            return None
        base, mark, query = storage.partition("?")
        return cls(f"{base.rstrip('/')}/{folder.absolute().name}{mark}{query}")._unless_at(folder)

    def _unless_at(self, folder: Path) -> Mirror | None:
        """A folder that is itself in the storage needs no copy."""
        root, own = Path(self._root).resolve(), folder.resolve()
        if self._system.type_name != "local" or not root.is_relative_to(own):
            return self
        if root != own:
            raise InputError(f"The copy in {self.uri} would be inside {folder} itself.")
        return None

    def kept_for(self, folder: Path) -> Mirror | None:
        """A folder with another name may be a fork of the one that is copied here, so it gets a
        place of its own beside this."""
        if self.name in (folder.absolute().name, folder.resolve().name):
            return self._unless_at(folder)
        base, mark, query = self.uri.partition("?")
        return self.claim(f"{base.rstrip('/').rpartition('/')[0]}/{mark}{query}", folder)

    @classmethod
    def claim(cls, storage: str | None, folder: Path, own: str | None = None) -> Mirror | None:
        """A place under `storage` that is free, unless it is the run's `own`."""
        mirror = cls.of(storage, folder)
        if mirror and mirror.files and mirror.uri != (own and _absolute(own)):
            raise InputError(
                f"{mirror.uri} is in use. Resume that, or choose another name or --storage."
            )
        return mirror

    @property
    def name(self) -> str:
        return PurePosixPath(self._root).name

    def _list(self) -> set[str]:
        from pyarrow import fs

        found = self._system.get_file_info(fs.FileSelector(self._root, True, True))
        return {str(PurePosixPath(f.path).relative_to(self._root)) for f in found if f.is_file}

    def read(self, name: str) -> bytes:
        with self._system.open_input_stream(f"{self._root}/{name}", None) as stream:
            return bytes(stream.read())

    def push(self, folder: Path, pattern: str = "**/*") -> None:
        """Send what has changed, then drop the checkpoints that were pruned."""
        here = {file.relative_to(folder).as_posix(): file for file in folder.glob(pattern)}
        here = {name: file for name, file in here.items() if _is_kept(name)}
        for name in sorted(here, key=lambda name: _rank(PurePosixPath(name).name)):
            try:
                status = here[name].stat()
                stamp = status.st_size, status.st_mtime_ns
                if here[name].is_dir() or self._sent.get(name) == stamp:
                    continue
                content = here[name].read_bytes()
            except FileNotFoundError:  # Tune pruned it just now
                continue
            if self._system.type_name == "local":
                write_whole(Path(self._root, name), content)
            else:
                with self._system.open_output_stream(f"{self._root}/{name}", None) as stream:
                    stream.write(content)
            self._sent[name] = stamp
            self.files.add(name)
        gone = [name for name in self.files - set(here) if PurePosixPath(name).full_match(pattern)]
        pruned = [name for name in gone if name.startswith(("checkpoints/", ".tune/"))]
        for name in sorted(pruned, key=lambda name: -_rank(PurePosixPath(name).name)):
            with suppress(FileNotFoundError):
                self._system.delete_file(f"{self._root}/{name}")
            self.files.remove(name)

    def fetch(self, folder: Path) -> None:
        """Make `folder` of all the files. It appears whole or not at all."""
        folder = folder.resolve()
        draft = folder.with_name(f".{folder.name}.draft")
        shutil.rmtree(draft, ignore_errors=True)
        try:
            self.pull(draft, self.files)
            draft.rename(folder)
        finally:
            shutil.rmtree(draft, ignore_errors=True)

    def pull(self, folder: Path, names: Iterable[str]) -> None:
        for name in sorted(names, key=lambda name: _rank(PurePosixPath(name).name)):
            if ".." not in PurePosixPath(name).parts:
                write_whole(folder / name, self.read(name))
                status = (folder / name).stat()
                self._sent[name] = status.st_size, status.st_mtime_ns


def _rank(name: str) -> int:
    return _RECORDS.index(name) if name in _RECORDS else -1


def _is_kept(name: str) -> bool:
    if name.startswith(".tune/"):
        return "/checkpoint_" in name
    return not any(part.startswith(".") for part in name.split("/"))
