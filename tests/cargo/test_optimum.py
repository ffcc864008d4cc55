import itertools

import numpy as np
import pytest
from scipy import optimize

from pilotage_envs.cargo.generator import generate
from pilotage_envs.cargo.maps import TARGET, CargoMap, designed_maps
from pilotage_envs.cargo.optimum import GaveUpError, UnsolvableError, shortest_plan
from pilotage_envs.cargo.plans import is_valid
from pilotage_envs.cargo.settings import CargoSettings


def breadth_first(chart):
    """The fewest moves that win, found move by move, or None."""
    grid = set(np.ndindex(chart.grid.shape))
    target = {cell for cell in grid if chart.target[cell]}
    start = tuple(tuple(map(tuple, chart.cells(cargo).tolist())) for cargo in chart.ids)
    frontier, seen = {start}, {start}
    for depth in itertools.count():
        if not frontier:
            return None
        following = set()
        for state in frontier:
            cells = [cell for cargo in state for cell in cargo]
            if len(target.intersection(cells)) == len(cells):
                return depth
            for index, cargo in enumerate(state):
                for down, right in ((1, 0), (-1, 0), (0, 1), (0, -1)):
                    moved = tuple((y + down, x + right) for y, x in cargo)
                    if grid.issuperset(moved):
                        following.add((*state[:index], moved, *state[index + 1 :]))
        frontier = following - seen
        seen |= frontier


def integer_programme(chart):
    """The fewest moves that win, by SciPy's HiGHS."""
    spots = {tuple(spot): row for row, spot in enumerate(np.argwhere(chart.target))}
    columns, costs = [], []
    for index, cargo in enumerate(chart.ids):
        cells = chart.cells(cargo)
        for shift in np.array(list(spots)) - cells[0]:
            rows = [spots.get(tuple(cell)) for cell in cells + shift]
            if None not in rows:
                columns.append(np.zeros(len(spots) + len(chart.ids)))
                columns[-1][[*rows, len(spots) + index]] = 1
                costs.append(abs(shift).sum())
    least = np.arange(len(columns[0])) >= len(spots)
    rules = optimize.LinearConstraint(np.transpose(columns), least, 1)
    return round(optimize.milp(costs, constraints=rules, integrality=1).fun)


def test_matches_breadth_first_search_on_random_small_maps():
    """The cargos are scattered at random, so many are in pieces and many maps have no solution."""
    random, lengths = np.random.default_rng(0), []
    while len(lengths) < 300:
        shape = random.integers(2, 5, 2)
        grid = random.choice([TARGET, 0, 1, 3, 8], shape, p=[0.55, 0.12, 0.11, 0.11, 0.11])
        if grid.min() != TARGET or grid.max() <= 0:
            continue
        chart = CargoMap(grid)
        lengths.append(breadth_first(chart))
        if lengths[-1] is None:
            with pytest.raises(UnsolvableError):
                shortest_plan(chart)
        else:
            plan = shortest_plan(chart)
            assert len(plan) == lengths[-1] and is_valid(chart, plan)
    assert 50 < lengths.count(None) < 250


def test_matches_an_integer_programme_on_crowded_maps():
    settings = CargoSettings(sides=(12, 30), cargos=(4, 8), fill=(0.6, 0.9))
    for chart in generate(settings, 25, seed=0):
        plan = shortest_plan(chart)
        assert len(plan) == integer_programme(chart) and is_valid(chart, plan)


def pallets(across, floor):
    """Three rows of pallets of 2 × 3 above a floor."""
    ids = np.kron(1 + np.arange(3 * across).reshape(3, -1), np.ones((2, 3), int))
    below = np.zeros((floor[0], ids.shape[1]), int)
    below[:, : floor[1]] = TARGET
    return CargoMap(np.vstack([ids, below]))


def test_a_load_of_equal_pallets():
    plan = shortest_plan(chart := pallets(6, (12, 9)), time_limit_s=10)
    assert len(plan) == integer_programme(chart) and is_valid(chart, plan)
    with pytest.raises(UnsolvableError, match="cannot all fit"):
        shortest_plan(pallets(6, (15, 8)))


@pytest.mark.parametrize("length", [1, 2, 3])
def test_twins_that_queue_into_a_long_aisle_find_their_furthest_berths(length):
    row = [*np.repeat(np.arange(1, 13), length), *[TARGET] * 80]
    assert len(shortest_plan(CargoMap(np.array([row])))) == 12 * 12 * length


def test_a_hundred_twins_on_a_wide_floor_need_no_long_search():
    grid = np.zeros((100, 100), int)
    grid[50:, 50:], grid[:10, :10] = TARGET, np.arange(1, 101).reshape(10, 10)
    nearest = np.sort(np.indices((50, 50)).sum(axis=0).ravel())[:100]
    assert len(shortest_plan(CargoMap(grid))) == (100 + nearest).sum() - 100 * 9


def test_nine_pallets_in_a_trailer_for_eight_are_known_not_to_fit(monkeypatch):
    pallets = np.kron(np.arange(1, 10), np.ones((4, 4), int))
    trailer = np.pad(np.full((6, 35), TARGET), ((0, 0), (0, 1)))
    monkeypatch.delattr("pilotage_envs.cargo.optimum._Search.best")  # which tries every exchange
    with pytest.raises(UnsolvableError, match="cannot all fit"):
        shortest_plan(CargoMap(np.vstack([pallets, trailer])))


def test_a_few_large_crates_on_a_wide_floor_need_none_either():
    grid = np.zeros((200, 200), int)
    grid[12:], grid[:12, :120] = TARGET, np.repeat(np.arange(1, 11), 12)
    assert len(shortest_plan(CargoMap(grid), time_limit_s=5)) == 10 * 12


def test_both_searches_agree(monkeypatch):
    charts = generate(CargoSettings(sides=(10, 14), cargos=(5, 8), cells=(1, 3)), 15, seed=0)
    lengths = [len(shortest_plan(chart)) for chart in charts]
    monkeypatch.setattr("pilotage_envs.cargo.twins.is_suited", lambda *_: True)
    plans = list(map(shortest_plan, charts))
    assert list(map(len, plans)) == lengths and all(map(is_valid, charts, plans, strict=True))
    with pytest.raises(GaveUpError):
        shortest_plan(pallets(20, (40, 19)), time_limit_s=1e-6)


def test_the_eleven_known_lengths(shared_data):
    maps = map(CargoMap.read, sorted((shared_data / "cargo").glob("map_*.txt")))
    assert [len(shortest_plan(chart)) for chart in maps] == [2, 4, 4, 6, 3, 6, 6, 8, 7, 10, 4]


def test_the_ten_designed_maps_have_solutions():
    assert [is_valid(chart, shortest_plan(chart)) for chart in designed_maps()] == [True] * 10


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("1 1 r", "cargos have 2 cells, and its target only 1"),
        ("7 7 r\n0 0 r", "cargo 7 fits nowhere"),
        ("1 1 r r 2\n0 0 r r 2", "cannot all fit"),
    ],
)
def test_says_why_a_map_has_no_solution(text, cause):
    with pytest.raises(UnsolvableError, match=cause):
        shortest_plan(CargoMap.parse(text))


def test_gives_up_at_the_time_limit():
    settings = CargoSettings(sides=(50, 50), cargos=(20, 20), cells=(4, 9), fill=(0.7, 0.8))
    with pytest.raises(GaveUpError, match=r"gave up after 0\.001 s"):
        shortest_plan(generate(settings, 1, seed=0)[0], time_limit_s=0.001)
