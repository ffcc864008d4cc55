"""The part of the observation that says how near land is, along rays from the bow."""

import numpy as np

from pilotage_envs.batch import Array
from pilotage_envs.jit import inlined
from pilotage_envs.ship.coast import MASK_PER_DEG
from pilotage_envs.ship.fan import RAYS
from pilotage_envs.ship.helm import STEP_NM
from pilotage_envs.ship.lanes import F, one_at_a_time, table, vector_in

RAY_NM = 1.25 * STEP_NM
_RAY_POINTS = 8
PROBE_DEG = RAY_NM / _RAY_POINTS / 60
_PROBES = len(RAYS) * _RAY_POINTS
_STEPS = np.array(
    [[k * ray[axis] for ray in RAYS for k in range(1, _RAY_POINTS + 1)] for axis in range(2)], F
)
"""Where land is looked for: steps ahead and abeam, ray by ray."""
_NEARNESS = np.array([found.bit_length() / _RAY_POINTS for found in range(1 << _RAY_POINTS)], F)
"""By the probes of a ray that found land, of which the nearest is the highest bit."""


@inlined
def mask_cell(lon: float, lat: float) -> int:
    rows, columns = F(180 * MASK_PER_DEG), F(360 * MASK_PER_DEG)
    row = min(max(F(0), np.floor((lat + F(90)) * F(MASK_PER_DEG))), rows - F(1))
    column = np.floor((lon + F(180)) * F(MASK_PER_DEG))
    column -= columns * np.floor((column + F(0.5)) * (F(1) / columns))
    column = min(max(F(0), column), columns - F(1))
    cell = F(32) * (np.floor(column * F(1 / 32)) * (rows - F(1)) + row) + column
    return np.int32(cell)  # type: ignore[return-value]


@inlined
def sound_land(mask: Array, frame: Array, lane: int, out: Array) -> None:
    """How near land is along each ray: 0 if a step and a quarter is clear, up to 1."""
    cells, (east, north, east_deg) = table(1, _PROBES, np.int32)[0], vector_in(frame, 2, lane)
    lon, lat = frame[0, lane], frame[1, lane]
    for k in range(_PROBES):
        ahead, abeam = _STEPS[0, k], _STEPS[1, k]
        cells[k] = mask_cell(
            lon + east_deg * (ahead * east + abeam * north),
            lat + F(PROBE_DEG) * (ahead * north - abeam * east),
        )
    for ray in range(len(RAYS)):
        found = 0
        for k in range(_RAY_POINTS):
            one_at_a_time()
            cell = np.uint32(cells[_RAY_POINTS * ray + k])
            found = 2 * found + (mask[np.uint32(cell >> 5)] >> (cell & 31) & 1)
        out[ray] = _NEARNESS[np.uint8(found)]
