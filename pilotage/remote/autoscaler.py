"""How far a cluster can grow. Ray tells only what it has now, which may be no CPU at all."""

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
            return dict(yaml.safe_load(Path(files[0]).expanduser().read_bytes()))
    return None


def ceiling(config: dict[str, Any], resource: str) -> float:
    """With every node started. The launcher fills in what a cloud's nodes have; others count 0."""
    kinds = config["available_node_types"]
    each = {name: kind.get("resources", {}).get(resource, 0) for name, kind in kinds.items()}
    total, room = each[config["head_node_type"]], config["max_workers"]
    for name in sorted(kinds, key=each.__getitem__, reverse=True):
        count = min(kinds[name]["max_workers"], room)
        total, room = total + count * each[name], room - count
    return float(total)
