"""Places as navigators write them: a position in any usual notation, or a port."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from pilotage_envs.errors import InputError
from pilotage_envs.ship.ports import find_port

MAX_LENGTH = 200

_MARKS = str.maketrans({"−": "-", "–": "-"} | dict.fromkeys("°º˚'′’\"″”()[]", " "))
_MARK_BEFORE_POINT = re.compile(r"(?<=\d)[°º˚'′’](?=\.\d)")
"""The Admiralty writes ten and a half minutes as 10'.5."""
_NUMBER = r"(?:\d+(?:\.\d*)?|\.\d+)"
_SIGNED = rf"([+-]?{_NUMBER}(?:E-\d+)?)"
_ANGLE = rf"({_NUMBER}(?:[ :-]+{_NUMBER}){{0,2}})"
_DECIMAL = re.compile(rf"{_SIGNED}(?: ?[,;/] ?| ){_SIGNED}")
_LETTER_LAST = re.compile(rf"{_ANGLE} ?([NSEW])[ ,;/]*{_ANGLE} ?([NSEW])")
_LETTER_FIRST = re.compile(rf"([NSEW]) ?{_ANGLE}[ ,;/]*([NSEW]) ?{_ANGLE}")
_EXAMPLES = "Write it as 51.95,4.05 or 51°57'N 4°03'E, with a point for decimals."


class Place(NamedTuple):
    lat: float
    lon: float
    """From -180 up to 180."""
    port: str = ""

    def __str__(self) -> str:
        lat, lon = "NS"[self.lat < 0], "EW"[self.lon < 0]
        return self.port or f"{abs(self.lat):.3f}°{lat} {abs(self.lon):.3f}°{lon}"


PlaceLike = Place | str | Sequence[float]


def parse_place(given: PlaceLike) -> Place:
    """A place from text, or from a pair (latitude, longitude)."""
    if isinstance(given, Place):
        return given
    if not isinstance(given, str):
        try:
            lat, lon = map(float, given)
        except (TypeError, ValueError) as error:
            raise InputError(f"{given!r} is not a place. Give text, or (lat, lon).") from error
        return _position(lat, lon)
    if len(given) > MAX_LENGTH:
        raise InputError(f"A place is at most {MAX_LENGTH} characters (got {len(given):,}).")
    text = " ".join(_MARK_BEFORE_POINT.sub("", given).translate(_MARKS).upper().split())
    if match := _DECIMAL.fullmatch(text):
        if re.fullmatch(r"\d+ *[°º˚] *[\d.]+ *['′’]?", given.strip()):
            raise InputError(f"{given!r} is only one angle. {_EXAMPLES}")
        return _position(float(match[1]), float(match[2]))
    if match := _LETTER_LAST.fullmatch(text):
        return _lettered(given, {match[2]: match[1], match[4]: match[3]})
    if match := _LETTER_FIRST.fullmatch(text):
        return _lettered(given, {match[1]: match[2], match[3]: match[4]})
    if not re.search(r"[^\W\d_]{2}", text) and not re.fullmatch(r"[A-Z]{2} ?\w{3}", text):
        raise InputError(f"{given!r} is not a position. {_EXAMPLES}")
    port = find_port(" ".join(given.split()))
    return Place(port.lat, port.lon, str(port))


def _lettered(given: str, angles: dict[str, str]) -> Place:
    degrees = {}
    for letter, angle in angles.items():
        run_together = re.fullmatch(rf"(\d{{{2 if letter in 'NS' else 3}}})(\d\d(?:\.\d*)?)", angle)
        parts = [*map(float, run_together.groups() if run_together else re.split("[ :-]+", angle))]
        if any(part >= 60 for part in parts[1:]) or any(part % 1 for part in parts[:-1]):
            raise InputError(f"{given!r} has impossible minutes or seconds. {_EXAMPLES}")
        size = sum(part / 60**place for place, part in enumerate(parts))
        degrees[letter in "NS"] = -size if letter in "SW" else size
    if len(degrees) < 2:
        raise InputError(f"{given!r} needs one of N and S, and one of E and W.")
    return _position(degrees[True], degrees[False])


def _position(lat: float, lon: float) -> Place:
    if not (abs(lat) <= 90 and -180 <= lon <= 360):
        raise InputError(
            f"{lat:g},{lon:g} is off the globe. Latitude comes first, from -90 to 90; longitude is"
            " from -180 to 360."
        )
    return Place(lat, lon - 360 if lon >= 180 else lon)
