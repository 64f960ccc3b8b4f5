# LoopCraft for a team: docs/guides/run-it-for-a-team.md.
x-loopcraft: &loopcraft
  build: .
  restart: unless-stopped
  init: true
  stop_grace_period: 30s
  volumes: [workspace:/data]
  # For providers' keys, and any other setting.
  env_file: .env
  environment:
    DATABASE_URL: postgresql://loopcraft:${POSTGRES_PASSWORD:?Set it in .env}@database/loopcraft
    REDIS_URL: redis://redis
    LOOPCRAFT_SECRET_KEY: ${LOOPCRAFT_SECRET_KEY:?Set it in .env}
    LOOPCRAFT_URL: ${LOOPCRAFT_URL:-}
    LOOPCRAFT_LOG: json
  depends_on:
    database: {condition: service_healthy}
    redis: {condition: service_started}

services:
  web:
    <<: *loopcraft
    command: [serve, --no-worker, --host, 0.0.0.0, --port, "8000"]
    ports: ["127.0.0.1:8000:8000"]
    healthcheck:
      test: [CMD, python, -c, "import urllib.request as u; u.urlopen('http://127.0.0.1:8000/healthz')"]

  worker:
    <<: *loopcraft
    command: [worker]
    deploy: {replicas: 2}

  database:
    image: postgres:17
    restart: unless-stopped
    environment:
      POSTGRES_USER: loopcraft
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?Set it in .env}
    volumes: [database:/var/lib/postgresql/data]
    healthcheck:
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, loopcraft]
      interval: 2s
      retries: 30

  redis:
    image: redis:7
    restart: unless-stopped
    command: [redis-server, --save, ""]

volumes:
  database:
  workspace:
