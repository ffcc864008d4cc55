"""The recipe for Lunar Lander."""

from pilotage.recipe import Recipe
from pilotage.registry import later
from pilotage_envs.lander.settings import LanderSettings

_TIERS = {"centre": 10, "near": 7, "miss": 10, "legs": 1.5, "upright": 5}
_REWARDS = {
    "stock": {},
    "reward1": {**_TIERS, "step": 0.2},
    "reward2": _TIERS,
    "reward3": {**_TIERS, "step": 0.1},
    "clean": {"step": 0.1, "landed": 40, "impact": 5},
}
_SPACE = {
    "world.reward.step": {"uniform": [0.0, 0.4]},
    "world.reward.landed": {"uniform": [0.0, 100.0]},
    "world.reward.impact": {"uniform": [0.0, 20.0]},
}

RECIPE = Recipe(
    name="lander",
    env_id="pilotage_envs:Lander-v0",
    settings=LanderSettings,
    defaults={
        "ppo": {
            "algo.epochs": 6,
            "algo.lr": 2e-3,
            "algo.gamma": 0.995,
            "algo.entropy": 0.005,
        },
        # With short horizons, or λ below 1, A2C leans on a critic that lags, and learns to hover.
        "a2c": {
            "algo.envs": 8,
            "algo.horizon": 128,
            "algo.gae_lambda": 1.0,
            "algo.gamma": 0.992,
            "algo.lr": 4e-3,
            "algo.entropy": 0.005,
            "algo.activation": "relu",
            "algo.hidden": [256],
            "algo.value_hidden": [64, 64],
            "validation.episodes": 32,  # its policies vary the most
        },
        "dqn": {
            "algo.lr": 2e-3,
            "algo.n_step": 8,
            "algo.target_every": 25,
            "algo.replay_size": 100_000,
            "algo.epsilon.steps": 30_000,
            "algo.normalise_observations": True,
        },
    },
    presets={name: {"world": {"reward": reward}} for name, reward in _REWARDS.items()},
    space=dict.fromkeys(("ppo", "a2c", "dqn"), _SPACE),
    steps=1_000_000,
    judge=later("pilotage.lander.judge:judge"),
    validation_episodes=16,
)
