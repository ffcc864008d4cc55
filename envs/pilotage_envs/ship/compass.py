"""What an action means, and steering with no chart: by the goal's bearing alone."""

import math
from typing import NamedTuple

from pilotage_envs.batch import Array
from pilotage_envs.jit import inlined
from pilotage_envs.ship.helm import (
    STEP_NM,
    Leg,
    Ocean,
    Ship,
    is_clear,
    refuse,
    room_after,
    settle,
    stride_nm,
)
from pilotage_envs.ship.settings import ShipSettings
from pilotage_envs.ship.sphere import Vector, angle, nudge, position, toward, turned, vector

_LAST_LATITUDE_DEG = 86.0
"""It bars steps of a degree as land does. Nearer the poles they would take no time at all."""


class Rules(NamedTuple):
    """The settings of `ShipSettings` that say how a ship is steered, as kernels need them."""

    chart: bool
    max_turn: float
    squashed: bool
    """Whether the turn is π tanh(action)."""
    bearing_share: float
    """How much of the goal's bearing the turn is added to."""
    in_degrees: bool
    throttle: float


def rules_for(settings: ShipSettings) -> Rules:
    return Rules(
        settings.chart,
        math.radians(settings.max_turn_deg),
        settings.heading != "course",
        0.5 if settings.heading == "half_bearing" else 1.0,
        settings.steps == "degrees",
        float(settings.throttle),
    )


@inlined
def throttle_of(rules: Rules, action: Array) -> float:
    return 1 + rules.throttle * action[-1]


@inlined
def _a_degree_on(lon: float, lat: float, heading: float) -> Vector:
    lon, lat = math.radians(lon + math.sin(heading)), math.radians(lat + math.cos(heading))
    return math.cos(lat) * math.cos(lon), math.cos(lat) * math.sin(lon), math.sin(lat)


@inlined
def plot_by_compass(ocean: Ocean, rules: Rules, ship: Ship, action: float) -> Leg:
    """`helm.plot` for a ship whose course is the great circle to its goal."""
    p, course, length_nm = vector(ship.at), vector(ship.course), ship.leg_nm
    if length_nm <= STEP_NM and is_clear(ocean.coast, ship, course, length_nm):
        settle(ocean, ship, vector(ship.goal), 0.0)
        return Leg(course, length_nm, True)
    lon, lat, east, north = position(p, course)
    bearing = angle(east, north)
    turn = math.pi * math.tanh(action) if rules.squashed else rules.max_turn * action
    heading = rules.bearing_share * bearing + turn
    if rules.in_degrees:
        if abs(lat + math.cos(heading)) > _LAST_LATITUDE_DEG:
            return refuse(ship, course)
        d, length_nm = toward(p, _a_degree_on(lon, lat, heading))
    else:
        d, length_nm = turned(p, course, heading - bearing), stride_nm(ship)
    if not is_clear(ocean.coast, ship, d, length_nm):
        return refuse(ship, d)
    q = nudge(p, d, length_nm)[0]
    settle(ocean, ship, q, room_after(ocean.coast, ship, q, length_nm))
    return Leg(d, length_nm, False)
