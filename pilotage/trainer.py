"""What the service needs from an algorithm, whether it is RLlib's kind or not."""

from abc import ABC, abstractmethod
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar

from pilotage_envs.settings import Settings

if TYPE_CHECKING:
    import onnx

    from pilotage.job import Job


class LearnerLostError(RuntimeError):
    """A machine that held part of the trainer's state is gone. The run goes back a checkpoint."""


class Trainer(ABC):
    """One algorithm learning one job.

    The service calls `step` until the budget is spent, and does logging, validation, curriculum,
    checkpoints and search around it. `job.algo` is a `SETTINGS`, `job.world` holds the world's
    settings and `job.seed` is the seed. Importing a trainer's module must be quick: settings are
    checked before Ray starts.
    """

    SETTINGS: ClassVar[type[Settings]]
    PRELOAD: ClassVar[tuple[str, ...]] = ()
    """Slow modules that its workers and trials need, and may import before they are asked."""

    def __init__(self, job: Job) -> None:
        self.job = job
        self.progress = 0.0
        """The share of the run's budget that is spent, for schedules. The service keeps it."""

    @classmethod
    def default_workers(cls, settings: Any, cpus: int) -> int:
        """How many Ray actors should sample, when the user does not say."""
        return 0

    @classmethod
    def needs_ray(cls, job: Job) -> bool:
        return False

    @classmethod  # noqa: B027
    def check(cls, job: Job) -> None:
        """Raise `InputError` if the job cannot work. This runs before Ray starts."""

    @abstractmethod
    def step(self) -> dict[str, float]:
        """Learn for a fixed amount of work, at most about a second.

        Returns `env_steps`, the steps taken in this call, and curves for TensorBoard such as
        `episodes/return`. With a curriculum, `episodes/count` and `episodes/success` (a share)
        decide promotion. A true `converged` ends the run before its budget.
        """

    @abstractmethod
    def graph(self) -> onnx.GraphProto:
        """The greedy policy: from a float32 batch named `observation` to its actions."""

    @abstractmethod
    def save(self, folder: Path) -> None:
        """Write all that learning needs to go on into the empty `folder`."""

    @abstractmethod
    def load(self, folder: Path) -> None:
        """Take up saved state. The job's settings stay as they are, so that a mutation holds."""

    def set_world(self, world: Any) -> None:
        """Go on in a world with other settings: the next curriculum stage."""
        raise NotImplementedError(f"{type(self).__name__} does not follow a curriculum.")

    def close(self) -> None:  # noqa: B027
        """Release workers and memory."""
