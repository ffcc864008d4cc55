"""The wind, wave and current variables of a NetCDF file."""

import functools
import re
import warnings
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import numpy as np
import xarray

from pilotage_envs.errors import InputError
from pilotage_envs.ship.layers import (
    MAX_FRAMES,
    Grid,
    Layer,
    check_size,
    damaged,
    reversed_direction,
    unsupported,
)
from pilotage_envs.ship.netcdf_fields import FAILURES, Fields

# Variable names in lower case, then CF standard names. The first that a file has is used.
_NAMES = {
    "wind_east": "u10 10u u10m uas ugrd10m ugrd_10maboveground"
    " u-component_of_wind_height_above_ground ugrdsfc ugrd_surface"
    " u-component_of_wind_surface eastward_wind",
    "wind_north": "v10 10v v10m vas vgrd10m vgrd_10maboveground"
    " v-component_of_wind_height_above_ground vgrdsfc vgrd_surface"
    " v-component_of_wind_surface northward_wind",
    "wind_speed": "si10 wind_speed",
    "wind_from": "wdir10 wind_from_direction wind_to_direction",
    "wave_height": "swh vhm0 hs htsgwsfc htsgw_surface"
    " significant_height_of_combined_wind_waves_and_swell_surface"
    " sea_surface_wave_significant_height",
    "wave_from": "mwd vmdr sea_surface_wave_from_direction sea_surface_wave_to_direction",
    "peak_wave_from": "dirpw dirpwsfc dirpw_surface primary_wave_direction_surface",
    "current_east": "utotal uo water_u eastward_sea_water_velocity"
    " surface_eastward_sea_water_velocity",
    "current_north": "vtotal vo water_v northward_sea_water_velocity"
    " surface_northward_sea_water_velocity",
    "current_speed": "sea_water_speed",
    "current_from": "sea_water_velocity_to_direction sea_water_velocity_from_direction",
}
_SOMETHING_ELSE = re.compile("vorticity|swell_wave|wind_wave")
"""Standard names that overrule a variable's own: ERA5 calls vorticity `vo`."""
_ALOFT = re.compile(r"[uv]a?(?!10(?!\d))\d\d", re.IGNORECASE)
_LEVEL = re.compile("height|depth|altitude", re.IGNORECASE)
# Each spelling of a unit, in lower case and without punctuation, and its size in m, m/s or degrees.
_UNITS = {
    "speed": {
        r"(m|met(er|re)s?)(per)?(s|sec|second)1?": 1.0,
        r"(cm|centimet(er|re)s?)(per)?(s|sec|second)1?": 0.01,
        r"k(n|ts?|nots?)": 1852 / 3600,
        r"km(per)?(h|hr|hour)1?": 1 / 3.6,
        "mph": 0.44704,
    },
    "height": {r"m|met(er|re)s?": 1.0, "cm": 0.01, "ft|feet": 0.3048},
    "from": {r"deg(rees?)?(true)?": 1.0, r"rad(ians?)?": 180 / np.pi},
}
_PERIODS = ("step", "forecast_period", "leadtime")


def netcdf_layers(file: Path) -> list[Layer]:
    """The file is left closed. Reading a layer opens it again."""
    with ExitStack() as stack:
        try:
            store = stack.enter_context(xarray.backends.NetCDF4DataStore.open(str(file.absolute())))
            dataset = _decoded(store)
        except FAILURES as error:
            raise InputError(
                f"{file} cannot be read as NetCDF: it is damaged, or its times are not CF times."
            ) from error
        _check_length(file, dataset)
        layers: list[Layer] = []
        try:
            for quantity, names in _NAMES.items():
                found = (_at_surface(quantity, one) for one in _named(dataset, names.split()))
                variable = next((one for one in found if one is not None), None)
                if variable is not None:
                    layers += _layers(file, quantity, variable, store.close)
        except InputError:
            raise
        except FAILURES as error:
            raise InputError(
                f"{file} is damaged, or has coordinates that are not numbers."
            ) from error
    return layers


def _decoded(store: Any) -> Any:
    """HYCOM's `tau` is left out: it counts "hours since analysis", which is no date."""
    with warnings.catch_warnings(action="ignore"):  # about variables that are not used
        dataset = xarray.open_dataset(
            store, engine="store", cache=False, decode_timedelta=False, drop_variables="tau"
        )
        if periods := [name for name in _PERIODS if name in dataset.variables]:
            decoded = xarray.decode_cf(dataset[periods], decode_timedelta=True)
            dataset = dataset.assign_coords({name: decoded[name].variable for name in periods})
    return dataset


def _check_length(file: Path, dataset: Any) -> None:
    """The library reads zeros, a calm, past the end of a classic file that was cut short."""
    with file.open("rb") as stream:
        classic = stream.read(3) == b"CDF"
    sizes = (one.size * one.encoding["dtype"].itemsize for one in dataset.variables.values())
    if classic and file.stat().st_size < sum(sizes):
        raise damaged(file)


def _named(dataset: Any, names: list[str]) -> Iterator[Any]:
    for name in names:
        for key, variable in dataset.data_vars.items():
            standard = str(variable.attrs.get("standard_name"))
            other = _SOMETHING_ELSE.search(standard)
            if name in (key.lower(), standard) and variable.size and not other:
                yield variable


def _at_surface(quantity: str, variable: Any) -> Any:
    """The variable 10 m above the sea or at its shallowest depth; None if it is only aloft."""
    if _ALOFT.match(variable.name) or variable.name.startswith("100"):
        return None
    placed = re.search("10|sfc|surface", variable.name.lower()) or any(
        map(_LEVEL.match, variable.dims)
    )
    for name, level in list(variable.coords.items()):
        # xarray gives a scalar coordinate to every variable, so it may be another's.
        deep = name.lower().startswith("depth")
        own = not placed and quantity.startswith("current" if deep else "wind")
        if name not in variable.dims and not own:
            continue
        if re.match(r"isobaric|pressure|plev|lev|hybrid|model_level", name.lower()):
            units = str(level.attrs.get("units")).lower()
            if level.size > 1 or units in ("hpa", "pa", "millibars"):
                return None
        elif _LEVEL.match(name):
            off_m = abs(abs(level.values) - (0 if deep else 10))
            if off_m.min() > 10:
                return None
            variable = variable.isel(dict.fromkeys(level.dims, off_m.argmin()))
    return variable


def _coordinate(file: Path, variable: Any, word: str, units: str) -> Any:
    for name, values in variable.coords.items():
        if name.lower() in (word, word[:3], f"nav_{word[:3]}") or (
            values.attrs.get("standard_name") == word or values.attrs.get("units") == units
        ):
            if values.ndim > 1:
                raise unsupported(file, "a curvilinear or projected grid")
            if values.ndim == 0:
                raise unsupported(file, "a single row or column")
            return values
    raise unsupported(file, f"a projected or rotated grid ({', '.join(variable.dims)})")


def _is_reference(times: Any) -> bool:
    return bool(re.search("ref|init|run", f"{times.name} {times.attrs.get('standard_name')}"))


def _times(file: Path, variable: Any) -> tuple[Any, Any, bool]:
    """When each field is valid; when its forecast began, or else the first's time; and which."""
    coordinates = variable.coords.values()
    dates, periods = (
        [one for one in coordinates if one.dtype.kind == kind and not np.isnat(one.values).any()]
        for kind in "Mm"
    )
    if not dates:
        raise InputError(f"{file}: {variable.name} has no times in the standard calendar.")
    dates.sort(key=lambda one: (one.name != "valid_time", _is_reference(one), -one.ndim))
    valid, *others = dates
    says_valid = valid.name == "valid_time" or valid.attrs.get("standard_name") == "time"
    if periods and not (others or says_valid):
        run = (valid - periods[0]).rename("run")
        added = valid.size > 1 and valid.dims == periods[0].dims and not np.ptp(run.values)
        valid, others = (valid, [run]) if added else (valid + periods[0], [valid])
    runs = [one for one in others if one.name == "time" or _is_reference(one)]
    dated = bool(runs) and set(runs[0].dims) <= set(valid.dims)
    began = runs[0] if dated else valid.min()
    return valid.variable, began.variable.set_dims(valid.sizes), dated


def _scale(file: Path, quantity: str, variable: Any) -> float:
    units = str(variable.attrs.get("units", ""))
    spelling = re.sub(r"[^a-z0-9]", "", units.lower())
    for pattern, size in _UNITS.get(quantity.rpartition("_")[2], _UNITS["speed"]).items():
        if re.fullmatch(pattern, spelling) or not spelling:
            return size
    raise InputError(f"{file}: {variable.name} is in {units!r}. Convert it to m, m/s or degrees.")


def _layers(file: Path, quantity: str, variable: Any, close: Callable[[], None]) -> Iterator[Layer]:
    lat = _coordinate(file, variable, "latitude", "degrees_north")
    lon = _coordinate(file, variable, "longitude", "degrees_east")
    if lat.dims == lon.dims:
        raise unsupported(file, "an unstructured or reduced grid")
    check_size(file, lat.size * lon.size)
    grid, (times, began, dated) = Grid(file, lat.values, lon.values), _times(file, variable)
    if times.size > MAX_FRAMES:
        raise InputError(f"{file} has over {MAX_FRAMES:,} steps. Cut out the times needed.")
    scale, plane = _scale(file, quantity, variable), (*lat.dims, *lon.dims)
    for name, size in variable.sizes.items():
        if name not in (*plane, *times.dims, "expver") and size > 1:
            raise InputError(f"{file}: {variable.name} has {size} values of {name}. Keep one.")
    hours, issued = (
        (one.values - np.datetime64(0, "s")) / np.timedelta64(1, "h") for one in (times, began)
    )
    fields = Fields(file, variable.variable, plane, scale, close)
    for index in np.ndindex(times.shape):
        when = dict(zip(times.dims, index, strict=True))
        read = functools.partial(fields.read, when)
        if str(variable.attrs.get("standard_name")).endswith("_to_direction"):
            read = functools.partial(reversed_direction, read)
        valid, run = float(hours[index]), float(issued[index])
        yield Layer(quantity, valid, run, grid, read, dated, close=fields.close)
