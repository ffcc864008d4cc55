"""The command line of a script in `tune/`."""

import argparse
import sys
from collections.abc import Mapping
from typing import Any, NoReturn

from pilotage.cli import Parser, execute
from pilotage.commands import Answer, Handler, answered_by
from pilotage.commands.service import add_run_options, run_answer, run_options


def run_script(
    description: str | None,
    handler: Handler,
    seeds: int | None = None,
    files: Mapping[str, str] | None = None,
) -> NoReturn:
    """Parse a study's options, among them `--smoke`, call `handler` and exit.

    A study that repeats its runs gives its usual number of `seeds`, and gets `--seeds`.
    `files` are options of its own that name a file, each with its line of help.
    """
    parser = answered_by(Parser(description=description), handler)
    parser.add_argument("--smoke", action="store_true", help="a quick run that only shows it works")
    if seeds:
        about = f"how many, from --seed on; default: {seeds}, or 1 with --smoke"
        parser.add_argument("--seeds", metavar="N", type=_seeds, help=about)
        parser.set_defaults(usual_seeds=seeds)
    for option, about in (files or {}).items():
        parser.add_argument(option, metavar="FILE", help=about)
    add_run_options(parser)
    sys.exit(execute(parser))


def _seeds(text: str) -> int:
    if not (text.isdecimal() and 1 <= int(text) <= 100):
        raise argparse.ArgumentTypeError("give a whole number from 1 to 100")
    return int(text)


def search_options(
    arguments: argparse.Namespace, usual: Mapping[str, Any], smoke: Mapping[str, Any]
) -> dict[str, Any]:
    """Keywords for `pilotage.search`: `usual`, then `smoke` if asked for, then the user's file,
    then their options."""
    from pilotage.config import layered, read_config

    given = run_options(arguments)
    written = read_config(given.pop("config"))
    return layered(usual, smoke if arguments.smoke else {}, written, given)


def run_search(
    description: str | None, world: str, smoke: Mapping[str, Any], **usual: Any
) -> NoReturn:
    """Be the script that runs `pilotage.search(world, **usual)`, with `smoke` over it if asked."""

    def handler(arguments: argparse.Namespace) -> Answer:
        from pilotage import search

        return run_answer(search(world, **search_options(arguments, usual, smoke)))

    run_script(description, handler)
