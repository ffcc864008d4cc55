"""The recipe for ship weather routing."""

from typing import Any

from pilotage.policy import Policy
from pilotage.recipe import Cases, Recipe
from pilotage_envs.ship.settings import STAGE_REACH_NM, ShipSettings


def _judge(policy: Policy, settings: ShipSettings, cases: Cases) -> dict[str, Any]:
    from pilotage.ship.judge import judge

    return judge(policy, settings, cases)


def _draw(policy: Policy, settings: ShipSettings) -> Any:
    from pilotage.ship.judge import draw

    return draw(policy, settings)


SPACE = {
    "world.reward.progress": {"uniform": [0.8, 1.6]},
    "world.reward.weather": {"log": [0.3, 3.0]},
    "world.reward.collision": {"log": [0.2, 20.0]},
    "world.reward.milestone": {"uniform": [0.0, 3.0]},
    "curriculum.start": {"choice": list(range(len(STAGE_REACH_NM)))},
}

RECIPE = Recipe(
    name="ship",
    env_id="pilotage_envs:Ship-v0",
    settings=ShipSettings,
    defaults={
        "*": {
            "curriculum.start": len(STAGE_REACH_NM) - 1,
            "curriculum.threshold": 0.99,
            "curriculum.episodes": 10_000,
            "algo.envs": 1024,
            "algo.gamma": 0.96,
            "algo.gae_lambda": 0.8,
            "algo.activation": "relu",
            "algo.normalise_observations": False,
            "algo.normalise_rewards": False,
            "algo.reward_scale": 0.05,
            "algo.action_std": 0.2,
            "algo.action_std_end": 0.1,
            "algo.precision": "auto",
        },
        "ppo": {"algo.horizon": 32, "algo.epochs": 2, "algo.minibatch": 2048, "algo.lr": 1e-3},
        "a2c": {"algo.horizon": 8, "algo.lr": 1e-3},
        "reinforce": {"algo.envs": 256, "algo.horizon": 256, "algo.lr": 2e-3},
    },
    space=dict.fromkeys(("ppo", "a2c", "reinforce"), SPACE),
    stages=len(STAGE_REACH_NM),
    steps=30_000_000,
    judge=_judge,
    score="cost_ratio",
    maximise=False,
    validation_episodes=512,
    test_episodes=1000,
    draw=_draw,
)
