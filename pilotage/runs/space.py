"""What a search tries, and how."""

import json
from collections.abc import Mapping
from functools import partial
from typing import Any, Literal, NamedTuple

from pydantic import Field

from pilotage.environments import default_keywords
from pilotage.job import Job
from pilotage.keywords import storable, unboxed
from pilotage_envs.errors import InputError
from pilotage_envs.settings import Settings

KINDS = ("uniform", "log", "choice")

_ON_POLICY = {
    "algo.lr": {"log": [1e-4, 1e-2]},
    "algo.gae_lambda": {"uniform": [0.8, 1.0]},
    "algo.entropy": {"choice": [0.0, 0.001, 0.01]},
}
_USUAL: dict[str, dict[str, Any]] = {
    "ppo": _ON_POLICY,
    "a2c": _ON_POLICY,
    "reinforce": {"algo.lr": {"log": [1e-4, 2e-2]}},
    "dqn": {
        "algo.lr": {"log": [1e-4, 3e-3]},
        "algo.epsilon.end": {"log": [0.005, 0.2]},
        "algo.epsilon.steps": {"log": [5_000, 500_000]},
    },
}
_SHAPING = (
    "algo.hidden", "algo.value_hidden", "algo.network", "algo.value_network", "algo.activation",
    "algo.dueling", "algo.state_std", "algo.mirror", "algo.normalise_observations", "algo.knots",
    "algo.normalise_images", "algo.square_images", "algo.rllib.model_config",
)  # fmt: skip


class Search(Settings):
    trials: int = Field(default=12, ge=2, le=10_000)
    """How many settings to try. The first is the starting point."""
    scheduler: Literal["asha", "pbt", "none"] = "asha"
    """asha stops poor trials early; pbt replaces them with mutated copies of good ones."""
    rungs: int = Field(default=4, ge=1, le=1000)
    """How many times a trial that is not stopped is validated."""
    share: float = Field(default=0.4, gt=0, le=1)
    """The share of the budget for trials. The rest trains the winner on."""


class Dimension(NamedTuple):
    kind: str
    values: list[Any]
    """The choices, or the two ends of the range."""
    whole: bool = False

    def domain(self) -> Any:
        from ray import tune

        if self.kind == "choice":
            return tune.choice(self.values)
        low, high = self.values
        if self.whole:
            return (tune.lograndint if self.kind == "log" else tune.randint)(
                int(low), int(high) + 1
            )
        return (tune.loguniform if self.kind == "log" else tune.uniform)(low, high)

    def nearest(self, value: Any) -> Any:
        """A mutated value, brought back within the range."""
        if self.kind == "choice":
            return value
        value = min(max(value, self.values[0]), self.values[1])
        return round(value) if self.whole else float(value)


Space = dict[str, Dimension]


def _dimensions(space: Mapping[str, Any], prefix: str = "") -> Space:
    """A space with dotted or nested keys. A bare list is a choice."""
    found: Space = {}
    for name, rule in space.items():
        key = f"{prefix}{name}"
        if isinstance(rule, list | tuple):
            rule = {"choice": rule}
        if not isinstance(rule, Mapping):
            raise InputError(f"space: {key} needs a range, such as {{log: [1e-4, 1e-2]}}.")
        if len(rule) == 1 and (kind := next(iter(rule))) in KINDS:
            found[key] = Dimension(kind, _checked(key, kind, rule[kind]))
        else:
            found |= _dimensions(rule, f"{key}.")
    return found


def _checked(key: str, kind: str, values: Any) -> list[Any]:
    if not isinstance(values, list | tuple) or not values:
        raise InputError(f"space: {key} needs a list after {kind}.")
    numbers = len(values) == 2 and all(isinstance(value, int | float) for value in values)
    if kind != "choice" and not (numbers and values[0] < values[1]):
        raise InputError(f"space: {key} needs [low, high] after {kind}.")
    if kind == "log" and values[0] <= 0:
        raise InputError(f"space: {key} has a log range, which must be above zero.")
    return list(values)


def is_mutable(job: Job, key: str, dimension: Dimension) -> bool:
    """Whether a trial can go on from the checkpoint of one that had another value."""
    group, name, *_ = key.split(".")
    if group == "world":
        mirror = job.recipe.mirror or (lambda _: None)  # which ties the weights
        tied = {not mirror(job.replace(chosen={key: value}).world) for value in dimension.values}
        return name not in job.recipe.settings.POLICY_KEYS and len(tied) == 1
    return not key.startswith(_SHAPING) and None not in dimension.values


def _searched(job: Job, space: Mapping[str, Any] | None) -> Space:
    name = job.algo_name
    found = _dimensions(space or job.recipe.space.get(name) or _USUAL.get(name, {}))
    if not found:
        raise InputError(f"{name} has no default space. Give `space:` in --config.")
    return found


def with_starting_point(job: Job, space: Mapping[str, Any] | None) -> Job:
    """The job with the environment's own default for each searched keyword that was not given."""
    found = _searched(job, space)
    if not any(map(job.is_keyword, found)):
        return job
    starts = {}
    for name, usual in default_keywords(job.env_spec()).items():
        if rule := found.get(key := f"world.{name}"):
            low, high = rule.values[0], rule.values[-1]
            if rule.kind != "choice" and type(usual) is int:  # as often, a 1 may stand for 1.0
                usual = usual if type(low) is type(high) is int and high - low > 1 else float(usual)
            starts[key] = usual
    return job.replace(values=starts | job.values)


def resolve_space(job: Job, space: Mapping[str, Any] | None) -> Space:
    """The given space or the recipe's, with its choices and the ends of its ranges checked."""
    found = _searched(job, space)
    for key, (kind, values, _) in found.items():
        if kind == "choice":  # as the run's files will give them back
            store = storable if job.is_keyword(key) else partial(job.as_stored, key)
            kept = [store(unboxed(value)) for value in values]
            found[key] = Dimension(kind, json.loads(json.dumps(kept, default=storable)))
        for value in found[key].values:
            job.replace(chosen={key: value}).check()
        if kind != "choice" and type(job.values.get(key)) is int:
            found[key] = Dimension(kind, values, all(value == int(value) for value in values))
    return found
