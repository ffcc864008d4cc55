import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

import pilotage
from pilotage.algorithms.sifting import sift
from pilotage.job import Job
from pilotage.runs.training import Training

ECHO = "toy_worlds:Echo-v0"


def quick(continuous=False, **own):
    usual = {"envs": 8, "horizon": 16, "lr": 0.01, "gamma": 0.5, "hidden": [16], "epochs": 2}
    return {"algo": usual | {"minibatch": 64} | own, "world.continuous": continuous}


@given(st.lists(st.floats(-1e6, 1e6, width=32), min_size=1), st.integers(1, 50), st.integers(0))
def test_as_many_are_kept_as_asked_for(advantages, count, seed):
    kept, weights = sift(np.float32(advantages), count, np.random.default_rng(seed))
    assert len(kept) == len(weights) == count
    assert set(kept) <= set(range(len(advantages)))
    assert weights.min() > 0
    assert weights.mean() == pytest.approx(1, rel=1e-5)


def test_large_advantages_are_kept_and_the_weights_undo_that():
    rng = np.random.default_rng(0)
    advantages = rng.standard_t(3, 4000).astype(np.float32)
    draws = [sift(advantages, 1000, rng) for _ in range(200)]
    sizes = abs(advantages)
    assert all(sizes.argmax() in kept for kept, _ in draws)
    assert np.mean([sizes[kept] for kept, _ in draws]) > 1.5 * sizes.mean()
    weighed = np.mean([weights * sizes[kept] for kept, weights in draws])
    assert weighed == pytest.approx(sizes.mean(), rel=0.01)


def test_a_weight_counts_as_that_many_copies_of_a_step():
    algorithm = Training(Job.resolve(ECHO, settings=quick())).trainer.algorithm
    ((arrays, _),) = algorithm._sample()
    gradient = algorithm.on_learners(lambda learner: learner.surrogate.gradient)
    seen = torch.from_numpy(arrays["observations"])
    batch = {key: arrays[key][:4] for key in ("actions", "log_p", "advantages", "targets")}
    copied, curves = gradient(seen, batch, np.array([0, 0, 0, 0, 0, 1, 2, 3]))
    weighed, same = gradient(seen, batch | {"weights": np.float32([5, 1, 1, 1]) / 2}, np.arange(4))
    torch.testing.assert_close(weighed, copied)
    assert same() == pytest.approx(curves(), abs=1e-6)


@pytest.mark.parametrize("continuous", [False, True])
def test_ppo_learns_from_a_part_of_its_steps(continuous):
    settings = quick(continuous, keep=0.3)
    result = pilotage.train(ECHO, settings=settings, steps=8000, workers=0)
    assert result["evaluation"]["mean_return"] > 3.5


def test_a_round_of_nothing_but_restarts_is_passed_over():
    settings = quick(keep=0.3, envs=1, horizon=1)
    training = Training(Job.resolve(ECHO, settings=settings))
    for _ in range(10):
        training.step(0)
    assert 10 < training.tally.env_steps < 20
