import argparse

import pytest

from pilotage.commands.service import add_run_options
from pilotage.comparison import Arm, Comparison
from pilotage.intervals import t_interval
from pilotage.study import run_search
from pilotage_envs.errors import InputError

ARMS = {"idle": Arm({"algo.lr": 1e-9}), "keen": Arm({"algo.lr": 0.02}, against="idle")}


def study(out, steps):
    parser = argparse.ArgumentParser()
    add_run_options(parser)
    arguments = parser.parse_args(["--out", str(out)], argparse.Namespace(smoke=False, seeds=2))
    settings = {"algo.envs": 8, "algo.horizon": 16, "algo.gamma": 0.5, "validation.times": 1}
    usual = {"algo": "a2c", "steps": steps, "settings": settings}
    return Comparison(arguments, "toy_worlds:Echo-v0", "echo", usual, {})


def test_arms_are_paired_by_seed_and_a_study_is_taken_up_again(tmp_path):
    first = study(tmp_path / "study", 6000)
    first.train(ARMS)
    idle, keen = ([run["evaluation"]["mean_return"] for run in first.runs[name]] for name in ARMS)
    rows = first.answer(["mean_return"]).data["rows"]
    assert rows[0]["gain"] is None
    assert rows[1]["gain"] > 1
    assert rows[1]["gain_interval"] == t_interval([keen[0] - idle[0], keen[1] - idle[1]])

    again = study(tmp_path / "study", 6000)
    again.train({"idle": ARMS["idle"]})
    assert again.runs["idle"] == first.runs["idle"]  # even its speed: it was not trained anew
    with pytest.raises(InputError, match="other options"):
        study(tmp_path / "study", 7000).train(ARMS)


@pytest.mark.parametrize(("written", "used"), [("preset: theirs", "theirs"), ("{}", "usual")])
def test_a_scripts_preset_gives_way_to_a_files(written, used, tmp_path, monkeypatch, capsys):
    (file := tmp_path / "settings.yaml").write_text(written)
    monkeypatch.setattr("sys.argv", ["script", "--config", str(file)])
    with pytest.raises(SystemExit):
        run_search(None, "toy_worlds:Echo-v0", {}, preset="usual")
    assert used in capsys.readouterr().err  # this world has neither, and says which it lacks
