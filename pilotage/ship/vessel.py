"""The ship that is routed, from options or a small file."""

import os
from pathlib import Path

from pydantic import Field, field_validator

from pilotage_envs.errors import InputError
from pilotage_envs.settings import Settings
from pilotage_envs.ship.weather import HIGHEST_HELD_M
from pilotage_envs.yaml_files import read_mapping

TRAINED_KN = (8.0, 25.0)
"""The speeds that the bundled policy serves."""


class Particulars(Settings):
    speed_kn: float = Field(default=14.0, ge=1, le=60)
    """Service speed, in a calm."""
    wave_limit_m: float | None = Field(default=None, ge=1, le=16)
    """The highest significant wave height that the ship may meet."""
    name: str | int | None = None
    """For the file's reader: it is not used."""

    @field_validator("wave_limit_m")
    @classmethod
    def _within_the_scale(cls, limit_m: float | None) -> float | None:
        return limit_m and min(limit_m, HIGHEST_HELD_M)


def particulars(file: str | os.PathLike[str] | None, **options: float | None) -> Particulars:
    """Those of a YAML or JSON file, if there is one, overridden by the options that are given."""
    given = {key: value for key, value in options.items() if value is not None}
    filed = _read(Path(file)).model_dump() if file else {}
    return Particulars.parse(filed | given)


def _read(file: Path) -> Particulars:
    values = read_mapping(file)
    if not values:
        raise InputError(f"{file} should have lines such as `speed_kn: 14` and `wave_limit_m: 6`.")
    try:
        return Particulars.parse(values)
    except InputError as error:
        raise InputError(f"{file}: {error}") from error
