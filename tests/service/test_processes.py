"""Whole commands: signals, kills, two runs at once, and the network."""

import contextlib
import json
import os
import random
import re
import signal
import subprocess
import sys
import time
from pathlib import Path

import psutil
import pytest

from pilotage import Policy
from pilotage.runs.folder import RunFolder

pytestmark = pytest.mark.slow
ROOT = Path(__file__).parents[2]


@contextlib.contextmanager
def running(*arguments):
    line = [sys.executable, "-m", "pilotage", *map(str, arguments), "--json"]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen(line, start_new_session=True, **pipes) as process:
        try:
            yield process
        finally:
            process.kill()


def wait_for(condition, process=None, seconds=240):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline
        assert process is None or process.poll() is None, process.stderr.read()
        time.sleep(0.05)


def alive(processes):
    return [p for p in processes if p.is_running() and p.status() != psutil.STATUS_ZOMBIE]


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_stopping_leaves_a_policy_and_no_ray(number):
    with running("train", "CartPole-v1", "--steps", 1e6, "--workers", 1, "--out", "run") as process:
        wait_for(Path("run/policy.onnx").exists, process)
        children = psutil.Process(process.pid).children(recursive=True)
        assert "raylet" in [child.name() for child in children]
        # A terminal sends Ctrl-C to the whole group.
        (os.killpg if number == signal.SIGINT else os.kill)(process.pid, number)
        _, error = process.communicate(timeout=60)
    if number != signal.SIGKILL:
        assert process.returncode == 130
        assert error.strip().endswith("pilotage resume run")
    assert Policy.load("run").act([0, 0, 0, 0]) in (0, 1)
    # After a kill, two of Ray's agents take a minute to notice.
    wait_for(lambda: not alive(children), seconds=120 if number == signal.SIGKILL else 15)


def test_a_run_with_a_worker_resumes_from_another_folder(monkeypatch):
    Path("mine.py").write_text(
        "import gymnasium, toy_worlds\n"
        "class Mine(toy_worlds.Echo): pass\n"
        "gymnasium.register('Mine-v0', Mine, max_episode_steps=4)\n"
    )
    with running("train", "mine:Mine-v0", "--steps", 1, "--workers", 0, "--out", "run") as process:
        first = json.loads(process.communicate(timeout=120)[0])
    Path("elsewhere").mkdir()
    monkeypatch.chdir("elsewhere")
    with running("resume", "../run", "--steps", 1, "--workers", 1) as process:
        assert json.loads(process.communicate(timeout=120)[0])["env_steps"] > first["env_steps"]


@pytest.mark.parametrize(
    ("in_a_worker", "said"),
    [("sys.exit('out of licences')", "out of licences"), ("os._exit(1)", "No worker could start")],
)
def test_an_environment_that_ends_its_worker_ends_the_run(in_a_worker, said):
    Path("mine.py").write_text(
        "import os, sys, gymnasium, toy_worlds\n"
        "class Mine(toy_worlds.Echo):\n"
        "    def step(self, action):\n"
        f"        if 'default_worker' in sys.argv[0]: {in_a_worker}\n"
        "        return super().step(action)\n"
        "gymnasium.register('Mine-v0', Mine, max_episode_steps=4)\n"
    )
    with running("train", "mine:Mine-v0", "--workers", 1, "--out", "run") as process:
        error = process.communicate(timeout=240)[1]
    assert process.returncode == 1
    assert said in error.strip().splitlines()[-1]


def test_the_wait_for_workers_is_not_in_the_minutes(command):
    Path("mine.py").write_text(
        "import sys, time, gymnasium, toy_worlds\n"
        "time.sleep(20 * ('default_worker' in sys.argv[0]))\n"
        "gymnasium.register('Mine-v0', toy_worlds.Echo, max_episode_steps=4)\n"
    )
    run = command("train", "mine:Mine-v0", "--workers", 1, "--minutes", 0.01)["run"]
    assert RunFolder.open(run).tally().seconds < 20


def test_a_file_that_a_users_module_leaves_open_is_flushed(command):
    Path("mine.py").write_text(
        "import gymnasium\n"
        "from gymnasium.envs.classic_control import CartPoleEnv\n"
        "class Mine(CartPoleEnv): log = open('log', 'w')\n"
        "Mine.log.write('all of it')\n"
        "gymnasium.register('Mine-v0', Mine, max_episode_steps=4)\n"
    )
    command("train", "mine:Mine-v0", "--workers", 0, "--steps", 1)
    assert Path("log").read_text() == "all of it"


@pytest.mark.parametrize("options", [("--workers", 1), ("--workers", 2, "--algo", "a2c")])
def test_two_runs_at_once_give_the_same_policy(options):
    arguments = ("train", "CartPole-v1", "--steps", 20_000, "--seed", 3, *options)
    with running(*arguments) as one, running(*arguments) as two:
        answers = [json.loads(process.communicate(timeout=600)[0]) for process in (one, two)]
    assert answers[0]["run"] != answers[1]["run"]
    assert Policy.load(answers[0]["policy"]).model == Policy.load(answers[1]["policy"]).model


def test_a_run_killed_ten_times_ends_as_well(command):
    rng = random.Random(0)
    start = ("train", "CartPole-v1", "--algo", "a2c", "--steps", 400_000)
    for kill in range(10):
        events = len(list(Path("run").glob("events*")))
        with running(*(("resume", "run") if kill else (*start, "--out", "run"))) as process:
            wait_for(lambda n=events: len(list(Path("run").glob("events*"))) > n, process)
            if kill == 5:  # so that even on a slow machine some kills come after a checkpoint
                wait_for(lambda: RunFolder.open("run").checkpoints(), process)
            time.sleep(rng.uniform(0.2, 2))
            assert process.poll() is None
    assert RunFolder.open("run").tally().env_steps > 0
    broken, whole = command("resume", "run"), command(*start)
    assert broken["env_steps"] == pytest.approx(whole["env_steps"], rel=0.01)
    assert broken["evaluation"]["mean_return"] >= whole["evaluation"]["mean_return"] - 5 > 470


def test_the_guide_to_your_own_environment_runs():
    page = (ROOT / "docs" / "own-environment.md").read_text()
    for name, text in re.findall(r"`([\w.]+)`:\n\n```\w+\n(.*?)```", page, re.DOTALL):
        Path(name).write_text(text)
    lines = "".join(re.findall(r"```sh\n(.*?)```", page, re.DOTALL)).splitlines()
    assert {line.split()[1] for line in lines} >= {"train", "search", "evaluate", "report"}
    for line in lines:
        quick = re.sub(r"--minutes \S+", "--minutes 0.2", line).split()
        done = subprocess.run(
            [Path(sys.executable).with_name("pilotage"), *quick[1:]], capture_output=True
        )
        assert done.returncode == 0, done.stderr
    assert (
        json.loads(Path("runs/tuned/evaluation.json").read_text())["evaluation"]["success_rate"]
        > 0.9
    )


@pytest.mark.parametrize("seed", [10, 11, 12])
@pytest.mark.parametrize(
    ("world", "algo", "target"),
    [*(("CartPole-v1", algo, 475) for algo in ("ppo", "a2c", "dqn")), ("Pendulum-v1", "ppo", -250)],
)
def test_defaults_solve_the_classics(command, world, algo, target, seed):
    answer = command("train", world, "--algo", algo, "--seed", seed)
    print(world, algo, seed, answer["evaluation"]["mean_return"])
    assert answer["evaluation"]["mean_return"] >= target
