"""The contract that every registered world keeps."""

import ast
import pickle
import subprocess
import sys
from pathlib import Path

import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env

import pilotage_envs
from pilotage.job import Job
from pilotage_envs.errors import InputError

ROOT = Path(__file__).parents[1]


@pytest.fixture(params=pilotage_envs.WORLDS)
def name(request):
    return f"pilotage_envs:{request.param}-v0"


def play(batch, steps, seed=0):
    """Random actions. Returns observations, rewards and ends, each with time first."""
    batch.action_space.seed(seed)
    rows = [batch.step(batch.action_space.sample()) for _ in range(steps)]
    for observations, rewards, *_, info in rows:
        assert batch.observation_space.contains(observations)
        np.testing.assert_allclose(sum(info["reward_terms"].values()), rewards)
    return [np.array([row[i] for row in rows]) for i in range(4)]


def test_gymnasiums_checks(name):
    check_env(gymnasium.make(name).unwrapped, skip_render_check=True)


def test_a_batch_takes_no_render_mode_and_one_seed(name):
    batch = gymnasium.make_vec(name, 2, render_mode=None)
    np.testing.assert_array_equal(batch.reset(seed=[3, 4])[0], batch.reset(seed=3)[0])
    with pytest.raises(InputError, match="one seed for all"):
        batch.reset(seed=[3, 3])
    with pytest.raises(InputError, match="one seed for all"):
        batch.reset(seed=[0, 0])
    with pytest.raises(InputError, match='vectorization_mode="sync"'):
        gymnasium.make_vec(name, 2, max_episode_steps=5)
    batch = gymnasium.make_vec(name, 2, "sync", max_episode_steps=1)
    batch.reset(seed=0)
    assert batch.step(batch.action_space.sample())[3].all()


def test_a_seed_fixes_a_batch(name):
    def run(seed):
        batch = gymnasium.make_vec(name, 3)
        batch.reset(seed=seed)
        return play(batch, 300)

    first = run(1)
    np.testing.assert_equal(run(1), first)
    assert not np.array_equal(run(2)[0], first[0]) or name.endswith("Ascent-v0")
    _, rewards, terminated, truncated = first
    assert not rewards[1:][(terminated | truncated)[:-1]].any()  # a restart pays nothing


def test_single_equals_a_batch_of_one(name):
    single, batch = gymnasium.make(name), gymnasium.make_vec(name, 1)
    np.testing.assert_equal(single.reset(seed=4)[0], batch.reset(seed=4)[0][0])
    single.action_space.seed(0)
    for _ in range(100):
        action = single.action_space.sample()
        one, many = single.step(action), batch.step(np.array([action]))
        np.testing.assert_equal(one[:4], tuple(part[0] for part in many[:4]))
        if one[2] or one[3]:
            break


def test_a_pickled_batch_goes_on_alike(name):
    if name.endswith("Lander-v0"):
        pytest.skip("Box2D cannot pickle its state")
    batch = gymnasium.make_vec(name, 2)
    batch.reset(seed=0)
    play(batch, 5)
    np.testing.assert_equal(
        play(pickle.loads(pickle.dumps(batch, protocol=5)), 20), play(batch, 20)
    )


def test_bad_actions_are_refused(name):
    batch = gymnasium.make_vec(name, 2)
    batch.reset(seed=0)
    for actions in (np.zeros((3, 7)), np.full(batch.action_space.shape, np.nan)):
        with pytest.raises(InputError):
            batch.step(actions)


def test_every_preset_resolves(name):
    recipe = Job.resolve(name).recipe
    assert recipe.env_id == name
    for preset in recipe.presets:
        assert Job.resolve(name, preset=preset).values


def test_imports_point_one_way():
    barred = {"envs": {"pilotage", "ray", "torch", "tune"}, "pilotage": {"tune", "benchmarks"}}
    for folder, names in barred.items():
        for file in (ROOT / folder).rglob("*.py"):
            for node in ast.walk(ast.parse(file.read_text())):
                if isinstance(node, ast.Import | ast.ImportFrom):
                    modules = [getattr(node, "module", None) or alias.name for alias in node.names]
                    assert not names & {module.split(".")[0] for module in modules}, file


def test_answering_needs_neither_ray_nor_torch():
    script = """
import sys, pilotage
pilotage.evaluate("ship", episodes=2)
assert not {"ray", "torch"} & set(sys.modules)
"""
    subprocess.run([sys.executable, "-c", script], check=True)
