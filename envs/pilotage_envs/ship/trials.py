"""Trial tracks: what the forecast says of holding a heading for a while and then taking the chart.

The first trial is the chart's route. No trial dodges anything, so a storm far along one may matter
little. How little is for the policy to learn.
"""

import numpy as np

from pilotage_envs.batch import Array
from pilotage_envs.jit import inlined, kernel
from pilotage_envs.ship.coast import clear_nm
from pilotage_envs.ship.dynamics import Vessel, halfway, sail_part
from pilotage_envs.ship.fan import (
    A_TRIAL,
    BOUND,
    DETOUR,
    KINDS,
    OPEN,
    RANGES_NM,
    TRIALS,
    TURN,
    UNIT_NM,
    WEATHER,
)
from pilotage_envs.ship.helm import STEP_NM, Ocean, Ship, freedom, way_of
from pilotage_envs.ship.lanes import LANES, F, put_in, table, vector_in
from pilotage_envs.ship.sphere import advance, nudge, toward, turned, vector
from pilotage_envs.ship.wayfinding import GOAL, NO_WAY, Way, next_waypoint, waypoint_at
from pilotage_envs.ship.weather import Clock, Weather, waves_at

_OFFING_NM = 8.0
"""A heading is held until this short of land, at most."""
_DODGED = 0.3
"""The share of the delay from far weather that the ship is expected to avoid."""
_CORNERED_NM = 250.0
"""A storm this near to a corner or to the goal counts half as one that leaves no way round."""

# Rows of the table of lanes. `_LEFT` is the miles to the goal, and the next two are the same from
# the corners before and after.
_AT, _AHEAD, _LEFT, _BEFORE, _AFTER, _HALF, _HOURS, _MET, _SUMS = 0, 3, 6, 7, 8, 9, 10, 11, 14
_ROWS = _SUMS + A_TRIAL - WEATHER
# And of their plans: the waypoint after this leg's end, the miles beyond that end, and in all.
_TRIAL, _NEXT, _BEYOND, _WHOLE, _PLAN_ROWS = range(5)


@kernel
def try_tracks(ocean: Ocean, max_turn: float, ships: Array, which: Array, out: Array) -> None:
    """Write the last `len(TRIALS)` × `A_TRIAL` columns of the rows `which` of `out`."""
    rows, plans = table(_ROWS, LANES, F), table(_PLAN_ROWS, LANES, np.float64)
    rows[:] = 1  # lanes that no trial takes are sailed too
    for i in which:
        seen = out[i, -A_TRIAL * len(TRIALS) :]
        seen[:] = 0
        _try_all(ocean, ships[i], max_turn * freedom(ships[i]), rows, plans, seen)
        _against_the_chart(seen)


@inlined
def _try_all(ocean: Ocean, ship: Ship, helm: float, rows: Array, plans: Array, seen: Array) -> None:
    """The trials that the `helm` allows and the land leaves room for, `LANES` at a time."""
    way, p, count = way_of(ocean, ship), vector(ship.at), 0
    turn, d, most_nm, run_nm, waypoint = 0.0, vector(ship.course), 0.0, 0.0, ship.waypoint
    for k in range(len(TRIALS)):
        if TRIALS[k, 0] != turn and abs(TRIALS[k, 0]) <= helm:
            turn, run_nm, waypoint = TRIALS[k, 0], 0.0, ship.waypoint
            d, most_nm = turned(p, vector(ship.course), turn), 0.8 * ship.to_go_nm
            most_nm = clear_nm(ocean.coast, p, d, min(most_nm, TRIALS[k, 2])) - _OFFING_NM
        q, found, length_nm = p, NO_WAY if k else waypoint, min(TRIALS[k, 1], most_nm)
        if TRIALS[k, 0] == turn and length_nm > max(1.2 * run_nm, STEP_NM):
            q, run_nm = advance(p, d, length_nm)[0], length_nm
            found = next_waypoint(
                ocean.coast, ocean.corners, way, q, ocean.scratch, waypoint, 0.0, True
            )
        if found != NO_WAY:
            waypoint, (point, beyond_nm) = found, waypoint_at(ocean.corners, way, found)
            plans[_TRIAL, count], plans[_NEXT, count] = k, waypoint
            plans[_BEYOND, count] = toward(q, point)[1] + beyond_nm
            plans[_WHOLE, count] = length_nm + plans[_BEYOND, count]
            put_in(rows, _AT, count, p)
            put_in(rows, _AHEAD, count, d)
            seen[A_TRIAL * k + TURN], count = turn / max(helm, 1e-9), count + 1
        if count == LANES or (count and k == len(TRIALS) - 1):
            _sail(ocean, way, ship, rows, plans, count)
            _report(ship, rows, plans, count, seen)
            count = 0


@inlined
def _round_corners(ocean: Ocean, way: Way, rows: Array, plans: Array, lane: int) -> None:
    """Put a lane that has run past the end of its leg on the leg that it should be on."""
    left_nm, waypoint = rows[_LEFT, lane], int(plans[_NEXT, lane])
    p, d = vector_in(rows, _AT, lane), vector_in(rows, _AHEAD, lane)
    point, beyond_nm = waypoint_at(ocean.corners, way, waypoint)
    a, a_nm = nudge(p, d, F(left_nm - plans[_BEYOND, lane]))[0], plans[_BEYOND, lane]
    start = float(a[0]), float(a[1]), float(a[2])
    if rows[_AFTER, lane] >= 0:
        rows[_BEFORE, lane] = a_nm
    while beyond_nm >= left_nm:
        start, a_nm, waypoint = point, beyond_nm, way.signposts[waypoint].next
        rows[_BEFORE, lane] = a_nm
        point, beyond_nm = waypoint_at(ocean.corners, way, waypoint)
    q, ahead = nudge(start, toward(start, point)[0], a_nm - left_nm)
    put_in(rows, _AT, lane, q)
    put_in(rows, _AHEAD, lane, ahead)
    plans[_BEYOND, lane] = rows[_AFTER, lane] = beyond_nm
    plans[_NEXT, lane] = GOAL if waypoint == GOAL else way.signposts[waypoint].next


@inlined
def _sail(ocean: Ocean, way: Way, ship: Ship, rows: Array, plans: Array, count: int) -> None:
    """Sail `count` lanes to the goal, in strides that lengthen with the range."""
    rows[_LEFT:], longest_nm, done_nm = 0, 0.0, 0.0
    rows[_BEFORE], rows[_AFTER] = 1e6, -1e6  # where a held heading ends is no corner
    for lane in range(count):
        rows[_LEFT, lane], longest_nm = plans[_WHOLE, lane], max(longest_nm, plans[_WHOLE, lane])
    vessel = Vessel(F(ship.speed_kn), F(ship.wave_limit_m), F(0))
    clock = Clock(F(ship.depart_hour + ship.hours), F(ship.shift_deg))
    while done_nm < longest_nm:
        stride_nm = min(50 + 0.06 * done_nm, 160.0)
        _to_the_middle(F(stride_nm), rows)
        for lane in range(count):
            if 0 < rows[_LEFT, lane] <= F(plans[_BEYOND, lane]):
                _round_corners(ocean, way, rows, plans, lane)
        _meet_weather(ocean.weather, vessel, clock, F(done_nm / (done_nm + 1500)), rows)
        _share_out(done_nm, rows)
        done_nm += stride_nm


@inlined
def _to_the_middle(stride_nm: float, rows: Array) -> None:
    """From the middle of each lane's last stride to that of the next."""
    for lane in range(LANES):
        half_nm = F(0.5) * min(max(rows[_LEFT, lane] - rows[_HALF, lane], F(0)), stride_nm)
        nm = rows[_HALF, lane] + half_nm
        p, d = nudge(vector_in(rows, _AT, lane), vector_in(rows, _AHEAD, lane), nm)
        put_in(rows, _AT, lane, p)
        put_in(rows, _AHEAD, lane, d)
        rows[_LEFT, lane], rows[_HALF, lane] = rows[_LEFT, lane] - nm, half_nm


@inlined
def _meet_weather(weather: Weather, vessel: Vessel, clock: Clock, far: float, rows: Array) -> None:
    """The stride's cost over a calm's goes to `_MET`, in miles and by kind."""
    for lane in range(LANES):
        p, d = vector_in(rows, _AT, lane), vector_in(rows, _AHEAD, lane)
        now = clock.hour + rows[_HOURS, lane] + rows[_HALF, lane] / vessel.speed_kn
        spot = halfway(weather, vessel, Clock(now, clock.shift_deg), p, d, F(1))
        mile = sail_part(weather, vessel, spot, waves_at(weather, spot.place), F(1), False)
        nm, over = F(2) * rows[_HALF, lane], mile.cost * vessel.speed_kn - F(1)
        gentle = over / (F(1) + over)
        gap_nm = min(
            rows[_BEFORE, lane] - rows[_LEFT, lane], rows[_LEFT, lane] - rows[_AFTER, lane]
        )
        storm = nm * (over - gentle)
        cornered = storm / (F(1) + gap_nm * gap_nm * F(_CORNERED_NM**-2))
        put_in(rows, _MET, lane, (nm * gentle, storm - cornered, cornered))
        delay = mile.hours - F(1) / vessel.speed_kn
        rows[_HOURS, lane] += nm * (mile.hours - F(_DODGED) * far * delay)


@inlined
def _share_out(range_nm: float, rows: Array) -> None:
    band = 0
    while band < len(RANGES_NM) - 2 and range_nm > RANGES_NM[band + 1]:
        band += 1
    further = F(min((range_nm - RANGES_NM[band]) / (RANGES_NM[band + 1] - RANGES_NM[band]), 1.0))
    for kind in range(KINDS):
        nearer = _SUMS + KINDS * band + kind
        for lane in range(LANES):
            rows[nearer, lane] += (F(1) - further) * rows[_MET + kind, lane]
            rows[nearer + KINDS, lane] += further * rows[_MET + kind, lane]


@inlined
def _report(ship: Ship, rows: Array, plans: Array, count: int, seen: Array) -> None:
    for lane in range(count):
        first = A_TRIAL * int(plans[_TRIAL, lane])
        seen[first + OPEN] = 1
        seen[first + DETOUR] = (plans[_WHOLE, lane] - ship.to_go_nm) / UNIT_NM
        for part in range(_ROWS - _SUMS):
            seen[first + WEATHER + part] = rows[_SUMS + part, lane] / UNIT_NM


@inlined
def _against_the_chart(seen: Array) -> None:
    """Each trial's weather less the first's, which alone stays as it is."""
    for k in range(len(TRIALS) - 1, -1, -1):
        for part in range(WEATHER, A_TRIAL):
            more = seen[A_TRIAL * k + part] - (seen[part] if k else F(0))
            seen[A_TRIAL * k + part] = seen[A_TRIAL * k + OPEN] * min(max(more, -BOUND), BOUND)
        seen[A_TRIAL * k + DETOUR] = min(max(seen[A_TRIAL * k + DETOUR], -BOUND), BOUND)
