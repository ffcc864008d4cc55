"""The wind, wave and current messages of a GRIB1 or GRIB2 file.

cfgrib's message stream writes no index file, and takes any mix of grids, levels and steps.
"""

import functools
import mmap
import re
import threading
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import numpy as np
from cfgrib.messages import MISSING_VAUE_INDICATOR, FileStream
from eccodes import GribInternalError, codes_get_float_array, codes_grib_multi_support_off

from pilotage_envs.batch import Array
from pilotage_envs.errors import InputError
from pilotage_envs.ship.layers import (
    MAX_POINTS,
    Grid,
    Layer,
    check_size,
    damaged,
    reversed_direction,
    unsupported,
)

# ecCodes' short names, then the WMO's numbers in GRIB1 and in GRIB2, for where it has no name.
_PARAMETERS: dict[str, tuple[Any, ...]] = {
    "wind_east": ("10u", "u", 33),
    "wind_north": ("10v", "v", 34),
    "wind_speed": ("10si", "ws", "wind", 32),
    "wind_from": ("10wdir", "wdir", "dwi", 31),
    "wave_height": ("swh", 100),
    "wave_from": ("mwd",),
    "peak_wave_from": ("dirpw", "mdps", 107),
    "current_east": ("ucurr", "uogrd", "ocu", "uoe", "sve", 49, (10, 1, 2)),
    "current_north": ("vcurr", "vogrd", "ocv", "von", "svn", 50, (10, 1, 3)),
    "current_speed": ("spc", 48),
    "current_from": ("dirc", 47),  # it is the set: where the water goes
}
_QUANTITY = {name: quantity for quantity, names in _PARAMETERS.items() for name in names}
_LOCAL_TABLES = 128
"""From this version on, a GRIB1 table is a centre's own."""
_SURFACES = ("surface", "meanSea", "oceanSurface")
_FAILURES = (GribInternalError, EOFError, KeyError, ValueError)
_NO_UNIT, _MEANS = 255, (0, 1)
_SECTIONS = re.compile(r"12?34567((2?3)?4567)*")
"""The orders that a GRIB2 message's sections may come in."""
_OPENING = threading.Lock()
"""ecCodes has one switch, for all threads, for messages of several fields."""


def grib_layers(file: Path) -> list[Layer]:
    _check_sections(file)
    stream = FileStream(str(file.absolute()), errors="raise")
    layers = []
    grids: dict[str, Grid] = {}
    try:
        for position, message in stream.items():
            if quantity := _quantity(message):
                section = message["md5GridSection"]
                grid = grids[section] = grids.get(section) or _grid(file, message)
                member = message.get("perturbationNumber") or 0
                hours = _hour(message, "validity"), _hour(message, "data")
                read = functools.partial(_values, stream, position)
                if quantity == "current_from":
                    read = functools.partial(reversed_direction, read)
                depth = message["level"] if message["typeOfLevel"] == "depthBelowSea" else 0
                layers.append((depth, Layer(quantity, *hours, grid, read, member=member)))
    except InputError:
        raise
    except _FAILURES as error:
        raise damaged(file) from error
    finally:
        codes_grib_multi_support_off()  # cfgrib leaves it on if its stream is abandoned
    return [layer for _, layer in sorted(layers, key=lambda pair: -pair[0])]  # the last counts


def _check_sections(file: Path) -> None:
    """ecCodes trusts the lengths in a GRIB2 message, and a wrong one ends the process."""
    with file.open("rb") as stream, mmap.mmap(stream.fileno(), 0, access=mmap.ACCESS_READ) as data:
        at = 0
        while (start := data.find(b"GRIB", at)) >= 0:
            at = start + 4
            if data[start + 7 : start + 8] != b"\2":
                continue
            end = min(start + int.from_bytes(data[start + 8 : start + 16]), len(data)) - 4
            at, order = start + 16, ""
            while at < end and (length := int.from_bytes(data[at : at + 4])) >= 5:
                at, order = at + length, order + str(data[at + 4])
            if at != end or not _SECTIONS.fullmatch(order):
                raise damaged(file)


def _quantity(message: Any) -> str | None:
    """What the message holds, if that is of use and at the sea's surface or 10 m above it."""
    kind = message.get("typeOfLevel")
    near_surface = (
        kind in _SURFACES
        or (kind in ("heightAboveGround", "heightAboveSea") and message["level"] in (0, 10))
        or (kind == "depthBelowSea" and message["level"] <= 2)
    )
    return (
        _QUANTITY.get(_parameter(message)) if near_surface and not _is_statistic(message) else None
    )


def _is_statistic(message: Any) -> bool:
    """An ensemble's spread, probability or percentile has the name of the field that it is of."""
    return (
        message.get("derivedForecast:int") not in (None, *_MEANS)
        or any(message.get(key) is not None for key in ("probabilityType", "percentileValue"))
        or message.get("marsType") in ("es", "ep")
    )


def _parameter(message: Any) -> Any:
    if (name := message["shortName"].lower()) != "unknown":
        return name
    if message["edition"] == 1:
        return message["table2Version"] < _LOCAL_TABLES and message["indicatorOfParameter:int"]
    keys = ("discipline", "parameterCategory", "parameterNumber")
    return tuple(message[f"{key}:int"] for key in keys)


def _hour(message: Any, key: str) -> float:
    if message.get("indicatorOfUnitOfTimeRange") == _NO_UNIT:
        raise ValueError("ecCodes would never return")
    stamp = f"{message[f'{key}Date']:08d}{message[f'{key}Time']:04d}"
    return datetime.strptime(stamp, "%Y%m%d%H%M").replace(tzinfo=UTC).timestamp() / 3600


def _grid(file: Path, message: Any) -> Grid:
    kind = message["gridType"]
    if kind not in ("regular_ll", "regular_gg"):
        raise unsupported(file, f"a {kind} grid")
    if message.get("alternativeRowScanning"):
        raise unsupported(file, "rows that run in alternate directions")
    check_size(file, message["Ni"] * message["Nj"])
    lat, lon = (
        [message[f"{axis}Of{end}GridPointInDegrees"] for end in ("First", "Last")]
        for axis in ("latitude", "longitude")
    )
    if (lat[1] > lat[0]) != bool(message["jScansPositively"]) and message["Nj"] > 1:
        raise unsupported(file, "corners that contradict the order of its rows")
    rows = np.linspace(lat[0], lat[1], message["Nj"])
    if kind == "regular_gg":
        rows = np.sort(message["distinctLatitudes"])[:: 1 if lat[1] > lat[0] else -1]
    sign = -1 if message["iScansNegatively"] else 1
    span = (sign * (lon[1] - lon[0])) % 360 or 360
    return Grid(file, rows, lon[0] + sign * np.linspace(0, span, message["Ni"]))


def _values(stream: FileStream, position: Any, rows: Array, columns: Array) -> Array:
    try:
        with _OPENING:
            message = stream[position]
        if max(message["numberOfValues"], message["numberOfPoints"]) > MAX_POINTS:
            raise ValueError("more values than its grid has")
        order = "F" if message["jPointsAreConsecutive"] else "C"
        flat = codes_get_float_array(message.codes_id, "values")
        field = flat.reshape((message["Nj"], message["Ni"]), order=order)
    except _FAILURES as error:
        raise damaged(Path(stream.path)) from error
    values = field[rows][:, columns]
    return np.where(values == MISSING_VAUE_INDICATOR, np.nan, values)
