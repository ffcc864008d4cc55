import json
import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("seeded")

ROOT = Path(__file__).parents[1]


@pytest.fixture(scope="session")
def shared_data():
    """Public sample files that are kept beside the checkout, not in it."""
    folder = ROOT.parent / "shared" / "data"
    if not folder.is_dir():
        pytest.skip("the public sample files are not beside this checkout")
    return folder


@pytest.fixture
def cli(capsys):
    """Run `pilotage ARGS` in this process. Returns the status, the output and the errors."""
    from pilotage.cli import main

    def run(*arguments):
        try:
            status = main([str(argument) for argument in arguments])
        except SystemExit as stop:
            status = stop.code
        return status, *capsys.readouterr()

    return run


@pytest.fixture(scope="session")
def command():
    """Run `pilotage ARGS --json` in a new process, expect success and return the answer."""

    def run(*arguments, cwd=None, timeout=900):
        line = [sys.executable, "-m", "pilotage", *map(str, arguments), "--json"]
        done = subprocess.run(line, capture_output=True, text=True, cwd=cwd, timeout=timeout)
        assert done.returncode == 0, done.stderr
        return json.loads(done.stdout)

    return run
