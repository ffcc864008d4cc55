"""The autopilot: the three phases, and the limits that it holds whoever steers the climb."""

import math

from pilotage_envs.ascent.dynamics import ground_speed, move, rates
from pilotage_envs.ascent.orbit import (
    Record,
    apsides,
    boost_to_aim,
    burn_time,
    sag,
    speed_to_circle,
)
from pilotage_envs.ascent.state import (
    BROKE_UP,
    CIRCULARISE,
    CLIMB,
    COAST,
    ESCAPED,
    LIFT_RANGE,
    MAX_CLIMB_STEPS,
    MAX_MOVES,
    ORBIT,
    THICK_AIR_PA,
    THROTTLE_BAND,
    TOO_LONG,
)
from pilotage_envs.batch import Array
from pilotage_envs.jit import inlined, kernel

COAST_ARC = 0.015
"""A coasting move lasts as long as a circular orbit there takes to cover this many radians."""
ATTACK_TOLERANCE = 1.1
"""The ship breaks up at this multiple of the angle of attack that the autopilot allows."""


@inlined
def _clamp(value: float, low: float, high: float) -> float:
    return min(max(value, low), high)


@inlined
def _allowed_attack(world: Record, q: float) -> float:
    return world.max_attack * max(1.0, THICK_AIR_PA / q)


@inlined
def terrain_line(world: Record, downrange: float) -> float:
    return min(world.site + world.slope * abs(downrange), world.peaks)


@kernel
def coast_seconds(world: Record, altitude: float) -> float:
    return COAST_ARC * math.sqrt((world.radius + altitude) ** 3 / world.gm)


@inlined
def _longest_move(world: Record, ship: Record) -> float:
    """Short enough for the orbit, for drag, and for the throttle not to overshoot the q limit."""
    seconds = coast_seconds(world, ship.altitude)
    if ship.density > 0:
        top_speed = math.sqrt(2 * world.max_q / ship.density)
        seconds = min(seconds, THROTTLE_BAND * top_speed / (2 * ship.push), 0.1 / ship.drag)
    return seconds


@inlined
def _circularising(world: Record, ship: Record) -> tuple[float, float]:
    """The pitch that brings the ship level at the aim as the burn ends, and that time."""
    delta_v = max(speed_to_circle(world, ship.altitude, ship.east, ship.overshoot), 0.0)
    to_go = max(burn_time(world, ship.stage, ship.mass, delta_v), world.settle)
    rise = 6 * (world.aim + ship.overshoot - ship.altitude) / to_go**2 - 4 * ship.up / to_go
    lift = (rise + sag(world, ship.altitude, ship.east)) / max(ship.push, 1e-9)
    return math.asin(_clamp(lift, LIFT_RANGE[0], LIFT_RANGE[1])), to_go


@inlined
def _set_controls(
    world: Record, ship: Record, pitch: float, throttle: float, seconds: float
) -> None:
    """Head for `pitch` over the next move, as far as the rocket's limits let it."""
    ship.throttle = min(throttle, _clamp((1 - ship.q / world.max_q) / THROTTLE_BAND, 0.0, 1.0))
    if world.solid[ship.stage]:
        ship.throttle = 1.0
    if ship.q > 0:
        rate = rates(world, ship, (ship.altitude, ship.downrange, ship.up, ship.east), 0.0)
        up = ship.up + rate[2] * seconds
        east = ground_speed(world, ship.altitude + ship.up * seconds, ship.east + rate[3] * seconds)
        airflow = math.atan2(up, east)
        allowed = _allowed_attack(world, max(ship.q, 0.5 * ship.density * (up * up + east * east)))
        pitch = _clamp(pitch, airflow - allowed, airflow + allowed)
    ship.turn = _clamp((pitch - ship.pitch) / seconds, -world.max_turn, world.max_turn)


@kernel
def airflow_pitch(world: Record, ship: Record) -> float:
    return math.atan2(ship.up, ground_speed(world, ship.altitude, ship.east))


@inlined
def _inspect(world: Record, ship: Record, from_altitude: float, from_downrange: float) -> None:
    """After a move: measure the terrain rule, and end a flight that has gone wrong."""
    depth = terrain_line(world, ship.downrange) - ship.altitude
    corner = (world.peaks - world.site) / world.slope
    if from_downrange < corner <= ship.downrange:
        share = (corner - from_downrange) / (ship.downrange - from_downrange)
        depth = max(depth, world.peaks - from_altitude - share * (ship.altitude - from_altitude))
    ship.intrusion = max(ship.intrusion, depth / max(ship.time, 1e-9))
    if ship.phase > ORBIT:
        return
    if ship.q > 0 and (
        ship.q > world.max_q
        or abs(ship.pitch - airflow_pitch(world, ship))
        > ATTACK_TOLERANCE * _allowed_attack(world, ship.q)
    ):
        ship.phase = BROKE_UP
    elif (ship.phase >= CIRCULARISE or (ship.phase == COAST and ship.density == 0)) and (
        apsides(world, ship.altitude, ship.up, ship.east)[1] >= world.influence
    ):
        ship.phase = ESCAPED
    elif ship.moves >= MAX_MOVES or ship.steps >= MAX_CLIMB_STEPS:
        ship.phase = TOO_LONG


@kernel
def steer(world: Record, ship: Record, command: float, log: Array) -> None:
    """Climb for one interval, turning to the pitch `command`. If the climb ends, fly the rest.

    The state after move `i` goes to `log[i]`, where `log` is that long.
    """
    if ship.steps == 0 and math.isinf(world.max_turn):
        ship.pitch = command
    ship.steps += 1
    while ship.phase < ORBIT:
        seconds, throttle = _longest_move(world, ship), 1.0
        if ship.phase == CLIMB:
            left = ship.steps * world.interval - ship.time
            if left < 1e-6 * world.interval:
                return
            seconds = min(seconds, left)
            pitch = ship.pitch + (command - ship.pitch) * seconds / left
        elif ship.phase == COAST and ship.density > 0:
            boost = boost_to_aim(world, ship.altitude, ship.up, ship.east)
            lost = boost * math.sqrt(ship.up**2 + ship.east**2)
            pitch, throttle = airflow_pitch(world, ship), lost / max(ship.push * seconds, 1e-9)
        elif ship.phase == COAST:
            pitch, throttle = 0.0, 0.0
        else:
            pitch, to_go = _circularising(world, ship)
            seconds = min(seconds, to_go / 10)
        _set_controls(world, ship, pitch, throttle, seconds)
        from_altitude, from_downrange = ship.altitude, ship.downrange
        overshot = (world.solid[ship.stage] or ship.overshoot > 0) and ship.phase == COAST
        move(world, ship, seconds)
        if overshot:  # the orbit is closed at the height that a booster gave and drag has left
            apoapsis = min(apsides(world, ship.altitude, ship.up, ship.east)[1], world.influence)
            ship.overshoot = max(apoapsis - world.aim, 0.0)
        _inspect(world, ship, from_altitude, from_downrange)
        if ship.moves < len(log):
            log[ship.moves] = ship
