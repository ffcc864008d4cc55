"""Two-body formulae and the rocket equation, for kernels. Altitudes are above sea level."""

import math
from typing import Any

from pilotage_envs.jit import kernel

Record = Any
"""A `WORLD` or a `SHIP`."""


@kernel
def apsides(world: Record, altitude: float, up: float, east: float) -> tuple[float, float]:
    """The altitudes of periapsis and apoapsis. An escape's apoapsis is infinite."""
    r = world.radius + altitude
    scale = r * east / world.gm
    along, across = scale * east - 1, scale * up
    low = r * scale * east / (1 + math.sqrt(along * along + across * across))
    inverse_axis = 2 / r - (up * up + east * east) / world.gm
    high = 2 / inverse_axis - low if inverse_axis > 0 else math.inf
    return low - world.radius, high - world.radius


@kernel
def sag(world: Record, altitude: float, east: float) -> float:
    """Gravity, less the relief that speed round the body gives."""
    r = world.radius + altitude
    return (world.gm / r - east * east) / r


@kernel
def speed_to_circle(world: Record, altitude: float, east: float, overshoot: float = 0.0) -> float:
    """The Δv that makes the orbit circular on coasting to the aim, or so far past it."""
    aim = world.radius + world.aim + overshoot
    return math.sqrt(world.gm / aim) - east * (world.radius + altitude) / aim


@kernel
def boost_to_aim(world: Record, altitude: float, up: float, east: float) -> float:
    """The share by which the velocity must grow for the apoapsis to reach the aim."""
    r, aim = world.radius + altitude, world.radius + world.aim
    if r >= aim:
        return 0.0
    available = up * up + east * east * (1 - r * r / (aim * aim))
    return max(0.0, math.sqrt(2 * world.gm * (1 / r - 1 / aim) / max(available, 1e-12)) - 1)


def transfer(gm: float, start: float, low: float, high: float) -> tuple[float, float]:
    """Two impulses from the radius `start` to an orbit with the apsides `low` and `high`.

    Returns the level speed to leave with, and the impulse on reaching `high`.
    """
    leave = math.sqrt(2 * gm * high / (start * (start + high)))
    return leave, abs(math.sqrt(2 * gm * low / (high * (low + high))) - leave * start / high)


_transfer = kernel(transfer)


@kernel
def delta_v_needed(world: Record, ship: Record) -> float:
    """An impulsive estimate of the Δv still to spend: by levelling off, or by pressing on."""
    target = world.radius + world.target
    leave, arrive = _transfer(world.gm, world.radius + ship.altitude, target, target)
    levelling = math.sqrt((leave - ship.east) ** 2 + ship.up**2) + arrive
    speed = math.sqrt(ship.up**2 + ship.east**2)
    if ship.up <= 0 or apsides(world, ship.altitude, ship.up, ship.east)[1] > world.aim * 1.001:
        return levelling
    boost = boost_to_aim(world, ship.altitude, ship.up, ship.east)
    pressing = boost * speed + abs(speed_to_circle(world, ship.altitude, ship.east * (1 + boost)))
    return min(levelling, pressing)


@kernel
def delta_v_left(world: Record, ship: Record) -> float:
    """In vacuum, over all the stages that remain."""
    stage = ship.stage
    return world.exhaust[stage] * math.log(ship.mass / world.dry[stage]) + world.later[stage]


@kernel
def burn_time(world: Record, stage: int, mass: float, delta_v: float) -> float:
    """Seconds at full throttle in vacuum, staging as needed. The last stage never runs dry."""
    seconds = 0.0
    while True:
        exhaust = world.exhaust[stage]
        after = mass * math.exp(-delta_v / exhaust)
        if after >= world.dry[stage] or stage == world.stages - 1:
            return seconds + (mass - after) * exhaust / world.thrust[stage]
        seconds += (mass - world.dry[stage]) * exhaust / world.thrust[stage]
        delta_v -= exhaust * math.log(mass / world.dry[stage])
        stage += 1
        mass = world.wet[stage]
