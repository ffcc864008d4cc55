"""The layout of the observation: where the weather is sampled, and what else is shown."""

import math
from typing import NamedTuple

import numpy as np

from pilotage_envs.batch import Array
from pilotage_envs.ship.lanes import LANES
from pilotage_envs.ship.settings import Lookout, Ring, ShipSettings
from pilotage_envs.ship.sphere import RADIUS_NM

BOUND = 8.0
"""No part of an observation is further from zero."""
RAYS = tuple((math.cos(a), math.sin(a)) for a in np.radians([-60, -25, -8, 8, 25, 60]))
INSTRUMENTS = 14
CLASSIC_INSTRUMENTS = (4, 8)
"""The range of them that the classic view has."""
_SIDED_INSTRUMENTS = (2, 7, 8)
"""The waves abeam, the north of the goal's bearing, and its side of the course."""
_USUAL_SPEED = 0.9
"""The share of its calm speed at which a ship is expected to reach a sample point."""

_RUNS_NM = (150, 400, 900, 2000, 4000)
_HEADINGS = {**dict.fromkeys((5, 11, 19, 30, 45), _RUNS_NM), 70: _RUNS_NM[:4], 110: _RUNS_NM[:2]}
TRIALS = np.array(
    [(0.0, 0.0, 0.0)]
    + [
        (math.radians(side * degrees), run_nm, runs_nm[-1])
        for degrees, runs_nm in _HEADINGS.items()
        for side in (-1, 1)
        for run_nm in runs_nm
    ]
)
"""Each trial's turn from the course, the miles that it is held, and the most for that turn."""
RANGES_NM = (0.0, 500.0, 1500.0, 4000.0)
"""A trial's weather is shared between the two of these ranges that it lies between."""
KINDS = 3
"""Of weather at each range: what is gentle, storms in the open, and storms near a corner."""
OPEN, TURN, DETOUR, WEATHER = range(4)
A_TRIAL = WEATHER + KINDS * len(RANGES_NM)
"""What is seen of a trial: whether it can be sailed, the action that begins it, the miles that it
adds, and what its weather costs."""
UNIT_NM = 2000.0


class Fan(NamedTuple):
    rings_nm: Array
    ring_of: Array
    """(points,) Each sample's ring."""
    layout: Array
    """(points, 4) The cosine and sine of each sample's range as an arc, and of its bearing."""
    aims: Array
    """(2 × rings, lanes) Scratch: the cosine and sine of each ring's middle from the course."""
    mask: Array
    lead: float
    """A sample is for this many times the hours that it would take to get there in a calm."""
    error_per_hour: float
    """The forecast's, in radians."""
    classic: bool
    shows_weather: bool
    shows_land: bool
    charted: bool


def _rings(lookout: Lookout) -> list[tuple[Ring, int]]:
    return sorted(zip(lookout.rings, lookout.counts, strict=True))


def make_fan(settings: ShipSettings, mask: Array) -> Fan:
    lookout, classic = settings.lookout, settings.lookout.view == "classic"
    rings, counts = zip(*_rings(lookout), strict=True)
    rings_nm, half_deg = np.array(rings, float).T
    ring_of = np.repeat(np.arange(len(rings)), counts)
    spread = np.hstack([np.linspace(-1, 1, count, endpoint=not classic) for count in counts])
    arc, bearing = rings_nm[ring_of] / RADIUS_NM, np.radians(half_deg[ring_of] * spread)
    layout = np.stack([np.cos(arc), np.sin(arc), np.cos(bearing), np.sin(bearing)], axis=1)
    return Fan(
        rings_nm.copy(),
        ring_of,
        layout.astype(np.float32),
        np.zeros((2 * len(rings), LANES), np.float32),
        mask,
        1 / _USUAL_SPEED if lookout.foresight and not classic else 0.0,
        settings.forecast_error_nm / RADIUS_NM / 24,
        classic,
        lookout.weather,
        lookout.land,
        settings.chart,
    )


def observation_size(lookout: Lookout) -> int:
    if lookout.view == "classic":
        return 2 * sum(lookout.counts) + len(range(*CLASSIC_INSTRUMENTS))
    trials = lookout.trials * A_TRIAL * len(TRIALS)
    return sum(lookout.counts) + len(lookout.rings) + len(RAYS) + INSTRUMENTS + trials


def mirror(settings: ShipSettings) -> tuple[Array, Array, Array] | None:
    """A voyage reflected in the equator, which swaps port and starboard: see `Recipe.mirror`.

    A user's own forecasts and journeys may have a side to them that is worth learning.
    """
    lookout, own = settings.lookout, settings.forecasts or settings.journeys_file
    if own or lookout.trials or lookout.view == "classic" or not settings.chart:
        return None
    sources = np.arange(observation_size(lookout))
    signs, counts = np.ones(len(sources)), [count for _, count in _rings(lookout)]
    *rings, bends, rays, instruments = np.split(
        sources.copy(), np.cumsum([*counts, len(counts), len(RAYS)])
    )
    for row in (*rings, rays):
        sources[row] = row[::-1]
    signs[bends] = signs[instruments[list(_SIDED_INSTRUMENTS)]] = -1
    return sources, signs, np.array([-1.0, *[1.0] * bool(settings.throttle)])
