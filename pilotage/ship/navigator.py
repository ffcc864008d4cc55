"""Routes and headings from Python. Neither Ray nor torch is imported."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from pilotage.policy import Policy
from pilotage.ship.planning import METHODS, Planner, Route
from pilotage.ship.seas import File, Seas, Time, clock_time
from pilotage.ship.steering import Heading, Steersman
from pilotage.ship.vessel import particulars
from pilotage_envs.errors import InputError
from pilotage_envs.files import as_list
from pilotage_envs.settings import unknown
from pilotage_envs.ship.passages import passage_name
from pilotage_envs.ship.places import PlaceLike, parse_place
from pilotage_envs.ship.seaways import Seaways
from pilotage_envs.ship.settings import ShipSettings

MAX_CALLS = 100
MAX_SHIPS = 2000


class Navigator:
    """One vessel, policy and weather. Keep it to ask again: what it has read stays in memory.

    It is not for use from two threads at once.

    Args:
        weather: forecast files. With none, the sea is calm.
        simulate: the seed of simulated weather, in place of files.
        vessel: a YAML or JSON file; `speed_kn` and `wave_limit_m` override its values.
        avoid: passages not to use, such as "suez".
        allow_ice: whether routes may cross the polar ice area.
        policy: a policy, its file or its run; by default the bundled one.
    """

    def __init__(
        self,
        weather: File | Sequence[File] | None = (),
        *,
        simulate: int | None = None,
        vessel: File | None = None,
        speed_kn: float | None = None,
        wave_limit_m: float | None = None,
        avoid: str | Sequence[str] | None = (),
        allow_ice: bool = False,
        policy: Policy | File | None = None,
    ) -> None:
        ship = particulars(vessel, speed_kn=speed_kn, wave_limit_m=wave_limit_m)
        names = ",".join(as_list(avoid)).split(",")
        closed = tuple(sorted({passage_name(name) for name in names if name.strip()}))
        pilot = Policy.for_world("ship", policy)
        settings = pilot.fit(ShipSettings, ship.model_dump(exclude={"name"}))
        seas = Seas(weather, simulate, settings.wave_limit_m)
        self._planner = Planner(Seaways(closed, not allow_ice), seas, pilot, settings)
        self._steersman = Steersman(self._planner)

    def route(
        self,
        start: PlaceLike,
        goal: PlaceLike,
        via: Sequence[PlaceLike] = (),
        depart: Time = None,
        method: str = METHODS[0],
    ) -> Route:
        """Sail all three methods, and give `method`'s route unless the shortest is better."""
        if method not in METHODS:
            raise unknown("method", method, list(METHODS))
        calls = as_list(via)
        if len(calls) > MAX_CALLS:
            raise InputError(f"A route has at most {MAX_CALLS} calls (got {len(calls):,}).")
        places = [parse_place(place) for place in (start, *calls, goal)]
        hour = self._planner.seas.hour_of(depart)
        return self._planner.plan([self._planner.seaways.berth(p) for p in places], hour, method)

    def steer(self, at: PlaceLike, to: PlaceLike, time: Time = None) -> Heading:
        """The next heading from where a ship is."""
        return self.steer_fleet([at], [to], time)[0]

    def steer_fleet(
        self,
        at: Sequence[PlaceLike],
        to: Sequence[PlaceLike],
        time: Time = None,
        speeds_kn: Sequence[float] | None = None,
    ) -> list[Heading]:
        """The next heading of each ship, in one batch. By default all have the vessel's speed."""
        usual_kn = self._planner.settings.speed_kn
        speeds = np.array([usual_kn] * len(at) if speeds_kn is None else speeds_kn, float)
        if not (0 < len(at) <= MAX_SHIPS and speeds.shape == (len(at),) == (len(to),)):
            raise InputError(f"A fleet is 1 to {MAX_SHIPS:,} ships, each with a goal and a speed.")
        if speeds_kn is not None:
            for speed_kn in (speeds.min(), speeds.max()):
                particulars(None, speed_kn=speed_kn)
        places = [parse_place(place) for place in at], [parse_place(place) for place in to]
        hour = self._planner.seas.hour_of(time)
        headings = self._steersman.steer(*places, speeds.tolist(), hour)
        if time is None and self._planner.seas.forecast:
            note = f"No time was given: this is for the forecast's start, {clock_time(hour)} UTC."
            for heading in headings:
                heading.notes.insert(0, note)
        return headings


def route(
    start: PlaceLike,
    goal: PlaceLike,
    via: Sequence[PlaceLike] = (),
    depart: Time = None,
    method: str = METHODS[0],
    **options: Any,
) -> Route:
    """`pilotage ship route`. The options are those of `Navigator`."""
    ends = parse_place(start), parse_place(goal)  # a slip is reported before any file is read
    return Navigator(**options).route(*ends, via, depart, method)


def steer(at: PlaceLike, to: PlaceLike, time: Time = None, **options: Any) -> Heading:
    """`pilotage ship steer`. The options are those of `Navigator`."""
    ends = parse_place(at), parse_place(to)
    return Navigator(**options).steer(*ends, time)
