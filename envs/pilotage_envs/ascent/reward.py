"""What a flight is worth, in m/s."""

from pilotage_envs.ascent.orbit import Record, delta_v_left, delta_v_needed
from pilotage_envs.ascent.state import ORBIT
from pilotage_envs.jit import kernel

TERRAIN_WEIGHT = 4.0
"""An intrusion is the upward speed that would have cleared the line, so this outweighs its gain."""
CLEARANCE = 1e-5
"""Optimisers keep this share of the bound clear, so that rounding cannot tip a flight over."""


@kernel
def reward(world: Record, ship: Record) -> float:
    """The Δv left if the periapsis reached the target within the rules, and otherwise nothing."""
    return delta_v_left(world, ship) if ship.phase == ORBIT and ship.intrusion <= 0 else 0.0


@kernel
def terrain_penalty(world: Record, ship: Record) -> float:
    return TERRAIN_WEIGHT * max(0.0, ship.intrusion + 2 * CLEARANCE * world.bound)


@kernel
def score(world: Record, ship: Record) -> float:
    """The reward, with slopes in place of its cliffs so that a failed flight shows the way."""
    worth = delta_v_left(world, ship) if ship.phase == ORBIT else -delta_v_needed(world, ship)
    return worth - terrain_penalty(world, ship)
