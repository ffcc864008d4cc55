import gymnasium
import numpy as np
import pytest

from pilotage.algorithms.pairs import FIRST, SECOND, contrasted
from pilotage.algorithms.runner import Order
from pilotage.job import Job
from pilotage.runs.training import Training


def test_a_copied_ship_sails_as_the_original_does_until_it_restarts():
    ships, rng = gymnasium.make_vec("pilotage_envs:Ship-v0", 9, stage=0), np.random.default_rng(0)
    ships.reset(seed=0)
    restarts = 0
    for _ in range(12):
        ships.copy_episodes(FIRST, SECOND)
        together = ~(ships.terminated | ships.truncated)[FIRST]
        restarts += np.count_nonzero(~together)
        for _ in range(3):
            *step, _ = ships.step(rng.normal(0, 0.3, 5).repeat(2)[:9, None])
            for column in step:
                np.testing.assert_array_equal(column[FIRST][together], column[SECOND][together])
            together &= ~(step[2] | step[3])[FIRST]
    assert restarts


def test_contrasts_worked_by_hand():
    advantages = np.array([[5.0, 1, 7], [4, 8, 7], [3, 9, 7], [2, 6, 7]])
    valid = np.ones((4, 3), bool)
    valid[2, 1] = False
    assert contrasted(advantages, valid).tolist() == [[2, -2, 7], [-2, 2, 7], [3, 9, 7], [2, 6, 7]]


@pytest.mark.parametrize("pairs", [False, True])
def test_a_pair_leaves_one_state_with_opposite_noise_in_every_round(pairs):
    settings = {"algo": {"envs": 7, "pairs": pairs, "keep": 1}}
    algorithm = Training(Job.resolve("ship", settings=settings)).trainer.algorithm
    for _ in range(2):
        arrays, _ = algorithm.env_runner.sample(Order(algorithm.weights, None, 0))
        seen, actions, advantages = (
            arrays[key][:7] for key in ("observations", "actions", "advantages")
        )
        assert np.array_equal(seen[FIRST], seen[SECOND]) == pairs
        assert np.allclose(actions[FIRST], -actions[SECOND], atol=0.05) == pairs
        assert np.allclose(advantages[FIRST], -advantages[SECOND], atol=1e-5) == pairs
