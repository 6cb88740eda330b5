name: fitserve

x-fitserve: &fitserve
  build: .
  init: true
  restart: unless-stopped

services:
  api:
    <<: *fitserve
    stop_grace_period: 30s
    ports:
      - 127.0.0.1:${FITSERVE_PORT:-8000}:8000
    environment:
      FITSERVE_DATABASE_URL: postgresql://fitserve@db/fitserve
      # Apart from the URL, where some characters would need escapes.
      PGPASSWORD: ${POSTGRES_PASSWORD:-fitserve}
      FITSERVE_API_KEYS: ${FITSERVE_API_KEYS:-}
      FITSERVE_PREDICT_KEYS: ${FITSERVE_PREDICT_KEYS:-}
      FITSERVE_DASK_SCHEDULER: ${FITSERVE_DASK_SCHEDULER:-}
    volumes:
      - store:/data
    networks: [default, database, cluster]
    depends_on:
      db:
        condition: service_healthy

  db:
    image: postgres:17
    restart: unless-stopped
    environment:
      POSTGRES_USER: fitserve
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:-fitserve}
    volumes:
      - database:/var/lib/postgresql/data
    networks: [database]
    healthcheck:
      # Over TCP, because the first start's set-up already answers on the socket.
      test: [CMD, pg_isready, --host=127.0.0.1, --username=fitserve]
      interval: 2s
      retries: 30

  # FITSERVE_DASK_SCHEDULER=tcp://scheduler:8786 docker compose --profile cluster up
  scheduler:
    <<: *fitserve
    profiles: [cluster]
    command: dask scheduler --no-dashboard
    networks: [cluster]
    healthcheck:
      disable: true

  worker:
    <<: *fitserve
    profiles: [cluster]
    command: dask worker tcp://scheduler:8786 --nthreads 1 --no-dashboard
    scale: 2
    volumes:
      - store:/data
    networks: [cluster]
    healthcheck:
      disable: true
    depends_on: [scheduler]

networks:
  # Whoever reaches a Dask scheduler can run code on its workers.
  cluster:
    internal: true
  database:
    internal: true

volumes:
  store:
  database:
