"""The files that `-o` names."""

from pathlib import Path
from typing import Any

from pilotage_envs.errors import InputError
from pilotage_envs.files import checked_output, replacing
from pilotage_envs.terrain import writers
from pilotage_envs.terrain.route import Route
from pilotage_envs.terrain.site import Site

GEOJSON, GEOTIFF, PICTURES = (".geojson", ".json"), (".tif", ".tiff"), (".png", ".svg", ".pdf")
SUFFIXES = (*GEOJSON, ".gpx", *GEOTIFF, *PICTURES)


def checked(name: Any, site: Site, trail: Any) -> Path:
    """Refuse, before any work, an output that cannot be written or would replace an input."""
    path, frame = checked_output(name, SUFFIXES), site.raster.grid.frame
    inputs = *site.raster.files, site.settings.points, *site.settings.avoid, trail
    if path.exists() and any(one and Path(one).exists() and path.samefile(one) for one in inputs):
        raise InputError(f"{path} is one of the inputs. Choose another name for the output.")
    if path.suffix.lower() == ".gpx" and frame.crs is None:
        raise InputError(f"{path}: GPX needs latitudes, and the raster has no CRS. Set --crs.")
    return path


def write(path: Path, site: Site, answer: dict[str, Any], routes: dict[str, Route | None]) -> None:
    """Write the first of `routes`. A picture shows the others too."""
    route, suffix = routes[answer["method"]], path.suffix.lower()
    assert route is not None
    summary = (
        f"{answer['length_m'] / 1000:,.1f} km, {answer['ascent_m']:,.0f} m up,"
        f" {answer['hours']:,.1f} h, ground up to {answer['steepest_ground_deg']:.0f}°"
    )
    with replacing(path) as draft:
        if suffix in GEOJSON:
            figures = {key: v for key, v in answer.items() if isinstance(v, str | float | int)}
            writers.write_geojson(draft, route, figures)
        elif suffix in GEOTIFF:
            writers.write_geotiff(draft, route)
        elif suffix in PICTURES:
            from pilotage_envs.terrain.viewer import picture

            title = f"{Path(site.raster.grid.name).name}: {summary}"
            picture(title, site.stops, routes).savefig(draft, dpi=110)
        else:
            writers.write_gpx(draft, route, site.stops, summary)
