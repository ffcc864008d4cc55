"""Small islands and headlands that the coast at 1:50 million lacks, each with its sea room."""

import functools
from pathlib import Path

import shapely

TABLE = Path(__file__).parent / "data" / "islets.wkt"


@functools.cache
def islets() -> shapely.Geometry:
    areas = shapely.multipolygons(shapely.from_wkt(TABLE.read_text().splitlines()))
    shapely.prepare(areas)
    return areas
