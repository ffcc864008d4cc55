"""Pictures of flights."""

from collections.abc import Callable, Iterator, Mapping
from typing import Any

import numpy as np
from PIL import Image, ImageDraw

from pilotage_envs.batch import Array
from pilotage_envs.lander.dynamics import MAX_STEPS, new_lander

FRAME_MS = 40
"""Every second step is shown."""


def _flight(act: Callable[[Array], Any], seed: int) -> Iterator[tuple[Array, float]]:
    lander, total = new_lander("rgb_array"), 0.0
    observation, _ = lander.reset(seed=seed)
    for step in range(MAX_STEPS):
        observation, reward, ended, _, _ = lander.step(int(act(observation)))
        total += reward
        if ended or step % 2:
            yield lander.render(), float(total)
        if ended:
            return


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
