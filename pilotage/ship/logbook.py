"""A route sailed through the weather: where the ship is when, and the sea that it meets."""

import functools
import math
from typing import Any

import numpy as np

from pilotage.ship.seas import iso_time
from pilotage_envs.batch import Array
from pilotage_envs.ship.dynamics import LEAST_HEADWAY, Vessel, sail_stretches
from pilotage_envs.ship.forecast import TYPICAL_WAVE_M, Sea
from pilotage_envs.ship.sphere import (
    densify,
    distances_nm,
    dot,
    heading_parts,
    mix,
    to_lon_lat,
    unit,
)
from pilotage_envs.ship.weather import Clock

_OVER_TYPICAL_M = TYPICAL_WAVE_M + 0.01
_MOST_PARTS = 40


def true_course_deg(a: Any, b: Any) -> Any:
    """The course at `a` of the great circle to `b`. Each is a vector, or an array (3, n)."""
    east, north = heading_parts(a, mix(1.0, b, -dot(a, b), a))
    return (np.degrees(np.arctan2(east, north)) + 360) % 360


def samples_along(
    sea: Sea, points: Array, hours: Array
) -> tuple[Array, tuple[Array, Array, Array]]:
    """Where the waves may peak on stretches of up to 10 nm: twice a cell, and at each frame, as a
    ship in a storm takes hours over one. Each sample's place among `points`, and its fix."""
    weather, numbers = sea.weather, np.arange(len(points))
    parts = min(max(math.ceil(weather.rows_per_deg / 3), 2), _MOST_PARTS)
    frames = (hours - sea.first_hour) * weather.frames_per_hour
    at_frames = np.interp(np.arange(math.ceil(frames[0]), frames[-1]), frames, numbers)
    places = np.append(np.arange(parts * numbers[-1] + 1) / parts, at_frames)
    *axes, hour = (np.interp(places, numbers, own) for own in (*points.T, hours))
    lon, lat = to_lon_lat(np.stack(axes, axis=1)).T
    return places, (lon, lat, hour)


class Logbook:
    """One method's route, in stretches of up to 10 nautical miles.

    Attributes:
        points: (n, 3), joined by great circles.
        run_nm, elapsed_hours: (n,) from the start to each point.
        wave_m, throttle, in_forecast: (n - 1,) for each stretch. Its waves are the highest of
            its `samples_along`.
        worst_known_m: the highest of those samples that the weather gives, once it is closed.
            The typical sea beyond a forecast is only a guess.
        calls: the numbers of the points at the start, at each call and at the goal.
    """

    def __init__(self, sea: Sea, vessel: Vessel, depart_hour: float, start: Array) -> None:
        self._sea, self._vessel, self.depart_hour = sea, vessel, depart_hour
        self.points, self.calls = np.array([start]), [0]
        self._stretches = np.empty((0, 4))

    @property
    def clock(self) -> Clock:
        """Where the ship now is in the weather."""
        hour = self.depart_hour + self.hours - self._sea.first_hour
        return Clock(hour, 0.0)

    def sail(self, turns: Array, throttles: Array | None = None) -> None:
        """Go on through `turns`, the first of which is where the ship is.

        `throttles` are the shares of the service speed between them.
        """
        legs_nm = distances_nm(turns[:-1], turns[1:])
        real = legs_nm > 1e-6
        if not real.any():
            return
        points = densify(turns[np.append(True, real)])
        stretches = np.ones((len(points) - 1, 4))
        if throttles is not None:
            midway_nm = (run_nm := distances_nm(points[:-1], points[1:])).cumsum() - run_nm / 2
            stretches[:, 3] = throttles[np.searchsorted(legs_nm.cumsum(), midway_nm)]
        sail_stretches(self._sea.weather, self._vessel, self.clock.hour, points, stretches)
        self.points = np.vstack([self.points, points[1:]])
        self._stretches = np.vstack([self._stretches, stretches])

    def call(self) -> None:
        self.calls.append(len(self.points) - 1)

    def close(self) -> None:
        """A route with no length gets one stretch."""
        if not len(self._stretches):
            self.points, self._stretches = self.points[[0, 0]], np.array([[0.0, 0, 0, 1]])
            self.calls[-1] = 1
        places, fixes = samples_along(self._sea, self.points, self.depart_hour + self.elapsed_hours)
        waves_m, self.wave_m[:] = self._sea.wave_m(*fixes), 0
        known = self._sea.covers(*fixes) | (not self._sea.known.size)
        self.worst_known_m = float(waves_m[known | (waves_m > _OVER_TYPICAL_M)].max(initial=0))
        for stretches in (np.ceil(places) - 1, np.floor(places)):  # an end is of two
            np.maximum.at(self.wave_m, stretches.astype(int).clip(0, len(self.wave_m) - 1), waves_m)

    @property
    def hours(self) -> float:
        return float(self._stretches[:, 0].sum())

    @property
    def cost(self) -> float:
        return float(self._stretches[:, 1].sum())

    @property
    def wave_m(self) -> Array:
        return self._stretches[:, 2]

    @property
    def throttle(self) -> Array:
        return self._stretches[:, 3]

    @property
    def fuel(self) -> float:
        """In hours of burning at the service speed."""
        return float(self._stretches[:, 0] @ self.throttle**3)

    @property
    def elapsed_hours(self) -> Array:
        return np.append(0.0, self._stretches[:, 0].cumsum())

    @property
    def run_nm(self) -> Array:
        return np.append(0.0, distances_nm(self.points[:-1], self.points[1:]).cumsum())

    @property
    def reversals(self) -> int:
        """How many of its turns are of over 120°, but for those at a call."""
        ahead = np.diff(self.points, axis=0)
        sizes = np.linalg.norm(ahead, axis=1)
        sharp = (ahead[:-1] * ahead[1:]).sum(axis=1) < -0.5 * sizes[:-1] * sizes[1:]
        return len(set(sharp.nonzero()[0] + 1) - set(self.calls))

    @property
    def stalled_hours(self) -> float:
        """Those in a current that leaves the ship less headway than it is credited with."""
        hours = self._stretches[:, 0]
        least_nm = LEAST_HEADWAY * self._vessel.speed_kn * self.throttle * hours
        return float(hours[np.diff(self.run_nm) < 1.001 * least_nm].sum())

    @functools.cached_property
    def _middles(self) -> tuple[Array, Array, Array]:
        lon, lat = to_lon_lat(unit(self.points[:-1] + self.points[1:])).T
        return lon, lat, self.depart_hour + self.elapsed_hours[1:] - self._stretches[:, 0] / 2

    @functools.cached_property
    def in_forecast(self) -> Array:
        return self._sea.covers(*self._middles)

    def _share_of_hours(self, stretches: Array) -> float:
        return float(np.average(stretches, weights=self._stretches[:, 0] if self.hours else None))

    @property
    def forecast_coverage(self) -> float:
        """The share of the hours under way for which the waves are from a forecast."""
        return self._share_of_hours(self.in_forecast)

    @property
    def current_coverage(self) -> float:
        return self._share_of_hours(self._sea.has_currents(*self._middles))

    @property
    def track(self) -> Array:
        """(lon, lat), close enough together that straight lines between them are the route."""
        return to_lon_lat(self.points)

    @property
    def fixes(self) -> tuple[Array, Array, Array]:
        """The longitude, the latitude and the hour of each point."""
        lon, lat = self.track.T
        return lon, lat, self.depart_hour + self.elapsed_hours

    def summary(self) -> dict[str, Any]:
        return {
            "distance_nm": float(self.run_nm[-1]),
            "hours": self.hours,
            "arrival": iso_time(self.depart_hour + self.hours),
            "cost": self.cost,
            "fuel_hours": self.fuel,
            "worst_wave_m": float(self.wave_m.max()),
            "forecast_coverage": self.forecast_coverage,
        }
