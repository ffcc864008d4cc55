"""Inshore waters, which a route enters only to reach its ends.

A line pulled taut round the coast shaves each headland and threads channels that no ship uses.
"""

import itertools

import numpy as np
import shapely

from pilotage_envs.batch import Array

OFFING_DEG = 0.125
"""7.5 nautical miles."""
SMALL_ISLAND_KM2 = 5000.0
SOUND_DEG = 0.08
"""A small island that is this near to larger land is passed on its seaward side."""
_FAIRWAY_DEG = 0.025
"""Half the least width that is left between two landmasses."""
_ZONES = (-90, -45, -30, 30, 45, 55, 62, 90)
_KM_PER_DEG = 111.2

# The Dardanelles, the Bosporus and the Singapore Strait have one landmass on both sides.
_FAIRWAYS = (
    ((25.95, 40.0), (26.3, 40.05), (26.45, 40.22), (26.75, 40.41), (27.2, 40.54), (27.6, 40.8)),
    ((28.96, 40.78), (29.05, 41.1), (29.21, 41.44)),
    ((103.3, 1.3), (103.55, 1.17), (103.75, 1.17), (103.95, 1.24), (104.5, 1.3)),
)


def inshore(land: shapely.Geometry) -> shapely.Geometry:
    """The land and the water near just one landmass, so that a strait keeps a way through it."""
    parts = shapely.get_parts(land)
    rough = shapely.simplify(parts, OFFING_DEG / 8)
    reach, part = _bands(rough, OFFING_DEG + _FAIRWAY_DEG)
    owner = _landmasses(parts)[part]
    a, b = shapely.STRtree(reach).query(reach, "intersects")
    apart = owner[a] < owner[b]
    between = shapely.intersection(reach[a[apart]], reach[b[apart]])
    given = shapely.MultiLineString(_FAIRWAYS).buffer(_FAIRWAY_DEG, quad_segs=2)
    fairways = shapely.union_all([given, *between]).buffer(_FAIRWAY_DEG, join_style="mitre")
    near = shapely.union_all(_bands(rough, OFFING_DEG)[0]).simplify(OFFING_DEG / 5)
    return land | (near - fairways)


def _bands(parts: Array, width_deg: float) -> tuple[Array, Array]:
    """Pieces of the parts, each widened alike in all directions, and the part that each is of."""
    bands, origins = [], []
    for south, north in itertools.pairwise(_ZONES):
        scale = np.array([np.cos(np.radians(np.clip((south + north) / 2, -65, 65))), 1])
        pieces = shapely.intersection(parts, shapely.box(-180, south, 180, north))
        present = np.flatnonzero(shapely.area(pieces))
        wide = shapely.buffer(
            shapely.transform(pieces[present], scale.__mul__), width_deg, quad_segs=2
        )
        bands.append(shapely.transform(wide, scale.__rtruediv__))
        origins.append(present)
    return np.concatenate(bands), np.concatenate(origins)


def _landmasses(parts: Array) -> Array:
    """A small island belongs to the nearest larger land, if only a narrow sound parts them."""
    lat = shapely.get_y(shapely.centroid(parts))
    km2 = shapely.area(parts) * _KM_PER_DEG**2 * np.cos(np.radians(lat))
    a, b = shapely.STRtree(parts).query(parts, "dwithin", SOUND_DEG)
    owner = np.arange(len(parts))
    for island in np.argsort(-km2):
        larger = b[(a == island) & (km2[b] > km2[island])]
        if km2[island] < SMALL_ISLAND_KM2 and len(larger):
            owner[island] = owner[larger[shapely.distance(parts[island], parts[larger]).argmin()]]
    return owner
