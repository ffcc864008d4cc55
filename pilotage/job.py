"""A job: a world, an algorithm and every setting, checked."""

import dataclasses
from collections.abc import Mapping
from enum import Enum
from functools import cached_property
from pathlib import Path
from typing import Any

import gymnasium
from pydantic import Field

from pilotage.config import Values, flatten, nest
from pilotage.keywords import kept_exact, restored
from pilotage.recipe import Recipe
from pilotage.registry import Keywords, import_from, look_in, recipe_for, trainer_for
from pilotage.remote.parcel import localised
from pilotage.trainer import Trainer
from pilotage_envs.errors import InputError
from pilotage_envs.settings import Settings, unknown


class Curriculum(Settings):
    start: int | None = Field(default=None, ge=0)
    """The first stage, counted from 0. By default training starts at the last, `world.stage`."""
    threshold: float = Field(default=0.9, ge=0, le=1)
    """The share of training episodes that must succeed for promotion."""
    episodes: int = Field(default=500, ge=1)
    """The number of episodes that this share is measured on."""


class Validation(Settings):
    times: int = Field(default=20, ge=1, le=10_000)
    """How often the policy is judged, spread evenly over the budget. The best one is kept. With
    `--minutes`, some are skipped if they would take over a quarter of the time."""
    episodes: int | None = Field(default=None, ge=1, le=100_000)
    """On how many cases. By default, the world's own number."""


@dataclasses.dataclass(frozen=True)
class Job:
    recipe: Recipe
    algo_name: str
    values: Values
    """The settings that were given, defaults and presets included."""
    chosen: Values = dataclasses.field(default_factory=dict)
    """The settings that a search chose. They apply to training, but never to judging."""
    seed: int = 0
    workers: int = 0
    learners: int = 0
    """Learner actors; with none, the learner is in the process that runs the job."""
    gpus: int = 0
    """GPUs for each learner."""
    folder: Path = dataclasses.field(default_factory=Path.cwd)
    """Where the user's own modules are."""

    @classmethod
    def resolve(
        cls,
        world: str | Recipe,
        algo: str | None = None,
        preset: str | None = None,
        settings: Mapping[str, Any] | None = None,
        **fields: Any,
    ) -> Job:
        """Lay `settings` over the preset and the recipe's defaults, and check them."""
        recipe = recipe_for(world)
        if preset is not None and preset not in recipe.presets:
            raise unknown("preset", preset, list(recipe.presets))
        own = flatten(recipe.presets[preset]) if preset else {}
        algo = (algo or own.get("algo") or recipe.algo).lower()
        own.pop("algo", None)
        # A preset's algorithm settings are for the algorithms that have them.
        keys = {f"algo.{key}" for key in trainer_for(recipe, algo).SETTINGS.dotted_keys()}
        layers = [flatten(recipe.defaults.get(name, {})) for name in ("*", algo)]
        values = {k: v for layer in (*layers, own) for k, v in layer.items()}
        values = {k: v for k, v in values.items() if k in keys or not k.startswith("algo.")}
        job = cls(recipe, algo, {**values, **flatten(settings or {})}, **fields)
        job.check()
        return job.replace(values=job.all_values())

    def __reduce__(self) -> tuple[Any, ...]:
        """Only the fields: the settings are parsed again where they arrive, for the paths there."""
        fields = {field.name: getattr(self, field.name) for field in dataclasses.fields(self)}
        return _arriving, (self.folder,), fields

    @property
    def last_stage(self) -> int:
        return getattr(self.world, "stage", 0) if self.recipe.stages > 1 else 0

    def at_stage(self, stage: int | None) -> Any:
        """The world's settings at a stage of its curriculum."""
        return self.world if stage is None else self.world.model_copy(update={"stage": stage})

    def replace(self, **changes: Any) -> Job:
        return dataclasses.replace(self, **changes)

    @cached_property
    def trainer(self) -> type[Trainer]:
        return trainer_for(self.recipe, self.algo_name)

    def _group(self, name: str, kind: type[Settings], chosen: Values) -> Any:
        own = (pair for pair in (self.values | chosen).items() if pair[0].split(".")[0] == name)
        given = {key: restored(localised(value)) for key, value in own}
        values = nest(given, kind is Keywords).get(name) or {}
        if not isinstance(values, dict):
            raise InputError(f"{name} is a group of settings, such as {name}.KEY=VALUE.")
        return kind.parse(values, f"{name}.")

    @cached_property
    def world(self) -> Any:
        return self._group("world", self.recipe.settings, self.chosen)

    @cached_property
    def algo(self) -> Any:
        return self._group("algo", self.trainer.SETTINGS, self.chosen)

    @cached_property
    def curriculum(self) -> Curriculum:
        return self._group("curriculum", Curriculum, self.chosen)

    @cached_property
    def validation(self) -> Validation:
        return self._group("validation", Validation, {})

    @cached_property
    def judged_world(self) -> Any:
        """The world that policies are judged in: the same for every trial of a search."""
        needed = self.recipe.settings.POLICY_KEYS
        chosen = {key: v for key, v in self.chosen.items() if key.split(".")[1] in needed}
        return self._group("world", self.recipe.settings, chosen)

    def all_values(self) -> Values:
        """Every setting as JSON values, with files' paths made absolute."""
        values = flatten({name: getattr(self, name).model_dump() for name in self._kinds})
        return {key: self.as_stored(key, value) for key, value in values.items()}

    def as_stored(self, key: str, value: Any) -> Any:
        return kept_exact(value) if self.is_keyword(key) else _plain(value)

    def is_keyword(self, key: str) -> bool:
        """Whether a setting goes, with no type of its own, to an environment's constructor."""
        return self.recipe.settings is Keywords and key.startswith("world.")

    @property
    def _kinds(self) -> dict[str, type[Settings]]:
        return {
            "world": self.recipe.settings,
            "algo": self.trainer.SETTINGS,
            "curriculum": Curriculum,
            "validation": Validation,
        }

    def check(self) -> None:
        groups = self._kinds
        for key in {**self.values, **self.chosen}:
            if key.split(".")[0] not in groups:
                known = [f"{name}.{k}" for name, kind in groups.items() for k in kind.dotted_keys()]
                raise unknown("setting", key, known)
        self.all_values()
        if (self.curriculum.start or 0) >= self.recipe.stages:
            last = self.recipe.stages - 1
            raise InputError(f"curriculum.start: the last stage of {self.recipe.name} is {last}.")
        for name in ("seed", "workers", "learners", "gpus"):
            if getattr(self, name) < 0:
                raise InputError(f"--{name} cannot be negative.")

    def import_own_modules(self) -> None:
        """Let this process find the user's modules, and register their environment."""
        import_from(self.recipe.env_id.rpartition(":")[0] or "gymnasium", self.folder)

    def env_spec(self) -> Any:
        """The world's registration, which workers get whole: they may never have seen it."""
        self.import_own_modules()
        return gymnasium.spec(self.recipe.env_id.rpartition(":")[2])


def _arriving(folder: Path) -> Job:
    """An empty job to unpickle into. From here on, the pickle may name the user's classes."""
    look_in(folder)
    return object.__new__(Job)


def _plain(value: Any) -> Any:
    if isinstance(value, Mapping):
        return {key: _plain(part) for key, part in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(part) for part in value]
    if isinstance(value, Enum):
        return value.value
    return str(value.absolute()) if isinstance(value, Path) else value
