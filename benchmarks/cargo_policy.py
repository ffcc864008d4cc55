"""How a cargo policy does on unseen maps of several kinds, beside two fixed rules."""

import argparse
import itertools
from pathlib import Path

import numpy as np

from pilotage.cargo.baseline import Greedy
from pilotage.cargo.judge import measure
from pilotage.cargo.playing import Pilot
from pilotage.commands import table
from pilotage.policy import Policy
from pilotage.recipe import Cases
from pilotage_envs.cargo.generator import generate
from pilotage_envs.cargo.maps import TARGET, CargoMap, designed_maps
from pilotage_envs.cargo.optimum import UnsolvableError, shortest_plan
from pilotage_envs.cargo.settings import CargoSettings

USUAL = CargoSettings()
KINDS = {
    "usual": USUAL,
    "sides 30-40": CargoSettings(sides=(30, 40)),
    "100% full": CargoSettings(fill=(1, 1)),
    "5-8 cargos": CargoSettings(sides=(12, 20), cargos=(5, 8)),
}


def blind_map(random: np.random.Generator) -> CargoMap | None:
    """A usual map made another way: random walks beside a rectangle, kept if they fit in it."""
    grid = np.zeros(random.integers(5, 21, 2).tolist(), np.int32)
    sizes = random.integers(1, 7, random.integers(1, 5))
    cells_in_all = sizes.sum()
    boxes = [
        box for box in np.argwhere(grid == 0) + 1 if 0.3 <= cells_in_all / (box[0] * box[1]) <= 0.8
    ]
    if not boxes:
        return None
    box = boxes[random.integers(len(boxes))]
    top, left = random.integers(grid.shape - box + 1)
    grid[top : top + box[0], left : left + box[1]] = TARGET
    for cargo, size in enumerate(sizes, 1):
        cells = [random.integers(grid.shape)]
        while len(shape := np.unique(cells, axis=0)) < size:
            step = random.choice([(0, 1), (0, -1), (1, 0), (-1, 0)])
            cells.append(np.clip(cells[-1] + step, 0, np.subtract(grid.shape, 1)))
        if grid[tuple(shape.T)].any():
            return None
        grid[tuple(shape.T)] = cargo
    try:
        shortest_plan(chart := CargoMap(grid))
    except UnsolvableError:
        return None
    return chart


def tuned_rule() -> Greedy:
    """The fixed weights for the policy's planes that do best on validation maps."""
    maps = generate(USUAL, 500, Cases("validation", 0).seed)
    shortest = [len(shortest_plan(chart)) for chart in maps]
    rules = itertools.starmap(Greedy, itertools.product((3, 10, 30), (1, 2, 4), (3, 10)))
    return max(rules, key=lambda rule: measure(rule.act, maps, shortest, USUAL)["efficiency"])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--policy", help="a policy in place of the bundled one")
    parser.add_argument("--count", type=int, default=1000, help="maps of each kind")
    parser.add_argument("--maps", type=Path, nargs="+", default=[], help="map files to play too")
    parser.add_argument("--no-rules", action="store_true", help="measure the policy alone")
    arguments = parser.parse_args()
    policy = Policy.for_world("cargo", arguments.policy)
    pilots: dict[str, tuple[Pilot, CargoSettings]] = {
        "policy": (policy.act, policy.fit(CargoSettings))
    }
    if not arguments.no_rules:
        print(rule := tuned_rule())
        pilots |= {"greedy": (Greedy().act, USUAL), "tuned rule": (rule.act, USUAL)}

    seed = Cases("test", 0).seed
    sets = {name: generate(kind, arguments.count, seed) for name, kind in KINDS.items()}
    drawn = map(blind_map, itertools.repeat(np.random.default_rng(seed)))
    sets["drawn blind"] = list(itertools.islice(filter(None, drawn), arguments.count))
    sets["designed"] = designed_maps()
    if arguments.maps:
        sets["files"] = [CargoMap.read(file) for file in arguments.maps]
    rows: list[list[object]] = [["maps", "count", "pilot", "solved", "moves / optimum"]]
    for name, maps in sets.items():
        shortest = [len(shortest_plan(chart)) for chart in maps]
        for pilot, (act, settings) in pilots.items():
            figures = measure(act, maps, shortest, settings)
            rows.append([name, len(maps), pilot, figures["success_rate"], figures["moves_ratio"]])
    print(table(rows))


if __name__ == "__main__":
    main()
