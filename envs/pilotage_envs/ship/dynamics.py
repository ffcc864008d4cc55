"""What sailing a leg takes. The policy, the references and the planner all use `sail_part`."""

import math
from typing import NamedTuple

import numpy as np

from pilotage_envs.batch import Array
from pilotage_envs.jit import inlined, kernel
from pilotage_envs.ship.lanes import LANES, F, put_in, single, table, vector_in
from pilotage_envs.ship.sphere import Vector, nudge, position, row, toward
from pilotage_envs.ship.weather import (
    Clock,
    Place,
    Weather,
    current_at,
    following,
    locate,
    priced_at,
    waves_at,
    waves_in_lanes,
)

SAMPLE_NM = 30.0
"""The weather is sampled at least this often along a leg."""
WARY_M = 0.5
LEAST_HEADWAY = 0.125
"""The share of its speed that a ship makes against any current."""

# Rows of a table of legs: where each is and its clock, its vessel, and its tally.
AT, AHEAD, LENGTH, HOUR, SHIFT, VESSEL, TALLY, LEG_ROWS = 0, 3, 6, 7, 8, 9, 12, 15


class Vessel(NamedTuple):
    speed_kn: float
    wave_limit_m: float = math.inf
    """Waves from `WARY_M` below this cost so much that any pilot keeps out of them."""
    fuel_cost: float = 0.0
    """For each hour."""


class Tally(NamedTuple):
    hours: float
    cost: float
    worst_wave_m: float


class Spot(NamedTuple):
    """Where a ship is in the weather's grid, and the parts of its heading."""

    place: Place
    east: float
    north: float


@inlined
def throttled(vessel: Vessel, throttle: float) -> Vessel:
    """At `throttle` times its speed, a ship burns the cube of that times its fuel."""
    return Vessel(throttle * vessel.speed_kn, vessel.wave_limit_m, throttle**3 * vessel.fuel_cost)


@inlined
def speed_kn(vessel: Vessel, wave_m: float, with_waves: float) -> float:
    """Bowditch's speed loss: 0.267, 0.178 and 0.089 kn/m² in head, beam and following seas."""
    loss_kn = (F(0.178) - F(0.089) * with_waves) * wave_m * wave_m
    return max(F(vessel.speed_kn) - loss_kn, F(0.25) * F(vessel.speed_kn))


@inlined
def cost_per_hour(vessel: Vessel, wave_m: float) -> float:
    rough = max(wave_m - F(4), F(0)) * F(1 / 3)
    over_m = max(wave_m + F(WARY_M) - F(vessel.wave_limit_m), F(0))
    return F(1) + F(vessel.fuel_cost) + rough * rough + F(40) * over_m


@inlined
def _over_ground_kn(weather: Weather, vessel: Vessel, spot: Spot, water_kn: float) -> float:
    """The ship heads up into a cross current to hold its track."""
    (u, v), east, north = current_at(weather, spot.place), spot.east, spot.north
    held_kn = math.sqrt(max(water_kn**2 - (u * north - v * east) ** 2, 0.0))
    return F(max(held_kn + u * east + v * north, LEAST_HEADWAY * vessel.speed_kn))


@inlined
def halfway(
    weather: Weather, vessel: Vessel, clock: Clock, p: Vector, d: Vector, nm: float
) -> Spot:
    lon, lat, east, north = position(*nudge(p, d, F(0.5) * nm))
    midway = Clock(F(clock.hour) + F(0.5) * nm / F(vessel.speed_kn), clock.shift_deg)
    return Spot(locate(weather, midway, lon, lat), east, north)


@inlined
def sail_part(
    weather: Weather, vessel: Vessel, spot: Spot, waves: Vector, nm: float, drift: bool
) -> Tally:
    """Sail `nm` in the `waves` of its `halfway` spot. With `drift`, there are currents."""
    wave_m, run_east, run_north = waves
    knots = speed_kn(vessel, wave_m, following(spot.east, spot.north, run_east, run_north))
    hours = nm / (_over_ground_kn(weather, vessel, spot, knots) if drift else knots)
    return Tally(hours, hours * cost_per_hour(vessel, wave_m), wave_m)


@inlined
def _parts(length_nm: float) -> float:
    return max(np.floor(F(length_nm) * F(1 / SAMPLE_NM) + F(0.999)), F(1))


@inlined
def _plus(a: Tally, b: Tally) -> Tally:
    return Tally(a.hours + b.hours, a.cost + b.cost, max(a.worst_wave_m, b.worst_wave_m))


@kernel
def sail(
    weather: Weather, vessel: Vessel, clock: Clock, p: Vector, d: Vector, length_nm: float
) -> Tally:
    """Sail a great circle from `p` along `d`, with no regard to land."""
    parts, tally, drift = _parts(length_nm), Tally(0.0, 0.0, 0.0), weather.currents.size > 0
    part_nm = length_nm / parts
    for _ in range(int(parts)):
        now = Clock(clock.hour + tally.hours, clock.shift_deg)
        spot = halfway(weather, vessel, now, single(p), single(d), F(part_nm))
        part = sail_part(weather, vessel, spot, waves_at(weather, spot.place), F(part_nm), drift)
        if weather.priced.size:
            rate = cost_per_hour(vessel, priced_at(weather, spot.place))
            part = Tally(part.hours, part.hours * rate, part.worst_wave_m)
        tally = _plus(tally, part)
        p, d = nudge(p, d, part_nm)
    return tally


@inlined
def _sail_parts(weather: Weather, legs: Array, done: int, drift: bool) -> None:
    """`sail_part` in each lane."""
    spots = table(9, LANES, F)
    for lane in range(LANES):
        parts = _parts(legs[LENGTH, lane])
        part_nm, tally = legs[LENGTH, lane] / parts, Tally(*vector_in(legs, TALLY, lane))
        p, d = nudge(vector_in(legs, AT, lane), vector_in(legs, AHEAD, lane), F(done) * part_nm)
        now = Clock(legs[HOUR, lane] + tally.hours, legs[SHIFT, lane])
        vessel, nm = Vessel(*vector_in(legs, VESSEL, lane)), part_nm if F(done) < parts else F(0)
        place, east, north = halfway(weather, vessel, now, p, d, nm)
        put_in(spots, 0, lane, place)
        put_in(spots, 3, lane, place)
        put_in(spots, 6, lane, (east, north, nm))
    waves_in_lanes(weather, spots)
    for lane in range(LANES):
        east, north, nm = vector_in(spots, 6, lane)
        spot, waves = Spot(vector_in(spots, 3, lane), east, north), vector_in(spots, 0, lane)
        part = sail_part(weather, Vessel(*vector_in(legs, VESSEL, lane)), spot, waves, nm, drift)
        put_in(legs, TALLY, lane, _plus(Tally(*vector_in(legs, TALLY, lane)), part))


@inlined
def sail_legs(weather: Weather, legs: Array) -> None:
    """`sail` a table of single steps, and fill in their tallies."""
    longest_nm = F(0)
    for lane in range(LANES):
        longest_nm = max(longest_nm, legs[LENGTH, lane])
        put_in(legs, TALLY, lane, (F(0), F(0), F(0)))
    for done in range(int(_parts(longest_nm))):
        if weather.currents.size:  # asked out here, so that the usual loop vectorises
            _sail_parts(weather, legs, done, True)
        else:
            _sail_parts(weather, legs, done, False)


@kernel
def sail_route(weather: Weather, vessel: Vessel, clock: Clock, points: Array) -> Tally:
    """Sail through `points` (n, 3)."""
    tally = Tally(0.0, 0.0, 0.0)
    for i in range(len(points) - 1):
        d, length_nm = toward(row(points, i), row(points, i + 1))
        now = Clock(clock.hour + tally.hours, clock.shift_deg)
        tally = _plus(tally, sail(weather, vessel, now, row(points, i), d, length_nm))
    return tally


@kernel
def sail_stretches(
    weather: Weather, vessel: Vessel, hour: float, points: Array, stretches: Array
) -> None:
    """Fill each row of `stretches` (n - 1, 4) with the `Tally` from a point to the next.

    Its last column is given: the share of the service speed.
    """
    for i in range(len(stretches)):
        engine = throttled(vessel, stretches[i, 3])
        tally = sail_route(weather, engine, Clock(hour, 0.0), points[i : i + 2])
        stretches[i, 0], stretches[i, 1], stretches[i, 2] = tally
        hour += tally.hours
