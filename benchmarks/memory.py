"""Run a command and print the memory of all its processes, each shared page counted once.

For example: python benchmarks/memory.py python tune/ship_ppo.py
"""

import contextlib
import subprocess
import sys
import time

import psutil

from pilotage.commands import table


def megabytes(root: psutil.Process) -> float:
    total = 0
    for process in [root, *root.children(recursive=True)]:
        with contextlib.suppress(psutil.Error):
            total += process.memory_full_info().pss
    return total / 1e6


def main() -> None:
    began, peaks = time.monotonic(), dict[int, float]()
    with subprocess.Popen(sys.argv[1:]) as command:
        while command.poll() is None:
            minute = int((time.monotonic() - began) // 60)
            with contextlib.suppress(psutil.Error):
                peaks[minute] = max(peaks.get(minute, 0), megabytes(psutil.Process(command.pid)))
            time.sleep(3)
    print(table([("minute", "peak MB"), *peaks.items()]), file=sys.stderr)
    print(f"{time.monotonic() - began:.0f} s in all", file=sys.stderr)
    sys.exit(command.returncode)


if __name__ == "__main__":
    main()
