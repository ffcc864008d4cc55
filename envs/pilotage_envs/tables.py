"""Text tables as people save them: any usual separator, a title above the header, empty rows."""

import csv
import io
import math
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from pilotage_envs.errors import InputError

Columns = Sequence[Sequence[str]]
"""For each column that is wanted, the names that it may have."""
_TITLE_LINES = 20


class Table(NamedTuple):
    layout: Columns
    """The one that the header fits."""
    names: list[str]
    columns: list[int]
    """Where each column of the layout is."""
    rows: list[tuple[int, list[str]]]
    """Each with the number of its line."""


def read_table(path: Path, layouts: Sequence[Columns]) -> Table | None:
    """The table under the first header that has each column of a layout once, if there is one.

    A name counts up to its unit, in lower case and with `_` between its words.
    """
    text = io.StringIO(path.read_text("utf-8-sig", errors="replace")).readlines()
    try:
        for delimiter in ",;\t|":
            lines = csv.reader(text, delimiter=delimiter, skipinitialspace=True)
            for header in lines:
                names = ["_".join(re.findall("[a-z]+", name.lower())) for name in header]
                for layout in layouts:
                    found = [_places(names, choices) for choices in layout]
                    if all(len(places) == 1 for places in found):
                        columns = [places[0] for places in found]
                        numbered = _numbered(path, lines, text, columns)
                        rows = list(_filled(path, numbered, len(names), columns))
                        return Table(layout, names, columns, rows)
                if lines.line_num > _TITLE_LINES:
                    break
    except csv.Error as error:
        raise InputError(f"{path} is not a table: {error}.") from error
    return None


def _places(names: list[str], choices: Sequence[str]) -> list[int]:
    starts = tuple(f"{choice}_" for choice in choices)
    exact = [i for i, name in enumerate(names) if name in choices]
    return exact or [i for i, name in enumerate(names) if f"{name}_".startswith(starts)]


def _numbered(
    path: Path, reader: Any, text: list[str], wanted: list[int]
) -> Iterator[tuple[int, list[str]]]:
    """A field in quotes may run over several lines, but not over one that is a row like its own."""

    def kinds(line: str) -> list[str]:
        cells = line.split(reader.dialect.delimiter)
        return [_kind(cells[k]) if k < len(cells) else "" for k in wanted]

    done = reader.line_num
    for row in reader:
        first, done = done, reader.line_num
        if done > first + 1:
            own, *others = map(kinds, text[first:done])
            if all(own) and own in others:
                raise InputError(
                    f'{path}, line {first + 1}: a " takes in the next rows. Delete it.'
                )
        yield done, row


def _kind(cell: str) -> str:
    try:
        number(cell, "NSEW")
    except ValueError:
        return cell.strip() and "text"
    return "number"


def _filled(
    path: Path, rows: Iterator[tuple[int, list[str]]], width: int, wanted: list[int]
) -> Iterator[tuple[int, list[str]]]:
    for line, row in rows:
        if row and row[0].startswith("# "):
            if min(wanted) > 0 and len(row) == width and all(row[k].strip() for k in wanted):
                raise InputError(f"{path}, line {line}: a comment or a row? Delete it, or its #.")
        elif "".join(row).strip():
            if "".join(row[width:]).strip():
                raise InputError(f"{path}, line {line}: more fields than the header has.")
            yield line, row + [""] * (width - len(row))


def number(text: str, hemispheres: str = "") -> float:
    """A finite number, which may have a decimal comma, a degree sign and a hemisphere."""
    text, sign = text.strip().upper().replace("−", "-").replace(",", "."), 1
    if text and text[-1] in hemispheres and text[0] != "-":
        text, sign = text[:-1], 1 if text[-1] == hemispheres[0] else -1
    if not math.isfinite(value := float(text.rstrip("° "))):
        raise ValueError(text)
    return sign * value
