import json
import subprocess
import sys
from pathlib import Path

import pytest

from pilotage.runs.board import read_curves

SCRIPT = Path(__file__).parents[2] / "tune" / "ship_ppo.py"


@pytest.mark.slow
@pytest.mark.skipif(sys.platform != "linux", reason="taskset is Linux's")
def test_the_smoke_run_fits_one_cpu(tmp_path):
    line = ["taskset", "-c", "0", sys.executable, SCRIPT, "--smoke", "--json"]
    done = subprocess.run(line, capture_output=True, text=True, cwd=tmp_path, timeout=900)
    assert done.returncode == 0, done.stderr
    answer = json.loads(done.stdout)
    assert [trial["status"] for trial in answer["trials"]] == 8 * ["finished"]
    assert answer["trials"][0]["chosen"]["world.reward.progress"] == 1.2
    assert answer["evaluation"]["ten_journeys_finished"] == 10
    assert (tmp_path / answer["picture"]).exists()
    assert {"reward/weather", "curriculum/stage"} < set(read_curves(tmp_path / answer["run"]))
    assert "WARNING" not in done.stderr
