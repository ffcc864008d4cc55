"""Elevation rasters, read a window at a time, in metres."""

import re
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np
import rasterio
from affine import Affine
from pyproj import CRS
from rasterio.enums import ColorInterp

from pilotage_envs.batch import Array
from pilotage_envs.errors import InputError
from pilotage_envs.terrain.frame import WGS84, Frame, parse_crs
from pilotage_envs.terrain.ground import MAX_CELLS, Grid, Ground, Window

SAMPLE_PLACES = ((36.5300, -84.1700), (36.5000, -84.2050), (36.4850, -84.2308))
"""A climb on the sample, from the valley to its highest point."""
USUAL_VOIDS = (-999_999, -99_999, -32_768, -32_767, -9999, -999, 32_767, 65_535, 99_999)
MAX_HEIGHT_M = 1e7
EARTHS_TOP_M = 9000
_LENGTH = re.compile(
    r"\b(((us )?survey )?f(oo|ee)?t(us)?|(yard|fathom)s?|inch(es)?|[cdkm]?m"
    r"|(centi|deci|milli|kilo)?met(er|re)s?)(?=\b|n[ag]vd)",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class Raster:
    grid: Grid
    heights_m: Callable[[Window], Array]
    notes: tuple[str, ...] = ()
    """What had to be assumed."""
    files: tuple[str, ...] = ()
    """All that it is read from, such as the tiles of a mosaic."""

    @classmethod
    def of(cls, name: str, height_m: Array, transform: Affine, crs: CRS | None = None) -> Self:
        """A raster in memory."""
        grid = Grid(name, height_m.shape, transform, Frame(crs))
        return cls(grid, lambda w: height_m[w.top : w.bottom, w.left : w.right])

    def read(self, window: Window) -> Ground:
        if window.cells > MAX_CELLS:
            raise InputError(
                f"{self.grid.name}: the area needed has {window.cells:,} cells, and the limit is"
                f" {MAX_CELLS:,}. Resample to larger cells, or choose points that are closer."
            )
        return Ground(self.grid, window, np.ascontiguousarray(self.heights_m(window), np.float32))


def sample_raster() -> Raster:
    """The USGS model of the Jacksboro fault, Tennessee, which comes with Matplotlib."""
    from matplotlib import cbook

    data: Any = cbook.get_sample_data("jacksboro_fault_dem.npz")
    with data:
        north = max(data["ymin"], data["ymax"])
        transform = Affine(data["dx"], 0, data["xmin"], 0, -data["dy"], north)
        return Raster.of("the sample", data["elevation"], transform, WGS84)


def open_raster(path: Path, crs: str | None = None, height_unit: str | None = None) -> Raster:
    """Read a file's header. `crs` and `height_unit` overrule it."""
    if not path.exists():
        raise InputError(f"{path}: no such file.")
    notes: list[str] = []
    with _opened(path) as file:
        _check_is_a_model(path, file)
        systems = [parse_crs(one) for one in (crs, file.crs and file.crs.to_wkt()) if one]
        frame = _frame(path, file, systems[0] if systems else None, notes)
        unit = height_unit or file.units[0] or _tagged_unit(file) or _arcinfo_unit(file.files)
        unit_m, files = _height_unit_m(path, unit, systems, frame), tuple(file.files)
        scale, offset = file.scales[0] * unit_m, file.offsets[0] * unit_m
        shape, (a, b, c, d, e, f) = file.shape, file.transform[:6]
    south_up = e > 0
    if south_up:
        b, c, e, f = -b, c + b * shape[0], -e, f + e * shape[0]

    def heights_m(window: Window) -> Array:
        top, left, bottom, right = window
        rows = (shape[0] - bottom, shape[0] - top) if south_up else (top, bottom)
        with _opened(path) as file:
            band = file.read(1, window=(rows, (left, right)), masked=True)
            void = np.ma.getmaskarray(band)
            if frame.on_earth and (file.nodata is None or file.scales[0] == 1):
                void |= np.isin(band.data, USUAL_VOIDS)
        with np.errstate(over="ignore", invalid="ignore"):
            height = band.data.astype(np.float32) * np.float32(scale) + np.float32(offset)
        height[void | (np.abs(height) > MAX_HEIGHT_M)] = np.nan
        if frame.crs and frame.on_earth:
            _void_above_earth(path, height)
        return height[::-1] if south_up else height

    grid = Grid(str(path), shape, Affine(a, b, c, d, e, f), frame)
    return Raster(grid, heights_m, tuple(notes), files)


def _void_above_earth(path: Path, height_m: Array) -> None:
    """A few such cells are spikes, and one value is a void. More are in another unit."""
    above = height_m > EARTHS_TOP_M
    if np.count_nonzero(above) > above.size / 100 and np.ptp(height_m[above]):
        raise InputError(
            f"{path}: its heights reach {np.nanmax(height_m):,.0f} m, above any on Earth."
            " If they are in feet, add --height-unit ft."
        )
    height_m[above] = np.nan


@contextmanager
def _opened(path: Path) -> Iterator[Any]:
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", rasterio.errors.NotGeoreferencedWarning)
            with rasterio.open(path.absolute()) as file:
                yield file
    except rasterio.errors.RasterioError as error:
        hints = {".hgt": " It needs its tile's name, like N35E052.hgt.", ".gz": " Unpack it first."}
        hint = hints.get(path.suffix.lower(), "")
        raise InputError(f"{path} is damaged, or is not a raster that GDAL reads.{hint}") from error


def _check_is_a_model(path: Path, file: Any) -> None:
    if lost := [name for name in file.files if "/vsi" not in name and not Path(name).exists()]:
        raise InputError(f"{path} needs {lost[0]}, which is missing.")
    if file.count == 0:
        raise InputError(f"{path} holds several rasters. Extract the heights with gdal_translate.")
    indexed = file.colorinterp[0] == ColorInterp.palette and file.dtypes[0] == "uint8"
    scanned = indexed and any(len({*colour[:3]}) > 1 for colour in file.colormap(1).values())
    if scanned or (file.count >= 3 and file.colorinterp[0] == ColorInterp.red):
        raise InputError(f"{path} is a colour picture. Give a raster whose values are heights.")
    if file.transform.is_identity or file.transform.is_degenerate:
        raise InputError(f"{path} does not say how large its cells are. Add a world file.")


def _frame(path: Path, file: Any, crs: CRS | None, notes: list[str]) -> Frame:
    left, bottom, right, top = file.bounds
    edge = 90 + file.res[1]
    fits_degrees = max(abs(bottom), abs(top)) <= edge and max(abs(left), abs(right)) <= 361
    if crs is None:
        if fits_degrees and max(file.res) < 0.05:
            notes.append(f"{path} has no CRS. Its cells are taken as degrees (WGS 84): see --crs.")
            return Frame(WGS84)
        notes.append(f"{path} has no CRS. Its coordinates are taken as metres: see --crs.")
        return Frame(None)
    if crs.is_geographic and not fits_degrees:
        raise InputError(f"{path}: its coordinates are not the degrees of {crs.name}. Set --crs.")
    unit_m = crs.axis_info[0].unit_conversion_factor if not crs.is_geographic else 1.0
    return Frame(crs.to_2d() if crs.is_geographic or crs.is_projected else None, unit_m)


def _arcinfo_unit(files: list[str]) -> str | None:
    """GDAL passes over the `Zunits` of an ArcInfo projection file."""
    for file in map(Path, files):
        if file.suffix.lower() == ".prj" and file.is_file():
            stated = re.search(r"(?im)^zunits\s+([a-z]+)", file.read_text("latin-1"))
            return stated and stated[1]
    return None


def _tagged_unit(file: Any) -> str | None:
    """The first length that is named in the band's free text, where xarray writes it."""
    text = {key.lower(): text for key, text in file.tags(1).items()}.get("units", "")
    found = _LENGTH.search(text.replace("_", " "))
    return found and found[0]


def _height_unit_m(path: Path, unit: str | None, systems: list[CRS], frame: Frame) -> float:
    if unit and unit.strip().lower() not in ("unknown", "unspecified", "no", "none", "elevation"):
        return _length_m(path, unit)
    for axis in (axis for crs in systems for axis in crs.axis_info):
        if axis.direction == "up":
            return float(axis.unit_conversion_factor)
    if frame.unit_m != 1:
        raise InputError(
            f"{path}: its map is not in metres, and it names no unit for heights."
            " Add --height-unit ft or --height-unit m."
        )
    return 1.0


def _length_m(path: Path, unit: str) -> float:
    name = unit.strip().lower()
    if name in ("m", "metre", "metres", "meter", "meters"):
        return 1.0  # spares the second that Pint takes to start
    import pint

    survey_foot = "survey" in name or name in ("ftus", "us-ft", "foot_us")
    try:
        return float(pint.Quantity(1, "survey_foot" if survey_foot else name).m_as("m"))
    except Exception as error:  # Pint's parser raises many kinds
        raise InputError(f"{path}: {unit!r} is not a unit of height. Set --height-unit.") from error
