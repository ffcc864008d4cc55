"""What sailing a leg takes. The policy, the references and the route planner all use `sail`."""

import math
from typing import NamedTuple

from pilotage_envs.batch import Array
from pilotage_envs.jit import inlined, kernel
from pilotage_envs.ship.sphere import Vector, advance, position, row, toward
from pilotage_envs.ship.weather import Clock, Weather, current_at, following, locate, waves_at

SAMPLE_NM = 30.0
"""The weather is sampled at least this often along a leg."""


class Vessel(NamedTuple):
    speed_kn: float
    wave_limit_m: float = math.inf
    """Waves from half a metre below this cost so much that any pilot keeps out of them."""


class Tally(NamedTuple):
    hours: float
    cost: float
    worst_wave_m: float


@inlined
def speed_kn(vessel: Vessel, wave_m: float, with_waves: float) -> float:
    """Bowditch's speed loss: 0.267, 0.178 and 0.089 kn/m² in head, beam and following seas."""
    f = type(wave_m)
    loss_kn = (f(0.178) - f(0.089) * with_waves) * wave_m * wave_m
    return max(f(vessel.speed_kn) - loss_kn, f(0.25 * vessel.speed_kn))


@inlined
def cost_per_hour(vessel: Vessel, wave_m: float) -> float:
    f = type(wave_m)
    rough = max(wave_m - f(4), f(0)) * f(1 / 3)
    return f(1) + rough * rough + f(40) * max(wave_m - f(vessel.wave_limit_m - 0.5), f(0))


@inlined
def conditions(
    weather: Weather, vessel: Vessel, clock: Clock, p: Vector, d: Vector
) -> tuple[float, float, float, float]:
    """Along `d` at `p`: ground speed, wave height, and the waves' run ahead and to starboard."""
    lon, lat, east, north = position(p, d)
    place = locate(weather, clock, lon, lat)
    wave_m, run_east, run_north = waves_at(weather, place)
    ahead = following(east, north, run_east, run_north)
    abeam = following(north, -east, run_east, run_north)
    ground_kn = speed_kn(vessel, wave_m, ahead)
    if weather.currents.size:  # the ship heads up into a cross current to hold its track
        u, v = current_at(weather, place)
        held_kn = math.sqrt(max(ground_kn**2 - (u * north - v * east) ** 2, 0.0))
        ground_kn = max(held_kn + u * east + v * north, 0.125 * vessel.speed_kn)
    return ground_kn, wave_m, ahead, abeam


@kernel
def sail(
    weather: Weather, vessel: Vessel, clock: Clock, p: Vector, d: Vector, length_nm: float
) -> Tally:
    """Sail a great circle from `p` along `d`, with no regard to land."""
    parts = max(int(length_nm / SAMPLE_NM + 0.999), 1)
    part_nm = length_nm / parts
    hours = cost = worst_m = 0.0
    p, d = advance(p, d, 0.5 * part_nm)
    for _ in range(parts):
        midway = Clock(clock.hour + hours + 0.5 * part_nm / vessel.speed_kn, clock.shift_deg)
        ground_kn, wave_m, _ahead, _abeam = conditions(weather, vessel, midway, p, d)
        hours += part_nm / ground_kn
        cost += part_nm / ground_kn * cost_per_hour(vessel, wave_m)
        worst_m = max(worst_m, wave_m)
        p, d = advance(p, d, part_nm)
    return Tally(hours, cost, worst_m)


@kernel
def sail_route(weather: Weather, vessel: Vessel, clock: Clock, points: Array) -> Tally:
    """Sail through `points` (n, 3)."""
    hours = cost = worst_m = 0.0
    for i in range(len(points) - 1):
        d, length_nm = toward(row(points, i), row(points, i + 1))
        now = Clock(clock.hour + hours, clock.shift_deg)
        leg = sail(weather, vessel, now, row(points, i), d, length_nm)
        hours, cost, worst_m = hours + leg.hours, cost + leg.cost, max(worst_m, leg.worst_wave_m)
    return Tally(hours, cost, worst_m)
