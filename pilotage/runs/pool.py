"""Processes that train runs side by side, and stop together."""

import ctypes
import multiprocessing
import os
import signal
import threading
from collections.abc import Iterator
from concurrent.futures import BrokenExecutor, ProcessPoolExecutor
from contextlib import contextmanager
from typing import Any

from pilotage import startup
from pilotage.runs.console import Watch


@contextmanager
def pool_of_runs() -> Iterator[ProcessPoolExecutor]:
    """One process a CPU. On leaving, their runs save and stop, unless that wait is interrupted."""
    context, others = multiprocessing.get_context("spawn"), set(multiprocessing.active_children())
    halt = context.RawValue(ctypes.c_bool, False)
    pool = ProcessPoolExecutor(startup.local_cpus(), context, _serve, (halt,))

    def kill() -> None:
        """The pool's own way needs a lock, which a broken pool holds until they have ended."""
        for process in set(multiprocessing.active_children()) - others:
            process.kill()

    try:
        yield pool
    except BrokenExecutor:
        kill()
        raise
    finally:
        halt.value = True
        try:
            pool.shutdown(cancel_futures=True)
        finally:
            kill()


def _serve(halt: Any) -> None:
    """Set up a process of the pool. It ends with its parent, however that ends."""
    Watch.halt = halt
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    signal.signal(signal.SIGTERM, lambda *_: setattr(halt, "value", True))
    threading.Thread(target=_end_with_parent, daemon=True).start()


def _end_with_parent() -> None:
    parent = multiprocessing.parent_process()
    assert parent
    parent.join()
    os._exit(1)
