"""Watching lander policies fly."""

import os
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from PIL import Image

from pilotage.policy import Policy
from pilotage_envs.errors import InputError
from pilotage_envs.files import replacing
from pilotage_envs.lander.dynamics import module
from pilotage_envs.lander.viewer import FRAME_MS, side_by_side

MAX_EPISODES = 20
_VIDEOS = (".gif", ".webp")


def play(
    policies: Sequence[Policy | str | os.PathLike[str]] = (),
    output: str | os.PathLike[str] | None = None,
    episodes: int = 3,
    seed: int = 0,
) -> dict[str, Any]:
    """Fly one policy, or two side by side, in a window or to a video. Returns their returns."""
    if len(policies) > 2 or not 1 <= episodes <= MAX_EPISODES or seed < 0:
        raise InputError(f"Give up to 2 policies, 1 to {MAX_EPISODES} episodes and a seed from 0.")
    if output is not None and Path(output).suffix.lower() not in _VIDEOS:
        raise InputError(f"{output}: a video must end in {' or '.join(_VIDEOS)}.")
    loaded = [Policy.for_world("lander", policy) for policy in policies or (None,)]
    pilots = {f"{i}: {Path(*Path(p.name).parts[-2:])}": p.act for i, p in enumerate(loaded, 1)}
    returns: dict[int, list[float]] = {}

    def frames() -> Iterator[Image.Image]:
        for number in range(seed, seed + episodes):
            for picture, so_far in side_by_side(pilots, number):
                returns[number] = so_far
                yield picture

    if output is None:
        _show(frames())
    else:
        pictures = (picture.quantize(16) for picture in frames())
        with replacing(Path(output)) as draft:
            next(pictures).save(
                draft, save_all=True, append_images=pictures, duration=FRAME_MS, loop=0
            )
    return {
        "policies": [p.name for p in loaded],
        "seeds": [*returns],
        "returns": [*returns.values()],
    }


def _show(pictures: Iterator[Image.Image]) -> None:
    module()  # imports Box2D quietly, before pygame can
    os.environ.setdefault("PYGAME_HIDE_SUPPORT_PROMPT", "1")
    import pygame

    pygame.display.init()
    try:
        if (
            pygame.display.get_driver() in ("dummy", "offscreen")
            and "SDL_VIDEODRIVER" not in os.environ
        ):
            raise InputError("There is no screen for a window. Write a video with -o flight.gif.")
        clock = pygame.time.Clock()
        for picture in pictures:
            window = pygame.display.get_surface() or pygame.display.set_mode(picture.size)
            window.blit(pygame.image.frombytes(picture.tobytes(), picture.size, "RGB"), (0, 0))
            pygame.display.flip()
            clock.tick(1000 / FRAME_MS)
            if any(event.type == pygame.QUIT for event in pygame.event.get()):
                return
    finally:
        pygame.display.quit()
