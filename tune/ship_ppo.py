"""Train one PPO policy that steers between any two points at sea.

Ray Tune tries reward coefficients and curriculum stages, ranks the trials by the cost of their
routes on validation journeys, and trains the winner on. About ten minutes; one with --smoke.
"""

from pilotage.study import run_search
from pilotage.worlds.ship import SPACE

if __name__ == "__main__":
    run_search(
        __doc__,
        "ship",
        algo="ppo",
        space=SPACE,
        minutes=9.5,
        settings={"search.trials": 8, "search.share": 0.3},
        smoke={"minutes": 0.7, "test_episodes": 100, "settings": {"search.rungs": 1}},
    )
