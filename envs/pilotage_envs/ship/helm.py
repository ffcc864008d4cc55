"""A ship's state, and the step from an action to its next position."""

from typing import Any, NamedTuple

import numpy as np

from pilotage_envs.batch import Array
from pilotage_envs.jit import inlined
from pilotage_envs.ship.coast import REACH_NM, Coast, clear_nm, sea_room_nm
from pilotage_envs.ship.corners import Corners
from pilotage_envs.ship.dynamics import Tally, Vessel, cost_per_hour, sail, throttled
from pilotage_envs.ship.lanes import F
from pilotage_envs.ship.sphere import (
    Vector,
    cos_sin,
    nudge,
    put,
    toward,
    turned,
    vector,
)
from pilotage_envs.ship.wayfinding import GOAL, NO_WAY, Way, next_waypoint, waypoint_at
from pilotage_envs.ship.weather import Clock, Weather

STEP_NM = 60.0
BLOCKED_HOURS = 1.0
TRAIL = 8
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
        ("fuel_weight", "f8"),
        ("depart_hour", "f8"),
        ("shift_deg", "f8"),
        ("hours", "f8"),
        ("cost", "f8"),
        ("fuel", "f8"),  # in hours at the service speed
        ("limit_hours", "f8"),
        ("waypoint", "i4"),
        ("table", "i4"),  # the ship's row of signposts
        ("blocked", "i4"),  # moves rejected in a row
        ("milestones", "i4"),
        ("trail", "i4", TRAIL),  # the waypoints last seen ahead: only a hint of what to load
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


class Leg(NamedTuple):
    """One step's run from where the ship was. It has no length if land blocked it."""

    ahead: Vector
    length_nm: float
    arrived: bool


@inlined
def way_of(ocean: Ocean, ship: Ship) -> Way:
    return Way(vector(ship.goal), ocean.signposts[ship.table])


@inlined
def clock_of(ship: Ship) -> Clock:
    return Clock(ship.depart_hour + ship.hours, ship.shift_deg)


@inlined
def vessel_of(ship: Ship) -> Vessel:
    return Vessel(ship.speed_kn, ship.wave_limit_m, ship.fuel_weight)


def setting_out(ship: np.void) -> tuple[Vessel, Clock]:
    """A ship's vessel and its clock at departure, for Python code."""
    vessel = Vessel(ship["speed_kn"], ship["wave_limit_m"], ship["fuel_weight"])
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
def stride_nm(ship: Ship) -> float:
    """A step is `STEP_NM`, less near a waypoint, and half as long after each blocked one."""
    return min(STEP_NM / (1 << min(ship.blocked, 8)), ship.leg_nm)


@inlined
def intended(ship: Ship, turn: float) -> tuple[Vector, float, float]:
    """The direction, length and turn of the move that `turn` radians off the course asks for.

    Within a step of the goal the ship runs straight in.
    """
    berthing = ship.waypoint == GOAL and ship.leg_nm <= STEP_NM
    turn = 0.0 if berthing else turn * freedom(ship)
    return turned(vector(ship.at), vector(ship.course), turn), stride_nm(ship), turn


@inlined
def room_after(coast: Coast, ship: Ship, q: Vector, length_nm: float) -> float:
    room_nm = ship.room_nm - length_nm
    return sea_room_nm(coast, q) if room_nm < _OPEN_WATER_NM else room_nm


@inlined
def is_clear(coast: Coast, ship: Ship, d: Vector, length_nm: float) -> bool:
    if length_nm <= ship.room_nm and not len(coast.gates):  # sea room takes no account of gates
        return True
    return clear_nm(coast, vector(ship.at), d, length_nm) >= length_nm


@inlined
def refuse(ship: Ship, d: Vector) -> Leg:
    ship.blocked += 1
    return Leg(d, 0.0, False)


@inlined
def settle(ocean: Ocean, ship: Ship, q: Vector, room_nm: float) -> None:
    put(ship.at, q)
    ship.room_nm, ship.blocked = room_nm, 0
    take_bearings(ocean, ship)


@inlined
def plot(ocean: Ocean, ship: Ship, turn: float) -> Leg:
    """Move the ship a step on the chart. What that takes is for `charge`."""
    d, length_nm, turn = intended(ship, turn)
    if turn != 0 and not is_clear(ocean.coast, ship, d, length_nm):  # the course was checked before
        return refuse(ship, d)
    q, waypoint = nudge(vector(ship.at), d, length_nm)[0], GOAL
    strayed_nm = ship.strayed_nm + length_nm * cos_sin(turn)[1]
    afresh = abs(strayed_nm) > _REPLAN_AFTER_NM
    room_nm = room_after(ocean.coast, ship, q, length_nm)
    arrived = ship.waypoint == GOAL and turn == 0 and length_nm == ship.leg_nm
    if arrived:
        q = vector(ship.goal)
    else:
        way, free_nm = way_of(ocean, ship), 0.0 if len(ocean.coast.gates) else room_nm
        waypoint = next_waypoint(
            ocean.coast, ocean.corners, way, q, ocean.scratch, ship.waypoint, free_nm, afresh
        )
    if waypoint == NO_WAY:  # a creek too narrow for the chart
        return refuse(ship, d)
    ship.waypoint, ship.strayed_nm = waypoint, 0.0 if afresh else strayed_nm
    settle(ocean, ship, q, room_nm)
    return Leg(d, length_nm, arrived)


@inlined
def charge(ship: Ship, tally: Tally, throttle: float) -> tuple[float, float, float]:
    """Add a step's hours, cost and fuel to the ship's, and return them."""
    hours, cost = float(tally.hours), float(tally.cost)
    if ship.blocked:
        rate = cost_per_hour(throttled(vessel_of(ship), throttle), F(tally.worst_wave_m))
        hours, cost = BLOCKED_HOURS, BLOCKED_HOURS * rate
    fuel = hours * throttle**3
    ship.hours, ship.cost, ship.fuel = ship.hours + hours, ship.cost + cost, ship.fuel + fuel
    return hours, cost, fuel


@inlined
def move(ocean: Ocean, ship: Ship, turn: float) -> bool:
    """Take one step at the service speed, and return whether the ship has arrived."""
    p, leg = vector(ship.at), plot(ocean, ship, turn)
    tally = sail(ocean.weather, vessel_of(ship), clock_of(ship), p, leg.ahead, leg.length_nm)
    charge(ship, tally, 1.0)
    return leg.arrived
