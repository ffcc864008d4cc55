"""Do curriculum stages or milestone rewards help a ship to learn?

Each is tried against neither. With the chart every journey arrives from the start, so they are also
tried without it, where arriving has to be learned.
"""

import argparse

from pilotage.commands import Answer
from pilotage.comparison import Arm
from pilotage.ship.experiments import KEYS, SEEDS, experiment
from pilotage.study import run_script

NEITHER = {"world.reward.milestone": 0}
IDEAS: dict[str, dict[str, float]] = {
    # A promotion needs less than the default's 99%, which no ship reaches without the chart.
    "stages": {"curriculum.start": 0, "curriculum.threshold": 0.7, "curriculum.episodes": 5000},
    "milestones": {"world.reward.milestone": 3},
}


def study(arguments: argparse.Namespace) -> Answer:
    runs, arms = experiment(arguments, "curriculum"), {}
    for prefix, settings in {"": NEITHER, "no_chart_": {**NEITHER, "world.chart": False}}.items():
        arms[f"{prefix}neither"] = Arm(settings)
        for name, idea in IDEAS.items():
            arms[prefix + name] = Arm({**settings, **idea}, against=f"{prefix}neither")
    runs.train(arms)
    return runs.answer(KEYS)


if __name__ == "__main__":
    run_script(__doc__, study, seeds=SEEDS)
