import json
import subprocess
import sys
from pathlib import Path

import pytest

# As on many servers, the host's name leads to an address that is not loopback's.
_SET_UP = "ip link set lo up && ip addr add 10.77.0.1/32 dev lo && hostname 10.77.0.1"
ISOLATED = ["unshare", "--net", "--uts", "sh", "-c", f'{_SET_UP} && exec "$@"', "isolated"]


def observe(*command):
    try:
        subprocess.run([*ISOLATED, "true"], check=True, capture_output=True)
    except OSError, subprocess.CalledProcessError:
        pytest.skip("making a network namespace needs root, unshare and ip")
    watcher = [sys.executable, Path(__file__).with_name("private_network.py")]
    done = subprocess.run([*ISOLATED, *watcher, *command], capture_output=True, timeout=400)
    found = json.loads(done.stdout)
    assert found["status"] == 0, done.stderr.decode()
    return found


def test_the_watcher_sees_requests_and_open_ports():
    script = """
import contextlib, socket, time, urllib.request
server = socket.create_server(("0.0.0.0", 0))
with contextlib.suppress(OSError):
    urllib.request.urlopen("http://127.0.0.2:9/probe")
time.sleep(1)
"""
    found = observe(sys.executable, "-c", script)
    assert "0.0.0.0" in found["listening"]
    assert "/probe" in found["requests"][0]


def test_local_ray_with_a_worker_and_a_learner_stays_on_this_machine(monkeypatch):
    monkeypatch.setenv("RAY_ADDRESS", "127.0.0.1:9")  # joining this, unasked, would fail
    monkeypatch.delenv("RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER")
    train = ["-m", "pilotage", "train", "toy_worlds:LADDER", "--steps", "2000", "--workers", "1"]
    found = observe(sys.executable, *train, "--learners", "1")
    assert (found["requests"], found["unroutable"]) == ([], 0)
    assert {ip.removeprefix("::ffff:") for ip in found["listening"]} <= {"127.0.0.1", "::1"}
