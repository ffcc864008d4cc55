import numpy as np
import onnx
import pytest
import xarray

from pilotage.export import policy_file
from pilotage.ship import Navigator
from pilotage_envs.ship.fan import observation_size
from pilotage_envs.ship.settings import ShipSettings


@pytest.fixture(scope="session")
def helm(tmp_path_factory):
    """Make the file of a policy that always turns by the same share of its helm."""
    folder, make = tmp_path_factory.mktemp("policies"), onnx.helper

    def policy(turn=0.0, **values):
        settings = ShipSettings(**values)
        size = observation_size(settings.lookout)
        weights = {"w": np.zeros((size, 1), np.float32), "b": np.full(1, turn, np.float32)}
        graph = make.make_graph(
            [make.make_node("Gemm", ["observation", "w", "b"], ["action"])],
            "helm",
            [make.make_tensor_value_info("observation", onnx.TensorProto.FLOAT, ["n", size])],
            [make.make_tensor_value_info("action", onnx.TensorProto.FLOAT, ["n", 1])],
            [onnx.numpy_helper.from_array(array, name) for name, array in weights.items()],
        )
        file = folder / f"{len(list(folder.iterdir()))}.onnx"
        file.write_bytes(policy_file(graph, "ship", settings))
        return file

    return policy


@pytest.fixture(scope="session")
def calm(helm):
    return Navigator(policy=helm())


@pytest.fixture(scope="session")
def netcdf(tmp_path_factory):
    """Write a forecast that starts in 2026. A field is a number or a function of hour, lat, lon."""
    folder = tmp_path_factory.mktemp("forecasts")

    def write(lat, lon, hours=(0, 6), edit=lambda dataset: dataset, form="NETCDF4", **fields):
        axes = np.meshgrid(hours, lat, lon, indexing="ij")
        dims = ("time", "latitude", "longitude")
        times = np.datetime64("2026-01-01T00", "ns") + np.array(hours, "timedelta64[h]")
        dataset = xarray.Dataset(
            {
                name: (dims, (field(*axes) if callable(field) else field) + 0.0 * axes[0])
                for name, field in fields.items()
            },
            dict(zip(dims, (times, np.array(lat), np.array(lon)), strict=True)),
        )
        file = folder / f"{len(list(folder.iterdir()))}.nc"
        edit(dataset).to_netcdf(file, format=form)
        return file

    return write


@pytest.fixture(scope="session")
def storm(netcdf):
    """A sea of 1 m, with one of 9 m that stays at 30°N 40°W."""

    def height(hour, lat, lon):
        return 1 + 8 * np.exp(-((lat - 30) ** 2 + (lon + 40) ** 2) / 8)

    return netcdf(np.arange(10, 51), np.arange(-70, -9), range(0, 241, 24), swh=height)
