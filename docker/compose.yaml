# A head, two workers and TensorBoard on one machine. See docs/cluster.md.
name: pilotage

x-node: &node
  image: pilotage
  pull_policy: never
  init: true
  shm_size: 1gb
  environment:
    RAY_AUTH_MODE: token
    RAY_AUTH_TOKEN: ${RAY_AUTH_TOKEN:?set RAY_AUTH_TOKEN to a long random text}

services:
  head:
    <<: *node
    build: {context: .., dockerfile: docker/Dockerfile}
    command: ray start --block --head --port=6379 --num-cpus=0 --object-store-memory=500000000 --dashboard-host=0.0.0.0
    ports: ["127.0.0.1:8265:8265"]
    volumes: ["runs:/work/runs"]
    healthcheck:
      test: [CMD, ray, health-check]
      interval: 10s
      timeout: 10s
      retries: 12

  worker:
    <<: *node
    command: ray start --block --address=head:6379 --num-cpus=${WORKER_CPUS:-2} --object-store-memory=500000000
    depends_on:
      head: {condition: service_healthy}
    deploy: {replicas: 2}

  tensorboard:
    image: pilotage
    pull_policy: never
    command: tensorboard --logdir runs --bind_all
    depends_on: [head]
    ports: ["127.0.0.1:6006:6006"]
    volumes: ["runs:/work/runs:ro"]

volumes:
  runs:
