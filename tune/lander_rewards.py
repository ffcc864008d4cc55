"""Does reward shaping help a lunar lander, and with which algorithm?

PPO, A2C and DQN train on the stock reward and PPO on each other preset; then A2C and DQN train on
the preset that validated best. All use the same seeds, and are judged on the unshaped return.
To search the coefficients instead, run `pilotage search lander`.
"""

import argparse
import time
from pathlib import Path
from statistics import mean
from typing import Any

import pilotage
from pilotage.commands import Answer, cell, table
from pilotage.intervals import t_interval
from pilotage.runs.folder import RunFolder
from pilotage.study import run_script, search_options
from pilotage.worlds.lander import RECIPE

COLUMNS = ("mean_return", "mean_length", "distance_from_centre", "touchdown_ms", "crash_rate")


def study(arguments: argparse.Namespace) -> Answer:
    smoke = {"steps": 2000, "workers": 0, "test_episodes": 2}
    options = search_options(arguments, {"steps": RECIPE.steps}, smoke)
    out = Path(options.pop("out", f"runs/lander-rewards-{time.strftime('%Y%m%d-%H%M%S')}"))
    RunFolder.check_free(out)
    first, only = options.pop("seed"), options.pop("preset", None)
    presets = ["stock", only] if only else list(RECIPE.presets)
    seeds = range(first, first + (1 if arguments.smoke else arguments.seeds))
    runs: dict[tuple[str, str], list[dict[str, Any]]] = {}

    def train(algo: str, preset: str) -> None:
        runs[algo, preset] = runs.get((algo, preset)) or [
            pilotage.train(
                "lander", algo, preset, seed=s, out=out / f"{algo}-{preset}-{s}", **options
            )
            for s in seeds
        ]

    for preset in presets:
        train("ppo", preset)
    best = max(presets, key=lambda p: mean(run["validation_score"] for run in runs["ppo", p]))
    for algo in ("a2c", "dqn"):
        train(algo, "stock")
        train(algo, best)

    rows: list[dict[str, Any]] = []
    for (algo, preset), repeats in runs.items():
        pairs = zip(repeats, runs[algo, "stock"], strict=True)
        gains = [a["evaluation"]["mean_return"] - b["evaluation"]["mean_return"] for a, b in pairs]
        means = {key: _mean([run["evaluation"][key] for run in repeats]) for key in COLUMNS}
        rows.append({"algo": algo, "preset": preset, **means, "gain_interval": t_interval(gains)})
    winner = max(runs["ppo", best], key=lambda run: run["validation_score"])
    report = pilotage.report(out)["report"]
    lines = [
        [*list(row.values())[:-1], " to ".join(map(cell, row["gain_interval"] or "-"))]
        for row in rows
    ]
    text = table([[*list(rows[0])[:-1], "gain on stock, 95%"], *lines])
    summary = {**winner, "run": str(out), "best_preset": best, "rows": rows, "report": report}
    return Answer(summary, f"{text}\nReport: {report}")


def _mean(values: list[float | None]) -> float | None:
    known = [value for value in values if value is not None]
    return mean(known) if known else None


if __name__ == "__main__":
    run_script(__doc__, study, seeds=3)
