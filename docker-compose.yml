# docs/deploying.md says what goes into .env, and how to put a proxy in front.
name: doubleread

x-app: &app
  image: doubleread
  pull_policy: never
  init: true
  restart: unless-stopped
  stop_grace_period: 30s
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  volumes: ["data:/data"]
  env_file: [{ path: .env, required: false }]
  environment:
    DOUBLEREAD_URL: ${DOUBLEREAD_URL:?give the public address, such as https://doubleread.example.org}
    DATABASE_URL: postgres://doubleread@postgres/doubleread
    # Not in the URL, where some characters would need escaping.
    PGPASSWORD: ${POSTGRES_PASSWORD:?give a password for the database}
    REDIS_URL: redis://redis:6379/0
  depends_on:
    upgrade: { condition: service_completed_successfully }

x-checked: &checked
  interval: 30s
  timeout: 15s
  start_period: 60s

services:
  upgrade:
    <<: *app
    build: .
    command: [upgrade]
    restart: "no"
    depends_on:
      postgres: { condition: service_healthy }

  web:
    <<: *app
    command: [serve, --host, 0.0.0.0, --no-jobs, --processes, "${WEB_PROCESSES:-2}"]
    ports: ["127.0.0.1:8000:8000"] # for the HTTPS proxy on this machine
    healthcheck:
      <<: *checked
      test: [CMD, python, -c, "import urllib.request as r; r.build_opener(r.ProxyHandler({})).open('http://127.0.0.1:8000/healthz')"]

  worker:
    <<: *app
    command: [worker]
    healthcheck:
      <<: *checked
      test: [CMD, doubleread, alive, worker]

  scheduler:
    <<: *app
    command: [scheduler]
    healthcheck:
      <<: *checked
      test: [CMD, doubleread, alive, scheduler]

  postgres:
    image: postgres:15
    restart: unless-stopped
    shm_size: 256m
    environment:
      POSTGRES_USER: doubleread
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?give a password for the database}
    volumes: ["database:/var/lib/postgresql/data"]
    healthcheck:
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, doubleread]
      interval: 5s
      start_period: 60s

  redis:
    image: redis:7.2
    restart: unless-stopped
    command: [redis-server, --save, ""] # jobs are rows in the database, so Redis keeps nothing
    healthcheck:
      test: [CMD, redis-cli, ping]
      interval: 10s

volumes:
  data:
  database:
