"""The recipe for a rocket's ascent."""

from pilotage.recipe import Recipe
from pilotage.registry import later
from pilotage_envs.ascent.env import AscentSettings

BANDIT_SPACE = {
    "algo.epsilon": {"uniform": [0.02, 0.9]},
    "algo.lr": {"log": [0.02, 1.0]},
    "algo.rate_step": {"log": [0.001, 0.1]},
    "algo.angle_step_deg": {"log": [0.02, 3.0]},
}
# A programme is a timetable for one rocket, where a network steers whichever it is given.
_ONE_ROCKET = {"world.thrust_spread": 0.0}

RECIPE = Recipe(
    name="ascent",
    env_id="pilotage_envs:Ascent-v0",
    settings=AscentSettings,
    trainers={
        "bandit": "pilotage.ascent.trainers:BanditTrainer",
        "gradient": "pilotage.ascent.trainers:GradientTrainer",
    },
    defaults={
        "bandit": _ONE_ROCKET,
        "gradient": _ONE_ROCKET,
        "ppo": {
            "algo.envs": 128,
            "algo.horizon": 128,
            "algo.epochs": 4,
            "algo.minibatch": 1024,
            "algo.gamma": 1.0,
            "algo.action_std": 0.25,
            "algo.action_std_end": 0.04,
        },
    },
    presets={"kerbin": {"world.body": "Kerbin"}},
    space={
        "bandit": BANDIT_SPACE,
        "gradient": {"algo.difference": {"log": [1e-5, 1e-2]}, "algo.shake": {"log": [0.005, 0.3]}},
        "ppo": {"algo.lr": {"log": [2e-4, 4e-3]}, "algo.gae_lambda": {"uniform": [0.8, 1.0]}},
    },
    steps=1_000_000,
    judge=later("pilotage.ascent.judge:judge"),
    score="mean_delta_v_left",
    validation_episodes=64,
    test_episodes=200,
    draw=later("pilotage.ascent.judge:draw"),
)
