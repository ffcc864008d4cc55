"""The manual's commands and Python, run as written but at smoke size.

The studies, the clusters and the page on one's own environment have their own tests.
"""

import dataclasses
import re
import shlex
import shutil
from pathlib import Path

import geopandas
import numpy as np
import pytest
import rasterio
import shapely
import xarray
from affine import Affine

from pilotage import evaluation
from pilotage.policy import BUNDLED

ROOT = Path(__file__).parents[1]
PAGES = [
    ROOT / "README.md",
    *sorted(set(ROOT.glob("docs/*.md")) - {ROOT / "docs/own-environment.md"}),
]
pytestmark = pytest.mark.slow


def steps_of(page):
    for language, block in re.findall(r"^```(\w*)\n(.*?)^```", page.read_text(), re.M | re.S):
        if language == "python":
            yield block
        for line in re.findall(r"^(?:\$ )?pilotage (.*)", block.replace("\\\n", ""), re.M):
            yield shlex.split(line, comments=True)


def shrunk(words):
    if words[0] in ("train", "resume", "search"):
        words = shlex.split(re.sub(r"--(steps|minutes|workers) \S+", "", shlex.join(words)))
        words += ["--steps", "2000", "--workers", "0"]
        words += ["--set", "validation.times=1"] * (words[0] != "resume")
        words += ["--set", "search.trials=2", "--set", "search.rungs=1"] * (words[0] == "search")
    return words + ["--episodes", "1"] * (words[:2] == ["lander", "play"])


@pytest.fixture
def users_files(tmp_path, monkeypatch):
    """Made-up stand-ins for the files that the pages name."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("SDL_VIDEODRIVER", "dummy")
    axes = {
        "time": np.datetime64("2026-01-01", "ns") + np.array([0, 6], "timedelta64[h]"),
        "latitude": np.arange(-90, 91, 10),
        "longitude": np.arange(0, 360, 10),
    }
    waves = np.random.default_rng(0).uniform(1, 4, (2, 19, 36))
    xarray.Dataset({"swh": (list(axes), waves)}, axes).to_netcdf("gfs.grib2")
    hill = 3000 - 5 * np.hypot(*np.mgrid[-20:100, -40:40])
    place = Affine(0.001, 0, 52.07, 0, -0.001, 35.98)
    with rasterio.open("dem.tif", "w", "GTiff", 80, 120, 1, "EPSG:4326", place, "float32") as file:
        file.write(hill, 1)
    ends = [(52.12, 35.88), (52.11, 35.95)]
    geopandas.GeoSeries(shapely.points(ends), crs=4326).to_file("stops.geojson")
    geopandas.GeoSeries([shapely.box(52.1, 35.9, 52.12, 35.91)], crs=4326).to_file("closed.shp")
    geopandas.GeoSeries([shapely.LineString(ends)], crs=4326).to_file("trail.gpx")
    Path("map.txt").write_text("1 1 0 0 0\n0 0 r r 0\n0 0 r r 0\n0 0 0 0 2\n")
    shutil.copy(ROOT / "envs/pilotage_envs/ascent/examples/lander.yaml", "my-lander.yaml")
    for name in "AB":
        shutil.copy(BUNDLED / "lander.onnx", name)


@pytest.mark.parametrize("page", [p for p in PAGES if any(steps_of(p))], ids=lambda page: page.stem)
def test_a_page_runs(page, users_files, cli, monkeypatch):
    def briefly(job, policy, settings, cases):
        return evaluation.judge(job, policy, settings, dataclasses.replace(cases, episodes=4))

    for module in ("course", "training"):
        monkeypatch.setattr(f"pilotage.runs.{module}.judge", briefly)
    for step in steps_of(page):
        if isinstance(step, str):
            exec(step, {})
            continue
        status, _, error = cli(*shrunk(step))
        if "video" in error and status == 2:  # an extra, which a plain install lacks
            continue
        assert status == 0, f"{step}: {error}"
        assert all(Path(step[i + 1]).stat().st_size for i, word in enumerate(step) if word == "-o")


def test_pages_name_only_files_that_exist():
    for page in PAGES:
        text = page.read_text()
        links = [page.parent / link for link in re.findall(r"\]\((?!http)([^)#]+)", text)]
        scripts = [ROOT / name for name in re.findall(r"\b(?:tune|benchmarks)/\w+\.py", text)]
        assert [path for path in links + scripts if not path.exists()] == []
