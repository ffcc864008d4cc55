from contextlib import closing

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

import pilotage
from pilotage.algorithms import on_policy, rowwise
from pilotage.algorithms.distributions import distribution_of
from pilotage.algorithms.dqn import DQNLearner
from pilotage.algorithms.episodes import EpisodeLog, summarise
from pilotage.algorithms.errands import Share
from pilotage.algorithms.networks import Moments
from pilotage.algorithms.on_policy import advantages
from pilotage.algorithms.passes import ByAutograd, ByHand, learned_parts
from pilotage.algorithms.q_targets import AT_ONCE
from pilotage.algorithms.replay import Replay, n_step_returns
from pilotage.algorithms.runner import Order
from pilotage.job import Job
from pilotage.runs.training import Training

ECHO = "toy_worlds:Echo-v0"
QUICK = {
    "algo.envs": 8,
    "algo.horizon": 16,
    "algo.lr": 0.01,
    "algo.gamma": 0.5,
    "algo.hidden": [16],
}
OWN = {
    "ppo": {"algo.epochs": 2, "algo.minibatch": 64},
    # At the common rate, DQN's ReLUs can all die in so narrow a layer.
    "dqn": {
        "algo.lr": 0.003,
        "algo.hidden": [64],
        "algo.warmup": 100,
        "algo.epsilon.steps": 1000,
        "algo.minibatch": 64,
    },
}


def gradient_of(loss, model):
    return torch.cat([one.ravel() for one in torch.autograd.grad(loss, learned_parts(model))])


def quick(algo, **world):
    return {**QUICK, **OWN.get(algo, {}), "world": world}


@pytest.mark.parametrize(
    ("algo", "world"),
    [
        *((algo, {}) for algo in ("ppo", "a2c", "reinforce", "dqn")),
        *((algo, {"continuous": True}) for algo in ("ppo", "a2c", "reinforce")),
        ("ppo", {"sees": "image"}),
        ("dqn", {"sees": "image"}),
        ("a2c", {"sees": "number"}),
    ],
)
def test_learns_a_trivial_task(algo, world):
    result = pilotage.train(ECHO, algo, settings=quick(algo, **world), steps=8000, workers=0)
    assert result["evaluation"]["mean_return"] > 3.5  # guessing gets 1.3


@pytest.mark.parametrize("algo", ["ppo", "a2c", "reinforce", "dqn"])
def test_save_and_load_change_nothing(algo, tmp_path):
    job = Job.resolve(ECHO, algo, settings={**quick(algo), "algo.normalise_observations": True})
    first = Training(job)
    first.step(0)
    first.save(tmp_path)
    second = Training(job.replace(seed=1), tmp_path)
    assert second.policy().model == first.policy().model
    assert second.tally == first.tally
    before, after = (
        t.trainer.algorithm.on_learners(lambda learner: learner.snapshot()) for t in (first, second)
    )
    assert before["adam"][0]["step"] > 0
    del before["seed"], after["seed"]
    torch.testing.assert_close(after, before, rtol=0, atol=0)
    second.step(0)
    assert second.policy().model != first.policy().model  # the loaded weights are still learned


@pytest.mark.parametrize("algo", ["ppo", "a2c", "reinforce", "dqn"])
def test_a_seed_fixes_the_policy(algo):
    def policy(seed):
        run = pilotage.train(ECHO, algo, settings=quick(algo), steps=2000, workers=0, seed=seed)
        return pilotage.Policy.load(run["policy"]).model

    assert policy(1) == policy(1) != policy(2)


def test_a_new_rate_survives_loading(tmp_path):
    job = Job.resolve(ECHO, "ppo", settings=quick("ppo"))
    old = Training(job)
    old.step(0)
    old.save(tmp_path)
    new = Training(job.replace(chosen={"algo.lr": 1e-12}), tmp_path)
    weights = new.trainer.algorithm.weights["net.0.weight"]
    assert new.step(0)["schedule/lr"] == 1e-12
    np.testing.assert_allclose(new.trainer.algorithm.weights["net.0.weight"], weights, atol=1e-8)


def test_advantages_worked_by_hand():
    # A time-out at the second step, its final observation, then an episode that terminates.
    rewards, values = np.array([1.0, 2, 0, 3]), np.array([10.0, 20, 40, 8, 99])
    terminated, ended = np.array([0, 0, 0, 1], bool), np.array([0, 1, 0, 1], bool)
    found = advantages(rewards, values, terminated, ended, 0.5, 0.5)
    assert found[[0, 1, 3]].tolist() == [1 + 10 - 10 + 0.25 * 2, 2 + 20 - 20, 3 - 8]


@given(
    st.lists(st.tuples(st.integers(1, 9), st.booleans()), min_size=1, max_size=5), st.integers(0)
)
def test_advantages_equal_rllibs(episodes, seed):
    from ray.rllib.utils.postprocessing.value_predictions import compute_value_targets

    # RLlib too keeps each episode's final observation as a row of its own, which it masks.
    rng, last = np.random.default_rng(seed), np.cumsum([n + 1 for n, _ in episodes]) - 2
    rewards, values = rng.normal(size=(2, last[-1] + 2))
    terminated, ended = np.zeros((2, len(values)), bool)
    ended[last], terminated[last] = True, [done for _, done in episodes]
    theirs = compute_value_targets(values, rewards, terminated, ended & ~terminated, 0.9, 0.8)
    ours = advantages(rewards[:-1], values, terminated[:-1], ended[:-1], 0.9, 0.8)
    np.testing.assert_allclose(ours, (theirs - values)[:-1], atol=1e-5)


@pytest.mark.parametrize(("continuous", "state_std"), [(False, False), (True, False), (True, True)])
def test_ppo_loss_and_gradient_equal_rllibs(continuous, state_std):
    from ray.rllib.algorithms.ppo import PPOConfig

    settings = {**quick("ppo", continuous=continuous), "algo.entropy": 0.03, "algo.lr": 0.1}
    settings["algo.state_std"] = state_std
    training = Training(Job.resolve(ECHO, "ppo", settings=settings))
    algorithm = training.trainer.algorithm
    ((arrays, _),) = algorithm._sample()
    training.step(0)  # so that the ratios are far from 1, and some are clipped
    ours = algorithm.on_learners(lambda learner: learner)
    batch = {key: torch.from_numpy(array) for key, array in arrays.items()}
    columns = {key: arrays[key] for key in ("actions", "log_p", "advantages", "targets")}
    rows = np.arange(len(arrays["log_p"]))
    gradient, curves = ours.surrogate.gradient(batch["observations"], columns, rows)
    assert curves()["policy/kl"] > 0.03

    model = ours.model
    config = PPOConfig().training(
        clip_param=0.2, entropy_coeff=0.03, vf_loss_coeff=0.5, vf_clip_param=1e9, use_kl_loss=False
    )
    spaces = {"default_policy": (model.observation_space, model.action_space)}
    config.environment(observation_space=model.observation_space, action_space=model.action_space)
    stock = config.learner_class(
        config=config, module_spec=config.get_multi_rl_module_spec(spaces=spaces)
    )
    stock.build()
    values = model.critic(model.inputs(batch["observations"]))[:, 0]
    stock.module["default_policy"].compute_values = lambda *_, **__: values
    inputs = model.outputs(batch["observations"])
    if continuous:
        log_std = (model.log_std + (inputs[:, 1:] if state_std else 0 * inputs)).clamp(-5, 2)
        inputs = torch.cat([inputs[:, :1], log_std], dim=1)
    theirs = stock.compute_loss_for_module(
        module_id="default_policy",
        config=config,
        fwd_out={"action_dist_inputs": inputs},
        batch={
            "actions": batch["actions"],
            "action_logp": batch["log_p"],
            "action_dist_inputs": inputs,
            "advantages": batch["advantages"],
            "value_targets": batch["targets"],
        },
    )
    seen = curves()
    loss = seen["loss/policy"] + 0.5 * seen["loss/value"] - 0.03 * seen["policy/entropy"]
    assert loss == pytest.approx(theirs.item(), rel=1e-4)
    expected = gradient_of(theirs, model)
    torch.testing.assert_close(gradient, expected, atol=1e-5, rtol=1e-3)


def test_the_runner_bootstraps_a_time_out_from_the_final_observation():
    settings = {**quick("ppo"), "algo.normalise_rewards": False, "algo.envs": 1}
    with closing(Training(Job.resolve(ECHO, "ppo", settings=settings)).trainer) as trainer:
        ((arrays, sums),) = trainer.algorithm._sample()
        module = trainer.algorithm.env_runner.module
        values = module.critic(module.inputs(torch.tensor(arrays["observations"])))[:, 0].detach()
    assert arrays["valid"].tolist()[:10] == 2 * [True, True, True, True, False]
    reward = arrays["actions"][3] == arrays["observations"][3].argmax()
    assert arrays["targets"][3] == pytest.approx(reward + 0.5 * values[4].item(), abs=1e-5)
    assert (sums["env_steps"], sums["episodes/count"], sums["episodes/length"]) == (13, 3, 12)


def test_n_step_returns_worked_by_hand():
    rewards = np.array([1, 2, 4, 0, 8, 16, 0, 32], np.float32)
    terminated, ended = np.arange(8) == 2, np.isin(np.arange(8), [2, 5])
    total, discount, ahead = n_step_returns(rewards, terminated, ended, 0.5, 2)
    real = [0, 1, 2, 4, 5, 7]
    assert total[real].tolist() == [2, 4, 4, 16, 16, 32]
    assert discount[real].tolist() == [0.25, 0, 0, 0.25, 0.5, 0.5]
    assert ahead[real].tolist() == [2, 2, 1, 2, 1, 1]


@given(st.integers(2, 30), st.lists(st.integers(2, 40), min_size=1, max_size=6))
def test_replay_pairs_each_row_with_its_successor(capacity, sizes):
    replay, count = Replay(capacity), 0
    for size in sizes:
        ahead = (np.arange(size) < size - 1).astype(int)
        replay.add({"observations": count + np.arange(size), "ahead": ahead})
        count += size
    copy = Replay(capacity)
    copy.add(replay.oldest_first())
    for memory in (replay, copy):
        rows = memory.take(memory.draw(np.random.default_rng(0), 50))
        assert (rows["following"] == rows["observations"] + 1).all()
        assert rows["observations"].min() >= count - capacity


def test_episode_returns_span_fragments():
    log, valid = EpisodeLog(2), np.ones((2, 2), bool)
    first = log.close(np.array([[1.0, 10], [2, 20]]), np.array([[0, 1], [0, 0]], bool), valid)
    second = log.close(np.array([[4.0, 40], [8, 80]]), np.array([[1, 0], [0, 1]], bool), valid)
    assert summarise([first])["episodes/return"] == 10
    assert summarise([second])["episodes/return"] == (7 + 140) / 2


def test_moments_match_numpy():
    values, moments = np.random.default_rng(0).normal(1000, 3, (60, 2)), Moments((2,))
    for part in torch.tensor(values).split(25):
        moments.absorb(len(part), part.mean(0), part.square().mean(0))
    np.testing.assert_allclose(moments.mean, values.mean(0), rtol=1e-6)
    np.testing.assert_allclose(moments.variance, values.var(0), rtol=1e-3)


@pytest.mark.slow
@pytest.mark.parametrize("odd", ["world.most=.inf", "algo.rllib.normalize_actions=false"])
def test_rllibs_own_save_the_policy_that_they_trained_in_any_box(odd, command):
    tuned = ["gamma=0.5", "lr=0.003", "train_batch_size_per_learner=100"]
    sets = [f"--set={odd}", *(f"--set=algo.rllib.{pair}" for pair in tuned)]
    options = "--algo", "appo", "--steps", 8000, "--workers", 0
    run = command("train", "toy_worlds:Dials-v0", *options, *sets)
    assert run["evaluation"]["mean_return"] > -4.5  # -16 at first


@pytest.mark.slow
@pytest.mark.parametrize(
    ("algo", "continuous"), [("sac", True), ("appo", False), ("impala", False)]
)
def test_rllibs_own_learn_and_resume(algo, continuous, command):
    tuned = ["gamma=0.5", "lr=0.003", "train_batch_size_per_learner=100"]
    if algo == "sac":
        tuned = ["gamma=0.5", "actor_lr=0.003", "critic_lr=0.003", "initial_alpha=0.05"]
        tuned += ["num_steps_sampled_before_learning_starts=100", "train_batch_size_per_learner=32"]
    sets = [f"--set=algo.rllib.{pair}" for pair in tuned] + [f"--set=world.continuous={continuous}"]
    steps = 700 if algo == "sac" else 8000
    first = command("train", ECHO, "--algo", algo, "--steps", steps, "--workers", 0, *sets)
    assert first["evaluation"]["mean_return"] > 3.2
    more = command("resume", first["run"], "--steps", 1)
    assert 0 < more["env_steps"] - first["env_steps"] < first["env_steps"]
    from pilotage.runs.board import read_curves

    assert read_curves(first["run"])["validation/mean_return"][-1][1] > 3.2


@pytest.mark.parametrize("low", [False, True])
@pytest.mark.parametrize("activation", ["tanh", "relu"])
@pytest.mark.parametrize(("algo", "critic"), [("dqn", None), ("ppo", [8, 5]), ("ppo", [6])])
def test_gradients_by_hand_are_autograds(algo, critic, activation, low):
    settings = {"algo.activation": activation, "algo.hidden": [8, 5]}
    settings |= {"algo.value_hidden": critic} if critic else {}
    model = Training(Job.resolve(ECHO, algo, settings=settings)).trainer.algorithm.env_runner.module
    networks, parts = [model.net, model.critic] if critic else [model.net], learned_parts(model)
    ways, random = [way(networks, parts) for way in (ByHand, ByAutograd)], torch.manual_seed(0)
    for rows in (400, 399, 400):  # room is kept from pass to pass, while the weights change
        for part in parts:
            part.data.normal_(std=0.5, generator=random)
        x, found = torch.randn(rows, 3, generator=random), []
        for way in ways:
            with torch.autocast("cpu", torch.bfloat16, enabled=low):
                outputs = way.forward(x)
            slopes = [np.cos(np.arange(y.size, dtype="f") / 900).reshape(y.shape) for y in outputs]
            gradients = way.gradient(slopes).split([part.numel() for part in parts])
            found.append([*map(torch.from_numpy, outputs), *gradients])
        for ours, theirs in zip(*found, strict=True):
            assert (ours - theirs).norm() <= (0.02 if low else 1e-5) * theirs.norm() + 1e-6


def test_tanh_is_right_to_a_few_bits_and_keeps_nan():
    x = np.float32(
        [[*np.geomspace(1e-30, 1e30, 999), *np.linspace(0, 10, 100_001), np.inf, np.nan]]
    )
    found = np.vstack([x, -x])
    rowwise.activate(True, found, np.zeros(x.size, np.float32))
    np.testing.assert_allclose(found, np.tanh(np.vstack([x, -x]).astype(float)), rtol=5e-7)


@pytest.mark.parametrize("helped", [False, True])
def test_dqn_descends_the_huber_loss_towards_double_q_targets(helped, monkeypatch):
    monkeypatch.setattr(DQNLearner, "_gains_by_a_thread", lambda _: helped)
    job = Job.resolve(ECHO, "dqn", settings=quick("dqn"))
    learner = Training(job).trainer.algorithm.on_learners(lambda learner: learner)
    model, random, given = learner.model, torch.manual_seed(0), []
    learner.updates = 1  # so that no copy to the target network is due
    for part in model.net.parameters():
        part.data.normal_(std=0.2, generator=random)
    for part in model.target.parameters():
        part.normal_(std=0.2, generator=random)
    now, then = torch.randn(2, 40, 3, generator=random)
    returns, discounts = 3 * torch.rand(2, 40, generator=random) - 1
    actions, each = torch.randint(3, (40,), generator=random), torch.arange(40)
    targets = returns + discounts * model.target(then)[each, model.net(then).argmax(dim=1)]
    loss = torch.nn.functional.huber_loss(model.net(now)[each, actions], targets.detach())
    rows = {"observations": now, "following": then, "actions": actions}
    rows |= {"returns": returns, "discounts": discounts}
    learner.descend = given.append
    lot = learner._next_lot({key: column.numpy() for key, column in rows.items()})
    if helped:
        assert lot is None
        lot = learner._next_lot({key: column.numpy()[:1] for key, column in rows.items()})
    curves = learner._learn_from(*lot, 40)
    assert curves["loss/q"] == pytest.approx(loss.item(), rel=1e-5)
    torch.testing.assert_close(given, [gradient_of(loss, model)])


def test_dqns_worker_finds_the_learners_targets_and_each_lot_is_learned_once(monkeypatch):
    monkeypatch.setattr(DQNLearner, "_gains_by_the_worker", lambda _: True)
    monkeypatch.setattr(Share, "rows", lambda *_: 0)
    job = Job.resolve(ECHO, "dqn", settings=quick("dqn") | {"algo.target_every": 1000})
    algorithm = Training(job).trainer.algorithm
    learner = algorithm.on_learners(lambda learner: learner)
    for part in (*learner.model.net.parameters(), *learner.model.target.parameters()):
        part.data.normal_(std=0.2)
    while (errand := algorithm.errand()) is None:
        algorithm.weights = algorithm._learn([algorithm._sample()[0][0]])[1]
    assert algorithm.errand() is None
    part = algorithm.env_runner.sample(Order(algorithm.weights, None, 0, errand))[0]
    rows = {**errand.rest, "observations": errand.observations, "actions": errand.actions}
    np.testing.assert_allclose(part["lot"][2], learner._next_lot(rows)[2], rtol=1e-5)
    assert "loss/q" in algorithm._learn([part])[0]
    assert learner.snapshot()["adam"][0]["step"] == len(part["lot"][2]) / job.algo.minibatch


def test_dqn_learns_the_same_whatever_share_of_the_targets_its_worker_finds(monkeypatch):
    monkeypatch.setattr(DQNLearner, "_gains_by_the_worker", lambda _: True)

    def learned(rows):
        monkeypatch.setattr(Share, "rows", lambda *_: rows)
        settings = {"algo.warmup": 0, "algo.normalise_observations": True}
        algorithm = Training(Job.resolve("CartPole-v1", "dqn", settings=settings)).trainer.algorithm
        for _ in range(9):
            order = Order(algorithm.weights, None, 0, algorithm.errand())
            curves, algorithm.weights = algorithm._learn([algorithm.env_runner.sample(order)[0]])
        assert "loss/q" in curves
        return algorithm.weights

    np.testing.assert_equal([learned(AT_ONCE), learned(4 * AT_ONCE)], [learned(0)] * 2)


def test_the_targets_go_to_whichever_process_waits_the_longer():
    share = Share()
    rising = [share.rows(2500, 0.002, 0.001) for _ in range(50)]
    assert rising == sorted(rising) and set(rising) == {0, AT_ONCE, 2 * AT_ONCE, 2500}
    assert [share.rows(2500, 0.001, 0.002) for _ in range(40)][-1] == 0


def test_dqn_with_a_second_thread_learns_and_a_seed_fixes_it(monkeypatch):
    monkeypatch.setattr(DQNLearner, "_gains_by_a_thread", lambda _: True)
    runs = [pilotage.train(ECHO, "dqn", settings=quick("dqn"), steps=6000, workers=0) for _ in "ab"]
    assert runs[0]["evaluation"]["mean_return"] > 3.5
    assert len({pilotage.Policy.load(run["policy"]).model for run in runs}) == 1


def test_a_batch_in_pieces_gives_the_same_step(monkeypatch):
    def weights_after_a_step(rows_at_once):
        monkeypatch.setattr("pilotage.algorithms.surrogate._ROWS_AT_ONCE", rows_at_once)
        training = Training(Job.resolve(ECHO, "a2c", settings=quick("a2c", continuous=True)))
        before = training.trainer.algorithm.weights["critic.0.weight"]
        training.step(0)
        return training.trainer.algorithm.weights["critic.0.weight"] - before

    whole = weights_after_a_step(4096)
    assert abs(whole).max() > 0.01
    np.testing.assert_allclose(weights_after_a_step(30), whole, atol=1e-5)


def test_a_deviation_that_depends_on_the_state_is_bounded_and_learns():
    settings = {**quick("ppo", continuous=True), "algo.state_std": True}
    model = Training(
        Job.resolve(ECHO, "ppo", settings=settings)
    ).trainer.algorithm.env_runner.module
    outputs = torch.tensor([[0.5, 9.0], [0.5, -9.0], [0.5, 0.0]])
    normal = torch.distributions.Normal(0.5, torch.tensor([2.0, -5.0, np.log(0.6)]).exp().float())
    actions = torch.tensor([0.1, 0.49, 0.7])
    found = distribution_of(model.heads(outputs.numpy()), actions[:, None].numpy())
    np.testing.assert_allclose(found.log_p, normal.log_prob(actions), atol=1e-4)
    np.testing.assert_allclose(found.entropies(), normal.entropy(), atol=1e-5)
    result = pilotage.train(ECHO, "ppo", settings=settings, steps=8000, workers=0)
    assert result["evaluation"]["mean_return"] > 3.5


@pytest.mark.parametrize("steps_kept", [0, 32])
@pytest.mark.parametrize("algo", ["a2c", "reinforce"])
def test_workers_gradients_make_the_learners_step(algo, steps_kept, monkeypatch):
    monkeypatch.setattr(on_policy, "_MOST_STEPS_KEPT", steps_kept)

    def weights_after_a_step(on_workers):
        monkeypatch.setattr(on_policy, "_workers_take_gradients", lambda job: on_workers)
        settings = {**quick(algo, continuous=True), "algo.normalise_advantages": not halves}
        algorithm = Training(Job.resolve(ECHO, algo, settings=settings)).trainer.algorithm
        parts = [algorithm._sample()[0][0] for _ in range(1 + halves)]
        assert ("gradient" in parts[0]) == on_workers
        curves, weights = algorithm._learn(parts)
        adam = algorithm.on_learners(lambda learner: learner.snapshot()["adam"])
        return sorted(curves), weights, adam

    for halves in (False, True):  # noqa: B007
        ours, theirs = weights_after_a_step(True), weights_after_a_step(False)
        assert ours[0] == theirs[0]
        torch.testing.assert_close(ours[1:], theirs[1:], atol=1e-5, rtol=1e-4)


def test_a_worker_with_no_finished_episode_adds_nothing(monkeypatch):
    monkeypatch.setattr(on_policy, "_workers_take_gradients", lambda job: True)
    job = Job.resolve(ECHO, "reinforce", settings={**quick("reinforce"), "algo.horizon": 2})
    algorithm = Training(job).trainer.algorithm
    nothing, something = (algorithm._sample()[0][0] for _ in range(2))
    assert not nothing["gradient"].any()
    assert something["gradient"].any()
    assert "diverged" not in algorithm._learn([nothing, something])[0]


def test_rounded_observations_reach_a_learner_of_any_precision(monkeypatch):
    monkeypatch.setattr(on_policy, "is_low", lambda *_: True)  # as a worker on another machine
    settings = {**quick("ppo"), "algo.normalise_observations": False}
    algorithm = Training(Job.resolve(ECHO, "ppo", settings=settings)).trainer.algorithm
    assert algorithm._sample()[0][0]["observations"].itemsize == 2
    result = pilotage.train(ECHO, "ppo", settings=settings, steps=8000, workers=0)
    assert result["evaluation"]["mean_return"] > 3.5
