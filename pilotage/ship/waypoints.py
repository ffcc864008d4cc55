"""Thinning a route to the few waypoints that a chart plotter takes, still clear of land."""

import heapq
import itertools

import numpy as np
import shapely

from pilotage.ship.logbook import Logbook
from pilotage_envs.batch import Array
from pilotage_envs.ship.sphere import densify, distances_nm, to_lon_lat, unwrapped

MAX_WAYPOINTS = 50
"""More are kept only where the coast leaves no choice."""
TOLERANCE_NM = 2.0
_CLEARANCE_DEG = 0.002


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


def _touches(land: shapely.Geometry, ends: Array) -> bool:
    """Whether a leg nears land as a plotter may take it: a rhumb line, a great circle or flat."""
    circle = to_lon_lat(densify(ends))
    plane = _mercator(circle)
    rhumb = np.linspace(plane[0], plane[-1], len(circle))
    rhumb[:, 1] = np.degrees(np.arctan(np.sinh(np.radians(rhumb[:, 1]))))
    rhumb[:, 0] = (rhumb[:, 0] + 180) % 360 - 180
    shapes = (circle, rhumb, circle[[0, -1]])
    lines = [shapely.linestrings(part) for one in shapes for part in split_at_antimeridian(one)]
    return bool(shapely.dwithin(land, shapely.MultiLineString(lines), _CLEARANCE_DEG))


def waypoints(logbook: Logbook, land: shapely.Geometry) -> list[int]:
    """The numbers of the points to keep: Douglas and Peucker's method, the worst leg first."""
    points, track = logbook.points, to_lon_lat(logbook.points)
    plane, nm_per_deg = _mercator(track), 60 * np.cos(np.radians(track[:, 1]))
    kept = set(logbook.calls)
    queue: list[tuple[bool, float, int, int, int]] = []

    def consider(first: int, last: int) -> None:
        if last - first > 1:
            line, inner = shapely.linestrings(plane[[first, last]]), slice(first + 1, last)
            off_nm = shapely.distance(line, shapely.points(plane[inner])) * nm_per_deg[inner]
            ends = points[[first, last]]
            clear = distances_nm(*ends) < 5000 and not _touches(land, ends)
            worst = first + 1 + int(off_nm.argmax())
            heapq.heappush(queue, (bool(clear), -float(off_nm.max()), first, worst, last))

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
