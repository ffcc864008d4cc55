"""The features of a vector file, in the file's order."""

import json
import re
import warnings
import zipfile
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np
import shapely

from pilotage_envs.errors import InputError

MAX_BYTES = 50 << 20
VECTORS = (".geojson", ".json", ".gpx", ".shp", ".zip", ".gpkg", ".kml", ".kmz")
_KML_CONTAINER = re.compile(
    rb"<!--.*?(?:-->|\Z)|<!\[CDATA\[.*?(?:]]>|\Z)"
    rb"|</?((?:\w+:)?(?:Folder|Document))\b[^<>]*(?<!/)>",
    re.DOTALL,
)
"""With no group where it matches a comment or quoted text."""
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

    suffix = path.suffix.lower()
    try:
        with warnings.catch_warnings(action="ignore"):
            source = _unfolded(path) if suffix in (".kml", ".kmz") else path.absolute()
            listed = geopandas.list_layers(source).dropna().index.tolist()
            names = gpx_layers if suffix == ".gpx" else listed
            layers = {name: geopandas.read_file(source, layer=name) for name in names}
    except (RuntimeError, ValueError, zipfile.BadZipFile, shapely.errors.ShapelyError) as error:
        cause = str(error).splitlines()[0].split(";")[0].replace(str(path.absolute()), path.name)
        cause = re.sub(r"/vsimem/\w+", lambda _: path.name, cause)
        raise InputError(
            f"{path} cannot be read: {cause[:160].rstrip('.')}.\n"
            "Check that it is whole, well formed and, if it is text, saved as UTF-8."
        ) from error
    for layer in layers.values():
        if (broken := np.flatnonzero(shapely.is_missing(layer.geometry.to_numpy()))).size:
            raise InputError(
                f"{path}: feature {broken[0] + 1} has no valid geometry. Mend or drop it."
            )
    if sum(map(len, layers.values())) < _features_listed(path):
        raise InputError(f'{path}: one of its features does not have "type": "Feature".')
    return [
        _lines(layer, _GPX_LINES[name]) if name in _GPX_LINES else layer
        for name, whole in layers.items()
        if len(layer := whole[~whole.geometry.is_empty])
    ]


def _lines(points: Any, keys: list[str]) -> Any:
    parts = [shapely.get_coordinates(group.geometry) for _, group in points.groupby(keys)]
    lines = [shapely.LineString(part if len(part) > 1 else part[[0, 0]]) for part in parts]
    return type(points)(geometry=lines, crs=points.crs)


def _unfolded(path: Path) -> bytes:
    """KML as one layer. GDAL makes a layer of each folder, which loses the order among them."""
    if path.suffix.lower() == ".kmz":
        with zipfile.ZipFile(path) as archive:
            found = [item for item in archive.infolist() if item.filename.lower().endswith(".kml")]
            if not found:
                raise ValueError("it holds no KML file")
            _check_size(path, found[0].file_size)
            text = archive.read(found[0])
    else:
        text = path.read_bytes()
    tags = [tag for tag in _KML_CONTAINER.finditer(text) if tag[1]]
    if len(tags) < 3:
        return text
    inside = b"".join(text[before.end() : after.start()] for before, after in pairwise(tags))
    return text[: tags[0].end()] + inside + b"</" + tags[0][1] + b">" + text[tags[-1].end() :]


def _features_listed(path: Path) -> int:
    """The length of a GeoJSON file's list, of which GDAL skips a faulty item without a word."""
    try:
        return len(json.loads(path.read_bytes())["features"])
    except ValueError, KeyError, TypeError:
        return 0
