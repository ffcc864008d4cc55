import numpy as np
import pytest

from pilotage import Policy
from pilotage.ascent.gradient import Gradient, GradientSettings
from pilotage.ascent.pilots import fly_policy, programme_graph
from pilotage.export import policy_file
from pilotage_envs.ascent.env import AscentBatch, AscentEnv, AscentSettings
from pilotage_envs.ascent.flight import fly_programme
from pilotage_envs.ascent.mission import Mission


def episode(env, act):
    """The summed reward terms, and whether it succeeded."""
    observation, _ = env.reset(seed=0)
    totals, ended = dict.fromkeys(AscentBatch.REWARD_TERMS, 0.0), False
    while not ended:
        observation, _, ended, _, info = env.step(act(observation))
        assert env.observation_space.contains(observation)
        totals = {name: total + info["reward_terms"][name] for name, total in totals.items()}
    return totals, info["success"]


@pytest.mark.parametrize("body", ["Mun", "Kerbin"])
def test_a_programme_flies_the_same_as_a_policy_and_returns_the_bound_less_its_cost(body):
    mission = Mission.of(body)
    programme = Gradient(mission, GradientSettings(), 0).run(1500)
    policy = Policy(policy_file(programme_graph(mission, programme), "ascent", AscentSettings()))
    used = fly_programme(mission, programme).delta_v_used
    assert fly_policy(mission, policy).reward == pytest.approx(mission.delta_v - used, abs=0.01)
    totals, success = episode(AscentEnv(body=body, thrust_spread=0), policy.act)
    assert success and totals["failure"] == 0
    assert sum(totals.values()) == pytest.approx(10 * (1 - used / mission.bound()), abs=1e-3)


def test_skimming_and_crashing_are_charged_and_are_no_success():
    env = AscentEnv(thrust_spread=0)
    clear, won = episode(env, lambda _: [-0.15])
    assert won and clear["terrain"] == clear["failure"] == 0
    low, won = episode(env, lambda _: [-0.3])
    assert not won and low["failure"] == 0 and sum(low.values()) < sum(clear.values())
    crash, won = episode(env, lambda _: [-1.0])
    assert not won and sum(crash.values()) < sum(low.values())


def test_rockets_in_a_batch_differ_in_thrust_and_start_again():
    batch = AscentBatch(16)
    first, _ = batch.reset(seed=1)
    assert len(np.unique(first, axis=0)) == 16
    endings = sum(batch.step(np.full((16, 1), -1.0))[2] for _ in range(100))
    assert endings.min() >= 2
