import geopandas
import gymnasium
import numpy as np
import pytest
import shapely
import torch

from pilotage.algorithms.passes import ByAutograd, ByHand, learned_parts
from pilotage.algorithms.symmetry import Twins
from pilotage.job import Job
from pilotage.runs.training import Training
from pilotage_envs.ship.fan import mirror
from pilotage_envs.ship.weather import steady


def test_a_voyage_south_of_the_equator_is_the_mirror_image_of_one_north_of_it(tmp_path):
    islands = [shapely.box(-30, 10, -25, 14), shapely.box(-30, -14, -25, -10)]
    geopandas.GeoSeries(islands, crs=4326).to_file(land := tmp_path / "land.gpkg")
    lookout = {"rings": [(400, 60), (100, 80)], "ring_points": [5, 4]}
    tracks = []
    for side in (1, -1):
        weather = steady(6, side * 9)
        ship = gymnasium.make("pilotage_envs:Ship-v0", land=land, weather=weather, lookout=lookout)
        ends = {"start": (side * 12.9, -33.1), "goal": (side * 13, -20)}
        seen = [ship.reset(seed=0, options=ends)[0]]
        tracks.append(np.array(seen + [ship.step([side * 0.1])[0] for _ in range(8)]))
    sources, signs, _ = mirror(ship.unwrapped.batch.settings)
    sided = (sources != np.arange(len(sources))) | (signs < 0)
    assert (abs(tracks[0] - tracks[1]).max(axis=0)[sided] > 0.01).mean() > 0.8
    np.testing.assert_allclose(tracks[0][:, sources] * signs, tracks[1], atol=1e-3)


def asymmetry(algo="ppo", preset=None, **settings):
    job = Job.resolve("ship", algo, preset, {"algo": {"envs": 16, **settings}})
    training, (sources, signs, action_signs) = Training(job), mirror(job.world)
    for _ in range(2):
        training.step(0)
    seen, act = np.random.default_rng(0).normal(size=(50, len(sources))), training.policy().act
    return abs(act(seen[:, sources] * signs) - act(seen) * action_signs).max() / act(seen).std()


@pytest.mark.parametrize("precision", ["auto", "float32"])
@pytest.mark.parametrize(("algo", "preset"), [("ppo", None), ("a2c", "eco"), ("reinforce", None)])
def test_a_policy_steers_a_mirror_image_the_other_way(algo, preset, precision):
    assert asymmetry(algo, preset, precision=precision) < 1e-3


@pytest.mark.parametrize("activation", ["tanh", "relu"])
@pytest.mark.parametrize(("preset", "critic"), [(None, None), ("eco", [6]), (None, [2, 4, 8])])
def test_folded_networks_give_autograds_outputs_and_gradients(preset, critic, activation):
    algo = {"envs": 16, "precision": "float32", "activation": activation, "hidden": [8, 6]}
    job = Job.resolve("ship", "ppo", preset, {"algo": {**algo, "value_hidden": critic}})
    model = Training(job).trainer.algorithm.env_runner.module
    networks, parts = [model.net, model.critic], learned_parts(model)
    assert all(net.reflection for net in networks)
    vector = torch.nn.utils.parameters_to_vector(parts).detach()
    torch.nn.utils.vector_to_parameters(vector, parts)
    twins, random = Twins(model, mirror(job.world), vector.device), torch.manual_seed(0)
    ways = [way(networks, parts) for way in (ByHand, ByAutograd)]
    for rows in (50, 33, 50):  # room is kept from pass to pass, while the weights change
        twins.tie(vector.normal_(std=0.3, generator=random))
        x, found = torch.randn(rows, *model.inputs.shape, generator=random), []
        for way in ways:
            outputs = way.forward(x)
            slopes = [np.cos(np.arange(y.size, dtype="f")).reshape(y.shape) for y in outputs]
            gradients = twins.mean(way.gradient(slopes)).split([part.numel() for part in parts])
            found.append([*map(torch.from_numpy, outputs), *gradients])
        for ours, theirs in zip(*found, strict=True):
            assert (ours - theirs).norm() <= 1e-5 * theirs.norm() + 1e-6


@pytest.mark.parametrize(
    "settings", [{"mirror": False}, {"hidden": [15]}, {"normalise_observations": True}]
)
def test_networks_that_cannot_be_tied_learn_untied(settings):
    assert asymmetry(**settings) > 0.1
