"""The product as it is installed outside the checkout."""

import json
import site
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
pytestmark = pytest.mark.slow


def run(*line, **options):
    done = subprocess.run([*map(str, line)], capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_it_trains_from_a_folder_with_its_own_envs(source, tmp_path):
    # The new environment borrows the dependencies, but not the checkout: that is in a .pth file.
    run(sys.executable, "-m", "venv", venv := tmp_path / "venv")
    (next(venv.glob("lib/*/site-packages")) / "lent.pth").write_text(site.getsitepackages()[0])
    pip = [venv / "bin" / "pip", "--quiet"]
    offline = ["--no-deps", "--no-index", "--no-build-isolation"]
    if source == "wheel":
        run(*pip, "wheel", *offline, "--wheel-dir", tmp_path, ROOT)
    package = next(tmp_path.glob("*.whl")) if source == "wheel" else f"git+{ROOT.as_uri()}"
    run(*pip, "install", *offline, "--ignore-installed", package)
    (folder := tmp_path / "mine" / "envs").mkdir(parents=True)
    (folder / "__init__.py").write_text("raise ImportError('the user has one too')")
    where = "import pilotage, pilotage_envs; print(pilotage.__file__, pilotage_envs.__file__)"
    assert run(venv / "bin" / "python", "-c", where, cwd=folder.parent).count(str(venv)) == 2
    train = ["train", "ship", "--steps", "3e5", "--set", "algo.lr=1e-3", "--json"]
    answer = json.loads(run(venv / "bin" / "pilotage", *train, cwd=folder.parent))
    assert answer["evaluation"]["saving_share"] > 0.1
    assert Path(run(venv / "bin" / "pilotage", "report", folder.parent / "runs").strip()).exists()
