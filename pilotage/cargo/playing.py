"""Letting a pilot play maps, with no help."""

import math
import time
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from pilotage_envs.batch import Array
from pilotage_envs.cargo.dynamics import ACTIONS, REST
from pilotage_envs.cargo.env import CargoBatch
from pilotage_envs.cargo.maps import CargoMap
from pilotage_envs.cargo.plans import Move
from pilotage_envs.cargo.settings import CargoSettings

Pilot = Callable[[Array], Array]
"""From a batch of observations to their actions."""

_CELLS_AT_ONCE = 50_000


class Game(NamedTuple):
    plan: list[Move]
    """Every move that was made, wasted ones too. Rests and pushes at the edge move nothing."""
    won: bool
    pay: float


def play(
    pilot: Pilot, maps: Sequence[CargoMap], settings: CargoSettings, time_limit_s: float = math.inf
) -> list[Game]:
    """One game on each map. A game that is not over within the time limit is lost."""
    at_once = max(1, _CELLS_AT_ONCE // max(chart.grid.size for chart in maps))
    return [
        game
        for first in range(0, len(maps), at_once)
        for game in _play_batch(pilot, maps[first : first + at_once], settings, time_limit_s)
    ]


def _play_batch(
    pilot: Pilot, maps: Sequence[CargoMap], settings: CargoSettings, time_limit_s: float
) -> list[Game]:
    world = CargoBatch(len(maps), maps, **settings.model_dump())
    observations, _ = world.reset()
    ids = [chart.ids for chart in maps]
    plans: list[list[Move]] = [[] for _ in maps]
    live, won, pay = np.ones(len(maps), bool), np.zeros(len(maps), bool), np.zeros(len(maps))
    deadline = math.inf
    while live.any() and time.monotonic() < deadline:
        actions = np.full(len(maps), REST)
        actions[live] = pilot(observations[live])
        turns, places = world.turns, world.places
        observations, rewards, terminated, truncated, _ = world.step(actions)
        for env in np.flatnonzero(live & (world.places != places).any(axis=(1, 2))):
            plans[env].append(Move(ids[env][turns[env]], ACTIONS[actions[env]]))
        pay += live * rewards
        won |= live & terminated
        live &= ~(terminated | truncated)
        # The clock starts after the first step, which may have had to compile.
        deadline = min(deadline, time.monotonic() + time_limit_s)
    return list(map(Game, plans, won.tolist(), pay.tolist(), strict=True))
