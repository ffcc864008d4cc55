"""How far a cluster can grow. Ray tells only what it has now, which may be no CPU at all."""

from typing import Any


def ceiling(config: dict[str, Any], resource: str) -> float:
    """With every node started. The launcher fills in what a cloud's nodes have; others count 0."""
    kinds = config.get("available_node_types", {})
    each = {name: kind.get("resources", {}).get(resource, 0) for name, kind in kinds.items()}
    total, room = each.get(config.get("head_node_type"), 0), config.get("max_workers", 0)
    for name in sorted(kinds, key=each.__getitem__, reverse=True):
        count = min(kinds[name].get("max_workers", 0), room)
        total, room = total + count * each[name], room - count
    return float(total)
