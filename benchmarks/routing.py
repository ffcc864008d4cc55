"""Measures ship routing: `python benchmarks/routing.py [PART]... [--policy FILE] [--weather FILE]`.

Times are wall times, so they need a quiet machine. A command's CPU time is given too.
"""

import argparse
import collections
import csv
import gc
import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np

from pilotage.ship import Navigator
from pilotage.ship.judge import land_crossings
from pilotage.ship.planning import METHODS
from pilotage.ship.waypoints import waypoints
from pilotage_envs.errors import InputError, NoAnswerError
from pilotage_envs.ship.places import Place
from pilotage_envs.ship.ports import all_ports
from pilotage_envs.ship.sphere import to_lon_lat

PUBLISHED = Path(__file__).parents[1] / "tests" / "routing" / "published_distances.csv"
CROSSING = ("--from", "Rotterdam", "--to", "New York")
Figures = dict[str, Any]


def _navigator(options: argparse.Namespace) -> Navigator:
    simulate = None if options.weather else 4242  # weather that no policy trains in
    return Navigator(options.weather, simulate=simulate, policy=options.policy)


def _timed(work: Callable[..., Any], *arguments: Any) -> float:
    start = time.perf_counter()
    work(*arguments)
    return time.perf_counter() - start


def _command(options: argparse.Namespace, *arguments: Any, **environment: str) -> Figures:
    policy = ("--policy", options.policy) if options.policy else ()
    line = [sys.executable, "-m", "pilotage", "ship", "route", *map(str, (*arguments, *policy))]
    start = time.perf_counter()
    with subprocess.Popen(line, stdout=subprocess.DEVNULL, env=os.environ | environment) as child:
        _, status, usage = os.wait4(child.pid, 0)
    if status:
        raise RuntimeError(f"{line} failed.")
    return {
        "wall_s": round(time.perf_counter() - start, 2),
        "cpu_s": round(usage.ru_utime + usage.ru_stime, 2),
        "peak_mb": usage.ru_maxrss // 1024,
    }


def distances(options: argparse.Namespace) -> Figures:
    """`shortest` against NGA Pub. 151, in percent."""
    navigator, errors = Navigator(policy=options.policy), {}
    with PUBLISHED.open(encoding="utf-8") as file:
        for row in csv.DictReader(file):
            route = navigator.route(row["from"], row["to"], method="shortest")
            error = 100 * (route.logbook.run_nm[-1] / float(row["nm"]) - 1)
            errors[row["set"], route.title] = round(float(error), 3)
    figures = {}
    for name in ("design", "unseen"):
        own = {title: error for (group, title), error in errors.items() if group == name}
        figures[name] = {
            "pairs": len(own),
            "min_median_max": np.percentile(list(own.values()), (0, 50, 100)).round(1).tolist(),
            "beyond_3": {title: error for title, error in own.items() if abs(error) > 3},
        }
    return figures


def _sea_ports(navigator: Navigator, rng: np.random.Generator) -> Iterator[tuple[Place, float]]:
    """Random ports, none twice, each with the time of a first heading to it from mid-Atlantic.

    Those inland or on the Caspian are not sea ports.
    """
    for i in rng.permutation(len(all_ports())):
        port = all_ports()[i]
        place = Place(port.lat, port.lon, str(port))
        try:
            yield place, _timed(navigator.steer, (0, -30), place)
        except InputError:
            continue
        except NoAnswerError:
            if not (36 < port.lat < 48 and 46 < port.lon < 55):
                raise


def pairs(options: argparse.Namespace) -> Figures:
    """Routes between random sea ports."""
    navigator = _navigator(options)
    ports = (port for port, _ in _sea_ports(navigator, np.random.default_rng(options.seed)))
    failures, crossings, methods, counts = [], 0, [], []
    costs: list[list[float]] = []
    for _ in range(options.pairs):
        try:
            route = navigator.route(next(ports), next(ports))
        except (InputError, NoAnswerError) as error:
            failures.append(str(error))
            continue
        crossings += land_crossings(route.chart, [one.track for one in route.logbooks.values()])
        methods.append(route.method)
        if "policy" in route.logbooks:
            costs.append([route.logbooks[method].cost for method in (*METHODS, route.method)])
        counts.append(len(waypoints(route)))
    policy, optimal, shortest, given = np.sum(costs, axis=0)
    return {
        "routes": len(methods),
        "failures": failures,
        "land_crossings": crossings,
        "policy_arrived": len(costs),
        "saving_percent_policy_given_optimal": [
            round(100 * (1 - cost / shortest), 2) for cost in (policy, given, optimal)
        ],
        "by_policy": methods.count("policy"),
        "gpx_waypoints_median_max": [int(np.median(counts)), max(counts)],
    }


def running(options: argparse.Namespace) -> Figures:
    """Routes between 200 random pairs of sea ports, and headings along them."""
    navigator, rng = _navigator(options), np.random.default_rng(options.seed)
    for ends in (("0,-30", "Rotterdam"), ("0,170", "10,170")):  # loads the kernels and the weather
        navigator.route(*ends)
        navigator.steer(*ends)
    gc.collect()
    gc.freeze()  # or a search for garbage among the imports lands on some heading
    ports, ships = _sea_ports(navigator, rng), []
    times: dict[str, list[float]] = collections.defaultdict(list)
    for _ in range(200):
        (start, first_s), (goal, second_s) = next(ports), next(ports)
        times["new_goal"] += [first_s, second_s]
        times["route"].append(_timed(navigator.route, start, goal))
        points = navigator.route(start, goal, method="shortest").logbook.points
        # Between the route's own points, so that nothing is yet known of them.
        track = to_lon_lat(0.6 * points[:-1] + 0.4 * points[1:])[:, ::-1]
        at_sea = rng.choice(track[10:-10], 10).tolist() if len(track) > 20 else []
        places = {"leaving": track[:1].tolist(), "at_sea": at_sea, "arriving": track[-1:].tolist()}
        for name, own in places.items():
            times[name] += [_timed(navigator.steer, at, goal) for at in own]
        ships += [(at, goal) for at in at_sea]
    figures = {
        name: {
            "count": len(own),
            "ms_median_p95_max": (1e3 * np.percentile(own, (50, 95, 100))).round(2).tolist(),
            "over_target": sum(one > (0.2 if name == "route" else 1e-3) for one in own),
        }
        for name, own in times.items()
    }
    fleet_s = _timed(navigator.steer_fleet, *zip(*ships, strict=True))
    return {**figures, "fleet_ms_a_ship": round(1e3 * fleet_s / len(ships), 3)}


def _crossing(options: argparse.Namespace, folder: str) -> tuple[Any, ...]:
    weather = ("--weather", *options.weather) if options.weather else ("--simulate",)
    return *CROSSING, *weather, "-o", f"{folder}/route.gpx", "-o", f"{folder}/route.png"


def warm(options: argparse.Namespace) -> Figures:
    """The whole command with a GPX file and a map: the median of five."""
    with tempfile.TemporaryDirectory() as folder:
        runs = [_command(options, *_crossing(options, folder)) for _ in range(5)]
    return {key: float(np.median([run[key] for run in runs])) for key in runs[0]}


def first(options: argparse.Namespace) -> Figures:
    """The same command with an empty cache."""
    with tempfile.TemporaryDirectory() as folder:
        return _command(options, *_crossing(options, folder), PILOTAGE_CACHE=folder)


def _write_global_forecast(file: Path) -> None:
    """Made-up wind, waves and currents at 0.25°, at the 209 steps of a 16-day GFS run."""
    import eccodes

    lon, lat = np.meshgrid(np.arange(1440) / 4, 90 - np.arange(721) / 4)
    swell = (np.sin(np.radians(5 * lon)) * np.cos(np.radians(7 * lat))).ravel()
    # (discipline, category, number, kind of level, level) and the values
    fields = {
        (0, 2, 2, 103, 10): 12 * swell, (0, 2, 3, 103, 10): 5 + 3 * swell,
        (10, 0, 3, 1, 0): np.where(swell > -0.7, 3 + 3 * swell.clip(-0.7), 9999),
        (10, 0, 10, 1, 0): 180 + 90 * swell,
        (10, 1, 2, 1, 0): swell / 2, (10, 1, 3, 1, 0): -swell / 3,
    }  # fmt: skip
    keys = (
        "discipline", "parameterCategory", "parameterNumber", "typeOfFirstFixedSurface", "level",
    )  # fmt: skip
    grid = {
        "Ni": 1440, "Nj": 721, "iDirectionIncrementInDegrees": 0.25, "bitmapPresent": 1,
        "jDirectionIncrementInDegrees": 0.25, "latitudeOfFirstGridPointInDegrees": 90,
        "latitudeOfLastGridPointInDegrees": -90, "longitudeOfLastGridPointInDegrees": 359.75,
        "longitudeOfFirstGridPointInDegrees": 0, "bitsPerValue": 8,
    }  # fmt: skip
    with file.open("wb") as stream:
        for identity, values in fields.items():
            message = eccodes.codes_grib_new_from_samples("regular_ll_sfc_grib2")
            for key, value in (grid | dict(zip(keys, identity, strict=True))).items():
                eccodes.codes_set(message, key, value)
            eccodes.codes_set_values(message, values)
            for step in (*range(120), *range(120, 385, 3)):
                eccodes.codes_set(message, "step", step)
                eccodes.codes_write(message, stream)
            eccodes.codes_release(message)


def memory(options: argparse.Namespace) -> Figures:
    """A crossing, and a voyage round the world, in a global forecast of 16 days."""
    world = ("--via", "Singapore", "--via", "Colón", "--from", "Rotterdam", "--to", "Rotterdam")
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder) / "global.grib2"
        _write_global_forecast(file)
        common = ("--weather", file, "-o", Path(folder) / "route.png")
        return {
            "file_mb": file.stat().st_size >> 20,
            "crossing": _command(options, *CROSSING, *common),
            "round_the_world": _command(options, *world, *common),
        }


PARTS = {part.__name__: part for part in (distances, pairs, running, warm, first, memory)}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="PART", help=f"any of {', '.join(PARTS)}")
    parser.add_argument("--policy", help="default: the bundled one")
    parser.add_argument("--weather", action="append", default=[], help="default: simulated")
    parser.add_argument("--pairs", type=int, default=1000)
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    for name in arguments.parts or PARTS:
        print(json.dumps({name: PARTS[name](arguments)}, ensure_ascii=False), flush=True)
