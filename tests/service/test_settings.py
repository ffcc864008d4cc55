from pathlib import Path

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

import pilotage
from pilotage.config import read_pairs
from pilotage.job import Job
from pilotage.runs.space import resolve_space
from pilotage_envs.errors import InputError
from pilotage_envs.yaml_files import read_mapping

ECHO = "toy_worlds:Echo-v0"


def test_scientific_notation_is_a_number():
    values = read_pairs(["algo.replay_size=1e6", "algo.lr=3e-4", "algo.hidden=[8, 8]"])
    algo = Job.resolve("CartPole-v1", "dqn", settings=values).algo
    assert (algo.replay_size, algo.lr, algo.hidden) == (1_000_000, 0.0003, (8, 8))


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_files_as_windows_saves_them(encoding):
    Path("a.yaml").write_bytes("# été\r\n\r\nalgo:\r\n  lr: 1E-3\r\n".encode(encoding))
    assert read_mapping("a.yaml") == {"algo": {"lr": 0.001}}


def test_a_leading_zero_is_not_octal():
    assert read_pairs(["world.speed_kn=012"]) == {"world.speed_kn": 12}


def test_a_heading_with_nothing_under_it_keeps_the_tuned_settings():
    Path("a.yaml").write_text("world:\n  # side_cap: 12\n")
    assert Job.resolve("cargo", settings=read_mapping("a.yaml")).world.side_cap == 10


def test_yes_is_no_number():
    Path("a.yaml").write_text("world:\n  speed_kn: yes\n")
    with pytest.raises(InputError, match="speed_kn: Input should be a number"):
        Job.resolve("ship", settings=read_mapping("a.yaml"))


def test_an_empty_search_heading_is_no_setting():
    Path("a.yaml").write_text("search:\n  # trials: 4\n")
    answer = pilotage.train("toy_worlds:LADDER", config="a.yaml", steps=1, workers=0)
    assert answer["env_steps"] > 0


_WORDS = "algo world lr hidden algo.lr reward sides 1 1e999 0x1 1:3 .nan ~ x 2026-13-01 << = é"
_MARKS = "[ ] { } , ? - ' & * # | !!int !!bool !!map !!set !!timestamp !!binary !!float"
_VALUES = st.lists(st.sampled_from([*_WORDS.split(), *_MARKS.split(), ": ", "\n"]), max_size=4)
_KEYS = st.sampled_from(["world", "world.sides", "world.map", "algo.lr", "algo.epsilon", "a.", "1"])


@settings(max_examples=300, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.dictionaries(_KEYS, _VALUES.map(" ".join), max_size=2))
def test_any_settings_are_taken_or_refused_in_a_line(lines):
    Path("a.yaml").write_text("".join(f"{k}: {v}\n" for k, v in lines.items()), "utf-8")
    for read in (lambda: read_mapping("a.yaml"), lambda: read_pairs(map("=".join, lines.items()))):
        try:
            assert Job.resolve("cargo", settings=read()).algo.lr > 0
        except InputError as error:
            assert "\n" not in str(error)


def test_later_layers_win():
    job = Job.resolve("ship", settings={"algo": {"lr": 0.5}, "world.land": "land.shp"})
    assert (job.algo.lr, job.algo.envs) == (0.5, 1024)
    assert job.values["world.land"] == str(Path.cwd() / "land.shp")


def test_chosen_rewards_never_reach_the_judge():
    chosen = {"world.reward.goal": 9.0, "world.lookout.ring_points": 3}
    job = Job.resolve("ship").replace(chosen=chosen)
    assert (job.world.reward.goal, job.judged_world.reward.goal) == (9, 1)
    assert job.judged_world.lookout.ring_points == 3


def test_whole_number_settings_are_searched_as_such():
    space = resolve_space(Job.resolve("CartPole-v1", "dqn"), None)
    assert type(space["algo.epsilon.steps"].domain().sample()) is int
    assert space["algo.epsilon.end"].nearest(0.9) == 0.2


@pytest.mark.parametrize(
    ("arguments", "file", "said"),
    [
        ("train shp", None, "Did you mean ship?"),
        ("train CartPole-v1 --algo pop", None, "Did you mean ppo?"),
        ("train CartPole-v1 --set algo.gama=0.9", None, "Did you mean algo.gamma?"),
        ("train CartPole-v1 --set lr=0.1", None, "Did you mean algo.lr?"),
        ("train ship --set world.reward.colision=1", None, "world.reward.collision?"),
        ("train ship --set world.closed=sues", None, "Did you mean suez?"),
        ("train ship --set world.land=none.shp", None, "none.shp: no such land file"),
        ("train ship --preset fast", None, "Unknown preset"),
        ("train ship --algo dqn", None, "needs Discrete actions"),
        ("train CartPole-v1 --set algo.lr=fast", None, "algo.lr: Input should be a valid number"),
        ("train CartPole-v1 --set algo.lr=.nan", None, "finite"),
        ("train CartPole-v1 --set algo.lr", None, "KEY=VALUE"),
        ("train CartPole-v1 --set world.colour=red", None, "colour"),
        ("train CartPole-v1 --set algo.envs=1e6 --set algo.horizon=1e5", None, "memory"),
        ("train CartPole-v1 --set curriculum.start=1", None, "last stage"),
        ("train ship --algo appo --set curriculum.start=0", None, "follows no curriculum"),
        ("train CartPole-v1 --algo sac --set algo.rllib.gama=1", None, "algo.rllib.gamma?"),
        ("train CartPole-v1 --steps 0", None, "above zero"),
        ("train CartPole-v1 --steps 5 --minutes 1", None, "not allowed"),
        ("train CartPole-v1 --seed -1", None, "negative"),
        ("train CartPole-v1 --workers 9999", None, "needs 9999 CPUs"),
        ("train CartPole-v1 --gpus 999", None, "needs 999 GPUs"),
        ("train nowhere:Env-v0", None, "Cannot import nowhere"),
        (f"train {ECHO} --set world.sees=dict", None, "FlattenObservation"),
        ("train CartPole-v1 --config none.yaml", None, "none.yaml: No such file"),
        ("train CartPole-v1 --config a.yaml", "algo:\n\tlr: 1", "a.yaml, line 2"),
        ("train CartPole-v1 --config a.yaml", "algo.lr: 1\nalgo.lr: 2", "set twice"),
        ("train CartPole-v1 --config a.yaml", "algo.lr: 1\nalgo: {lr: 2}", "algo.lr is set twice"),
        ("train CartPole-v1 --config a.yaml", "algo.hidden: 64", "square brackets"),
        ("search CartPole-v1 --config a.yaml", "search: asha", "search must be a group"),
        ("search CartPole-v1 --config a.yaml", "space: {validation.times: [1]}", "judged alike"),
        ("train CartPole-v1 --config a.yaml", "algo.lr=1", "key: value"),
        ("train CartPole-v1 --config a.yaml", "a: &x [1]\nb: *x", "aliases"),
        ("train CartPole-v1 --config a.yaml", "a: !!bool maybe", "'maybe' is not a valid bool"),
        ("train CartPole-v1 --config a.yaml", "world." + "a." * 400 + "b: 1", "over 32 deep"),
        ("train CartPole-v1 --config /dev/zero", None, "64 KiB"),
        ("train ./dock.py:Dock-v0", None, "not its path"),
        ("search CartPole-v1 --config a.yaml", "space: {algo.lr: {log: [0, 1]}}", "above zero"),
        ("search CartPole-v1 --config a.yaml", "space: {algo.gamma: {uniform: [0, 2]}}", "gamma"),
        ("search CartPole-v1 --config a.yaml", "space: {algo.lrr: [1, 2]}", "algo.lr?"),
        ("search CartPole-v1 --config a.yaml", "space: {algo.lr: 3}", "needs a range"),
        ("search CartPole-v1 --set search.trails=3", None, "search.trials?"),
        ("resume .", None, "no run.json"),
        ("evaluate CartPole-v1", None, "No policy is bundled"),
        ("evaluate ship --episodes 0", None, "--episodes"),
    ],
)
def test_mistakes_get_a_line_and_leave_nothing(cli, arguments, file, said):
    if file:
        Path("a.yaml").write_text(file)
    status, out, error = cli(*arguments.split())
    lines = [line for line in error.splitlines() if line != "starting"]
    assert (status, out, len(lines)) == (2, "", 1)
    assert said in lines[0]
    assert not Path("runs").exists()
