"""Finding worlds and algorithms by the names that users type."""

import functools
import gc
import importlib
import pkgutil
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import Any

import gymnasium
import pydantic

from pilotage import worlds
from pilotage.exiting import exit_with_care
from pilotage.keywords import unboxed
from pilotage.recipe import Recipe
from pilotage.trainer import Trainer
from pilotage_envs.errors import InputError
from pilotage_envs.settings import WorldSettings, unknown

ALGORITHMS = {
    "ppo": "pilotage.algorithms.trainers:PPOTrainer",
    "a2c": "pilotage.algorithms.trainers:A2CTrainer",
    "reinforce": "pilotage.algorithms.trainers:ReinforceTrainer",
    "dqn": "pilotage.algorithms.trainers:DQNTrainer",
    "sac": "pilotage.algorithms.stock:StockTrainer",
    "appo": "pilotage.algorithms.stock:StockTrainer",
    "impala": "pilotage.algorithms.stock:StockTrainer",
}


class Keywords(WorldSettings):
    """The settings of a plain Gymnasium environment: any keywords of its constructor."""

    model_config = pydantic.ConfigDict(extra="allow")

    def model_dump(self, *, include: Any = None, exclude: Any = None, **_: Any) -> dict[str, Any]:
        """As they were given. Pydantic would make a dict of a dataclass."""
        given = self.model_extra or {}
        keys = set(given if include is None else include) - set(exclude or ())
        return {key: unboxed(value) for key, value in given.items() if key in keys}


def world_names() -> list[str]:
    return [module.name for module in pkgutil.iter_modules(worlds.__path__)]


def look_in(folder: Path | None) -> None:
    """Let imports find the modules of `folder` and of the current one."""
    for place in (folder, Path.cwd()):
        if place and str(place) not in sys.path:
            sys.path.append(str(place))  # last, so that a user's files shadow nothing


@contextmanager
def _uncollected() -> Iterator[None]:
    """Searching new modules for garbage takes a quarter of the time to import torch and RLlib."""
    collecting = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if not gc.get_freeze_count():  # this files all as old, with no search
            gc.freeze()
            gc.unfreeze()
        if collecting:
            gc.enable()


def import_from(module: str, folder: Path | None = None) -> Any:
    """Import a module that is installed, or is in `folder` or the current one."""
    if not module or module.startswith("."):
        raise InputError(f"Cannot import {module!r}. Name the module, not its path: my_env:Name.")
    look_in(folder)
    if module.partition(".")[0] not in ("pilotage", "pilotage_envs", "gymnasium"):
        exit_with_care()
    try:
        with nullcontext() if module in sys.modules else _uncollected():
            return importlib.import_module(module)
    except ImportError as error:
        raise InputError(f"Cannot import {module}: {error}.") from error


def find(path: str, folder: Path | None = None) -> Any:
    """The object that `module:name` names."""
    module, _, name = path.partition(":")
    try:
        return getattr(import_from(module, folder), name)
    except AttributeError as error:
        raise InputError(f"{module} has no {name!r}. Write it as module:Name.") from error


def later(path: str) -> Callable[..., Any]:
    """The function `module:name`, imported when it is first called."""
    return functools.partial(_call, path)


def _call(path: str, *arguments: Any) -> Any:
    return find(path)(*arguments)


def recipe_for(world: str | Recipe, folder: Path | None = None) -> Recipe:
    """A built-in world, a `module:RECIPE`, or a Gymnasium id with or without its `module:`."""
    if isinstance(world, Recipe):
        return world
    if world.lower() in world_names():
        return find(f"pilotage.worlds.{world.lower()}:RECIPE")
    module, _, name = world.rpartition(":")
    if module and isinstance(own := getattr(import_from(module, folder), name, None), Recipe):
        return own
    if module == "pilotage_envs" and name.removesuffix("-v0").lower() in world_names():
        return recipe_for(name.removesuffix("-v0"))
    if name not in gymnasium.registry:
        raise unknown("world", name, [*world_names(), *gymnasium.registry])
    return Recipe(name=name, env_id=world, settings=Keywords, steps=300_000)


def trainer_for(recipe: Recipe, algo: str) -> type[Trainer]:
    known = {**ALGORITHMS, **recipe.trainers}
    if algo not in known:
        raise unknown("algorithm", algo, list(known))
    return find(known[algo])
