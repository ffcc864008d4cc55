"""Watching lander policies fly."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from pilotage.lander import screens
from pilotage.policy import Policy
from pilotage_envs.errors import InputError
from pilotage_envs.files import as_list
from pilotage_envs.lander.viewer import side_by_side

MAX_EPISODES = 20

Source = Policy | str | os.PathLike[str]


def play(
    policies: Source | Sequence[Source] = (),
    output: str | os.PathLike[str] | None = None,
    episodes: int = 3,
    seed: int = 0,
) -> dict[str, Any]:
    """Fly one policy, or two side by side, in a window or to a video. Returns their returns."""
    policies = as_list(policies)
    if len(policies) > 2 or not 1 <= episodes <= MAX_EPISODES or seed < 0:
        raise InputError(f"Give up to 2 policies, 1 to {MAX_EPISODES} episodes and a seed from 0.")
    loaded = [Policy.for_world("lander", policy) for policy in policies or (None,)]
    pilots = {f"{i}: {Path(*Path(p.name).parts[-2:])}": p.act for i, p in enumerate(loaded, 1)}
    returns: dict[int, list[float]] = {}

    def frames() -> screens.Frames:
        for number in range(seed, seed + episodes):
            for picture, so_far in side_by_side(pilots, number):
                returns[number] = so_far
                yield picture

    if output is None:
        screens.show(frames())
    else:
        screens.write(frames(), output)
    return {
        "policies": [p.name for p in loaded],
        "seeds": [*returns],
        "returns": [*returns.values()],
    }
