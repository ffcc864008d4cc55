"""Every command and world on a small input, a usual one and one ten times the size.

Each command runs once in a process of its own, after the small one has filled the caches. With
--cold, the small ones are timed with an empty cache instead. It takes about six minutes.
"""

import argparse
import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from contextlib import chdir
from pathlib import Path
from typing import Any

import gymnasium
import numpy as np

from pilotage.commands import table
from pilotage.registry import world_names

Line = Callable[[int], str]
"""Writes the files for a size, and returns the arguments of Python."""
_PORTS = ("Rotterdam", "Halifax, Canada")


def _calls(legs: int) -> str:
    ports = [f"'{_PORTS[leg % 2]}'" for leg in range(legs + 1)] if legs else ["43,-10", "45,-9"]
    vias = "".join(f" --via {port}" for port in ports[1:-1])
    return f"-m pilotage ship route --from {ports[0]}{vias} --to {ports[-1]} --simulate -o s.gpx"


def _forecast(steps: int) -> str:
    import xarray

    from pilotage_envs.ship.storms import winds

    axes: dict[str, Any] = {"latitude": np.arange(-90, 91), "longitude": np.arange(-180, 180)}
    axes["time"] = np.datetime64("2026-01-01", "ns") + np.arange(steps) * np.timedelta64(1, "h")
    fields = [np.resize(part.T, (steps, 360, 181)).T for part in winds(1, 8)]
    named = {name: (list(axes), part) for name, part in zip(("u10", "v10"), fields, strict=True)}
    xarray.Dataset(named, axes).transpose("time", ...).to_netcdf("wind.nc")
    return "-m pilotage ship steer --at 45,-20 --to Boston,US --weather wind.nc"


def _fleet(ships: int) -> str:
    places = f"[(35 + 10 * k / {ships}, -40) for k in range({ships})], ['Lisbon'] * {ships}"
    return f'-c "from pilotage.ship import Navigator; Navigator(simulate=0).steer_fleet({places})"'


def _hills(method: str) -> Line:
    def line(cells: int) -> str:
        from terrain import CELL_M, write_tile

        write_tile(Path("dem.tif"), side := round(cells**0.5))
        ends = f"--from {CELL_M},{CELL_M} --to {(side - 1) * CELL_M},{(side - 1) * CELL_M}"
        return f"-m pilotage terrain route dem.tif {ends} --method {method} -o t.geojson"

    return line


def _hold(cells: int) -> str:
    from pilotage_envs.cargo.generator import generate
    from pilotage_envs.cargo.settings import CargoSettings

    side = round(cells**0.5)
    (chart,) = generate(CargoSettings(sides=(side, side), cargos=(3, 3)), 1, seed=2)
    Path("map.txt").write_text(str(chart))
    return "-m pilotage cargo solve map.txt"


def _runs(count: int) -> str:
    for copy in range(count):
        shutil.copytree("run", f"many/{copy}", dirs_exist_ok=True)
        record = json.loads((file := Path(f"many/{copy}/run.json")).read_text())
        file.write_text(json.dumps({**record, "seed": copy}))
    return "-m pilotage report many"


def _afresh(words: str) -> Line:
    def line(size: int) -> str:
        shutil.rmtree("run", ignore_errors=True)
        return f"-m pilotage {words.format(size, steps=10_000 * size)} --out run"

    return line


COMMANDS: dict[str, tuple[str, tuple[int, int, int], Line]] = {
    "ship route": ("crossings", (0, 1, 10), _calls),
    "ship steer": ("steps of a 1° forecast", (2, 48, 480), _forecast),
    "steer_fleet": ("ships", (1, 200, 2000), _fleet),
    "terrain route": ("cells", (1000, 15_000, 150_000), _hills("qlearning")),
    "terrain route --method policy": ("cells", (1000, 15_000, 150_000), _hills("policy")),
    "terrain route --method optimal": ("cells", (1000, 1_300_000, 13_000_000), _hills("optimal")),
    "cargo solve": ("cells", (49, 400, 4000), _hold),
    "ascent optimize": (
        "flights",
        (100, 10_000, 100_000),
        "-m pilotage ascent optimize --body Kerbin --flights {} -o l.ks".format,
    ),
    "lander play": (
        "episodes",
        (1, 2, 20),
        "-m pilotage lander play --episodes {} -o l.gif".format,
    ),
    "evaluate ship": ("journeys", (1, 100, 1000), "-m pilotage evaluate ship --episodes {}".format),
    "search": (
        "trials",
        (2, 3, 30),
        _afresh("search CartPole-v1 --set search.trials={} --steps {steps}"),
    ),
    "train": ("steps", (1, 50_000, 500_000), _afresh("train CartPole-v1 --steps {}")),
    "resume": ("steps", (1, 50_000, 500_000), "-m pilotage resume run --steps {}".format),
    "report": ("runs", (1, 3, 30), _runs),
}


def run(arguments: str, **environment: str) -> tuple[float, int]:
    """The seconds, and the megabytes of its largest process."""
    # A child's peak starts at its parent's size, so a small Python starts it and reports.
    probe = (
        "import os, resource, sys; status = os.system(sys.argv[1]);"
        "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss); sys.exit(bool(status))"
    )
    line = [sys.executable, "-c", probe, f"{sys.executable} {arguments}"]
    began = time.perf_counter()
    done = subprocess.run(line, capture_output=True, text=True, env=os.environ | environment)
    if done.returncode:
        sys.exit(f"{arguments} failed:\n{done.stderr}")
    return round(time.perf_counter() - began, 1), int(done.stdout.split()[-1]) // 1024


def first_result_s() -> float:
    """From `pilotage train ship` to its first line of progress, which follows its first curves."""
    line, began = [sys.executable, "-m", "pilotage", "train", "ship"], time.perf_counter()
    with subprocess.Popen(line, stderr=subprocess.PIPE, text=True) as child:
        next(text for text in child.stderr or () if text.startswith("training"))
        seconds = time.perf_counter() - began
        child.terminate()
        child.communicate()
    return round(seconds, 1)


def steps_per_second(world: str, count: int) -> int:
    """Through Gymnasium, with random actions. One is `make`, and more are `make_vec`."""
    name = f"pilotage_envs:{world.title()}-v0"
    env: Any = gymnasium.make(name) if count == 1 else gymnasium.make_vec(name, count)
    env.action_space.seed(0)
    actions, rates = [env.action_space.sample() for _ in range(64)], []
    env.reset(seed=0)
    for _ in range(6):
        steps, began = 0, time.perf_counter()
        while time.perf_counter() < began + 0.3:
            ends = env.step(actions[steps % len(actions)])[2:4]
            steps += 1
            if count == 1 and any(ends):
                env.reset()
        rates.append(count * steps / (time.perf_counter() - began))
    return round(float(np.median(rates)))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("only", nargs="*", metavar="ROW", help="the first words of rows, or worlds")
    parser.add_argument("--cold", action="store_true", help="time first uses")
    parser.add_argument("--json", action="store_true", help="print one JSON object")
    options, rows = parser.parse_args(), dict[str, list[Any]]()

    def wanted(name: str) -> bool:
        return name.startswith(tuple(options.only) or "")

    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        for name in filter(wanted, COMMANDS):
            unit, sizes, line = COMMANDS[name]
            if options.cold:
                rows[name] = [run(line(sizes[0]), PILOTAGE_CACHE=tempfile.mkdtemp(dir=folder))[0]]
            else:
                run(line(sizes[0]))
                rows[name] = [unit, *((size, *run(line(size))) for size in sizes)]
            print(name, *rows[name], file=sys.stderr)
        if wanted("first result") and not options.cold:
            rows["first result"] = ["seconds", first_result_s()]
    for world in world_names() if wanted("worlds") and not options.cold else ():
        rates = [(count, steps_per_second(world, count)) for count in (1, 1024, 10_240)]
        rows[world] = ["environments", *rates]
    width = max(map(len, rows.values()))
    lines = [[name, *map(str, row), *[""] * (width - len(row))] for name, row in rows.items()]
    print(json.dumps(rows) if options.json else table(lines))


if __name__ == "__main__":
    main()
