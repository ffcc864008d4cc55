"""What the lookout needs to know of `LANES` ships, as the rows of a table."""

from pilotage_envs.batch import Array
from pilotage_envs.jit import inlined
from pilotage_envs.ship.fan import Fan
from pilotage_envs.ship.helm import Ship, clock_of, freedom
from pilotage_envs.ship.lanes import put_in
from pilotage_envs.ship.soundings import RAY_NM
from pilotage_envs.ship.sphere import mix, toward, turned, vector

AT, AHEAD, BOUND_FOR, START, ERROR, HOUR, SHIFT, SPEED, LIMIT = 0, 3, 6, 9, 12, 15, 16, 17, 18
TO_GO, LEG, FREEDOM, BLOCKED, INSHORE, ROWS = range(19, 25)


@inlined
def take_in(fan: Fan, ship: Ship, rows: Array, lane: int) -> None:
    p, ahead, error = vector(ship.at), vector(ship.course), (0.0, 0.0, 0.0)
    if fan.classic:
        ahead = toward(p, (0.0, 0.0, 1.0))[0]
    if fan.error_per_hour:  # each day's forecast errs in a direction of its own
        d = toward(p, (0.0, 0.0, 1.0))[0]
        d = turned(p, d, 1000 * ship.depart_hour * (1 + ship.hours // 24))
        error = mix(fan.error_per_hour, d, 0.0, d)
    put_in(rows, AT, lane, p)
    put_in(rows, AHEAD, lane, ahead)
    put_in(rows, BOUND_FOR, lane, vector(ship.goal))
    put_in(rows, START, lane, vector(ship.start))
    put_in(rows, ERROR, lane, error)
    rows[HOUR, lane], rows[SHIFT, lane] = clock_of(ship)
    rows[SPEED, lane], rows[LIMIT, lane] = ship.speed_kn, ship.wave_limit_m
    rows[TO_GO, lane], rows[LEG, lane] = ship.to_go_nm, ship.leg_nm
    rows[FREEDOM, lane] = free = freedom(ship) if fan.charted else 1.0
    rows[BLOCKED, lane] = ship.blocked > 0
    rows[INSHORE, lane] = fan.shows_land & (ship.room_nm < RAY_NM) & (free > 0)
