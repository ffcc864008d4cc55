"""How many journeys must a policy train on, to steer those that it has never seen?

It trains on 1, 10, 100 and ever new journeys, with the chart and without. The classic formulation
trains on the original experiment's ten, with each of its two rules for the heading.
"""

import argparse

from pilotage.commands import Answer
from pilotage.comparison import Arm
from pilotage.ship.experiments import SEEDS, experiment, journeys_file
from pilotage.ship.published import TEN_JOURNEYS
from pilotage.study import run_script


def study(arguments: argparse.Namespace) -> Answer:
    runs, arms = experiment(arguments, "journeys"), {}
    for name, settings in {"default": {}, "no_chart": {"world.chart": False}}.items():
        arms[name] = Arm(settings, against="default" if settings else None)
        for count in (100, 10, 1):
            few = {**settings, "world.journeys": count}
            arms[f"{name}_{count}"] = Arm(few, seeded=("world.journeys_seed",), against=name)
        if arguments.journeys:
            own = {**settings, "world.journeys_file": arguments.journeys}
            arms[f"{name}_own"] = Arm(own, against=name)
    ten = journeys_file(runs, TEN_JOURNEYS)
    arms["classic"] = Arm(ten, preset="classic", against="default")
    arms["classic_bearing"] = Arm(
        {**ten, "world.heading": "bearing"}, preset="classic", against="classic"
    )
    runs.train(arms)
    return runs.answer(("success_rate", "saving_share", "cost_ratio", "ten_journeys_finished"))


if __name__ == "__main__":
    run_script(__doc__, study, seeds=SEEDS, files={"--journeys": "your own, as one more set"})
