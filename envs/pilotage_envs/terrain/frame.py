"""A raster's coordinate system: on Earth, on another body, or none at all."""

import functools
from dataclasses import dataclass
from typing import Any

import numpy as np
from pyproj import CRS, Transformer
from pyproj.exceptions import ProjError

from pilotage_envs.batch import Array
from pilotage_envs.errors import InputError

WGS84 = CRS.from_epsg(4326)


def parse_crs(text: str) -> CRS:
    try:
        return CRS.from_user_input(text)
    except ProjError:
        raise InputError(f"{text!r} is not a coordinate system. Try one like EPSG:32639.") from None


def _on_earth(crs: CRS) -> bool:
    return crs.ellipsoid is not None and 6.3e6 < crs.ellipsoid.semi_major_metre < 6.4e6


@dataclass(frozen=True)
class Frame:
    crs: CRS | None
    """None for a plain grid that has no place on a globe."""
    unit_m: float = 1.0
    """The length of a map unit, where it is a length."""

    @property
    def on_earth(self) -> bool:
        """A plain grid is taken to be on Earth."""
        return self.crs is None or _on_earth(self.crs)

    @property
    def degrees(self) -> CRS | None:
        """What longitudes and latitudes refer to: WGS 84, or another body's own system."""
        if self.crs is None:
            return None
        return WGS84 if self.on_earth else self.crs.geodetic_crs

    def from_crs(self, source: CRS | None, xy: Array) -> Array:
        """Points (n, 2) in `source` as map coordinates. With no `source`, they are already."""
        return _transformed(self._meant(source), self.crs, xy) if source and self.crs else xy

    def to_crs(self, target: CRS | None, xy: Array) -> Array:
        """The inverse of `from_crs`."""
        return _transformed(self.crs, self._meant(target), xy) if target and self.crs else xy

    def _meant(self, crs: CRS) -> CRS | None:
        """GeoJSON and GPX claim WGS 84 on any body."""
        return self.degrees if crs.is_geographic and not self.on_earth else crs

    def lonlat(self, xy: Array) -> Array:
        """Map coordinates (n, 2) as longitude and latitude. A plain grid keeps its x and y."""
        if self.crs is None:
            return xy
        lon, lat = _transformed(self.crs, self.degrees, xy).T
        return np.column_stack([np.where(abs(lon) > 180, (lon + 180) % 360 - 180, lon), lat])

    def distance_m(self, start: Array, end: Array) -> Array:
        """The true distances between map coordinates (n, 2), whatever the projection's scale."""
        on_map = np.hypot(*(end - start).T) * self.unit_m
        if self.crs is None or (geod := self.crs.get_geod()) is None:
            return on_map
        (lon1, lat1), (lon2, lat2) = self.lonlat(start).T, self.lonlat(end).T
        true = geod.inv(lon1, lat1.clip(-90, 90), lon2, lat2.clip(-90, 90))[2]
        return np.where(np.isfinite(true), true, on_map)  # a map's corners may be off the globe


@functools.lru_cache(maxsize=16)
def _transformer(source: CRS, target: CRS) -> Transformer:
    try:
        return Transformer.from_crs(source, target, always_xy=True)
    except ProjError:
        raise InputError(f"Coordinates in {source.name} have no place in {target.name}.") from None


def _transformed(source: Any, target: Any, xy: Array) -> Array:
    return np.column_stack(_transformer(source, target).transform(*xy.T.tolist()))
