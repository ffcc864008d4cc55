"""Turning land polygons into the arrays of a chart. It runs once a land file; `chart` caches it."""

from collections.abc import Callable
from functools import partial

import numpy as np
import shapely
from scipy.sparse import coo_array
from scipy.spatial import KDTree

from pilotage_envs.batch import Array
from pilotage_envs.ship import coast, corners
from pilotage_envs.ship.land import land_mask, widened
from pilotage_envs.ship.sphere import (
    RADIUS_NM,
    cube_centres,
    distances_nm,
    nearest_on,
    to_lon_lat,
    to_points,
    unit,
)
from pilotage_envs.store import read_only

# Ships are stopped this far off the polygons, which covers the gap between a great circle and a
# line that is straight in degrees. Routes turn further out, so that following one is never blocked.
BARRIER_DEG = 0.004
OUTLINE_DEG = 0.011
_SHORELINE_DEG = 0.001
_COASTAL_NM, _FINE_NM = 15.0, 120.0


def survey(land: shapely.Geometry, plain: bool) -> dict[str, Array]:
    """A chart that is not `plain` is of the open sea: it has no ponds, and no ends to draw from."""
    barrier, outline = widened(land, BARRIER_DEG), widened(land, OUTLINE_DEG)
    shore, coastal_distance = _index_coast(barrier)
    points = _find_corners(outline, barrier)
    marks = np.empty(6 * corners.SIDE**2, np.int32)
    cell, corner = _rows(partial(corners.sightings, shore, points, marks), 400 * len(points))
    first, seen = _by_cell(cell, corner, corners.SIDE)
    least_nm = _least_nm(points, first, seen)
    lots = np.repeat(2 * np.arange(len(first) - 1, dtype=np.uint16), np.diff(first))
    order = np.argsort(lots + (least_nm > corners.CLOSE_NM), kind="stable")
    headlands = corners.Corners(points, first, read_only(seen[order]), read_only(least_nm[order]))
    a, b = _rows(partial(corners.links, shore, headlands), 40 * len(points))
    legs_nm = np.tile(distances_nm(points[a, :3], points[b, :3]), 2)
    graph = coo_array((legs_nm, (np.append(a, b), np.append(b, a))), (len(points),) * 2).tocsr()
    ends = _ends_afloat(outline) if plain else np.empty((0, 3))
    outline = outline if plain else _without_ponds(outline)
    return {
        **{f"coast_{name}": getattr(shore, name) for name in ("room_nm", "first", "arcs")},
        **{f"corners_{name}": array for name, array in headlands._asdict().items()},
        "links_first": graph.indptr.astype(np.int32),
        "links_to": graph.indices.astype(np.int32),
        "links_nm": graph.data.astype(np.float32),
        "sea_ends": ends[:60_000],
        "coast_ends": ends[np.isfinite(coastal_distance(ends))],
        "mask": _strips(land_mask(land, coast.MASK_PER_DEG)),
        "land_wkb": np.frombuffer(land.wkb, np.uint8),
        "outline_wkb": np.frombuffer(outline.wkb, np.uint8),
        "shoreline": _shoreline(outline),
    }


def _least_nm(points: Array, first: Array, seen: Array) -> Array:
    """See `Corners.least_nm`. There are millions, so it goes an axis at a time."""
    centres, places = cube_centres(corners.SIDE).T.astype(np.float32), points.T[:3]
    cosines = np.zeros(len(seen), np.float32)
    for centre, place in zip(centres, places.astype(np.float32, order="C"), strict=True):
        cosines += np.repeat(centre, np.diff(first)) * place.take(seen)
    beyond = np.arccos(cosines.clip(-1, 1)) - 2**0.5 / corners.SIDE
    return (beyond.clip(min=0) * RADIUS_NM).astype(np.uint16)


def _ends_afloat(outline: shapely.Geometry) -> Array:
    water = _largest(shapely.box(-180, -85, 180, 85) - outline)
    ends = unit(np.random.default_rng(0).normal(size=(400_000, 3)))
    return ends[shapely.contains_xy(water, *to_lon_lat(ends).T)]


def _without_ponds(outline: shapely.Geometry) -> shapely.Geometry:
    """All but the ocean and the Caspian. One may see the sea through a slit in the barrier, and so
    seem a part of it."""
    globe = shapely.box(-181, -89.9, 181, 89.9)
    waters = shapely.get_parts(globe - outline)
    seas = shapely.multipolygons(waters[shapely.area(waters).argsort()[-2:]])
    return globe - seas


def _shoreline(outline: shapely.Geometry) -> Array:
    """See `Chart.shoreline`. What lies past 180° or at a pole is only where the map was cut."""
    off = outline.buffer(_SHORELINE_DEG, join_style="mitre")
    lon_lat, ring = _ring_vertices(off, 0.05)
    vertices, (lon, lat) = to_points(lon_lat), lon_lat.T
    arcs, previous = _arcs(ring)
    real = (abs(lon) <= 180) & (abs(lat) < 89)
    kept = np.flatnonzero(real[arcs] & real[arcs + 1])
    kept = kept[np.argsort(lat[arcs[kept]])]
    return np.hstack(vertices[np.stack([arcs, arcs + 1, arcs[previous]])[:, kept]]).T


def _strips(mask: Array) -> Array:
    strips = mask.reshape(len(mask), -1, 32).swapaxes(0, 1)
    return np.packbits(strips, bitorder="little").view(np.int32)


def _largest(area: shapely.Geometry) -> shapely.Geometry:
    parts = shapely.get_parts(area)
    largest = parts[shapely.area(parts).argmax()]
    shapely.prepare(largest)
    return largest


def _rows(fill: Callable[[Array], int], guess: int) -> Array:
    """The two columns that `fill` writes. It runs again if `guess` rows were too few."""
    out = np.empty((guess, 2), np.int32)
    count = fill(out)
    return out[:count].T if count <= guess else _rows(fill, count)


def _by_cell(cell: Array, item: Array, side: int) -> tuple[Array, Array]:
    shape = (6 * side * side, item.max(initial=0) + 1)
    table = coo_array((np.ones(len(cell), bool), (cell, item)), shape=shape).tocsr()
    return read_only(table.indptr, np.int32), read_only(table.indices, np.int32)


def _ring_vertices(area: shapely.Geometry, spacing_deg: float) -> tuple[Array, Array]:
    """The (lon, lat) of all rings, each ring closed, and the number of each one's ring."""
    rings = shapely.get_rings(shapely.get_parts(area))
    return shapely.get_coordinates(shapely.segmentize(rings, spacing_deg), return_index=True)


def _arcs(ring: Array) -> tuple[Array, Array]:
    """The first vertex of each arc, and the number of the arc before it on its ring."""
    arcs = np.flatnonzero(ring[:-1] == ring[1:])
    previous = np.arange(len(arcs)) - 1
    starts = np.flatnonzero(np.diff(ring[arcs], prepend=-1))
    previous[starts] = np.append(starts[1:], len(arcs)) - 1
    return arcs, previous


def _ring_points(area: shapely.Geometry, spacing_deg: float) -> tuple[Array, Array]:
    lon_lat, ring = _ring_vertices(area, spacing_deg)
    return to_points(lon_lat), ring


def _at_least(middles: KDTree, centres: Array) -> Array:
    """How far each cell's centre is from the nearest of `middles`, or somewhat less.

    A rough, capped search is several times quicker, and far from land one serves four cells.
    """

    def search(points: Array) -> Array:
        error, farthest = 0.1, 0.16
        found = middles.query(points, eps=error, distance_upper_bound=farthest)[0]
        return np.minimum(found, farthest) / (1 + error)

    half = coast.SIDE // 2
    coarse = search(cube_centres(half)).reshape(6, half, half)
    apart = coarse.repeat(2, axis=1).repeat(2, axis=2).ravel() - 2**0.5 / coast.SIDE
    near = apart < _FINE_NM / RADIUS_NM
    apart[near] = search(centres[near])
    return apart


def _index_coast(barrier: shapely.Geometry) -> tuple[coast.Coast, Callable[[Array], Array]]:
    vertices, ring = _ring_points(barrier, 0.15)
    arcs = _arcs(ring)[0]
    middles = KDTree(unit(vertices[arcs] + vertices[arcs + 1]), compact_nodes=False)
    half_arc = distances_nm(vertices[arcs], vertices[arcs + 1]).max() / 2 / RADIUS_NM
    centres = cube_centres(coast.SIDE)
    radii = 1.01 * 2**0.5 / coast.SIDE * abs(centres).max(axis=1)  # smaller toward the cube's edges
    reach, slack = coast.REACH_NM / RADIUS_NM, 1.01 * half_arc + radii
    room = _at_least(middles, centres) - slack
    near = np.flatnonzero(room <= reach)
    pairs = KDTree(centres[near]).sparse_distance_matrix(
        middles, reach + slack.max(), output_type="ndarray"
    )
    cell, arc = near[pairs["i"]], arcs[pairs["j"]]
    nearest = nearest_on(centres[cell], vertices[arc], vertices[arc + 1])
    gaps = np.linalg.norm(centres[cell] - nearest, axis=1) - radii[cell]
    room[near] = 1.001 * reach
    np.minimum.at(room, cell, gaps)
    ends = np.hstack([vertices[arcs], vertices[arcs + 1]]).astype(np.float32)
    first, listed = _by_cell(*_cells_crossed(ends.astype(float).reshape(-1, 2, 3)), coast.WIDE)
    shore = coast.Coast(
        read_only(np.maximum(room, 0) * RADIUS_NM, np.float32),
        first,
        read_only(ends[listed], np.float32),
        np.empty((0, 3)),
    )
    return shore, lambda p: middles.query(p, distance_upper_bound=_COASTAL_NM / RADIUS_NM)[0]


def _cells_crossed(ends: Array) -> tuple[Array, Array]:
    """Pairs of a cell and an arc whose box touches it, on every face that has the arc in view."""
    cells, arcs = [], []
    for face in range(6):
        depth, *across = np.roll(np.moveaxis(ends, -1, 0), -(face // 2), axis=0)
        depth = depth * (-1) ** face
        seen = np.flatnonzero(depth.min(axis=1) > 0.4)
        on_grid = 0.5 * (coast.SIDE * np.array(across)[:, seen] / depth[seen] + coast.WIDE)
        low = np.floor(on_grid.min(axis=2) - 1e-3).astype(int).clip(min=0)
        high = np.floor(on_grid.max(axis=2) + 1e-3).astype(int).clip(max=coast.WIDE - 1)
        for step in np.ndindex(*(high - low).max(axis=1, initial=0) + 1):
            cell = low + np.array(step)[:, None]
            inside = (cell <= high).all(axis=0)
            cells.append((face * coast.WIDE + cell[0, inside]) * coast.WIDE + cell[1, inside])
            arcs.append(seen[inside])
    return np.concatenate(cells), np.concatenate(arcs)


def _find_corners(outline: shapely.Geometry, barrier: shapely.Geometry) -> Array:
    vertices, ring = _ring_points(outline, 1.0)
    arcs, previous = _arcs(ring)
    after = np.cross(vertices[arcs], vertices[arcs + 1])
    after /= np.maximum(np.linalg.norm(after, axis=1, keepdims=True), 1e-300)
    point, before = vertices[arcs], after[previous]
    convex = (np.cross(before, after) * point).sum(axis=1) > 1e-9
    shapely.prepare(barrier)
    afloat = ~shapely.intersects_xy(barrier, *to_lon_lat(point).T)  # false at cuts along 180°
    return read_only(np.hstack([point, before, after])[convex & afloat], np.float64)
