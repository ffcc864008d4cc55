"""Writing a flight as a kOS script that flies it again with no link to the outside."""

import math
import re
from pathlib import Path

import jinja2
import numpy as np

from pilotage_envs.ascent.flight import Flight
from pilotage_envs.ascent.state import LIFT_RANGE, THICK_AIR_PA, THROTTLE_BAND
from pilotage_envs.batch import Array

TEMPLATE = Path(__file__).with_name("launch.ks.j2")
MAX_BYTES = 5000
"""The smallest kOS processor holds this much."""
MOST_ROWS = 40
EASE_SECONDS = 0.25
"""A burn dies away over about this long, so that it ends between ticks without overshooting."""
GAIN = 3.0
"""Degrees of pitch for each degree by which the path is off the plan."""


def _number(value: float, digits: int = 4) -> str:
    """As kOS reads it: no exponent, and no trailing point, which would end the statement."""
    return np.format_float_positional(float(value) + 0.0, digits, fractional=False, trim="-")


def _plain(name: str) -> str:
    """A user's name for something, safe inside a comment."""
    return re.sub(r"[^A-Za-z0-9 _-]", "_", name)[:24]


def _plan(flight: Flight, lead: float) -> Array:
    """The climb as rows of a rising pace, the pitch `lead` seconds later, and two speeds: up, and
    over the ground."""
    mission, climb = flight.mission, flight.climb
    height = climb["altitude"] - climb["altitude"][0]
    energy = flight.airspeed[: len(climb)] ** 2 + 2 * mission.body.gravity * height
    pitch = np.degrees(np.interp(climb["time"] + lead, climb["time"], climb["pitch"]))
    speeds = climb["up"], flight.ground_speed[: len(climb)]
    rows = np.column_stack([np.sqrt(np.maximum(energy, 0)), pitch, *speeds])
    kept = [rows[0]]
    for row in rows[1:]:
        if row[0] > 1.002 * kept[-1][0]:
            kept.append(row)
    return np.array(kept)


def _thinned(rows: Array, count: int, slow: float) -> Array:
    """The `count` rows between which straight lines steer most like all of them."""
    pace, pitch, climb, _ = rows.T
    kept = [0, len(rows) - 1]
    while len(kept) < min(count, len(rows)):
        error = np.abs(np.interp(pace, pace[kept], pitch[kept]) - pitch)
        lag = np.abs(np.interp(pace, pace[kept], climb[kept]) - climb)
        error += GAIN * np.degrees(lag / (pace + slow))
        if error.max() < 0.02:
            break
        kept = sorted([*kept, int(error.argmax())])
    return rows[kept]


def kos_script(flight: Flight) -> str:
    """The script, with as fine a table of the climb as fits in `MAX_BYTES`."""
    mission, world = flight.mission, flight.mission.world
    margin, count = world["aim"] - world["target"], world["stages"]
    slow = 0.02 * world["bound"]
    guard = 3 * world["interval"]
    ease = min(EASE_SECONDS, 0.05 * mission.burn_seconds)
    stages = [world[key][:count] / 1000 for key in ("wet", "dry", "thrust")]
    values = {
        "rocket": _plain(mission.rocket.name),
        "body": _plain(mission.body.name),
        "delta_v": flight.delta_v_used,
        "target": world["target"],
        "aim": world["aim"],
        "cut_off": world["aim"] - margin / 4,
        "gravity": mission.body.gravity,
        "stages": np.column_stack([*stages, world["exhaust"][:count]]).tolist(),
        "most_thrust": (mission.thrust_limit or 0) / 1000,
        "air_top": world["air_top"],
        "max_attack": math.degrees(world["max_attack"]),
        "max_q": world["max_q"] / 1000,
        "thick_air": THICK_AIR_PA / 1000,
        "band": THROTTLE_BAND,
        "lift": LIFT_RANGE,
        "settle": world["settle"],
        "gain": math.degrees(GAIN),
        "slow": slow,
        "guard": guard,
        "skim": 0.25 * mission.body.gravity * guard**2,
        "ease": ease,
        "last": 2e-4 * math.sqrt(world["gm"] / (world["radius"] + world["aim"])),
    }
    environment = jinja2.Environment(undefined=jinja2.StrictUndefined, keep_trailing_newline=True)
    environment.filters["n"] = _number
    template, plan = environment.from_string(TEMPLATE.read_text()), _plan(flight, 0.4 * ease)
    for rows in range(MOST_ROWS, 1, -2):
        text = template.render(values, plan=_thinned(plan, rows, slow).T.tolist())
        if len(text) + text.count("\n") < MAX_BYTES:  # even when saved with Windows line ends
            break
    return text
