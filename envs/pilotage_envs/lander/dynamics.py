"""Gymnasium's Box2D lander, untouched."""

import functools
import warnings
from typing import Any

from pilotage_envs.errors import InputError

ACTIONS = 4
MAX_STEPS = 1000


@functools.cache
def module() -> Any:
    # Box2D's bindings warn on import, and crash if warnings are errors.
    with warnings.catch_warnings(action="ignore"):
        try:
            import Box2D  # noqa: F401
        except ImportError as error:
            raise InputError(
                "The lander needs Box2D. With a C++ compiler, and the environment active, run:\n"
                "pip install swig setuptools && pip install --no-build-isolation box2d-py"
            ) from error
        from gymnasium.envs.box2d import lunar_lander
    return lunar_lander


def new_lander(render_mode: str | None = None) -> Any:
    """With a `render_mode` it also simulates the exhaust, which is several times slower."""
    return module().LunarLander(render_mode=render_mode)
