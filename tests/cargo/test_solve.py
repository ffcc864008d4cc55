import json
import subprocess
import sys

import numpy as np
import onnx
import pytest
from PIL import Image

from pilotage.cargo.judge import draw, judge
from pilotage.cargo.solving import solve
from pilotage.export import policy_file
from pilotage.policy import Policy
from pilotage.recipe import Cases
from pilotage_envs.cargo.generator import generate
from pilotage_envs.cargo.maps import CargoMap
from pilotage_envs.cargo.optimum import (
    GaveUpError,
    UnsolvableError,
    _Search,
    any_plan,
    shortest_plan,
)
from pilotage_envs.cargo.plans import Move, is_valid
from pilotage_envs.cargo.settings import CargoSettings
from pilotage_envs.errors import InputError

MAP = "7 7 0 0 0\n0 0 r r 0\n0 0 r r 0\n0 0 0 0 30\n"


@pytest.fixture
def file(tmp_path):
    (tmp_path / "map.txt").write_text(MAP)
    return tmp_path / "map.txt"


@pytest.fixture
def idler(tmp_path):
    """A policy that always rests."""
    graph = onnx.parser.parse_graph("""
        idler (float[n, 7, h, w] observation) => (int64[n] action) {
            count = Shape<end = 1>(observation)
            action = ConstantOfShape<value = int64[1] {0}>(count)
        }""")
    (tmp_path / "idler.onnx").write_bytes(policy_file(graph, "cargo", CargoSettings()))
    return tmp_path / "idler.onnx"


def wins(lines):
    plan = [Move(int(cargo), direction) for cargo, direction in map(str.split, lines)]
    return is_valid(CargoMap.parse(MAP), plan)


@pytest.mark.parametrize("method", ["policy", "optimal"])
def test_prints_a_valid_plan_and_the_optimum(cli, file, method):
    status, out, err = cli("cargo", "solve", file, "--method", method)
    assert status == 0 and wins(out.splitlines())
    assert f"method: {method};" in err and "optimum: 5" in err
    answer = json.loads(cli("cargo", "solve", file, "--method", method, "--json")[1])
    assert answer == {"method": method, "moves": out.splitlines(), "optimal_moves": 5}


def test_the_exact_plan_stands_in_for_a_failed_policy(cli, file, idler):
    status, out, err = cli("cargo", "solve", file, "--policy", idler, "--json")
    answer = json.loads(out)
    assert status == 0 and answer["method"] == "optimal" and "the policy failed" in err
    assert wins(answer["moves"]) and len(answer["moves"]) == 5


def test_a_learned_plan_is_kept_when_the_exact_solver_gives_up():
    settings = CargoSettings(sides=(24, 24), cargos=(25, 25), cells=(3, 5), fill=(0.5, 0.5))
    [chart] = generate(settings, 1, seed=0)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("pilotage.cargo.solving.shortest_plan", lambda m, _: shortest_plan(m, 0))
        solution = solve(chart)
    assert (solution.method, solution.optimal_moves) == ("policy", None)
    assert is_valid(chart, solution.moves)


def test_the_best_plan_so_far_is_given_when_both_fail(idler, monkeypatch):
    def out_of_time_once_there_is_a_plan(search, best):
        if best is not None:
            raise search._gave_up(best)

    monkeypatch.setattr(_Search, "_check_clock", out_of_time_once_there_is_a_plan)
    settings = CargoSettings(sides=(24, 24), cargos=(25, 25), cells=(3, 5), fill=(0.6, 0.7))
    [chart] = generate(settings, 1, seed=0)
    solution = solve(chart, policy=idler)
    assert (solution.method, solution.optimal_moves) == ("unproved", None)
    assert is_valid(chart, solution.moves)
    with pytest.raises(GaveUpError):
        solve(chart, "optimal")


def test_a_plan_is_still_found_when_the_solver_had_none(idler, monkeypatch):
    [chart] = generate(CargoSettings(sides=(16, 16), cargos=(9, 9), fill=(0.7, 0.8)), 1, seed=0)
    with pytest.raises(GaveUpError) as caught:
        shortest_plan(chart, 0)
    assert caught.value.plan is None
    monkeypatch.setattr("pilotage.cargo.solving.shortest_plan", lambda m, _: shortest_plan(m, 0))
    solution = solve(chart, policy=idler)
    assert solution.method == "unproved"
    assert is_valid(chart, solution.moves)


@pytest.mark.parametrize(("side", "room"), [(1, 30), (3, 21)])
def test_many_pallets_are_packed_with_no_search(side, room):
    grid = np.zeros((70, 70), np.int32)
    grid[-room:, 20 : 20 + room] = -1
    grid[: 7 * side, : 7 * side] = np.kron(np.arange(1, 50).reshape(7, 7), np.ones((side, side)))
    chart = CargoMap(grid)
    assert is_valid(chart, plan := any_plan(chart, 0))
    assert len(plan) <= 1.01 * len(shortest_plan(chart))


def test_the_looser_search_also_proves_that_there_is_no_plan():
    with pytest.raises(UnsolvableError):
        any_plan(CargoMap.parse("1 1 0 2 2\n0 0 0 0 0\nr r r 0 r"), 5)


def test_a_plan_does_not_replace_its_map(file):
    with pytest.raises(InputError, match="the map itself"):
        solve(file).save(file)
    assert file.read_text() == MAP


def test_writes_the_plan_and_an_animation(cli, file, tmp_path):
    plan, animation = tmp_path / "out" / "plan.txt", tmp_path / "plan.GIF"
    _, out, _ = cli("cargo", "solve", file, "-o", plan, "-o", animation)
    assert plan.read_text() == out
    with Image.open(animation) as frames:
        assert frames.n_frames == len(out.splitlines()) + 1


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["-o", "plan.mp4"], "Use .txt, .gif"),
        (["-o", "map.txt"], "is the map itself"),
        (["--time-limit", "nan"], "time limit must be above 0"),
        (["--policy", "missing.onnx"], "no such policy"),
        (["--policy", "any.onnx", "--method", "optimal"], "uses no policy"),
    ],
)
def test_bad_options_are_refused_and_lose_nothing(cli, file, monkeypatch, options, cause):
    monkeypatch.chdir(file.parent)
    status, out, err = cli("cargo", "solve", file, *options)
    assert (status, out) == (2, "") and cause in err and err.count("\n") == 1
    assert list(file.parent.iterdir()) == [file] and file.read_text() == MAP


def test_a_map_with_no_solution_has_no_answer(cli, file):
    file.write_text("1 1 r r 2\n0 0 r r 2")
    status, out, err = cli("cargo", "solve", file)
    assert (status, out) == (1, "") and "map.txt has no solution" in err


def test_answering_imports_neither_ray_nor_torch(file):
    code = (
        "import sys, pilotage.cli; status = pilotage.cli.main(sys.argv[1:]);"
        "sys.exit(status or 'ray' in sys.modules or 'torch' in sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code, "cargo", "solve", file], check=True)


def test_the_bundled_policy_solves_the_eleven_maps(shared_data):
    files = sorted((shared_data / "cargo").glob("map_*.txt"))
    assert [solve(file).method for file in files] == ["policy"] * 11


@pytest.mark.parametrize(("sides", "count", "least"), [((5, 20), 200, 0.95), ((30, 40), 30, 0.9)])
def test_the_bundled_policy_solves_unseen_maps(sides, count, least):
    figures = judge(Policy.bundled("cargo"), CargoSettings(sides=sides), Cases("test", count, 1))
    assert figures["success_rate"] >= least and 1 <= figures["moves_ratio"] <= 1.15
    assert 0.8 < figures["references"]["greedy"]["success_rate"] <= figures["success_rate"]


def test_the_judge_gives_a_failing_policy_no_help(idler):
    policy = Policy.load(idler)
    figures = judge(policy, CargoSettings(), Cases("validation", 20))
    assert (figures["success_rate"], figures["efficiency"], figures["moves_ratio"]) == (0, 0, None)
    titles = [axes.get_title() for axes in draw(policy, CargoSettings()).axes]
    assert sum(title.startswith("failed") for title in titles) == 10
