"""The weather that a navigator sails in: a calm, a simulation or forecast files."""

import functools
import math
import os
import re
import time
from collections.abc import Sequence
from datetime import UTC, date, datetime, timedelta
from pathlib import Path
from typing import NamedTuple

import numpy as np

from pilotage_envs.batch import Array
from pilotage_envs.errors import InputError
from pilotage_envs.files import as_list
from pilotage_envs.ship.dynamics import WARY_M
from pilotage_envs.ship.fence import region_of
from pilotage_envs.ship.forecast import TYPICAL_WAVE_M, Forecast, Sea, Window
from pilotage_envs.ship.sphere import unwrapped
from pilotage_envs.ship.storms import simulated
from pilotage_envs.ship.weather import Weather, steady

File = str | os.PathLike[str]
Time = date | np.datetime64 | str | None

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_SPARE_HOURS, _ROOMIER = 240.0, 1.25
_NOWHERE = Window(90.0, -90.0)


def moment(hour: float) -> datetime:
    """The time of an hour since 1970 UTC, to the second."""
    return _EPOCH + timedelta(seconds=round(3600 * hour))


@functools.lru_cache(maxsize=1)  # each heading's note gives the same
def clock_time(hour: float) -> str:
    return f"{moment(hour):%Y-%m-%d %H:%M}"


def iso_time(hour: float) -> str:
    return f"{moment(hour):%Y-%m-%dT%H:%M:%SZ}"


def _hour(given: date | np.datetime64 | str) -> float:
    if not isinstance(given, datetime):
        text = str(given).upper().strip().removesuffix("UTC").strip()
        try:
            if re.match(r"\d{4}-\d\d-\d\d[+-]", text):  # a zone, which would be read as the time
                raise ValueError(text)
            given = datetime.now(UTC) if text == "NOW" else datetime.fromisoformat(text)
        except ValueError as error:
            raise InputError(f"{given!r} is not a time. Write it as 2026-06-28T06:00.") from error
    if not 1800 <= given.year <= 2200:
        raise InputError(f"The year {given.year} is not between 1800 and 2200.")
    return (given.replace(tzinfo=given.tzinfo or UTC) - _EPOCH) / timedelta(hours=1)


def _window_round(track: Array, margin_nm: float, span: Window) -> Window:
    (lon, lat), tall = unwrapped(track).T, margin_nm / 60
    wide = tall / math.cos(math.radians(min(abs(lat).max() + tall / 2, 75)))
    south, north = max(lat.min() - tall, -90), min(lat.max() + tall, 90)
    return span._replace(south=south, north=north, west=lon.min() - wide, east=lon.max() + wide)


class _Reading(NamedTuple):
    sea: Sea
    tamed: Weather | None = None
    """Its weather with a typical sea that is under the wave limit, if the usual one is not."""
    window: Window = _NOWHERE
    spacing_deg: float = math.inf


class Seas:
    """Reads the part of a forecast that is first asked for, and the globe if more is asked, unless
    that would be the coarser."""

    def __init__(
        self,
        files: File | Sequence[File] | None,
        simulate: int | None,
        wave_limit_m: float | None = None,
    ) -> None:
        paths = [Path(file) for file in as_list(files)]
        if paths and simulate is not None:
            raise InputError("Give forecast files or simulated weather, not both.")
        if simulate is not None and simulate < 0:
            raise InputError(f"The seed of simulated weather is 0 or more (got {simulate}).")
        self.forecast = Forecast(paths) if paths else None
        self.region = region_of(self.forecast.grids) if self.forecast else None
        """What a forecast covers that is not of the whole globe."""
        self.kind = "forecast" if paths else "calm" if simulate is None else "simulated"
        weather = steady() if simulate is None else simulated(simulate, keep=simulate == 0)
        # Simulated weather loops from 1970 on, so that a seed and a time fix it.
        period = 24 if simulate is None else weather.loop_hours
        self._last = _Reading(Sea(weather, time.time() / 3600 // period * period))
        self._coarse_globe: list[_Reading] = []
        """Kept while the region round a small, fine file is read."""
        self._guess_m = (wave_limit_m or math.inf) - WARY_M

    def to_steer_in(self, method: str) -> Weather:
        """The last sea's weather, in which the typical sea is not dodged for the limit.

        A policy sees that sea lower than it is. The search must keep true time, to miss a storm
        beyond it, and so is only charged as if it were lower.
        """
        weather, tamed = self._last.sea.weather, self._last.tamed
        if tamed and method == "optimal":
            return weather._replace(priced=tamed.waves)
        return tamed or weather

    def hour_of(self, given: Time) -> float:
        """Hours since 1970 UTC. By default the start of the weather, or now in a calm."""
        if self.forecast is None:
            if given is None:
                return time.time() // 60 / 60 if self.kind == "calm" else self._last.sea.first_hour
            return _hour(given)
        first, last = self.forecast.first_hour, self.forecast.last_hour
        hour = first if given is None else _hour(given)
        if not first <= hour <= last:
            raise InputError(
                f"{clock_time(hour)} UTC is outside the forecast, which runs from"
                f" {clock_time(first)} to {clock_time(last)} UTC."
            )
        return hour

    def around(
        self, track: Array, margin_nm: float, hour: float, hours: float, again: bool = False
    ) -> Sea:
        """The sea within `margin_nm` of some (lon, lat), for `hours` from `hour`.

        `again` is for the same voyage as the last call's, which is no reason to read the globe.
        """
        if (forecast := self.forecast) is None:
            return self._last.sea
        span = Window(first_hour=hour, last_hour=min(hour + hours, forecast.last_hour))
        if self._last.spacing_deg <= forecast.finest_deg and self._last.window.holds(span):
            return self._last.sea
        window = wanted = _window_round(track, margin_nm, span)
        if later := self._last.window != _NOWHERE and not again:  # and more will follow
            span = Window(first_hour=hour - _SPARE_HOURS, last_hour=span.last_hour + _SPARE_HOURS)
            wanted = _window_round(track, _ROOMIER * margin_nm, span)
        if not self._take_up(forecast, window, wanted):
            self._read(forecast, min(span, wanted, key=forecast.spacing_deg) if later else wanted)
        return self._last.sea

    def _take_up(self, forecast: Forecast, window: Window, wanted: Window) -> bool:
        """Go on with a reading that holds `window`, if any is as fine as one of `wanted`."""
        for one in (self._last, *self._coarse_globe):
            finest = one.spacing_deg <= forecast.finest_deg
            if one.window.holds(window) and (
                finest or one.spacing_deg <= forecast.spacing_deg(wanted)
            ):
                self._last = one
                return True
        return False

    def _read(self, forecast: Forecast, window: Window) -> None:
        whole, spacing_deg = window[:4] == Window()[:4], forecast.spacing_deg(window)
        self._last = _Reading(Sea(steady(), 0.0))  # to free its memory first
        if whole:
            self._coarse_globe = []
        sea = forecast.sea(window)
        tamed = sea.with_guess(self._guess_m) if self._guess_m < TYPICAL_WAVE_M else None
        self._last = _Reading(sea, tamed, window, spacing_deg)
        if whole and spacing_deg > forecast.finest_deg:
            self._coarse_globe = [self._last]

    def has_more(self, lon: Array, lat: Array, hour: Array) -> bool:
        """Whether the files may have weather that has not been read, at any of these."""
        if not self.forecast:
            return False
        whole = (self.region.box if self.region else Window())._replace(
            last_hour=self.forecast.last_hour
        )
        return bool((whole.has(lon, lat, hour) & ~self._last.window.has(lon, lat, hour)).any())
