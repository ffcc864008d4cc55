"""The function behind `pilotage cargo solve`."""

import math
import os
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from pilotage.cargo.playing import play
from pilotage.policy import Policy
from pilotage_envs.cargo.maps import CargoMap, MapSource, as_map
from pilotage_envs.cargo.optimum import TIME_LIMIT_S, GaveUpError, any_plan, shortest_plan
from pilotage_envs.cargo.plans import Move, is_valid, straightened
from pilotage_envs.cargo.settings import CargoSettings
from pilotage_envs.errors import InputError
from pilotage_envs.files import checked_output, replacing
from pilotage_envs.settings import unknown

Method = Literal["policy", "optimal"]
FORMATS = (".txt", ".gif")


@dataclass(frozen=True)
class Solution:
    map: CargoMap
    method: Method | Literal["unproved"]
    """What made the plan. Where the policy was asked and failed, it is `optimal`, or `unproved` for
    the best that the exact solver had when its time ran out."""
    moves: list[Move]
    optimal_moves: int | None
    """The length of the shortest plan, or None where the exact solver ran out of time."""

    def __str__(self) -> str:
        return "\n".join(map(str, self.moves))

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the plan (`.txt`) or its animation (`.gif`)."""
        file = plan_file(path, self.map.name)
        with replacing(file) as draft:
            if file.suffix.lower() == ".gif":
                from pilotage_envs.cargo.viewer import save_animation

                save_animation(self.map, self.moves, self.method, draft)
            else:
                draft.write_text(f"{self}\n")


def plan_file(path: str | os.PathLike[str], chart: str | os.PathLike[str]) -> Path:
    file = checked_output(path, FORMATS)
    if file.exists() and Path(chart).exists() and file.samefile(chart):
        raise InputError(f"{file} is the map itself. Give the plan another name.")
    return file


def solve(
    source: MapSource,
    method: Method = "policy",
    policy: Policy | str | os.PathLike[str] | None = None,
    time_limit_s: float = TIME_LIMIT_S,
) -> Solution:
    """A valid plan for a map or its file. The policy and each search get the time limit.

    Raises `UnsolvableError` where there is none, and `GaveUpError` where none was found in time.
    """
    if method not in ("policy", "optimal"):
        raise unknown("method", method, ["policy", "optimal"])
    if not 0 < time_limit_s < math.inf:
        raise InputError(f"The time limit must be above 0 seconds and finite (got {time_limit_s}).")
    if method == "optimal" and policy is not None:
        raise InputError("The optimal method uses no policy. Leave out one or the other.")
    chart = as_map(source)
    pilot = Policy.for_world("cargo", policy) if method == "policy" else None
    try:
        shortest = shortest_plan(chart, time_limit_s)
    except GaveUpError as error:
        if learned := _learned_plan(chart, pilot, time_limit_s):
            return Solution(chart, "policy", learned, None)
        if pilot and (plan := error.plan or any_plan(chart, time_limit_s)):
            return Solution(chart, "unproved", plan, None)
        raise
    if learned := _learned_plan(chart, pilot, time_limit_s):
        return Solution(chart, "policy", learned, len(shortest))
    return Solution(chart, "optimal", shortest, len(shortest))


def _learned_plan(chart: CargoMap, pilot: Policy | None, time_limit_s: float) -> list[Move] | None:
    if pilot is None:
        return None
    [game] = play(pilot.act, [chart], pilot.fit(CargoSettings), time_limit_s)
    return straightened(game.plan) if is_valid(chart, game.plan) else None
