import json
import math
import os

import geopandas
import pytest
import shapely

from pilotage_envs.errors import InputError
from pilotage_envs.ship.land import MAX_BYTES, read_land

pytestmark = pytest.mark.filterwarnings("ignore")
RING = [[0, 0], [9, 0], [9, 9], [0, 0]]


@pytest.mark.parametrize(
    ("ring", "crs", "cause"),
    [
        (RING[:3], "EPSG:4326", "no valid shape"),
        ([[0, 0], [9, math.nan], *RING[2:]], "EPSG:4326", "no valid shape"),
        (RING, "IAU_2015:30100", "Moon"),
    ],
)
def test_land_that_cannot_be_drawn_is_refused(tmp_path, ring, crs, cause):
    named = {"type": "name", "properties": {"name": crs}}
    file = tmp_path / "land.geojson"
    file.write_text(json.dumps({"type": "Polygon", "coordinates": [ring], "crs": named}))
    with pytest.raises(InputError, match=cause):
        read_land(file)


def test_a_shapefile_that_was_cut_short_does_not_lose_islands(tmp_path):
    file = tmp_path / "land.shp"
    geopandas.GeoSeries([shapely.box(x, 0, x + 1, 1) for x in (0, 2)], crs=4326).to_file(file)
    assert read_land(file).area == 2
    for size, cause in ((file.stat().st_size - 9, "cut short"), (MAX_BYTES + 1, "256 MiB")):
        os.truncate(file, size)
        with pytest.raises(InputError, match=cause):
            read_land(file)
