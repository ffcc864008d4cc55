"""Learning on a GPU. All but the last test are skipped without one."""

import json
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest
import torch

import pilotage
from pilotage.job import Job
from pilotage.runs.placement import placed
from pilotage.runs.training import Training

needs_gpu = pytest.mark.skipif(not torch.cuda.is_available(), reason="there is no GPU")

ECHO = "toy_worlds:Echo-v0"
QUICK = {"algo.envs": 8, "algo.horizon": 16, "algo.lr": 0.005, "algo.gamma": 0.5}
OWN = {
    "ppo": {"algo.epochs": 2, "algo.minibatch": 64, "algo.precision": "auto"},
    "a2c": {"world.continuous": True},
    "dqn": {"algo.warmup": 100, "algo.epsilon.steps": 1000, "algo.replay_ratio": 4},
}


def train(command, algo, *options):
    pairs = [f"--set={key}={value}" for key, value in {**QUICK, **OWN[algo]}.items()]
    return command("train", ECHO, "--algo", algo, *pairs, "--out", "run", *options)


def updates(run):
    """How many gradient steps the run's last checkpoint has had. Reading it needs no GPU."""
    saved = torch.load(max(Path(run).glob("checkpoints/*/trainer/learner.pt")))["learner"]
    tensors = [*saved["model"].values(), *saved["adam"][0].values()]
    assert {tensor.device.type for tensor in tensors} == {"cpu"}
    return int(saved["adam"][0]["step"])


@needs_gpu
@pytest.mark.slow
@pytest.mark.parametrize(("workers", "learners"), [(0, 0), (2, 0), (1, 1)])
@pytest.mark.parametrize("algo", OWN)
def test_the_learner_is_on_the_gpu_and_learns(algo, workers, learners, tmp_path):
    job = Job.resolve(ECHO, algo, settings={**QUICK, **OWN[algo]}, learners=learners, gpus=1)
    with placed(job, workers, None) as place:
        training = Training(place.job)
        with closing(training.trainer):
            ask = training.trainer.algorithm.on_learners
            assert ask(lambda learner: {p.device.type for p in learner.model.parameters()}) == {
                "cuda"
            }
            while training.tally.env_steps < 24_000:
                training.step(training.tally.env_steps / 24_000)
            assert training.validate()[0]["mean_return"] > 3.5  # guessing gets 1.3

            training.save(tmp_path)
            saved = training.policy().model
            training.step(0)
            assert training.policy().model != saved
            training.load(tmp_path)
            assert training.policy().model == saved


@needs_gpu
@pytest.mark.slow
@pytest.mark.parametrize("algo", OWN)
def test_a_run_resumes_on_the_gpu_and_then_without_one(algo, command, monkeypatch):
    train(command, algo, "--gpus", 1, "--workers", 0, "--steps", 8000)
    counts = [updates("run")]
    command("resume", "run", "--steps", 1000)
    counts.append(updates("run"))
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    last = command("resume", "run", "--steps", 1000)
    assert counts[0] < counts[1] < updates("run")
    assert last["env_steps"] >= 10_000

    actions = pilotage.Policy.load(last["policy"]).act(np.eye(3)).ravel()
    assert actions == pytest.approx([11, 12, 13] if algo == "a2c" else [-1, 0, 1], abs=0.3)


def test_a_gpu_run_resumes_on_a_machine_with_none(monkeypatch):
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 0)
    first = pilotage.train(ECHO, "a2c", settings=QUICK, steps=1, workers=0, out="run")
    record = Path("run/run.json")
    record.write_text(json.dumps({**json.loads(record.read_text()), "gpus": 1}))
    assert pilotage.resume("run", steps=1)["env_steps"] > first["env_steps"]
