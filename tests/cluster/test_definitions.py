import json
import os
import subprocess
from pathlib import Path

import pytest
import yaml

from pilotage.remote.autoscaler import ceiling

ROOT = Path(__file__).parents[2]


def read(name):
    return yaml.safe_load((ROOT / "cluster" / name).read_text())


@pytest.mark.parametrize("name", ["aws.yaml", "aws-gpu.yaml", "hosts.yaml"])
def test_ray_accepts_the_file_and_adds_no_defaults_of_its_own(name):
    from ray.autoscaler._private.util import prepare_config, validate_config

    config = prepare_config(read(name))
    validate_config(config)
    tested = read("hosts.yaml")  # which test_machines.py really launches
    for key in ("file_mounts", *(key for key in config if key.endswith("setup_commands"))):
        assert config[key] == (tested["setup_commands"] if "setup" in key else tested[key])
    for key in ("head_start_ray_commands", "worker_start_ray_commands"):
        lines = [line for line in config[key] if "cloud-init" not in line]
        assert all(map(str.endswith, tested[key], lines, strict=True))
        assert len(lines) == len(tested[key])
    assert all((ROOT / source).exists() for source in config["file_mounts"].values())


@pytest.mark.parametrize("name", ["aws.yaml", "aws-gpu.yaml"])
def test_node_configs_have_the_shape_of_run_instances(name):
    import botocore.session
    from botocore.validate import ParamValidator

    ec2 = botocore.session.get_session().get_service_model("ec2")
    shape = ec2.operation_model("RunInstances").input_shape
    for node_type in read(name)["available_node_types"].values():
        request = {**node_type["node_config"], "MinCount": 1, "MaxCount": 1}
        assert not ParamValidator().validate(request, shape).has_errors()
        assert request["InstanceType"] in shape.members["InstanceType"].enum


def test_the_ceiling_counts_the_largest_nodes_that_may_start():
    from ray.autoscaler._private.util import prepare_config

    config = read("aws-gpu.yaml")
    kinds = config["available_node_types"]
    kinds["worker"]["resources"] = {"CPU": 16}
    kinds["large"] = {**kinds["worker"], "max_workers": 1, "resources": {"CPU": 96}}
    config = prepare_config(config)
    assert [ceiling(config, resource) for resource in ("CPU", "GPU")] == [96 + 3 * 16, 1]
    assert ceiling(prepare_config(read("hosts.yaml")), "CPU") == 0
    assert ceiling(read("hosts.yaml"), "CPU") == ceiling(read("aws.yaml"), "CPU") == 0


def test_workers_get_the_heads_image(tmp_path):
    config = read("aws.yaml")
    (file := tmp_path / "ray_bootstrap_config.yaml").write_text(json.dumps(config))
    pin = "sudo() { echo ami-0123; }; " + config["head_start_ray_commands"][1]
    subprocess.run(["bash", "-c", pin], env={**os.environ, "HOME": str(tmp_path)}, check=True)
    for node_type in config["available_node_types"].values():
        node_type["node_config"]["ImageId"] = "ami-0123"
    assert json.loads(file.read_text()) == config


def test_compose_publishes_on_localhost_only():
    services = yaml.safe_load((ROOT / "docker" / "compose.yaml").read_text())["services"]
    ports = [port for service in services.values() for port in service.get("ports", [])]
    assert {port.split(":")[0] for port in ports} == {"127.0.0.1"}


def test_the_rayjobs_entrypoint_reaches_the_cluster_whole():
    _, job = yaml.safe_load_all((ROOT / "cluster" / "rayjob.yaml").read_text())
    entrypoint = job["spec"]["entrypoint"]
    line = f"echo -- {entrypoint} ;"  # as KubeRay writes it after `ray job submit`
    assert subprocess.check_output(["bash", "-c", line], text=True) == f"-- {entrypoint}\n"


@pytest.mark.slow
@pytest.mark.parametrize("own_address", ["", "203.0.113.5/32"])
def test_the_aws_provider_creates_and_removes_nodes(network, moto, own_address):
    laptop = network.add()
    laptop.environment |= moto
    script = Path(__file__).with_name("launch_on_mock.py")
    out = laptop.run(f"python {script} {ROOT}/cluster/aws.yaml {own_address}")
    assert json.loads(out.splitlines()[-1]) == {
        "cpus": 64,
        "nodes": 2,
        "encrypted": [True, True],
        "open": [[22, own_address or "0.0.0.0/0"]],
        "states": ["terminated", "terminated"],
        "volumes": 0,
    }


@pytest.mark.slow
def test_two_learners_make_the_same_update_as_one():
    import numpy as np

    from pilotage import startup
    from pilotage.job import Job

    settings = {"algo.epochs": 3, "algo.minibatch": 32 * 64, "algo.max_grad_norm": 1e9}
    job = Job.resolve("CartPole-v1", settings=settings)
    with startup.ray_running(None, cpus=2):
        one = job.trainer(job).algorithm
        two = job.trainer(job.replace(learners=2)).algorithm
        ((arrays, _),) = one._sample()
        halves = [{k: np.split(v, [700])[i] for k, v in arrays.items()} for i in (0, 1)]
        (_, alone), (_, together) = one._learn(halves), two._learn(halves)
        two.stop()
    assert abs(alone["net.0.weight"] - one.weights["net.0.weight"]).max() > 1e-3
    for name in alone.keys() - {"inputs.moments.count", "returns.count"}:
        np.testing.assert_allclose(together[name], alone[name], atol=2e-5, rtol=1e-4, err_msg=name)
