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
PRINTING = """
from pilotage_envs.jit import inlined, kernel

@inlined
def told(value):
    print("at", value)
    return value + 1

@kernel
def twice(value):
    return told(told(value))

print(twice(1))
"""


def twice(source, folder):
    """The words that a script prints when it compiles, and when it need not."""
    (script := folder / "mine.py").write_text(source)
    environment = os.environ | {"PILOTAGE_CACHE": str(folder)}
    runs = [subprocess.check_output([sys.executable, script], env=environment) for _ in range(2)]
    return [run.decode().split() for run in runs]


def test_a_part_of_a_kernel_can_print(tmp_path):
    assert twice(PRINTING, tmp_path) == [["at", "1", "at", "2", "3"]] * 2


def test_a_cached_kernel_runs_without_loading_the_compiler(tmp_path):
    assert twice(SCRIPT, tmp_path) == [["2", "0", "True"], ["2", "1", "False"]]
