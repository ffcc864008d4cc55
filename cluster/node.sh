#!/usr/bin/env bash
# Sets up or starts one node. Every cluster file uses it: node.sh install | head | worker
set -euo pipefail
checkout=$(cd "$(dirname "$0")/.." && pwd)
venv=$HOME/.pilotage-venv
export PATH=$venv/bin:$PATH RAY_USAGE_STATS_ENABLED=0 RAY_AUTH_MODE=token

case $1 in
install)
    if [ ! -x "$venv/bin/pip" ] && ! python3 -m venv "$venv"; then
        # Debian and Ubuntu ship Python without venv, and hold apt's lock for a while after booting.
        until sudo apt-get -o DPkg::Lock::Timeout=300 -qq update; do sleep 5; done
        sudo apt-get -o DPkg::Lock::Timeout=300 -qq -y install python3-venv
        python3 -m venv --clear "$venv"
    fi
    pip install --quiet --no-cache-dir --constraint "$checkout/constraints.txt" --editable "$checkout[aws]"
    line="export PATH=$venv/bin:\$PATH RAY_USAGE_STATS_ENABLED=0 RAY_AUTH_MODE=token"
    grep -qsxF "$line" ~/.bashrc || echo "$line" >>~/.bashrc
    python -m pilotage.warm ship
    ;;
head)
    ray stop
    ulimit -n 65536 || true
    if grep -q resolve:ssm: ~/ray_bootstrap_config.yaml; then
        # The head's AWS role may not look images up, so workers get the image that it runs itself.
        image=$(sudo cloud-init query ds.meta_data.ami_id)
        sed -i "s#resolve:ssm:[^\"]*#$image#g" ~/ray_bootstrap_config.yaml
    fi
    ray start --head --port=6379 --dashboard-host=127.0.0.1 --autoscaling-config="$HOME/ray_bootstrap_config.yaml"
    ;;
worker)
    ray stop
    ulimit -n 65536 || true
    ray start --address="$RAY_HEAD_IP:6379"
    ;;
*)
    echo "usage: node.sh install | head | worker" >&2
    exit 2
    ;;
esac
