"""Pilotage: reinforcement learning on Ray that ends in an answer you can use."""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from pilotage.evaluation import evaluate as evaluate
    from pilotage.policy import Policy as Policy
    from pilotage.reporting import report as report
    from pilotage.runs.verbs import resume as resume
    from pilotage.runs.verbs import search as search
    from pilotage.runs.verbs import train as train

# Each name is imported on first use, so that `pilotage --help` and `Policy` need no Ray or torch.
_HOMES = {
    "Policy": "pilotage.policy",
    "evaluate": "pilotage.evaluation",
    "report": "pilotage.reporting",
    "resume": "pilotage.runs.verbs",
    "search": "pilotage.runs.verbs",
    "train": "pilotage.runs.verbs",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'pilotage' has no attribute {name!r}")
    return getattr(importlib.import_module(_HOMES[name]), name)
