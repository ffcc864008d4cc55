"""A sea chart: the exact coast, and the shortest way round it between any two points."""

import copy
import functools
import glob
import math
from pathlib import Path
from typing import Any

import numpy as np

from pilotage_envs.batch import Array
from pilotage_envs.errors import InputError, NoAnswerError
from pilotage_envs.files import NATURAL_EARTH
from pilotage_envs.jit import pretyped
from pilotage_envs.ship import islets, passages
from pilotage_envs.ship.coast import Coast
from pilotage_envs.ship.corners import Corners
from pilotage_envs.ship.shoreline import arcs_near, exits
from pilotage_envs.ship.signposts import Links, post_signs
from pilotage_envs.ship.sphere import Vector, lon_lat, to_lon_lat
from pilotage_envs.ship.wayfinding import (
    GOAL,
    NO_WAY,
    SIGNPOST,
    Way,
    first_waypoints,
    first_with_a_way,
)
from pilotage_envs.store import read_only, stored

_HERE = Path(__file__).parent
_SURVEY_CODE = ("coast", "corners", "land", "passages", "sphere", "survey")


class Chart:
    """The sea around some land, with some passages closed. Get one from `load_chart`."""

    def __init__(self, arrays: dict[str, Array], closed: tuple[str, ...]) -> None:
        self._arrays = arrays
        shore = (arrays[f"coast_{name}"] for name in ("room_nm", "first", "arcs"))
        self.coast = pretyped(Coast._make([*shore, passages.gate_arcs(closed)]))
        self.corners = pretyped(
            Corners._make(arrays[f"corners_{name}"] for name in Corners._fields)
        )
        self._most_seen = int(np.diff(self.corners.first).max())
        self.mask = arrays["mask"]
        """A bit for each cell that has land, `MASK_PER_DEG` to a degree from 90°S and 180°W.

        A word is 32 cells of a row. The next is north of it, so that near cells load together.
        """
        self.sea_ends, self.coast_ends = arrays["sea_ends"], arrays["coast_ends"]
        """Points spread evenly over the open sea, and over its coastal waters."""
        self.shoreline = arrays["shoreline"]
        """(9, n) Arcs of up to 3 nm just off `outline`, from south to north: the start and the end
        of each, and the start of the one before it."""
        self._links = Links._make(arrays[f"links_{name}"] for name in Links._fields)
        if closed:
            points = self.corners.points[:, :3]
            origins = np.repeat(np.arange(len(points)), np.diff(self._links.first))
            legs_nm = self._links.nm.copy()
            legs_nm[self._barred(points, origins, self._links.to)] = np.inf
            self._links = self._links._replace(nm=read_only(legs_nm))

    def with_gates(self, gates: Array) -> Chart:
        """A copy on which ships are stopped at more arcs. Its signposts take no account of them."""
        chart, (*shore, own) = copy.copy(self), self.coast
        chart.coast = pretyped(Coast._make([*shore, np.vstack([own, gates])]))
        return chart

    def _barred(self, points: Array, a: Array, b: Array) -> Array:
        """Whether each arc from `points[a]` to `points[b]` crosses a gate."""
        barred = np.zeros(len(a), bool)
        for left, right in self.coast.gates.reshape(-1, 2, 3):
            normal = np.cross(left, right)
            side = points @ normal
            i = np.flatnonzero((side > 0)[a] != (side > 0)[b])
            meeting = abs(side[b[i], None]) * points[a[i]] + abs(side[a[i], None]) * points[b[i]]
            inward = np.stack([np.cross(normal, left), np.cross(right, normal)], axis=1)
            barred[i] |= (meeting @ inward >= 0).all(axis=1)
        return barred

    @functools.cached_property
    def land(self) -> Any:
        """The land as a Shapely geometry in degrees, with the canals cut."""
        return self._geometry("land_wkb")

    @functools.cached_property
    def outline(self) -> Any:
        """The land with the margin of about 1 km that routes keep."""
        return self._geometry("outline_wkb")

    def _geometry(self, name: str) -> Any:
        import shapely

        geometry = shapely.from_wkb(self._arrays[name].tobytes())
        shapely.prepare(geometry)
        return geometry

    def afloat(self, points: Array | Vector) -> Array:
        """Whether each point is far enough from land to be an end of a journey."""
        import shapely

        if isinstance(points, tuple):
            return ~shapely.contains_xy(self.outline, *lon_lat(points))
        return ~shapely.contains_xy(self.outline, *np.moveaxis(to_lon_lat(points), -1, 0))

    def new_scratch(self) -> Array:
        """Two rows, with room in each for the goal and the corners of any one cell."""
        return np.empty((2, self._most_seen + 1), np.int64)

    def new_signposts(self) -> Array:
        return np.empty(len(self.corners.points), SIGNPOST)

    def way_to(
        self, goal: Array | Vector, most_nm: float = math.inf, out: Array | None = None
    ) -> Way:
        """Signposts to `goal` from the corners within `most_nm`. All take some milliseconds."""
        signposts = self.new_signposts() if out is None else out
        way = Way((float(goal[0]), float(goal[1]), float(goal[2])), signposts)
        post_signs(self.coast, self.corners, self._links, way, most_nm)
        return way

    def directions(self, way: Way, points: Array, most_nm: float = math.inf) -> tuple[Array, Array]:
        """The first waypoint from each point, and its distance by sea.

        They are `NO_WAY` and infinite if there is no way shorter than `most_nm`.
        """
        found = np.empty(len(points), np.int64), np.empty(len(points))
        points, scratch = np.array(points, float, order="C"), self.new_scratch()
        first_waypoints(self.coast, self.corners, way, points, most_nm, scratch, *found)
        return found

    def first_waypoints(self, way: Way, points: Array) -> Array:
        return self.directions(way, points)[0]

    def first_with_a_way(self, way: Way, points: Array) -> int:
        """The number of the first point that has a way to the goal, or `len(points)`."""
        return first_with_a_way(self.coast, self.corners, way, points, self.new_scratch())

    def shore_near(self, centre: Vector, reach_nm: float) -> Array:
        """The nearest point of each arc of the shoreline within `reach_nm`, the nearest first."""
        _, points, apart_nm = arcs_near(self.shoreline, centre, reach_nm)
        return points.take(apart_nm.argsort(), axis=0)

    def exits(self, way: Way, other: Chart, most_nm: float) -> tuple[Array, Array]:
        """Where another chart's shoreline is nearer to the goal by water than on either side, and
        how near: the nearest first, up to `most_nm`."""
        arcs, points, nm = arcs_near(other.shoreline, way.goal, most_nm)
        scratch = self.new_scratch()[0], np.empty_like(arcs)
        exits(self.coast, self.corners, way, other.shoreline, arcs, most_nm, *scratch, points, nm)
        order = nm.argsort()[: np.count_nonzero(nm < most_nm)]
        return points.take(order, axis=0), nm[order]

    def shortest(self, start: Array, way: Way) -> Array:
        """The turning points (n, 3) of the shortest route, both ends included."""
        turns, waypoint = [], int(self.first_waypoints(way, start[None])[0])
        if waypoint == NO_WAY:
            raise NoAnswerError("There is no way by sea between these points.")
        onward = way.signposts["next"].item
        while waypoint != GOAL:
            turns.append(waypoint)
            waypoint = onward(waypoint)
        route = np.empty((len(turns) + 2, 3))
        route[0], route[1:-1], route[-1] = start, self.corners.points[turns, :3], way.goal
        return route


def load_chart(
    land: Path | None = None, closed: tuple[str, ...] = (), barred: tuple[str, ...] = ()
) -> Chart:
    """The chart of a land file, by default Natural Earth's. Its first use takes some seconds.

    `barred` may have "offing", with the shoals and the islets, and "ice". They stop ships as land
    does, in `outline` too.
    """
    file = Path(land or NATURAL_EARTH)
    if not file.is_file():
        raise InputError(f"{file}: no such land file.")
    parts = sorted(file.parent.glob(f"{glob.escape(file.stem)}.*"))  # a shapefile is several
    return _load(file, tuple((part, part.stat().st_mtime_ns) for part in parts), closed, barred)


@functools.lru_cache(maxsize=8)
def _load(
    file: Path,
    parts: tuple[tuple[Path, int], ...],
    closed: tuple[str, ...],
    barred: tuple[str, ...],
) -> Chart:
    def build() -> dict[str, Array]:
        from pilotage_envs.ship.ice import ice_area
        from pilotage_envs.ship.land import read_land
        from pilotage_envs.ship.offing import inshore
        from pilotage_envs.ship.shoals import shoals
        from pilotage_envs.ship.survey import survey

        land = read_land(file)
        solid = inshore(land | shoals()) | islets.islets() if "offing" in barred else land
        solid = solid | ice_area() if "ice" in barred else solid
        arrays = survey(solid, plain="offing" not in barred)
        return {**arrays, "land_wkb": np.frombuffer(land.wkb, np.uint8)}

    sources = [part for part, _ in parts] + [_HERE / f"{n}.py" for n in (*_SURVEY_CODE, *barred)]
    sources += [_HERE / "shoals.py", islets.TABLE] * ("offing" in barred)
    contents = [file.name.encode(), *(path.read_bytes() for path in sources if path.is_file())]
    return Chart(stored("chart", contents, build), closed)
