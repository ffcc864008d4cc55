"""Finding a port by its name or UN/LOCODE in the bundled table."""

import csv
import difflib
import functools
import math
import re
import unicodedata
from pathlib import Path
from typing import NamedTuple

from pilotage_envs.errors import InputError
from pilotage_envs.ship.regions import is_in

TABLE = Path(__file__).parent / "data" / "ports.csv"
_SAME_PORT_DEG = 0.3
_PLAIN = str.maketrans({"ø": "o", "æ": "ae", "œ": "oe", "ł": "l", "đ": "d", "ð": "d", "ı": "i"})


class Port(NamedTuple):
    code: str
    names: tuple[str, ...]
    country: str
    lat: float
    lon: float
    notable: bool
    """On the coast or a main port, unlike the source's many villages with a port's name."""

    def __str__(self) -> str:
        return f"{self.names[0]}, {self.country}" + (f" ({self.code})" if self.code else "")


@functools.cache
def all_ports() -> list[Port]:
    with TABLE.open(newline="", encoding="utf-8") as file:
        _, *rows = csv.reader(file)
    return [
        Port(code, tuple(names.split("|")), country, float(lat), float(lon), notable == "1")
        for code, names, country, lat, lon, notable in rows
    ]


def _key(text: str) -> str:
    """A name without its case, accents and punctuation."""
    text = text.casefold()
    if not text.isascii():
        letters = unicodedata.normalize("NFKD", text).translate(_PLAIN)
        text = "".join(letter for letter in letters if not unicodedata.combining(letter))
    words = re.findall(r"[^\W_]+", re.sub("['’ʻ`]", "", text))
    return " ".join("st" if word == "saint" else word for word in words)


@functools.cache
def _by_name() -> dict[str, list[Port]]:
    index: dict[str, list[Port]] = {}
    for port in all_ports():
        short = (re.split("[,(/]", name)[0] for name in port.names)  # as in "Seattle (Wa)"
        for key in map(_key, {*port.names, *short}):
            index.setdefault(key, []).append(port)
    return index


@functools.cache
def _by_code() -> dict[str, list[Port]]:
    index: dict[str, list[Port]] = {}
    for port in all_ports():
        if port.code:
            index.setdefault(port.code, []).append(port)
    return index


def _named(text: str) -> list[Port]:
    """Either the table or the user may call a place a port."""
    key = _key(text)
    bare = re.sub("^(the )?port of | port$", "", key)
    keys = key, bare, f"{bare} port", f"{bare} pt"
    return next(filter(None, map(_by_name().get, keys)), [])


def _matches(text: str) -> list[Port]:
    coded = _by_code().get(re.sub(r"^(..) ", r"\1", text).upper(), [])
    named = _named(text)
    if coded or named:
        return coded if coded and (text.isupper() or not named) else named
    if shown := re.fullmatch(r".*\(([A-Z0-9]{5})\)", text):
        return _matches(shown[1])
    name, *regions = text.split(",")
    found = _named(name)
    for region in filter(None, map(_key, reversed(regions))):  # the country, then any state
        inside = [port for port in found if _is_in(region, port)]
        found = inside if inside or region == _key(regions[-1]) else found
    return found


def _is_in(region: str, port: Port) -> bool:
    return region == _key(port.country) or is_in(region, port.code[:2].lower(), *port[3:5])


@functools.lru_cache(maxsize=4096)
def find_port(text: str) -> Port:
    """The port of a name, a `name, country`, a `name, state` or a UN/LOCODE."""
    found = _matches(text)
    distinct: list[Port] = []
    for port in [port for port in found if port.notable] or found:
        if all(math.dist(port[3:5], other[3:5]) > _SAME_PORT_DEG for other in distinct):
            distinct.append(port)
    if len(distinct) > 1:
        options = "; ".join(f"{port} at {port.lat:.2f},{port.lon:.2f}" for port in distinct)
        raise InputError(f"{text!r} is ambiguous. Give a code or a position:\n{options}.")
    if not distinct:
        close = difflib.get_close_matches(_key(text.partition(",")[0]), _by_name(), 3, 0.75)
        ports = list(dict.fromkeys(str(port) for key in close for port in _by_name()[key]))
        hint = f"Did you mean {' or '.join(ports[:3])}?" if ports else "Give it as lat,lon."
        raise InputError(f"No port is called {text!r}. {hint}")
    return distinct[0]
