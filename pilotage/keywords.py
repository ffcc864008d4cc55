"""Keeping an environment's keywords, which may be any Python values, in a run's JSON."""

import ast
import json
from contextlib import suppress
from pathlib import PurePath
from typing import Any

import numpy as np

from pilotage_envs.errors import InputError

_LITERAL, _ARRAY, _OBJECT = "!python ", "!array ", "!object "


def unboxed(value: Any) -> Any:
    """With Python's numbers in place of NumPy's."""
    if type(value) in (list, tuple):
        return type(value)(map(unboxed, value))
    if type(value) is dict:
        return {unboxed(key): unboxed(part) for key, part in value.items()}
    return value.item() if isinstance(value, np.number | np.bool | np.str_) else value


def kept_exact(value: Any) -> Any:
    """As text, if JSON would change it: that has no tuples, and only text for keys."""
    with suppress(TypeError, ValueError, SyntaxError):
        if json.loads(json.dumps(value)) != value == ast.literal_eval(repr(value)):
            return _LITERAL + repr(value)
    return value


def storable(value: Any) -> Any:
    """For a value that JSON does not have."""
    if isinstance(value, np.ndarray) and value.dtype.kind in "biufU":
        return _ARRAY + json.dumps([value.tolist(), value.dtype.str])
    if isinstance(value, np.number | np.bool):
        return value.item()
    return str(value) if isinstance(value, PurePath) else f"{_OBJECT}{value!r:.200}"


def restored(value: Any) -> Any:
    """The inverse of `kept_exact` and `storable`."""
    if type(value) is list:
        return list(map(restored, value))
    if type(value) is dict:
        return {key: restored(part) for key, part in value.items()}
    if not isinstance(value, str):
        return value
    if value.startswith(_OBJECT):
        raise InputError(
            f"The run was given {value.removeprefix(_OBJECT)} as a keyword, which it could not"
            " store. To evaluate it, give that keyword again. To make runs that can be resumed,"
            " register the environment with it."
        )
    with suppress(TypeError, ValueError, SyntaxError):
        if value.startswith(_LITERAL):
            return ast.literal_eval(value.removeprefix(_LITERAL))
        if value.startswith(_ARRAY):
            return np.array(*json.loads(value.removeprefix(_ARRAY)))
    return value
