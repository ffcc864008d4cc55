"""What learning adds to trial tracks: the bundled ship policy, and two pilots that learned nothing.

It takes about three minutes for each set of test journeys.
"""

import argparse
import json
from types import SimpleNamespace
from typing import Any

import numpy as np

from pilotage import Policy, startup
from pilotage.commands import table
from pilotage.job import Job
from pilotage.recipe import Cases
from pilotage.runs.training import Training
from pilotage.ship.judge import judge
from pilotage_envs.batch import Array
from pilotage_envs.ship.fan import A_TRIAL, DETOUR, OPEN, TRIALS, TURN
from pilotage_envs.ship.settings import ShipSettings

FIGURES = ("success_rate", "saving_percent", "saving_share", "optimal_holds", "land_crossings")


def cheapest_trial(observations: Array) -> Array:
    trials = observations[:, -A_TRIAL * len(TRIALS) :].reshape(-1, len(TRIALS), A_TRIAL)
    dearer = np.where(trials[..., OPEN] > 0, trials[..., DETOUR:].sum(axis=2), np.inf)
    dearer[:, 0] = 0
    return np.take_along_axis(trials[..., TURN], dearer.argmin(axis=1)[:, None], axis=1)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--json", action="store_true", help="print one JSON object")
    parser.add_argument("--seed", type=int, default=1, help="which test journeys")
    options, bundled = parser.parse_args(), Policy.bundled("ship")
    startup.prepare()
    pilots: dict[str, Any] = {
        "bundled": bundled,
        "untrained network": Training(Job.resolve("ship", preset="navigator")).policy(),
        "cheapest trial": SimpleNamespace(act=cheapest_trial),
    }
    rows = {}
    for name, pilot in pilots.items():
        figures = judge(pilot, bundled.fit(ShipSettings), Cases("test", 1000, options.seed))
        rows[name] = {key: figures[key] for key in FIGURES}
    lines = [[name, *row.values()] for name, row in rows.items()]
    print(json.dumps(rows) if options.json else table([["", *FIGURES], *lines]))


if __name__ == "__main__":
    main()
