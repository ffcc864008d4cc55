"""A route across an elevation model, with the optimum beside it."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from pilotage.policy import Policy
from pilotage.terrain import outputs, pilots
from pilotage_envs.batch import Array
from pilotage_envs.errors import InputError, NoAnswerError
from pilotage_envs.files import as_list
from pilotage_envs.settings import unknown
from pilotage_envs.terrain.course import Course
from pilotage_envs.terrain.dynamics import UNITS
from pilotage_envs.terrain.ground import MAX_CELLS
from pilotage_envs.terrain.optimum import plan
from pilotage_envs.terrain.qtable import QSettings
from pilotage_envs.terrain.raster import SAMPLE_PLACES
from pilotage_envs.terrain.route import Route
from pilotage_envs.terrain.settings import TerrainSettings
from pilotage_envs.terrain.site import Site
from pilotage_envs.terrain.trail import compare, end_notes, trail_on

METHODS = ["qlearning", "policy", "optimal"]
File = str | os.PathLike[str]


def route(
    dem: File | None = None,
    *,
    method: str | None = None,
    policy: Policy | File | None = None,
    truth: File | None = None,
    buffers: Sequence[int] = (2, 5),
    out: File | Sequence[File] | None = None,
    seed: int = 0,
    learning: Mapping[str, Any] | None = None,
    **world: Any,
) -> dict[str, Any]:
    """Find a route, write it to the files `out`, and return what `--json` prints.

    `world` takes the fields of `TerrainSettings`, such as `points` or `places`, `cost` and `moves`,
    and `learning` those of `QSettings`. With no `dem`, the route is on the sample.
    """
    method = method or ("policy" if policy else METHODS[0])
    _check(method, policy, seed, buffers)
    learner = QSettings.parse(learning or {})
    pilot = Policy.for_world("terrain", policy) if method == "policy" else None
    site = Site.open(_settings({**world, "dem": dem}, pilot))
    files = [outputs.checked(name, site, truth) for name in as_list(out)]
    trail = trail_on(site, Path(truth)) if truth else None

    course, cells, whole_raster = planned = plan(site)
    found = best = Route.along(course, cells)
    notes, steps = [*site.notes, *(end_notes(site, trail) if trail else ())], None
    if not whole_raster:
        notes.append(f"The search stopped at {MAX_CELLS:,} cells. A wider detour may cost less.")
    try:
        if method == "qlearning":
            cells, steps = pilots.learn_route(site, course, learner, seed)
        elif pilot:
            cells = pilots.follow_policy(site, planned, pilot, seed)
        found = _allowed(course, cells)
    except NoAnswerError as failure:
        method = "optimal"
        notes.append(f"{failure}, so the exact planner took over.")

    answer = {
        "method": method,
        **found.figures(),
        "optimal_cost": float(best.cost[-1]),
        "cost_unit": UNITS[site.settings.cost],
        "learning_steps": steps,
        "truth": trail and compare(found, trail, tuple(buffers)),
        "notes": notes,
        "files": [str(file) for file in files],
        "track": found.track.tolist(),
    }
    routes = {method: found, "optimum": None if method == "optimal" else best, "trail": trail}
    for file in files:
        outputs.write(file, site, answer, routes)
    return answer


def _check(method: str, policy: object, seed: int, buffers: Sequence[int]) -> None:
    if method not in METHODS:
        raise unknown("method", method, METHODS)
    if policy and method != "policy":
        raise InputError(f"A policy is of no use to the method {method}. Leave out one of them.")
    if min([seed, *buffers]) < 0:
        raise InputError("The seed and the buffers cannot be negative.")


def _settings(world: dict[str, Any], policy: Policy | None) -> TerrainSettings:
    if policy:
        trained = TerrainSettings.parse(policy.settings, f"{policy.name}: ")
        for key in TerrainSettings.POLICY_KEYS:
            if world.setdefault(key, own := getattr(trained, key)) != own:
                raise InputError(
                    f"{policy.name} was trained with {key} {own}, not {world[key]}."
                    " Train a policy for that, or use another method."
                )
    if not (world.get("points") or len(world.get("places", ()))):
        if world["dem"] or world.get("landscape") is not None:
            raise InputError("Give the route's points: --points FILE, or --from and --to.")
        world["places"] = SAMPLE_PLACES
    return TerrainSettings.parse(world)


def _allowed(course: Course, cells: Array) -> Route:
    """A pilot sees a smaller window than the planner may, and so may miss that a flat is water."""
    found = Route.along(course, cells)
    if not np.isfinite(found.cost[-1]):
        raise NoAnswerError("The learned route crosses a barrier")
    return found
