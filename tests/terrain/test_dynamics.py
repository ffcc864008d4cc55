import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pilotage_envs.terrain.bound import least_cost
from pilotage_envs.terrain.course import Barrier
from pilotage_envs.terrain.dynamics import MOVES
from pilotage_envs.terrain.optimum import cheapest

COSTS = st.sampled_from(["tobler", "minetti", "classic"])


@pytest.fixture(scope="session")
def step_cost(course_of):
    """The cost of one move of 10 m to the east."""

    def cost(rise_m, **rules):
        course = course_of([[0, rise_m]], **{"max_slope_deg": 90, "deadly_edges": False, **rules})
        return course.measure(np.array([[0, 0], [0, 1]]))[0][0]

    return cost


@pytest.mark.parametrize(
    ("cost", "rise_m", "expected"),
    [
        ("classic", 7, 0.008),
        ("classic", 0, 0.001),
        ("classic", -7, 0.08),
        ("tobler", -0.5, 0.01 / 6),
        ("tobler", 0, 0.01 / 5.0367),
        ("tobler", 3, 0.01 / (6 * math.exp(-3.5 * 0.35))),
        ("minetti", 0, 0.025),
        ("minetti", 1, 4.899135 * math.hypot(10, 1) / 1000),
    ],
)
def test_costs_follow_their_formulas(step_cost, cost, rise_m, expected):
    assert step_cost(rise_m, cost=cost) == pytest.approx(expected, rel=1e-4)


def test_classic_coefficients_are_settings(step_cost):
    assert step_cost(-3, cost="classic", classic={"base_m": 2, "down": 0.5}) == 2.5


@given(COSTS, st.floats(-5000, 5000))
def test_every_move_costs_something(step_cost, cost, rise_m):
    assert 0 < step_cost(rise_m, cost=cost) < math.inf


@pytest.mark.parametrize("sign", [1, -1])
def test_minetti_goes_on_smoothly_past_its_range(step_cost, sign):
    inside, outside, far = (step_cost(sign * rise, cost="minetti") for rise in (4.499, 4.501, 9))
    assert inside < outside < 1.01 * inside < far


@given(st.floats(-2, 2), st.floats(-2, 2), st.floats(1, 90), st.floats(1, 90))
def test_slope_and_aspect_use_true_cell_sizes(course_of, south, east, tall_m, wide_m):
    rows, columns = np.indices((4, 5))
    heights = south * tall_m * rows + east * wide_m * columns
    course = course_of(heights, cell_m=(tall_m, wide_m), cost="classic")
    slope_deg = math.degrees(math.atan(math.hypot(south, east)))
    assert course.slope_deg == pytest.approx(slope_deg, abs=0.01)
    spot = course.spots(np.array([1, 2]))
    assert course.board.slip[spot] == pytest.approx((slope_deg / 90) ** 10 / 2, 0.01, 1e-9)
    fall = MOVES[4][course.board.fall[spot]]
    assert fall @ [south, east] == pytest.approx(-max(abs(south), abs(east)), abs=1e-3)


@pytest.mark.parametrize("moves", [4, 8, 16])
@pytest.mark.parametrize("wall", [np.eye(9, dtype=bool)[::-1], np.indices((9, 9))[0] == 4])
def test_no_move_jumps_a_wall_one_cell_thick(course_of, moves, wall):
    course = course_of(np.where(wall, np.nan, 0), moves=moves)
    assert not len(cheapest(course.board, *course.spots(np.array([[0, 0], [8, 8]])))[0])


def test_a_knights_move_climbs_the_ridge_between_its_ends(course_of):
    move = np.array([[0, 0], [1, 2]])
    flat, ridge = (course_of([[0, z, 0]] * 2, moves=16).measure(move)[0] for z in (0, 5))
    assert ridge > 3 * flat


def test_a_step_too_steep_is_barred_though_its_cells_are_not(course_of):
    course = course_of([[0, 0, 15, 15]] * 3)
    assert not course.barriers.any()
    assert course.measure(np.array([[1, 1], [1, 2]]))[0] == np.inf


def test_water_is_a_large_flat_in_a_basin_with_its_arms(course_of):
    heights = 100 + np.random.default_rng(0).uniform(1, 2, (40, 60))
    heights[5:20, 5:20] = heights[10, 20:30] = 100  # a lake with an arm
    heights[30:34, 5:9] = 100  # too small
    heights[22:38, 35:55] = 103  # a plateau
    course = course_of(heights, cell_m=(30, 30), allow_water=False)
    expected = (heights == 100) & (np.indices(heights.shape)[0] < 25)
    assert np.array_equal(course.barriers == Barrier.WATER, expected)


def test_a_gentle_slope_in_whole_metres_is_not_water(course_of):
    terraces = 50 + (np.indices((40, 58))[1] + 9) // 10
    assert not course_of(terraces, cell_m=(30, 30), allow_water=False).barriers.any()


@given(COSTS, st.sampled_from([4, 8, 16]), st.floats(0, 20), st.floats(-15, 15), st.integers(0, 99))
def test_no_route_costs_less_than_the_bound(course_of, cost, moves, roughness, tilt, seed):
    rows, columns = np.indices((12, 12))
    heights = tilt * columns + roughness * np.random.default_rng(seed).random((12, 12))
    course = course_of(heights, cost=cost, moves=moves, max_slope_deg=90, deadly_edges=False)
    spots = course.spots(np.stack([rows, columns], axis=-1))
    _, best = cheapest(course.board, spots[0, 0], 0)
    least = least_cost(course.board, 10 * np.hypot(rows, columns), heights - heights[0, 0])
    assert (least <= best[spots] + 1e-9).all()
