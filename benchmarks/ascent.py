"""The ascent's figures in docs/ascent.md. Usage: python benchmarks/ascent.py [PART]...

Times are CPU seconds on one core, once the kernels are compiled.
"""

import math
import sys
import time
from collections.abc import Iterator
from typing import Any

import numpy as np
from scipy.optimize import differential_evolution

from pilotage import Policy
from pilotage.ascent.launch import search
from pilotage.ascent.objective import Objective
from pilotage.ascent.pilots import fly_policy
from pilotage.ascent.rehearsal import rehearse
from pilotage.ascent.script import kos_script
from pilotage.commands import table
from pilotage_envs.ascent.baseline import rule_of_thumb
from pilotage_envs.ascent.bodies import body_names
from pilotage_envs.ascent.env import AscentBatch
from pilotage_envs.ascent.flight import Flight
from pilotage_envs.ascent.mission import Mission
from pilotage_envs.ascent.rockets import Rocket

Rows = Iterator[tuple[Any, ...]]
STOCK = [name for name in body_names() if name != "toy"]


def used(flight: Flight) -> str:
    return "fails" if flight.failure else f"{flight.delta_v_used:,.1f}"


def with_thrust(mission: Mission, stage: int, weights: float, rocket: Rocket) -> Rocket:
    """`rocket`, with a stage's thrust set to a multiple of the ship's weight as it lights."""
    thrust, stages = weights * mission.body.gravity * rocket.masses()[0][stage], list(rocket.stages)
    stages[stage] = stages[stage].model_copy(update={"thrust": thrust})
    return rocket.model_copy(update={"stages": tuple(stages)})


def with_weak_upper_stage(mission: Mission) -> Mission:
    """The last stage has thrust-to-weight 0.5. A lone stage is split after 70% of the optimum."""
    rocket = mission.rocket
    if len(rocket.stages) == 1:
        (stage,) = rocket.stages
        share = 1 - math.exp(-0.7 * search(mission).delta_v_used / stage.exhaust)
        fuel = share * rocket.masses()[0][0]
        halves = [
            stage.model_copy(update={"dry_mass": stage.dry_mass / 2, "fuel_mass": part})
            for part in (fuel, stage.fuel_mass - fuel)
        ]
        rocket = rocket.model_copy(update={"stages": tuple(halves)})
    return Mission.of(mission.body, with_thrust(mission, -1, 0.5, rocket))


def timed(mission: Mission) -> tuple[Flight, float]:
    start = time.process_time()
    return search(mission), time.process_time() - start


def bodies() -> Rows:
    rivals = "bandit", "policy", "rule of thumb"
    yield "body", "km", "bound", "gradient", "s", *rivals, "weak upper stage", "s"
    for name in STOCK:
        mission = Mission.of(name)
        best, seconds = timed(mission)
        weak, weak_seconds = timed(with_weak_upper_stage(mission))
        piloted = fly_policy(mission, Policy.bundled("ascent"))
        others = map(used, (search(mission, "bandit"), piloted, rule_of_thumb(mission)))
        start = name, mission.altitude / 1000, f"{mission.bound():,.1f}"
        yield *start, used(best), f"{seconds:.1f}", *others, used(weak), f"{weak_seconds:.1f}"


def flat() -> Rows:
    yield "--flat", "bound", "used", "left"
    mun = Mission.of("Mun")
    for name, rocket in (("toy", None), ("Mun", with_thrust(mun, 0, 10, mun.rocket))):
        flight = search(mission := Mission.of(name, rocket, flat=True))
        yield name, mission.bound(), used(flight), f"{flight.delta_v_left:,.1f}"


def scipy() -> Rows:
    yield "body", "gradient", "differential evolution", "its flights", "gap %"
    for name in ("Kerbin", "Mun"):
        mission = Mission.of(name)
        objective = Objective(mission, 10)
        differential_evolution(
            lambda vectors, objective=objective: -objective(vectors.T),
            [(-1.5, 1.0)] + [(-math.pi / 6, 2.0)] * 10,
            maxiter=1500,
            tol=0,
            rng=1,
            polish=False,
            vectorized=True,
            updating="deferred",
        )
        theirs, ours = mission.delta_v - objective.best_score, search(mission).delta_v_used
        yield name, f"{ours:.2f}", f"{theirs:.2f}", objective.flights, 100 * (ours / theirs - 1)


def scripts() -> Rows:
    yield "% over predicted", "bytes", "as planned", "thrust -5%", "+5%", "drag -5%", "+5%"
    for name in STOCK:
        mission = Mission.of(name)
        text = kos_script(plan := search(mission))
        cells = []
        for thrust, drag in ((1, 1), (0.95, 1), (1.05, 1), (1, 0.95), (1, 1.05)):
            if drag != 1 and not mission.body.atmosphere:
                cells.append("-")
                continue
            flown = rehearse(text, mission, thrust=thrust, drag=drag)
            excess = 100 * (flown.delta_v_used / plan.delta_v_used - 1)
            cells.append("fails" if flown.failure else f"{excess:+.2f}")
        yield name, len(text), *cells


def speed() -> Rows:
    yield "body", "whole flights/s", "Ascent-v0 steps/s"
    for name in ("Mun", "Kerbin"):
        objective = Objective(Mission.of(name), 10)
        vectors = objective.plain_turns()[:1].repeat(10_000, axis=0)
        start = time.process_time()
        objective(vectors)
        flights = len(vectors) / (time.process_time() - start)
        batch = AscentBatch(1024, body=name)
        actions = np.full((1024, 1), 0.0 if name == "Mun" else 0.9, np.float32)
        batch.reset(seed=0), batch.step(actions)
        start = time.process_time()
        for _ in range(2000):
            batch.step(actions)
        yield name, flights, 2000 * 1024 / (time.process_time() - start)


if __name__ == "__main__":
    parts = {part.__name__: part for part in (bodies, flat, scipy, scripts, speed)}
    search(Mission.of("toy"), flights=1)
    for chosen in sys.argv[1:] or parts:
        print(table(list(parts[chosen]())), end="\n\n", flush=True)
