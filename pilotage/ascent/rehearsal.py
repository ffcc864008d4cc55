"""Flying a kOS script's text in the simulator, which stands in for the game."""

import math
from contextlib import suppress
from types import SimpleNamespace as Structure
from typing import Any

import numpy as np

from pilotage.ascent.kerboscript import Interpreter, ScriptError
from pilotage_envs.ascent.dynamics import move
from pilotage_envs.ascent.flight import Flight
from pilotage_envs.ascent.guidance import coast_seconds
from pilotage_envs.ascent.mission import Mission
from pilotage_envs.ascent.orbit import apsides
from pilotage_envs.ascent.rockets import ATMOSPHERE_PA
from pilotage_envs.ascent.state import COAST, CRASHED, ESCAPED, FREE, NO_FUEL, ORBIT, SHIP

STAGING_SECONDS = 0.5
MAX_TICKS = 500_000


class _Ended(Exception):
    """The flight is over, though the script is not."""


class Vessel:
    """What a script sees of a ship, in kOS's units: tonnes, kilonewtons, degrees, atmospheres."""

    def __init__(self, mission: Mission, thrust: float, drag: float, tick: float) -> None:
        self._world, self._tick = mission.world, tick
        self.state = mission.ships(1, thrust, drag)[0]
        self.state["phase"] = FREE
        self._lit, self._ticks, self._staged_at = 0, 0, -math.inf
        self.log, self.printed = bytearray(self.state.tobytes()), list[str]()
        self.sas = True
        self.constant = Structure(e=math.e, atmtokpa=ATMOSPHERE_PA / 1000)
        self.body = Structure(radius=mission.body.radius, mu=mission.body.gm)
        self.ship = Structure(control=Structure(pilotmainthrottle=0.5), status="PRELAUNCH")
        self._read_instruments()

    def _read_instruments(self) -> None:
        state, world = self.state, self._world
        self.altitude, up, east = (float(state[key]) for key in ("altitude", "up", "east"))
        self.verticalspeed = up
        self.groundspeed = abs(east - float(world["spin"]) * (self.body.radius + self.altitude))
        self.periapsis, self.apoapsis = apsides(world, self.altitude, up, east)
        self.velocity = Structure(
            orbit=Structure(mag=math.hypot(up, east)),
            surface=Structure(mag=math.hypot(up, self.groundspeed)),
        )
        self._burning = self._lit == state["stage"] + 1 and state["phase"] != NO_FUEL
        self.ship.mass, self.ship.q = float(state["mass"]) / 1000, float(state["q"]) / ATMOSPHERE_PA
        self.ship.availablethrust = float(state["push"]) * self.ship.mass if self._burning else 0.0
        self.stage = Structure(ready=(self._ticks - self._staged_at) * self._tick > STAGING_SECONDS)

    def heading(self, compass: float, pitch: float) -> float:
        if compass != 90:
            raise ScriptError("the simulator flies only due east")
        return math.radians(pitch)

    def on_print(self, text: str) -> None:
        self.printed.append(text)

    def on_stage(self) -> None:
        if not self.stage.ready or self._burning or self._lit == self._world["stages"]:
            raise ScriptError("staged before STAGE:READY, with fuel left, or with no stage left")
        self._lit, self._staged_at = self._lit + 1, self._ticks

    def on_wait(self, controls: dict[str, Any]) -> None:
        """A tick: the ship turns towards its steering as fast as it can, and burns if it is lit."""
        state, most = self.state, float(self._world["max_turn"])
        self._ticks += 1
        throttle = controls.get("throttle", self.ship.control.pilotmainthrottle)
        least = int(self._world["solid"][state["stage"]])
        state["throttle"] = min(max(throttle, least), 1) if self._burning else 0
        seconds = self._seconds()
        wanted = (controls.get("steering", state["pitch"]) - state["pitch"]) / seconds
        state["turn"] = 0 if self.sas else min(max(wanted, -most), most)
        if state["time"] or state["throttle"]:  # until then, the pad holds it
            move(self._world, state, seconds)
            self.log += self.state.tobytes()
        if self._ticks > MAX_TICKS:
            raise ScriptError(f"the script is still running after {MAX_TICKS:,} ticks")
        self._read_instruments()
        if state["phase"] == FREE and self.altitude > self._world["influence"]:
            state["phase"] = ESCAPED
        if state["phase"] in (CRASHED, ESCAPED):
            self.log[-SHIP.itemsize :] = state.tobytes()
            raise _Ended

    def _seconds(self) -> float:
        """A tick, or while the ship coasts up in a vacuum, up to half of the wait for its burn."""
        state, world = self.state, self._world
        if state["throttle"] or state["density"] or state["up"] <= 0 or not self._burning:
            return self._tick
        ahead = state.copy()
        ahead["phase"] = COAST
        move(world, ahead, 2 * coast_seconds(world, self.altitude))
        return max((ahead["time"] - state["time"]) / 2, self._tick)


def rehearse(
    script: str, mission: Mission, *, thrust: float = 1.0, drag: float = 1.0, tick: float = 0.1
) -> Flight:
    """Fly `script` with thrust and drag multiplied as given. Its loops run once a `tick` (seconds).

    The script alone holds the limits and ends the burns. The terrain rule is not judged.
    """
    vessel = Vessel(mission, thrust, drag, tick)
    with suppress(_Ended):
        Interpreter(script, vessel).run()
    log = np.frombuffer(vessel.log, SHIP)
    if vessel.periapsis >= mission.altitude and log[-1]["phase"] != ESCAPED:
        log[-1]["phase"] = ORBIT
    elif log[-1]["phase"] == FREE:
        raise ScriptError("the script ended with fuel left and no orbit")
    return Flight(mission, log)
