"""The reward's terms, before their weights."""

from pilotage_envs.batch import Array
from pilotage_envs.jit import inlined
from pilotage_envs.ship.helm import Ship

TERMS = ("progress", "time", "weather", "collision", "milestone", "goal")


@inlined
def score_step(
    ship: Ship, before: tuple[float, float, float], arrived: bool, weights: Array, out: Array
) -> None:
    """Write the weighted `TERMS` of a step. `before` is (to_go_nm, hours, cost) at its start."""
    hours, cost = ship.hours - before[1], ship.cost - before[2]
    quarters = min(int(4 * (1 - ship.to_go_nm / max(ship.journey_nm, 1e-9))), 3)
    passed = max(quarters - ship.milestones, 0)
    ship.milestones += passed
    out[0] = weights[0] * (before[0] - ship.to_go_nm) / ship.speed_kn
    out[1] = -weights[1] * hours
    out[2] = -weights[2] * (cost - hours)
    out[3] = -weights[3] * (ship.blocked > 0)
    out[4] = weights[4] * passed
    out[5] = weights[5] * arrived
