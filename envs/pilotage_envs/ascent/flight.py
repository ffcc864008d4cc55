"""One flight from the pad, recorded move by move, and where its Δv went."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from pilotage_envs.ascent.guidance import steer
from pilotage_envs.ascent.mission import Mission
from pilotage_envs.ascent.orbit import Record, apsides, delta_v_left, delta_v_needed
from pilotage_envs.ascent.programme import Programme, fly_programmes, spline
from pilotage_envs.ascent.reward import reward
from pilotage_envs.ascent.state import (
    BROKE_UP,
    CLIMB,
    CRASHED,
    ESCAPED,
    MAX_MOVES,
    NO_FUEL,
    ORBIT,
    SHIP,
    THICK_AIR_PA,
    TOO_LONG,
)
from pilotage_envs.batch import Array

FAILURES = {
    ORBIT: "passes below the terrain line",
    CRASHED: "hits the ground",
    NO_FUEL: "runs out of fuel about {short:,.0f} m/s short",
    BROKE_UP: "exceeds its limit on dynamic pressure or angle of attack",
    ESCAPED: "leaves the sphere of influence",
    TOO_LONG: "has too little thrust to finish in the time allowed",
}


@dataclass(frozen=True)
class Flight:
    mission: Mission
    log: Array
    """`SHIP` records: on the pad, then after each move. A row's throttle is that move's."""

    @property
    def reward(self) -> float:
        return reward(self.mission.world, self.log[-1])

    @property
    def failure(self) -> str | None:
        """What went wrong, if it did not reach orbit within the rules."""
        short = delta_v_needed(self.mission.world, self.log[-1])
        return None if self.reward else FAILURES[self.log[-1]["phase"]].format(short=short)

    @property
    def delta_v_left(self) -> float:
        return delta_v_left(self.mission.world, self.log[-1])

    @property
    def delta_v_used(self) -> float:
        return self.mission.delta_v - self.delta_v_left

    @property
    def cost(self) -> float | None:
        """The Δv used, unless the flight failed."""
        return self.delta_v_used if self.reward else None

    @property
    def apsides(self) -> tuple[float, float]:
        end = self.log[-1]
        return apsides(self.mission.world, end["altitude"], end["up"], end["east"])

    @property
    def climb(self) -> Array:
        """The rows up to the end of the climb."""
        return self.log[: np.count_nonzero(self.log["phase"] == CLIMB) + 1]

    @property
    def ground_speed(self) -> Array:
        body = self.mission.body
        return self.log["east"] - body.spin * (body.radius + self.log["altitude"])

    @property
    def airspeed(self) -> Array:
        return np.hypot(self.log["up"], self.ground_speed)

    @property
    def airflow(self) -> Array:
        """The pitch of the path over the ground. On the pad, that of the first move."""
        path = np.arctan2(self.log["up"], self.ground_speed)
        path[0] = path[1]
        return path

    @property
    def throttle(self) -> Array:
        """The share of each engine's own thrust, where the log has that of the limited thrust."""
        own = np.array([stage.thrust for stage in self.mission.rocket.stages])[self.log["stage"]]
        return self.log["throttle"] * self.mission.world["thrust"][self.log["stage"]] / own

    @property
    def peak_attack(self) -> float:
        """The largest angle of attack in thick air."""
        attack = np.abs(self.log["pitch"] - self.airflow)
        return float(attack[self.log["q"] >= THICK_AIR_PA].max(initial=0))

    def losses(self) -> dict[str, float]:
        """The Δv used, less the final speed over the ground, split by cause.

        `pressure` is the thrust that the air takes from the engines.
        """
        log, world = self.log, self.mission.world
        spent = -np.diff([delta_v_left(world, ship) for ship in log])
        r = world["radius"] + log["altitude"]
        pull = (world["gm"] / r**2 - world["spin"] ** 2 * r) * np.sin(self.airflow)
        delivered = (
            log["push"] * log["mass"] / (world["thrust"][log["stage"]] * log["thrust_scale"])
        )
        # Within moves too: one can be a whole burn, in which the path over the ground turns round.
        shares = (np.arange(256)[:, None] + 0.5) / 256
        share, pitch, up, east = (
            ends[:-1] + shares * np.diff(ends)
            for ends in (delivered, log["pitch"], log["up"], self.ground_speed)
        )
        askew = (share * (1 - np.cos(pitch - np.arctan2(up, east)))).mean(axis=0)
        return {
            "gravity": float(np.trapezoid(pull, log["time"])),
            "drag": float(np.trapezoid(log["drag"] * self.airspeed, log["time"])),
            "steering": float(spent @ askew),
            "pressure": max(0.0, round(float(spent @ (2 - delivered[1:] - delivered[:-1]) / 2), 6)),
        }


def _record(mission: Mission, thrust: float, fly: Callable[[Array, Array], None]) -> Flight:
    ships, log = mission.ships(1, thrust), np.zeros(MAX_MOVES + 1, SHIP)
    log[0] = ships[0]
    fly(ships, log)
    if mission.flat:
        log[0]["pitch"] = log[1]["pitch"]
    return Flight(mission, log[: ships[0]["moves"] + 1].copy())


def fly_programme(mission: Mission, programme: Programme, thrust: float = 1.0) -> Flight:
    rates, cubics = np.array([programme.rate], float), spline(np.array([programme.knots], float))
    return _record(
        mission,
        thrust,
        lambda ships, log: fly_programmes(mission.world, ships, rates, cubics, np.empty(1), log),
    )


def fly_pilot(mission: Mission, pilot: Callable[[Record], float], thrust: float = 1.0) -> Flight:
    """Fly with a pilot that turns the ship's state into the pitch to reach next."""

    def fly(ships: Array, log: Array) -> None:
        while ships[0]["phase"] == CLIMB:
            steer(mission.world, ships[0], float(pilot(ships[0])), log)

    return _record(mission, thrust, fly)
