"""The driver's disk as a file system for every node, which is what Tune's checkpoints need."""

import io
from pathlib import Path
from typing import Any

import pyarrow
import ray
from pyarrow import fs
from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy


@ray.remote(num_cpus=0)
class _Clerk:
    def call(self, method: str, *arguments: Any, **options: Any) -> Any:
        return getattr(fs.LocalFileSystem(), method)(*arguments, **options)

    def describe(self, paths: list[str] | None, selector: tuple[Any, ...]) -> list[dict[str, Any]]:
        found = fs.LocalFileSystem().get_file_info(paths or fs.FileSelector(*selector))
        return [{"path": info.path, "type": int(info.type), "size": info.size} for info in found]

    def read(self, path: str) -> bytes:
        return Path(path).read_bytes()

    def write(self, path: str, content: bytes) -> None:
        Path(path).parent.mkdir(parents=True, exist_ok=True)
        Path(path).write_bytes(content)


class _Upload(io.BytesIO):
    def __init__(self, clerk: Any, path: str) -> None:
        super().__init__()
        self.clerk, self.path = clerk, path

    def close(self) -> None:
        if not self.closed:
            content = self.getvalue()
            super().close()
            _ask(self.clerk.write, self.path, content)


def _ask(method: Any, *arguments: Any, **options: Any) -> Any:
    try:
        return ray.get(method.remote(*arguments, **options))
    except ray.exceptions.RayTaskError as error:
        raise error.cause from None


class _Handler(fs.FileSystemHandler):
    def __init__(self, clerk: Any) -> None:
        self.clerk = clerk

    def get_type_name(self) -> str:
        return "head"

    def normalize_path(self, path: str) -> str:
        return path

    def _describe(self, paths: list[str] | None, selector: tuple[Any, ...] = ()) -> list[Any]:
        found = _ask(self.clerk.describe, paths, selector)
        return [fs.FileInfo(**{**info, "type": fs.FileType(info["type"])}) for info in found]

    def get_file_info(self, paths: list[str]) -> list[Any]:
        return self._describe(paths) if paths else []

    def get_file_info_selector(self, selector: Any) -> list[Any]:
        return self._describe(
            None, (selector.base_dir, selector.allow_not_found, selector.recursive)
        )

    def create_dir(self, path: str, recursive: bool) -> None:
        _ask(self.clerk.call, "create_dir", path, recursive=recursive)

    def delete_dir(self, path: str) -> None:
        _ask(self.clerk.call, "delete_dir", path)

    def delete_file(self, path: str) -> None:
        _ask(self.clerk.call, "delete_file", path)

    def open_input_file(self, path: str) -> Any:
        return pyarrow.BufferReader(_ask(self.clerk.read, path))

    open_input_stream = open_input_file

    def open_output_stream(self, path: str, metadata: Any) -> Any:
        return pyarrow.PythonFile(_Upload(self.clerk, path), mode="w")

    def _unused(self, *arguments: Any, **options: Any) -> None:
        raise NotImplementedError("Tune needs only to read, write, list and delete.")

    copy_file = move = open_append_stream = delete_dir_contents = delete_root_dir_contents = _unused


def head_disk() -> Any:
    """A pyarrow file system whose paths are this node's, wherever it is used."""
    here = NodeAffinitySchedulingStrategy(ray.get_runtime_context().get_node_id(), soft=False)
    return fs.PyFileSystem(_Handler(_Clerk.options(scheduling_strategy=here).remote()))  # type: ignore[attr-defined]
