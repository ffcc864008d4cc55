"""One module a group of commands, each with `register(subparsers)`.

All of them are imported to build `--help`, so each imports its real work inside its handlers.
"""

import argparse
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple


class Answer(NamedTuple):
    data: dict[str, Any]
    """What `--json` prints."""
    text: str
    """What is printed otherwise."""


Handler = Callable[[argparse.Namespace], Answer]


def answered_by(parser: argparse.ArgumentParser, handler: Handler) -> argparse.ArgumentParser:
    parser.add_argument("--json", action="store_true", help="print the answer as one JSON object")
    parser.set_defaults(handler=handler)
    return parser


def add_command(
    subparsers: Any, name: str, summary: str, handler: Handler
) -> argparse.ArgumentParser:
    return answered_by(subparsers.add_parser(name, help=summary, description=summary), handler)


def add_group(subparsers: Any, name: str, summary: str) -> Any:
    """Add a command that has commands of its own, such as `ship`."""
    group = subparsers.add_parser(name, help=summary, description=summary)
    return group.add_subparsers(metavar="COMMAND", required=True)


def cell(value: Any) -> str:
    """A value as a table shows it."""
    if isinstance(value, float):
        return f"{value:,.0f}" if abs(value) >= 1000 else f"{value:.4g}"
    if isinstance(value, int) and not isinstance(value, bool):
        return f"{value:,}"
    return "-" if value is None else str(value)


def shown(figure: Any) -> Any:
    """A figure for `table`, where a list is an interval."""
    return " to ".join(map(cell, figure)) if isinstance(figure, list) else figure


def table(rows: Sequence[Sequence[Any]]) -> str:
    """Rows as aligned text: the first column to the left, the others to the right."""
    cells = [[cell(value) for value in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    return "\n".join(
        "  ".join(
            [row[0].ljust(widths[0]), *map(str.rjust, row[1:], widths[1:], strict=True)]
        ).rstrip()
        for row in cells
    )
