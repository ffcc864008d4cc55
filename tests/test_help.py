import subprocess
import sys


def test_help_loads_no_library():
    """Every command's parser is built for any `--help`, and one import can cost seconds."""
    script = """
import contextlib, sys
before = set(sys.modules)
from pilotage.cli import main
with contextlib.suppress(SystemExit):
    main(["ship", "route", "--help"])
loaded = {name.partition(".")[0] for name in set(sys.modules) - before}
print(*sorted(loaded - sys.stdlib_module_names), file=sys.stderr)
"""
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert "--from PLACE" in done.stdout
    assert done.stderr.split() == ["pilotage"]
