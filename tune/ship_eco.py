"""Does choosing the speed at each step beat the best constant speed?

Fuel costs the cube of the speed. Each `eco` policy is compared with itself at the best steady
throttle, and with a policy that trained at a fixed speed for the same cost.
"""

import argparse

from pilotage.commands import Answer
from pilotage.comparison import Arm
from pilotage.ship.experiments import SEEDS, experiment
from pilotage.study import run_script


def study(arguments: argparse.Namespace) -> Answer:
    runs = experiment(arguments, "eco")
    fixed = Arm({"world.throttle": 0}, preset="eco")
    runs.train({"fixed_speed": fixed, "eco": Arm(preset="eco", against="fixed_speed")})
    keys = ("mean_cost", "mean_fuel", "success_rate", "gain_on_steady_percent", "steady_kn")
    return runs.answer(keys, runs.runs["eco"][0])


if __name__ == "__main__":
    run_script(__doc__, study, seeds=SEEDS)
