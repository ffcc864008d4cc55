"""The reward's terms, before their weights."""

from pilotage_envs.batch import Array
from pilotage_envs.jit import inlined
from pilotage_envs.ship.helm import Ship

TERMS = ("progress", "time", "weather", "collision", "milestone", "goal", "fuel")
Spent = tuple[float, float, float]


@inlined
def score_step(
    ship: Ship, gained_nm: float, spent: Spent, arrived: bool, weights: Array, out: Array
) -> None:
    """Write the weighted `TERMS` of a step that took `gained_nm` off the way to go."""
    hours, cost, fuel = spent
    fuel_cost = ship.fuel_weight * fuel
    quarters = min(int(4 * (1 - ship.to_go_nm / max(ship.journey_nm, 1e-9))), 3)
    passed = max(quarters - ship.milestones, 0)
    ship.milestones += passed
    out[0] = weights[0] * gained_nm / ship.speed_kn
    out[1] = -weights[1] * hours
    out[2] = -weights[2] * max(cost - hours - fuel_cost, 0.0)
    out[3] = -weights[3] * (ship.blocked > 0)
    out[4] = weights[4] * passed
    out[5] = weights[5] * arrived
    out[6] = -weights[6] * fuel_cost
