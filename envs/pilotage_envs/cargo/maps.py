"""Maps, and their text form: a token a cell, `0` empty, `r` target, any other number a cargo."""

import os
import re
import textwrap
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np

from pilotage_envs.batch import Array
from pilotage_envs.errors import InputError

TARGET = -1
MAX_SIDE = 200
MAX_CARGOS = 100
MAX_BYTES = 1 << 20
DESIGNED = Path(__file__).with_name("designed")

_SEPARATOR = re.compile(r"[ \xa0]*[,;\t][ \xa0]*|[ \xa0]+")
_NUMBER = re.compile(r"([0-9]{1,9})(\.0+)?")  # a data frame writes 2 as 2.0


@dataclass(frozen=True, eq=False)
class CargoMap:
    """A start position. `grid` (height, width) holds `TARGET`, 0 or a cargo's id."""

    grid: Array
    name: str = "map"

    def __post_init__(self) -> None:
        if max(self.grid.shape) > MAX_SIDE:
            height, width = self.grid.shape
            raise InputError(
                f"{self.name} is {height} × {width}. The limit is {MAX_SIDE} × {MAX_SIDE}."
            )
        if not self.target.any():
            raise InputError(f"{self.name} has no target. Mark its cells with r.")
        if not (count := len(self.ids)):
            raise InputError(f"{self.name} has no cargo. Mark its cells with a number above 0.")
        if count > MAX_CARGOS:
            raise InputError(f"{self.name} has {count} cargos. The limit is {MAX_CARGOS}.")

    @classmethod
    def read(cls, path: str | os.PathLike[str]) -> Self:
        try:
            with Path(path).open(encoding="utf-8-sig") as file:
                text = file.read(MAX_BYTES + 1)
        except UnicodeDecodeError:
            raise InputError(f"{path} is not UTF-8 text. Save it as plain text in UTF-8.") from None
        except OSError as error:
            raise InputError(f"{path}: {error.strerror}.") from None
        if len(text) > MAX_BYTES:
            raise InputError(f"{path} is larger than 1 MiB, the limit for a map.")
        return cls.parse(text, str(path))

    @classmethod
    def parse(cls, text: str, name: str = "map") -> Self:
        """Read a row a line. Spaces, tabs, commas or semicolons part the cells."""
        rows: list[list[int]] = []
        typed = True  # with spaces, and so perhaps not saved from a table
        lines = textwrap.dedent("\n".join(text.splitlines())).split("\n")
        for number, line in enumerate(lines, 1):
            if not (line := line.rstrip(",; \t\xa0")).strip():
                continue
            # Among cells that spaces part, a first tab only indents. Otherwise it is a blank cell.
            line = line.lstrip(None if re.search(r"\S +\S", line) else " \xa0")
            where = f"{name}, line {number}"
            row = [_cell(token, where) for token in _SEPARATOR.split(line)]
            typed &= " " in line
            if rows and len(row) != len(rows[0]):
                raise InputError(
                    f"{where}: this row has {len(row)} cells, but the first has {len(rows[0])}."
                    " Make all rows equally long."
                )
            rows.append(row)
        if not rows:
            raise InputError(f"{name} is empty.")
        grid = np.array(rows, np.int32)
        for turned, edge in (
            (grid, "row looks like a header"),
            (grid.T, "column looks like an index"),
        ):
            if _is_numbered(turned, typed):
                raise InputError(
                    f"{name}: the first {edge} that numbers the cells. Delete it or, if these are"
                    " cargos, number them otherwise."
                )
        return cls(grid, name)

    def __str__(self) -> str:
        rows = (("r" if cell == TARGET else str(cell) for cell in row) for row in self.grid)
        return "".join(" ".join(row) + "\n" for row in rows)

    @property
    def target(self) -> Array:
        return self.grid == TARGET

    @property
    def ids(self) -> list[int]:
        """The cargos in the order of their turns: largest first, then in reading order."""
        ids, first, sizes = np.unique(
            self.grid[self.grid > 0], return_index=True, return_counts=True
        )
        return ids[np.lexsort((first, -sizes))].tolist()

    def cells(self, cargo: int) -> Array:
        """The (row, column) of each of a cargo's cells."""
        return np.argwhere(self.grid == cargo)

    def ranked(self) -> Array:
        """The grid with its cargos numbered from 1 in the order of their turns."""
        grid = np.minimum(self.grid, 0).astype(np.int8)
        for rank, cargo in enumerate(self.ids, 1):
            grid[self.grid == cargo] = rank
        return grid


MapSource = CargoMap | str | os.PathLike[str]


def as_map(source: MapSource) -> CargoMap:
    return source if isinstance(source, CargoMap) else CargoMap.read(source)


def designed_maps() -> list[CargoMap]:
    """Ten maps that each pose one difficulty."""
    return [CargoMap.parse(path.read_text(), path.stem) for path in sorted(DESIGNED.glob("*.txt"))]


def _is_numbered(grid: Array, typed: bool) -> bool:
    """Whether the first row counts up. In a `typed` map that may be a row of cargos, so it must
    also make a stray cell of some cargo."""
    first, rest = grid[0], grid[1:]
    if len(first) < 4 or first[0] not in (0, 1) or (np.diff(first) != 1).any():
        return False
    return not typed or bool(((first > 0) & np.isin(first, rest) & (first != rest[:1])).any())


def _cell(token: str, where: str) -> int:
    token = token.strip('"')
    if token in ("r", "R"):
        return TARGET
    if number := _NUMBER.fullmatch(token):
        return int(number[1])
    if "\0" in token:
        raise InputError(f"{where} is not UTF-8 text. Save the map as plain text in UTF-8.")
    found = f"unknown token {token[:20]!r}" if token else "a cell is blank"
    raise InputError(f"{where}: {found}. Write 0 (empty), r (target) or a cargo's number.")
