"""A route as GeoJSON, GPX or GeoTIFF."""

import json
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import numpy as np
import rasterio

from pilotage_envs.batch import Array
from pilotage_envs.terrain.route import Route, gap_free
from pilotage_envs.terrain.site import point_name


def write_geojson(path: Path, route: Route, properties: dict[str, Any]) -> None:
    positions = np.column_stack([route.track, route.height_m.round(2)])
    line = {"type": "LineString", "coordinates": positions.tolist()}
    feature = {"type": "Feature", "properties": properties, "geometry": line}
    path.write_text(json.dumps({"type": "FeatureCollection", "features": [feature]}), "utf-8")


def write_gpx(path: Path, route: Route, stops: Array, description: str) -> None:
    """A track with elevations, and a waypoint at each stop."""
    ground = route.course.ground
    gpx = ElementTree.Element(
        "gpx", version="1.1", creator="Pilotage", xmlns="http://www.topografix.com/GPX/1/1"
    )

    def add(parent: ElementTree.Element, tag: str, cells: Array) -> list[ElementTree.Element]:
        heights_m, points = ground.at(ground.height_m, cells), []
        for (lon, lat), height_m in zip(ground.grid.lonlat(cells), heights_m, strict=True):
            points.append(ElementTree.SubElement(parent, tag, lat=f"{lat:.7f}", lon=f"{lon:.7f}"))
            ElementTree.SubElement(points[-1], "ele").text = f"{height_m:.1f}"
        return points

    for index, point in enumerate(add(gpx, "wpt", stops)):
        name = point_name(index, len(stops)).removeprefix("the ")
        ElementTree.SubElement(point, "name").text = name
    track = ElementTree.SubElement(gpx, "trk")
    ElementTree.SubElement(track, "name").text = "Pilotage route"
    ElementTree.SubElement(track, "desc").text = description
    add(ElementTree.SubElement(track, "trkseg"), "trkpt", route.cells)
    ElementTree.indent(gpx)
    ElementTree.ElementTree(gpx).write(path, "UTF-8", xml_declaration=True)


def write_geotiff(path: Path, route: Route) -> None:
    """1 on the route and 0 (no data) elsewhere, on the cells of the window that was read."""
    ground = route.course.ground
    band = np.zeros(ground.window.shape, np.uint8)
    band[tuple((gap_free(route.cells) - ground.window[:2]).T)] = 1
    crs = ground.grid.frame.crs
    place = {"crs": crs and crs.to_wkt(), "transform": ground.transform}
    layout = {"count": 1, "dtype": "uint8", "nodata": 0, "compress": "deflate"}
    # Made in memory, so that GDAL leaves no side files and a full disk is an ordinary error.
    with rasterio.MemoryFile() as memory:
        with memory.open("GTiff", *band.shape[::-1], **layout, **place) as file:
            file.write(band, 1)
        path.write_bytes(memory.read())
