"""Keeping an environment's keywords, which may be any Python values, in a run's JSON."""

import ast
import base64
import io
import json
import zlib
from contextlib import suppress
from datetime import date, datetime, timezone
from pathlib import Path
from typing import Any
from zoneinfo import ZoneInfo

import numpy as np

from pilotage_envs.errors import InputError

_LITERAL, _TAGGED, _OBJECT = "!python ", "!tagged ", "!object "
_PATH = "!path"
_MOST_LISTED, _MOST_DESCRIBED = 1000, 200
_MARKS: dict[str, Any] = {_PATH: lambda parts: Path(*parts), "!tuple": tuple, "!dict": dict}
"""Paths and what holds them are lists that begin so, as lists are searched for files to send."""
_READERS: dict[str, Any] = {
    "tuple": tuple,
    "set": set,
    "dict": dict,
    "date": date.fromisoformat,
    "datetime": datetime.fromisoformat,
    "zoned": lambda parts: datetime.fromisoformat(parts[0]).astimezone(ZoneInfo(parts[1])),
    "ndarray": lambda parts: np.array(*parts[:2]).reshape(parts[2]),
    "npy": lambda text: np.load(io.BytesIO(base64.b64decode(text))),
}


def unboxed(value: Any) -> Any:
    """With Python's numbers in place of NumPy's."""
    if type(value) in (list, tuple):
        return type(value)(map(unboxed, value))
    if type(value) is dict:
        return {unboxed(key): unboxed(part) for key, part in value.items()}
    return value.item() if isinstance(value, np.number | np.bool | np.str_) else value


def _tagged(value: Any) -> Any:
    """JSON in which each object names a type. Raises `TypeError` for one that it cannot keep."""
    kind = type(value)
    if kind is np.ndarray and value.dtype.kind in "biufU" and value.size <= _MOST_LISTED:
        return {"ndarray": [value.tolist(), value.dtype.str, value.shape]}
    if kind is np.ndarray and not value.dtype.hasobject:
        np.save(file := io.BytesIO(), value)
        return {"npy": base64.b64encode(file.getvalue()).decode()}
    if kind is datetime and isinstance(value.tzinfo, ZoneInfo) and value.tzinfo.key:
        return {"zoned": [value.isoformat(), value.tzinfo.key]}
    if kind is date or (kind is datetime and isinstance(value.tzinfo, timezone | None)):
        return {kind.__name__: value.isoformat()}
    if kind in (list, tuple, set, dict):
        parts = list(map(_tagged, value.items() if kind is dict else value))
        return parts if kind is list else {kind.__name__: parts}
    if value is None or kind in (bool, int, float, str):
        return value
    raise TypeError(kind)


def _untagged(tagged: dict[str, Any]) -> Any:
    [(kind, parts)] = tagged.items()
    return _READERS[kind](parts)


def _is_object(value: Any) -> bool:
    """Such as an enum or a named tuple, which JSON would take for a number or a list."""
    with suppress(TypeError):
        _tagged(value)
        return False
    return True


def kept_exact(value: Any) -> Any:
    """In another form, if JSON would change it: that has no tuples, arrays or paths, and only text
    for keys. Other objects stay as they are."""
    if isinstance(value, Path):
        return [_PATH, str(value.expanduser().absolute())]
    if _is_object(value):
        if (kind := type(value)) not in (list, tuple, dict):
            return value
        parts = list(map(kept_exact, value.items() if kind is dict else value))
        return parts if kind is list else [f"!{kind.__name__}", *parts]
    with suppress(TypeError, ValueError):
        if json.loads(json.dumps(value)) == value:
            return value
    with suppress(TypeError, ValueError, SyntaxError):
        if ast.literal_eval(repr(value)) == value:
            return _LITERAL + repr(value)
    return _TAGGED + json.dumps(_tagged(value))


def storable(value: Any) -> Any:
    """As `kept_exact`, with any other object only described."""
    kept = kept_exact(unboxed(value))
    if not _is_object(kept):
        return kept
    if len(text := repr(value)) > _MOST_DESCRIBED:  # reports tell runs apart by it
        text = f"{text[:_MOST_DESCRIBED]}… {zlib.crc32(text.encode()):08x}"
    return _OBJECT + text


def _is_marked(stored: list[Any]) -> bool:
    return len(stored) > 1 and type(stored[0]) is str and stored[0] in _MARKS


def comparable(stored: Any) -> Any:
    """With paths as text, and arrays in one form however they were stored."""
    if type(stored) is str and stored.startswith(_TAGGED):
        return kept_exact(restored(stored))
    if type(stored) is not list:
        return stored
    is_path = _is_marked(stored) and stored[0] == _PATH
    return stored[1] if is_path else list(map(comparable, stored))


def as_text(stored: Any) -> str:
    """A stored value as it was written."""
    try:
        return str(restored(stored))
    except InputError:
        return str(stored).removeprefix(_OBJECT)


def restored(value: Any) -> Any:
    """The inverse of `kept_exact` and `storable`."""
    if type(value) is list:
        parts = list(map(restored, value))
        return _MARKS[parts[0]](parts[1:]) if _is_marked(parts) else parts
    if type(value) is dict:
        return {key: restored(part) for key, part in value.items()}
    if not isinstance(value, str):
        return value
    if value.startswith(_OBJECT):
        raise InputError(
            f"The run was given {value.removeprefix(_OBJECT)} as a keyword, which it could not"
            " store. To evaluate it, give that keyword again. To resume runs or search its choices,"
            " give a plain value, or register the environment with it."
        )
    with suppress(LookupError, TypeError, ValueError, SyntaxError):
        if value.startswith(_LITERAL):
            return ast.literal_eval(value.removeprefix(_LITERAL))
        if value.startswith(_TAGGED):
            return json.loads(value.removeprefix(_TAGGED), object_hook=_untagged)
    return value
