"""Thinning a route to the few waypoints that a chart plotter takes, still clear of dangers."""

import heapq
import itertools

import numpy as np
import shapely

from pilotage.ship.logbook import samples_along
from pilotage.ship.planning import Route
from pilotage_envs.batch import Array
from pilotage_envs.ship.islets import islets
from pilotage_envs.ship.shoals import shoals
from pilotage_envs.ship.shore import over_deg
from pilotage_envs.ship.sphere import (
    RADIUS_NM,
    densify,
    distances_nm,
    to_lon_lat,
    to_points,
    unit,
    unwrapped,
)

MAX_WAYPOINTS = 50
"""More are kept only where the coast, a shoal, an islet or a high sea leaves no choice."""
TOLERANCE_NM, FURTHEST_NM = 2.0, 25.0
"""From the track: what is near enough, and what is allowed when waypoints are short."""
_CLEARANCE_DEG, _LONGEST_NM = 0.002, 5000
_HIGHER_M = 0.5
"""With no wave limit, how much worse than the route's worst a leg's sea may be."""


def split_at_antimeridian(track: Array) -> list[Array]:
    """A track of (lon, lat) as parts that each stay within ±180°, and meet there."""
    parts, head, first = [], np.empty((0, 2)), 0
    for i in np.flatnonzero(abs(np.diff(track[:, 0])) > 180).tolist():
        (lon, lat), (next_lon, next_lat) = track[i : i + 2]
        edge = np.copysign(180.0, lon)
        crossing = lat + (next_lat - lat) * (edge - lon) / (next_lon + 2 * edge - lon or 1.0)
        parts.append(np.vstack([head, track[first : i + 1], (edge, crossing)]))
        head, first = np.array([(-edge, crossing)]), i + 1
    parts.append(np.vstack([head, track[first:]]))
    return [part for part in parts if np.ptp(part, axis=0).any()]


def _mercator(track: Array) -> Array:
    north = np.degrees(np.arcsinh(np.tan(np.radians(track[:, 1].clip(-89.9, 89.9)))))
    return unwrapped(np.column_stack([track[:, 0], north]))


def _readings(ends: Array) -> tuple[Array, Array, Array]:
    """The (lon, lat) of a leg as a plotter may take it: a great circle, a rhumb line or flat."""
    circle = to_lon_lat(densify(ends))
    plane = _mercator(circle)
    rhumb = np.linspace(plane[0], plane[-1], len(circle))
    rhumb[:, 1] = np.degrees(np.arctan(np.sinh(np.radians(rhumb[:, 1]))))
    rhumb[:, 0] = (rhumb[:, 0] + 180) % 360 - 180
    return circle, rhumb, circle[[0, -1]]


def _lines(*tracks: Array) -> shapely.Geometry:
    return shapely.MultiLineString([part for one in tracks for part in split_at_antimeridian(one)])


def _is_clear(route: Route, first: int, last: int) -> bool:
    """Whether a leg meets no land, and no danger or high sea that the track between is spared."""
    logbook = route.logbook
    if distances_nm(*logbook.points[[first, last]]) > _LONGEST_NM:
        return False
    readings = _readings(logbook.points[[first, last]])
    if shapely.dwithin(route.chart.land, lines := _lines(*readings), _CLEARANCE_DEG):
        return False
    for dangers in (shoals(), islets()):
        if shapely.intersects(dangers, lines):
            track = _lines(to_lon_lat(logbook.points[first : last + 1]))
            if over_deg(lines, dangers) > len(readings) * over_deg(track, dangers):
                return False
    limit_m = route.wave_limit_m or logbook.wave_m.max() + _HIGHER_M
    leaves, arrives = logbook.depart_hour + logbook.elapsed_hours[[first, last]]
    hours = np.linspace(leaves, arrives, len(readings[0]))
    fixes = np.hstack([samples_along(route.sea, to_points(one), hours)[1] for one in readings[:2]])
    return bool(route.sea.wave_m(*fixes).max() <= max(limit_m, logbook.wave_m[first:last].max()))


def waypoints(route: Route) -> list[int]:
    """The numbers of the points to keep: Douglas and Peucker's method, the worst leg first."""
    logbook = route.logbook
    track = logbook.track
    plane, nm_per_deg = _mercator(track), 60 * np.cos(np.radians(track[:, 1]))
    kept = set(logbook.calls)
    queue: list[tuple[bool, float, int, int, int]] = []

    def consider(first: int, last: int) -> None:
        if last - first > 1:
            line, inner = shapely.linestrings(plane[[first, last]]), slice(first + 1, last)
            off_nm = shapely.distance(line, shapely.points(plane[inner])) * nm_per_deg[inner]
            if (normal := np.cross(*logbook.points[[first, last]])).any():  # as a great circle too
                off_nm = off_nm.clip(min=RADIUS_NM * abs(logbook.points[inner] @ unit(normal)))
            clear = bool(off_nm.max() <= FURTHEST_NM) and _is_clear(route, first, last)
            worst = first + 1 + int(off_nm.argmax())
            heapq.heappush(queue, (clear, -float(off_nm.max()), first, worst, last))

    for leg in itertools.pairwise(logbook.calls):
        consider(*leg)
    settled: list[int] = []  # the last set whose legs were all clear
    while True:
        if not queue or queue[0][0]:
            if settled and len(kept) > MAX_WAYPOINTS:
                return settled
            settled = sorted(kept)
            if not queue or -queue[0][1] <= TOLERANCE_NM:
                return settled
        _, _, first, worst, last = heapq.heappop(queue)
        kept.add(worst)
        consider(first, worst)
        consider(worst, last)
