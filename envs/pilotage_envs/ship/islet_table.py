"""Makes `data/islets.wkt`: `python -m pilotage_envs.ship.islet_table ne_10m_land.shp`.

It keeps the islands and headlands that lie in the open sea, so run it again after a change to
the shoals or the offing. Each is drawn with few corners, as each one slows the search for a way.
"""

import sys
from pathlib import Path

import numpy as np
import shapely
from scipy.cluster.hierarchy import fclusterdata

from pilotage_envs.batch import Array
from pilotage_envs.files import NATURAL_EARTH
from pilotage_envs.ship.islets import TABLE
from pilotage_envs.ship.land import read_land
from pilotage_envs.ship.offing import inshore
from pilotage_envs.ship.shoals import shoals

ROOMS_DEG = (0.0, 0.015, 0.03)
"""An island gets the most of these that closes no passage. One that would with none is left out."""
_LARGEST_DEG2, _BOXED_DEG2, _SLIVER_DEG2 = 0.1, 0.01, 2e-5
_LEAST_HALF_WIDTH_DEG = 0.02
"""Of a passage that counts as open."""
_GROUP_DEG, _AROUND_DEG, _ACROSS_DEG = 0.6, 0.3, 0.12
_CHANNELS = shapely.MultiLineString(
    [((12.7, 55.72), (12.69, 55.6), (12.7, 55.52)), ((104.2, 1.15), (104.2, 0.95), (104.5, 0.6))]
)
"""Drogden and the Riau Strait, which ships use though there is a wider way close by."""
_GRID_DEG = 0.001


def _in_groups(islands: Array) -> Array:
    """Near neighbours as one, such as those of an atoll. By a coast, that would close straits."""
    centres = shapely.get_coordinates(shapely.centroid(islands))
    group = fclusterdata(centres, _GROUP_DEG, "distance", method="complete") - 1
    return shapely.multipolygons(islands[group.argsort(kind="stable")], indices=np.sort(group))


def _with_room(island: shapely.Geometry, room_deg: float) -> shapely.Geometry:
    box = island.oriented_envelope
    shape = box if room_deg and box.area < _BOXED_DEG2 else island.convex_hull
    return shape.buffer(room_deg, join_style="mitre").simplify(room_deg / 4)


def _waters_joined(around: shapely.Geometry, solid: shapely.Geometry) -> int:
    """How many separate waters reach the edge of `around`."""
    wide = solid.buffer(_LEAST_HALF_WIDTH_DEG, join_style="mitre", mitre_limit=1.5)
    return int(shapely.intersects(shapely.get_parts(around - wide), around.exterior).sum())


def _lacking(land: shapely.Geometry, barred: shapely.Geometry) -> tuple[Array, Array]:
    """The islands and the headlands of `land` that lie in the open sea, the largest first, and the
    most room for each."""
    parts = shapely.get_parts(land)
    small = shapely.area(parts) < _LARGEST_DEG2
    islands = parts[small & ~shapely.contains(barred, parts)]
    remote = ~shapely.dwithin(barred, islands, _GROUP_DEG)
    islands = np.append(islands[~remote], _in_groups(islands[remote]))
    headlands = shapely.get_parts(shapely.multipolygons(parts[~small]) - barred)
    areas = shapely.area(headlands)
    headlands = headlands[(areas > _SLIVER_DEG2) & (areas < _LARGEST_DEG2)]
    every = np.append(islands, headlands)
    order = (-shapely.area(every)).argsort(kind="stable")
    return every[order], np.where(order < len(islands), ROOMS_DEG[-1], 0.0)


def convert(source: Path) -> None:
    barred = inshore(read_land(NATURAL_EARTH) | shoals())
    shapely.prepare(barred)
    islands, most_deg = _lacking(read_land(source), barred)
    most_deg[shapely.dwithin(_CHANNELS, islands, 2 * ROOMS_DEG[-1])] = 0
    arounds = shapely.envelope(shapely.buffer(shapely.envelope(islands), _AROUND_DEG))
    coasts, tree = shapely.intersection(arounds, barred), shapely.STRtree(arounds)
    areas = shapely.empty(len(islands), shapely.GeometryType.POLYGON)
    neighbours = shapely.STRtree(islands)

    def closes(area: shapely.Geometry, near: int) -> bool:
        """Whether it parts any waters around an island."""
        solid = shapely.union_all([coasts[near], *areas[tree.query(arounds[near])]])
        return _waters_joined(arounds[near], solid | area) > _waters_joined(arounds[near], solid)

    for room_deg in ROOMS_DEG:  # so that none takes the room that its neighbour needs
        for i in np.flatnonzero(most_deg >= room_deg):
            area = _with_room(islands[i], room_deg)
            if not any(closes(area, k) for k in neighbours.query(area, "dwithin", _ACROSS_DEG)):
                areas[i] = area
    parts = shapely.get_parts(shapely.union_all(areas, grid_size=_GRID_DEG))
    filled = shapely.union_all(shapely.polygons(shapely.get_exterior_ring(parts)))
    lines = shapely.to_wkt(shapely.get_parts(filled), rounding_precision=3)
    TABLE.write_text("".join(f"{line}\n" for line in sorted(lines)))


if __name__ == "__main__":
    convert(Path(sys.argv[1]))
