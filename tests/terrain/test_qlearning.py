from types import SimpleNamespace

import numpy as np
import pytest

from pilotage.export import policy_file
from pilotage.policy import Policy
from pilotage.recipe import Cases
from pilotage.terrain.judge import judge
from pilotage.terrain.qlearning import QLearning
from pilotage.terrain.routing import route
from pilotage_envs.errors import InputError
from pilotage_envs.terrain.optimum import plan
from pilotage_envs.terrain.qtable import QSettings, QTable
from pilotage_envs.terrain.settings import TerrainSettings


@pytest.mark.parametrize("head_start", [0, 1])
@pytest.mark.parametrize(
    "rules",
    [{"cost": "classic"}, {}, {"cost": "minetti", "moves": 16}, {"slip": 1, "slip_power": 2}],
)
def test_the_greedy_route_is_optimal(site_of, rules, head_start):
    heights = np.random.default_rng(2).random((30, 30)) * 9
    heights[15, 6:] = np.nan
    site = site_of(heights, [(3, 25), (26, 26), (2, 3)], **rules)
    course, best, _ = plan(site)
    table = QTable(course, site.stops, site.settings.reward, QSettings(head_start=head_start), 0)
    for _ in range(40):
        table.learn()
    assert table.learned.all()
    costs = [course.measure(cells)[0].sum() for cells in (table.route(), best)]
    assert costs[0] == pytest.approx(costs[1], rel=2e-4)


def test_epsilon_follows_its_schedule():
    ends = {"epsilon_start": 0.9, "epsilon_end": 0.1, "epsilon_steps": 10}
    linear, halving = QSettings(schedule="linear", **ends), QSettings(**ends)
    assert [linear.epsilon(n) for n in (0, 5, 20)] == pytest.approx([0.9, 0.5, 0.1])
    assert [halving.epsilon(n) for n in (0, 10, 20)] == pytest.approx([0.9, 0.5, 0.3])


def trainer(**world):
    world = TerrainSettings.parse({"view": "cell", **world})
    return QLearning(SimpleNamespace(world=world, algo=QSettings(), seed=0))


def test_save_and_load_change_nothing(tmp_path):
    first, second = trainer(), trainer()
    first.step()
    first.save(tmp_path)
    second.load(tmp_path)
    assert [first.step() for _ in range(2)] == [second.step() for _ in range(2)]
    assert np.array_equal(first.table.values, second.table.values)
    with pytest.raises(InputError, match="have changed"):
        trainer(places=[(36.5, -84.2), (36.52, -84.2)]).load(tmp_path)


def test_a_table_is_a_policy_for_its_own_journey_alone():
    learner = trainer()
    assert any(learner.step()["converged"] for _ in range(40))
    policy = Policy(policy_file(learner.graph(), "terrain", learner.job.world))
    figures = judge(policy, policy.fit(TerrainSettings), Cases("test", 5))
    assert figures["cost_ratio"] == pytest.approx(1, abs=2e-4)
    assert route(policy=policy)["method"] == "policy"
    with pytest.raises(InputError, match="other ground or other points"):
        route(policy=policy, places=[(36.5, -84.2), (36.52, -84.2)])
