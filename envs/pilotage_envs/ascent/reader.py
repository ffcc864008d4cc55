"""Reading the YAML files that describe rockets and bodies."""

from pathlib import Path
from typing import Any, TypeVar

import yaml

from pilotage_envs.errors import InputError
from pilotage_envs.settings import Settings

MAX_BYTES = 64 * 1024

S = TypeVar("S", bound=Settings)


class _Loader(yaml.BaseLoader):
    """Keeps every value as text, and refuses what would hide a mistake or multiply the file."""

    def compose_node(self, parent: Any, index: Any) -> Any:
        if self.check_event(yaml.AliasEvent):
            mark = self.peek_event().start_mark
            raise yaml.MarkedYAMLError(problem="aliases (*name) are not read", problem_mark=mark)
        return super().compose_node(parent, index)

    def construct_mapping(self, node: Any, deep: bool = False) -> Any:
        mapping, seen = super().construct_mapping(node, deep), set()
        for key, _ in node.value:
            if key.value in seen:
                problem = f"{key.value} is given twice"
                raise yaml.MarkedYAMLError(problem=problem, problem_mark=key.start_mark)
            seen.add(key.value)
        return mapping


def read_mapping(path: Path) -> dict[str, Any]:
    if not path.is_file():
        raise InputError(f"{path}: no such file.")
    if path.stat().st_size > MAX_BYTES:
        raise InputError(f"{path} is larger than 64 KiB, the limit for a rocket or a body.")
    try:
        values = yaml.load(path.read_bytes(), _Loader)
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        raise InputError(f"{path}, line {line}: not valid YAML: {error.problem}.") from None
    except yaml.YAMLError:
        raise InputError(f"{path} is not UTF-8 text. Save it as UTF-8.") from None
    except RecursionError:
        raise InputError(f"{path} is nested too deeply to be a rocket or a body.") from None
    if not isinstance(values, dict):
        raise InputError(f"{path} must hold `key: value` lines, as in docs/ascent.md.")
    return values


def read(path: Path, kind: type[S]) -> S:
    """A file's description, named after the file unless it has a `name`."""
    values = {"name": path.stem[:60], **read_mapping(path)}
    try:
        return kind.parse(values)
    except InputError as error:
        raise InputError(f"{path}: {str(error)[:300]}") from None


def names_a_file(text: str) -> bool:
    """Whether `text` is a path, rather than the name of something built in."""
    return any(mark in text for mark in "./\\")
