"""Quantities as people write them (`14km`, `215 kN`, `1.5 t`), turned into SI by Pint."""

import functools
import math
import re
from typing import Annotated, Any

from pydantic import BeforeValidator

# Pint would evaluate a whole expression and drop its commas, so it is given the unit alone.
_NAME = r"(?:[A-Za-zµ°]{1,20}(?:(?:\^|\*\*)-?[1-4]|[²³]|[2-4])?)"
_QUANTITY = re.compile(
    rf"([-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?)\s*({_NAME}(?:\s*[/*·]\s*{_NAME}){{0,3}})?"
)
_IN_ANY_CASE = {
    name.lower(): name for name in ("m", "km", "kg", "t", "tonnes", "kN", "kPa", "s", "m/s")
}


@functools.cache
def _registry() -> Any:
    import pint

    return pint.UnitRegistry()


def to_si(value: Any, unit: str, example: str, *, bare: bool = False) -> float:
    """`value` in the SI `unit`. A number with no unit is refused unless `bare` makes it SI."""
    text = str(value).strip()
    match = _QUANTITY.fullmatch(text) if len(text) < 100 else None
    if not match:
        commas = ", with a decimal point and no commas" if "," in text else ""
        raise ValueError(f"write a number and a unit, such as {example}{commas}")
    number, written = float(match[1]), match[2]
    if not math.isfinite(number):
        raise ValueError("the number is too large")
    if not written:
        if bare or number == 0:
            return number
        raise ValueError(f"add a unit, as in {example}")
    if written.lower() in ("ton", "tons", "mt"):  # to Pint, mt is a thousandth of a tonne
        raise ValueError("a ton has several sizes; write t for 1,000 kg")
    written = _IN_ANY_CASE.get(written.lower(), written)
    return number * _factor(re.sub(r"(?<=[a-z])(\d)", r"^\1", written), unit, example)


@functools.lru_cache(256)
def _factor(written: str, unit: str, example: str) -> float:
    import pint

    units = _registry()
    try:
        factor, root = units.get_root_units(units.parse_units(written))
    except pint.PintError, ArithmeticError, LookupError, ValueError:
        raise ValueError(f"{written} is not a unit; write it like {example}") from None
    si_factor, si_root = units.get_root_units(unit)
    if root != si_root:  # unlike dimensions, root units tell an angle from a plain ratio
        raise ValueError(f"{written} has the wrong dimension; write it like {example}")
    return float(factor / si_factor)


def _in(unit: str, example: str, *, bare: bool = False) -> BeforeValidator:
    return BeforeValidator(lambda value: to_si(value, unit, example, bare=bare))


# In a file, `thrust: 215` could be newtons or the game's kilonewtons, so it needs its unit.
Length = Annotated[float, _in("m", "14 km")]
Mass = Annotated[float, _in("kg", "1.5 t")]
Force = Annotated[float, _in("N", "215 kN")]
Speed = Annotated[float, _in("m/s", "3000 m/s")]
Area = Annotated[float, _in("m^2", "1.2 m^2")]
Pressure = Annotated[float, _in("Pa", "40 kPa")]
Duration = Annotated[float, _in("s", "6 h")]
Angle = Annotated[float, _in("rad", "5 deg")]
TurnRate = Annotated[float, _in("rad/s", "10 deg/s")]
GravityParameter = Annotated[float, _in("m^3/s^2", "6.5e10 m^3/s^2")]
MolarMass = Annotated[float, _in("kg/mol", "29 g/mol")]
Impulse = Annotated[float, _in("s", "320 s", bare=True)]
Altitude = Annotated[float, _in("m", "14km", bare=True)]
