"""The `pilotage` command: parsing, exit status and output. The commands are in `commands/`."""

import argparse
import importlib
import json
import os
import pkgutil
import re
import sys
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, redirect_stdout
from typing import Any

from pilotage import commands
from pilotage.exiting import exit_quickly


class Parser(argparse.ArgumentParser):
    """A parser that takes `-33.9,18.4` as a value and keeps its errors to one line."""

    def __init__(self, **options: Any) -> None:
        super().__init__(**options)
        self._negative_number_matcher = re.compile(r"^-\.?\d")

    def error(self, message: str) -> Any:
        self.exit(2, f"{self.prog}: {message}. See `{self.prog} --help`.\n")


def main(argv: Sequence[str] | None = None) -> int:
    parser = Parser(prog="pilotage", description="Train agents on Ray and put them to work.")
    subparsers = parser.add_subparsers(metavar="COMMAND", required=True)
    names = [module.name for module in pkgutil.iter_modules(commands.__path__)]
    for name in sorted(names, key=lambda name: name != "service"):
        importlib.import_module(f"pilotage.commands.{name}").register(subparsers)
    exit_quickly()
    return execute(parser, argv)


def execute(parser: argparse.ArgumentParser, argv: Sequence[str] | None = None) -> int:
    """Run the handler that `parser` selects, print its answer and return the exit status."""
    arguments = parser.parse_args(argv)
    from pilotage_envs.errors import InputError, NoAnswerError

    warnings.filterwarnings("ignore", "Glyph .* missing from")  # a user's name, on a picture
    try:
        with _output_to_errors():
            answer = arguments.handler(arguments)
    except InputError as error:
        return _fail(str(error), 2)
    except NoAnswerError as error:
        return _fail(str(error), 1)
    except OSError as error:
        where = f"{error.filename}: " if error.filename else ""
        return _fail(f"{where}{error.strerror or error}.", 2)
    except KeyboardInterrupt as interrupt:
        return _fail(str(interrupt) or "Interrupted.", 130)
    text = _as_json(answer.data) if arguments.json else answer.text
    try:
        print(text, flush=True)
    except BrokenPipeError:  # piped to `head`, say
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    return 0


def _as_json(data: Any) -> str:
    """JSON has no infinity, so one is null."""
    return json.dumps(json.loads(json.dumps(data, default=str), parse_constant=lambda _: None))


@contextmanager
def _output_to_errors() -> Iterator[None]:
    """Keep standard output for the answer, whatever a library or an environment prints."""
    kept = os.dup(1)
    os.dup2(2, 1)
    try:
        with redirect_stdout(sys.stderr):
            yield
    finally:
        os.dup2(kept, 1)
        os.close(kept)


def _fail(message: str, status: int) -> int:
    print(f"pilotage: {message}", file=sys.stderr)
    return status
