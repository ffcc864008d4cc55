#!/usr/bin/env bash
# Installs the checkout on a node, at the pinned versions. Every launcher file here runs it.
set -euo pipefail
checkout=$(cd "$(dirname "$0")/.." && pwd)
venv=$HOME/.pilotage-venv

apt_install() { # A new machine holds apt's lock for a while after booting.
    for _ in $(seq 30); do sudo apt-get -qq update && break || sleep 10; done
    sudo apt-get -o DPkg::Lock::Timeout=300 -qq -y install "$@"
}

python=$(cat "$checkout/.python-version")
if [ ! -x "$venv/bin/python$python" ]; then
    # uv takes the host's own Python of that version, or else downloads one.
    tools=$HOME/.pilotage-uv
    python3 -m venv --clear "$tools" || { apt_install python3-venv && python3 -m venv --clear "$tools"; }
    "$tools/bin/pip" install --quiet --no-cache-dir uv
    "$tools/bin/uv" venv --quiet --clear --seed --python "$python" "$venv"
fi
"$venv/bin/pip" install --quiet --no-cache-dir --constraint "$checkout/constraints.txt" --editable "$checkout[aws]"
if ! command -v g++ >/dev/null && command -v apt-get >/dev/null && sudo -n true; then
    apt_install g++
fi
bash "$checkout/envs/box2d.sh" "$venv/bin/pip"
"$venv/bin/python" -m pilotage.warm ship

# The launcher reads ~/.bashrc before each command.
line="export PATH=$venv/bin:\$PATH RAY_USAGE_STATS_ENABLED=0 RAY_AUTH_MODE=token"
grep -qsxF "$line" ~/.bashrc || echo "$line" >>~/.bashrc
