import os
import subprocess
import sys

SCRIPT = """
import sys
import numpy as np
from pilotage_envs.jit import compiled

@compiled
def distinct(values):
    return len(set([str(value) for value in values]))

found = distinct(np.array([3, 1, 3]))
print(found, len(distinct.stats.cache_hits), "numba.np.arraymath" in sys.modules)
"""


def test_a_cached_kernel_runs_without_loading_the_compiler(tmp_path):
    (script := tmp_path / "mine.py").write_text(SCRIPT)
    environment = os.environ | {"PILOTAGE_CACHE": str(tmp_path)}
    runs = [subprocess.check_output([sys.executable, script], env=environment) for _ in range(2)]
    assert [run.split() for run in runs] == [[b"2", b"0", b"True"], [b"2", b"1", b"False"]]
