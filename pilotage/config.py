"""Settings as users write them: `KEY=VALUE` pairs, and dotted or nested keys."""

import os
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

from pilotage.keywords import kept_exact, restored, unboxed
from pilotage_envs.errors import InputError
from pilotage_envs.files import as_list
from pilotage_envs.yaml_files import MAX_DEPTH, parse_yaml, read_mapping

Values = dict[str, Any]
"""Settings by dotted key, such as `{"algo.lr": 3e-4}`."""


def read_pairs(pairs: Iterable[str]) -> Values:
    values = {}
    for pair in pairs:
        key, equals, text = pair.partition("=")
        if not equals:
            raise InputError(f"--set {pair}: write it as KEY=VALUE, such as algo.lr=3e-4.")
        values[key.strip()] = parse_yaml(text, f"--set {key}")
    return values


def _is_group(key: str, value: Any) -> bool:
    """Whether a value is more settings. An environment's keyword may be a dict that is not."""
    if not (isinstance(value, Mapping) and all(isinstance(name, str) for name in value)):
        return False
    return not key.startswith("world.") or (bool(value) and not any("." in name for name in value))


def _leaves(nested: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for key, value in nested.items():
        if _is_group(f"{prefix}{key}", value):
            yield from _leaves(value, f"{prefix}{key}.")
        else:
            yield f"{prefix}{key}", unboxed(value)


def flatten(nested: Mapping[str, Any]) -> Values:
    return dict(_leaves(nested))


def read_config(path: str | os.PathLike[str] | None) -> dict[str, Any]:
    """A settings file as keywords of `search`: its `settings`, and any `space`."""
    written = read_mapping(path) if path else {}
    space = written.pop("space", None)
    if not isinstance(space, dict | None):
        raise InputError(f"{path}: space must list settings, each with its range.")
    for key, count in Counter(key for key, _ in _leaves(written)).items():
        if count > 1:
            raise InputError(f"{path}: {key} is set twice.")
    return {"settings": written, "space": space or None}


def layered(*layers: Mapping[str, Any]) -> dict[str, Any]:
    """Keywords of `train` or `search`, each layer's over those before it. Settings are merged, and
    may name the algorithm and the preset, which a keyword of their own layer overrules."""
    options: dict[str, Any] = {"settings": {}}
    for layer in layers:
        values = flatten(layer.get("settings") or {})
        algo, name, preset = (values.pop(key, None) for key in ("algo", "algo.name", "preset"))
        named = {"algo": algo or name, "preset": preset}
        own = {k: str(v) for k, v in named.items() if v}
        own |= {key: value for key, value in layer.items() if value is not None}
        if "steps" in own or "minutes" in own:
            options |= {"steps": None, "minutes": None}
        options |= {**own, "settings": options["settings"] | values}
    return options


def moved_files(values: Values, changes: Values) -> Values:
    """The changes that only say where the files among `values` are, under the same names."""
    moved = {}
    for key in changes.keys() & values.keys():
        stored, given = restored(values[key]), restored(changes[key])
        old, new = ([Path(str(one)) for one in as_list(own)] for own in (stored, given))
        several = type(stored) in (list, tuple)
        alike = old and [file.name for file in old] == [file.name for file in new]
        if not (alike and (several or isinstance(stored, str | Path))):
            continue
        files = [file.expanduser().absolute() for file in new]
        if all(map(Path.is_absolute, old)) or (old != new and all(map(Path.is_file, files))):
            own = map(Path if isinstance(as_list(stored)[0], Path) else str, files)
            moved[key] = kept_exact(type(stored)(own) if several else next(own))
    return moved


def nest(values: Values, keywords: bool = False) -> dict[str, Any]:
    """With `keywords`, all below the first level are values, even if they are empty."""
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
        empty = value is None or (isinstance(value, dict) and not value)
        if (keywords and groups) or not (empty and isinstance(level.get(name), dict)):
            level[name] = dict(value) if type(value) is dict else value
    return nested
