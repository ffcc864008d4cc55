"""The recipe for terrain: a table for one journey, or a network for any."""

from typing import Any

from pilotage.recipe import Recipe
from pilotage.registry import later
from pilotage_envs.terrain.settings import TerrainSettings

TABLE_SPACE = {
    "algo.schedule": {"choice": ["linear", "exponential"]},
    "algo.epsilon_start": {"uniform": [0.0, 0.8]},
    "algo.epsilon_end": {"log": [0.001, 0.3]},
    "algo.epsilon_steps": {"log": [100_000, 10_000_000]},
    "world.reward.progress": {"uniform": [0.0, 2.0]},
    "world.reward.blocked": {"log": [0.1, 100.0]},
}
NETWORK_SPACE = {
    "world.reward.progress": {"uniform": [1.5, 5.0]},
    "world.reward.summit": {"uniform": [0.0, 20.0]},
    "algo.gamma": {"uniform": [0.95, 0.995]},
    "algo.lr": {"log": [3e-4, 3e-3]},
}
NETWORK = {
    "world.landscape": 0,
    # With less for progress than a climb costs, wandering on the level would pay better.
    "world.reward": {"progress": 3.0, "checkpoint": 5.0, "summit": 5.0, "revisit": 3.0},
    "algo.envs": 512,
    "algo.gamma": 0.985,
    "algo.gae_lambda": 0.85,
    "algo.network": "pilotage.terrain.network:MoveScorer",
    "algo.normalise_observations": False,
    "algo.normalise_rewards": False,
    "algo.reward_scale": 0.05,
    "algo.entropy": 0.003,
    "algo.precision": "auto",
}
LEARNERS: dict[str, dict[str, Any]] = {
    "ppo": {"algo.horizon": 32, "algo.epochs": 2, "algo.minibatch": 1024, "algo.lr": 3e-3},
    "dqn": {
        "algo.n_step": 3,
        "algo.envs": 256,
        "algo.minibatch": 512,
        "algo.replay_ratio": 2,
        "algo.epsilon.steps": 300_000,
    },
    "a2c": {},
    "reinforce": {"algo.envs": 64},
}
MOUNTAINEER = {
    "algo": "ppo",
    "world.wide_view": True,
    "world.scenery": "varied",
    "world.renew_steps": 500_000,
    # A move then pays minus its regret, so a detour is rewarded at once and not when it ends.
    "world.reward": {
        "guide": 1.0,
        "progress": 0.0,
        "checkpoint": 0.0,
        "summit": 0.0,
        "revisit": 1.0,
        "blocked": 3.0,
    },
    "algo.network": "pilotage.terrain.network:WideScorer",
    "algo.gamma": 0.95,
    "algo.gae_lambda": 0.6,
    "algo.reward_scale": 0.1,
    "algo.entropy": 0.01,
    "algo.lr": 1.5e-3,
    "algo.lr_end": 0.02,
}
"""The bundled policy's."""

RECIPE = Recipe(
    name="terrain",
    env_id="pilotage_envs:Terrain-v0",
    settings=TerrainSettings,
    algo="qlearning",
    defaults={
        "qlearning": {"world.view": "cell"},
        **{name: {**NETWORK, **own} for name, own in LEARNERS.items()},
    },
    presets={"classic": {"world.cost": "classic"}, "mountaineer": MOUNTAINEER},
    space={"qlearning": TABLE_SPACE, **dict.fromkeys(LEARNERS, NETWORK_SPACE)},
    trainers={"qlearning": "pilotage.terrain.qlearning:QLearning"},
    steps=30_000_000,
    judge=later("pilotage.terrain.judge:judge"),
    score="efficiency",
    validation_episodes=400,
    test_episodes=1000,
    draw=later("pilotage.terrain.judge:draw"),
)
