"""Settings as users write them: YAML files, `KEY=VALUE` pairs and dotted keys."""

import os
import re
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import yaml

from pilotage_envs.errors import InputError

MAX_BYTES = 1 << 20
Values = dict[str, Any]
"""Settings by dotted key, such as `{"algo.lr": 3e-4}`."""


class _Loader(yaml.SafeLoader):
    """YAML in which `1e6` is a number, and a repeated key or an alias is a mistake."""

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
        keys = [key.value for key, _ in node.value]
        for key, _ in node.value:
            if keys.count(key.value) > 1:
                raise yaml.MarkedYAMLError(None, None, f"{key.value} is set twice", key.start_mark)
        return super().construct_mapping(node, deep)

    def compose_node(self, parent: Any, index: Any) -> Any:
        if self.check_event(yaml.AliasEvent):  # aliases can blow a small file up without bound
            mark = self.peek_event().start_mark
            raise yaml.MarkedYAMLError(None, None, "aliases are not supported", mark)
        return super().compose_node(parent, index)


_Loader.add_implicit_resolver(
    "tag:yaml.org,2002:float", re.compile(r"^[-+]?(\d+\.?\d*|\.\d+)[eE][-+]?\d+$"), "-+.0123456789"
)


def _parse(text: bytes | str, source: str) -> Any:
    try:
        return yaml.load(text, _Loader)
    except yaml.MarkedYAMLError as error:
        line = f", line {error.problem_mark.line + 1}" if error.problem_mark else ""
        raise InputError(f"{source}{line}: {error.problem}.") from error
    except (yaml.YAMLError, ValueError, RecursionError) as error:
        raise InputError(f"{source} is not YAML text. Save it as UTF-8.") from error


def read_config(path: str | os.PathLike[str]) -> dict[str, Any]:
    file = Path(path)
    if file.stat().st_size > MAX_BYTES:
        raise InputError(f"{file} is larger than 1 MiB, the limit for settings.")
    content = _parse(file.read_bytes(), str(file))
    if content is not None and not isinstance(content, dict):
        raise InputError(f"{file} must hold `key: value` lines, with a space after each colon.")
    return content or {}


def read_pairs(pairs: Iterable[str]) -> Values:
    values = {}
    for pair in pairs:
        key, equals, text = pair.partition("=")
        if not equals:
            raise InputError(f"--set {pair}: write it as KEY=VALUE, such as algo.lr=3e-4.")
        values[key.strip()] = _parse(text, f"--set {key}")
    return values


def flatten(nested: Mapping[str, Any], prefix: str = "") -> Values:
    values = {}
    for key, value in nested.items():
        if isinstance(value, Mapping):
            values.update(flatten(value, f"{prefix}{key}."))
        else:
            values[f"{prefix}{key}"] = value
    return values


def nest(values: Values) -> dict[str, Any]:
    nested: dict[str, Any] = {}
    for key, value in values.items():
        *groups, name = key.split(".")
        level = nested
        for group in groups:
            if not isinstance(level.get(group), dict):
                level[group] = {}
            level = level[group]
        level[name] = value
    return nested
