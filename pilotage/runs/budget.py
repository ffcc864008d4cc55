"""How long to train."""

import math
from typing import NamedTuple

from pilotage_envs.errors import InputError


class Budget(NamedTuple):
    """A total of steps or of seconds. The other is None."""

    steps: int | None = None
    seconds: float | None = None

    @classmethod
    def given(cls, steps: float | None, minutes: float | None) -> Budget | None:
        if steps is not None and minutes is not None:
            raise InputError("Give --steps or --minutes, not both.")
        for name, value in (("steps", steps), ("minutes", minutes)):
            if value is not None and not 0 < value < math.inf:
                raise InputError(f"--{name} must be above zero (got {value:g}).")
        if steps is not None:
            return cls(steps=math.ceil(steps))
        return None if minutes is None else cls(seconds=60 * minutes)

    def progress(self, steps: int, seconds: float) -> float:
        """The share that is spent, up to 1."""
        return min(steps / self.steps if self.steps else seconds / (self.seconds or 1e-9), 1.0)

    def after(self, steps: int, seconds: float) -> Budget:
        """This much more than what is spent."""
        if self.steps:
            return Budget(steps=steps + self.steps)
        return Budget(seconds=seconds + (self.seconds or 0))

    def times(self, factor: float) -> Budget:
        if self.steps:
            return Budget(steps=max(round(self.steps * factor), 1))
        return Budget(seconds=(self.seconds or 0) * factor)
