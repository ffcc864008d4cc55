"""Search the ascent bandit's ε, learning rate, Δω and Δθ, then compare it with the other two.

The bandit, gradient ascent and PPO each get the same number of simulated steps, on seeds that the
search did not use. --steps and --minutes set the search's budget.
"""

import argparse
import time
from pathlib import Path
from statistics import fmean
from typing import Any

import pilotage
from pilotage.commands import Answer, table
from pilotage.commands.service import run_answer
from pilotage.intervals import t_interval
from pilotage.runs import orders
from pilotage.runs.folder import RunFolder
from pilotage.study import run_script, search_options
from pilotage.worlds.ascent import BANDIT_SPACE

STEPS, SEEDS, TRIALS = 1_000_000, 5, 24
USUAL = {
    "space": BANDIT_SPACE,
    "steps": STEPS * (TRIALS + 1),
    "settings": {"search.trials": TRIALS, "search.rungs": 1, "search.share": TRIALS / (TRIALS + 1)},
}
SMOKE = {"steps": 150_000, "settings": {"search.trials": 2, "search.share": 0.6}}


def study(arguments: argparse.Namespace) -> Answer:
    options = search_options(arguments, USUAL, SMOKE)
    folder = Path(options.pop("out", time.strftime("runs/ascent-bandit-%Y%m%d-%H%M%S")))
    with orders.resumable(folder):
        return compare(arguments, options, folder)


def compare(arguments: argparse.Namespace, options: dict[str, Any], folder: Path) -> Answer:
    found = orders.search(folder, {**options, "world": "ascent", "algo": "bandit"})
    steps, seeds = (50_000, 2) if arguments.smoke else (STEPS, SEEDS)
    mission = pilotage.Policy.load(found["policy"]).settings
    world = {f"world.{key}": value for key, value in mission.items()}
    comparison: dict[str, dict[str, Any]] = {}
    for algo, chosen in (("bandit", found["chosen"]), ("gradient", {}), ("ppo", {})):
        costs = []
        for seed in range(arguments.seed + 1, arguments.seed + 1 + seeds):
            order = {"world": "ascent", "algo": algo, "settings": world | chosen, "steps": steps}
            order |= {"seed": seed, "workers": 0}
            run = orders.carry_out(pilotage.train, folder / "comparison" / f"{algo}-{seed}", order)
            if cost := run["evaluation"]["delta_v_used"]:
                costs.append(cost)
        mean = fmean(costs) if costs else None
        comparison[algo] = {
            "orbits": len(costs),
            "delta_v_used": mean,
            "interval": t_interval(costs),
        }
    RunFolder.reopen(folder).publish()
    rows = [(f"{steps:,} steps each", f"orbits of {seeds}", "Δv used", "95% interval")]
    for algo, row in comparison.items():
        mean_text = f"{row['delta_v_used']:,.2f}" if row["orbits"] else "-"
        interval = " to ".join(f"{end:,.2f}" for end in row["interval"] or ())
        rows.append((algo, str(row["orbits"]), mean_text, interval))
    return Answer(found | {"comparison": comparison}, f"{run_answer(found).text}\n\n{table(rows)}")


if __name__ == "__main__":
    run_script(__doc__, study)
