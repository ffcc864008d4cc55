import functools

import pytest

from pilotage.ascent.launch import search
from pilotage_envs.ascent.mission import Mission


@pytest.fixture(scope="session")
def best():
    """The default method's flight for a body's example rocket."""
    return functools.cache(lambda body, **rest: search(Mission.of(body, **rest), flights=4000))
