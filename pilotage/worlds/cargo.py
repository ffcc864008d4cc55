"""Cargo's recipe."""

from pilotage.recipe import Recipe
from pilotage.registry import later
from pilotage_envs.cargo.settings import STAGES, CargoSettings

RECIPE = Recipe(
    name="cargo",
    env_id="pilotage_envs:Cargo-v0",
    settings=CargoSettings,
    algo="dqn",
    defaults={
        "*": {"world.side_cap": 10, "algo.network": "pilotage.cargo.networks:BerthNetwork"},
        "reinforce": {"algo.envs": 32, "algo.horizon": 32, "algo.lr": 0.02, "algo.gamma": 0.85},
        "dqn": {
            "algo.envs": 128,
            "algo.horizon": 32,
            "algo.minibatch": 128,
            "algo.replay_ratio": 1.0,
            "algo.replay_size": 100_000,
            "algo.lr": 3e-3,
            "algo.lr_end": 0.02,
            "algo.gamma": 0.98,
            "algo.n_step": 2,
            "algo.reward_scale": 1.0,
            "algo.target_every": 30,
            "algo.epsilon.end": 0.1,
            "algo.epsilon.steps": 40_000,
        },
    },
    presets={
        "classic": {
            "world.observation": "classic",
            "world.turns": "every_step",
            "world.reward.rules": "classic",
            "world.keep_maps": True,
            "algo.network": "pilotage.cargo.networks:ClassicNetwork",
            "algo.lr": 1e-3,
            "algo.gamma": 0.9,
            "algo.n_step": 1,
            "algo.double": False,
        }
    },
    space={
        "dqn": {
            "algo.epsilon.end": {"log": [0.02, 0.3]},
            "algo.epsilon.steps": {"log": [10_000, 300_000]},
            "world.reward.idle": {"log": [0.1, 0.5]},
            "world.reward.overlap": {"log": [0.05, 1.0]},
            "world.reward.finish": {"uniform": [0.0, 1.0]},
            "curriculum.start": {"choice": list(range(STAGES))},
        }
    },
    stages=STAGES,
    steps=1_000_000,
    judge=later("pilotage.cargo.judge:judge"),
    score="efficiency",
    validation_episodes=300,
    test_episodes=1000,
    draw=later("pilotage.cargo.judge:draw"),
)
