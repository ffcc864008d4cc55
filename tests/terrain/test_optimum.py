import dataclasses

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse
from scipy.sparse.csgraph import dijkstra

from pilotage_envs.errors import NoAnswerError
from pilotage_envs.terrain import optimum
from pilotage_envs.terrain.optimum import cheapest, plan


def slope_cost(cost, run, rise):
    if cost == "classic":
        return (abs(rise) + 1) / (1000 if rise >= 0 else 100)
    if cost == "tobler":
        return run / 1000 / (6 * np.exp(-3.5 * abs(rise / run + 0.05)))
    grade = np.clip(rise / run, -0.45, 0.45)
    energy = np.polyval([280.5, -58.7, -76.8, 51.9, 19.6, 2.5], grade)
    return energy * max(1, abs(rise / run) / 0.45) * np.hypot(run, rise) / 1000


def graph(z, cost, moves, cell_m):
    """The rules, written again without the product's kernels."""
    edges = sparse.dok_array((z.size, z.size))
    for (r, c), (down, across) in [
        (cell, (a - 2, b - 2)) for cell in np.ndindex(z.shape) for a, b in np.ndindex(5, 5)
    ]:
        size, to = down**2 + across**2, (r + down, c + across)
        inside = 0 <= to[0] < z.shape[0] and 0 <= to[1] < z.shape[1]
        if not inside or size not in {4: [1], 8: [1, 2], 16: [1, 2, 5]}[moves]:
            continue
        box = z[min(r, to[0]) : max(r, to[0]) + 1, min(c, to[1]) : max(c, to[1]) + 1]
        between = box if size < 5 else box[1] if abs(down) == 2 else box[:, 1]
        heights = [z[r, c], between.mean(), z[to]] if size == 5 else [z[r, c], z[to]]
        if not np.isnan(between.sum() + sum(heights)):
            run = np.hypot(down * cell_m[0], across * cell_m[1]) / (len(heights) - 1)
            total = sum(slope_cost(cost, run, rise) for rise in np.diff(heights))
            edges[r * z.shape[1] + c, to[0] * z.shape[1] + to[1]] = total
    return edges.tocsr()


@given(
    st.sampled_from(["tobler", "minetti", "classic"]),
    st.sampled_from([4, 8, 16]),
    st.tuples(st.integers(2, 12), st.integers(2, 12)),
    st.integers(0, 10_000),
)
def test_the_planner_agrees_with_scipy(course_of, cost, moves, shape, seed):
    rng = np.random.default_rng(seed)
    z = (rng.random(shape) * rng.choice([1, 10, 40])).astype(np.float32).astype(float)
    z[1:-1][rng.random(shape)[1:-1] < rng.choice([0, 0.2, 0.5])] = np.nan
    rules = {"cost": cost, "moves": moves, "max_slope_deg": 90, "deadly_edges": False}
    course = course_of(z, cell_m=(13, 10), **rules)
    start, goal = course.spots(np.array([[0, 0], np.subtract(shape, 1)]))
    spots, best = cheapest(course.board, start, goal)
    expected = dijkstra(graph(z, cost, moves, (13, 10)), indices=0)[-1]
    assert best[goal] == pytest.approx(expected, rel=1e-9)
    if len(spots):
        assert course.measure(course.cells(spots))[0].sum() == pytest.approx(expected, rel=1e-9)


@pytest.fixture
def walled(site_of):
    """Two points that are close, with a wall between them whose gap is far away."""
    heights = np.zeros((600, 600))
    heights[300, 20:] = np.nan
    return site_of(heights, [(295, 400), (305, 400)])


def test_only_the_window_needed_is_read(site_of):
    site, read = site_of(np.zeros((900, 900)), [(400, 400), (420, 430)]), []

    def heights_m(window):
        read.append(window.cells)
        return site.raster.heights_m(window)

    plan(dataclasses.replace(site, raster=dataclasses.replace(site.raster, heights_m=heights_m)))
    assert 0 < sum(read) < 900 * 900 / 25


def test_the_window_grows_to_hold_a_detour(walled):
    found = plan(walled)
    assert found.whole_raster
    assert found.cells[:, 1].min() == 19


@pytest.mark.parametrize("cost", ["tobler", "minetti", "classic"])
def test_a_window_gives_the_optimum_of_the_whole_raster(site_of, cost):
    heights = np.random.default_rng(1).random((400, 400)) * 30
    heights[100:, 170:230] *= 4  # easier ground lies beyond the first window
    site = site_of(heights, [(200, 160), (200, 240)], (30, 30), cost=cost, max_slope_deg=90)
    found, whole = plan(site), site.course(site.raster.grid.whole)
    start, goal = whole.spots(site.stops)
    expected = cheapest(whole.board, start, goal)[1][goal]
    assert found.course.measure(found.cells)[0].sum() == pytest.approx(expected)


def test_a_search_that_stops_at_the_size_limit_says_so(walled, monkeypatch):
    monkeypatch.setattr(optimum, "MAX_CELLS", 50_000)
    with pytest.raises(NoAnswerError, match="within the limit of 50,000 cells"):
        plan(walled)
