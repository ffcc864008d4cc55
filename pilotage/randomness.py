"""The global generators, which many an environment seeds or draws from in place of its own."""

import random
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

import numpy as np


def seed_globals(seed: int) -> None:
    np.random.seed(seed % 2**32)
    random.seed(seed)


@contextmanager
def aside(seed: int = 0) -> Iterator[None]:
    """For playing beside training, which would otherwise replay one stream after each time."""
    with ExitStack() as stack:
        stack.callback(np.random.set_state, np.random.get_state())
        stack.callback(random.setstate, random.getstate())
        if torch := sys.modules.get("torch"):
            stack.callback(torch.set_rng_state, torch.get_rng_state())
        seed_globals(seed)
        yield
