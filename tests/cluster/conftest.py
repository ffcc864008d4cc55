"""Test hosts: each has its own network, mount and PID namespaces and disk, and no route out."""

import json
import shutil
import subprocess
import sys
import time
from pathlib import Path

import psutil
import pytest
import yaml

from pilotage_envs.files import cache_folder

ROOT = Path(__file__).parents[2]
HOME = "/mnt/home"
ENVIRONMENT = {
    "HOME": HOME,
    "PATH": f"{Path(sys.executable).parent}:/usr/sbin:/usr/bin:/sbin:/bin",
    "TMPDIR": "/mnt/tmp",
    "RAY_TMPDIR": "/mnt/tmp",
    "RAY_USAGE_STATS_ENABLED": "0",
    "RAY_AUTH_MODE": "token",
    "RAY_worker_niceness": "0",
    "RAY_AUTH_TOKEN": "a-token-for-these-test-hosts",
    "AWS_EC2_METADATA_DISABLED": "true",
    "PILOTAGE_CACHE": str(cache_folder()),  # shared only so that each host need not compile
}
_STAND_INS = "ray.autoscaler._private.fake_multi_node.node_provider.FakeMultiNodeProvider"
_BOOT = f"""
mount -t tmpfs none /mnt && mount -t tmpfs none /dev/shm && mkdir -p {HOME} /mnt/tmp
echo '{{}}' > {HOME}/ray_bootstrap_config.yaml
ip link set lo up && echo ready
while :; do sleep 1; done
"""


def wait_for(condition, job=None, seconds=300):
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < deadline, "timed out"
        assert job is None or job.poll() is None, "the job ended too soon"
        time.sleep(0.3)
    return found


class Host:
    def __init__(self, address=None):
        self.address = address
        line = ["unshare", "--net", "--mount", "--pid", "--mount-proc", "--kill-child"]
        self._keeper = subprocess.Popen([*line, "bash", "-ec", _BOOT], stdout=subprocess.PIPE)
        assert self._keeper.stdout.readline() == b"ready\n"
        self.pid = psutil.Process(self._keeper.pid).children()[0].pid
        self.home = Path(f"/proc/{self.pid}/root{HOME}")
        self.environment = dict(ENVIRONMENT)

    def start(self, command, log="log"):
        enter = ["nsenter", "--target", str(self.pid), "--net", "--mount", "--pid"]
        script = f"cd && {{ {command}\n}} >{log}.out 2>{log}.err"
        line = [*enter, "bash", "-c", script]
        return subprocess.Popen(line, env=self.environment, stdin=subprocess.DEVNULL)

    def finish(self, process, log="log", seconds=900):
        assert process.wait(seconds) == 0, "".join(
            self.read(f"{log}.{end}")[-2500:] for end in ("out", "err")
        )
        return self.read(f"{log}.out")

    def run(self, command):
        return self.finish(self.start(command, "last"), "last")

    def answer(self, command):
        return json.loads(self.run(f"{command} --json"))

    def read(self, name):
        file = self.home / name
        return file.read_text() if file.exists() else ""

    def kill(self):
        """Ending a PID namespace's first process ends all in it."""
        self._keeper.kill()
        self._keeper.wait()
        self._keeper.stdout.close()

    wait_for = staticmethod(wait_for)


class Network:
    def __init__(self):
        self.switch = Host()
        self.switch.run("ip link add lan type bridge && ip link set lan up")
        self.hosts = []

    def add(self):
        number = len(self.hosts) + 1
        host = Host(f"10.77.0.{number}")
        self.hosts.append(host)
        cable = f"ip link add port{number} master lan up type veth peer name eth0 netns {host.pid}"
        subprocess.run(
            ["nsenter", "--target", str(self.switch.pid), "--net", *cable.split()], check=True
        )
        # Ray finds a host's address by the default route, which leads to nothing here.
        host.run(
            f"ip addr add {host.address}/24 dev eth0 && ip link set eth0 up"
            " && ip route add default via 10.77.0.254"
        )
        return host

    def plug(self, host, connected):
        port = f"port{self.hosts.index(host) + 1}"
        self.switch.run(f"ip link set {port} {'master lan' if connected else 'nomaster'}")

    def ray(self, host, head=None, cpus=0):
        role = f"--address {head.address}:6379" if head else "--head --include-dashboard=false"
        options = (
            f"--node-ip-address {host.address} --num-cpus {cpus} --object-store-memory 200000000"
        )
        return host.start(f"ray start {role} {options}", "ray")

    def elastic(self, workers=2, cpus=2):
        """A head like `aws.yaml`'s, whose autoscaler starts Ray's stand-in nodes on demand.

        They share its disk, so they would unpack a user's modules over each other's.
        """
        from ray.autoscaler._private.util import prepare_config

        head, first = self.add(), "f" * 51 + "0" * 5
        config = prepare_config(yaml.safe_load((ROOT / "cluster" / "aws.yaml").read_text()))
        resources = {"CPU": cpus, "object_store_memory": 200_000_000}
        config["available_node_types"] = {
            "ray.head.default": {"resources": {"CPU": 0}, "node_config": {}, "max_workers": 0},
            "worker": {"resources": resources, "node_config": {}, "max_workers": workers},
        }
        config["provider"] = {"type": "external", "module": _STAND_INS, "launch_multiple": True}
        config["provider"] |= {"use_node_id_as_ip": True, "disable_node_updaters": True}
        config |= {"head_node_type": "ray.head.default", "file_mounts": {}}
        (head.home / "ray_bootstrap_config.yaml").write_text(json.dumps(config))
        head.run(
            f"RAY_FAKE_CLUSTER=1 RAY_enable_autoscaler_v2=1 RAY_CLOUD_INSTANCE_ID={first}"
            f" RAY_OVERRIDE_NODE_ID_FOR_TESTING={first} ray start --head --num-cpus 0"
            " --include-dashboard=false --object-store-memory 200000000"
            " --autoscaling-config=~/ray_bootstrap_config.yaml"
        )
        return head

    def cluster(self, workers=2, cpus=1):
        """A head with no CPUs for work, which alone has the toy worlds, and its workers."""
        head, *others = (self.add() for _ in range(1 + workers))
        shutil.copy(ROOT / "tests" / "service" / "toy_worlds.py", head.home)
        head.finish(self.ray(head), "ray")
        for host, process in [(host, self.ray(host, head, cpus)) for host in others]:
            host.finish(process, "ray")
        return head, *others


@pytest.fixture
def network():
    probe = ["unshare", "--net", "--mount", "--pid", "--fork", "ip", "link", "add", "type", "veth"]
    if not shutil.which("unshare") or subprocess.run(probe, capture_output=True).returncode:
        pytest.skip("test hosts need root, unshare and ip")
    network = Network()
    yield network
    for host in (*network.hosts, network.switch):
        host.kill()


@pytest.fixture
def moto(network):
    """A host that stands in for AWS. Returns the environment that points clients to it."""
    host = network.add()
    host.start(f"MOTO_IAM_LOAD_MANAGED_POLICIES=true moto_server -H {host.address} -p 5000", "moto")
    wait_for(lambda: "Running on" in host.read("moto.err"))
    return {
        "AWS_ENDPOINT_URL": f"http://{host.address}:5000",
        "AWS_ACCESS_KEY_ID": "testing",
        "AWS_SECRET_ACCESS_KEY": "testing",
        "AWS_DEFAULT_REGION": "us-east-1",
    }
