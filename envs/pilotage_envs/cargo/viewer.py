"""Pictures of a plan being played."""

import colorsys
import functools
import math
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from pilotage_envs.batch import Array
from pilotage_envs.cargo.maps import CargoMap
from pilotage_envs.cargo.plans import Move, positions

MAX_FRAMES = 400  # a longer plan shows several moves a frame
_SIDE_PX, _LEAST_WIDTH_PX, _CAPTION_PX = 600, 280, 28
_PAPER, _LINE, _TARGET, _INK, _CLASH = "#ffffff", "#e2e5e9", "#b9c4d0", "#1c2430", "#6b6070"


def picture(chart: CargoMap, cells: dict[int, Array]) -> Image.Image:
    """The map with each cargo on its `cells`."""
    image = _ground(chart).copy()
    _draw_cargos(ImageDraw.Draw(image), cells, _cell_px(chart))
    return image


def frames(chart: CargoMap, plan: Sequence[Move], title: str) -> Iterator[Image.Image]:
    """The start, then the map after each move, with a caption."""
    stride = max(1, math.ceil(len(plan) / MAX_FRAMES))
    for done, cells in enumerate(positions(chart, plan)):
        if done % stride == 0 or done == len(plan):
            image = picture(chart, cells)
            size = max(image.width, _LEAST_WIDTH_PX), image.height + _CAPTION_PX
            frame = Image.new("RGB", size, _PAPER)
            frame.paste(image)
            caption = f"{title}, move {done} of {len(plan)}" + (f": {plan[done - 1]}" * (done > 0))
            corner = 4, image.height + _CAPTION_PX // 2
            ImageDraw.Draw(frame).text(corner, caption, _INK, _font(14), "lm")
            yield frame


def save_animation(chart: CargoMap, plan: Sequence[Move], title: str, path: Path) -> None:
    """Write a GIF that loops, and lingers on its first and last frames."""
    first, *rest = (frame.quantize() for frame in frames(chart, plan, title))
    step_ms = max(40, min(350, 12_000 // len(rest)))
    durations = [900, *[step_ms] * (len(rest) - 1), 2000]
    first.save(path, "GIF", save_all=True, append_images=rest, duration=durations, loop=0)


@functools.cache
def _font(size_px: int) -> ImageFont.FreeTypeFont | ImageFont.ImageFont:
    return ImageFont.load_default(size_px)


def _box(y: int, x: int, cell_px: int) -> tuple[int, int, int, int]:
    return x * cell_px, y * cell_px, (x + 1) * cell_px, (y + 1) * cell_px


def _cell_px(chart: CargoMap) -> int:
    return min(56, _SIDE_PX // max(chart.grid.shape))


@functools.lru_cache(maxsize=1)
def _ground(chart: CargoMap) -> Image.Image:
    (height, width), cell_px = chart.grid.shape, _cell_px(chart)
    image = Image.new("RGB", (width * cell_px + 1, height * cell_px + 1))
    pen = ImageDraw.Draw(image)
    for (y, x), inside in np.ndenumerate(chart.target):
        pen.rectangle(_box(y, x, cell_px), _TARGET if inside else _PAPER, _LINE)
    return image


def _draw_cargos(pen: ImageDraw.ImageDraw, cells: dict[int, Array], cell_px: int) -> None:
    """Each cargo has a colour and its number. Cells where cargos overlap are dark."""
    taken = set()
    for rank, own in enumerate(cells.values()):
        red, green, blue = colorsys.hsv_to_rgb((0.07 + 0.382 * rank) % 1, 0.62, 0.95)
        colour = int(255 * red), int(255 * green), int(255 * blue)
        for y, x in own.tolist():
            pen.rectangle(_box(y, x, cell_px), _CLASH if (y, x) in taken else colour)
            taken.add((y, x))
    if cell_px >= 12:
        font = _font(max(9, cell_px // 2))
        for cargo, own in cells.items():
            y, x = (own[0] + 0.5) * cell_px
            pen.text((x, y), str(cargo), _INK, font, "mm")
