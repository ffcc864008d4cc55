"""Rockets: stages that burn one after another, and what the airframe can stand."""

import math
from pathlib import Path
from typing import Self

import numpy as np
from pydantic import Field, model_validator

from pilotage_envs.ascent import units
from pilotage_envs.ascent.reader import names_a_file, read
from pilotage_envs.ascent.state import MAX_STAGES
from pilotage_envs.batch import Array
from pilotage_envs.settings import Settings, unknown

EXAMPLES = Path(__file__).with_name("examples")
STANDARD_GRAVITY = 9.80665
ATMOSPHERE_PA = 101_325.0

# A model-made curve of the usual shape for a slender rocket: it peaks just past Mach 1.
DRAG_CURVE = ((0.0, 0.25), (0.8, 0.28), (1.15, 0.55), (2.0, 0.42), (3.0, 0.32), (5.0, 0.26))


class Stage(Settings):
    dry_mass: units.Mass = Field(ge=1e-3, le=1e9)
    """This stage alone, empty."""
    fuel_mass: units.Mass = Field(ge=1e-3, le=1e9)
    thrust: units.Force = Field(ge=1e-3, le=1e11)
    """In vacuum."""
    isp: units.Impulse | None = Field(default=None, ge=1, le=1e5)
    """In vacuum."""
    exhaust_speed: units.Speed | None = Field(default=None, ge=10, le=1e12)
    """In place of `isp`."""
    isp_sea_level: units.Impulse | None = Field(default=None, gt=0)
    """At one atmosphere. Needed where there is air."""
    drag_area: units.Area | None = Field(default=None, ge=0, le=1e4)
    """The whole ship's cross-section while this stage burns. Needed where there is air."""
    solid: bool = False
    """Whether it burns at full thrust until it is empty, as a solid booster does."""

    @model_validator(mode="after")
    def _check_engine(self) -> Self:
        if (self.isp is None) == (self.exhaust_speed is None):
            raise ValueError("give either isp or exhaust_speed")
        if self.lapse < -1e-15:
            raise ValueError("isp_sea_level cannot exceed the isp in vacuum")
        return self

    @property
    def exhaust(self) -> float:
        return self.exhaust_speed or STANDARD_GRAVITY * (self.isp or 0)

    @property
    def lapse(self) -> float:
        """The share of thrust lost to each pascal outside."""
        if self.isp_sea_level is None:
            return 0.0
        return (1 - STANDARD_GRAVITY * self.isp_sea_level / self.exhaust) / ATMOSPHERE_PA


class Rocket(Settings):
    name: str = Field(default="rocket", max_length=60)
    payload: units.Mass = Field(default=0, ge=0, le=1e9)
    stages: tuple[Stage, ...] = Field(min_length=1, max_length=MAX_STAGES)
    """In the order that they burn."""
    max_dynamic_pressure: units.Pressure = Field(default=40_000, ge=100)
    max_angle_of_attack: units.Angle = Field(default=math.radians(5), ge=math.radians(0.5))
    max_turn_rate: units.TurnRate = Field(default=math.radians(10), gt=0)
    drag_curve: tuple[tuple[float, float], ...] = Field(
        default=DRAG_CURVE, min_length=1, max_length=100
    )
    """Pairs of Mach number and drag coefficient, joined by straight lines."""

    @model_validator(mode="after")
    def _check_drag(self) -> Self:
        mach, coefficient = np.array(self.drag_curve).T
        if (np.diff(mach) <= 0).any() or coefficient.min() < 0 or coefficient.max() > 10:
            raise ValueError("drag_curve needs rising Mach numbers and coefficients from 0 to 10")
        return self

    @model_validator(mode="after")
    def _check_last_stage(self) -> Self:
        if self.stages[-1].solid:
            raise ValueError("the last stage cannot be solid, as it must stop in orbit")
        return self

    def masses(self) -> tuple[Array, Array]:
        """The whole ship's mass at each stage's ignition, and at its burnout."""
        fuel, dry = np.array([(stage.fuel_mass, stage.dry_mass) for stage in self.stages]).T
        wet = self.payload + np.cumsum((fuel + dry)[::-1])[::-1]
        return wet, wet - fuel

    def delta_vs(self) -> Array:
        """Each stage's Δv in vacuum."""
        wet, dry = self.masses()
        return np.array([stage.exhaust for stage in self.stages]) * np.log(wet / dry)


def example_names() -> list[str]:
    return sorted(path.stem for path in EXAMPLES.glob("*.yaml"))


def load_rocket(rocket: Rocket | str | Path) -> Rocket:
    """A YAML file, or an example by name."""
    if isinstance(rocket, Rocket):
        return rocket
    if isinstance(rocket, Path) or names_a_file(rocket):
        return read(Path(rocket), Rocket)
    if rocket.lower() not in example_names():
        raise unknown("example rocket", rocket, example_names())
    return read(EXAMPLES / f"{rocket.lower()}.yaml", Rocket)
