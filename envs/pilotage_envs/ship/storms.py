"""Simulated weather: wind belts, travelling eddies, and storms that form, move and fade."""

import functools
import math
from pathlib import Path

import numpy as np

from pilotage_envs.batch import Array
from pilotage_envs.jit import kernel
from pilotage_envs.ship.weather import NO_CURRENTS, Weather, wind_waves
from pilotage_envs.store import read_only, stored

FRAME_HOURS = 6.0
_LATITUDES = np.arange(-90.0, 91.0)

# (latitude, eastward m/s, northward m/s, strength of eddies in m/s)
_BELTS = np.array([
    (-90, -2.0, 0.0, 3.0), (-70, -2.5, 0.5, 4.0), (-60, 4.5, -1.0, 4.6), (-50, 7.5, -1.0, 4.6),
    (-40, 4.0, -0.5, 4.4), (-30, -1.5, 0.5, 3.6), (-15, -6.0, 2.0, 2.2), (0, -3.5, 1.5, 1.9),
    (6, -2.5, 0.0, 2.0), (15, -6.5, -2.5, 2.2), (30, -1.0, -0.5, 3.8), (45, 4.5, 0.5, 4.8),
    (58, 2.0, 0.0, 4.8), (72, -1.5, -0.5, 4.0), (90, 0.0, 0.0, 3.0),
])  # fmt: skip

# Storms a day; then ranges of |latitude| at birth, days of life, knots east,
# knots poleward, radius in nm, peak m/s.
_DEPRESSIONS = (5.4, (30, 60), (2.5, 7), (8, 32), (-3, 9), (140, 400), (5, 14))
_CYCLONES = (0.46, (8, 20), (4, 9), (-14, -5), (1, 6), (50, 120), (14, 32))


@functools.lru_cache(maxsize=2)
def simulated(seed: int, days: int = 48, keep: bool = False) -> Weather:
    """Weather that loops after `days`. With `keep`, it is made once a machine and shared."""
    if keep:
        code = [Path(__file__).with_name(name).read_bytes() for name in ("storms.py", "weather.py")]
        name = f"weather-{seed}-{days}"
        waves = stored(name, code, lambda: {"waves": _waves(seed, days)})["waves"]
    else:
        waves = _waves(seed, days)
    return Weather(waves, NO_CURRENTS, -90.0, -180.0, 1.0, 1.0, 1 / FRAME_HOURS, 24.0 * days)


def _waves(seed: int, days: int) -> Array:
    return read_only(np.pad(wind_waves(*winds(seed, days)), [(0, 0), (0, 1), (0, 1)], "wrap"))


def winds(seed: int, days: int) -> tuple[Array, Array]:
    """The east and north wind in m/s, by (degree from 90°S, degree from 180°W, frame)."""
    rng, frames = np.random.default_rng(seed), round(days * 24 / FRAME_HOURS)
    east, north, gusts = (
        np.interp(_LATITUDES, _BELTS[:, 0], column).astype(np.float32)[:, None, None]
        for column in _BELTS.T[1:]
    )
    tropical = np.exp(-((_LATITUDES / 27) ** 4)).astype(np.float32)[:, None, None]
    westward, eastward = _eddies(rng, frames, -0.08), _eddies(rng, frames, 0.35)
    stream = tropical**0.5 * westward + (1 - tropical) ** 0.5 * eastward
    u, v = -np.gradient(stream, axis=0), (np.roll(stream, -1, 1) - np.roll(stream, 1, 1)) / 2
    scale = gusts / np.sqrt((u.var() + v.var()) / 2)
    u, v = east + scale * u, north + scale * v
    for daily, *ranges in (_DEPRESSIONS, _CYCLONES):
        low, high = np.transpose(ranges)
        for lat, life, *rest in rng.uniform(low, high, (round(daily * days), len(ranges))):
            birth = rng.uniform(0, 360), rng.choice([-1, 1]) * lat, int(rng.integers(frames))
            _add_storm(u, v, birth, int(life * 24 / FRAME_HOURS), tuple(rest))
    drag = 1.8 * (u * u + v * v + 1e-6) ** -0.1  # the sea slows strong winds most; fitted to GFS
    return drag * u, drag * v


def _eddies(rng: np.random.Generator, frames: int, drift_deg_per_hour: float) -> Array:
    """A random stream function (lat, lon, time) of many scales that drifts east and evolves."""
    from scipy import fft

    north = fft.fftfreq(192)[:, None, None]
    east = fft.fftfreq(360)[None, :, None]
    per_hour = fft.rfftfreq(frames, FRAME_HOURS)
    scale = np.hypot(1.4 * east, north)
    spread = 0.004 + 0.04 * scale  # small eddies are short-lived
    amplitude = (1 + (scale * 45) ** 2) ** -1.3 * np.exp(-((scale * 5) ** 2)) / spread**0.5
    lag = (per_hour + drift_deg_per_hour * east) / spread
    spectrum = amplitude.astype(np.float32) * np.exp(-0.5 * np.square(lag, dtype=np.float32))
    noise = rng.standard_normal((*spectrum.shape, 2), np.float32).view(np.complex64)[..., 0]
    field = fft.irfftn(spectrum * noise)[: len(_LATITUDES)]
    return field / field.std()


@kernel
def _add_storm(
    u: Array, v: Array, birth: tuple[float, float, int], frames: int, shape: tuple[float, ...]
) -> None:
    """Add a vortex that turns as its hemisphere's do, and spirals inward."""
    lon, lat, born = birth
    east_kn, poleward_kn, radius_nm, peak_ms = shape
    spin = 1.0 if lat > 0 else -1.0
    for age in range(frames):
        strength = peak_ms * math.sin(math.pi * (age + 0.5) / frames) ** 0.7
        nm_per_column = 60 * math.cos(math.radians(lat))
        rows, columns = int(4 * radius_nm / 60), min(int(4 * radius_nm / nm_per_column), 179)
        frame = (born + age) % u.shape[2]
        for y in range(max(int(lat) + 90 - rows, 0), min(int(lat) + 90 + rows, 180) + 1):
            for x in range(int(lon) - columns, int(lon) + columns + 1):
                dx, dy = (x - lon) * nm_per_column / radius_nm, (y - 90 - lat) * 60 / radius_nm
                swirl = strength * math.exp((1 - (dx * dx + dy * dy) ** 0.75) / 1.5)
                u[y, x % 360, frame] -= swirl * (0.96 * spin * dy + 0.28 * dx)
                v[y, x % 360, frame] += swirl * (0.96 * spin * dx - 0.28 * dy)
        lon += east_kn * FRAME_HOURS / nm_per_column
        lat = min(max(lat + spin * poleward_kn * FRAME_HOURS / 60, -78.0), 78.0)
