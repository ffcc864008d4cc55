"""Does reward shaping help a lunar lander, and with which algorithm?

PPO, A2C and DQN train on the stock reward and PPO on each other preset; then A2C and DQN train on
the shaped reward that validated best. All use the same seeds, and are judged on the unshaped
return. --preset compares that one alone with the stock reward. With --set search.trials=N, Ray Tune
also searches the weights, and its choice joins in as `searched`.
"""

import argparse
from collections.abc import Iterable
from pathlib import Path
from statistics import mean
from typing import Any

from pilotage.commands import Answer
from pilotage.comparison import Arm, Comparison
from pilotage.runs import orders
from pilotage.runs.space import Search
from pilotage.study import run_script, search_options
from pilotage.worlds.lander import RECIPE

USUAL = {"steps": RECIPE.steps}
SMOKE = {"steps": 2000, "test_episodes": 2, "settings": {"validation.episodes": 2}}
OUTCOME = ("mean_return", "success_rate", "crash_rate")
MANNER = ("mean_length", "distance_from_centre", "touchdown_ms")


def search_weights(options: dict[str, Any], folder: Path) -> dict[str, Any]:
    """Start from `clean`, with a run's budget for each trial and next to none for the winner."""
    settings = {"search.share": 0.99, **options["settings"]}
    trials = Search.parse({"trials": settings["search.trials"]}, "search.").trials
    budget = {key: options[key] * trials for key in ("steps", "minutes") if options[key]}
    own = {**budget, "preset": "clean", "settings": settings}
    options.pop("out", None)
    return orders.search(folder, {**options, **own, "world": "lander", "algo": "ppo"})["chosen"]


def study(arguments: argparse.Namespace) -> Answer:
    runs = Comparison(arguments, "lander", "lander-rewards", USUAL, SMOKE)
    options, more = search_options(arguments, USUAL, SMOKE), {}
    presets = [options["preset"]] if "preset" in options else RECIPE.presets
    shaped = {name: Arm(preset=name) for name in presets if name != "stock"}
    unshaped = {key: 0 for key in options["settings"] if key.startswith("world.reward.")}

    def arms(algo: str, names: Iterable[str]) -> dict[str, Arm]:
        stock = f"{algo}-stock"
        others = {f"{algo}-{n}": shaped[n]._replace(algo=algo, against=stock) for n in names}
        return {stock: Arm(unshaped, algo, "stock"), **others}

    def validated(name: str) -> float:
        return mean(run["validation_score"] for run in runs.runs[f"ppo-{name}"])

    runs.check(arms("a2c", ()) | arms("dqn", ()))
    runs.train(arms("ppo", shaped))
    if "search.trials" in options["settings"]:
        options["seed"] += arguments.seeds or arguments.usual_seeds  # past those of the comparison
        with orders.resumable(runs.out):
            more["searched"] = search_weights(options, Path(f"{runs.out}-search"))
        shaped["searched"] = Arm(more["searched"], preset="clean")
        runs.train(arms("ppo", shaped))
    best = max(shaped, key=validated, default="stock")
    runs.train(arms("a2c", {best} - {"stock"}) | arms("dqn", {best} - {"stock"}))
    winner = max(runs.runs[f"ppo-{best}"], key=lambda run: run["validation_score"])
    return runs.answer((*OUTCOME, *MANNER), winner, best_preset=best, **more)


if __name__ == "__main__":
    run_script(__doc__, study, seeds=3)
