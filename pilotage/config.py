"""Settings as users write them: `KEY=VALUE` pairs, and dotted or nested keys."""

import ast
import json
from collections.abc import Iterable, Mapping
from contextlib import suppress
from typing import Any

from pilotage_envs.errors import InputError
from pilotage_envs.yaml_files import MAX_DEPTH, parse_yaml

Values = dict[str, Any]
"""Settings by dotted key, such as `{"algo.lr": 3e-4}`."""
_LITERAL = "!python "


def read_pairs(pairs: Iterable[str]) -> Values:
    values = {}
    for pair in pairs:
        key, equals, text = pair.partition("=")
        if not equals:
            raise InputError(f"--set {pair}: write it as KEY=VALUE, such as algo.lr=3e-4.")
        values[key.strip()] = parse_yaml(text, f"--set {key}")
    return values


def flatten(nested: Mapping[str, Any], prefix: str = "") -> Values:
    values = {}
    for key, value in nested.items():
        if isinstance(value, Mapping) and all(isinstance(name, str) for name in value):
            values.update(flatten(value, f"{prefix}{key}."))
        else:
            values[f"{prefix}{key}"] = value
    return values


def kept_exact(value: Any) -> Any:
    """As text, if JSON would change it: that has no tuples, and only text for keys."""
    with suppress(TypeError, ValueError, SyntaxError):
        if json.loads(json.dumps(value)) != value == ast.literal_eval(repr(value)):
            return _LITERAL + repr(value)
    return value


def restored(value: Any) -> Any:
    """The inverse of `kept_exact`."""
    if isinstance(value, str) and value.startswith(_LITERAL):
        with suppress(TypeError, ValueError, SyntaxError):
            return ast.literal_eval(value.removeprefix(_LITERAL))
    return value


def nest(values: Values) -> dict[str, Any]:
    nested: dict[str, Any] = {}
    for key, value in values.items():
        *groups, name = key.split(".")
        if len(groups) >= MAX_DEPTH:
            raise InputError(f"The setting {key:.40}… is nested over {MAX_DEPTH} deep.")
        level = nested
        for group in groups:
            if not isinstance(level.get(group), dict):
                level[group] = {}
            level = level[group]
        # A heading with nothing under it, such as `world:`, leaves the group's defaults alone.
        if value is not None or not isinstance(level.get(name), dict):
            level[name] = value
    return nested
