import numpy as np
import pytest
from scipy import ndimage

from pilotage_envs.cargo.generator import generate
from pilotage_envs.cargo.optimum import shortest_plan
from pilotage_envs.cargo.plans import is_valid
from pilotage_envs.cargo.settings import CargoSettings
from pilotage_envs.errors import InputError


def fill(chart):
    return np.count_nonzero(chart.grid > 0) / chart.target.sum()


@pytest.mark.parametrize("values", [{}, {"fill": (1, 1)}, {"sides": (30, 40), "cells": (3, 9)}])
def test_maps_keep_to_their_ranges_and_have_solutions(values):
    settings = CargoSettings(**values)
    maps = generate(settings, 200, seed=0)
    for chart in maps:
        assert settings.fill[0] <= fill(chart) <= settings.fill[1]
        assert all(ndimage.label(chart.grid == cargo)[1] == 1 for cargo in chart.ids)
        assert is_valid(chart, shortest_plan(chart))
    drawn = {
        "sides": [side for chart in maps for side in chart.grid.shape],
        "cargos": [len(chart.ids) for chart in maps],
        "cells": [len(chart.cells(cargo)) for chart in maps for cargo in chart.ids],
    }
    for name, numbers in drawn.items():
        assert (min(numbers), max(numbers)) == getattr(settings, name)


def test_hard_maps_are_not_left_out():
    maps = generate(CargoSettings(), 2000, seed=1)
    assert np.mean([len(chart.ids) == 4 for chart in maps]) > 0.22
    assert np.mean([fill(chart) > 0.7 for chart in maps]) > 0.15


def test_stages_grow_harder():
    stages = [generate(CargoSettings(stage=stage), 200, seed=0) for stage in range(3)]
    assert [max(len(chart.ids) for chart in maps) for maps in stages] == [2, 3, 4]
    tightest = [max(map(fill, maps)) for maps in stages]
    assert tightest[0] < tightest[1] < tightest[2]


def test_every_stage_plays_a_range_that_has_one_fill():
    settings = CargoSettings(stage=0, cargos=(1, 1), cells=(1, 1), fill=(0.4, 0.5))
    assert fill(generate(settings, 1, seed=0)[0]) == 0.5


def test_impossible_ranges_are_refused():
    with pytest.raises(InputError, match="Allow larger sides"):
        generate(CargoSettings(sides=(2, 3), cargos=(4, 4), cells=(5, 6)), 1, seed=0)
    with pytest.raises(InputError, match="9 is above 5"):
        CargoSettings.parse({"sides": (9, 5)})
