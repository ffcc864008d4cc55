"""Every use of Ray's private names, so that an upgrade of Ray has one file to check."""

import functools
import logging
import uuid
from collections.abc import Sequence
from contextlib import AbstractContextManager, nullcontext, suppress
from pathlib import Path
from typing import Any
from unittest import mock

import psutil
import ray
import yaml
from ray._private import auto_init_hook, node, ray_constants, services, worker
from ray._private.utils import get_num_cpus
from ray.util.annotations import RayDeprecationWarning as RayDeprecationWarning

from pilotage.remote.network import use_rays_interface

RUNNERS_SYNC_THEMSELVES = {"_dont_auto_sync_env_runner_states": True}
_LOCAL_CONFIG = {
    # Ray keeps a record of every call for its dashboard, which adds megabytes a minute.
    "task_events_report_interval_ms": 0,
    # Up to this size, a copy in the reply costs less than an entry in the object store.
    "max_direct_call_object_size": 2 << 20,
}
_PRESTART = "--num_prestart_python_workers="
_AUTOSCALING = "--autoscaling-config="


def container_cpus() -> int:
    return get_num_cpus(override_docker_cpu_warning=True)


def apply_environment(loopback: bool) -> None:
    """Ray reads these from the environment on import, which the user's program may have done."""
    ray_constants.ENABLE_RAY_CLUSTER = not loopback
    auto_init_hook.enable_auto_connect = False


def start_private(preload: Sequence[str], processes: int, **options: Any) -> None:
    """`ray.init`, with this many `processes` that import `preload` before they are asked for.

    Even when turned off, the dashboard's process would start and ask cloud metadata addresses.
    """
    start = services.start_ray_process

    def start_fewer(command: list[str], *more: Any, **keywords: Any) -> Any:
        own = [f"{_PRESTART}{processes}" if one.startswith(_PRESTART) else one for one in command]
        return start(own, *more, **keywords)

    config = {**_LOCAL_CONFIG, "preload_python_modules": list(preload)}
    with (
        mock.patch.multiple(node.Node, start_api_server=mock.DEFAULT, start_monitor=mock.DEFAULT),
        mock.patch.object(services, "start_ray_process", start_fewer),
    ):
        ray.init("local", include_dashboard=False, _system_config=config, **options)


def autoscalers_config(gcs_address: str) -> dict[str, Any] | None:
    """The cluster file on the command line of this cluster's monitor, if that runs here."""
    for process in psutil.process_iter(["cmdline"]):
        words = process.info["cmdline"] or ()
        files = [word.removeprefix(_AUTOSCALING) for word in words if word.startswith(_AUTOSCALING)]
        if files and f"--gcs-address={gcs_address}" in words:
            with suppress(OSError, psutil.Error):  # another user's, or deleted since
                file = Path(process.cwd()) / Path(files[0]).expanduser()
                return dict(yaml.safe_load(file.read_bytes()))
    return None


def quieten_rllib() -> None:
    """Once it is imported. It keeps resetting its logger, but not that logger's handlers."""
    for handler in logging.getLogger("ray.rllib").handlers:
        handler.setLevel(logging.CRITICAL)


def build_algorithm(config: Any) -> Any:
    """`config.build_algo()`, with no folder left in `~/ray_results`, and with no Ray if none runs.

    RLlib puts its config in the object store for its workers, even if it has none. Passed by value
    instead, the config needs no Ray, and is sure to be there when a worker is restarted.
    """
    from ray.tune import Trainable

    quieten_rllib()
    store = ray.put

    def put(value: Any) -> Any:
        return store(value) if ray.is_initialized() and not hasattr(value, "algo_class") else value

    with (
        mock.patch.object(ray, "put", put),
        mock.patch.object(Trainable, "_setup_logdir"),
        _private_rendezvous() if config.num_learners else nullcontext(),
    ):
        return config.build_algo()


def plain_trial_actors() -> AbstractContextManager[Any]:
    """Tune gives its actors an environment of their own. That would hand them the driver's AWS
    keys, and keep them out of the processes that were started ahead."""
    method = "ray.tune.execution.class_cache._ActorClassCache.get"
    return mock.patch(method, staticmethod(functools.cache(ray.remote)))


def spaces_from_own_runner() -> AbstractContextManager[Any]:
    """RLlib asks a worker, and so builds the learner only after that worker has started."""
    method = "ray.rllib.env.env_runner_group.EnvRunnerGroup.get_spaces"
    return mock.patch(method, lambda group: group.local_env_runner.get_spaces())


def _private_rendezvous() -> AbstractContextManager[Any]:
    """Torch's TCP rendezvous listens on every address, so on a loopback Ray use a file instead."""
    if ray.util.get_node_ip_address() != "127.0.0.1":
        return nullcontext()
    file = Path(worker.global_worker.node.get_session_dir_path(), f"learners-{uuid.uuid4().hex}")

    def meet(**options: Any) -> None:
        """Runs in each learner's process, where Ray's own function is not replaced."""
        from ray.train.torch.config import _setup_torch_process_group

        use_rays_interface()
        _setup_torch_process_group(**{**options, "init_method": f"file://{file}"})

    return mock.patch("ray.train.torch.config._setup_torch_process_group", meet)


class OwnGradientExchange:
    """A mixin for learners that average gradients themselves, in place of torch's DDP wrapper."""

    def _make_modules_ddp_if_necessary(self) -> None:
        pass
