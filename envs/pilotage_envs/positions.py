"""A latitude and a longitude, in any usual notation."""

import re

from pilotage_envs.errors import InputError

EXAMPLES = "Write it as 51.95,4.05 or 51°57'N 4°03'E, with a point for decimals."

_MARKS = str.maketrans({"−": "-", "–": "-"} | dict.fromkeys("°º˚'′’\"″”()[]", " "))
_MARK_BEFORE_POINT = re.compile(r"(?<=\d)[°º˚'′’](?=\.\d)")
"""The Admiralty writes ten and a half minutes as 10'.5."""
_NUMBER = r"(?:\d+(?:\.\d*)?|\.\d+)"
_SIGNED = rf"([+-]?{_NUMBER}(?:E-\d+)?)"
_ANGLE = rf"({_NUMBER}(?:[ :-]+{_NUMBER}){{0,2}})"
_DECIMAL = re.compile(rf"{_SIGNED}(?: ?[,;/] ?| ){_SIGNED}")
_LETTER_LAST = re.compile(rf"{_ANGLE} ?([NSEW])[ ,;/]*{_ANGLE} ?([NSEW])")
_LETTER_FIRST = re.compile(rf"([NSEW]) ?{_ANGLE}[ ,;/]*([NSEW]) ?{_ANGLE}")
_MAX_LENGTH = 200


def position_in(given: str) -> tuple[float, float] | None:
    """(latitude, longitude), which may be off the globe, or None if the text is no position."""
    if len(given) > _MAX_LENGTH:
        raise InputError(f"A place is at most {_MAX_LENGTH} characters (got {len(given):,}).")
    text = " ".join(_MARK_BEFORE_POINT.sub("", given).translate(_MARKS).upper().split())
    if match := _DECIMAL.fullmatch(text):
        if re.fullmatch(r"\d+ *[°º˚] *[\d.]+ *['′’]?", given.strip()):
            raise InputError(f"{given!r} is only one angle. {EXAMPLES}")
        return float(match[1]), float(match[2])
    if match := _LETTER_LAST.fullmatch(text):
        return _lettered(given, {match[2]: match[1], match[4]: match[3]})
    if match := _LETTER_FIRST.fullmatch(text):
        return _lettered(given, {match[1]: match[2], match[3]: match[4]})
    return None


def _lettered(given: str, angles: dict[str, str]) -> tuple[float, float]:
    degrees = {}
    for letter, angle in angles.items():
        run_together = re.fullmatch(rf"(\d{{{2 if letter in 'NS' else 3}}})(\d\d(?:\.\d*)?)", angle)
        parts = [*map(float, run_together.groups() if run_together else re.split("[ :-]+", angle))]
        if any(part >= 60 for part in parts[1:]) or any(part % 1 for part in parts[:-1]):
            raise InputError(f"{given!r} has impossible minutes or seconds. {EXAMPLES}")
        size = sum(part / 60**place for place, part in enumerate(parts))
        degrees[letter in "NS"] = -size if letter in "SW" else size
    if len(degrees) < 2:
        raise InputError(f"{given!r} needs one of N and S, and one of E and W.")
    return degrees[True], degrees[False]
