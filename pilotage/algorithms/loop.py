"""The RLlib algorithm that alternates sampling and learning on arrays."""

import time
from collections import deque
from typing import Any, ClassVar

import ray
from ray.rllib.algorithms.algorithm import Algorithm
from ray.rllib.algorithms.algorithm_config import AlgorithmConfig
from ray.rllib.core.rl_module.rl_module import RLModuleSpec
from ray.rllib.utils.metrics import ENV_RUNNER_RESULTS, NUM_ENV_STEPS_SAMPLED_LIFETIME
from ray.tune import Trainable

from pilotage.algorithms.episodes import summarise
from pilotage.algorithms.runner import Order
from pilotage.job import Job
from pilotage.ray_internals import RUNNERS_SYNC_THEMSELVES, spaces_from_own_runner
from pilotage.trainer import LearnerLostError
from pilotage_envs.batch import Array
from pilotage_envs.errors import NoAnswerError

PATIENCE_S = 600.0
"""How long to wait for any runner to come back after all were lost."""
_START_PATIENCE_S = 60.0
"""The same where none has yet given a sample, as they would then most likely only fail again."""

Sample = tuple[dict[str, Array], dict[str, float]]


def _is_loss(error: Exception) -> bool:
    """Whether a learner, or the runner that held its sample, went away."""
    cause = getattr(error, "cause", error)
    return isinstance(cause, ray.exceptions.RayError | LearnerLostError)


class ArrayConfig(AlgorithmConfig):
    """An RLlib config whose training settings are those of a `Job`."""

    def __init__(self, algo_class: Any = None) -> None:
        super().__init__(algo_class)
        self.job: Any = None
        self.env_spec: Any = None

    def for_job(self, job: Job, observation_space: Any, action_space: Any) -> ArrayConfig:
        self.job, self.env_spec = job, job.env_spec()
        self.environment(observation_space=observation_space, action_space=action_space)
        self.env_runners(
            env_runner_cls=self.algo_class.RUNNER,
            num_env_runners=job.workers,
            broadcast_env_runner_states=False,
            merge_env_runner_states=False,
            validate_env_runners_after_construction=False,  # `setup` waits, once the learner is up
        )
        self.debugging(log_sys_usage=False)
        self.learners(num_learners=job.learners, num_gpus_per_learner=job.gpus)
        self.fault_tolerance(
            restart_failed_env_runners=True, env_runner_health_probe_timeout_s=0.05
        )
        return self.update_from_dict(RUNNERS_SYNC_THEMSELVES)

    def build_learner_connector(self, *args: Any, **kwargs: Any) -> None:
        """Arrays need none, and RLlib's take a second to build."""

    def get_default_learner_class(self) -> Any:
        return self.algo_class.LEARNER

    def get_default_rl_module_spec(self) -> Any:
        return RLModuleSpec(self.algo_class.MODULE, model_config={"settings": self.job.algo})


class ArrayAlgorithm(Algorithm):
    """A subclass names its runner, learner and module."""

    RUNNER: ClassVar[Any]
    LEARNER: ClassVar[Any]
    MODULE: ClassVar[Any]

    @classmethod
    def samples_ahead(cls, job: Job) -> bool:
        """Whether workers sample, with weights one round old, while the learner learns."""
        return True

    @classmethod
    def get_default_config(cls) -> ArrayConfig:
        return ArrayConfig(cls)

    def setup(self, config: Any) -> None:
        with spaces_from_own_runner():
            super().setup(config)
        self.stage: int | None = None
        self.progress, self.env_steps, self.rounds = 0.0, 0, 1
        self.curves: dict[str, float] = {}
        self._slowest_s, self._sampled = 0.0, False
        self.weights = self.on_learners(lambda learner: learner.weights())
        self.env_runner_group.foreach_env_runner("ping", local_env_runner=False)
        self._ordered: deque[str] = deque()
        """The tags of up to two orders that the workers have, the older first."""

    def on_learners(self, function: Any) -> Any:
        """Call `function` on every learner, and return the first one's result."""
        began = time.monotonic()
        calls = self.learner_group.foreach_learner(function, timeout_seconds=self._patience_s)
        results = [call.get() for call in calls]
        errors = [result for result in results if isinstance(result, Exception)]
        if len(results) < self.config.num_learners or any(map(_is_loss, errors)):
            raise LearnerLostError
        if errors:
            raise errors[0]
        self._slowest_s = max(self._slowest_s, time.monotonic() - began)
        return results[0]

    @property
    def _patience_s(self) -> float:
        """A learner that is cut off leaves the others waiting for its gradients, with no error."""
        return max(45.0, 10 * self._slowest_s) if self.curves else PATIENCE_S

    def set_state(self, state: dict[str, Any]) -> None:
        super().set_state(state)
        self.weights = self.on_learners(lambda learner: learner.weights())
        self.env_steps = self.metrics.peek(
            (ENV_RUNNER_RESULTS, NUM_ENV_STEPS_SAMPLED_LIFETIME), default=0
        )

    def get_auto_filled_metrics(self, *args: Any, **kwargs: Any) -> dict[str, Any]:
        """RLlib's own copies the whole config into each result, which takes milliseconds."""
        return Trainable.get_auto_filled_metrics(self, *args, **kwargs)

    def training_step(self) -> None:
        episodes: list[dict[str, float]] = []
        ahead = self.config.num_env_runners and self.samples_ahead(self.config.job)
        for _ in range(self.rounds):
            parts, sums = zip(*self._sample(), strict=True)
            self.env_steps += int(sum(part["env_steps"] for part in sums))
            if ahead and not self._ordered:
                self._order()
            curves, self.weights = self._learn(list(parts))
            episodes += sums
            if "diverged" in curves:
                raise NoAnswerError(
                    "Training diverged: a weight is NaN. Try a lower algo.lr, and check that every"
                    " reward and observation is finite."
                )
            if ahead:  # behind the one in hand, so that no worker waits for another or for a reply
                self._order()
        self.curves = {**summarise(episodes), **curves}
        key = (ENV_RUNNER_RESULTS, NUM_ENV_STEPS_SAMPLED_LIFETIME)
        self.metrics.log_value(key, int(self.curves["env_steps"]), reduce="lifetime_sum")

    def _learn(self, parts: list[dict[str, Array]]) -> tuple[dict[str, float], dict[str, Array]]:
        progress = self.progress

        def learn(learner: Any) -> Any:
            own = parts[learner.rank % len(parts) :: learner.shares]
            own = [ray.get(part) if isinstance(part, ray.ObjectRef) else part for part in own]
            return learner.learn_round(own, progress)

        return self.on_learners(learn)

    def errand(self) -> Any:
        """For the next order."""

    def _order(self) -> None:
        order = Order(self.weights, self.stage, self.env_steps, self.errand())
        self._ordered.append(tag := "odd" if "even" in self._ordered else "even")
        self.env_runner_group.foreach_env_runner_async(
            "sample_or_error", tag, kwargs={"order": order}
        )

    def _sample(self) -> list[Sample]:
        group = self.env_runner_group
        if not self.config.num_env_runners:
            return [self.env_runner.sample(Order(self.weights, self.stage, self.env_steps))]
        deadline = time.monotonic() + (PATIENCE_S if self._sampled else _START_PATIENCE_S)
        while time.monotonic() < deadline:
            if not self._ordered:
                self._order()
            ready = group.fetch_ready_async_reqs(tags=self._ordered.popleft(), timeout_seconds=None)
            samples = [sample for _, sample in sorted(ready, key=lambda pair: pair[0])]
            for sample in samples:
                if isinstance(sample, BaseException):
                    raise sample
            if samples:
                self._sampled = True
                return samples
            time.sleep(1)
            group.probe_unhealthy_env_runners(timeout_seconds=10)
        if not self._sampled:
            raise NoAnswerError("No worker could start. Try --workers 0, which may show why.")
        raise NoAnswerError(
            "Every worker was lost and none came back. Resume the run when they do."
        )
