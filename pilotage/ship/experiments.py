"""What the ship experiments in `tune/` share: one budget and the same test cases."""

import argparse
from collections.abc import Iterable

from pilotage.comparison import Comparison
from pilotage_envs.files import write_whole

KEYS = ("saving_share", "success_rate", "cost_ratio", "ten_journeys_finished")
SEEDS = 5
_USUAL = {
    "steps": 2.4e6,
    # Some arms cannot have a mirror, so none has.
    "settings": {"validation.times": 4, "validation.episodes": 256, "algo.mirror": False},
}
_SMOKE = {
    "steps": 4000,
    "test_episodes": 4,
    "settings": {"algo.envs": 16, "validation.times": 1, "validation.episodes": 4},
}


def experiment(arguments: argparse.Namespace, name: str) -> Comparison:
    from pilotage.worlds.ship import PLAIN  # not at the top, so that --help is instant

    return Comparison(arguments, "ship", f"ship-{name}", _USUAL, _SMOKE, {"ppo": PLAIN})


def journeys_file(study: Comparison, journeys: Iterable[Iterable[float]]) -> dict[str, str]:
    """The setting that trains on only these journeys, which are kept in the study's folder."""
    from pilotage.runs.orders import record

    record(study.out, {})  # or a slip in the settings would leave a folder that is no study's
    rows = [("start_lat", "start_lon", "goal_lat", "goal_lon"), *journeys]
    file = study.out / "journeys.csv"
    write_whole(file, "".join(",".join(map(str, row)) + "\n" for row in rows))
    return {"world.journeys_file": str(file)}
