"""What the ship experiments in `tune/` share: one budget and the same test cases."""

import argparse
from collections.abc import Iterable

import numpy as np

from pilotage.comparison import Comparison, Run
from pilotage.policy import Policy
from pilotage.recipe import Cases
from pilotage.runs.folder import RunFolder
from pilotage.ship.judge import unseen_weather
from pilotage_envs.files import write_whole
from pilotage_envs.ship.chart import load_chart
from pilotage_envs.ship.env import draw_voyages
from pilotage_envs.ship.journeys import journey_between
from pilotage_envs.ship.places import Place
from pilotage_envs.ship.voyages import Voyages

KEYS = ("saving_share", "success_rate", "cost_ratio", "ten_journeys_finished")
SEEDS = 5
_USUAL = {
    "steps": 2.4e6,
    "test_episodes": 300,
    "settings": {"validation.times": 4, "validation.episodes": 256},
}
_SMOKE = {
    "steps": 4000,
    "test_episodes": 4,
    "settings": {"algo.envs": 16, "validation.times": 1, "validation.episodes": 4},
}

# (start lat, start lon, goal lat, goal lon) of the test routes in utsimul/Ship_routing_QLearning,
# less one that starts 846 km inland.
TEST_ROUTES = {
    "short": [(20, -50, 35, -20)],
    "medium": [(10, -80, 40, -30), (-20, 120, 15, 160)],
    "long": [(-40, -150, 40, -20), (50, -170, -30, 100)],
    "equator": [(-25, -30, 25, -20)],
    "dateline": [(10, 170, 15, -170)],
    "north": [(45, -70, 60, 20)],
    "south": [(-50, 30, -20, 120)],
}
_DEPARTURES = 10


def experiment(arguments: argparse.Namespace, name: str) -> Comparison:
    return Comparison(arguments, "ship", f"ship-{name}", _USUAL, _SMOKE)


def journeys_file(study: Comparison, journeys: Iterable[Iterable[float]]) -> dict[str, str]:
    """The setting that trains on only these journeys, which are kept in the study's folder."""
    rows = [("start_lat", "start_lon", "goal_lat", "goal_lon"), *journeys]
    file = study.out / "journeys.csv"
    write_whole(file, "".join(",".join(map(str, row)) + "\n" for row in rows))
    return {"world.journeys_file": str(file)}


def on_test_routes(run: Run) -> dict[str, float]:
    """The share of departures that a run's policy finishes on each kind of test route."""
    policy, settings = Policy.load(run["policy"]), RunFolder.open(run["run"]).job().judged_world
    chart, seed = load_chart(settings.land, settings.closed), Cases("test", 0).seed
    weather, shares = unseen_weather(settings, seed), {}
    for kind, routes in TEST_ROUTES.items():
        journeys = [journey_between(chart, Place(*ends[:2]), Place(*ends[2:])) for ends in routes]
        journeys *= _DEPARTURES
        times = draw_voyages(settings, weather, np.random.default_rng(seed), len(journeys))
        sailed = Voyages(settings, chart, weather, journeys, times).piloted(policy.act)
        shares[kind] = float(np.mean([one.arrived for one in sailed]))
    return shares
