"""The lander's settings."""

from pilotage_envs.settings import Settings, WorldSettings


class Reward(Settings):
    """What is added to LunarLander's own reward. By default, nothing."""

    step: float = 0.0
    """Against each step but the one that terminates."""
    centre: float = 0.0
    """On terminating with |x| < 0.1, not falling faster than 0.5."""
    near: float = 0.0
    """Otherwise, on terminating with |x| < 0.3, as slowly, fairly upright and not turning."""
    miss: float = 0.0
    """Against terminating in any other way."""
    legs: float = 0.0
    """With `centre` or `near`, if both leg flags are set."""
    upright: float = 0.0
    """On terminating, times 1 - |angle|."""
    landed: float = 0.0
    """On coming to rest on the pad: in full if upright at its centre, and nothing at its edge."""
    impact: float = 0.0
    """Against each m/s at the first touch of the ground."""


class LanderSettings(WorldSettings):
    reward: Reward = Reward()
