"""Where a policy stands between the shortest route and the hindsight optimum."""

import functools
from collections import defaultdict
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from pilotage.intervals import t_interval
from pilotage.policy import Policy
from pilotage.recipe import Cases
from pilotage.ship.published import TEN_JOURNEYS, TEST_ROUTES
from pilotage.ship.steady import SteadySpeeds
from pilotage_envs.batch import Array
from pilotage_envs.errors import NoAnswerError
from pilotage_envs.ship.chart import Chart, load_chart
from pilotage_envs.ship.env import draw_voyages, weather_for
from pilotage_envs.ship.settings import ShipSettings
from pilotage_envs.ship.sphere import to_points, unwrapped
from pilotage_envs.ship.voyages import Sailed, Voyages, costs_of
from pilotage_envs.ship.weather import Weather

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_BATCH = 500
"""Journeys held at once, since each goal's signposts take 300 kB."""
_SCENARIO = (
    "speed_kn",
    "speed_spread",
    "wave_limit_m",
    "fuel_weight",
    "land",
    "closed",
    "forecasts",
)

Runs = dict[str, list[Sailed]]


def judge(policy: Policy, settings: ShipSettings, cases: Cases) -> dict[str, Any]:
    """Sail unseen journeys in unseen weather. Only test cases pay for the optimum."""
    if cases.split == "validation":
        voyages, shortest = _validation(_scenario(settings), cases)
        return _figures(voyages.steered(settings).piloted(policy.act), shortest)
    figures = _compare(policy, settings, cases)
    if ten := ten_journeys(settings, unseen_weather(settings, cases.seed), cases.seed):
        figures["ten_journeys_finished"] = sum(one.arrived for one in ten.piloted(policy.act))
    return figures


def unseen_weather(settings: ShipSettings, seed: int) -> Weather:
    return weather_for(settings, seed, keep=False)


@functools.lru_cache(maxsize=2)
def _test(settings: ShipSettings, seed: int, done: int, size: int) -> tuple[Voyages, Runs]:
    """A batch of test journeys and its references, which the runs of a study share."""
    voyages = Voyages.drawn(
        settings, unseen_weather(settings, seed), size, seed + 3 * done, a_goal=2
    )
    return voyages, {
        "shortest": voyages.shortest(),
        "optimal": voyages.on_every_core(Voyages.optimal),
    }


def _compare(policy: Policy, settings: ShipSettings, cases: Cases) -> dict[str, Any]:
    """The policy and every reference on the same random journeys."""
    runs: Runs = defaultdict(list)
    steady = SteadySpeeds()
    for done in range(0, cases.episodes, _BATCH):
        size = min(_BATCH, cases.episodes - done)
        voyages, references = _test(_scenario(settings), cases.seed, done, size)
        voyages = voyages.steered(settings)
        piloted = voyages.on_every_core(lambda some: some.piloted(policy.act))
        sailed = {"policy": piloted, "untrained": voyages.untrained()}
        for name, run in {**sailed, **references}.items():
            runs[name] += run
        if settings.throttle:
            steady.sail(voyages, policy, piloted)
    costs = {name: costs_of(sailed) for name, sailed in runs.items()}
    possible = (costs["shortest"] - costs["optimal"]).sum()
    own = {"optimal_holds": np.mean(costs["optimal"] <= 1.005 * np.min([*costs.values()], axis=0))}
    if settings.throttle:  # the optimum is at the service speed, so it is no bound here
        runs["steady"], own = steady.best(costs["policy"], settings.speed_kn)
    chart = load_chart(settings.land, settings.closed)
    figures = {name: _figures(sailed, runs["shortest"]) for name, sailed in runs.items()}
    for name, row in figures.items():
        saved = (costs["shortest"] - costs_of(runs[name])).sum()
        row["saving_share"] = float(saved / possible) if possible > 0 else None
        row["land_crossings"] = land_crossings(chart, [one.track for one in runs[name]])
        if settings.fuel_weight:
            row["mean_fuel"] = float(np.mean([one.fuel for one in runs[name]]))
        if name not in ("policy", "untrained"):  # they need not step through the world
            del row["mean_return"], row["return_interval"]
    own = {key: np.asarray(value).tolist() for key, value in own.items()}
    return {**figures.pop("policy"), **own, "references": figures}


def _figures(sailed: Sequence[Sailed], shortest: Sequence[Sailed]) -> dict[str, Any]:
    ratio = float(costs_of(sailed).sum() / costs_of(shortest).sum())
    returns = [one.reward for one in sailed]
    return {
        "episodes": len(sailed),
        "success_rate": float(np.mean([one.arrived for one in sailed])),
        "mean_return": float(np.mean(returns)),
        "return_interval": t_interval(returns),
        "mean_cost": float(costs_of(sailed).mean()),
        "cost_ratio": ratio,
        "saving_percent": 100 * (1 - ratio),
        "blocked_moves": float(np.mean([one.blocked for one in sailed])),
    }


def land_crossings(chart: Chart, tracks: Sequence[Array]) -> int:
    """How many tracks touch the land polygons, by Shapely and not by the world's own check."""
    import shapely

    def crosses(track: Array) -> bool:
        lon, lat = unwrapped(track).T
        turns = range(int((lon.min() + 180) // 360), int((lon.max() + 180) // 360) + 1)
        lines = [shapely.linestrings(lon - 360 * turn, lat) for turn in turns]
        return bool(shapely.intersects(chart.land, lines).any())

    return sum(crosses(track) for track in tracks if len(track) > 1)


def _scenario(settings: ShipSettings) -> ShipSettings:
    """Only the settings that decide the cases and their cost, so that runs share them."""
    return ShipSettings(**settings.model_dump(include=set(_SCENARIO)))


@functools.lru_cache(maxsize=1)
def _validation(settings: ShipSettings, cases: Cases) -> tuple[Voyages, list[Sailed]]:
    weather = weather_for(settings, cases.seed)
    voyages = Voyages.drawn(settings, weather, cases.episodes, cases.seed, a_goal=16)
    return voyages, voyages.shortest()


def ten_journeys(settings: ShipSettings, weather: Weather, seed: int) -> Voyages | None:
    """The ten journeys, unless a user's land or closed passages make one impossible."""
    chart = load_chart(settings.land, settings.closed)
    ends = to_points(np.reshape(TEN_JOURNEYS, (-1, 2, 2))[..., ::-1])
    if not chart.afloat(ends).all():
        return None
    voyages = draw_voyages(settings, weather, np.random.default_rng(seed), len(ends))
    try:
        return Voyages.between(settings, chart, weather, ends, voyages)
    except NoAnswerError:
        return None


def on_test_routes(
    policy: Policy, settings: ShipSettings, departures: int = 10
) -> dict[str, float]:
    """The share of departures that a policy finishes on each kind of published test route."""
    from pilotage_envs.ship.journeys import journey_between
    from pilotage_envs.ship.places import Place

    chart, seed = load_chart(settings.land, settings.closed), Cases("test", 0).seed
    weather, shares = unseen_weather(settings, seed), {}
    for kind, routes in TEST_ROUTES.items():
        journeys = [journey_between(chart, Place(*ends[:2]), Place(*ends[2:])) for ends in routes]
        journeys *= departures
        times = draw_voyages(settings, weather, np.random.default_rng(seed), len(journeys))
        sailed = Voyages(settings, chart, weather, journeys, times).piloted(policy.act)
        shares[kind] = float(np.mean([one.arrived for one in sailed]))
    return shares


@functools.lru_cache(maxsize=1)
def _showcase(settings: ShipSettings) -> tuple[Voyages, dict[str, list[Array]]]:
    seed = Cases("validation", 0).seed
    weather = weather_for(settings, seed)
    voyages = ten_journeys(settings, weather, seed) or Voyages.drawn(settings, weather, 10, seed)
    references = {"shortest": voyages.shortest(), "optimal": voyages.optimal()}
    return voyages, {name: [one.track for one in run] for name, run in references.items()}


def draw(policy: Policy, settings: ShipSettings) -> Figure:
    from pilotage_envs.ship.viewer import world_map

    voyages, references = _showcase(_scenario(settings))
    sailed = voyages.steered(settings).piloted(policy.act)
    title = f"{sum(one.arrived for one in sailed)} of {len(sailed)} journeys finished"
    tracks = {**references, "policy": [one.track for one in sailed]}
    return world_map(voyages.fleet.chart, tracks, title)
