"""The wide view, and what training with it uses: the guide and ground that is renewed."""

import numpy as np
import pytest

from pilotage_envs.terrain import guide, vista
from pilotage_envs.terrain.env import TerrainBatch, TerrainEnv
from pilotage_envs.terrain.observation import direct_moves, local_size
from pilotage_envs.terrain.optimum import cheapest

SIDE = 192


def places(*cells):
    return [(995 - 10 * row, 5 + 10 * column) for row, column in cells]


@pytest.fixture
def look(write_raster):
    """The first view from the middle of some heights, by default with the goal to the north."""

    def first_view(heights, start=(96, 96), goal=(36, 96), **settings):
        corners = (0, 0), np.subtract(heights.shape, 1)  # later stops, so that all is read
        dem, ends = write_raster(heights), places(start, goal, *corners)
        settings = {"wide_view": True, "allow_water": True, **settings}
        return TerrainEnv(dem=dem, places=ends, **settings).reset()[0]

    return first_view


def rings(view):
    """Grades, ease and walls, each by ring and bearing."""
    points = view[-vista.SIZE :].reshape(3, -1)
    return points[:, : vista.RING_POINTS].reshape(3, -1, vista.BEARINGS)


@pytest.mark.parametrize("moves", [4, 8, 16])
def test_it_only_adds_to_the_local_view(look, moves):
    heights = np.random.default_rng(0).random((SIDE, SIDE)) * 5
    wide, local = (look(heights, moves=moves, wide_view=flag) for flag in (True, False))
    assert wide[: local_size(moves)].tolist() == local.tolist()


def test_an_even_slope_reads_as_its_grade(look):
    grades, ease, walls = rings(look(-2.0 * np.indices((SIDE, SIDE))[0]))
    bearings = np.arange(vista.BEARINGS) * 2 * np.pi / vista.BEARINGS
    assert grades / 3 == pytest.approx(np.tile(0.2 * np.cos(bearings), (5, 1)), abs=0.035)
    assert ease == pytest.approx(np.exp(-3.5 * 0.2), abs=1e-3)
    assert not walls.any()


def test_a_far_river_shows_as_a_wall_and_as_many_crags_hardly_do(look):
    river, crags = np.zeros((2, SIDE, SIDE))
    river[55:57] = crags[52:60:2, ::2] = np.nan
    ahead, behind = rings(look(river))[2, 3, [0, 6]]
    assert ahead > 5 * rings(look(crags))[2, 3, 0] > behind == 0


def test_it_turns_with_the_ground(look):
    rows, columns = np.indices((SIDE, SIDE))
    heights = 40 * np.sin(rows / 17) * np.cos(columns / 23)
    heights[60:80, 20:90] = np.nan
    turned = look(np.rot90(heights), (95, 96), (82, 36))
    assert look(heights, goal=(36, 109)) == pytest.approx(turned, abs=1e-3)


@pytest.mark.parametrize("moves", [4, 8, 16])
def test_its_mirror_is_the_view_of_mirrored_ground(look, moves):
    rows, columns = np.indices((SIDE, SIDE))
    heights = 40 * np.sin(rows / 17 + columns / 40) * np.cos(columns / 23)
    heights[60:80, 20:90] = heights[94, 97] = np.nan
    order, signs = vista.mirror(moves)
    mirrored = look(heights[:, ::-1], (96, 95), (36, 82), moves=moves)
    view = look(heights, goal=(36, 109), moves=moves)
    assert view[order] * signs == pytest.approx(mirrored, abs=1e-3)


def test_beyond_the_raster_is_a_wall(look):
    view = look(np.zeros((3, 9)), (1, 1), (1, 7))
    assert (rings(view)[:, 2:].reshape(3, -1).T == [0, 0, 1]).all()


@pytest.mark.parametrize("moves", [4, 8, 16])
def test_the_guide_has_the_planners_costs(course_of, moves):
    rng = np.random.default_rng(0)
    heights = rng.random((30, 40)) * 6 + np.arange(40) * 2
    heights[10:20, 18] = np.nan
    course = course_of(heights, moves=moves)
    goal, cells = np.array([[15, 22]]), rng.integers((8, 19), (22, 30), (20, 2))
    end = course.spots(goal)[0]
    exact = [cheapest(course.board, start, end)[1][end] for start in course.spots(cells)]
    for reach in None, 13:
        found = guide.survey(course.board, course.spots(goal), reach)
        rows, columns = (
            np.column_stack(np.divmod(course.spots(cells), course.board.width)) - found.corner
        ).T
        assert found.to_go[0, rows, columns] == pytest.approx(exact, rel=1e-5)


def test_with_the_guide_a_move_pays_minus_its_regret(write_raster):
    heights = np.random.default_rng(0).random((20, 20)) * 5
    stops = places((2, 2), (15, 4), (10, 17))
    env = TerrainEnv(dem=write_raster(heights), places=stops, reward={"guide": 1})
    view, ended, regrets = env.reset()[0], False, []
    while not ended:
        view, _, ended, _, info = env.step(direct_moves(view[None])[0])
        regrets.append(-info["reward_terms"]["cost"] - info["reward_terms"]["guide"])
    assert min(regrets) == pytest.approx(0, abs=1e-4)  # a best move has none
    assert sum(regrets) > 1


def test_the_guide_pays_nothing_beyond_its_reach_and_is_never_seen(dem):
    guided = TerrainBatch(64, dem=dem, wide_view=True, journey_cells=3, reward={"guide": 1})
    plain = TerrainBatch(64, dem=dem, wide_view=True, journey_cells=3)
    guided.reset(seed=0), plain.reset(seed=0)
    for own, other in zip(plain.walkers, guided.walkers, strict=True):
        own[:] = other
    for _ in range(20):
        (views, rewards, *_, info), expected = (b.step(np.full(64, 4)) for b in (guided, plain))
        assert np.isfinite(rewards).all()
        assert views.tolist() == expected[0].tolist()
    assert not info["reward_terms"]["guide"].any()


def test_the_landscape_is_renewed_only_between_episodes():
    settings = {"scenery": "varied", "wide_view": True, "journey_cells": 10, "reward": {"guide": 1}}
    batch = TerrainBatch(16, landscape=0, renew_steps=16 * 30, **settings)
    views, _ = batch.reset(seed=0)
    names, ended = [batch.course.ground.grid.name], np.zeros(16, bool)
    for _ in range(70):
        views, rewards, terminated, truncated, _ = batch.step(direct_moves(views))
        if batch.course.ground.grid.name != names[-1]:
            names.append(batch.course.ground.grid.name)
            assert ended.all()
        ended = terminated | truncated
        assert views in batch.observation_space
        assert np.isfinite(rewards).all()
        assert np.isfinite(batch.course.board.height_m[batch.walkers.spot]).all()
    assert len(names) == 3
    assert {int(name.split()[1]) % 3 for name in names} == {0}  # never a judge's landscape
    batch.reset(seed=0)
    assert batch.course.ground.grid.name == names[0]
