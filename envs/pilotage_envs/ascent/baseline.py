"""How players fly without an optimiser. What a rule leaves open gets its best value."""

import math
from collections.abc import Callable

import numpy as np

from pilotage_envs.ascent.flight import Flight, fly_pilot, fly_programme
from pilotage_envs.ascent.mission import Mission
from pilotage_envs.ascent.orbit import Record
from pilotage_envs.ascent.programme import Programme

TIP_OVER_SPEED = 80.0
BENDS = (0.25, 0.5, 1)
"""The turn to 45° follows these powers of the height gained."""
HALF_TURN_PA = 17_933.0
"""Kerbin's pressure at 10 km, which carries the rule over to other atmospheres."""


def rule_of_thumb(mission: Mission) -> Flight:
    """The best flight by the players' rule, which may still be a failure.

    In thick air: straight up to 80 m/s, then turn to 45° at 10 km, briskly or evenly, and on to
    level at the best height. Elsewhere: the best constant pitch.
    """
    world = mission.world
    if world["pressure"][0] < 2 * HALF_TURN_PA:
        pitches = np.radians(np.arange(0.0, 91, 2))
        flights = [fly_programme(mission, Programme(1, np.full(2, pitch))) for pitch in pitches]
    else:
        heights = np.linspace(0, world["air_top"], len(world["pressure"]))
        half_turn = float(np.interp(-HALF_TURN_PA, -world["pressure"], heights))
        levels = np.linspace(half_turn, max(mission.altitude, 2 * half_turn), 9)[1:]
        pilots = [_gravity_turn(half_turn, level, bend) for level in levels for bend in BENDS]
        flights = [fly_pilot(mission, pilot) for pilot in pilots]
    return max(flights, key=lambda flight: flight.reward)


def _gravity_turn(half_turn: float, level: float, bend: float) -> Callable[[Record], float]:
    tip_over = 0.99 * half_turn

    def pilot(ship: Record) -> float:
        nonlocal tip_over
        if ship["up"] >= TIP_OVER_SPEED:
            tip_over = min(tip_over, ship["altitude"])
        if ship["altitude"] >= half_turn:
            return math.radians(45) * max(0, (level - ship["altitude"]) / (level - half_turn))
        along = (ship["altitude"] - tip_over) / (half_turn - tip_over)
        return math.radians(90 - 45 * along**bend if along > 0 else 90)

    return pilot
