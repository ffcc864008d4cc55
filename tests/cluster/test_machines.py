"""Runs across hosts that share no disk, and the loss of those hosts."""

import json
from pathlib import Path

import pytest

from pilotage import Policy
from pilotage.runs.board import read_curves

LADDER = "toy_worlds:LADDER"
SEARCH = f"pilotage search {LADDER} --address auto --out run --set search.scheduler=none"
SPREAD = f"pilotage train {LADDER} --address auto --out run --workers 2 --learners 2"


def trials(head):
    return json.loads(head.read("run/trials.json") or "[]")


def saved_steps(head):
    names = [file.parent.name for file in head.home.glob("run/checkpoints/0*/tally.json")]
    return max((int(name.removesuffix("-best")) for name in names), default=0)


def test_a_search_uses_both_workers_and_ends_on_the_head(network):
    head, *workers = network.cluster()
    (head.home / "notes.txt").write_text("sent from the head\n")
    answer = head.answer(
        f"{SEARCH} --set search.trials=4 --set search.rungs=2 --minutes 0.3 --workers 0"
        " --set world.log=notes.txt"
    )
    assert {trial["worker"] for trial in answer["trials"]} == {host.address for host in workers}
    assert {trial["status"] for trial in answer["trials"]} == {"finished"}
    assert Policy.load(head.home / "run").world == "ladder"
    assert "validation/success_rate" in read_curves(head.home / "run" / "trials" / "003")
    for host in workers:  # each got the file, and its environments wrote to that copy
        (copy,) = host.home.parent.glob("tmp/ray/session_2*/**/notes.txt")
        assert copy.read_text().startswith("sent from the head\n")
        assert " 48 " in copy.read_text()
        assert not (host.home / "run").exists()


@pytest.mark.slow
def test_a_search_counts_on_the_workers_that_are_yet_to_start(network):
    head = network.elastic(workers=2, cpus=1)
    size = "--set search.trials=4 --set search.rungs=2 --minutes 0.5"
    answer = head.answer(f"{SEARCH.replace(LADDER, 'CartPole-v1')} {size}")
    assert [(t["status"], t["rung"]) for t in answer["trials"]] == 4 * [("finished", 2)]
    record = json.loads(head.read("run/run.json"))
    assert record["workers"] == 1
    share = record["search"]["options"]["share"]
    assert record["search"]["rung"]["seconds"] == pytest.approx(30 * share * 2 / 8)


@pytest.mark.slow
def test_a_spread_run_starts_the_workers_that_it_needs_and_no_more_than_there_may_be(network):
    head, spread = network.elastic(workers=2, cpus=2), SPREAD.replace(LADDER, "CartPole-v1")
    assert head.start(f"{spread} --workers 4").wait(300) == 2
    assert "needs 6 CPUs and there are 4" in head.read("log.err")
    assert head.answer(f"{spread} --steps 2000")["env_steps"] >= 2000


@pytest.mark.slow
@pytest.mark.parametrize("fault", ["killed", "cut off"])
def test_a_search_outlives_a_worker(network, fault):
    head, _, victim = network.cluster()
    job = head.start(f"{SEARCH} --set search.trials=4 --minutes 1 --workers 0 --json")
    head.wait_for(
        lambda: any(
            t.get("worker") == victim.address and "checkpoint" in t and t["rung"] < 3
            for t in trials(head)
        )
    )
    (lost,) = (t for t in trials(head) if t.get("worker") == victim.address and t["rung"] < 4)
    if fault == "killed":
        victim.kill()
    else:
        network.plug(victim, False)
        head.wait_for(lambda: trials(head)[lost["number"]]["worker"] != victim.address)
        network.plug(victim, True)
    answer = json.loads(head.finish(job))
    assert [(t["status"], t["rung"]) for t in answer["trials"]] == 4 * [("finished", 4)]
    assert answer["trials"][lost["number"]]["worker"] != victim.address


@pytest.mark.slow
@pytest.mark.parametrize("fault", ["killed", "cut off"])
def test_a_spread_run_outlives_a_worker(network, fault):
    head, _, victim = network.cluster(cpus=2)
    job = head.start(f"{SPREAD} --minutes 0.5 --json")
    before = head.wait_for(lambda: saved_steps(head), job)
    victim.kill() if fault == "killed" else network.plug(victim, False)
    head.wait_for(lambda: "a learner was lost" in head.read("log.err"), job)
    if fault == "cut off":
        network.plug(victim, True)
    answer = json.loads(head.finish(job))
    steps = [step for step, _ in read_curves(head.home / "run")["episodes/return"]]
    assert steps[0] <= before < steps[-1] == answer["env_steps"]
    assert steps == sorted(set(steps))
    assert answer["evaluation"]["success_rate"] == 1


@pytest.mark.slow
def test_a_search_resumes_from_s3_on_a_new_cluster(network, moto):
    head, worker = network.cluster(workers=1)
    head.environment |= moto
    head.run("""python -c 'import boto3; boto3.client("s3").create_bucket(Bucket="results")'""")
    head.start(f"{SEARCH} --set search.trials=3 --minutes 1.5 --workers 0 --storage s3://results/a")
    head.wait_for(lambda: len(trials(head)) == 3 and "checkpoint" in trials(head)[2])
    first = trials(head)[0]
    head.kill()
    worker.kill()
    head, _ = network.cluster(workers=1)
    head.environment |= moto
    answer = head.answer("pilotage resume s3://results/a/run --address auto")
    assert [trial["status"] for trial in answer["trials"]] == 3 * ["finished"]
    assert answer["trials"][0]["env_steps"] == first["env_steps"]  # kept, and not run again
    head.run("rm -r runs")
    again = head.answer("pilotage resume s3://results/a/run")
    assert (again["env_steps"], again["evaluation"]) == (answer["env_steps"], answer["evaluation"])


@pytest.mark.slow
def test_the_main_job_by_ray_up_on_own_hosts(network):
    """`ray up`, `exec`, `rsync-down` and `down` over real SSH, with cluster/hosts.yaml."""
    import shutil
    import site
    import sys

    import yaml

    if not (shutil.which("sshd") and shutil.which("rsync")):
        pytest.skip("this needs OpenSSH's server and rsync")
    root = Path(__file__).parents[2]
    laptop, head, *workers = (network.add() for _ in range(4))
    laptop.run("mkdir .ssh && ssh-keygen -q -t ed25519 -N '' -f .ssh/pilotage")
    for host in (laptop, head, *workers):
        del host.environment["RAY_AUTH_TOKEN"]
        host.run(
            "echo root:x:0:0::$HOME:/bin/bash > passwd && grep ^sshd: /etc/passwd >> passwd"
            " && mount --bind passwd /etc/passwd && mount -t tmpfs none /run && mkdir /run/sshd"
        )
    for host in (head, *workers):
        # With no route out, pip finds the dependencies installed, and installs only the checkout.
        host.run(f"{sys.executable} -m venv .pilotage-venv && ssh-keygen -q -N '' -f key")
        host.run(".pilotage-venv/bin/pip uninstall -qy setuptools && touch .bashrc")
        venv = host.home / ".pilotage-venv"
        (next(venv.glob("lib/*/site-packages")) / "lent.pth").write_text(site.getsitepackages()[0])
        script = Path(sys.executable).with_name("ray").read_text().partition("\n")[2]
        (venv / "bin" / "ray").write_text(f"#!/mnt/home/.pilotage-venv/bin/python\n{script}")
        (host.home / "allowed").write_text(laptop.read(".ssh/pilotage.pub"))
        kept = {k: v for k, v in host.environment.items() if "TMP" in k or "CACHE" in k}
        kept |= {"PIP_NO_INDEX": "1", "PIP_NO_BUILD_ISOLATION": "0", "PIP_CONFIG_FILE": "/dev/null"}
        kept["RAY_OVERRIDE_RESOURCES"] = json.dumps({"CPU": int(host is not head)}, separators=",:")
        host.run(
            "chmod +x .pilotage-venv/bin/ray && /usr/sbin/sshd -f /dev/null -h $HOME/key"
            " -o AuthorizedKeysFile=allowed -o StrictModes=no -o PermitRootLogin=yes"
            f" -o 'SetEnv {' '.join(f'{k}={json.dumps(v)}' for k, v in kept.items())}'"
        )
    config = yaml.safe_load((root / "cluster" / "hosts.yaml").read_text())
    config["provider"] |= {"head_ip": head.address, "worker_ips": [w.address for w in workers]}
    config["auth"]["ssh_user"] = "root"
    (laptop.home / "hosts.yaml").write_text(yaml.safe_dump(config))

    def ray(verb, rest=""):
        return laptop.run(f"cd {root} && ray {verb} ~/hosts.yaml {rest}")

    ray("up -y")
    laptop.wait_for(lambda: "/2.0 CPU" in ray("exec", "'ray status || true'"), None, 600)
    ray("exec", "'cd pilotage && python tune/ship_ppo.py --smoke --address auto --out runs/a'")
    ray("rsync-down", "'~/pilotage/runs/' ~/fetched")
    run = laptop.home / "fetched" / "a"
    records = json.loads((run / "trials.json").read_text())
    assert {record["worker"] for record in records} == {host.address for host in workers}
    assert Policy.load(run).world == "ship"
    assert "validation/cost_ratio" in read_curves(run)
    intruder = laptop.start(
        f"RAY_AUTH_TOKEN=wrong timeout 60 ray status --address {head.address}:6379", "refused"
    )
    assert intruder.wait() != 0
    assert "token" in (laptop.read("refused.out") + laptop.read("refused.err")).lower()
    ray("down -y")
    # The launcher stops the head. Workers stop by themselves once they have missed it for a minute.
    hosts, running = (head, *workers), "ps -e -o stat=,comm= | grep -v ^Z"
    laptop.wait_for(lambda: not any("raylet" in host.run(running) for host in hosts), None, 180)
