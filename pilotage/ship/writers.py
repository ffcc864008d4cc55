"""A route as a file, in the format of its suffix."""

import csv
import json
from collections.abc import Callable
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import numpy as np

from pilotage.ship.logbook import true_course_deg
from pilotage.ship.planning import Route
from pilotage.ship.seas import iso_time
from pilotage.ship.waypoints import split_at_antimeridian, waypoints
from pilotage_envs.batch import Array
from pilotage_envs.errors import InputError
from pilotage_envs.files import checked_output, replacing
from pilotage_envs.ship.sphere import to_lon_lat

WARNING = "Not for navigation: depth, traffic schemes and hazards are not modelled."


def _geojson(route: Route, file: Path) -> None:
    about = route.as_dict()
    track = about.pop("track")
    parts = [part.tolist() for part in split_at_antimeridian(np.array(track))] or [track]
    line = {"type": "MultiLineString", "coordinates": parts}
    if len(parts) == 1:
        line = {"type": "LineString", "coordinates": parts[0]}
    figures = {key: value for key, value in about.items() if isinstance(value, str | float)}
    properties = {"name": route.title, **figures, "notes": " ".join([*route.notes, WARNING])}
    feature = {"type": "Feature", "geometry": line, "properties": properties}
    file.write_text(json.dumps({"type": "FeatureCollection", "features": [feature]}))


def _gpx(route: Route, file: Path) -> None:
    def add(parent: ElementTree.Element, **children: str) -> None:
        for tag, text in children.items():
            ElementTree.SubElement(parent, tag).text = text

    logbook = route.logbook
    namespace = "http://www.topografix.com/GPX/1/1"
    root = ElementTree.Element("gpx", version="1.1", creator="Pilotage", xmlns=namespace)
    element = ElementTree.SubElement(root, "rte")
    add(
        element,
        name=route.title,
        desc=" ".join([f"Method: {route.method}.", *route.notes, WARNING]),
    )
    track, hours = to_lon_lat(logbook.points).round(6), logbook.depart_hour + logbook.elapsed_hours
    calls = dict(zip(logbook.calls, route.berths, strict=True))
    for number, i in enumerate(waypoints(route), 1):
        lon, lat = (track[i, 0] + 180) % 360 - 180, track[i, 1]  # the schema excludes +180
        point = ElementTree.SubElement(element, "rtept", lat=f"{lat:.6f}", lon=f"{lon:.6f}")
        add(point, time=iso_time(hours[i]), name=f"WP{number:03d}")
        if i in calls:
            add(point, desc=str(calls[i].place))
    ElementTree.indent(root)
    ElementTree.ElementTree(root).write(file, encoding="UTF-8", xml_declaration=True)


def _csv(route: Route, file: Path) -> None:
    """A row for each point. Its last five columns are for the stretch that starts there."""
    logbook = route.logbook
    points, hours, run_nm = logbook.points, logbook.elapsed_hours, logbook.run_nm
    lon, lat = to_lon_lat(points).round(6).T
    moves = np.diff(hours) > 0

    def under_way(values: Array) -> list[Any]:
        return [*(value if moved else "" for value, moved in zip(values, moves, strict=True)), ""]

    columns = {
        "time": [iso_time(logbook.depart_hour + hour) for hour in hours],
        "lat": lat,
        "lon": lon,
        "distance_nm": run_nm.round(2),
        "hours": hours.round(3),
        "course_deg": under_way(true_course_deg(points[:-1].T, points[1:].T).round(1) % 360),
        "speed_kn": under_way((np.diff(run_nm) / np.where(moves, np.diff(hours), 1)).round(2)),
        "wave_m": [*logbook.wave_m.round(2), ""],
        "in_forecast": [*logbook.in_forecast.astype(int), ""],
        "engine_kn": [*(route.speed_kn * logbook.throttle).round(2), ""],
    }
    with file.open("w", newline="") as stream:
        csv.writer(stream).writerows([columns, *zip(*columns.values(), strict=True)])


def _map(route: Route, file: Path) -> None:
    from pilotage.ship.maps import save_map

    save_map(route, file)


def _animation(route: Route, file: Path) -> None:
    from pilotage.ship.maps import save_animation

    save_animation(route, file)


_WRITERS: dict[str, Callable[[Route, Path], None]] = {
    ".geojson": _geojson,
    ".gpx": _gpx,
    ".csv": _csv,
    ".png": _map,
    ".svg": _map,
    ".pdf": _map,
    ".gif": _animation,
}


def check_output(file: Path) -> Path:
    return checked_output(file, _WRITERS)


def write(route: Route, file: Path) -> None:
    file = check_output(file)
    try:
        with replacing(file) as draft:
            _WRITERS[file.suffix.lower()](route, draft)
    except OSError as error:
        raise InputError(f"{file} cannot be written: {error.strerror or error}.") from error
