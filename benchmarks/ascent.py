"""The ascent's figures in docs/ascent.md. Usage: python benchmarks/ascent.py [PART]...

Times are CPU seconds on one core, once the kernels are compiled.
"""

import math
import sys
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import numpy as np
from scipy.optimize import differential_evolution

from pilotage import Policy
from pilotage.ascent.kerboscript import ScriptError
from pilotage.ascent.launch import optimize, search
from pilotage.ascent.objective import Objective
from pilotage.ascent.pilots import fly_policy
from pilotage.ascent.rehearsal import rehearse
from pilotage.ascent.script import kos_script
from pilotage.commands import table
from pilotage_envs.ascent.baseline import rule_of_thumb
from pilotage_envs.ascent.bodies import Body, body_names, load_body
from pilotage_envs.ascent.env import AscentBatch
from pilotage_envs.ascent.flight import Flight
from pilotage_envs.ascent.mission import Mission
from pilotage_envs.ascent.rockets import Rocket
from pilotage_envs.ascent.state import ORBIT
from pilotage_envs.errors import NoAnswerError

Rows = Iterator[tuple[Any, ...]]
STOCK = [name for name in body_names() if name != "toy"]
USUAL_DELTA_V = {"Kerbin": 3500, "Eve": 7000, "Laythe": 3000, "Duna": 1450, "Mun": 650}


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


def _random_rocket(rng: np.random.Generator, body: Body) -> Rocket:
    """Two to four stages, some solid and some weak, with 10% to 60% more Δv than players need."""
    count, payload = int(rng.integers(2, 5)), rng.uniform(0.5, 8)
    shares = rng.dirichlet([3] * count) * USUAL_DELTA_V[body.name] * rng.uniform(1.1, 1.6)
    mass, stages = payload, list[dict[str, Any]]()
    for k in reversed(range(count)):
        solid = bool(k < count - 1 and rng.random() < (0.15 if k else 0.4))
        isp = (210, 180) if solid else (345, 85) if k == count - 1 else (310, 280)
        gain = min(math.exp(shares[k] / isp[0] / 9.81), 4) - 1
        mass += 1.2 * (fuel := mass * gain / (1 - 0.2 * gain))
        lift = rng.uniform(0.5, 2) if k else rng.uniform(1.4, 2.2)
        thrust = mass * body.gravity * lift * (1.7 if body.name in ("Eve", "Mun") else 1)
        masses = {"dry_mass": f"{0.2 * fuel} t", "fuel_mass": f"{fuel} t", "solid": solid}
        engine = {"thrust": f"{thrust} kN", "isp": isp[0], "isp_sea_level": isp[1]}
        stages.insert(0, masses | engine | {"drag_area": "1.23 m^2" if mass < 20 else "4.9 m^2"})
    return Rocket.parse({"name": "random", "payload": f"{payload} t", "stages": stages})


def rockets() -> Rows:
    """How many of the scripts for 100 random rockets reach orbit."""
    errors = {"thrust -5%": (0.95, 1), "+5%": (1.05, 1), "drag -25%": (1, 0.75), "+25%": (1, 1.25)}
    rng, counts = np.random.default_rng(1000), Counter[str]()
    for name in rng.choice(list(USUAL_DELTA_V), 100, p=(0.5, 0.1, 0.1, 0.1, 0.2)):
        with suppress(NoAnswerError):
            launch = optimize(body := load_body(name), rocket=_random_rocket(rng, body))
            counts.update(["planned", *["with a script"] * bool(launch.script_delta_v)])
            for label, (thrust, drag) in errors.items() if launch.script_delta_v else ():
                with suppress(ScriptError):
                    text, mission = kos_script(launch.flight), launch.flight.mission
                    flown = rehearse(text, mission, thrust=thrust, drag=drag)
                    counts[label] += flown.log[-1]["phase"] == ORBIT
    yield from ((label, counts[label]) for label in ("planned", "with a script", *errors))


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
    parts = {part.__name__: part for part in (bodies, flat, scipy, scripts, rockets, speed)}
    search(Mission.of("toy"), flights=1)
    for chosen in sys.argv[1:] or parts:
        print(table(list(parts[chosen]())), end="\n\n", flush=True)
