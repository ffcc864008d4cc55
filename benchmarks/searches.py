"""Does a search beat a poor starting point? Both get the same steps and the same test cases."""

import tempfile
from pathlib import Path
from typing import Any

import pilotage
from pilotage.commands import table

POOR: dict[str, dict[str, Any]] = {
    "ship, with the weather weighted at 0 and progress at 5": {
        "world": "ship",
        "settings": {"world.reward.weather": 0.0, "world.reward.progress": 5.0},
        "steps": 8e6,
        "test_episodes": 300,
    },
    "CartPole DQN, with epsilon stuck at 1": {
        "world": "CartPole-v1",
        "algo": "dqn",
        "settings": {"algo.epsilon.end": 1.0},
        "space": {
            "algo.epsilon.end": {"log": [0.01, 1]},
            "algo.epsilon.steps": {"log": [1e3, 1e5]},
        },
        "steps": 3e5,
    },
}


def main() -> None:
    rows = [["start", "test figure", "trained as it is", "searched"]]
    for name, options in POOR.items():
        settings = {**options["settings"], "search.trials": 6, "search.rungs": 2}
        plain = {key: value for key, value in options.items() if key != "space"}
        with tempfile.TemporaryDirectory() as folder:
            runs = (
                pilotage.train(**plain, workers=0, out=Path(folder, "start")),
                pilotage.search(
                    **{**options, "settings": settings}, workers=0, out=Path(folder, "search")
                ),
            )
        key = "saving_share" if options["world"] == "ship" else "mean_return"
        rows.append([name, key, *(run["evaluation"][key] for run in runs)])
    print(table(rows))


if __name__ == "__main__":
    main()
