"""How a policy's walks compare with the cheapest routes."""

import functools
from typing import TYPE_CHECKING, Any

import numpy as np

from pilotage.intervals import t_interval
from pilotage.policy import Policy
from pilotage.recipe import Cases
from pilotage.terrain.pilots import Walks, arena_for, walk
from pilotage_envs.batch import Array
from pilotage_envs.terrain.env import TerrainBatch
from pilotage_envs.terrain.observation import direct_moves
from pilotage_envs.terrain.optimum import cheapest, plan
from pilotage_envs.terrain.route import Route, without_repeats
from pilotage_envs.terrain.settings import TerrainSettings
from pilotage_envs.terrain.site import Site

if TYPE_CHECKING:
    from matplotlib.figure import Figure

Trials = tuple[TerrainBatch, list[Route]]


def judge(policy: Policy, settings: TerrainSettings, cases: Cases) -> dict[str, Any]:
    """Walk the cases unaided, with no falls and no guide. Every move counts, those of loops too.

    `cost_ratio` is the mean of cost / optimum over the walks that arrive. `efficiency` is the mean
    of optimum / cost over all walks, with 0 for one that does not arrive.
    """
    batch, routes = _set_up(policy, settings, cases)
    walks = walk(batch, policy.act, cases.seed)
    figures = _figures(batch, walks, routes)
    if cases.split == "test" and settings.view == "local":
        direct = walk(batch, functools.partial(direct_moves, count=settings.moves), cases.seed)
        figures["references"] = {"direct": _figures(batch, direct, routes)}
    return figures


def draw(policy: Policy, settings: TerrainSettings) -> Figure:
    from pilotage_envs.terrain.viewer import picture

    cases = Cases("validation", 1)
    batch, [best] = _set_up(policy, settings, cases)
    walks = walk(batch, policy.act, cases.seed)
    found = _walked(batch, walks.spots[0], best)
    title = f"{found.cost[-1] / best.cost[-1]:.3f} × the optimal cost"
    routes = {"policy": found, "optimum": best}
    return picture(
        title if walks.success[0] else "no arrival", batch.course.cells(walks.stops[0]), routes
    )


def _set_up(policy: Policy, settings: TerrainSettings, cases: Cases) -> Trials:
    """The world of the cases, and the cheapest route of each."""
    if settings.view == "cell" or settings.points or settings.places:
        found = plan(site := Site.open(settings))
        batch = TerrainBatch(1, arena_for(policy, site, found), **_unaided(settings))
        return batch, [Route.along(found.course, found.cells)]
    # Training validates many times on the same cases. A file may change, so it is read afresh.
    return (_drawn if settings.dem or settings.avoid else _kept)(settings, cases)


def _drawn(settings: TerrainSettings, cases: Cases) -> Trials:
    values = _unaided(settings)
    if settings.landscape is not None:
        values["landscape"] = cases.seed  # ground that the policy has never seen
    batch = TerrainBatch(cases.episodes, **values)
    batch.reset(seed=cases.seed)
    course = batch.course
    cheapests = [cheapest(course.board, *ends)[0] for ends in batch.walkers.stops]
    return batch, [Route.along(course, course.cells(spots)) for spots in cheapests]


_kept = functools.lru_cache(maxsize=1)(_drawn)


def _unaided(settings: TerrainSettings) -> dict[str, Any]:
    values: dict[str, Any] = {**settings.model_dump(), "slip": 0, "renew_steps": None}
    values["reward"]["guide"] = 0
    return values


def _walked(batch: TerrainBatch, spots: Array, best: Route) -> Route:
    """Priced on the same window as the `best`."""
    return Route.along(best.course, without_repeats(batch.course.cells(spots)))


def _figures(batch: TerrainBatch, walks: Walks, routes: list[Route]) -> dict[str, Any]:
    pairs = zip(walks.spots, routes, strict=True)
    costs = np.array(
        [_walked(batch, spots, best).cost[-1] / best.cost[-1] for spots, best in pairs]
    )
    arrived = walks.success & np.isfinite(costs)  # a larger window may show a flat to be water
    ratios = costs[arrived]
    return {
        "episodes": len(costs),
        "success_rate": float(arrived.mean()),
        "cost_ratio": float(ratios.mean()) if len(ratios) else None,
        "efficiency": float((1 / ratios).sum() / len(costs)),
        "mean_return": float(walks.earned.mean()),
        "return_interval": t_interval(walks.earned.tolist()),
    }
