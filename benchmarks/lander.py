"""Seconds from the start of a command to a lander that averages 200.

`pilotage train lander` runs as a user would type it. The Stable-Baselines3 zoo's PPO recipe runs in
the fastest of several set-ups. Whenever either writes a policy, the command is paused, its clock
stops, and the policy flies the same 100 test episodes with no exploration. Pilotage's own
validation counts as its time. Run it on a quiet machine; it takes about ten minutes.
"""

import argparse
import contextlib
import io
import json
import math
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from statistics import median
from typing import Any

import numpy as np
import psutil

from pilotage import Policy, startup
from pilotage.commands import table
from pilotage.lander.judge import fly, seeds_of
from pilotage.recipe import Cases
from pilotage_envs.batch import Array

TARGET = 200
SEEDS = seeds_of(Cases("test", 100))
ZOO = [sys.executable, str(Path(__file__).with_name("lander_zoo.py"))]
Pilot = Callable[[Array], Array]


def passes(pilot: Pilot, target: float) -> bool:
    """A policy that is three standard errors short part of the way is spared the rest."""
    returns: list[float] = []
    for first in range(0, len(SEEDS), 10):
        returns += [flight.total for flight in fly(pilot, SEEDS[first : first + 10])]
        if np.mean(returns) + 3 * np.std(returns, ddof=1) / len(returns) ** 0.5 < target:
            return False
    return bool(np.mean(returns) >= target)


def zoo_pilot(file: bytes) -> Pilot:
    w1, b1, w2, b2, w3, b3 = np.load(io.BytesIO(file)).values()
    return lambda seen: (np.tanh(np.tanh(seen @ w1.T + b1) @ w2.T + b2) @ w3.T + b3).argmax(axis=1)


@contextlib.contextmanager
def paused(pid: int) -> Iterator[None]:
    family = [parent := psutil.Process(pid), *parent.children(recursive=True)]
    try:
        for process in family:
            with contextlib.suppress(psutil.NoSuchProcess):
                process.suspend()
        yield
    finally:
        for process in family:
            with contextlib.suppress(psutil.NoSuchProcess):
                process.resume()


def seconds_to(target: float, line: list[str], file: Path, read: Callable[[bytes], Pilot]) -> float:
    """Infinite if the command ends and no policy that it wrote to `file` has passed."""
    judged, began = b"", time.perf_counter()
    with (
        tempfile.TemporaryFile("w+") as log,
        subprocess.Popen(line, stdout=log, stderr=log) as command,
    ):
        try:
            while command.poll() is None:
                time.sleep(0.05)
                if file.exists() and (written := file.read_bytes()) != judged:
                    judged, now = written, time.perf_counter()
                    with paused(command.pid):
                        if passes(read(written), target):
                            return now - began
                    began += time.perf_counter() - now
        finally:
            command.terminate()
        if command.returncode:
            log.seek(0)
            sys.exit(f"{' '.join(line)} failed:\n{log.read()}")
    return math.inf


def race(seed: int, target: float, set_up: dict[str, Any]) -> dict[str, float]:
    with tempfile.TemporaryDirectory() as folder:
        run, actor = Path(folder, "run"), Path(folder, "actor.npz")
        ours = [sys.executable, "-m", "pilotage", "train", "lander", f"--out={run}"]
        zoo = [*ZOO, *(f"--{key}={set_up[key]}" for key in ("vector", "threads")), f"--out={actor}"]
        contenders = {
            "pilotage": (ours, run / "policy.onnx", lambda file: Policy(file).act),
            "zoo": (zoo, actor, zoo_pilot),
        }
        seconds = {
            name: seconds_to(target, [*line, f"--seed={seed}"], file, read)
            for name, (line, file, read) in contenders.items()
        }
    print(f"seed {seed}: {seconds}", file=sys.stderr)
    return seconds


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--json", action="store_true", help="print one JSON object")
    parser.add_argument("--seeds", type=int, nargs="+", default=[0, 1, 2], help="to train on")
    parser.add_argument("--target", type=float, default=TARGET, help="the mean return to reach")
    arguments = parser.parse_args()
    set_ups = json.loads(subprocess.check_output([*ZOO, f"--speeds={startup.local_cpus()}"]))
    print(f"the zoo's set-ups: {set_ups}", file=sys.stderr)
    best = max(set_ups, key=lambda row: row["steps_per_second"])
    races = [race(seed, arguments.target, best) for seed in arguments.seeds]
    seconds = {name: [one[name] for one in races] for name in races[0]}
    sooner = median(seconds["zoo"]) / median(seconds["pilotage"])
    if arguments.json:
        figures = json.dumps({"seconds": seconds, "sooner": sooner, "zoo_set_ups": set_ups})
        print(json.dumps(json.loads(figures, parse_constant=lambda _: None)))  # never: null
    else:
        head = ["seconds", *(f"seed {seed}" for seed in arguments.seeds), "median"]
        print(table([head, *([name, *row, median(row)] for name, row in seconds.items())]))
        print(f"Pilotage reaches {arguments.target:g} {sooner:.2f}× sooner.")


if __name__ == "__main__":
    main()
