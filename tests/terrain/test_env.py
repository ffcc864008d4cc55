import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env

from pilotage_envs.errors import InputError
from pilotage_envs.terrain.env import TerrainBatch, TerrainEnv
from pilotage_envs.terrain.observation import direct_moves
from pilotage_envs.terrain.optimum import cheapest

NORTH, EAST, SOUTH, WEST = range(4)


def places(*cells):
    return [(995 - 10 * row, 5 + 10 * column) for row, column in cells]


@pytest.fixture
def ramp(write_raster):
    """Rises 2 m a cell to the east."""
    return write_raster(2.0 * np.indices((5, 7))[1])


@pytest.mark.parametrize("settings", [{"view": "cell", "cost": "classic"}, {"moves": 16}])
def test_it_is_a_gymnasium_env(settings):
    check_env(gymnasium.make("pilotage_envs:Terrain-v0", **settings).unwrapped)


def test_checkpoints_pay_once_and_in_order(ramp):
    env = TerrainEnv(dem=ramp, cost="classic", view="cell", places=places((2, 2), (2, 4), (2, 3)))
    assert env.reset(seed=0)[0].tolist() == [0, 2, 2]
    steps = [env.step(move) for move in (EAST, EAST, EAST, WEST, WEST)]
    assert [step[1] for step in steps] == pytest.approx([-0.003, 99.997, -0.003, -0.03, 99.97])
    assert [step[0][0] for step in steps] == [0, 1, 1, 1, 1]
    assert [step[2] for step in steps] == [False] * 4 + [True]
    assert steps[-1][4]["success"]


@pytest.mark.parametrize("move", [NORTH, WEST])
def test_classic_edges_are_deadly(ramp, move):
    env = TerrainEnv(dem=ramp, cost="classic", view="cell", places=places((1, 1), (2, 4)))
    env.reset(seed=0)
    _, reward, terminated, _, info = env.step(move)
    assert (reward, terminated, info["success"]) == (-100, True, False)


def test_a_walker_is_stopped_by_the_edge_and_runs_out_of_time(ramp):
    env = TerrainEnv(dem=ramp, moves=4, view="cell", places=places((0, 0), (0, 5)))
    env.reset(seed=0)
    steps = [env.step(NORTH) for _ in range(120)]
    assert {(tuple(step[0]), step[1], step[2]) for step in steps} == {((0, 0, 0), -1, False)}
    assert [step[3] for step in steps] == [False] * 119 + [True]


def test_falls_go_downhill_as_often_as_the_formula_says(write_raster):
    cliff = write_raster(40.0 * np.indices((7, 7))[1])
    batch = TerrainBatch(
        20_000, dem=cliff, cost="classic", view="cell", places=places((3, 3), (5, 5))
    )
    batch.reset(seed=0)
    cells, counts = np.unique(batch.step(np.full(20_000, NORTH))[0], axis=0, return_counts=True)
    assert cells.tolist() == [[0, 2, 3], [0, 3, 2]]
    assert counts[1] / 20_000 == pytest.approx((np.degrees(np.arctan(4)) / 90) ** 10 / 2, rel=0.08)


def test_progress_repays_level_ground_walked_straight(write_raster):
    flat = {"dem": write_raster(np.ones((3, 9))), "places": places((1, 1), (1, 7))}
    env = TerrainEnv(**flat, reward={"progress": 1})
    env.reset()
    terms = env.step(0)[4]["reward_terms"]
    assert (terms["cost"], terms["progress"]) == pytest.approx((-1, 1))


def test_the_local_view_turns_with_the_ground(write_raster):
    heights = np.random.default_rng(0).random((31, 31)) * 6
    heights[13, 14] = np.nan
    views = [
        TerrainEnv(dem=write_raster(z), places=places((15, 15), goal)).reset()[0]
        for z, goal in ((heights, (5, 17)), (np.rot90(heights), (13, 5)))
    ]
    assert views[0] == pytest.approx(views[1], abs=1e-5)


def test_drawn_journeys_can_be_walked():
    batch = TerrainBatch(60, landscape=3, max_slope_deg=25)
    views, _ = batch.reset(seed=0)
    assert len(np.unique(batch.walkers.stops)) > 110
    assert all(len(cheapest(batch.course.board, *stops)[0]) for stops in batch.walkers.stops)
    for _ in range(200):
        views, _, _, _, info = batch.step(direct_moves(views))
        assert views in batch.observation_space
        assert not info["reward_terms"]["blocked"].any()


def test_ground_with_no_room_for_a_journey_is_refused(write_raster):
    with pytest.raises(InputError, match="too little open ground"):
        TerrainEnv(dem=write_raster(np.zeros((50, 50)))).reset()
