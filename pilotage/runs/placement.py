"""Fitting a job to this machine or to a cluster."""

import contextlib
import tempfile
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

from pilotage import startup
from pilotage.job import Job
from pilotage.remote import parcel


class Placed(NamedTuple):
    job: Job
    """With its number of workers."""
    cpus: int
    """How many trials can run at once."""
    on_cluster: bool


@contextlib.contextmanager
def placed(
    job: Job,
    workers: int | None,
    address: str | None,
    searched: Iterable[Any] | None = None,
    trials: int = 0,
) -> Iterator[Placed]:
    """Run the block with Ray if the job needs it. `searched` is the values that the `trials` of a
    search may try."""
    startup.prepare(address)
    job = job.replace(workers=job.learners if workers is None else workers)
    needs = job.workers + job.learners, job.gpus * max(job.learners, 1)
    if address is None:
        startup.require_local(*needs)
    job.trainer.check(job)

    def fitted(cpus: int) -> Job:
        if workers is not None:
            return job
        shares = max(job.learners, 1)
        usual = job.trainer.default_workers(job.algo, max(cpus - job.learners, 1))
        return job.replace(workers=max(usual // shares * shares, job.learners))

    if address is None:
        local = fitted(startup.local_cpus())
        alone = searched is None and not job.trainer.needs_ray(local)
        actors = min(trials, startup.local_cpus()) or local.workers + local.learners
        preload = () if job.gpus else job.trainer.PRELOAD  # Ray gives out GPUs after that
        private = startup.ray_running(None, actors, needs[1], preload=preload)
        with contextlib.nullcontext(1) if alone else private as cpus:
            yield Placed(local if alone else fitted(cpus), cpus, False)
        return
    with tempfile.TemporaryDirectory() as folder:
        parcel.pack([*job.values.values(), *(searched or ())], job.folder, Path(folder))
        with startup.ray_running(address, *needs, Path(folder)) as cpus:
            yield Placed(fitted(cpus), cpus, True)


def shrunk(job: Job) -> Job:
    """The job with no more actors than the CPUs that are left can hold."""
    import ray

    cpus = int(ray.cluster_resources().get("CPU", 0))
    each = job.workers // max(job.learners, 1)
    learners = min(job.learners, cpus // (each + 1))
    if learners:
        return job.replace(learners=learners, workers=each * learners)
    return job.replace(learners=0, workers=min(job.workers, cpus))
