import numpy as np
import pytest
import rasterio
from affine import Affine

from pilotage_envs.terrain.course import Course
from pilotage_envs.terrain.raster import Raster, sample_raster
from pilotage_envs.terrain.settings import TerrainSettings
from pilotage_envs.terrain.site import Site


@pytest.fixture(scope="session")
def site_of():
    """A site on heights in memory. Points are (row, column), and nothing is water by default."""

    def make(heights, points=(), cell_m=(10, 10), **settings):
        raster = Raster.of("made", np.array(heights), Affine(cell_m[1], 0, 0, 0, -cell_m[0], 0))
        rules = TerrainSettings.parse({"allow_water": True, **settings})
        return Site(rules, raster, np.array(points, np.int64).reshape(-1, 2))

    return make


@pytest.fixture(scope="session")
def course_of(site_of):
    def make(heights, **settings) -> Course:
        return site_of(heights, **settings).course()

    return make


@pytest.fixture
def write_raster(tmp_path):
    """Write heights to a file. By default it has 10 m cells, no CRS, and a corner at (0, 1000)."""

    def write(heights, name="dem.tif", transform=None, crs=None, band=None, **profile):
        heights, path = np.asarray(heights), tmp_path / name
        place = {"transform": transform or Affine(10, 0, 0, 0, -10, 1000), "crs": crs}
        size = {"height": heights.shape[0], "width": heights.shape[1], "count": 1}
        with rasterio.open(path, "w", dtype=heights.dtype, **size, **place, **profile) as file:
            file.write(heights, 1)
            for key, value in (band or {}).items():
                setattr(file, key, (value,))
        return path

    return write


@pytest.fixture(scope="session")
def hills():
    """Heights (int16), transform in degrees, and two (lat, lon) places: part of the sample."""
    sample = sample_raster()
    heights = sample.heights_m(sample.grid.whole)[240:310, 200:290]
    transform = Affine(1 / 1200, 0, -84.25, 0, -1 / 1200, 36.55)
    return heights, transform, [(36.5404, -84.1846), (36.5004, -84.2354)]


@pytest.fixture
def dem(hills, write_raster):
    return write_raster(hills[0], transform=hills[1], crs="EPSG:4326")
