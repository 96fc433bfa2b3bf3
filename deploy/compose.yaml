# ragcaliper for a team. docs/monitor.md has the commands that start it.
name: ragcaliper

x-ragcaliper: &ragcaliper
  build:
    context: ..
    dockerfile: deploy/Dockerfile
  environment:
    RAGCALIPER_DB: postgresql://ragcaliper@postgres/ragcaliper
    PGPASSWORD: ${POSTGRES_PASSWORD:?Set POSTGRES_PASSWORD in deploy/.env}
    RAGCALIPER_API_KEY: ${RAGCALIPER_API_KEY:-}
  volumes:
    - ./ragcaliper.toml:/home/ragcaliper/ragcaliper.toml:ro
    - models:/home/ragcaliper/.cache
  depends_on:
    postgres:
      condition: service_healthy
  restart: unless-stopped

services:
  server:
    <<: *ragcaliper
    command: [serve, --host, 0.0.0.0]
    ports: ["127.0.0.1:8765:8765"]
    healthcheck:
      test: [CMD, python, -c, "import urllib.request as web; web.urlopen('http://127.0.0.1:8765/healthz')"]
      start_period: 10m

  worker:
    <<: *ragcaliper
    command: [worker]

  postgres:
    image: postgres:15
    environment:
      POSTGRES_USER: ragcaliper
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?Set POSTGRES_PASSWORD in deploy/.env}
    volumes: ["postgres:/var/lib/postgresql/data"]
    healthcheck:
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, ragcaliper]
      interval: 5s
    restart: unless-stopped

  prometheus:
    image: prom/prometheus:v2.53.0
    volumes: ["./prometheus:/etc/prometheus:ro", "prometheus:/prometheus"]
    restart: unless-stopped

  grafana:
    image: grafana/grafana:11.6.0
    environment:
      GF_SECURITY_ADMIN_PASSWORD: ${GRAFANA_PASSWORD:?Set GRAFANA_PASSWORD in deploy/.env}
      GF_ANALYTICS_REPORTING_ENABLED: "false"
      GF_ANALYTICS_CHECK_FOR_UPDATES: "false"
      GF_ANALYTICS_CHECK_FOR_PLUGIN_UPDATES: "false"
      GF_NEWS_NEWS_FEED_ENABLED: "false"
    volumes:
      - ./grafana/datasources.yaml:/etc/grafana/provisioning/datasources/ragcaliper.yaml:ro
      - ./grafana/dashboards.yaml:/etc/grafana/provisioning/dashboards/ragcaliper.yaml:ro
      - ./grafana/ragcaliper.json:/etc/grafana/dashboards/ragcaliper.json:ro
      - grafana:/var/lib/grafana
    ports: ["127.0.0.1:3000:3000"]
    restart: unless-stopped

volumes:
  grafana:
  models:
  postgres:
  prometheus:
