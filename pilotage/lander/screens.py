"""Where frames go: a window, an animation or a video."""

import itertools
import os
from collections.abc import Iterator
from fractions import Fraction
from pathlib import Path

from PIL import Image

from pilotage_envs.errors import InputError
from pilotage_envs.files import checked_output, replacing
from pilotage_envs.lander.dynamics import module
from pilotage_envs.lander.viewer import FRAME_MS

Frames = Iterator[Image.Image]


def write(frames: Frames, file: str | os.PathLike[str]) -> None:
    """The suffix picks the format. A wrong one is refused before any frame is drawn."""
    writers = {".mp4": _write_video, ".gif": _write_animation, ".webp": _write_animation}
    path = checked_output(file, writers)
    with replacing(path) as draft:
        writers[path.suffix.lower()](frames, draft)


def _write_animation(frames: Frames, path: Path) -> None:
    small = (frame.quantize(16) for frame in frames)
    next(small).save(path, save_all=True, append_images=small, duration=FRAME_MS, loop=0)


def _write_video(frames: Frames, path: Path) -> None:
    """H.264 in 4:2:0 with its index first, which is what browsers and phones play."""
    try:
        import av
    except ImportError as error:
        raise InputError("An .mp4 needs PyAV: pip install av. Or write a .gif.") from error
    first = next(frames)
    # An absolute path, because FFmpeg takes what comes before a colon for a protocol.
    with av.open(str(path.absolute()), "w", options={"movflags": "faststart"}) as file:
        stream = file.add_stream("h264", Fraction(1000, FRAME_MS))
        stream.cctx.width, stream.cctx.height, stream.cctx.pix_fmt = *first.size, "yuv420p"
        for frame in itertools.chain([first], frames):
            file.mux(stream.encode(av.VideoFrame.from_image(frame)))
        file.mux(stream.encode())


def show(frames: Frames) -> None:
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
        for frame in frames:
            window = pygame.display.get_surface() or pygame.display.set_mode(frame.size)
            window.blit(pygame.image.frombytes(frame.tobytes(), frame.size, "RGB"), (0, 0))
            pygame.display.flip()
            clock.tick(1000 / FRAME_MS)
            if any(event.type == pygame.QUIT for event in pygame.event.get()):
                return
    finally:
        pygame.display.quit()
