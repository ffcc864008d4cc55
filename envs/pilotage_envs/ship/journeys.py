"""Fixed sets of journeys to train on: drawn once, or from a user's CSV file."""

import functools
from pathlib import Path

import numpy as np

from pilotage_envs.batch import Array
from pilotage_envs.errors import InputError, NoAnswerError
from pilotage_envs.ship.chart import Chart, load_chart
from pilotage_envs.ship.generator import Destination, destination_of, draw_destination
from pilotage_envs.ship.places import Place, parse_place
from pilotage_envs.ship.settings import MAX_JOURNEYS, STAGE_REACH_NM, ShipSettings
from pilotage_envs.ship.sphere import distances_nm, point_at
from pilotage_envs.tables import number, read_table

MAX_BYTES = 10 << 20
_STARTS, _GOALS = ("start", "from", "origin"), ("goal", "to", "end", "destination")
_AXES = (("lat", "latitude"), ("lon", "lng", "long", "longitude"))
_POSITIONS = [
    [f"{end}_{name}" for end in ends for name in axis]
    for ends in (_STARTS, _GOALS)
    for axis in _AXES
]
_SAME_NM = 1.0


def fixed_journeys(settings: ShipSettings) -> list[Destination]:
    """Each with one start."""
    chart = load_chart(settings.land, settings.closed)
    if settings.journeys_file:
        return read_journeys(settings.journeys_file, chart)
    return _drawn(chart, settings.journeys, settings.journeys_seed)


@functools.lru_cache(maxsize=1)
def _drawn(chart: Chart, count: int, seed: int) -> list[Destination]:
    rng = np.random.default_rng(seed)
    return [draw_destination(chart, rng, 1, STAGE_REACH_NM[-1]) for _ in range(count)]


def read_journeys(path: Path, chart: Chart) -> list[Destination]:
    if not path.is_file():
        raise InputError(f"{path}: no such journeys file.")
    if path.stat().st_size > MAX_BYTES:
        raise InputError(f"{path} is larger than {MAX_BYTES >> 20} MiB, the limit for journeys.")
    table = read_table(path, (_POSITIONS, (_STARTS, _GOALS)))
    if table is None:
        raise InputError(
            f"{path} needs a header with start_lat, start_lon, goal_lat and goal_lon, or with from"
            " and to, saved as UTF-8 CSV."
        )
    if not 0 < len(table.rows) <= MAX_JOURNEYS:
        raise InputError(f"{path} has {len(table.rows):,} journeys. Give 1 to {MAX_JOURNEYS:,}.")
    journeys = []
    for line, row in table.rows:
        try:
            journeys.append(journey_between(chart, *_places([row[i] for i in table.columns])))
        except (InputError, NoAnswerError) as error:
            raise InputError(f"{path}, line {line}: {error}") from None
    return journeys


def _places(cells: list[str]) -> list[Place]:
    if len(cells) == 2:
        return [parse_place(cell) for cell in cells]
    try:
        degrees = list(map(number, cells, ("NS", "EW") * 2, strict=True))
    except ValueError:
        given = ", ".join(repr(cell[:30]) for cell in cells)
        raise InputError(f"{given} are not two positions. Write decimal numbers.") from None
    return [parse_place(degrees[:2]), parse_place(degrees[2:])]


def journey_between(chart: Chart, start: Place, goal: Place) -> Destination:
    """An end on the coast is moved to the water, as a route's is."""
    ends = _afloat(chart, start), _afloat(chart, goal)
    if distances_nm(*ends) < _SAME_NM:
        raise InputError(f"The start and the goal are the same place, {start}.")
    return destination_of(chart, *ends)


def _afloat(chart: Chart, place: Place) -> Array:
    from pilotage_envs.ship.shore import MAX_MOVE_KM, nearest_water

    point = nearest_water(chart, point_at(place.lon, place.lat))
    if point is None:
        raise InputError(f"{place} is inland, over {MAX_MOVE_KM:.0f} km from the sea.")
    return np.array(point)
