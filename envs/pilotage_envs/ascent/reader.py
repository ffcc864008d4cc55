"""Reading the YAML files that describe rockets and bodies."""

from pathlib import Path
from typing import Any

from pilotage_envs.errors import InputError
from pilotage_envs.settings import Settings
from pilotage_envs.yaml_files import read_mapping


def read[S: Settings](path: Path, kind: type[S]) -> S:
    """A file's description, named after the file unless it has a `name`."""
    if not path.is_file():
        raise InputError(f"{path}: no such file.")
    values = read_mapping(path)
    try:
        return kind.parse({"name": path.stem[:60], **_in_lower_case(values)})
    except InputError as error:
        raise InputError(f"{path}: {str(error)[:300]}") from None


def _in_lower_case(values: Any) -> Any:
    """The keys, at any depth."""
    if not isinstance(values, dict):
        return [*map(_in_lower_case, values)] if isinstance(values, list) else values
    lowered = {}
    for key, value in values.items():
        if (name := str(key).lower())[:1].isdigit() and value is None:
            raise InputError(f"write numbers with no commas: there is one before {name}.")
        if name in lowered:
            raise InputError(f"{name} is set twice.")
        lowered[name] = _in_lower_case(value)
    return lowered


def names_a_file(text: str) -> bool:
    """Whether `text` is a path, rather than the name of something built in."""
    return any(mark in text for mark in "./\\")
