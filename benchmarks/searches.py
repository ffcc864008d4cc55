"""Does a search beat a poor starting point? Both get the same steps, seeds and test cases."""

import argparse
import tempfile
from pathlib import Path
from typing import Any

import pilotage
from pilotage.commands import table

POOR: dict[str, dict[str, Any]] = {
    "ship, with the weather weighted at 0 and progress at 5": {
        "world": "ship",
        "settings": {"world.reward.weather": 0.0, "world.reward.progress": 5.0},
        "steps": 4e6,
        "test_episodes": 300,
    },
    "FrozenLake DQN, with epsilon at 0 throughout": {
        "world": "FrozenLake-v1",
        "algo": "dqn",
        "settings": {"algo.epsilon.start": 0.0, "algo.epsilon.end": 0.0},
        "space": {
            "algo.epsilon.start": {"uniform": [0, 1]},
            "algo.epsilon.end": {"uniform": [0, 0.3]},
            "algo.epsilon.steps": {"log": [1e3, 1e5]},
        },
        "steps": 1.5e5,
        "test_episodes": 500,
    },
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=1)
    seeds = parser.parse_args().seeds
    rows = [["start", "seed", "test figure", "trained as it is", "searched"]]
    for name, options in POOR.items():
        settings = {**options["settings"], "validation.times": 5}
        searched = {**settings, "search.trials": 6, "search.rungs": 2}
        plain = {key: value for key, value in options.items() if key not in ("space", "settings")}
        key = "saving_share" if options["world"] == "ship" else "mean_return"
        for seed in range(seeds):
            with tempfile.TemporaryDirectory() as folder:
                both: dict[str, Any] = {**plain, "seed": seed, "workers": 0}
                runs = (
                    pilotage.train(**both, settings=settings, out=Path(folder, "start")),
                    pilotage.search(
                        **both, settings=searched, space=options.get("space"), out=Path(folder, "s")
                    ),
                )
            rows.append([name, str(seed), key, *(run["evaluation"][key] for run in runs)])
    print(table(rows))


if __name__ == "__main__":
    main()
