"""The five verbs that every world has."""

import argparse
from typing import Any

from pilotage.commands import Answer, add_command, shown, table

_WORLD = "a built-in world such as ship, or a Gymnasium id such as CartPole-v1 or my_module:My-v0"


def register(subparsers: Any) -> None:
    train = add_command(subparsers, "train", "Train one policy.", _train)
    search = add_command(subparsers, "search", "Search settings, then train the winner.", _search)
    for parser in (train, search):
        parser.add_argument("world", metavar="WORLD", help=_WORLD)
        parser.add_argument(
            "--algo", metavar="NAME", help="ppo, a2c, reinforce, dqn, sac, appo or impala"
        )
        add_run_options(parser)

    resume = add_command(subparsers, "resume", "Finish a run, or train it for longer.", _resume)
    resume.add_argument("run", metavar="RUN", help="the run's folder, here or in storage")
    _add_budget(resume, " more")
    _add_placement(resume)
    _add_set(resume, "how it learns from here on, such as algo.entropy=0")

    evaluate = add_command(subparsers, "evaluate", "Judge a policy on test cases.", _evaluate)
    evaluate.add_argument("world", metavar="WORLD", help=_WORLD)
    evaluate.add_argument("--policy", metavar="FILE", help="default: the bundled one")
    evaluate.add_argument("--episodes", metavar="N", type=int, help="how many cases")
    evaluate.add_argument("--seed", metavar="S", type=int, default=0, help="which set of cases")
    _add_settings(evaluate)

    report = add_command(subparsers, "report", "Compare runs on one HTML page.", _report)
    report.add_argument("runs", metavar="RUN", nargs="+", help="a run's folder, or one of runs")
    report.add_argument("-o", "--output", metavar="FILE", help="default: report.html")


def _add_settings(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--preset", metavar="NAME", help="a named group of the world's settings")
    _add_set(parser, "one setting, such as algo.lr=3e-4")


def _add_set(parser: argparse.ArgumentParser, what: str) -> None:
    parser.add_argument(
        "--set", metavar="KEY=VALUE", action="append", default=[], help=f"{what}; may be repeated"
    )


def _add_budget(parser: argparse.ArgumentParser, more: str = "") -> None:
    budget = parser.add_mutually_exclusive_group()
    budget.add_argument("--steps", metavar="N", type=float, help=f"train for this many{more} steps")
    budget.add_argument("--minutes", metavar="M", type=float, help=f"or this many{more} minutes")


def _add_placement(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--workers", metavar="N", type=int, help="Ray actors that sample")
    parser.add_argument("--address", metavar="A", help="join this Ray cluster, such as auto")
    parser.add_argument(
        "--storage", metavar="URI", help="keep a copy here, such as s3://bucket/runs, or none"
    )


def add_run_options(parser: argparse.ArgumentParser) -> None:
    """The options of everything that starts a run."""
    parser.add_argument("--config", metavar="FILE", help="a YAML file of settings")
    _add_settings(parser)
    _add_budget(parser)
    parser.add_argument("--seed", metavar="S", type=int, default=0, help="default: 0")
    _add_placement(parser)
    parser.add_argument(
        "--learners", metavar="N", type=int, default=0, help="Ray actors that learn"
    )
    parser.add_argument("--gpus", metavar="N", type=int, default=0, help="1 to learn on a GPU")
    parser.add_argument(
        "--out", metavar="DIR", help="the run's folder; default: a new one in runs/"
    )


def run_options(arguments: argparse.Namespace) -> dict[str, Any]:
    """`add_run_options` as keywords of `pilotage.train` and `pilotage.search`."""
    from pilotage.config import read_pairs

    names = "config preset steps minutes seed workers address storage learners gpus out"
    options = {name: getattr(arguments, name) for name in names.split()}
    return {**options, "settings": read_pairs(arguments.set)}


def _train(arguments: argparse.Namespace) -> Answer:
    from pilotage import train

    return run_answer(train(arguments.world, arguments.algo, **run_options(arguments)))


def _search(arguments: argparse.Namespace) -> Answer:
    from pilotage import search

    return run_answer(search(arguments.world, arguments.algo, **run_options(arguments)))


def _resume(arguments: argparse.Namespace) -> Answer:
    from pilotage import resume
    from pilotage.config import read_pairs

    options = {
        name: getattr(arguments, name)
        for name in ("steps", "minutes", "workers", "address", "storage")
    }
    return run_answer(resume(arguments.run, settings=read_pairs(arguments.set), **options))


def _evaluate(arguments: argparse.Namespace) -> Answer:
    from pilotage import evaluate
    from pilotage.config import read_pairs

    cases = arguments.episodes, arguments.seed
    figures = evaluate(
        arguments.world, arguments.policy, *cases, read_pairs(arguments.set), arguments.preset
    )
    return Answer(figures, evaluation_table(figures))


def _report(arguments: argparse.Namespace) -> Answer:
    from pilotage import report

    summary = report(arguments.runs, arguments.output)
    return Answer(summary, summary["report"])


def evaluation_table(figures: dict[str, Any]) -> str:
    columns = {"policy": figures, **figures.get("references", {})}
    keys = [
        key for key, value in figures.items() if value is not None and not isinstance(value, dict)
    ]
    rows = [[key, *(shown(column.get(key)) for column in columns.values())] for key in keys]
    return table([["", *columns], *rows])


def run_answer(summary: dict[str, Any]) -> Answer:
    parts = [_trials_table(summary)] if "trials" in summary else []
    parts += [
        evaluation_table(summary["evaluation"]),
        f"{summary['env_steps']:,} steps at {summary['steps_per_second']:,.0f} a second\n"
        f"Policy: {summary['policy']}",
    ]
    if "picture" in summary:
        parts[-1] += f"\nPicture: {summary['picture']}"
    return Answer(summary, "\n\n".join(parts))


def _trials_table(summary: dict[str, Any], most: int = 12) -> str:
    """The best trials, and the starting point."""
    ranked = sorted(summary["trials"], key=lambda trial: -trial.get("merit", -1e30))
    shown = [trial for place, trial in enumerate(ranked) if place < most or trial["number"] == 0]
    keys = list(dict.fromkeys(key for trial in shown for key in trial["chosen"]))
    marks = {0: " (start)", summary["winner"]: " (winner)"}
    rows = [
        [
            f"{trial['number']}{marks.get(trial['number'], '')}",
            *(trial.get(key) for key in ("score", "status", "env_steps")),
            *(trial["chosen"].get(key) for key in keys),
        ]
        for trial in shown
    ]
    names = [
        key.removeprefix("world.").removeprefix("algo.").removeprefix("reward.") for key in keys
    ]
    failures = [f"Trial {t['number']} failed: {t['failure']}" for t in ranked if "failure" in t]
    return "\n".join(
        [table([["trial", summary["score"], "status", "steps", *names], *rows]), *failures]
    )
