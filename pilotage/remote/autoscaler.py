"""How far a cluster can grow. Ray tells only what it has now, which may be no CPU at all."""

from contextlib import suppress
from pathlib import Path
from typing import Any

import psutil
import yaml

_OPTION = "--autoscaling-config="


def running_config(gcs_address: str) -> dict[str, Any] | None:
    """The cluster file that this cluster's autoscaler follows, if this machine is its head."""
    for process in psutil.process_iter(["cmdline"]):
        words = process.info["cmdline"] or ()
        files = [word.removeprefix(_OPTION) for word in words if word.startswith(_OPTION)]
        if files and f"--gcs-address={gcs_address}" in words:
            with suppress(OSError, psutil.Error):  # another user's, or deleted since
                file = Path(process.cwd()) / Path(files[0]).expanduser()
                return dict(yaml.safe_load(file.read_bytes()))
    return None


def ceiling(config: dict[str, Any], resource: str) -> float:
    """With every node started. The launcher fills in what a cloud's nodes have; others count 0."""
    kinds = config.get("available_node_types", {})
    each = {name: kind.get("resources", {}).get(resource, 0) for name, kind in kinds.items()}
    total, room = each.get(config.get("head_node_type"), 0), config.get("max_workers", 0)
    for name in sorted(kinds, key=each.__getitem__, reverse=True):
        count = min(kinds[name].get("max_workers", 0), room)
        total, room = total + count * each[name], room - count
    return float(total)
