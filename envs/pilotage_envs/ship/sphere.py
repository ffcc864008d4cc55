"""Geometry on the globe. A point is a unit vector, so the poles and 180° are not special."""

import math

import numpy as np

from pilotage_envs.batch import Array
from pilotage_envs.jit import inlined

Vector = tuple[float, float, float]

RADIUS_NM = 6371.0088 / 1.852


def to_points(lon_lat: Array) -> Array:
    """(..., 2) degrees to (..., 3) unit vectors."""
    radians = np.radians(np.asarray(lon_lat, float))
    cosines, points = np.cos(radians), np.empty((*radians.shape[:-1], 3))
    points[..., 0], points[..., 1:] = cosines[..., 0], np.sin(radians)
    points[..., :2] *= cosines[..., 1:]
    return points


def to_lon_lat(points: Array) -> Array:
    x, y, z = points[..., :1], points[..., 1:2], points[..., 2:]
    return np.degrees(np.concatenate([np.arctan2(y, x), np.arctan2(z, np.hypot(x, y))], axis=-1))


def point_at(lon: float, lat: float) -> Vector:
    """`to_points` for one point, for which NumPy is slow."""
    lon, lat = math.radians(lon), math.radians(lat)
    return math.cos(lon) * math.cos(lat), math.sin(lon) * math.cos(lat), math.sin(lat)


def lon_lat(point: Vector) -> tuple[float, float]:
    """`to_lon_lat` for one point."""
    x, y, z = point
    return math.degrees(math.atan2(y, x)), math.degrees(math.atan2(z, math.hypot(x, y)))


def is_beyond(a: Vector, b: Vector, nm: float) -> bool:
    """Whether two points are further apart than `nm`."""
    return dot(a, b) < math.cos(nm / RADIUS_NM)


def unwrapped(track: Array) -> Array:
    """A track of (lon, lat) whose longitudes run on past 180°, so that none of them jumps."""
    track = np.array(track, float)
    track[1:, 0] -= 360 * np.rint((track[1:, 0] - track[:-1, 0]) / 360).cumsum()
    return track


def _lengths(vectors: Array) -> Array:
    return np.sqrt(np.vecdot(vectors, vectors))


def unit(vectors: Array) -> Array:
    return vectors / _lengths(vectors)[..., None]


def distances_nm(a: Array, b: Array) -> Array:
    """From the diagonals of a rhombus, which keeps its precision at any angle."""
    return 2 * RADIUS_NM * np.arctan2(_lengths(a - b), _lengths(a + b))


def length_nm(points: Array) -> float:
    return float(distances_nm(points[:-1], points[1:]).sum())


def nearest_on(points: Array, a: Array, b: Array) -> Array:
    """The nearest point to each of `points` on the chord from `a` to `b`."""
    along = b - a
    share = np.vecdot(points - a, along) / np.maximum(np.vecdot(along, along), 1e-30)
    return a + share.clip(0, 1)[:, None] * along


def densify(points: Array, spacing_nm: float = 10.0) -> Array:
    """The same path of great circles, with a point at least every `spacing_nm`."""
    legs_nm = distances_nm(points[:-1], points[1:])
    parts = np.maximum(np.ceil(legs_nm / spacing_nm), 1).astype(int)
    leg = np.repeat(np.arange(len(parts)), parts)
    share = (np.arange(len(leg)) - (np.cumsum(parts) - parts)[leg]) / parts[leg]
    angle = np.maximum(legs_nm[leg] / RADIUS_NM, 1e-9)
    before, after = np.sin((1 - share) * angle)[:, None], np.sin(share * angle)[:, None]
    return np.vstack([unit(before * points[leg] + after * points[leg + 1]), points[-1:]])


@inlined
def row(points: Array, i: int) -> Vector:
    return points[i, 0], points[i, 1], points[i, 2]


@inlined
def vector(point: Array) -> Vector:
    return point[0], point[1], point[2]


@inlined
def put(point: Array, p: Vector) -> None:
    point[0], point[1], point[2] = p


@inlined
def dot(a: Vector, b: Vector) -> float:
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2]


@inlined
def cross(a: Vector, b: Vector) -> Vector:
    return a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]


@inlined
def mix(s: float, a: Vector, t: float, b: Vector) -> Vector:
    return s * a[0] + t * b[0], s * a[1] + t * b[1], s * a[2] + t * b[2]


@inlined
def foot(p: Vector, a: Vector, b: Vector) -> Vector:
    """`nearest_on` for one point."""
    along = mix(1.0, b, -1.0, a)
    share = dot(mix(1.0, p, -1.0, a), along) / max(dot(along, along), 1e-30)
    return mix(1.0, a, min(max(share, 0.0), 1.0), along)


# These keep the precision of their arguments, `f`, since twice as many single-precision numbers fit
# in a vector register.


@inlined
def normalised(a: Vector) -> Vector:
    scale = type(a[0])(1) / math.sqrt(dot(a, a))
    return scale * a[0], scale * a[1], scale * a[2]


@inlined
def _acute(y: float, x: float, radius: float) -> float:
    """The angle of a point with `x` ≥ 0 on a circle, from a minimax series for half of it."""
    f = type(x)
    r = y / (radius + x)
    s = r * r
    s2 = s * s  # in pairs, so that the terms need not wait for each other
    low = f(-0.6666597412) + s * f(0.3998079319) + s2 * (f(-0.2837195007) + s * f(0.2114786208))
    high = f(-0.1473340771) + s * f(0.0822436662) + s2 * (f(-0.0302650390) + s * f(0.0052444806))
    return r * (f(2) + s * (low + s2 * s2 * high))


@inlined
def _angle_on(y: float, x: float, radius: float) -> float:
    f, acute = type(x), _acute(y, abs(x), radius)
    return math.copysign(f(math.pi), y) - acute if x < f(0) else acute


@inlined
def _hypot(x: float, y: float) -> float:
    """Never quite 0, so that it can divide."""
    return math.sqrt(x * x + y * y + type(x)(1e-36))


@inlined
def angle(y: float, x: float) -> float:
    """atan2 to 2e-8, which unlike the library's vectorises."""
    return _angle_on(y, x, _hypot(x, y))


@inlined
def toward(p: Vector, q: Vector) -> tuple[Vector, float]:
    """The direction at `p` of the great circle to `q`, and its length in nautical miles."""
    f, cosine = type(p[0]), dot(p, q)
    d = mix(f(1), q, -cosine, p)
    sine = math.sqrt(dot(d, d))
    if sine < f(1e-10):  # the same point or its antipode: any direction serves
        d = cross(p, (f(0.36), f(0.48), f(0.8)))
    return normalised(d), f(RADIUS_NM) * _angle_on(sine, cosine, f(1))


@inlined
def nudge(p: Vector, d: Vector, length_nm: float) -> tuple[Vector, Vector]:
    """`advance` by a series, which is good to 2e-13 up to 170 nautical miles."""
    f = type(length_nm)
    a, one = length_nm * f(1 / RADIUS_NM), f(1)
    s = a * a
    sine = a * (one - s * f(1 / 6) * (one - s * f(1 / 20)))
    cosine = one - s * f(0.5) * (one - s * f(1 / 12) * (one - s * f(1 / 30)))
    return mix(cosine, p, sine, d), mix(cosine, d, -sine, p)


@inlined
def advance(p: Vector, d: Vector, length_nm: float) -> tuple[Vector, Vector]:
    """The point and the direction after `length_nm` along the great circle from `p` along `d`."""
    if length_nm < 170:
        return nudge(p, d, length_nm)
    sine, cosine = math.sin(length_nm / RADIUS_NM), math.cos(length_nm / RADIUS_NM)
    return mix(cosine, p, sine, d), mix(cosine, d, -sine, p)


@inlined
def cos_sin(radians: float) -> tuple[float, float]:
    """To 1e-15, by Lambert's fraction for the tangent. A call of the library's spills registers."""
    x = 0.25 * (radians - 2 * math.pi * np.rint(radians * (0.5 / math.pi)))
    s = x * x
    rise = x * (2027025 - s * (270270 - s * (6930 - s * 36)))
    run = 2027025 - s * (945945 - s * (51975 - s * (630 - s)))
    run, rise = run * run - rise * rise, 2 * run * rise
    scale = 1 / (run * run + rise * rise)
    return (run * run - rise * rise) * scale, 2 * run * rise * scale


@inlined
def turned(p: Vector, d: Vector, radians: float) -> Vector:
    """The direction `d` at `p`, turned to starboard."""
    cosine, sine = cos_sin(radians)
    return mix(cosine, d, sine, cross(d, p))


@inlined
def from_axis(p: Vector) -> float:
    """The cosine of the latitude, which the next two are given as `rho`."""
    return _hypot(p[0], p[1])


@inlined
def longitude(p: Vector, rho: float) -> float:
    return type(rho)(180 / math.pi) * _angle_on(p[1], p[0], rho)


@inlined
def latitude(p: Vector, rho: float) -> float:
    return type(rho)(180 / math.pi) * _acute(p[2], rho, type(rho)(1))


@inlined
def heading_parts(p: Vector, d: Vector) -> tuple[float, float]:
    """The east and north parts of the direction `d` at `p`, times the cosine of the latitude."""
    return p[0] * d[1] - p[1] * d[0], d[2]


@inlined
def position(p: Vector, d: Vector) -> tuple[float, float, float, float]:
    """Longitude and latitude in degrees, and the east and north parts of the direction `d`."""
    (east, north), rho = heading_parts(p, d), from_axis(p)
    return longitude(p, rho), latitude(p, rho), east / rho, north / rho


@inlined
def cube_face(p: Vector) -> int:
    """The face that `p` is under, of a cube around the globe."""
    x, y, z = p
    if abs(x) >= abs(y) and abs(x) >= abs(z):
        return 0 + (x < 0)
    return 2 + (y < 0) if abs(y) >= abs(z) else 4 + (z < 0)


@inlined
def on_face(p: Vector, face: int) -> tuple[float, float]:
    """`p` on a face's plane, where the face spans -1 to 1 and great circles are straight."""
    x, y, z = p
    depth = x if face < 2 else y if face < 4 else z
    scale = type(depth)(1) / abs(depth)
    u, v = y if face < 2 else z if face < 4 else x, z if face < 2 else x if face < 4 else y
    return u * scale, v * scale


@inlined
def cube_cell(p: Vector, side: int) -> int:
    """The cell of `p` on the cube, with `side` × `side` cells a face."""
    face, half = cube_face(p), type(p[0])(0.5 * side)
    u, v = on_face(p, face)
    last = type(half)(side - 1)
    i, j = np.int32(min(u * half + half, last)), np.int32(min(v * half + half, last))
    return (face * side + int(i)) * side + int(j)


def cube_centres(side: int) -> Array:
    """The centre of each cell. No point of a cell is over √2 / `side` radians from it."""
    ticks = (np.arange(side) + 0.5) * 2 / side - 1
    u, v = np.meshgrid(ticks, ticks, indexing="ij")
    faces = [
        np.roll(np.stack([np.full_like(u, depth), u, v], axis=-1), axis, axis=-1)
        for axis in range(3)
        for depth in (1.0, -1.0)
    ]
    return unit(np.reshape(faces, (-1, 3)))
