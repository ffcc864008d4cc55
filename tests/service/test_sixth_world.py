"""A new world gets the five verbs with no change to Pilotage."""

import json
from pathlib import Path

import pytest

WORLD = "sixth_world:RECIPE"


@pytest.fixture
def answer(cli):
    def run(line):
        status, out, error = cli(*line.split(), "--json")
        assert status == 0, error
        return json.loads(out)

    return run


def test_it_trains_resumes_and_is_judged_and_reported(answer):
    first = answer(f"train {WORLD} --preset strong --workers 0 --out runs/a")
    more = answer("resume runs/a --steps 4000")
    assert more["env_steps"] >= first["env_steps"] + 4000
    assert Path(more["picture"]).read_bytes().startswith(b"\x89PNG")
    figures = answer(f"evaluate {WORLD} --policy runs/a")  # the policy brings its own thrust
    assert figures == more["evaluation"]
    assert figures["offset"] < 0.2 * figures["references"]["adrift"]["offset"]
    report = answer("report runs")
    assert report["groups"][0]["offset"]["mean"] == figures["offset"]
    assert "adrift" in Path(report["report"]).read_text(encoding="utf-8")


@pytest.mark.slow
def test_its_own_space_is_searched_for_the_least_score(answer):
    options = "--set search.trials=3 --set search.scheduler=none --steps 30000 --workers 0"
    found = answer(f"search {WORLD} {options}")
    assert len({trial["chosen"]["world.effort"] for trial in found["trials"]}) == 3
    assert found["winner"] == min(found["trials"], key=lambda trial: trial["score"])["number"]
