"""Imports torch and RLlib as quickly as can be, in a process that Ray starts ahead of need."""

from pilotage.registry import import_from

import_from("pilotage.algorithms.on_policy")
