"""Telling the bed of the sea, in a model that has depths, from land below sea level."""

import functools

import numpy as np
import shapely

from pilotage_envs.batch import Array
from pilotage_envs.files import NATURAL_EARTH
from pilotage_envs.terrain.ground import Ground
from pilotage_envs.terrain.surface import least_water_cells

DEEP_M = -10.0
"""Below any polder, and the noise of a coast."""
_CASPIAN = shapely.box(46.0, 36.0, 55.5, 48.0)
"""Its shores are as low, for a long way inland."""
_SAMPLES = 10_000


def seabed(ground: Ground, cell_size_m: Array) -> Array:
    """Each patch of ground below 0 m of which a large part is deep and off the coastline."""
    height_m, least = ground.height_m, least_water_cells(cell_size_m)
    deep = height_m < DEEP_M
    if ground.grid.frame.crs is None or np.count_nonzero(deep) < least:
        return np.zeros_like(deep)
    from scipy import ndimage

    every = np.count_nonzero(deep) // _SAMPLES + 1
    cells = np.column_stack(np.unravel_index(np.flatnonzero(deep)[::every], deep.shape))
    afloat = cells[~shapely.intersects_xy(_land(), ground.grid.lonlat(cells + ground.window[:2]))]
    patches, count = ndimage.label(height_m < 0, np.ones((3, 3)))
    return (every * np.bincount(patches[*afloat.T], minlength=count + 1) >= least)[patches]


@functools.cache
def _land() -> shapely.Geometry:
    import pyogrio.raw

    shapes = shapely.from_wkb(pyogrio.raw.read(NATURAL_EARTH, columns=[])[2])
    land = shapely.union_all([*shapely.make_valid(shapes), _CASPIAN])
    shapely.prepare(land)
    return land
