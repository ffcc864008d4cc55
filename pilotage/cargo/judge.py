"""Where a policy stands between the greedy baseline and the shortest plans."""

import functools
import math
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from pilotage.cargo.baseline import Greedy
from pilotage.cargo.playing import Pilot, play
from pilotage.intervals import t_interval
from pilotage.policy import Policy
from pilotage.recipe import Cases
from pilotage_envs.cargo.generator import generate
from pilotage_envs.cargo.maps import CargoMap, designed_maps
from pilotage_envs.cargo.optimum import shortest_plan
from pilotage_envs.cargo.settings import CargoSettings

if TYPE_CHECKING:
    from matplotlib.figure import Figure

# What maps to judge on. Other settings only shape practice, and may differ between trials.
_TASK = {"map", "sides", "cargos", "cells", "fill", "irregular"}


def judge(policy: Policy, settings: CargoSettings, cases: Cases) -> dict[str, Any]:
    """Play unseen maps, unaided. Only test cases pay for the baseline."""
    task = _task_of(settings)
    maps, shortest = _solved_maps(task, cases)
    figures = measure(policy.act, maps, shortest, settings)
    if cases.split == "test":
        rules = task.model_copy(update={"reward": settings.reward, "patience": settings.patience})
        figures["references"] = {
            "greedy": measure(Greedy().act, maps, shortest, rules),
            "optimal": {"success_rate": 1.0, "moves_ratio": 1.0, "efficiency": 1.0},
        }
    return figures


def _task_of(settings: CargoSettings) -> CargoSettings:
    return CargoSettings(**settings.model_dump(include=_TASK))


def measure(
    pilot: Pilot, maps: Sequence[CargoMap], shortest: Sequence[int], settings: CargoSettings
) -> dict[str, Any]:
    """`moves_ratio` is the mean of moves / shortest over the maps that were won.

    `efficiency` is the mean of shortest / moves over all maps, where a lost one counts as 0.
    """
    games = play(pilot, maps, settings)
    ratios = np.array([len(g.plan) / n for g, n in zip(games, shortest, strict=True) if g.won])
    returns = [game.pay for game in games]
    return {
        "episodes": len(games),
        "success_rate": len(ratios) / len(games),
        "moves_ratio": float(ratios.mean()) if len(ratios) else None,
        "efficiency": float((1 / ratios).sum() / len(games)),
        "mean_return": float(np.mean(returns)),
        "return_interval": t_interval(returns),
    }


@functools.lru_cache(maxsize=2)
def _solved_maps(task: CargoSettings, cases: Cases) -> tuple[list[CargoMap], list[int]]:
    maps = [CargoMap.read(task.map)] if task.map else generate(task, cases.episodes, cases.seed)
    return maps, [len(shortest_plan(chart)) for chart in maps]


def draw(policy: Policy, settings: CargoSettings) -> Figure:
    """Each map above the position in which the policy leaves it: the ten designed ones, or those
    of its own task if it takes only their size."""
    from matplotlib.figure import Figure

    from pilotage_envs.cargo.plans import positions
    from pilotage_envs.cargo.viewer import picture

    maps = designed_maps()
    if not policy.takes_any_size:
        maps = _solved_maps(_task_of(settings), Cases("validation", len(maps)))[0]
    games, across = play(policy.act, maps, settings), min(len(maps), 5)
    down = math.ceil(len(maps) / across)
    figure = Figure(figsize=(max(2 * across, 4), max(4 * down, 8)), layout="constrained")
    panels = figure.subplots(2 * down, across).reshape(down, 2, -1).swapaxes(1, 2).reshape(-1, 2)
    for axes in panels.flat:
        axes.set_axis_off()
    for chart, game, pair in zip(maps, games, panels[: len(maps)], strict=True):
        states = list(positions(chart, game.plan))
        outcome = f"{len(game.plan)} moves" if game.won else "failed"
        titles = Path(chart.name).name, f"{outcome}; optimum {len(shortest_plan(chart))}"
        for axes, cells, title in zip(pair, (states[0], states[-1]), titles, strict=True):
            axes.imshow(picture(chart, cells))
            axes.set_title(title, fontsize=10)
    return figure
