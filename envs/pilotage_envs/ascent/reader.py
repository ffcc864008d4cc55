"""Reading the YAML files that describe rockets and bodies."""

from pathlib import Path

from pilotage_envs.errors import InputError
from pilotage_envs.settings import Settings
from pilotage_envs.yaml_files import read_mapping


def read[S: Settings](path: Path, kind: type[S]) -> S:
    """A file's description, named after the file unless it has a `name`."""
    if not path.is_file():
        raise InputError(f"{path}: no such file.")
    values = {"name": path.stem[:60], **read_mapping(path)}
    try:
        return kind.parse(values)
    except InputError as error:
        raise InputError(f"{path}: {str(error)[:300]}") from None


def names_a_file(text: str) -> bool:
    """Whether `text` is a path, rather than the name of something built in."""
    return any(mark in text for mark in "./\\")
