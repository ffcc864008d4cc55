"""A study that trains several set-ups on the same seeds, and compares them seed by seed."""

import argparse
import contextlib
import io
import itertools
import json
import time
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import wait
from pathlib import Path
from statistics import mean
from typing import Any, NamedTuple

import pilotage
from pilotage import startup
from pilotage.commands import Answer, shown, table
from pilotage.intervals import t_interval
from pilotage.remote.storage import NOWHERE, Mirror
from pilotage.runs.console import Watch, watching
from pilotage.runs.pool import pool_of_runs
from pilotage.study import search_options
from pilotage_envs.files import write_whole

Run = dict[str, Any]
"""What `pilotage.train` returns."""
_SPREAD = ("workers", "learners", "gpus", "address")


class Arm(NamedTuple):
    """One set-up. Its settings go over those of the command line."""

    settings: Mapping[str, Any] = {}
    algo: str | None = None
    preset: str | None = None
    seeded: tuple[str, ...] = ()
    """Settings that take the run's seed."""
    against: str | None = None
    """The arm that it is compared with."""


class Comparison:
    """Runs go side by side, one a CPU, unless the command line spreads each run out.

    Given the folder of a study that was cut short, here or in storage, it trains only what is
    missing.
    """

    def __init__(
        self,
        arguments: argparse.Namespace,
        world: str,
        name: str,
        usual: Mapping[str, Any],
        smoke: Mapping[str, Any],
        by_algo: Mapping[str, dict[str, Any]] | None = None,
    ) -> None:
        """`usual` and `smoke` are keywords of `pilotage.train`. Beneath their settings are those
        `by_algo`, for the arms of each algorithm."""
        from pilotage.registry import recipe_for  # not at the top, so that --help is instant
        from pilotage.reporting import check_replaceable
        from pilotage.runs.orders import check_folder, fetch

        self._world, self._options = world, search_options(arguments, usual, smoke)
        self._algo = (self._options.get("algo") or recipe_for(world).algo).lower()
        self._by_algo = by_algo or {}
        self.out = Path(self._options.pop("out", f"runs/{name}-{time.strftime('%Y%m%d-%H%M%S')}"))
        self._options.pop("space", None)
        self._mirror = Mirror.of(self._options.get("storage"), self.out)
        first = self._options.pop("seed")
        count = arguments.seeds or (1 if arguments.smoke else arguments.usual_seeds)
        self._seeds = range(first, first + count)
        check_folder(self.out)
        check_replaceable(self.out / "report.html")
        if self._mirror:
            fetch(self.out, self._mirror)
        self.arms: dict[str, Arm] = {}
        self.runs: dict[str, list[Run]] = {}

    def check(self, arms: Mapping[str, Arm]) -> None:
        """Refuse an arm that could not be trained, before any is."""
        from pilotage.runs.orders import check

        for arm in arms.values():
            check(self._order(arm, self._seeds[0]))

    def train(self, arms: Mapping[str, Arm]) -> None:
        """Train each arm on each seed, into `runs`. An arm's name is that of its folders."""
        from pilotage.runs.orders import record, resumable

        self.check(new := {name: arm for name, arm in arms.items() if name not in self.runs})
        orders = {
            f"{name}-{seed}": self._order(arm, seed)
            for seed in self._seeds
            for name, arm in new.items()
        }
        record(self.out, orders)
        self._publish()
        storage = self._mirror.uri if self._mirror else self._options.get("storage") and NOWHERE
        with resumable(self.out):
            done = self._fulfil({name: {**o, "storage": storage} for name, o in orders.items()})
        self.runs |= {name: [done[f"{name}-{seed}"] for seed in self._seeds] for name in new}
        self.arms |= new

    def _publish(self) -> None:
        """The study's own files. Each run sends its folder itself."""
        if self._mirror:
            self._mirror.push(self.out, "*")

    def _order(self, arm: Arm, seed: int) -> dict[str, Any]:
        own = {key: value for key in ("algo", "preset") if (value := getattr(arm, key))}
        usual = self._by_algo.get(arm.algo or self._algo, {}) | self._options["settings"]
        settings = {**usual, **arm.settings, **dict.fromkeys(arm.seeded, seed)}
        return {**self._options, **own, "world": self._world, "settings": settings, "seed": seed}

    def _fulfil(self, orders: Mapping[str, dict[str, Any]]) -> dict[str, Run]:
        startup.prepare(self._options.get("address"))
        if any(self._options.get(key) for key in _SPREAD):
            return {name: _train(self.out / name, order) for name, order in orders.items()}
        with watching() as watch, pool_of_runs() as pool:
            futures = {n: pool.submit(_train_quietly, self.out / n, o) for n, o in orders.items()}
            while True:
                done, left = wait(futures.values(), 0.5)
                if watch.interrupted:  # which ends a process that is still starting
                    break
                ended = {name: one.result() for name, one in futures.items() if one in done}
                watch.show("training", len(done) / max(len(orders), 1), f"{len(left)} runs to go")
                if not left:
                    return ended
        raise KeyboardInterrupt

    def measure(self, figures: Callable[[Any, Any], Mapping[str, Any]]) -> None:
        """Add more figures to each run's evaluation, from its policy and its world's settings."""
        from pilotage.runs.folder import RunFolder

        for run in itertools.chain(*self.runs.values()):
            settings = RunFolder.open(run["run"]).job().judged_world
            run["evaluation"] |= figures(pilotage.Policy.load(run["policy"]), settings)

    def rows(self, keys: Sequence[str]) -> list[dict[str, Any]]:
        """Each arm's mean of each of `keys`, and its paired gain in the first, with intervals."""
        rows = []
        for name, arm in self.arms.items():
            row: dict[str, Any] = {"arm": name, "against": arm.against}
            for key in keys:
                values = [value for value in self._figures(name, key) if value is not None]
                row[key] = mean(values) if values else None
                row[f"{key}_interval"] = t_interval(values)
            pairs = zip(
                *(self._figures(n, keys[0]) for n in (name, arm.against or name)), strict=True
            )
            gains = [a - b for a, b in pairs if arm.against and None not in (a, b)]
            gain = mean(gains) if gains else None
            rows.append({**row, "gain": gain, "gain_interval": t_interval(gains)})
        return rows

    def _figures(self, arm: str, key: str) -> list[Any]:
        return [run["evaluation"].get(key) for run in self.runs[arm]]

    def answer(self, keys: Sequence[str], chosen: Run | None = None, **more: Any) -> Answer:
        """The table of `rows`, and a report. The JSON also describes `chosen`, or the first run."""
        from pilotage.reporting import write_report

        own = sorted(Path(run["run"]) for run in itertools.chain(*self.runs.values()))
        rows, report = self.rows(keys), write_report(own, self.out / "report.html")["report"]
        head = ["", keys[0], "95%", "against", "gain", "95%", *keys[1:]]
        names = ["arm", keys[0], f"{keys[0]}_interval", "against", "gain", "gain_interval"]
        lines = [[shown(row[name]) for name in (*names, *keys[1:])] for row in rows]
        chosen = chosen or next(iter(self.runs.values()))[0]
        data = {**chosen, "run": str(self.out), "rows": rows, "report": report, **more}
        write_whole(self.out / "comparison.json", json.dumps(data, indent=1))
        self._publish()
        return Answer(data, f"{table([head, *lines])}\nReport: {report}")


def _train(folder: Path, order: dict[str, Any]) -> Run:
    from pilotage.runs.orders import carry_out

    return carry_out(pilotage.train, folder, order)


def _train_quietly(folder: Path, order: dict[str, Any]) -> Run:
    if Watch.halt.value:
        raise KeyboardInterrupt
    with contextlib.redirect_stderr(io.StringIO()):
        return _train(folder, {**order, "workers": 0})
