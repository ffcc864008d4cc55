# Your own Linux hosts, reached over SSH. Each needs rsync and a python3 to install with.
# Fill in the addresses, the user and the key. Ray's ports are open to the hosts' network.
cluster_name: pilotage
auth_mode: token

provider:
  type: local
  head_ip: 192.0.2.1
  worker_ips: [192.0.2.2, 192.0.2.3]

auth:
  ssh_user: ubuntu
  ssh_private_key: ~/.ssh/pilotage # the launcher copies it to the head, so make one for this alone

# Run `ray up` from the top of the checkout. Only what a node needs is named, because the launcher
# reads every file under a mount, .venv and runs included, whatever is excluded.
file_mounts:
  ~/pilotage/cluster: cluster
  ~/pilotage/envs: envs
  ~/pilotage/pilotage: pilotage
  ~/pilotage/tune: tune
  ~/pilotage/.python-version: .python-version
  ~/pilotage/README.md: README.md
  ~/pilotage/constraints.txt: constraints.txt
  ~/pilotage/pyproject.toml: pyproject.toml
rsync_exclude: ["**/__pycache__"]

# Left out, these would bring a nightly Ray and a dashboard open on every address.
initialization_commands: []
setup_commands: [bash ~/pilotage/cluster/install.sh]
head_setup_commands: []
worker_setup_commands: []
head_start_ray_commands:
  - ray stop
  # On a fixed list of hosts, the newer autoscaler never starts the last worker.
  - export RAY_enable_autoscaler_v2=0; ulimit -n 65536; ray start --head --port=6379 --dashboard-host=127.0.0.1 --autoscaling-config=~/ray_bootstrap_config.yaml
worker_start_ray_commands:
  - ray stop
  - ulimit -n 65536; ray start --address=$RAY_HEAD_IP:6379
