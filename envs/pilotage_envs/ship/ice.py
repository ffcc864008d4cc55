"""The polar waters that routes keep out of. They are fixed: no season and no ice report."""

import functools

import shapely

SOUTHERN_LIMIT_DEG = -60.0

# From 180°W to 180°E, as (longitude, latitude), straight in degrees. At sea it is modelled on the
# Arctic waters of the IMO Polar Code; over land it only has to part one sea from the next.
NORTHERN_LIMIT = (
    (-180, 60), (-160, 60), (-155, 64), (-100, 64), (-100, 57), (-84, 49), (-76, 50), (-64.5, 57),
    (-64.6, 60), (-56.6, 60), (-42, 58), (-35.5, 64.6), (-26.6, 67.1), (-9.0, 70.8), (19.0, 73.5),
    (43.4, 68.6), (44.6, 68.2), (44.6, 67.2), (45.3, 66.3), (60, 64), (160, 64), (167, 62.7),
    (164.2, 60), (180, 60),
)  # fmt: skip


@functools.cache
def ice_area() -> shapely.Geometry:
    arctic = shapely.Polygon([*NORTHERN_LIMIT, (180, 90), (-180, 90)])
    return shapely.MultiPolygon([arctic, shapely.box(-180, -90, 180, SOUTHERN_LIMIT_DEG)])
