"""Train one convolutional Q-network that packs cargo maps of any size.

Ray Tune tries epsilon schedules, reward coefficients and curriculum stages, ranks the trials by
how short their plans for validation maps are, and trains the winner on.
About ten minutes; one with --smoke.
"""

from pilotage.study import run_search

if __name__ == "__main__":
    run_search(
        __doc__,
        "cargo",
        algo="dqn",  # its space is in pilotage/worlds/cargo.py
        minutes=10,
        settings={"search.trials": 8, "search.share": 0.6},
        smoke={
            "minutes": 0.7,
            "test_episodes": 100,
            "settings": {"search.trials": 2, "search.rungs": 1},
        },
    )
