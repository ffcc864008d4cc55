import geopandas
import gymnasium
import numpy as np
import pytest
import shapely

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


@pytest.mark.parametrize(("algo", "preset"), [("ppo", None), ("a2c", "eco"), ("reinforce", None)])
def test_a_policy_steers_a_mirror_image_the_other_way(algo, preset):
    assert asymmetry(algo, preset) < 1e-3


@pytest.mark.parametrize(
    "settings", [{"mirror": False}, {"hidden": [15]}, {"normalise_observations": True}]
)
def test_networks_that_cannot_be_tied_learn_untied(settings):
    assert asymmetry(**settings) > 0.1
