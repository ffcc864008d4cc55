"""A command's quick exit, which spares Python the seconds that it takes to free torch and Ray."""

import atexit
import gc
import sys


def _skip_freeing() -> None:
    if "triton" not in sys.modules:  # which torch's optimisers load, and which would list its leaks
        gc.freeze()


def exit_quickly() -> None:
    atexit.register(_skip_freeing)


def exit_with_care() -> None:
    """For a user's module, whose files a quick exit would not flush."""
    atexit.unregister(_skip_freeing)
