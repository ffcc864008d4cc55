"""The report's charts, as PNG."""

import io
from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from scipy import stats

from pilotage.intervals import t_interval
from pilotage.reporting.groups import Group
from pilotage.runs.folder import RunFolder

_TEXT = {"parse_math": False}  # users' names are text, dollar signs and all


def _png(figure: Figure) -> bytes:
    content = io.BytesIO()
    figure.savefig(content, format="png", dpi=130)
    return content.getvalue()


def _panels(count: int) -> tuple[Figure, list[Any]]:
    columns = min(count, 3)
    rows = -(-count // columns)
    figure = Figure(figsize=(3.9 * columns, 3 * rows), layout="constrained")
    panels = [figure.add_subplot(rows, columns, i + 1) for i in range(count)]
    for axes in panels:
        axes.spines[["top", "right"]].set_visible(False)
        axes.grid(alpha=0.25)
    return figure, panels


def learning_curves(groups: Sequence[Group]) -> bytes | None:
    """Means over the seeds with their 95% intervals, as far as every seed got."""
    known = {tag for group in groups for curves in group.curves for tag in curves}
    tags = sorted(tag for tag in known if tag.startswith("validation/"))
    tags += [tag for tag in ("episodes/return",) if tag in known]
    if not tags:
        return None
    figure, panels = _panels(len(tags))
    for axes, tag in zip(panels, tags, strict=True):
        axes.set_title(tag, **_TEXT)
        axes.set_xlabel("steps")
        for number, group in enumerate(groups):
            seeds = [np.array(curves[tag]).T for curves in group.curves if tag in curves]
            if seeds:
                _draw_band(axes, seeds, f"C{number % 10}")
    return _png(figure)


def _draw_band(axes: Any, seeds: list[Any], colour: str) -> None:
    first, last = max(steps[0] for steps, _ in seeds), min(steps[-1] for steps, _ in seeds)
    grid = np.linspace(first, max(first, last), 100)
    values = np.array([np.interp(grid, *curve) for curve in seeds])
    axes.plot(grid, values.mean(axis=0), color=colour, marker="o" if last <= first else None)
    if len(seeds) > 1:
        low, high = np.array([t_interval(column) for column in values.T]).T
        axes.fill_between(grid, low, high, color=colour, alpha=0.15, linewidth=0)


def colour(number: int) -> str:
    from matplotlib.colors import to_hex

    return to_hex(f"C{number % 10}")


def _rank_test(values: Sequence[float], scores: Sequence[float]) -> Any:
    """Spearman's ρ, and its p by shuffling: the usual formula gives 0 for a few trials in order."""
    shuffles = stats.PermutationMethod(batch=500, rng=np.random.default_rng(0))
    return stats.pearsonr(stats.rankdata(values), stats.rankdata(scores), method=shuffles)


def what_mattered(run: RunFolder) -> bytes | None:
    """Each searched setting against the score at the first rung, which every trial reaches."""
    trials = [trial for trial in run.trials() if trial.get("first_score") is not None]
    if len(trials) < 3:
        return None
    effects: list[tuple[str, Any, Any, Any]] = []
    for key in run.record["search"]["space"]:
        pairs = [
            (t["first_chosen"][key], t["first_score"]) for t in trials if key in t["first_chosen"]
        ]
        values, scores = zip(*pairs, strict=True)
        numeric = all(isinstance(value, int | float) for value in values)
        varied = numeric and len(set(values)) > 1 and len(set(scores)) > 1
        test = _rank_test(values, scores) if varied else None
        effects.append((key, values if numeric else [str(value) for value in values], scores, test))
    effects.sort(key=lambda effect: -abs(effect[3].statistic) if effect[3] else 0)
    figure, panels = _panels(len(effects))
    for axes, (key, across, up, test) in zip(panels, effects, strict=True):
        axes.scatter(across, up)
        axes.set_xlabel(key, **_TEXT)
        if "log" in run.record["search"]["space"][key] and min(across) > 0:
            axes.set_xscale("log")
            axes.tick_params("x", which="both", labelrotation=45)
        if test:
            verdict = "matters" if test.pvalue < 0.05 / len(effects) else "no clear trend"
            axes.set_title(f"{verdict}: ρ = {test.statistic:+.2f}, p = {test.pvalue:.2g}", size=10)
    panels[0].set_ylabel("validation score")
    return _png(figure)
