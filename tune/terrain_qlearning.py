"""Search Q-learning's epsilon schedules and reward coefficients, from a table of zeros.

Each trial learns the same climb (the sample's, or --set world.dem=FILE --set world.points=FILE)
within the same number of steps. Trials are ranked by the true cost of their greedy route, and
the quickest of those that come within 0.1% of the optimum is named.
"""

import argparse

from pilotage.commands import Answer
from pilotage.commands.service import run_answer
from pilotage.study import run_script, search_options
from pilotage.worlds.terrain import TABLE_SPACE

USUAL = {
    "algo": "qlearning",
    "space": TABLE_SPACE,
    "steps": 4_000_000_000,
    "settings": {
        "algo.head_start": 0,  # with it, every schedule is done in a few rounds
        "search.trials": 16,
        "search.scheduler": "none",  # a route that still loops says nothing about its trial
        "search.rungs": 1,
        "search.share": 0.9,
    },
}
SMOKE = {"steps": 100_000_000, "settings": {"search.trials": 4}}


def study(arguments: argparse.Namespace) -> Answer:
    from pilotage import search

    summary = search("terrain", **search_options(arguments, USUAL, SMOKE))
    text = run_answer(summary).text
    if near := [trial for trial in summary["trials"] if (trial.get("score") or 0) >= 1 / 1.001]:
        quickest = min(near, key=lambda trial: trial["env_steps"])
        summary["quickest"] = quickest["number"]
        text += (
            f"\nQuickest to within 0.1% of the optimum: trial {quickest['number']},"
            f" in {quickest['env_steps']:,} steps"
        )
    return Answer(summary, text)


if __name__ == "__main__":
    run_script(__doc__, study)
