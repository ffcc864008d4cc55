# From the top of the checkout: docker build -f docker/Dockerfile -t pilotage .
ARG BASE=python:3.14-slim-trixie
FROM ${BASE}

RUN useradd --create-home --uid 1000 pilot && install -d -o pilot /work /work/runs
COPY pyproject.toml constraints.txt README.md /opt/pilotage/
COPY envs /opt/pilotage/envs
COPY pilotage /opt/pilotage/pilotage
COPY tune /opt/pilotage/tune
# rasterio's wheel needs libexpat, KubeRay's health checks wget, and the building of Box2D g++.
RUN apt-get update && apt-get install -y --no-install-recommends libexpat1 wget g++ \
    && pip install --no-cache-dir --constraint /opt/pilotage/constraints.txt /opt/pilotage \
    && bash /opt/pilotage/envs/box2d.sh "$(command -v pip)" && python -c "import Box2D" \
    && apt-get purge -y --auto-remove g++ && rm -rf /var/lib/apt/lists/*

USER 1000
WORKDIR /work
ENV RAY_USAGE_STATS_ENABLED=0
# With this file present, `ray start` asks no cloud metadata address.
RUN echo '{}' > ~/ray_bootstrap_config.yaml && python -m pilotage.warm
CMD ["python", "/opt/pilotage/tune/ship_ppo.py"]
