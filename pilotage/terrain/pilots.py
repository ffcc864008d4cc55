"""The learned ways to find a route: a table that is learned on the spot, or a trained policy."""

import hashlib
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from pilotage.policy import Policy
from pilotage_envs.batch import Array
from pilotage_envs.errors import InputError, NoAnswerError
from pilotage_envs.terrain.course import Course
from pilotage_envs.terrain.env import TerrainBatch
from pilotage_envs.terrain.optimum import Arena, Plan, arena
from pilotage_envs.terrain.qtable import MAX_VALUES, QSettings, QTable, table_size
from pilotage_envs.terrain.route import without_loops
from pilotage_envs.terrain.site import Site

MAX_LEG_CELLS = 600
MAX_STEPS = 200_000_000
WALKERS = 32
MOST_RANDOM = 0.1


class Walks(NamedTuple):
    """Each field has an entry an env."""

    stops: Array
    spots: list[Array]
    success: Array
    earned: Array


def learn_route(site: Site, course: Course, settings: QSettings, seed: int) -> tuple[Array, int]:
    """The cells of the greedy route once Q-learning has settled, and the steps that it took."""
    longest = abs(np.diff(site.stops, axis=0)).max()
    if longest > MAX_LEG_CELLS or table_size(course, site.stops) > MAX_VALUES:
        raise NoAnswerError(
            "The area is too large to learn in reasonable time"
            f" (limits: {MAX_LEG_CELLS} cells a leg, {MAX_VALUES:,} values)"
        )
    table = QTable(course, site.stops, site.settings.reward, settings, seed)
    while table.steps.sum() < MAX_STEPS and table.learn():
        pass
    if not table.learned.all() or (cells := table.route()) is None:
        raise NoAnswerError(f"Q-learning had not settled after {MAX_STEPS:,} steps")
    return cells, int(table.steps.sum())


def walk(
    batch: TerrainBatch, act: Callable[[Array], Array], seed: int, epsilon: Array | float = 0
) -> Walks:
    """One episode in each env. `epsilon` is each one's share of random moves."""
    rng = np.random.default_rng([seed, 1])
    observations, _ = batch.reset(seed=seed)
    stops, trace = batch.walkers.stops.copy(), [batch.walkers.spot.copy()]
    live, success = np.ones(batch.num_envs, bool), np.zeros(batch.num_envs, bool)
    earned, steps = np.zeros(batch.num_envs), np.zeros(batch.num_envs, int)
    while live.any():
        actions = rng.integers(batch.settings.moves, size=batch.num_envs)
        if (chosen := live & (rng.random(batch.num_envs) >= epsilon)).any():
            actions[chosen] = act(observations[chosen])
        observations, rewards, terminated, truncated, info = batch.step(actions)
        trace.append(batch.walkers.spot.copy())
        earned += rewards * live
        steps += live
        success |= info["success"] & live
        live &= ~(terminated | truncated)
    spots = [line[: count + 1] for line, count in zip(np.transpose(trace), steps, strict=True)]
    return Walks(stops, spots, success, earned)


def follow_policy(site: Site, found: Plan, policy: Policy, seed: int) -> Array:
    """The cheapest of several walks by a policy, with no falls and with their loops cut out.

    All but the first make some random moves, so that they do not all meet the same dead end.
    """
    values = {**site.settings.model_dump(), "slip": 0}
    batch = TerrainBatch(WALKERS, arena_for(policy, site, found), **values)
    walks = walk(batch, policy.act, seed, np.linspace(0, MOST_RANDOM, WALKERS))
    arrived = np.flatnonzero(walks.success)
    if not arrived.size:
        raise NoAnswerError("The policy did not arrive")
    routes = [batch.course.joined(_legs(walks.spots[i], walks.stops[i])) for i in arrived]
    return min(routes, key=lambda cells: batch.course.measure(cells)[0].sum())


def _legs(spots: Array, stops: Array) -> list[Array]:
    legs = []
    for stop in stops[1:]:
        end = int(np.argmax(spots == stop))
        legs.append(without_loops(spots[: end + 1]))
        spots = spots[end:]
    return legs


def journey_id(course: Course, site: Site) -> str:
    """Names the heights and the spots of the stops that a table is for."""
    stops = course.spots(site.stops)
    return hashlib.sha256(course.ground.height_m.tobytes() + stops.tobytes()).hexdigest()[:16]


def arena_of(journey: str, site: Site, found: Plan) -> Arena | None:
    """The one that a table was learned on, if it is for this site. A stored one may lack room."""
    rooms = (own := arena(site, found)), own._replace(window=site.window)
    return next(
        (one for one in rooms if journey_id(site.course(one.window), site) == journey), None
    )


def arena_for(policy: Policy, site: Site, found: Plan) -> Arena:
    if site.settings.view != "cell":
        return arena(site, found)
    import onnx

    if room := arena_of(onnx.load_from_string(policy.model).graph.doc_string, site, found):
        return room
    raise InputError(f"{policy.name} is a table for other ground or other points.")
