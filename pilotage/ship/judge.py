"""Where a policy stands between the shortest route and the hindsight optimum."""

import functools
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from pilotage.intervals import t_interval
from pilotage.policy import Policy
from pilotage.recipe import Cases
from pilotage_envs.batch import Array
from pilotage_envs.errors import NoAnswerError
from pilotage_envs.ship.chart import Chart, load_chart
from pilotage_envs.ship.env import draw_voyages, weather_for
from pilotage_envs.ship.settings import ShipSettings
from pilotage_envs.ship.sphere import to_points
from pilotage_envs.ship.voyages import Sailed, Voyages
from pilotage_envs.ship.weather import Weather

if TYPE_CHECKING:
    from matplotlib.figure import Figure

# (start lat, start lon, goal lat, goal lon) of the journeys in utsimul/Ship_routing_QLearning.
TEN_JOURNEYS = np.array([
    (13, -95, -72, -13), (25, -146, -28, -129), (-66, 179, -66, -18), (-75, 168, -41, -162),
    (40, -73, 79, 51), (35, 129, -7, 137), (-34, 25, 40, -66), (-33, -141, 81, 84),
    (-52, -151, 81, 122), (20, -78, 19, -113),
])  # fmt: skip

_BATCH = 500
"""Journeys held at once, since each goal's signposts take 300 kB."""


def judge(policy: Policy, settings: ShipSettings, cases: Cases) -> dict[str, Any]:
    """Sail unseen journeys in unseen weather. Only test cases pay for the optimum."""
    if cases.split == "validation":
        voyages, shortest = _validation(_scenario(settings), cases)
        return _figures(voyages.piloted(policy.act), shortest)
    weather = weather_for(settings, cases.seed, keep=False)
    figures = compare(policy, settings, weather, cases.episodes, cases.seed)
    if ten := ten_journeys(settings, weather, cases.seed):
        figures["ten_journeys_finished"] = sum(one.arrived for one in ten.piloted(policy.act))
    return figures


def compare(
    policy: Policy, settings: ShipSettings, weather: Weather, count: int, seed: int
) -> dict[str, Any]:
    """The policy and every reference on the same `count` random journeys in `weather`."""
    runs: dict[str, list[Sailed]] = {"policy": [], "untrained": [], "shortest": [], "optimal": []}
    for done in range(0, count, _BATCH):
        size = min(_BATCH, count - done)
        voyages = Voyages.drawn(settings, weather, size, seed + 3 * done, a_goal=2)
        runs["policy"] += voyages.piloted(policy.act)
        runs["untrained"] += voyages.piloted(lambda seen: np.zeros((len(seen), 1)))
        runs["shortest"] += voyages.shortest()
        runs["optimal"] += voyages.optimal()
    costs = {name: np.array([one.cost for one in sailed]) for name, sailed in runs.items()}
    possible = (costs["shortest"] - costs["optimal"]).sum()
    chart = load_chart(settings.land, settings.closed)
    figures = {name: _figures(sailed, runs["shortest"]) for name, sailed in runs.items()}
    for name, row in figures.items():
        saved = (costs["shortest"] - costs[name]).sum()
        row["saving_share"] = float(saved / possible) if possible > 0 else None
        row["land_crossings"] = land_crossings(chart, [one.track for one in runs[name]])
    for name in ("shortest", "optimal"):  # they earn no reward: they do not step through the world
        del figures[name]["mean_return"], figures[name]["return_interval"]
    cheapest = np.min(list(costs.values()), axis=0)
    holds = float(np.mean(costs["optimal"] <= 1.005 * cheapest))
    return {**figures.pop("policy"), "optimal_holds": holds, "references": figures}


def _figures(sailed: Sequence[Sailed], shortest: Sequence[Sailed]) -> dict[str, Any]:
    ratio = sum(one.cost for one in sailed) / sum(one.cost for one in shortest)
    returns = [one.reward for one in sailed]
    return {
        "episodes": len(sailed),
        "success_rate": float(np.mean([one.arrived for one in sailed])),
        "mean_return": float(np.mean(returns)),
        "return_interval": t_interval(returns),
        "mean_cost": float(np.mean([one.cost for one in sailed])),
        "cost_ratio": ratio,
        "saving_percent": 100 * (1 - ratio),
        "blocked_moves": float(np.mean([one.blocked for one in sailed])),
    }


def land_crossings(chart: Chart, tracks: Sequence[Array]) -> int:
    """How many tracks touch the land polygons, by Shapely and not by the world's own check."""
    import shapely

    def crosses(track: Array) -> bool:
        lon = np.unwrap(track[:, 0], period=360)
        turns = range(int((lon.min() + 180) // 360), int((lon.max() + 180) // 360) + 1)
        lines = [shapely.linestrings(lon - 360 * turn, track[:, 1]) for turn in turns]
        return bool(shapely.intersects(chart.land, lines).any())

    return sum(crosses(track) for track in tracks if len(track) > 1)


def _scenario(settings: ShipSettings) -> ShipSettings:
    """The settings less those that only training uses, so that trials share their cases."""
    usual = ShipSettings()
    keys = ("reward", "stage", "weather_seed", "weather_days")
    return settings.model_copy(update={key: getattr(usual, key) for key in keys})


@functools.lru_cache(maxsize=1)
def _validation(settings: ShipSettings, cases: Cases) -> tuple[Voyages, list[Sailed]]:
    weather = weather_for(settings, cases.seed)
    voyages = Voyages.drawn(settings, weather, cases.episodes, cases.seed, a_goal=16)
    return voyages, voyages.shortest()


def ten_journeys(settings: ShipSettings, weather: Weather, seed: int) -> Voyages | None:
    """The ten journeys, unless a user's land or closed passages make one impossible."""
    chart = load_chart(settings.land, settings.closed)
    ends = to_points(TEN_JOURNEYS.reshape(-1, 2, 2)[..., ::-1])
    if not chart.afloat(ends).all():
        return None
    voyages = draw_voyages(settings, weather, np.random.default_rng(seed), len(ends))
    try:
        return Voyages.between(settings, chart, weather, ends, voyages)
    except NoAnswerError:
        return None


@functools.lru_cache(maxsize=1)
def _showcase(settings: ShipSettings) -> tuple[Voyages, dict[str, list[Array]]]:
    seed = Cases("validation", 0).seed
    weather = weather_for(settings, seed)
    voyages = ten_journeys(settings, weather, seed) or Voyages.drawn(settings, weather, 10, seed)
    references = {"shortest": voyages.shortest(), "optimal": voyages.optimal()}
    return voyages, {name: [one.track for one in run] for name, run in references.items()}


def draw(policy: Policy, settings: ShipSettings) -> "Figure":
    from pilotage_envs.ship.viewer import world_map

    voyages, references = _showcase(_scenario(settings))
    sailed = voyages.piloted(policy.act)
    title = f"{sum(one.arrived for one in sailed)} of {len(sailed)} journeys finished"
    tracks = {**references, "policy": [one.track for one in sailed]}
    return world_map(voyages.fleet.chart, tracks, title)
