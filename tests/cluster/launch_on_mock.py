"""Run Ray's AWS provider as far as creating nodes, against a mock, and print what came of it."""

import json
import sys
import time
from pathlib import Path

import boto3
import yaml
from ray.autoscaler._private.aws.node_provider import AWSNodeProvider
from ray.autoscaler._private.util import prepare_config

from pilotage.remote.autoscaler import ceiling

time.sleep = lambda seconds: None  # the launcher waits for IAM to settle
ec2 = boto3.client("ec2")
config = prepare_config(yaml.safe_load(Path(sys.argv[1]).read_text()))
for node_type in config["available_node_types"].values():  # the mock cannot look images up by name
    node_type["node_config"]["ImageId"] = ec2.describe_images()["Images"][0]["ImageId"]
if len(sys.argv) > 2:  # the group that docs/cluster.md makes
    group = ec2.create_security_group(GroupName="pilotage", Description="Pilotage")["GroupId"]
    own = {"IpProtocol": "-1", "UserIdGroupPairs": [{"GroupId": group}]}
    ssh = {"IpProtocol": "tcp", "FromPort": 22, "ToPort": 22, "IpRanges": [{"CidrIp": sys.argv[2]}]}
    ec2.authorize_security_group_ingress(GroupId=group, IpPermissions=[own, ssh])
config = AWSNodeProvider.fillout_available_node_types_resources(config)  # as `ray up` does
config = AWSNodeProvider.bootstrap_config(config)
provider = AWSNodeProvider(config["provider"], config["cluster_name"])
for name, node_type in config["available_node_types"].items():
    provider.create_node(node_type["node_config"], {"ray-node-type": name}, 1)
nodes = provider.non_terminated_nodes({})
encrypted = [volume["Encrypted"] for volume in ec2.describe_volumes()["Volumes"]]
provider.terminate_nodes(nodes)
(group,) = (
    g for g in ec2.describe_security_groups()["SecurityGroups"] if g["GroupName"] == "pilotage"
)
found = {
    "cpus": ceiling(config, "CPU"),
    "nodes": len(nodes),
    "encrypted": encrypted,
    "open": [
        [r.get("FromPort"), ip["CidrIp"]] for r in group["IpPermissions"] for ip in r["IpRanges"]
    ],
    "states": [
        i["State"]["Name"] for r in ec2.describe_instances()["Reservations"] for i in r["Instances"]
    ],
    "volumes": len(ec2.describe_volumes()["Volumes"]),
}
print("\n" + json.dumps(found))
