"""A route on a map of the waves, still or moving."""

from pathlib import Path

import numpy as np
from matplotlib import colormaps
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.colors import ListedColormap
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter
from PIL import Image

from pilotage.ship.planning import Route
from pilotage.ship.seas import clock_time
from pilotage_envs.batch import Array
from pilotage_envs.ship.ice import ice_area
from pilotage_envs.ship.islets import islets
from pilotage_envs.ship.shoals import shoals
from pilotage_envs.ship.sphere import to_points, unwrapped
from pilotage_envs.ship.viewer import STYLES, View, draw_areas, draw_land, draw_track

FRAMES = 48
_PIXELS = (120, 240)
_WAVES = ListedColormap(colormaps["PuBu"](np.linspace(0.03, 0.95, 64))).with_extremes(bad="#c4c4c4")
_ASPECT = 1.9
_UNKNOWN = " Grey sea has no forecast."


def _view(tracks: list[Array]) -> View:
    """The tracks with a margin, in the shape of the picture."""
    lon, lat = np.vstack([unwrapped(track) for track in tracks]).T
    x, y = (lon.min() + lon.max()) / 2, (lat.min() + lat.max()) / 2
    squeeze = max(np.cos(np.radians(y)), 0.3)
    tall = 0.6 * max(np.ptp(lat), np.ptp(lon) * squeeze / _ASPECT, 0.5)
    wide = min(tall * _ASPECT / squeeze, max(180, 0.52 * np.ptp(lon)))
    return x - wide, x + wide, max(y - tall, -90), min(y + tall, 90)


class _Map:
    def __init__(self, route: Route, width_in: float) -> None:
        self.route = route
        tracks = {name: logbook.track for name, logbook in reversed(route.logbooks.items())}
        west, east, south, north = view = _view(list(tracks.values()))
        self.figure = Figure(figsize=(width_in, 0.56 * width_in), dpi=100)
        self.axes = axes = self.figure.add_axes((0.06, 0.11, 0.85, 0.8))
        rows, columns = ((np.arange(count) + 0.5) / count for count in _PIXELS)
        self.lon, self.lat = np.meshgrid(
            west + columns * (east - west), south + rows * (north - south)
        )
        self.image = axes.imshow(
            np.zeros(_PIXELS), _WAVES, vmin=0, vmax=8, extent=view, origin="lower", aspect="auto"
        )
        if route.weather != "calm":
            bar = self.figure.add_axes((0.925, 0.11, 0.015, 0.8))
            self.figure.colorbar(self.image, bar, label="significant wave height (m)")
        draw_areas(axes, ice_area(), view, facecolor="none", edgecolor="#b6c2cc", hatch="//")
        for dangers in (shoals(), islets()):
            draw_areas(axes, dangers, view, facecolor="none", edgecolor="#b6c2cc", hatch="....")
        draw_land(axes, route.chart, view)
        for method, track in tracks.items():
            given = " (given)" * (method == route.method)
            logbook = route.logbooks[method]
            label = f"{method}{given}: {logbook.hours:,.0f} h, cost {logbook.cost:,.0f}"
            width = {"linewidth": 2.2, "zorder": 3.5} if given else {"linewidth": 1.0}
            draw_track(axes, track, method, label, **width)
        calls = unwrapped(route.logbook.track)[route.logbook.calls]
        axes.plot(*calls.T, "o", color="black", markerfacecolor="white", zorder=4)
        axes.set(xlim=(west, east), ylim=(south, north))
        axes.xaxis.set_major_formatter(FuncFormatter(lambda x, _: _degrees(x, "EW")))
        axes.yaxis.set_major_formatter(FuncFormatter(lambda y, _: _degrees(y, "NS")))
        axes.tick_params(labelsize=8)
        self.figure.legend(loc="lower center", ncols=3, frameon=False, fontsize=9)
        self.figure.text(0.06, 0.96, route.title, size=12)
        self.figure.text(0.91, 0.925, "Not for navigation", size=8, ha="right", color="#6b7280")
        self.caption = self.figure.text(0.06, 0.925, "", size=9, color="#374151")

    def show_waves(self, hour: Array) -> None:
        """Colour each pixel by the waves at its `hour`, or grey outside the forecast."""
        sea = self.route.sea
        wave_m = sea.wave_m(self.lon, self.lat, hour)
        if self.route.weather == "forecast":
            wave_m[~sea.covers(self.lon, self.lat, hour)] = np.nan
        self.image.set_data(wave_m)


def _degrees(value: float, letters: str) -> str:
    value = (value + 180) % 360 - 180
    return f"{abs(value):g}°" + (letters[int(value < 0)] if value % 180 else "")


def save_map(route: Route, file: Path) -> None:
    """The waves at each place are those at the hour when the ship passes nearest to it."""
    picture, logbook = _Map(route, 11), route.logbook
    some = slice(None, None, len(logbook.points) // 120 + 1)
    pixels = to_points(np.stack([picture.lon, picture.lat], axis=-1))
    apart = (1 + 1e-12 - pixels @ logbook.points[some].T).astype(np.float32)
    weights = np.square(np.square(apart.min(axis=-1, keepdims=True) / apart))  # leaves no seams
    hours = weights @ logbook.elapsed_hours[some] / weights.sum(axis=-1)
    picture.show_waves(logbook.depart_hour + hours)
    weather = {
        "calm": "Calm sea.",
        "simulated": "Simulated waves as the ship passes.",
        "forecast": "Waves as the ship passes." + _UNKNOWN,
    }[route.weather]
    departure = clock_time(logbook.depart_hour)
    picture.caption.set_text(f"Leaving {departure} UTC at {route.speed_kn:g} kn. {weather}")
    picture.figure.savefig(file)


def save_animation(route: Route, file: Path) -> None:
    picture, depart_hour = _Map(route, 8), route.logbook.depart_hour
    canvas, frames = FigureCanvasAgg(picture.figure), []
    ships = [
        (logbook, picture.axes.plot([], "o", color=STYLES[name]["color"], mec="w", zorder=5)[0])
        for name, logbook in reversed(route.logbooks.items())
    ]
    key = _UNKNOWN * (route.weather == "forecast")
    for hours in np.linspace(0, max(logbook.hours for logbook, _ in ships), FRAMES):
        picture.show_waves(np.array(depart_hour + hours))
        picture.caption.set_text(f"{clock_time(depart_hour + hours)} UTC.{key}")
        for logbook, marker in ships:
            lon_lat = unwrapped(logbook.track).T
            marker.set_data(*(np.interp([hours], logbook.elapsed_hours, one) for one in lon_lat))
        canvas.draw()
        frame = Image.fromarray(np.asarray(canvas.buffer_rgba())).convert("RGB")
        frames.append(frame.quantize(255, dither=Image.Dither.NONE))
    durations = [150] * (FRAMES - 1) + [1500]
    frames[0].save(file, save_all=True, append_images=frames[1:], duration=durations, loop=0)
