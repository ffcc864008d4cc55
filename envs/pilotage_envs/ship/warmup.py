"""Compiling the world in another process while this one surveys the coast, on a first run."""

import gc
import subprocess
import sys
import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from subprocess import DEVNULL

import numpy as np

from pilotage_envs.batch import Array
from pilotage_envs.ship import coast, corners
from pilotage_envs.ship.chart import Chart
from pilotage_envs.ship.dynamics import Vessel, sail_stretches
from pilotage_envs.ship.forecast import Sea
from pilotage_envs.ship.settings import ShipSettings
from pilotage_envs.ship.sphere import to_points
from pilotage_envs.ship.trials import try_tracks
from pilotage_envs.ship.voyages import Voyages
from pilotage_envs.ship.weather import steady
from pilotage_envs.store import read_only

_CACHED_S = 0.5
"""A chart that takes longer than this to load is being surveyed."""


@contextmanager
def compiling_if_slow() -> Iterator[None]:
    """If the other process fails, nothing is lost: this one compiles what it needs."""
    command = [sys.executable, "-P", "-m", __name__]
    helpers: list[subprocess.Popen[bytes]] = []

    def help_out() -> None:
        helpers.append(subprocess.Popen(command, stdout=DEVNULL, stderr=DEVNULL))

    timer = threading.Timer(_CACHED_S, help_out)
    timer.start()
    try:
        yield
        if helpers:  # the two work toward each other, and find the other's share done
            warm_up(reversed(CHORES))
    finally:
        timer.cancel()
        timer.join()
        for helper in helpers:
            helper.kill()
            helper.wait()


def landless() -> dict[str, Array]:
    """The arrays of a chart with no land, which needs no survey but compiles like any other."""
    arrays: dict[str, Array] = {
        "coast_room_nm": np.full(6 * coast.SIDE**2, 500, np.float32),
        "coast_first": np.zeros(6 * coast.WIDE**2 + 1, np.int32),
        "coast_arcs": np.zeros((0, 6), np.float32),
        "corners_points": np.zeros((0, 9)),
        "corners_first": np.zeros(6 * corners.SIDE**2 + 1, np.int32),
        "corners_seen": np.zeros(0, np.int32),
        "corners_least_nm": np.zeros(0, np.uint16),
        "links_first": np.zeros(1, np.int32),
        "links_to": np.zeros(0, np.int32),
        "links_nm": np.zeros(0, np.float32),
        "sea_ends": np.zeros((0, 3)),
        "coast_ends": np.zeros((0, 3)),
        "shoreline": np.zeros((9, 0)),
        "mask": np.zeros(180 * 360 * coast.MASK_PER_DEG**2 // 32, np.int32),
    }
    return {name: read_only(array) for name, array in arrays.items()}


def _voyage(trials: bool = False) -> Voyages:
    ends, voyage = to_points(np.array([[(0, 0), (5, 0)]])), np.array([[14.0, 0, 0]])
    settings = ShipSettings.parse({"lookout": {"trials": trials}})
    return Voyages.between(settings, Chart(landless(), ()), steady(), ends, voyage)


def _try_tracks() -> None:
    fleet = _voyage(trials=True).fleet
    try_tracks(fleet.ocean, 1.0, fleet.ships, np.arange(1), fleet.observations)


def _find_exits() -> None:
    fleet = _voyage().fleet
    chart, way = fleet.chart, fleet.way(0)
    chart.first_with_a_way(way, chart.exits(way, chart, 1.0)[0])


CHORES: tuple[Callable[[], object], ...] = (
    lambda: _voyage().untrained(),
    lambda: _voyage().optimal(),
    _try_tracks,
    _find_exits,
    lambda: sail_stretches(steady(), Vessel(14.0), 0.0, np.zeros((1, 3)), np.zeros((0, 4))),
    lambda: Sea(steady(), 0.0).wave_m(np.zeros(1), np.zeros(1), 0.0),
    lambda: _voyage().first_sight(),
)
"""Between them they call every kernel of a route. Those that share parts, which each process
compiles for itself, are at the same end."""


def warm_up(chores: Iterable[Callable[[], object]] = CHORES) -> None:
    for chore in chores:
        chore()


if __name__ == "__main__":
    gc.disable()
    warm_up()
