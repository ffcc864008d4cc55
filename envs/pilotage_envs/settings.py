"""Typed settings: one class feeds Python keywords, YAML files, `--set` and searches."""

import difflib
from collections.abc import Callable, Mapping
from typing import Any, ClassVar, Self

import pydantic

from pilotage_envs.errors import InputError


class Settings(pydantic.BaseModel):
    """A frozen group of settings. Each field's docstring is its line of help."""

    model_config = pydantic.ConfigDict(
        extra="forbid", frozen=True, allow_inf_nan=False, use_attribute_docstrings=True
    )

    @pydantic.field_validator("*", mode="wrap")
    @classmethod
    def _no_yes_for_a_number(cls, given: Any, check: Callable[[Any], Any]) -> Any:
        value = check(given)
        if isinstance(given, bool) and type(value) in (int, float):
            raise ValueError("Input should be a number, not a yes or no")
        return value

    @classmethod
    def parse(cls, values: Mapping[str, Any], prefix: str = "") -> Self:
        """Check nested `values`, and explain the first mistake in a line."""
        try:
            return cls.model_validate(values)
        except pydantic.ValidationError as error:
            first = error.errors()[0]
        key = ".".join(map(str, first["loc"]))
        if first["type"] == "extra_forbidden":
            raise unknown("setting", prefix + key, [prefix + name for name in cls.dotted_keys()])
        cause = first["msg"].removeprefix("Value error, ")
        if first["type"] == "model_type":
            group = (prefix + key).removesuffix(".") or "It"
            cause, key = f"{group} must be a group of settings, such as {{KEY: VALUE}}.", ""
        elif first["type"] == "tuple_type":
            cause = "Input should be a list in square brackets"
        if not key:
            raise InputError(cause)
        given = "" if first["type"] == "missing" else f" (got {first['input']!r:.200})"
        raise InputError(f"{prefix}{key}: {cause}{given}")

    @classmethod
    def dotted_keys(cls) -> list[str]:
        keys = []
        for name, field in cls.model_fields.items():
            kind = field.annotation
            if isinstance(kind, type) and issubclass(kind, Settings):
                keys += [f"{name}.{key}" for key in kind.dotted_keys()]
            else:
                keys.append(name)
        return keys


class WorldSettings(Settings):
    """A world's settings. Give a user's file the type `Path`, so that it reaches the workers."""

    POLICY_KEYS: ClassVar[tuple[str, ...]] = ()
    """The fields that decide what observations and actions mean. A policy records them."""

    def policy_settings(self) -> dict[str, Any]:
        return self.model_dump(mode="json", include=set(self.POLICY_KEYS))


def unknown(kind: str, name: str, known: list[str]) -> InputError:
    """The error for a name that is not among `known`, with the likeliest one suggested."""
    same_end = [key for key in known if key.rpartition(".")[2] == name.rpartition(".")[2]]
    close = same_end or difflib.get_close_matches(name, known, n=1)
    hint = f"Did you mean {close[0]}?" if close else f"Choose from: {', '.join(known) or 'none'}."
    return InputError(f"Unknown {kind} {name!r}. {hint}")
