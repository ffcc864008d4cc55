"""A mission: a rocket, a body and a target, checked and laid out for the kernels."""

import math
from pathlib import Path
from typing import Any

import numpy as np
from pydantic import Field, field_validator

from pilotage_envs.ascent import units
from pilotage_envs.ascent.bodies import Body, load_body
from pilotage_envs.ascent.dynamics import sense
from pilotage_envs.ascent.orbit import burn_time, transfer
from pilotage_envs.ascent.reader import names_a_file
from pilotage_envs.ascent.rockets import Rocket, load_rocket
from pilotage_envs.ascent.state import AIR_CELLS, CLIMB, MACH_CELLS, SHIP, TOP_MACH, WORLD
from pilotage_envs.batch import Array
from pilotage_envs.errors import InputError, NoAnswerError
from pilotage_envs.settings import WorldSettings

AIM_MARGIN = 2e-4
"""Guidance aims above the target by this share of the orbit's radius."""
MAX_RADII = 1000
"""The highest target, in radii of the body."""


class MissionSettings(WorldSettings):
    body: str | Path = "Mun"
    """A stock body, `toy`, or a YAML file."""
    altitude: units.Altitude | None = Field(default=None, gt=0)
    """The periapsis to reach, such as 14km. By default, the body's usual low orbit."""
    rocket: str | Path | None = None
    """A YAML file or an example's name. By default, the body's example."""
    launch_altitude: units.Altitude = Field(default=0, ge=0)
    """The launch site's height above sea level."""
    slope_deg: float = Field(default=10, gt=0, le=60)
    """The terrain rule: stay above a line that rises this steeply from the site to the peaks."""
    flat: bool = False
    """Drop the terrain rule and the limit on turn rate."""

    @field_validator("body", "rocket")
    @classmethod
    def _files_are_paths(cls, value: Any) -> Any:
        return Path(value) if isinstance(value, str) and names_a_file(value) else value


def _km(metres: float) -> str:
    return f"{metres / 1000:,.6g} km" if metres >= 1000 else f"{metres:.6g} m"


class Mission:
    """Raises `InputError` for a target that is no orbit, `NoAnswerError` for a hopeless rocket.

    Attributes:
        world: a `WORLD` record.
        delta_v: what the rocket has on the pad, in vacuum.
        thrust_limit: newtons, to which any stronger stage is throttled.
    """

    def __init__(
        self,
        settings: MissionSettings,
        body: Body | None = None,
        rocket: Rocket | None = None,
        thrust_limit: float | None = None,
    ) -> None:
        self.settings, self.flat, self.thrust_limit = settings, settings.flat, thrust_limit
        self.body = body = body or load_body(settings.body)
        altitude, chosen = settings.altitude or body.orbit, rocket or settings.rocket or body.rocket
        if altitude is None or chosen is None:
            missing = "altitude" if altitude is None else "rocket"
            raise InputError(f"{body.name} has no default {missing}. Give one with --{missing}.")
        self.altitude, self.rocket = altitude, load_rocket(chosen)
        self.delta_v = float(self.rocket.delta_vs().sum())
        self._records = np.zeros(1, WORLD)
        self._lay_out_body()
        self._check_target()
        self._lay_out_rocket()
        self._check_rocket()
        self._choose_interval()
        self._on_pad = self._first_state()

    @classmethod
    def of(
        cls, body: Body | str | Path = "Mun", rocket: Rocket | str | Path | None = None, **rest: Any
    ) -> Mission:
        """From `MissionSettings` as keywords. A body or a rocket may also be an object."""
        loaded = None if rocket is None else load_rocket(rocket)
        return cls(MissionSettings.parse(rest), load_body(body), loaded)

    @property
    def world(self) -> Any:
        return self._records[0]

    def bound(self, apoapsis: float | None = None) -> float:
        """The least Δv with instant burns and no air: a Hohmann transfer from the launch site.

        Beyond about five radii an ellipse is cheaper than the circle inside it, so a flight that
        ended with a higher `apoapsis` is held to whichever bound is lower.
        """
        body, start = self.body, self.body.radius + self.settings.launch_altitude
        low = body.radius + self.altitude
        highs = (low, max(low, body.radius + (apoapsis or 0)))
        return min(sum(transfer(body.gm, start, low, high)) for high in highs) - body.spin * start

    def ships(self, count: int = 1, thrust: Any = 1.0, drag: Any = 1.0) -> Array:
        """`SHIP` records on the pad, with their thrust and drag multiplied as given."""
        ships = self._on_pad.repeat(count)
        ships["thrust_scale"], ships["drag_scale"] = thrust, drag
        ships["push"] *= thrust
        return ships

    def _first_state(self) -> Array:
        world, ships = self.world, np.zeros(1, SHIP)
        ship = ships[0]
        ship["altitude"], ship["mass"] = world["site"], world["wet"][0]
        ship["east"] = world["spin"] * (world["radius"] + world["site"])
        ship["pitch"], ship["phase"], ship["intrusion"] = math.pi / 2, CLIMB, -world["bound"]
        ship["thrust_scale"] = ship["drag_scale"] = 1
        sense(world, ship)
        return ships

    def _lay_out_body(self) -> None:
        world, body, site = self.world, self.body, self.settings.launch_altitude
        world["gm"], world["radius"], world["spin"] = body.gm, body.radius, body.spin
        world["influence"] = (body.sphere_of_influence or math.inf) - body.radius
        world["site"] = world["ground"] = site
        world["peaks"] = site if self.flat else max(site, body.peaks)
        world["slope"] = math.tan(math.radians(self.settings.slope_deg))
        orbit = body.radius + self.altitude
        world["target"], world["aim"] = self.altitude, self.altitude + AIM_MARGIN * orbit
        if air := body.atmosphere:
            world["air_top"] = air.depth
            pressure, density, sound = air.at(np.linspace(0, air.depth, AIR_CELLS + 1))
            world["pressure"], world["density"], world["slowness"] = pressure, density, 1 / sound

    def _check_target(self) -> None:
        world, name, target = self.world, self.body.name, f"A target of {_km(self.altitude)}"
        for floor, problem in (
            (world["air_top"], f"inside {name}'s atmosphere. Aim above {_km(world['air_top'])}"),
            (world["site"] * (1 + 1e-9), f"not above the launch site, at {_km(world['site'])}"),
            (world["peaks"], f"below {name}'s peaks. Aim above {_km(world['peaks'])}"),
        ):
            if self.altitude < floor:
                raise InputError(f"{target} is {problem}.")
        if world["aim"] >= world["influence"]:
            top = _km(world["influence"] - AIM_MARGIN * (world["radius"] + world["influence"]))
            raise InputError(f"{target} is beyond {name}'s sphere of influence. Aim below {top}.")
        if self.altitude > MAX_RADII * self.body.radius:
            raise InputError(
                f"{target} is beyond the limit of {MAX_RADII:,} times {name}'s radius."
            )

    def _lay_out_rocket(self) -> None:
        world, rocket, stages = self.world, self.rocket, self.rocket.stages
        count = world["stages"] = len(stages)
        world["wet"][:count], world["dry"][:count] = rocket.masses()
        world["later"][:count] = self.delta_v - np.cumsum(rocket.delta_vs())
        for key in ("thrust", "exhaust", "lapse", "solid"):
            world[key][:count] = [getattr(stage, key) for stage in stages]
        world["thrust"] = world["thrust"].clip(max=self.thrust_limit)
        world["area"][:count] = [stage.drag_area or 0 for stage in stages]
        mach = np.linspace(0, TOP_MACH, MACH_CELLS + 1)
        world["drag_curve"] = np.interp(mach, *np.array(rocket.drag_curve).T)
        world["max_q"], world["max_attack"] = (
            rocket.max_dynamic_pressure,
            rocket.max_angle_of_attack,
        )
        world["max_turn"] = math.inf if self.flat else rocket.max_turn_rate
        world["bound"] = self.bound()

    def _check_rocket(self) -> None:
        world, rocket, body = self.world, self.rocket, self.body
        pressure = 0.0
        if body.atmosphere:
            pressure = body.atmosphere.at(np.array([world["site"]]))[0][0]
            for number, stage in enumerate(rocket.stages, 1):
                for key in ("isp_sea_level", "drag_area"):
                    if getattr(stage, key) is None:
                        raise InputError(
                            f"{rocket.name}: stage {number} needs {key}, as {body.name} has air."
                        )
        r = body.radius + world["site"]
        thrust = world["thrust"][0] * max(0, 1 - world["lapse"][0] * pressure)
        weight = world["wet"][0] * (body.gm / r**2 - body.spin**2 * r)
        if thrust <= weight:
            raise NoAnswerError(
                f"{rocket.name} cannot lift off from {body.name}: its thrust there is"
                f" {thrust / 1000:,.4g} kN and its weight {weight / 1000:,.4g} kN."
            )
        if self.delta_v < world["bound"]:
            raise NoAnswerError(
                f"{rocket.name} cannot reach {_km(self.altitude)} above {body.name}: it has"
                f" {self.delta_v:,.0f} m/s of Δv, and even a perfect launch takes"
                f" {world['bound']:,.0f}."
            )

    def _choose_interval(self) -> None:
        """About a hundred commands to a climb, and fewer only where the first stage is brisk."""
        world = self.world
        mass, bound = world["wet"][0], world["bound"]
        self.burn_seconds: float = burn_time(world, 0, mass, bound)
        world["interval"] = min(self.burn_seconds, 2 * bound * mass / world["thrust"][0]) / 100
        world["settle"] = 0.02 * math.sqrt((world["radius"] + world["aim"]) ** 3 / world["gm"])
