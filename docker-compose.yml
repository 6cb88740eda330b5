name: fitserve

services:
  api:
    build: .
    image: fitserve:local
    pull_policy: build
    init: true
    restart: unless-stopped
    ports:
      - 127.0.0.1:${FITSERVE_PORT:-8000}:8000
    environment:
      FITSERVE_DATABASE_URL: postgresql://fitserve:${POSTGRES_PASSWORD:-fitserve}@db/fitserve
      FITSERVE_API_KEYS: ${FITSERVE_API_KEYS:-}
    volumes:
      - store:/data
    networks: [default, database]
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

networks:
  database:
    internal: true

volumes:
  store:
  database:
