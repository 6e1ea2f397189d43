# A lab server. Set POSTGRES_PASSWORD and RELEVUE_URL, and see docs/running.md.
x-relevue: &relevue
  build: .
  init: true
  restart: unless-stopped
  volumes: [data:/data]
  environment:
    DATABASE_URL: postgres://relevue@database/relevue
    PGPASSWORD: ${POSTGRES_PASSWORD:?Choose a database password}
    REDIS_URL: redis://broker:6379/0
    RELEVUE_URL: ${RELEVUE_URL:-}
  depends_on:
    database: {condition: service_healthy}
    broker: {condition: service_started}

services:
  web:
    <<: *relevue
    command: serve --host 0.0.0.0 --no-worker
    ports: ["127.0.0.1:8000:8000"]
  worker:
    <<: *relevue
    command: worker
  database:
    image: postgres:17
    command: postgres -c random_page_cost=1.1 -c jit=off
    restart: unless-stopped
    environment:
      POSTGRES_USER: relevue
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD}
    volumes: [database:/var/lib/postgresql/data]
    healthcheck:
      test: pg_isready --host 127.0.0.1 --username relevue
      interval: 3s
      retries: 20
  broker:
    image: redis:7
    restart: unless-stopped
    command: redis-server --save ""

volumes:
  data:
  database:
