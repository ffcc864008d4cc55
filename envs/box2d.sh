#!/usr/bin/env bash
# Builds the lander's Box2D, which has no wheel for this Python, in the environment of the given pip.
# Its source needs swig and does not say so, hence no build isolation.
pip=("$1" install --quiet --no-cache-dir --constraint "$(dirname "$0")/../constraints.txt")
export PATH=$(cd "$(dirname "$1")" && pwd):$PATH
"${pip[@]}" swig setuptools && "${pip[@]}" --no-build-isolation box2d-py ||
    echo "Box2D was not built, so the lander is left out. Is there a C++ compiler?" >&2
