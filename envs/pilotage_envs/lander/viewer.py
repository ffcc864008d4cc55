"""Pictures of flights."""

from collections.abc import Callable, Iterator, Mapping
from typing import Any

import numpy as np
from PIL import Image, ImageDraw

from pilotage_envs.batch import Array
from pilotage_envs.lander.flight import Flight

FRAME_MS = 40
"""Every second step is shown."""


def _flight(act: Callable[[Array], Any], seed: int) -> Iterator[tuple[Array, float]]:
    flight = Flight("rgb_array")
    flight.start(np.random.default_rng(seed))
    while not flight.over:
        flight.step(int(act(flight.observation)))
        if flight.over or flight.steps % 2 == 0:
            yield flight.lander.render(), float(flight.total)


def side_by_side(
    pilots: Mapping[str, Callable[[Array], Any]], seed: int
) -> Iterator[tuple[Image.Image, list[float]]]:
    """Frames of each pilot on the same ground, with the returns so far, until all are down."""
    flights = [_flight(act, seed) for act in pilots.values()]
    shown = [next(flight) for flight in flights]
    while True:
        picture = Image.fromarray(np.hstack([frame for frame, _ in shown]))
        for i, (name, (frame, total)) in enumerate(zip(pilots, shown, strict=True)):
            ImageDraw.Draw(picture).text(
                (i * frame.shape[1] + 8, 6), f"{name}  {total:.0f}", font_size=16
            )
        yield picture, [total for _, total in shown]
        following = [next(flight, None) for flight in flights]
        if not any(following):
            return
        shown = [new or old for new, old in zip(following, shown, strict=True)]
