"""The physics: a point mass under gravity, thrust and drag, over a turning body.

Within a move the throttle and the rate of pitch are constant, so the motion is smooth and one
Runge-Kutta step follows it. A move stops short at a burnout, a crash or the end of a phase.
"""

import math

from pilotage_envs.ascent.orbit import Record, apsides, burn_time, sag, speed_to_circle
from pilotage_envs.ascent.state import (
    AIR_CELLS,
    CIRCULARISE,
    CLIMB,
    COAST,
    CRASHED,
    MACH_CELLS,
    NO_FUEL,
    TOP_MACH,
)
from pilotage_envs.batch import Array
from pilotage_envs.jit import inlined, kernel

Motion = tuple[float, float, float, float]
"""Altitude, downrange, speed up and speed east; or their rates."""

BISECTIONS = 32
"""An event is located to within 2⁻³² of a move."""


@inlined
def _look_up(table: Array, cell: float) -> float:
    index = min(int(cell), len(table) - 2)
    return table[index] + min(cell - index, 1.0) * (table[index + 1] - table[index])


@inlined
def ground_speed(world: Record, altitude: float, east: float) -> float:
    """Eastward speed relative to the ground and the air, which turn with the body."""
    return east - world.spin * (world.radius + altitude)


@kernel
def _forces(world: Record, ship: Record, motion: Motion, mass: float) -> tuple[float, float, float]:
    """The ship's `push`, `drag` and `density`, were it in this state."""
    altitude, _, up, east = motion
    push = world.thrust[ship.stage] * ship.thrust_scale / mass
    if world.air_top == 0 or not altitude < world.air_top:
        return push, 0.0, 0.0
    cell = max(altitude, 0.0) * (AIR_CELLS / world.air_top)
    speed = math.sqrt(up * up + ground_speed(world, altitude, east) ** 2)
    mach = speed * _look_up(world.slowness, cell)
    coefficient = _look_up(world.drag_curve, mach * (MACH_CELLS / TOP_MACH) if mach < 1e3 else 1e9)
    density = _look_up(world.density, cell)
    push *= max(0.0, 1 - world.lapse[ship.stage] * _look_up(world.pressure, cell))
    drag = 0.5 * density * speed * coefficient * world.area[ship.stage] * ship.drag_scale / mass
    return push, drag, density


@kernel
def sense(world: Record, ship: Record) -> None:
    """Bring the ship's instruments up to date."""
    motion = (ship.altitude, ship.downrange, ship.up, ship.east)
    ship.push, ship.drag, ship.density = _forces(world, ship, motion, ship.mass)
    ship.q = 0.5 * ship.density * (ship.up**2 + ground_speed(world, ship.altitude, ship.east) ** 2)


@inlined
def _fuel_flow(world: Record, ship: Record) -> float:
    return ship.throttle * ship.thrust_scale * world.thrust[ship.stage] / world.exhaust[ship.stage]


@kernel
def rates(world: Record, ship: Record, motion: Motion, after: float) -> Motion:
    """The equations of motion in polar form, `after` seconds into a move."""
    altitude, _, up, east = motion
    r = world.radius + altitude
    push, drag, _ = _forces(world, ship, motion, ship.mass - _fuel_flow(world, ship) * after)
    over_ground = ground_speed(world, altitude, east)
    rise = -sag(world, altitude, east) - drag * up
    run = -up * east / r - drag * over_ground
    if ship.throttle > 0:
        pitch = ship.pitch + ship.turn * after
        rise += ship.throttle * push * math.sin(pitch)
        run += ship.throttle * push * math.cos(pitch)
    return up, over_ground * world.radius / r, rise, run


@inlined
def _plus(a: Motion, b: Motion, weight: float) -> Motion:
    return a[0] + weight * b[0], a[1] + weight * b[1], a[2] + weight * b[2], a[3] + weight * b[3]


@kernel
def _runge_kutta(world: Record, ship: Record, seconds: float) -> Motion:
    start = (ship.altitude, ship.downrange, ship.up, ship.east)
    end, slope = start, (0.0, 0.0, 0.0, 0.0)
    for share, weight in ((0.0, 1 / 6), (0.5, 1 / 3), (0.5, 1 / 3), (1.0, 1 / 6)):
        slope = rates(world, ship, _plus(start, slope, share * seconds), share * seconds)
        end = _plus(end, slope, weight * seconds)
    return end


@kernel
def next_phase(world: Record, ship: Record, motion: Motion, mass: float) -> int:
    """The phase that the ship would be in, were it in this state."""
    altitude, _, up, east = motion
    if altitude < world.ground:
        return CRASHED
    done = False
    if ship.phase == CLIMB:
        done = apsides(world, altitude, up, east)[1] >= world.aim
    elif ship.phase == COAST:
        # Half of the burn's Δv comes before the apoapsis, which is up / fall seconds away.
        fall, half = sag(world, altitude, east), speed_to_circle(world, altitude, east) / 2
        done = fall > 0 and up <= fall * burn_time(world, ship.stage, mass, max(half, 0.0))
    elif ship.phase == CIRCULARISE:
        done = apsides(world, altitude, up, east)[0] >= world.target
    return ship.phase + done


@kernel
def move(world: Record, ship: Record, seconds: float) -> None:
    """Fly for `seconds`, or up to the first event in them."""
    flow = _fuel_flow(world, ship)
    burnout = (ship.mass - world.dry[ship.stage]) / flow if flow > 0 else math.inf
    early, late = 0.0, min(seconds, burnout)
    trial, end, phase = late, (0.0, 0.0, 0.0, 0.0), ship.phase
    for attempt in range(BISECTIONS + 1):
        motion = _runge_kutta(world, ship, trial)
        found = next_phase(world, ship, motion, ship.mass - flow * trial)
        if attempt == 0 or found != ship.phase:
            late, end, phase = trial, motion, found
        else:
            early = trial
        if phase == ship.phase:
            break
        trial = (early + late) / 2
    ship.altitude, ship.downrange, ship.up, ship.east = end
    ship.time += late
    ship.pitch += ship.turn * late
    ship.mass = max(ship.mass - flow * late, world.dry[ship.stage])
    ship.phase = phase
    ship.moves += 1
    if late >= burnout and ship.stage < world.stages - 1:
        ship.stage += 1
        ship.mass = world.wet[ship.stage]
    elif late >= burnout and phase <= CIRCULARISE:
        ship.phase = NO_FUEL
    sense(world, ship)
