import shutil
from pathlib import Path

import pytest

STORED = Path(__file__).with_name("stored") / "format_1"


@pytest.mark.parametrize("content", ["half", "", '{"format": 1}'])
@pytest.mark.parametrize("name", ["run.json", "evaluation.json", "tally.json", "learner.pt"])
def test_a_damaged_file_of_a_run_is_named(cli, name, content):
    (file,) = shutil.copytree(STORED, Path("run")).rglob(name)
    whole = file.read_bytes()
    file.write_bytes(whole[: len(whole) // 2] if content == "half" else content.encode())
    status, _, error = cli("resume", "run", "--steps", 100, "--workers", 0)
    assert status == 2
    assert f"{name} is damaged" in error
