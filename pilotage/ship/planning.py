"""Sailing a journey by each method, and choosing the route to give."""

import itertools
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from pilotage.policy import Policy
from pilotage.ship.logbook import Logbook
from pilotage.ship.seas import File, Seas, iso_time
from pilotage.ship.vessel import TRAINED_KN
from pilotage_envs.batch import Array
from pilotage_envs.errors import InputError, NoAnswerError
from pilotage_envs.ship.chart import Chart
from pilotage_envs.ship.dynamics import WARY_M, Vessel
from pilotage_envs.ship.fence import fenced
from pilotage_envs.ship.forecast import TYPICAL_WAVE_M, Sea
from pilotage_envs.ship.generator import Destination
from pilotage_envs.ship.seaways import THERE_NM, Berth, Leg, Seaways
from pilotage_envs.ship.settings import ShipSettings
from pilotage_envs.ship.shore import way_to
from pilotage_envs.ship.sphere import densify, length_nm, lon_lat, to_lon_lat
from pilotage_envs.ship.voyages import Voyages

METHODS = ("policy", "optimal", "shortest")
_MARGIN_NM = (180.0, 1200.0)
"""The least and the most weather to read at first, on each side of the shortest route."""
_SLOWEST = 4.0
"""Waves make a passage at most this many times as long."""
_TIE, _SLIGHT = 1 + 1e-6, 1e-3
_WORTH_TELLING = 0.02
_WARIER_SEARCHES = 3


@dataclass(frozen=True)
class Route:
    """An answer. `logbooks` has each method that arrived, and `method` is the one given."""

    method: str
    logbooks: dict[str, Logbook]
    berths: list[Berth]
    speed_kn: float
    weather: str
    notes: list[str]
    sea: Sea
    chart: Chart
    wave_limit_m: float | None

    @property
    def logbook(self) -> Logbook:
        return self.logbooks[self.method]

    @property
    def title(self) -> str:
        return " to ".join(str(berth.place) for berth in (self.berths[0], self.berths[-1]))

    def as_dict(self) -> dict[str, Any]:
        """What `--json` prints."""
        methods = {name: logbook.summary() for name, logbook in self.logbooks.items()}
        logbook = self.logbook
        call_hours = (logbook.depart_hour + logbook.elapsed_hours[logbook.calls]).tolist()
        return {
            "method": self.method,
            "departure": iso_time(logbook.depart_hour),
            **methods[self.method],
            "shortest_cost": methods["shortest"]["cost"],
            "optimal_cost": methods["optimal"]["cost"],
            "speed_kn": self.speed_kn,
            "wave_limit_m": self.wave_limit_m,
            "weather": self.weather,
            "methods": methods,
            "places": [
                {
                    "name": str(one.place),
                    "at": lon_lat(one.point),
                    "moved_km": one.moved_km,
                    "time": iso_time(hour),
                }
                for one, hour in zip(self.berths, call_hours, strict=True)
            ],
            "notes": self.notes,
            "track": logbook.track.round(6).tolist(),
        }

    def save(self, *files: File) -> None:
        """Write the route in the format of each file's suffix."""
        from pilotage.ship.writers import write

        for file in files:
            write(self, Path(file))


@dataclass(frozen=True)
class Planner:
    seaways: Seaways
    seas: Seas
    policy: Policy
    settings: ShipSettings

    def plan(self, berths: list[Berth], hour: float, asked: str) -> Route:
        legs = [self.seaways.leg(*pair) for pair in itertools.pairwise(berths)]
        direct = np.vstack([leg.points for leg in legs])
        direct_nm, speed_kn = length_nm(direct), self.settings.speed_kn
        start, goal = berths[0], berths[-1]
        ports = start.place.port and goal.place.port  # which may stand at one river's mouth
        apart = start.place != goal.place and (start.moved_km or goal.moved_km or ports)
        if direct_nm < THERE_NM and not apart:
            raise InputError(f"The start and the goal are the same place, {start.place}.")
        sea, logbooks = self._sail_in_forecast(legs, direct, hour)
        method, reasons = self._choose(asked, logbooks)
        notes = [*berth_notes(berths), *reasons, *self._weather_notes(logbooks[method])]
        if direct_nm < THERE_NM:
            notes.append(
                f"{start.place} and {goal.place} reach the sea at the same place, so the route has"
                " no length: the way between them is on waters that are not charted."
            )
        elif (saving := 1 - logbooks["optimal"].cost / logbooks[method].cost) > _WORTH_TELLING:
            notes.append(f"The optimal route costs {saving:.0%} less than the one given.")
        if logbooks[method].reversals > logbooks["shortest"].reversals:
            notes.append(
                "This route doubles back to let weather pass. Slowing down or leaving later may do"
                " as well."
            )
            forecast = self.seas.forecast
            if forecast and hour + logbooks[method].hours > forecast.last_hour:
                notes.append("The forecast ends first, and that weather may not have passed.")
        if self.settings.throttle:
            notes.append(_fuel_note(logbooks[method], logbooks["shortest"], speed_kn))
        if not TRAINED_KN[0] <= speed_kn <= TRAINED_KN[1]:
            notes.append("The bundled policy is made for {:g} to {:g} knots.".format(*TRAINED_KN))
        rest = sea, self.seaways.chart, self.settings.wave_limit_m
        return Route(method, logbooks, berths, speed_kn, self.seas.kind, notes, *rest)

    def _sail_in_forecast(
        self, legs: list[Leg], direct: Array, hour: float
    ) -> tuple[Sea, dict[str, Logbook]]:
        """What has not been read passes for a typical sea, so more is read if a ship goes there."""
        track, direct_nm = to_lon_lat(densify(direct, 100)), length_nm(direct)
        margin_nm = float(np.clip(1.25 * direct_nm, *_MARGIN_NM))
        hours, wider = _SLOWEST * direct_nm / self.settings.speed_kn + 24, 1
        while True:
            sea = self.seas.around(track, wider * margin_nm, hour, wider * hours, wider > 1)
            logbooks = self._sail_all(legs, sea, hour)
            if not any(self.seas.has_more(*one.fixes) for one in logbooks.values()):
                return sea, logbooks
            del sea, logbooks  # one forecast in memory at a time
            wider *= 2

    def _sail_all(self, legs: list[Leg], sea: Sea, hour: float) -> dict[str, Logbook]:
        """The methods that arrive. The search leaves Python free, so it runs beside the policy."""
        with ThreadPoolExecutor(1) as pool:
            search = pool.submit(self._sail, "optimal", legs, sea, hour)
            policy, shortest = (
                self._sail(name, legs, sea, hour) for name in ("policy", "shortest")
            )
            sailed = zip(METHODS, (policy, search.result(), shortest), strict=True)
        logbooks = {method: logbook for method, logbook in sailed if logbook}
        best = min(reversed(logbooks.values()), key=self._merit)
        return logbooks | {"optimal": self._within_limit(best, legs, sea, hour)}

    def _within_limit(self, best: Logbook, legs: list[Leg], sea: Sea, hour: float) -> Logbook:
        """Give high waves more room while `best` meets them: a peak may lie between samples."""
        limit_m = self.settings.wave_limit_m or np.inf
        for _ in range(_WARIER_SEARCHES):
            limit_m -= WARY_M
            if not self._merit(best)[0]:
                break
            settings = self.settings.model_copy(update={"wave_limit_m": limit_m})
            again = replace(self, settings=settings)._sail("optimal", legs, sea, hour)
            best = min(best, again or best, key=self._merit)
        return best

    def _sail(self, method: str, legs: list[Leg], sea: Sea, hour: float) -> Logbook | None:
        """Each leg starts when this method ends the last. None if the policy does not arrive."""
        vessel = Vessel(self.settings.speed_kn, fuel_cost=self.settings.fuel_weight)
        logbook = Logbook(sea, vessel, hour, legs[0].before[0])
        for leg in legs:
            logbook.sail(leg.before)
            free, throttles = leg.free, None
            if method != "shortest" and length_nm(free) > THERE_NM:
                voyage = self._voyage(method, leg, logbook)
                (done,) = (
                    voyage.piloted(self.policy.act) if method == "policy" else voyage.optimal()
                )
                if not done.arrived:
                    return None
                free, throttles = done.points, done.throttles
            logbook.sail(free, throttles)
            logbook.sail(leg.after)
            logbook.call()
        logbook.close()
        return logbook

    def _voyage(self, method: str, leg: Leg, logbook: Logbook) -> Voyages:
        chart, start, region = self.seaways.chart, leg.before[-1:].copy(), self.seas.region
        way = way_to(chart, tuple(leg.after[0]))
        destination = Destination(way, start, chart.first_waypoints(way, start))
        chart = fenced(chart, region, leg.free) if region else chart
        voyage = np.array([[self.settings.speed_kn, *logbook.clock]])
        return Voyages(self.settings, chart, self.seas.to_steer_in(method), [destination], voyage)

    def _merit(self, logbook: Logbook) -> tuple[float, float]:
        """The search is not exact, so `optimal` is whichever route is best by this."""
        over_m = logbook.worst_known_m - (self.settings.wave_limit_m or np.inf)
        return max(over_m, 0.0), logbook.cost

    def _choose(self, asked: str, logbooks: dict[str, Logbook]) -> tuple[str, list[str]]:
        limit_m = self.settings.wave_limit_m or np.inf
        worst_m = {method: logbook.worst_known_m for method, logbook in logbooks.items()}
        allowed = [method for method in logbooks if worst_m[method] <= limit_m]
        too_high = f"meets waves of {worst_m.get(asked, 0):.1f} m, over the limit of {limit_m:g} m"
        if asked == "shortest":
            return asked, [] if asked in allowed else [f"This route {too_high}."]
        if not allowed:
            remedies = "Depart at another time" + ", widen the forecast" * bool(self.seas.region)
            raise NoAnswerError(
                f"No route was found with waves under {limit_m:g} m: the gentlest meets"
                f" {min(worst_m.values()):.1f} m. {remedies}, or raise the limit."
            )
        if asked not in allowed:
            tied = logbooks["optimal"].cost * _TIE >= logbooks["shortest"].cost
            method = "shortest" if tied and "shortest" in allowed else "optimal"
            why = too_high if asked in logbooks else "did not arrive"
        elif "shortest" in allowed and logbooks[asked].cost > _TIE * logbooks["shortest"].cost:
            more = logbooks[asked].cost / logbooks["shortest"].cost - 1
            method = "shortest"
            why = f"{'costs more' if more > _SLIGHT else 'does no better'} than the shortest"
        else:
            return asked, []
        return method, [f"The {asked} route {why}, so the {method} route is given."]

    def _weather_notes(self, logbook: Logbook) -> list[str]:
        forecast = self.seas.forecast
        if forecast is None:
            calm = self.seas.kind == "calm"
            return ["No forecast was given: the sea is calm." if calm else "Simulated weather."]
        notes, hours = [], logbook.hours

        def part(share: float) -> str:
            return f"{share * hours:,.0f} of {hours:,.0f} hours ({share:.0%})"

        if "currents" in forecast.kinds:
            share = logbook.current_coverage
            rest = " The rest has no current." * (share < 1 - _SLIGHT)
            notes.append(f"The currents cover {part(share)}.{rest}")
            if stalled := logbook.stalled_hours:
                notes.append(
                    f"For {stalled:,.0f} hours the ship can barely stem the current, or not at all."
                    " The arrival time is too early."
                )
        kinds = ", ".join(kind for kind in forecast.kinds if kind != "currents") or "no waves"
        note = f"The forecast ({kinds}) covers {part(logbook.forecast_coverage)}."
        if not logbook.in_forecast.all():
            blind = ", in which the wave limit is not checked" * bool(self.settings.wave_limit_m)
            note += f" The rest is a typical sea of {TYPICAL_WAVE_M:g} m{blind}."
        return [*notes, note]


def _fuel_note(given: Logbook, shortest: Logbook, speed_kn: float) -> str:
    least, most = speed_kn * given.throttle.min(), speed_kn * given.throttle.max()
    return (
        f"With the engine set for {least:.1f} to {most:.1f} kn it burns {given.fuel:,.1f} hours of"
        f" fuel at {speed_kn:g} kn; the shortest route burns {shortest.fuel:,.1f}."
    )


def berth_notes(berths: Sequence[Berth]) -> list[str]:
    notes = []
    for berth in dict.fromkeys(berths):
        if berth.moved_km:
            notes.append(f"{berth.place} was moved {berth.moved_km:.1f} km to open water.")
        if berth.in_ice:
            notes.append(f"{berth.place} is in the ice area, which is crossed by the shortest way.")
    return notes
