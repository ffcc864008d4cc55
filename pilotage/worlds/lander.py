"""The recipe for Lunar Lander."""

from typing import Any

from pilotage.policy import Policy
from pilotage.recipe import Cases, Recipe
from pilotage_envs.lander.settings import LanderSettings


def _judge(policy: Policy, settings: LanderSettings, cases: Cases) -> dict[str, Any]:
    from pilotage.lander.judge import judge

    return judge(policy, settings, cases)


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
            "algo.horizon": 128,
            "algo.epochs": 4,
            "algo.minibatch": 512,
            "algo.lr": 2e-3,
            "algo.gamma": 0.998,
            "algo.gae_lambda": 0.97,
            "algo.entropy": 0.005,
        },
        "a2c": {"algo.horizon": 16, "algo.gamma": 0.997, "algo.lr": 3e-3},
        "dqn": {"algo.gamma": 0.995, "algo.epsilon.steps": 100_000},
    },
    presets={name: {"world": {"reward": reward}} for name, reward in _REWARDS.items()},
    space=dict.fromkeys(("ppo", "a2c", "dqn"), _SPACE),
    steps=1_000_000,
    judge=_judge,
    validation_episodes=16,
)
