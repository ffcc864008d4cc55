"""Planets and moons: the stock ones in `bodies.yaml`, and users' own in the same form."""

import functools
import itertools
from pathlib import Path
from typing import Annotated, Any, Self

import numpy as np
from pydantic import Field, model_validator

from pilotage_envs.ascent import units
from pilotage_envs.ascent.reader import names_a_file, read
from pilotage_envs.batch import Array
from pilotage_envs.errors import InputError
from pilotage_envs.settings import Settings, unknown
from pilotage_envs.yaml_files import read_mapping

GAS_CONSTANT = 8.31446261815324

Curve = Annotated[
    tuple[tuple[float, float, float, float], ...], Field(min_length=2, max_length=200)
]
"""The game's form: keys of altitude in metres, value, slope coming in and slope going out."""


def hermite(curve: Curve, altitudes: Array) -> Array:
    """A curve's values. Each segment is a cubic with its own two slopes, as in the game."""
    x, y, coming, going = np.array(curve).T
    i = np.clip(np.searchsorted(x, altitudes) - 1, 0, len(x) - 2)
    width = x[i + 1] - x[i]
    t = np.clip((altitudes - x[i]) / width, 0, 1)
    bend = width * t * (1 - t) * (going[i] * (1 - t) - coming[i + 1] * t)
    return y[i] + (y[i + 1] - y[i]) * t * t * (3 - 2 * t) + bend


class Atmosphere(Settings):
    depth: units.Length = Field(gt=0)
    molar_mass: units.MolarMass = Field(gt=0)
    adiabatic_index: float = Field(default=1.4, ge=1, le=2)
    pressure_kpa: Curve
    temperature_k: Curve

    @model_validator(mode="after")
    def _check_curves(self) -> Self:
        for name in ("pressure_kpa", "temperature_k"):
            curve = getattr(self, name)
            if any(a[0] >= b[0] for a, b in itertools.pairwise(curve)):
                raise ValueError(f"the altitudes of {name} must rise")
            if curve[0][0] > 0 or curve[-1][0] < self.depth * (1 - 1e-9):
                raise ValueError(f"{name} must run from 0 to the depth, in metres")
            if any(key[1] < 0 for key in curve):
                raise ValueError(f"{name} cannot be negative")
        if hermite(self.temperature_k, np.linspace(0, self.depth, 4097)).min() <= 0:
            raise ValueError("temperature_k must stay above zero")
        return self

    def at(self, altitudes: Array) -> tuple[Array, Array, Array]:
        """Pressure, density and the speed of sound."""
        pressure = 1000 * np.maximum(hermite(self.pressure_kpa, altitudes), 0)
        energy = GAS_CONSTANT * hermite(self.temperature_k, altitudes) / self.molar_mass
        return pressure, pressure / energy, np.sqrt(self.adiabatic_index * energy)


class Body(Settings):
    name: str = Field(max_length=60)
    radius: units.Length = Field(ge=10, le=1e13)
    gm: units.GravityParameter = Field(ge=1e-3, le=1e30)
    day: units.Duration | None = Field(default=None, gt=0)
    """The time of one turn, against the stars. Without it the body does not turn."""
    sphere_of_influence: units.Length | None = Field(default=None, gt=0)
    """From the centre."""
    peaks: units.Length = Field(default=0, ge=0)
    """An altitude that clears all terrain."""
    atmosphere: Atmosphere | None = None
    orbit: units.Length | None = Field(default=None, gt=0)
    """The default target altitude."""
    rocket: str | None = None
    """The rocket to fly by default: an example, or a file beside this body's."""

    @model_validator(mode="after")
    def _check_spin(self) -> Self:
        if self.day and self.day**2 <= (2 * np.pi) ** 2 * self.radius**3 / self.gm:
            raise ValueError("day is so short that the ground itself would be in orbit")
        return self

    @property
    def spin(self) -> float:
        return 2 * np.pi / self.day if self.day else 0.0

    @property
    def gravity(self) -> float:
        return self.gm / self.radius**2


@functools.cache
def _stock() -> dict[str, Any]:
    return read_mapping(Path(__file__).with_name("bodies.yaml"))


def body_names() -> list[str]:
    return list(_stock())


def load_body(body: Body | str | Path) -> Body:
    """A built-in body by name, in any case, or a YAML file."""
    if isinstance(body, Body):
        return body
    if isinstance(body, Path) or names_a_file(body):
        own = read(Path(body), Body)
        beside = own.rocket and names_a_file(own.rocket) and Path(body).parent / own.rocket
        return own.model_copy(update={"rocket": str(beside)}) if beside and beside.exists() else own
    for name, values in _stock().items():
        if name.lower() == body.strip().lower():
            return Body.parse({"name": name, **values})
    if body.strip().lower() in ("jool", "kerbol", "sun"):
        raise InputError(f"{body} has no surface to launch from.")
    raise unknown("body", body, body_names())
