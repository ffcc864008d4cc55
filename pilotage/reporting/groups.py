"""Runs gathered into set-ups, each with its seeds."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import numpy as np

from pilotage.config import flatten
from pilotage.intervals import t_interval
from pilotage.keywords import as_text, comparable
from pilotage.registry import world_names
from pilotage.runs.board import read_curves
from pilotage.runs.folder import OFF_IF_UNLISTED, RunFolder
from pilotage_envs.errors import InputError


@dataclass
class Group:
    world: str
    label: str
    runs: list[RunFolder]
    differences: list[str]
    """Its settings that differ from those of other groups with the same algorithm."""
    repeats: list[RunFolder]
    """Left out for having the seed of one of `runs`: they would make its intervals too narrow."""

    @cached_property
    def curves(self) -> list[dict[str, list[tuple[int, float]]]]:
        return [read_curves(run.path) for run in self.runs]

    @cached_property
    def evaluations(self) -> list[dict[str, Any]]:
        """Those of the runs that have finished."""
        return [figures for run in self.runs if (figures := run.evaluation())]

    def final(self, reference: str | None = None) -> dict[str, dict[str, Any]]:
        """Each figure's mean over the seeds and its 95% interval, for the policy or a reference."""
        rows = [e["references"][reference] if reference else e for e in self.evaluations]
        found = {}
        for key in rows[0] if rows else ():
            values = [row[key] for row in rows if isinstance(row.get(key), int | float)]
            if values and key != "episodes":
                interval = t_interval(values) if reference is None else None
                found[key] = {"mean": float(np.mean(values)), "interval": interval}
        return found

    @property
    def columns(self) -> list[str]:
        return list(self.final())

    @property
    def references(self) -> dict[str, dict[str, dict[str, Any]]]:
        names = self.evaluations[0].get("references", {}) if self.evaluations else {}
        return {name: self.final(name) for name in names}

    @property
    def pictured(self) -> RunFolder | None:
        return next((run for run in self.runs if run.picture.exists()), None)


def find_runs(paths: Sequence[Path]) -> list[RunFolder]:
    found: dict[Path, Path] = {}
    for path in paths:
        inside = [] if (path / "run.json").exists() else sorted(path.glob("**/run.json"))
        for folder in [file.parent for file in inside] or [path]:
            found.setdefault(folder.resolve(), folder)
    if not found:
        raise InputError("Name at least one run.")
    return [RunFolder.open(folder) for folder in found.values()]


def _seeds_of_runs(runs: Sequence[RunFolder]) -> set[tuple[str, str]]:
    """The worlds' settings that only go with a run's seed. A user's may pick another task."""
    own: set[tuple[str, str]] = set()
    apart = own.copy()
    for record in (run.record for run in runs):
        for key in (key for key in record["values"] if key.endswith("_seed")):
            follows = record["name"] in world_names() or record["values"][key] == record["seed"]
            (own if follows else apart).add((record["name"], key))
    return own - apart


def _set_up(run: RunFolder, seeds: set[tuple[str, str]]) -> dict[str, Any]:
    record, search = run.record, run.record.get("search")
    spent = {name: amount for name, amount in run.asked.items() if amount}
    users = ":" in record["world"] and record["name"] not in world_names()
    source = {"from": record["world"]} if users else {}
    searched = {}
    if search:
        searched = {"search": True, **flatten({"search": search["options"]})}
        searched |= {f"search.{key}": rule for key, rule in search["space"].items()}
    values = {
        k: comparable(v) for k, v in record["values"].items() if (record["name"], k) not in seeds
    }
    values = dict.fromkeys(OFF_IF_UNLISTED, True) | values  # to nearly all, they are nothing
    for change in reversed(record.get("changes", [])):
        before = change.get("before") or dict.fromkeys(change["settings"], "not noted")
        values |= {f"{key} at first": value for key, value in before.items()}
    return {**source, **values, **spent, **searched}


def group_runs(runs: Sequence[RunFolder]) -> list[Group]:
    """A label names the algorithm and what sets the group apart, or its first run if much does."""
    alike: dict[tuple[str, str, str], list[RunFolder]] = {}
    set_up = partial(_set_up, seeds=_seeds_of_runs(runs))
    for run in runs:
        key = run.record["name"], run.record["algo_name"], json.dumps(set_up(run), sort_keys=True)
        alike.setdefault(key, []).append(run)
    groups = []
    for (world, algo, _), every in alike.items():
        others = [
            set_up(rivals[0]) for (w, a, _), rivals in alike.items() if (w, a) == (world, algo)
        ]
        words = _differences(set_up(every[0]), others)
        finished_last = sorted(every, key=lambda run: run.evaluation() is not None)
        kept = {run.record["seed"]: run for run in finished_last}.values()
        seeds, repeats = ([run for run in every if (run in kept) == k] for k in (True, False))
        brief = words if len(words) <= 3 else [seeds[0].path.resolve().name]
        groups.append(Group(world, ", ".join([algo, *brief]), seeds, words, repeats))
    return groups


def _differences(own: dict[str, Any], others: list[dict[str, Any]]) -> list[str]:
    """A search's options set it apart only from other searches."""
    searches = [other for other in others if "search" in other]
    return [
        "searched" if key == "search" else f"{key}={as_text(value)}"
        for key, value in own.items()
        if any(o.get(key) != value for o in (searches if key.startswith("search.") else others))
    ]
