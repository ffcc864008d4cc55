# A small on-demand head, and up to four spot workers that come and go with the work.
cluster_name: pilotage
max_workers: 4
upscaling_speed: 4.0
idle_timeout_minutes: 5
auth_mode: token

provider:
  type: aws
  region: us-east-1
  availability_zone: us-east-1a,us-east-1b,us-east-1c
  cache_stopped_nodes: false # terminate: a stopped node still bills for its disk
  # If this group does not exist, the launcher makes it with SSH, and nothing else, open to all.
  # docs/cluster.md shows how to make it first, open to your address alone.
  security_group:
    GroupName: pilotage

auth:
  ssh_user: ubuntu

head_node_type: head
available_node_types:
  head:
    resources: {CPU: 0} # its cores are for the driver and its learner; trials go to the workers
    node_config:
      InstanceType: m7i.large
      ImageId: &image resolve:ssm:/aws/service/canonical/ubuntu/server/24.04/stable/current/amd64/hvm/ebs-gp3/ami-id
      BlockDeviceMappings: &disk
        - DeviceName: /dev/sda1
          Ebs: {VolumeSize: 40, VolumeType: gp3, Encrypted: true, DeleteOnTermination: true}
      MetadataOptions: &metadata {HttpTokens: required}
  worker:
    min_workers: 0
    max_workers: 4
    resources: {}
    node_config:
      InstanceType: c7i.4xlarge
      ImageId: *image
      BlockDeviceMappings: *disk
      MetadataOptions: *metadata
      InstanceMarketOptions: {MarketType: spot}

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
  # The head's role may not look images up, so workers get the image that the head itself runs.
  - sed -i "s#resolve:[s]sm:[^\"]*#$(sudo cloud-init query ds.meta_data.ami_id)#g" ~/ray_bootstrap_config.yaml
  - ulimit -n 65536; ray start --head --port=6379 --dashboard-host=127.0.0.1 --autoscaling-config=~/ray_bootstrap_config.yaml
worker_start_ray_commands:
  - ray stop
  - ulimit -n 65536; ray start --address=$RAY_HEAD_IP:6379
