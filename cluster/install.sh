#!/usr/bin/env bash
# Installs the checkout on a node, at the pinned versions. Every launcher file here runs it.
set -euo pipefail
checkout=$(cd "$(dirname "$0")/.." && pwd)
venv=$HOME/.pilotage-venv

if [ ! -x "$venv/bin/pip" ] && ! python3 -m venv "$venv"; then
    # Debian and Ubuntu ship Python without venv, and hold apt's lock for a while after booting.
    for _ in $(seq 30); do sudo apt-get -qq update && break || sleep 10; done
    sudo apt-get -o DPkg::Lock::Timeout=300 -qq -y install python3-venv
    python3 -m venv --clear "$venv"
fi
"$venv/bin/pip" install --quiet --no-cache-dir --constraint "$checkout/constraints.txt" --editable "$checkout[aws]"
"$venv/bin/python" -m pilotage.warm ship

# The launcher reads ~/.bashrc before each command.
line="export PATH=$venv/bin:\$PATH RAY_USAGE_STATS_ENABLED=0 RAY_AUTH_MODE=token"
grep -qsxF "$line" ~/.bashrc || echo "$line" >>~/.bashrc
