"""What does each part of the ship's observation and training weather add?

One thing at a time is taken from the default. The last arm adds a forecast error, in training and
in the test, that grows by 60 nautical miles with each day of lead time.
"""

import argparse

from pilotage.commands import Answer
from pilotage.comparison import Arm
from pilotage.ship.experiments import KEYS, SEEDS, experiment
from pilotage.study import run_script

CHANGES: dict[str, dict[str, float]] = {
    "no_chart": {"world.chart": False},
    "no_land_sensing": {"world.lookout.land": False},
    "no_weather_rings": {"world.lookout.weather": False},
    "no_look_ahead": {"world.lookout.foresight": False},
    "frozen_weather": {"world.weather_frozen": True},
    "forecast_error": {"world.forecast_error_nm": 60},
}


def study(arguments: argparse.Namespace) -> Answer:
    runs = experiment(arguments, "ablation")
    changed = {name: Arm(settings, against="default") for name, settings in CHANGES.items()}
    runs.train({"default": Arm(), **changed})
    return runs.answer((*KEYS, "blocked_moves"))


if __name__ == "__main__":
    run_script(__doc__, study, seeds=SEEDS)
