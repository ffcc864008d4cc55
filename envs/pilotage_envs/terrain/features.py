"""The features of a vector file, in the file's order."""

import json
import re
import warnings
import zipfile
from itertools import pairwise
from pathlib import Path, PureWindowsPath
from typing import Any

import numpy as np
import shapely

from pilotage_envs.errors import InputError

MAX_BYTES = 50 << 20
VECTORS = (".geojson", ".json", ".gpx", ".shp", ".zip", ".gpkg", ".kml", ".kmz")
_NO_MARKUP = rb"<!--.*?(?:-->|\Z)|<!\[CDATA\[.*?(?:]]>|\Z)|"
"""The patterns that begin with it have no group where they match a comment or quoted text."""
_KML_CONTAINER = re.compile(
    _NO_MARKUP + rb"</?((?:\w+:)?(?:Folder|Document))\b[^<>]*(?<!/)>", re.DOTALL
)
_KML_PICTURE = re.compile(
    _NO_MARKUP + rb"<((?:\w+:)?GroundOverlay)\b[^<>]*(?<!/)>.*?(?:</\1\s*>|\Z)", re.DOTALL
)
_GPX_LINES = {"track_points": ["track_fid", "track_seg_id"], "route_points": ["route_fid"]}
"""Lines are made from their points, since GDAL's own are invalid where a track has just one."""


def check_file(path: Path, suffixes: tuple[str, ...] = VECTORS) -> None:
    if not path.is_file():
        raise InputError(f"{path}: no such file.")
    if path.suffix.lower() not in suffixes:
        raise InputError(f"{path}: give a file that ends in one of {', '.join(suffixes)}.")
    _check_size(path, path.stat().st_size)


def _check_size(path: Path, size: int) -> None:
    if size > MAX_BYTES:
        raise InputError(f"{path} is larger than {MAX_BYTES >> 20} MiB. Clip it to the area.")


def read_layers(path: Path, gpx_layers: tuple[str, ...]) -> list[Any]:
    """A GeoDataFrame for each layer in use; for GPX, for those of `gpx_layers`."""
    import geopandas

    layers = []
    try:
        with warnings.catch_warnings(action="ignore"):
            for source in _sources(path):
                listed = geopandas.list_layers(source).dropna().index.tolist()
                names = gpx_layers if path.suffix.lower() == ".gpx" else listed
                layers += [(name, geopandas.read_file(source, layer=name)) for name in names]
    except (RuntimeError, ValueError, zipfile.BadZipFile, shapely.errors.ShapelyError) as error:
        cause = str(error).splitlines()[0].split(";")[0].replace(str(path.absolute()), path.name)
        cause = re.sub(r"/vsimem/\w+", lambda _: path.name, cause)
        raise InputError(
            f"{path} cannot be read: {cause[:160].rstrip('.')}.\n"
            "Check that it is whole, well formed and, if it is text, saved as UTF-8."
        ) from error
    for _, layer in layers:
        if (broken := np.flatnonzero(shapely.is_missing(layer.geometry.to_numpy()))).size:
            raise InputError(
                f"{path}: feature {broken[0] + 1} has no valid geometry. Mend or drop it."
            )
    _check_all_read(path, [layer for _, layer in layers])
    return [
        _lines(layer, _GPX_LINES[name]) if name in _GPX_LINES else layer
        for name, whole in layers
        if len(layer := whole[~whole.geometry.is_empty])
    ]


def _lines(points: Any, keys: list[str]) -> Any:
    parts = [shapely.get_coordinates(group.geometry) for _, group in points.groupby(keys)]
    lines = [shapely.LineString(part if len(part) > 1 else part[[0, 0]]) for part in parts]
    return type(points)(geometry=lines, crs=points.crs)


def _sources(path: Path) -> list[Any]:
    """What GDAL is to read. Of an archive it would take one KML file, or one folder."""
    suffix = path.suffix.lower()
    if suffix not in (".kmz", ".zip"):
        return [_unfolded(path.read_bytes()) if suffix == ".kml" else path.absolute()]
    with zipfile.ZipFile(path) as archive:
        kind = ".kml" if suffix == ".kmz" else ".shp"
        names = {PureWindowsPath(item.filename): item for item in archive.infolist()}
        # macOS adds a "._" twin of each file.
        found = [name for name in names if name.suffix.lower() == kind and name.name[:2] != "._"]
        if suffix == ".zip":
            inside = [f"/vsizip/{path.absolute()}/{name.as_posix()}" for name in found]
            return inside or [path.absolute()]
        if not found:
            raise ValueError("it holds no KML file")
        _check_size(path, sum(names[name].file_size for name in found))
        return [_unfolded(archive.read(names[name])) for name in found]


def _unfolded(text: bytes) -> bytes:
    """KML as one layer. GDAL makes a layer of each folder, which loses the order among them."""
    text = _KML_PICTURE.sub(lambda found: b"" if found[1] else found[0], text)  # it is no area
    tags = [tag for tag in _KML_CONTAINER.finditer(text) if tag[1]]
    if len(tags) < 3:
        return text
    inside = b"".join(text[before.end() : after.start()] for before, after in pairwise(tags))
    return text[: tags[0].end()] + inside + b"</" + tags[0][1] + b">" + text[tags[-1].end() :]


def _check_all_read(path: Path, layers: list[Any]) -> None:
    """GDAL skips a faulty feature of a GeoJSON file, or a part of one, without a word."""
    try:
        whole = json.loads(path.read_bytes())
    except ValueError:
        return
    listed = isinstance(whole, dict) and isinstance(whole.get("features"), list)
    features = whole["features"] if listed else [whole]
    if listed and sum(map(len, layers)) < len(features):
        raise InputError(f'{path}: one of its features does not have "type": "Feature".')
    if sum(layer.count_coordinates().sum() for layer in layers) < _positions(features):
        raise InputError(f"{path}: a part of a shape has the wrong type or nesting. Mend it.")


def _positions(item: Any) -> int:
    if isinstance(item, dict):
        return sum(_positions(item.get(key)) for key in ("geometry", "geometries", "coordinates"))
    if not (isinstance(item, list) and item):
        return 0
    return sum(map(_positions, item)) if isinstance(item[0], list | dict) else 1
