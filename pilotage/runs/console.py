"""The terminal while a run trains: a progress bar, and Ctrl-C."""

import signal
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, ClassVar

from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeElapsedColumn

_LOG_EVERY_S = 15.0


class Watch:
    """Shows progress on standard error, and notes a request to stop."""

    halt: ClassVar[Any] = None
    """In a process that works for another, a flag that they share, in place of signals."""

    def __init__(self, bar: Progress) -> None:
        self.signalled = False
        self._bar, self._task = bar, bar.add_task("starting", total=None, note="")
        self._logged = ("", 0.0)

    @property
    def interrupted(self) -> bool:
        return self.signalled if self.halt is None else self.halt.value

    def show(self, phase: str, share: float | None = None, note: str = "") -> None:
        total = None if share is None else 1
        self._bar.update(self._task, description=phase, completed=share, total=total, note=note)
        due = phase != self._logged[0] or time.monotonic() > self._logged[1] + _LOG_EVERY_S
        if due and self._bar.disable:  # a log file gets a line now and then
            self._logged = phase, time.monotonic()
            line = f"{phase} {'' if share is None else f'{share:.0%}'} {note}".rstrip()
            self._bar.console.print(line, markup=False, highlight=False, soft_wrap=True)

    def _interrupt(self, *_: object) -> None:
        if self.signalled:
            raise KeyboardInterrupt
        self.signalled = True


@contextmanager
def watching() -> Iterator[Watch]:
    """Within this, the first Ctrl-C or SIGTERM only asks to stop. A second stops at once."""
    console = Console(stderr=True)
    columns = [TextColumn("{task.description}", markup=False), BarColumn(24), TaskProgressColumn()]
    columns += [TimeElapsedColumn(), TextColumn("{task.fields[note]}", markup=False)]
    options = {"refresh_per_second": 2, "transient": True, "disable": not console.is_terminal}
    bar = Progress(*columns, console=console, **options)  # type: ignore[arg-type]
    watch = Watch(bar)
    main = threading.current_thread() is threading.main_thread()
    signals = (signal.SIGINT, signal.SIGTERM) if main and Watch.halt is None else ()
    before = {number: signal.signal(number, watch._interrupt) for number in signals}
    try:
        if not bar.disable:
            bar.start()
        watch.show("starting")
        yield watch
    finally:
        if not bar.disable:
            bar.stop()
        for number, handler in before.items():
            signal.signal(number, handler)
