"""The web application: every router behind one shield."""

from functools import lru_cache
from importlib import import_module, metadata

from fastapi import FastAPI
from fastapi.staticfiles import StaticFiles

from ragcaliper.settings import Settings
from ragcaliper.store import Store
from ragcaliper.store.tokens import Tokens
from ragcaliper.web.access import Access
from ragcaliper.web.intake import prepare
from ragcaliper.web.problems import EXPECTED, explain
from ragcaliper.web.shield import Shield

ROUTERS = (
    "entrance",
    "runs",
    "analysis",
    "live",
    "review",
    "api",
    "intake",
    "experiments",
    "live_api",
)
"""The modules of this package that have a `router`."""

_RUNS_IN_MEMORY = 2


def create_app(settings: Settings, store: Store) -> FastAPI:
    access = Access(settings.server, Tokens(store))
    app = FastAPI(
        title="ragcaliper",
        version=metadata.version("ragcaliper"),
        docs_url=None,  # the stock pages load their scripts from elsewhere
        redoc_url=None,
        telemetry={"tracing": False, "metrics": False, "logs": False, "auto_configure": False},
    )
    app.state.settings, app.state.store, app.state.access = settings, store, access
    app.state.recent_runs = lru_cache(_RUNS_IN_MEMORY)(store.run)
    app.add_middleware(Shield, access=access, body_limit=int(settings.server.max_body_mb * 2**20))
    for kind in EXPECTED:
        app.add_exception_handler(kind, explain)
    for name in ROUTERS:
        app.include_router(import_module(f"ragcaliper.web.{name}").router)
    app.mount("/static", StaticFiles(packages=[("ragcaliper.web", "static")]))
    prepare(app)
    return app
