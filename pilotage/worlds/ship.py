"""The recipe for ship weather routing."""

from pilotage.recipe import Recipe
from pilotage.registry import later
from pilotage_envs.ship.settings import STAGE_REACH_NM, ShipSettings

SPACE = {
    "world.reward.progress": {"uniform": [0.8, 1.6]},
    "world.reward.weather": {"log": [0.3, 3.0]},
    "world.reward.collision": {"log": [0.2, 20.0]},
    "world.reward.milestone": {"uniform": [0.0, 3.0]},
    "curriculum.start": {"choice": list(range(len(STAGE_REACH_NM)))},
}

PLAIN = {"algo.epochs": 2, "algo.keep": 1.0, "algo.pairs": False}
"""PPO as it is usually run, which learns from every step."""

_NAVIGATOR = {
    **PLAIN,
    "world.lookout.trials": True,
    "world.max_turn_deg": 110,
    "world.weather_days": 128,
    "world.speed_spread": 1.8,
    "world.reward": {"progress": 1.0, "milestone": 0.0, "goal": 0.0},
    "algo.network": "pilotage.ship.network:TrialHelm",
    "algo.value_network": "pilotage.ship.network:TrialValue",
    "algo.precision": "float32",  # trials differ by a thousandth of their cost
    "algo.envs": 256,
    "algo.minibatch": 512,
    "algo.gamma": 0.997,
    "algo.gae_lambda": 0.85,
    "algo.reward_scale": 0.03,
    "algo.action_std": 0.14,
    "algo.action_std_end": 0.07,
    "algo.lr": 2e-3,
    "algo.lr_end": 0.02,
    "algo.max_grad_norm": 2.0,
    "validation.times": 4,
    "validation.episodes": 1024,
}
"""The bundled policy's: it sees trial tracks, in more weather, at any speed from 8 to 25 knots."""

_CLASSIC = {
    **PLAIN,
    "world.chart": False,
    "world.steps": "degrees",
    "world.heading": "half_bearing",
    "world.lookout.view": "classic",
    "world.lookout.rings": [(60 * cells, 180) for cells in (3, 8, 15, 30)],
    "world.lookout.ring_points": [8, 16, 30, 60],
    "world.reward.progress": 14 * 1.852 / 100,  # kilometres over 100, at 14 knots
    **{f"world.reward.{term}": 0 for term in ("time", "weather", "milestone")},
    **{f"world.reward.{term}": 100 for term in ("collision", "goal")},
    "algo.hidden": [128, 128, 64],
    "algo.gamma": 0.99,
    "algo.gae_lambda": 0.95,
    "algo.max_grad_norm": 0.5,
    "algo.action_std_end": None,
    "algo.state_std": True,
    "algo.lr": 1e-3,
    "algo.reward_scale": 0.02,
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
            "algo.gamma": 0.98,
            "algo.gae_lambda": 0.85,
            "algo.activation": "relu",
            "algo.normalise_observations": False,
            "algo.normalise_rewards": False,
            "algo.reward_scale": 0.08,
            "algo.action_std": 0.35,
            "algo.action_std_end": 0.12,
            "algo.precision": "auto",
            "algo.mirror": True,
        },
        "ppo": {
            "algo.horizon": 16,
            "algo.epochs": 1,
            "algo.minibatch": 2048,
            "algo.lr": 3e-3,
            "algo.keep": 0.25,
            "algo.pairs": True,
        },
        "a2c": {"algo.horizon": 16, "algo.lr": 3e-3},
        "reinforce": {"algo.envs": 256, "algo.horizon": 256, "algo.lr": 2e-3},
    },
    presets={
        "navigator": _NAVIGATOR,
        "eco": {
            "world.throttle": 0.4,
            "world.fuel_weight": 0.5,  # so that in a calm the service speed is the cheapest
            "world.reward.progress": 1.75,
            "algo.reward_scale": 0.06,
        },
        "classic": _CLASSIC,
        "plain": PLAIN,
    },
    space=dict.fromkeys(("ppo", "a2c", "reinforce"), SPACE),
    stages=len(STAGE_REACH_NM),
    steps=30_000_000,
    judge=later("pilotage.ship.judge:judge"),
    score="cost_ratio",
    maximise=False,
    validation_episodes=512,
    search_episodes=4096,  # a few storms decide the cost of 512
    test_episodes=1000,
    draw=later("pilotage.ship.judge:draw"),
    mirror=later("pilotage_envs.ship.fan:mirror"),
)
