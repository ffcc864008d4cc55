"""A ship's state, and the step from an action to its next position."""

import math
from typing import Any, NamedTuple

import numpy as np

from pilotage_envs.batch import Array
from pilotage_envs.jit import inlined, kernel, prefetch
from pilotage_envs.ship.coast import REACH_NM, SIDE, Coast, clear_nm, sea_room_nm
from pilotage_envs.ship.corners import Corners
from pilotage_envs.ship.dynamics import Vessel, conditions, cost_per_hour, sail
from pilotage_envs.ship.sphere import (
    Vector,
    advance,
    cube_cell,
    position,
    put,
    toward,
    turned,
    vector,
)
from pilotage_envs.ship.wayfinding import GOAL, NO_WAY, Way, next_waypoint, waypoint_at
from pilotage_envs.ship.weather import Clock, Weather, locate

STEP_NM = 60.0
BLOCKED_HOURS = 1.0
_NARROWS_NM = 2.0
_REPLAN_AFTER_NM = 240.0
_OPEN_WATER_NM = 2 * STEP_NM

SHIP = np.dtype(
    [
        ("at", "f8", 3),
        ("start", "f8", 3),
        ("goal", "f8", 3),
        ("course", "f8", 3),  # the direction of the waypoint
        ("leg_nm", "f8"),  # to the waypoint
        ("to_go_nm", "f8"),  # to the goal, by sea
        ("room_nm", "f8"),  # to the coast, at least
        ("strayed_nm", "f8"),  # sideways, since the last look for a shorter way
        ("journey_nm", "f8"),
        ("speed_kn", "f8"),
        ("wave_limit_m", "f8"),
        ("depart_hour", "f8"),
        ("shift_deg", "f8"),
        ("hours", "f8"),
        ("cost", "f8"),
        ("limit_hours", "f8"),
        ("waypoint", "i4"),
        ("table", "i4"),  # the ship's row of signposts
        ("blocked", "i4"),  # moves rejected in a row
        ("milestones", "i4"),
    ],
    align=True,
)
Ship = Any
"""One record of `SHIP`."""


class Ocean(NamedTuple):
    """All that ships share."""

    coast: Coast
    corners: Corners
    weather: Weather
    signposts: Array
    """(goals, corners)"""
    scratch: Array


@inlined
def way_of(ocean: Ocean, ship: Ship) -> Way:
    return Way(vector(ship.goal), ocean.signposts[ship.table])


@inlined
def clock_of(ship: Ship) -> Clock:
    return Clock(ship.depart_hour + ship.hours, ship.shift_deg)


@inlined
def vessel_of(ship: Ship) -> Vessel:
    return Vessel(ship.speed_kn, ship.wave_limit_m)


def setting_out(ship: np.void) -> tuple[Vessel, Clock]:
    """A ship's vessel and its clock at departure, for Python code."""
    vessel = Vessel(ship["speed_kn"], ship["wave_limit_m"])
    return vessel, Clock(ship["depart_hour"], ship["shift_deg"])


@inlined
def freedom(ship: Ship) -> float:
    """How much of its helm the ship has: all in open water, none in a strait or a canal."""
    room = (ship.room_nm - _NARROWS_NM) / (REACH_NM - _NARROWS_NM)
    return min(max(room, 0.0), 1.0) * min(ship.leg_nm / STEP_NM, 1.0)


@inlined
def take_bearings(ocean: Ocean, ship: Ship) -> None:
    """Update what follows from the ship's position and waypoint."""
    p = vector(ship.at)
    point, beyond_nm = waypoint_at(ocean.corners, way_of(ocean, ship), ship.waypoint)
    course, ship.leg_nm = toward(p, point)
    put(ship.course, course)
    ship.to_go_nm = ship.leg_nm + beyond_nm


@inlined
def intended(ship: Ship, turn: float) -> tuple[Vector, float, float]:
    """The direction, length and turn of the move that `turn` radians off the course asks for.

    A step is `STEP_NM`, less near a waypoint, and half as long after each blocked one. Within a
    step of the goal the ship runs straight in.
    """
    berthing = ship.waypoint == GOAL and ship.leg_nm <= STEP_NM
    turn = 0.0 if berthing else turn * freedom(ship)
    length_nm = min(STEP_NM / (1 << min(ship.blocked, 8)), ship.leg_nm)
    return turned(vector(ship.at), vector(ship.course), turn), length_nm, turn


@inlined
def look_ahead(ocean: Ocean, ship: Ship) -> None:
    """Start loading what `move` will read for this ship, while the one before it is moved."""
    p, weather, waypoint = vector(ship.at), ocean.weather, max(ship.waypoint, 0)
    lon, lat, _, _ = position(p, p)
    row, column, frame = locate(weather, clock_of(ship), lon, lat)
    _, columns, frames = weather.waves.shape
    for k in range(4):
        cell = (int(row) + (k >> 1)) * columns + int(column) + (k & 1)
        prefetch(weather.waves, cell * frames + int(frame))
    prefetch(ocean.corners.points, 9 * waypoint)
    prefetch(ocean.signposts, ship.table * ocean.signposts.shape[1] + waypoint)
    prefetch(ocean.coast.room_nm, cube_cell(p, SIDE))


@kernel
def move(ocean: Ocean, ship: Ship, turn: float) -> bool:
    """Take one step, and return whether the ship has arrived."""
    p, vessel, clock = vector(ship.at), vessel_of(ship), clock_of(ship)
    d, length_nm, turn = intended(ship, turn)
    q, waypoint = advance(p, d, length_nm)[0], NO_WAY
    strayed_nm = ship.strayed_nm + length_nm * math.sin(turn)
    afresh = abs(strayed_nm) > _REPLAN_AFTER_NM
    gated = len(ocean.coast.gates) > 0  # sea room takes no account of gates
    sure = turn == 0 or (length_nm <= ship.room_nm and not gated)  # the course was checked before
    clear = sure or clear_nm(ocean.coast, p, d, length_nm) >= length_nm
    room_nm = ship.room_nm - length_nm
    if room_nm < _OPEN_WATER_NM:
        room_nm = sea_room_nm(ocean.coast, q)
    arrived = clear and ship.waypoint == GOAL and turn == 0 and length_nm == ship.leg_nm
    if arrived:
        q, waypoint = vector(ship.goal), GOAL
    elif clear:
        way, free_nm = way_of(ocean, ship), 0.0 if gated else room_nm
        waypoint = next_waypoint(
            ocean.coast, ocean.corners, way, q, ocean.scratch, ship.waypoint, free_nm, afresh
        )
    if waypoint == NO_WAY:  # land, or a creek too narrow for the chart
        wave_m = conditions(ocean.weather, vessel, clock, p, d)[1]
        ship.hours += BLOCKED_HOURS
        ship.cost += BLOCKED_HOURS * cost_per_hour(vessel, wave_m)
        ship.blocked += 1
        return False
    leg = sail(ocean.weather, vessel, clock, p, d, length_nm)
    ship.hours += leg.hours
    ship.cost += leg.cost
    put(ship.at, q)
    ship.room_nm = room_nm
    ship.waypoint, ship.blocked, ship.strayed_nm = waypoint, 0, 0.0 if afresh else strayed_nm
    take_bearings(ocean, ship)
    return arrived
