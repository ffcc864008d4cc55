"""The cheapest route for a pilot who knows all the weather to come.

A time-dependent A* search over the world's own moves finds which side of each storm to pass.
Dynamic programming in a narrowing corridor then frees that route from the search's grid.
"""

import heapq
import math

import numpy as np

from pilotage_envs.batch import Array
from pilotage_envs.jit import compiled, inlined, kernel
from pilotage_envs.ship.coast import Coast, clear_nm
from pilotage_envs.ship.dynamics import Vessel, sail, sail_route
from pilotage_envs.ship.helm import STEP_NM, Ocean, Ship, freedom, move, setting_out, take_bearings
from pilotage_envs.ship.sphere import (
    RADIUS_NM,
    Vector,
    cos_sin,
    cross,
    cube_cell,
    densify,
    mix,
    normalised,
    nudge,
    put,
    row,
    toward,
    turned,
    vector,
)
from pilotage_envs.ship.weather import Clock, Weather

_TURNS = np.radians([0, -16, 16, -36, 36, -62, 62, -100, 100])
_SIDE = 80
_WINDOW_HOURS, _WINDOWS = 16.0, 16
"""Arrivals in a cell are told apart by this, since a later one may miss a storm."""
_TAKEN = -1.0
_SLACK = 100.0
"""How much dearer than the first arrival in a cell a later one may be, to wait out a storm."""
_EAGERNESS = 1.05
"""The search's guess at the cost of the rest, over its cost in a calm."""
_MAX_NODES = 400_000
_MAX_MOVES = 64
_CORRIDORS_NM = (40.0, 20.0, 10.0, 5.0, 2.0)


def optimal_route(ocean: Ocean, ship: Array, shortest: Array) -> Array:
    """The points (n, 3) of the best route found for `ship`, an array of one `SHIP` at its start."""
    weather, (vessel, clock) = ocean.weather, setting_out(ship[0])

    def cost(route: Array) -> float:
        return sail_route(weather, vessel, clock, route).cost

    shortest_cost = cost(shortest)
    found = _cheaper_route(ocean, ship, 1.02 * shortest_cost)
    drafts = [] if found is None else [found]
    if not drafts or cost(drafts[0]) > 0.985 * shortest_cost:
        drafts.append(densify(shortest, STEP_NM))
    polished = [_polish(ocean.coast, weather, vessel, clock, draft) for draft in drafts]
    return min([shortest, *polished], key=cost)


@inlined
def _state(p: Vector, to_go_nm: float, hours: float) -> tuple[int, int]:
    """A cell, split by distance to go so that an isthmus splits it, and a window of time."""
    cell = 2 * cube_cell(p, _SIDE) + (int(to_go_nm / 400) & 1)
    return cell, int(hours / _WINDOW_HOURS) % _WINDOWS


@inlined
def _state_of(ship: Ship) -> tuple[int, int]:
    return _state(vector(ship.at), ship.to_go_nm, ship.hours)


@inlined
def _calm_cost(ship: Ship, nm: float) -> float:
    return (1 + ship.fuel_weight) * nm / ship.speed_kn


@inlined
def _is_beaten(queued: Array, state: tuple[int, int], guess: float) -> bool:
    """`queued` has the least guess for each state, 0 if there is none, or `_TAKEN`."""
    return queued[state] != 0 and queued[state] <= guess


@inlined
def _reckon(ship: Ship, turn: float, hours_a_mile: float) -> tuple[tuple[int, int], float]:
    """About where `_hold` ends in open water, and the guess there if the sea is calm."""
    p, nm = vector(ship.at), 0.0
    cell, d = cube_cell(p, _SIDE), turned(p, vector(ship.course), turn)
    while nm <= STEP_NM or cube_cell(p, _SIDE) == cell:
        p, d = nudge(p, d, STEP_NM)
        nm += STEP_NM
    to_go_nm = ship.to_go_nm - nm * cos_sin(turn)[0]
    guess = ship.cost + _calm_cost(ship, nm + _EAGERNESS * to_go_nm)
    return _state(p, to_go_nm, ship.hours + nm * hours_a_mile), guess


@kernel
def _hold(ocean: Ocean, ship: Ship, turn: float, trail: Array) -> int:
    """Hold a turn until in another cell. Returns the number of moves in `trail`; 0 if blocked."""
    cell = cube_cell(vector(ship.at), _SIDE)
    for moves in range(1, _MAX_MOVES + 1):
        arrived = move(ocean, ship, turn)
        if ship.blocked:
            return 0
        put(trail[moves - 1], vector(ship.at))
        if arrived or (moves > 1 and cube_cell(vector(ship.at), _SIDE) != cell):
            return moves
    return _MAX_MOVES


def _cheaper_route(ocean: Ocean, start: Array, bound: float) -> Array | None:
    """A route that costs less than `bound`."""
    nodes, trail = np.empty(_MAX_NODES, start.dtype), np.empty((_MAX_MOVES, 3))
    came_by = np.empty((_MAX_NODES, 2), np.int64)  # the parent, and the turn from it
    cells, nodes[0] = 12 * _SIDE * _SIDE, start[0]
    guesses, queued = np.full(cells, np.inf), np.zeros((cells, _WINDOWS), np.float32)
    last = _search(ocean, nodes, came_by, guesses, queued, trail, bound)
    if last < 0:
        return None
    runs = []
    while last:  # only where each run ends was kept, so it is sailed again
        last, turn = came_by[last].tolist()
        runs.append(trail[: _hold(ocean, nodes[last].copy(), _TURNS[turn], trail)].copy())
    return np.vstack([start["at"], *reversed(runs)])


@compiled
def _search(
    ocean: Ocean,
    nodes: Array,
    came_by: Array,
    first_guess: Array,
    queued: Array,
    trail: Array,
    bound: float,
) -> int:
    """Search on from `nodes[0]`. Returns the node that is at the goal, or -1."""
    count, queue = 1, [(0.0, 0)]
    take_bearings(ocean, nodes[0])
    while queue and count + len(_TURNS) < _MAX_NODES:
        guess, i = heapq.heappop(queue)
        if nodes[i].to_go_nm < 1e-6:
            return i
        ship, hours_a_mile = nodes[i], 1 / nodes[i].speed_kn
        cell, window = _state_of(ship)
        if queued[cell, window] == _TAKEN or guess > first_guess[cell] + _SLACK:
            continue
        queued[cell, window], first_guess[cell] = _TAKEN, min(first_guess[cell], guess)
        for turn in range(len(_TURNS)):
            # Most turns lead where a cheaper way has led. Under a limit, any may be the only gap.
            if turn and freedom(ship) == 1 and ship.wave_limit_m == math.inf:
                state, guess = _reckon(ship, _TURNS[turn], hours_a_mile)
                if _is_beaten(queued, state, guess):
                    continue
            nodes[count] = ship
            child = nodes[count]
            if not _hold(ocean, child, _TURNS[turn], trail):
                continue
            if not turn:
                hours_a_mile = (child.hours - ship.hours) / max(ship.to_go_nm - child.to_go_nm, 1.0)
            state, rest = _state_of(child), _calm_cost(child, child.to_go_nm)
            guess = child.cost + _EAGERNESS * rest
            beaten = _is_beaten(queued, state, guess)
            if child.cost + rest < bound and (child.to_go_nm < child.speed_kn or not beaten):
                queued[state] = queued[state] if beaten else guess
                heapq.heappush(queue, (guess, count))
                came_by[count, 0], came_by[count, 1] = i, turn
                count += 1
    return -1


def _polish(coast: Coast, weather: Weather, vessel: Vessel, clock: Clock, route: Array) -> Array:
    best = sail_route(weather, vessel, clock, route).cost
    lanes, back = np.empty((3 * len(route), 3)), np.empty((len(route), 3), np.int64)
    for width_nm in _CORRIDORS_NM:
        for _ in range(6):
            draft = np.empty_like(route)
            _lay_lanes(route, width_nm, lanes)
            cost = _best_lanes(coast, weather, vessel, clock, lanes, back, np.empty((4, 3)), draft)
            gain = 1 - cost / best
            if gain > 0:
                route, best = draft, cost
            if not gain > 3e-4:
                break
    return route


@kernel
def _lay_lanes(route: Array, width_nm: float, lanes: Array) -> None:
    """Each point, then one to each side of it. The ends stay where they are."""
    last = len(route) - 1
    for i in range(last + 1):
        p = row(route, i)
        across = cross(row(route, max(i - 1, 0)), row(route, min(i + 1, last)))
        side = normalised(mix(1.0, across, 1e-15, p))
        offset = width_nm / RADIUS_NM if 0 < i < last else 0.0
        put(lanes[3 * i], p)
        put(lanes[3 * i + 1], normalised(mix(1.0, p, offset, side)))
        put(lanes[3 * i + 2], normalised(mix(1.0, p, -offset, side)))


@kernel
def _best_lanes(
    coast: Coast,
    weather: Weather,
    vessel: Vessel,
    clock: Clock,
    lanes: Array,
    back: Array,
    work: Array,
    out: Array,
) -> float:
    """Write the cheapest chain through the lanes to `out`, and return its cost."""
    cost, hours, next_cost, next_hours = work[0], work[1], work[2], work[3]
    for a in range(3):
        cost[a], hours[a] = math.inf if a else 0.0, 0.0
    for i in range(1, len(out)):
        for b in range(3):
            next_cost[b], back[i, b] = math.inf, 0
            for a in range(3):
                if cost[a] < next_cost[b]:
                    p = row(lanes, 3 * i - 3 + a)
                    d, length_nm = toward(p, row(lanes, 3 * i + b))
                    now = Clock(clock.hour + hours[a], clock.shift_deg)
                    leg = sail(weather, vessel, now, p, d, length_nm)
                    cheaper = cost[a] + leg.cost < next_cost[b]
                    if cheaper and clear_nm(coast, p, d, length_nm) >= length_nm:
                        next_cost[b], next_hours[b] = cost[a] + leg.cost, hours[a] + leg.hours
                        back[i, b] = a
        cost, hours, next_cost, next_hours = next_cost, next_hours, cost, hours
    lane = 0
    for i in range(len(out) - 1, -1, -1):
        put(out[i], row(lanes, 3 * i + lane))
        lane = back[i, lane]
    return cost[0]
