"""Places as navigators write them: a position in any usual notation, or a port."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from pilotage_envs.errors import InputError
from pilotage_envs.positions import EXAMPLES, position_in
from pilotage_envs.ship.ports import find_port


class Place(NamedTuple):
    lat: float
    lon: float
    """From -180 up to 180."""
    port: str = ""

    def __str__(self) -> str:
        lat, lon = "NS"[self.lat < 0], "EW"[self.lon < 0]
        return self.port or f"{abs(self.lat):.3f}°{lat} {abs(self.lon):.3f}°{lon}"


class LonLat(NamedTuple):
    """A position in an answer. It can be given back as a place, though its order is the other."""

    lon: float
    lat: float


PlaceLike = Place | str | Sequence[float]


def parse_place(given: PlaceLike) -> Place:
    """A place from text, or from a pair (latitude, longitude)."""
    if isinstance(given, Place):
        return given
    if isinstance(given, LonLat):
        return _position(given.lat, given.lon)
    if not isinstance(given, str):
        try:
            lat, lon = map(float, given)
        except (TypeError, ValueError) as error:
            raise InputError(f"{given!r} is not a place. Give text, or (lat, lon).") from error
        return _position(lat, lon)
    if position := position_in(given):
        return _position(*position)
    text = " ".join(given.split())
    if not re.search(r"[^\W\d_º]{2}", text):
        raise InputError(f"{given!r} is not a position. {EXAMPLES}")
    port = find_port(text)
    return Place(port.lat, port.lon, str(port))


def _position(lat: float, lon: float) -> Place:
    if not (abs(lat) <= 90 and -180 <= lon <= 360):
        raise InputError(
            f"{lat:g},{lon:g} is off the globe. Latitude comes first, from -90 to 90; longitude is"
            " from -180 to 360."
        )
    return Place(lat, lon - 360 if lon >= 180 else lon)
