"""The function behind `pilotage ascent optimize`."""

import math
import os
import sys
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from pilotage.ascent.bandit import Bandit
from pilotage.ascent.gradient import Gradient
from pilotage.ascent.kerboscript import ScriptError
from pilotage.ascent.objective import Optimiser
from pilotage.ascent.rehearsal import rehearse
from pilotage.ascent.script import kos_script
from pilotage_envs.ascent.baseline import rule_of_thumb
from pilotage_envs.ascent.flight import Flight, fly_programme
from pilotage_envs.ascent.limiter import with_best_thrust
from pilotage_envs.ascent.mission import Mission
from pilotage_envs.ascent.state import BROKE_UP, ESCAPED, ORBIT
from pilotage_envs.errors import InputError, NoAnswerError
from pilotage_envs.files import as_list, checked_output, replacing, write_whole
from pilotage_envs.settings import unknown

if TYPE_CHECKING:
    from pilotage.policy import Policy

OPTIMISERS: dict[str, type[Optimiser]] = {"gradient": Gradient, "bandit": Bandit}
PICTURES = (".png", ".svg", ".pdf")
FORMATS = (".ks", *PICTURES, ".csv")
FLIGHTS, MAX_FLIGHTS = 10_000, 10_000_000
_WARY_ATTACK, _MOST_TICKS = 0.8, 10_000


@dataclass(frozen=True)
class Launch:
    method: str
    flight: Flight
    baseline: Flight
    """By the players' rule of thumb."""
    script_delta_v: float | None
    """What its script uses in rehearsal. None if that does not reach orbit."""
    optimum: Flight | None = None
    """The gradient method's flight, beside a policy's."""

    def summary(self) -> dict[str, Any]:
        flight, mission = self.flight, self.flight.mission
        periapsis, apoapsis = flight.apsides
        gradient = flight if self.method == "gradient" else self.optimum
        first_stage = flight.throttle[1 : len(flight.climb)][flight.climb["stage"][:-1] == 0]
        return {
            "method": self.method,
            "body": mission.body.name,
            "rocket": mission.rocket.name,
            "delta_v_used": flight.delta_v_used,
            "delta_v_left": flight.delta_v_left,
            "delta_v_bound": mission.bound(apoapsis),
            "delta_v_rule_of_thumb": self.baseline.cost,
            "delta_v_script": self.script_delta_v,
            "delta_v_gradient": gradient.cost if gradient else None,
            "periapsis_m": periapsis,
            "apoapsis_m": apoapsis,
            "losses": flight.losses(),
            "seconds": float(flight.log["time"][-1]),
            "max_dynamic_pressure_pa": float(flight.log["q"].max()),
            "max_angle_of_attack_deg": math.degrees(flight.peak_attack),
            "launch_altitude_m": mission.settings.launch_altitude,
            "thrust_limit_n": mission.thrust_limit,
            "least_first_stage_throttle": float(first_stage.min(initial=1)),
            "terrain_slope_deg": None if mission.flat else mission.settings.slope_deg,
            "terrain_top_m": float(mission.world["peaks"]),
        }

    def save(self, file: str | os.PathLike[str]) -> None:
        """Write the kOS script, a picture or the flight's log, by the file's suffix."""
        path = checked_output(file, FORMATS)
        suffix = path.suffix.lower()
        if suffix in PICTURES:
            from pilotage_envs.ascent.viewer import draw

            with replacing(path) as draft:
                draw(self.flight, self.baseline).savefig(draft, dpi=110)
        elif suffix == ".csv":
            write_whole(path, _table(self.flight))
        elif self.script_delta_v is None:
            raise NoAnswerError(
                f"{path} was not written: a flight reaches orbit, but with so little to spare that"
                " its script does not. Give the rocket more Δv or more thrust."
            )
        else:
            write_whole(path, kos_script(self.flight))


def optimize(
    body: Any,
    altitude: str | float | None = None,
    *,
    method: str = "gradient",
    policy: "Policy | str | os.PathLike[str] | None" = None,  # noqa: UP037 (for inspect.signature)
    knots: int = 10,
    flights: int = FLIGHTS,
    seed: int = 0,
    outputs: str | os.PathLike[str] | Sequence[str | os.PathLike[str]] = (),
    **settings: Any,
) -> Launch:
    """The cheapest launch that `method` finds. Other keywords are `MissionSettings`.

    If a policy does not reach orbit within the rules, the gradient method answers in its place.
    If no programme that was tried does, and the rule of thumb does, that is the answer. A flight
    whose script fails in rehearsal gives way to a warier one.
    """
    if method not in (*OPTIMISERS, "policy"):
        raise unknown("method", method, [*OPTIMISERS, "policy"])
    if policy is not None and method != "policy":
        raise InputError("A policy is flown only by --method policy. Add that, or drop --policy.")
    if not 1 <= flights <= MAX_FLIGHTS or seed < 0:
        raise InputError(f"flights must be from 1 to {MAX_FLIGHTS:,}, and seed not negative.")
    paths = [checked_output(file, FORMATS) for file in as_list(outputs)]
    mission = with_best_thrust(Mission.of(body, altitude=altitude, **settings))
    piloted = _piloted(mission, policy) if method == "policy" else None
    method = "gradient" if method == "policy" else method
    searched = search(mission, method, flights, seed, knots=knots)
    baseline = rule_of_thumb(mission)

    def answers() -> Iterator[tuple[str, Flight]]:
        yield from [("policy", piloted)] if piloted else []
        yield method, searched
        if mission.body.atmosphere and not searched.failure:
            wary = search(_with_room_to_steer(mission), method, flights, seed, knots=knots)
            yield method, Flight(mission, wary.log)
        yield "rule of thumb", baseline

    launches = []
    for name, flight in (answer for answer in answers() if not answer[1].failure):
        optimum = searched if name == "policy" else None
        launches.append(Launch(name, flight, baseline, _rehearsed(flight), optimum))
        if launches[-1].script_delta_v:
            break
    if not launches:
        raise NoAnswerError(
            f"{mission.rocket.name} cannot reach orbit round {mission.body.name}: the best flight"
            f" found {searched.failure}. It needs {_remedy(searched)}."
        )
    launch = launches[-1 if launches[-1].script_delta_v else 0]
    for path in paths:
        launch.save(path)
    return launch


def _rehearsed(flight: Flight) -> float | None:
    """The Δv that a flight's script takes to orbit. Hours of burning are flown in longer ticks."""
    burning_s = np.diff(flight.log["time"]) @ (flight.log["throttle"][1:] > 0)
    try:
        flown = rehearse(kos_script(flight), flight.mission, tick=max(0.1, burning_s / _MOST_TICKS))
    except ScriptError:
        return None
    return flown.delta_v_used if flown.log[-1]["phase"] == ORBIT else None


def _with_room_to_steer(mission: Mission) -> Mission:
    """A script that is low cannot pull up, if its plan takes all of the angle of attack."""
    limit = _WARY_ATTACK * mission.rocket.max_angle_of_attack
    rocket = mission.rocket.model_copy(update={"max_angle_of_attack": limit})
    return Mission(mission.settings, mission.body, rocket)


def _remedy(failed: Flight) -> str:
    rocket, phase = failed.mission.rocket, failed.log[-1]["phase"]
    if phase == BROKE_UP:
        kpa = rocket.max_dynamic_pressure / 1000
        return f"less thrust, or a max_dynamic_pressure above {kpa:g} kPa in its file"
    solid = np.dot(rocket.delta_vs(), [stage.solid for stage in rocket.stages])
    overshot = phase == ESCAPED or failed.log["overshoot"].any()
    if solid > (bound := failed.mission.bound()) and overshot:
        return (
            f"less solid fuel, which cannot be shut off: that gives {solid:,.0f} m/s, and the orbit"
            f" takes from {bound:,.0f}"
        )
    return "less thrust" if phase == ESCAPED else "more Δv, or more thrust in its weakest stage"


def search(
    mission: Mission,
    method: str = "gradient",
    flights: int = FLIGHTS,
    seed: int = 0,
    **settings: Any,
) -> Flight:
    """Fly the best programme that an optimiser finds. It may be a failure."""
    kind = OPTIMISERS[method]
    return fly_programme(mission, kind(mission, kind.SETTINGS.parse(settings), seed).run(flights))


def _piloted(mission: Mission, policy: Any) -> Flight | None:
    from pilotage.ascent.pilots import fly_policy
    from pilotage.policy import Policy

    flight = fly_policy(mission, Policy.for_world("ascent", policy))
    if flight.failure:
        print(f"The policy's flight {flight.failure}, so gradient takes over.", file=sys.stderr)
    return None if flight.failure else flight


def _table(flight: Flight) -> str:
    log = flight.log
    columns = {
        "time_s": log["time"],
        "altitude_m": log["altitude"],
        "downrange_m": log["downrange"],
        "vertical_speed_m_s": log["up"],
        "ground_speed_m_s": flight.ground_speed,
        "pitch_deg": np.degrees(log["pitch"]),
        "throttle": flight.throttle,
        "mass_kg": log["mass"],
        "stage": log["stage"] + 1,
        "dynamic_pressure_pa": log["q"],
    }
    rows = (
        ",".join(f"{value:.8g}" for value in row) for row in zip(*columns.values(), strict=True)
    )
    return "\n".join([",".join(columns), *rows, ""])
