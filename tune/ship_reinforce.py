"""Does a policy that trained on one journey steer any other?

REINFORCE and PPO each train on one short Atlantic journey, in the classic formulation and in the
default one. The table gives the share of departures finished on each kind of test route.
"""

import argparse

from pilotage.commands import Answer
from pilotage.comparison import Arm
from pilotage.ship.experiments import SEEDS, experiment, journeys_file
from pilotage.ship.published import TEST_ROUTES
from pilotage.study import run_script


def study(arguments: argparse.Namespace) -> Answer:
    from pilotage.ship.judge import on_test_routes

    runs = experiment(arguments, "reinforce")
    one = journeys_file(runs, TEST_ROUTES["short"])
    few = {**one, "algo.envs": 64}  # it learns from whole episodes, so this makes more updates
    runs.train(
        {
            "ppo": Arm(one, "ppo"),
            "reinforce": Arm(few, "reinforce", against="ppo"),
            "classic_ppo": Arm(one, "ppo", "classic", against="ppo"),
            "classic_reinforce": Arm(few, "reinforce", "classic", against="classic_ppo"),
        }
    )
    runs.measure(on_test_routes)
    return runs.answer(("success_rate", "saving_share", *TEST_ROUTES))


if __name__ == "__main__":
    run_script(__doc__, study, seeds=SEEDS)
