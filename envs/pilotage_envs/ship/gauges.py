"""Reading the weather at any places and times, for Python code."""

import numpy as np

from pilotage_envs.batch import Array
from pilotage_envs.jit import kernel
from pilotage_envs.ship.weather import Clock, Weather, locate, share_of, waves_at


def read_gauges(
    weather: Weather, known: Array, lon: Array, lat: Array, hour: Array | float
) -> Array:
    """(2, ...) The height of the waves, and the share of it that comes from `known` cells.

    `known` is (frames, rows, columns), the columns packed into bits, or empty.
    """
    table = np.empty((3, *np.broadcast(lon, lat, hour).shape))
    table[0], table[1], table[2] = lon, lat, hour
    _read(weather, known, table.reshape(3, -1))
    return table[:2]


@kernel
def _read(weather: Weather, known: Array, table: Array) -> None:
    for i in range(table.shape[1]):
        place, share = locate(weather, Clock(table[2, i], 0.0), table[0, i], table[1, i]), 0.0
        for corner in range(8 if len(known) else 0):
            y, x, t, weight = share_of(place, corner)
            share += weight * (known[t, y, x >> 3] >> (x & 7) & 1)
        table[0, i], table[1, i] = waves_at(weather, place)[0], share
