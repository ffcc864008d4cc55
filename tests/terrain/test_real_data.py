"""Public rasters that are kept beside the checkout."""

import numpy as np
import pytest
import rasterio
from rasterio.enums import Resampling
from rasterio.vrt import WarpedVRT

from pilotage.terrain.routing import route
from pilotage_envs.errors import NoAnswerError


@pytest.fixture
def folder(shared_data):
    return shared_data / "terrain"


@pytest.fixture
def damavand(folder):
    return {"dem": folder / "damavand/dem.tif", "points": folder / "damavand/points.geojson"}


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize(("cost", "optimum"), [("classic", 3.447), ("tobler", 6.078)])
def test_q_learning_climbs_damavand(damavand, cost, optimum, seed):
    found = route(**damavand, cost=cost, seed=seed)
    assert found["method"] == "qlearning"
    assert found["optimal_cost"] == pytest.approx(optimum, abs=5e-4)
    assert found["cost"] <= 1.001 * found["optimal_cost"]


def test_damavand_in_utm_and_in_feet(damavand, write_raster):
    with rasterio.open(damavand["dem"]) as file:
        heights = file.read(1, masked=True)
        in_feet = np.ma.round(heights / 0.3048).filled(-1)
        feet = write_raster(in_feet, "ft.tif", file.transform, file.crs, {"units": "ft"}, nodata=-1)
        with WarpedVRT(file, crs="EPSG:32639", resampling=Resampling.bilinear) as warped:
            utm = write_raster(warped.read(1), "utm.tif", warped.transform, warped.crs, nodata=-1)
    for dem in feet, utm:
        assert route(dem, points=damavand["points"])["hours"] == pytest.approx(6.078, rel=0.03)


@pytest.mark.parametrize(
    ("name", "places", "straight_km"),
    [
        ("N49W124.tif", [(49.3712, -123.0984), (49.3788, -123.0834)], 1.38),
        ("inl_dem_feet.tif", [(43.45, -113.05), (43.3964, -113.0222)], 6.37),
        ("moon_dem.tif", [(0.67, 23.47), (26.13, 3.63)], 967),
        ("pre_runout_DEM.asc", [(70300, 361100), (71350, 361700)], 1.21),
    ],
)
def test_lengths_and_times_are_plausible(folder, name, places, straight_km):
    found = route(folder / name, places=places)
    assert 0.97 < found["length_m"] / 1000 / straight_km < 2.5  # the steep ones zigzag
    assert 1.5 < found["length_m"] / 1000 / found["hours"] < 5.1


def test_the_sea_is_not_walked(folder):
    across = {"dem": folder / "N49W124.tif", "places": [(49.27, -123.2), (49.35, -123.2)]}
    with pytest.raises(NoAnswerError, match="water"):
        route(**across)
    assert route(**across, allow_water=True)["length_m"] < 10_000
