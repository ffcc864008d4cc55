"""`Ascent-v0`: steer the climb from telemetry."""

import math
from typing import Any

from gymnasium.spaces import Box
from pydantic import Field

from pilotage_envs.ascent.dynamics import ground_speed
from pilotage_envs.ascent.guidance import airflow_pitch, steer, terrain_line
from pilotage_envs.ascent.mission import Mission, MissionSettings
from pilotage_envs.ascent.orbit import Record, apsides, delta_v_left, delta_v_needed
from pilotage_envs.ascent.programme import PITCH_RANGE
from pilotage_envs.ascent.reward import reward, terrain_penalty
from pilotage_envs.ascent.state import CLIMB, MAX_CLIMB_STEPS, NO_LOG, ORBIT
from pilotage_envs.batch import Array, Batch, Single, own_keywords
from pilotage_envs.jit import inlined, kernel

TELEMETRY = (
    "time",  # steps so far ÷ STEPS_PER_UNIT
    "altitude",  # heights are shares of the way from the site to the target
    "apoapsis",
    "terrain_line",
    "clearance",  # height above the line ÷ time, in tenths of the bound
    "vertical_speed",  # in fifths of the bound
    "ground_speed",  # in bounds
    "pitch",  # radians
    "airflow_pitch",
    "weight_to_thrust",
    "dynamic_pressure",  # as a share of the limit
    "stage",  # as a share of their number
)
STEPS_PER_UNIT = 128
LIMIT = MAX_CLIMB_STEPS / STEPS_PER_UNIT
MIDDLE_PITCH, PITCH_REACH = sum(PITCH_RANGE) / 2, (PITCH_RANGE[1] - PITCH_RANGE[0]) / 2
REWARD_UNIT = 0.1
"""A reward of one is this share of the impulsive bound."""


class AscentSettings(MissionSettings):
    POLICY_KEYS = (*MissionSettings.model_fields, "thrust_spread")

    thrust_spread: float = Field(default=0.1, ge=0, le=0.5)
    """Each episode's thrust differs from the rocket's by up to this share."""


@kernel
def observe(world: Record, ship: Record, out: Array) -> None:
    rise, line = world.target - world.site, terrain_line(world, ship.downrange)
    telemetry = (
        ship.steps / STEPS_PER_UNIT,
        (ship.altitude - world.site) / rise,
        (apsides(world, ship.altitude, ship.up, ship.east)[1] - world.site) / rise,
        (line - world.site) / rise,
        10 * (ship.altitude - line) / (max(ship.time, world.interval) * world.bound),
        5 * ship.up / world.bound,
        ground_speed(world, ship.altitude, ship.east) / world.bound,
        ship.pitch,
        airflow_pitch(world, ship) if ship.steps else math.pi / 2,
        world.gm / (world.radius + ship.altitude) ** 2 / max(ship.push, 1e-9),
        ship.q / world.max_q,
        ship.stage / world.stages,
    )
    for i in range(len(telemetry)):
        out[i] = min(max(telemetry[i], -LIMIT), LIMIT)


@inlined
def _to_spare(world: Record, ship: Record) -> float:
    needed = 0.0 if ship.phase == ORBIT else delta_v_needed(world, ship)
    return delta_v_left(world, ship) - needed


@kernel
def _step(
    world: Record,
    ships: Array,
    actions: Array,
    live: Array,
    log: Array,
    observations: Array,
    terms: Array,
    terminated: Array,
    success: Array,
) -> None:
    unit = REWARD_UNIT * world.bound
    for i in range(len(ships)):
        if not live[i]:
            continue
        ship = ships[i]
        spare, penalty = _to_spare(world, ship), terrain_penalty(world, ship)
        steer(world, ship, MIDDLE_PITCH + PITCH_REACH * actions[i, 0], log)
        terms[0, i] = (_to_spare(world, ship) - spare) / unit
        terms[1, i] = (penalty - terrain_penalty(world, ship)) / unit
        if ship.phase > ORBIT:
            terms[2, i] = -1 - 2 * min(delta_v_needed(world, ship), world.bound) / unit
        terminated[i] = ship.phase != CLIMB
        success[i] = reward(world, ship) > 0
        observe(world, ship, observations[i])


class AscentBatch(Batch):
    """Rockets on their way to orbit. The keywords are `AscentSettings`.

    Observation: the `TELEMETRY`, in units that mean the same on every body.
    Action: the pitch to reach by the end of the step, from −1 (30° down) to 1 (straight up). The
        autopilot holds it to the rocket's limits.
    Reward: `delta_v` is the change in Δv left less Δv still needed, so a flight to orbit sums to
        the bound less the Δv used. `terrain` charges for breaking the terrain rule, and `failure`
        for not reaching orbit. All are in tenths of the bound.
    Start: on the pad, pointing up.
    End: the step in which the apoapsis reaches the target also coasts and circularises. A crash,
        a break-up or an empty rocket ends it too. A climb is about 100 steps.
    """

    REWARD_TERMS = ("delta_v", "terrain", "failure")

    def __init__(self, num_envs: int = 1, **settings: Any) -> None:
        self.settings = AscentSettings.parse(own_keywords(settings))
        self.mission = Mission(self.settings)
        super().__init__(num_envs, Box(-LIMIT, LIMIT, (len(TELEMETRY),)), Box(-1, 1, (1,)))
        self.ships = self.mission.ships(num_envs)

    def _start(self, which: Array, options: dict[str, Any] | None) -> None:
        spread, world = self.settings.thrust_spread, self.mission.world
        thrust = self.np_random.uniform(1 - spread, 1 + spread, len(which))
        self.ships[which] = self.mission.ships(len(which), thrust)
        for i in which:
            observe(world, self.ships[i], self.observations[i])

    def _advance(self, actions: Array, live: Array) -> None:
        buffers = (self.observations, self.terms, self.terminated, self.success)
        _step(self.mission.world, self.ships, actions, live, NO_LOG, *buffers)


class AscentEnv(Single):
    """One rocket. See `AscentBatch`."""

    BATCH = AscentBatch
