"""What may follow a port's name: its country, or its state or province."""

# The letters that its ports' codes begin with.
_COUNTRIES = {
    "us": "usa|u s a|u s|united states of america", "ae": "uae", "tr": "turkiye",
    "gb": "uk|england|scotland|wales|northern ireland", "nl": "holland|the netherlands",
    "kr": "korea|republic of korea|republic of", "vn": "viet nam", "ci": "cote divoire",
    "ru": "russian federation", "cv": "cabo verde", "bn": "brunei darussalam", "tl": "east timor",
    "cn": "prc|peoples republic of china", "cd": "dr congo|drc", "cg": "congo", "mm": "burma",
}  # fmt: skip
# Rough, model-made boxes round the coastal parts: south, north, west and east.
_STATES: dict[str, dict[str, tuple[float, ...]]] = {
    "us": {
        "me|maine": (43.07, 47.5, -71, -66.9), "nh|new hampshire": (42.8, 43.3, -71.2, -70.6),
        "ma|massachusetts": (41.2, 42.9, -71.3, -69.9), "ri|rhode island": (41.1, 42, -71.9, -71.1),
        "ct|connecticut": (41, 42, -73.7, -71.8), "ny|new york": (40.5, 43, -74.3, -71.8),
        "nj|new jersey": (38.9, 41, -75.6, -73.9), "pa|pennsylvania": (39.8, 40.3, -75.5, -74.7),
        "de|delaware": (38.4, 39.85, -75.8, -75), "md|maryland": (37.9, 39.7, -77.3, -75),
        "va|virginia": (36.5, 38.9, -77.6, -75.2), "nc|north carolina": (33.8, 36.5, -78.6, -75.4),
        "sc|south carolina": (32.1, 33.9, -81.1, -78.5), "ga|georgia": (30.7, 32.2, -81.9, -80.8),
        "fl|florida": (24.4, 30.8, -87.5, -79.9), "al|alabama": (30.1, 31.2, -88.4, -87.5),
        "ms|mississippi": (30.1, 30.7, -89.6, -88.4), "la|louisiana": (28.8, 31, -93.9, -88.9),
        "tx|texas": (25.8, 30.3, -97.9, -93.7), "ca|california": (32.5, 42, -124.5, -117),
        "or|oregon": (42, 46.3, -124.7, -122), "wa|washington": (45.5, 49, -124.9, -122),
        "ak|alaska": (51, 72, -180, -130), "hi|hawaii": (18.8, 22.3, -160.5, -154.7),
    },
    "ca": {
        "bc|british columbia": (48.2, 56, -134, -122), "qc|quebec": (45, 52, -75, -57),
        "ns|nova scotia": (43.3, 47.1, -66.4, -59.6), "nb|new brunswick": (44.6, 48.1, -68, -63.7),
        "nl|newfoundland": (46.5, 60.5, -64, -52.5), "mb|manitoba": (56, 60, -95.5, -89),
    },
    "au": {
        "wa|western australia": (-36, -13, 112, 129), "sa|south australia": (-38.2, -31, 129, 141),
        "nt|northern territory": (-17, -10, 129, 138), "qld|queensland": (-28.17, -9, 138, 154),
        "nsw|new south wales": (-37.5, -28.17, 149, 154), "vic|victoria": (-39.2, -37.5, 141, 150),
        "tas|tasmania": (-44, -39.2, 143, 149),
    },
}  # fmt: skip


def is_in(region: str, country: str, lat: float, lon: float) -> bool:
    """Whether a place in the `country` of two letters is in `region`. Both are in lower case."""
    return region in (country, *_COUNTRIES.get(country, "").split("|")) or any(
        region in names.split("|") and south <= lat <= north and west <= lon <= east
        for names, (south, north, west, east) in _STATES.get(country, {}).items()
    )
