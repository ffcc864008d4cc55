"""The shaping terms, before their weights."""

from pilotage_envs.batch import Array
from pilotage_envs.lander.flight import PAD_HALF_WIDTH

TERMS = ("stock", "step", "centre", "near", "miss", "legs", "upright", "landed", "impact")


def on_termination(observation: Array, at_rest: bool) -> list[float]:
    """The terms from `centre` to `landed`.

    The first five judge the observation alone, which is taken after the impact: a crash can look
    like a soft landing. `landed` asks the physics whether the lander came to rest.
    """
    x, _, _, climb, angle, spin, left, right = observation.tolist()
    centre = abs(x) < 0.1 and climb > -0.5
    near = not centre and abs(x) < 0.3 and climb > -0.5 and abs(angle) < 0.5 and abs(spin) < 0.05
    legs = (centre or near) and left == right == 1
    landed = at_rest * max(1 - abs(x) / PAD_HALF_WIDTH, 0) * max(1 - abs(angle), 0)
    return [centre, near, -(not (centre or near)), legs, 1 - abs(angle), landed]
