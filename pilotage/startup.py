"""Starting a private Ray on this machine, or joining a cluster."""

import logging
import os
import signal
import sys
import threading
import time
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from pilotage.remote import autoscaler
from pilotage.remote.parcel import ON_WORKER
from pilotage_envs.errors import InputError

OBJECT_STORE_BYTES = 512 << 20
_JOINING_S = 60.0
"""How long to wait for the first CPU of a cluster that cannot start one on demand."""

_QUIET = {
    "RAY_USAGE_STATS_ENABLED": "0",
    "RAY_ENABLE_AUTO_CONNECT": "0",  # a stray call must fail, not start an open Ray of its own
    "RAY_ACCEL_ENV_VAR_OVERRIDE_ON_ZERO": "0",
    "RAY_AIR_NEW_OUTPUT": "0",
    "TRAIN_PLACEMENT_GROUP_TIMEOUT_S": "3600",  # the learners' nodes may have to boot and install
    "TUNE_DISABLE_AUTO_CALLBACK_LOGGERS": "1",
    "TUNE_DISABLE_SIGINT_HANDLER": "1",
    "TUNE_DISABLE_STRICT_METRIC_CHECKING": "1",
    "TUNE_FORCE_TRIAL_CLEANUP_S": "3",
}


def local_cpus() -> int:
    """The CPUs that this process may use, within its affinity and its container's quota."""
    from pilotage.ray_internals import container_cpus

    allowed = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else sys.maxsize
    return max(min(container_cpus(), allowed), 1)


def prepare(address: str | None = None) -> None:
    """Import Ray quietly, set up for loopback alone unless a cluster is to be joined."""
    for name, value in _QUIET.items():
        os.environ.setdefault(name, value)
    if address is None:
        os.environ["RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER"] = "0"
    from pilotage import ray_internals

    ray_internals.apply_environment(loopback=address is None)
    quieten()


def quieten() -> None:
    from pilotage import ray_internals

    logging.getLogger("ray").setLevel(logging.CRITICAL)
    warnings.filterwarnings("ignore", module=r"ray\.")
    warnings.filterwarnings("ignore", category=ray_internals.RayDeprecationWarning)


@contextmanager
def ray_running(
    address: str | None,
    cpus: int = 1,
    gpus: int = 0,
    parcel: Path | None = None,
    preload: Sequence[str] = (),
) -> Iterator[int]:
    """Run the block on a Ray that has `cpus` and `gpus`, and yield all the CPUs that it can have.

    On a cluster, `parcel` becomes the workers' current folder. On this machine, a process for each
    of `cpus` imports the modules `preload` while the block begins.
    """
    prepare(address)
    import ray

    from pilotage import ray_internals

    if ray.is_initialized():  # the caller's own Ray
        yield _enough(_most_resources(), cpus, gpus)
        return
    quiet = {"log_to_driver": False, "logging_level": logging.CRITICAL}
    on_termination = signal.getsignal(signal.SIGTERM)
    try:
        if address is None:
            require_local(cpus, gpus)
            os.environ.setdefault("RAY_worker_niceness", "0")
            ray_internals.start_private(
                preload,
                cpus,
                num_cpus=local_cpus(),
                num_gpus=None if gpus else 0,
                object_store_memory=OBJECT_STORE_BYTES * max(local_cpus() // 4, 1),
                **quiet,
            )
        else:
            there: dict[str, Any] = {
                "env_vars": {**_QUIET, ON_WORKER: "1"},
                "worker_process_setup_hook": "pilotage.remote.network.use_rays_interface",
            }
            if parcel and any(parcel.iterdir()):
                there["working_dir"] = str(parcel)
            try:
                ray.init(address, runtime_env=there, **quiet)
            except (ConnectionError, ValueError) as error:
                raise InputError(f"No Ray cluster answers at {address}.") from error
        if callable(on_termination) and threading.current_thread() is threading.main_thread():
            signal.signal(signal.SIGTERM, on_termination)  # Ray's own exits at once
        yield _enough(_most_resources() if address else ray.cluster_resources(), cpus, gpus)
    finally:
        ray.shutdown()


def _most_resources() -> dict[str, float]:
    """What the cluster has, or can have once its autoscaler has added every node that it may."""
    import ray

    from pilotage import ray_internals

    config = ray_internals.autoscalers_config(ray.get_runtime_context().gcs_address)
    most = {kind: autoscaler.ceiling(config, kind) if config else 0 for kind in ("CPU", "GPU")}
    deadline = time.monotonic() + _JOINING_S
    while not ((now := ray.cluster_resources()).get("CPU") or most["CPU"]):
        if time.monotonic() > deadline:
            raise InputError("The cluster has no CPUs. Try again when `ray status` lists a worker.")
        time.sleep(0.5)
    return {kind: max(now.get(kind, 0), most[kind]) for kind in most}


def local_gpus() -> int:
    import torch

    return torch.cuda.device_count()


def require_local(cpus: int, gpus: int) -> None:
    _enough({"CPU": local_cpus(), "GPU": local_gpus() if gpus else 0}, cpus, gpus)


def _enough(have: dict[str, float], cpus: int, gpus: int) -> int:
    """Ray would wait for ever for what is not there."""
    for kind, wanted in (("CPU", cpus), ("GPU", gpus)):
        if wanted > have.get(kind, 0):
            raise InputError(
                f"This needs {wanted} {kind}s and there are {have.get(kind, 0):.0f}."
                " Lower --workers, --learners or --gpus."
            )
    return int(have.get("CPU", 0))
