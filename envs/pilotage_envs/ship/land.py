"""Reading land polygons, in longitude and latitude."""

from pathlib import Path

import geopandas
import numpy as np
import pyogrio.errors
import pyproj
import rasterio.features
import rasterio.transform
import shapely

from pilotage_envs.batch import Array
from pilotage_envs.errors import InputError
from pilotage_envs.ship.passages import CANAL_HALF_WIDTH_DEG, CANALS

MAX_VERTICES = 1_000_000
MAX_BYTES = 256 << 20
WGS84 = pyproj.CRS.from_epsg(4326)


def read_land(file: Path) -> shapely.Geometry:
    """All the polygons of a vector file as one geometry within ±180°, with the canals cut."""
    if file.stat().st_size > MAX_BYTES:
        raise InputError(f"{file} is larger than {MAX_BYTES >> 20} MiB. Simplify it.")
    try:
        shapes = geopandas.read_file(file, columns=[], on_invalid="ignore").geometry
    except (pyogrio.errors.DataSourceError, pyogrio.errors.DataLayerError, AttributeError) as error:
        raise InputError(f"{file} is not a vector file, such as GeoJSON or a shapefile.") from error
    if shapes.count_coordinates().sum() > MAX_VERTICES:
        raise InputError(f"{file} has over {MAX_VERTICES:,} vertices. Simplify it.")
    if shapes.isna().any() or not np.isfinite(shapely.get_coordinates(shapes.array)).all():
        raise InputError(f"{file} is cut short, or has a feature with no valid shape. Mend it.")
    if shapes.crs is not None and shapes.crs != WGS84:
        try:
            shapes = shapes.to_crs(WGS84)
        except pyproj.exceptions.ProjError as error:
            raise InputError(f"{file} is in {shapes.crs.name}. Convert it to WGS 84.") from error
    parts = shapely.get_parts(shapely.get_parts(shapes.make_valid().to_numpy()))
    polygons = parts[shapely.area(parts) > 0]
    if not len(polygons):
        raise InputError(f"{file} has no polygons. Land must be areas, not coast lines.")
    west, south, east, north = shapely.total_bounds(polygons)
    if not (west >= -360.001 and east <= 360.001 and south >= -90.001 and north <= 90.001):
        raise InputError(f"{file} is not in degrees, and names no CRS that says what it is in.")
    land = shapely.union_all(polygons)
    if west < -180.001 or east > 180.001:
        copies = [
            shapely.transform(land, lambda xy, x=x: xy + np.array([x, 0])) for x in (-360, 360)
        ]
        land = shapely.union_all([land, *copies]) & shapely.box(-180, -90, 180, 90)
    return land - canal_zones()


def canal_zones() -> shapely.Geometry:
    lines = shapely.MultiLineString(list(CANALS.values()))
    return lines.buffer(CANAL_HALF_WIDTH_DEG, cap_style="square", join_style="mitre")


def widened(land: shapely.Geometry, margin_deg: float) -> shapely.Geometry:
    """Land with a margin, each ring having the land on its left."""
    wide = land.buffer(margin_deg, join_style="mitre", mitre_limit=1.5).simplify(margin_deg / 4)
    return shapely.orient_polygons(wide & shapely.box(-181, -89.9, 181, 89.9))


def land_mask(land: shapely.Geometry, cells_per_degree: int) -> Array:
    """Whether each cell has any land, with rows from the south and columns from 180°W."""
    size = 1 / cells_per_degree
    return rasterio.features.rasterize(
        [land],
        out_shape=(180 * cells_per_degree, 360 * cells_per_degree),
        transform=rasterio.transform.Affine(size, 0, -180, 0, size, -90),
        all_touched=True,
        dtype="uint8",
    )
