"""The dashboard and the HTTP API. Its modules parse, call and show. They need the `server` extra."""

from ragcaliper.extras import require

for _module in ("fastapi", "uvicorn", "prometheus_client", "opentelemetry.proto"):
    require(_module, "server")
