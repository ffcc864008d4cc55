"""How a policy's walks compare with the cheapest routes."""

import functools
from itertools import pairwise
from typing import TYPE_CHECKING, Any

import numpy as np

from pilotage.intervals import t_interval
from pilotage.policy import Policy
from pilotage.recipe import Cases
from pilotage.terrain.pilots import Walks, check_table, walk
from pilotage_envs.batch import Array
from pilotage_envs.errors import NoAnswerError
from pilotage_envs.terrain.course import Course
from pilotage_envs.terrain.env import TerrainBatch
from pilotage_envs.terrain.observation import direct_moves
from pilotage_envs.terrain.optimum import cheapest
from pilotage_envs.terrain.route import Route, without_repeats
from pilotage_envs.terrain.settings import TerrainSettings

if TYPE_CHECKING:
    from matplotlib.figure import Figure


def judge(policy: Policy, settings: TerrainSettings, cases: Cases) -> dict[str, Any]:
    """Walk the cases unaided, with no falls and no guide. Every move counts, those of loops too.

    `cost_ratio` is the mean of cost / optimum over the walks that arrive. `efficiency` is the mean
    of optimum / cost over all walks, with 0 for one that does not arrive.
    """
    # Training validates many times on the same cases. A file may change, so it is read afresh.
    has_files = settings.dem or settings.points or settings.avoid
    batch, optimal = (_set_cases if has_files else _kept_cases)(settings, cases)
    check_table(policy, batch)
    walks = walk(batch, policy.act, cases.seed)
    figures = _figures(batch.course, walks, optimal)
    if cases.split == "test" and settings.view == "local":
        direct = walk(batch, functools.partial(direct_moves, count=settings.moves), cases.seed)
        figures["references"] = {"direct": _figures(batch.course, direct, optimal)}
    return figures


def draw(policy: Policy, settings: TerrainSettings) -> Figure:
    from pilotage_envs.terrain.viewer import picture

    cases = Cases("validation", 1)
    batch = _batch(settings, cases)
    check_table(policy, batch)
    course, walks = batch.course, walk(batch, policy.act, cases.seed)
    found, best = _route(course, walks.spots[0]), _optimum(course, walks.stops[0])
    title = f"{found.cost[-1] / best.cost[-1]:.3f} × the optimal cost"
    routes = {"policy": found, "optimum": best}
    return picture(
        title if walks.success[0] else "no arrival", course.cells(walks.stops[0]), routes
    )


def _set_cases(settings: TerrainSettings, cases: Cases) -> tuple[TerrainBatch, Array]:
    """The world of the cases, and the optimal cost of each."""
    batch = _batch(settings, cases)
    batch.reset(seed=cases.seed)
    return batch, np.array([_optimum(batch.course, s).cost[-1] for s in batch.walkers.stops])


_kept_cases = functools.lru_cache(maxsize=1)(_set_cases)


def _batch(settings: TerrainSettings, cases: Cases) -> TerrainBatch:
    values: dict[str, Any] = {**settings.model_dump(), "slip": 0, "renew_steps": None}
    values["reward"]["guide"] = 0
    one_journey = settings.view == "cell" or settings.points or settings.places
    if settings.landscape is not None and not one_journey:
        values["landscape"] = cases.seed  # ground that the policy has never seen
    return TerrainBatch(1 if one_journey else cases.episodes, **values)


def _route(course: Course, spots: Array) -> Route:
    return Route.along(course, without_repeats(course.cells(spots)))


def _optimum(course: Course, stops: Array) -> Route:
    legs = [cheapest(course.board, start, goal)[0] for start, goal in pairwise(stops)]
    if not all(map(len, legs)):
        raise NoAnswerError(f"No route joins the points on {course.ground.grid.name}.")
    return Route.along(course, course.joined(legs))


def _figures(course: Course, walks: Walks, optimal: Array) -> dict[str, Any]:
    costs = np.array([_route(course, spots).cost[-1] for spots in walks.spots])
    ratios = (costs / optimal)[walks.success]
    return {
        "episodes": len(costs),
        "success_rate": float(walks.success.mean()),
        "cost_ratio": float(ratios.mean()) if len(ratios) else None,
        "efficiency": float((1 / ratios).sum() / len(costs)),
        "mean_return": float(walks.earned.mean()),
        "return_interval": t_interval(walks.earned.tolist()),
    }
