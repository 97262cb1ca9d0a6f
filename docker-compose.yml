# A head, any number of workers, and a runner. No port is published. See docs/clusters.md.
#
#   export RAY_AUTH_TOKEN=$(openssl rand -hex 32)
#   docker compose up --detach --build --scale worker=4
#   docker compose run --rm --user "$(id -u):$(id -g)" runner run basic-dml --address head:6379
name: twinloop

x-node: &node
  image: twinloop
  pull_policy: never
  init: true
  shm_size: 2gb
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  networks: [cluster]

x-environment: &environment
  RAY_AUTH_TOKEN: ${RAY_AUTH_TOKEN:?Make a secret first, with export RAY_AUTH_TOKEN=$$(openssl rand -hex 32)}

services:
  head:
    <<: *node
    build: {context: ., dockerfile: workers/Dockerfile}
    environment: *environment
    command: [node, --head, --cores, "0"]
    healthcheck:
      test: [CMD, python, -c, "import socket; socket.create_connection(('head', 6379), 2)"]
      interval: 5s
      retries: 24

  worker:
    <<: *node
    environment: *environment
    # Containers on one machine all see its cores, so each is told its share.
    command: [node, --address, "head:6379", --cores, "${WORKER_CORES:-1}"]
    scale: 2
    restart: on-failure
    depends_on:
      head: {condition: service_healthy}

  runner:
    <<: *node
    profiles: [runner]
    environment:
      <<: *environment
      # For a --user that the image does not know.
      HOME: /tmp
      USER: runner
      TWINLOOP_DATA: /work/data
    command: [run, basic-dml, --address, "head:6379"]
    # Scenarios, data and results. Only the runner sees them.
    volumes: [".:/work"]
    depends_on:
      head: {condition: service_healthy}

networks:
  cluster:
    internal: true
