"""The product as it is installed outside the checkout."""

import json
import os
import re
import site
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
pytestmark = pytest.mark.slow

# In order, with the files that each leaves.
COMMANDS = {
    "train ship --steps 3e5 --set algo.lr=1e-3 --workers 0 --out a": "a/policy.png",
    "resume a --steps 3e4": "a/policy.onnx",
    "search ascent --algo bandit --steps 1e5 --set search.trials=2 --out b": "b/trials.json",
    "evaluate ship --policy a --episodes 5": "",
    "report a b": "report.html",
    "ship route --from Lisbon --to Miami --simulate -o s.gpx -o s.png": "s.gpx s.png",
    "ship steer --at 40,-30 --to Miami --simulate": "",
    "terrain route -o t.geojson -o t.png": "t.geojson t.png",
    "cargo solve map.txt -o c.gif": "c.gif",
    "ascent optimize --body Mun --method policy --flights 200 -o l.ks -o l.png": "l.ks l.png",
    "lander play --episodes 1 -o l.gif": "l.gif",
}


def run(*line, **options):
    done = subprocess.run([*map(str, line)], capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def install(source, folder):
    """A new environment that borrows the dependencies, but not the checkout, which is a .pth."""
    run(sys.executable, "-m", "venv", venv := folder / "venv")
    (next(venv.glob("lib/*/site-packages")) / "lent.pth").write_text(site.getsitepackages()[0])
    pip = [venv / "bin" / "pip", "--quiet"]
    offline = ["--no-deps", "--no-index", "--no-build-isolation"]
    if source == "wheel":
        run(*pip, "wheel", *offline, "--wheel-dir", folder, ROOT)
    package = next(folder.glob("*.whl")) if source == "wheel" else f"git+{ROOT.as_uri()}"
    run(*pip, "install", *offline, "--ignore-installed", package)
    where = "import pilotage, pilotage_envs; print(pilotage.__file__, pilotage_envs.__file__)"
    assert run(venv / "bin" / "python", "-c", where, cwd=folder).count(str(venv)) == 2
    return venv


def read_only(folder):
    """The start of a command line that cannot write there. Root ignores permissions, not mounts."""
    if os.geteuid():
        run("chmod", "-R", "a-w", folder)
        return []
    line = ["unshare", "--mount", "sh", "-c", 'mount --bind -o ro "$0" "$0" && exec "$@"', folder]
    if subprocess.run([*line, "true"], capture_output=True).returncode:
        pytest.skip("root cannot make a mount namespace here")
    return line


def commands(program, *words):
    """All those that `--help` lists."""
    names = re.findall(r"^    (\w+) ", run(program, *words, "--help"), re.MULTILINE)
    return [found for name in names for found in commands(program, *words, name)] or [words]


def test_a_read_only_wheel_runs_every_command_from_an_empty_folder(tmp_path, monkeypatch):
    venv = install("wheel", tmp_path)
    program, guard = venv / "bin" / "pilotage", read_only(venv)
    assert subprocess.run([*guard, "touch", venv / "lib" / "x"], capture_output=True).returncode
    listed = [" ".join(words) for words in commands(program)]
    assert len(listed) == len(COMMANDS), listed
    assert all(any(line.startswith(name) for line in COMMANDS) for name in listed), listed
    (folder := tmp_path / "empty").mkdir()
    monkeypatch.chdir(folder)
    monkeypatch.setenv("PILOTAGE_CACHE", str(tmp_path / "cache"))
    Path("map.txt").write_text("1 0 r\n")
    answers = {}
    for line, files in COMMANDS.items():
        answers[line.split()[0]] = json.loads(run(*guard, program, *line.split(), "--json"))
        assert all(Path(file).stat().st_size for file in files.split())
    assert answers["train"]["evaluation"]["saving_share"] > 0.1
    assert answers["cargo"]["moves"] == ["1 R", "1 R"]
    assert {answers[world]["method"] for world in ("cargo", "ascent")} == {"policy"}


def test_an_install_from_git_trains_beside_the_users_own_envs(tmp_path):
    program = install("git", tmp_path) / "bin" / "pilotage"
    (folder := tmp_path / "mine" / "envs").mkdir(parents=True)
    (folder / "__init__.py").write_text("raise ImportError('the user has one too')")
    train = ["train", "ship", "--steps", "3e5", "--set", "algo.lr=1e-3", "--json"]
    answer = json.loads(run(program, *train, cwd=folder.parent))
    assert answer["evaluation"]["saving_share"] > 0.1
