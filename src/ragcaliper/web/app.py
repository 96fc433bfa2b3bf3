"""The web application: every router behind one shield, and the work that goes on while it serves."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from functools import lru_cache
from importlib import metadata

from fastapi import FastAPI
from fastapi.staticfiles import StaticFiles

from ragcaliper.experiments.canary import check_all
from ragcaliper.guard import Guard
from ragcaliper.monitor.jobs import Job
from ragcaliper.monitor.service import Monitor
from ragcaliper.settings import Settings
from ragcaliper.store import Store
from ragcaliper.store.tokens import Tokens
from ragcaliper.web import analysis, api, entrance, experiments, intake, live, live_api, review, runs
from ragcaliper.web.access import Access
from ragcaliper.web.problems import EXPECTED, explain
from ragcaliper.web.shield import Shield

_CANARY_SECONDS = 600
_RUNS_IN_MEMORY = 2


def create_app(settings: Settings, store: Store) -> FastAPI:
    """All is made here, before the server listens, so that a bad setting is a plain message."""
    access = Access(settings.server, Tokens(store))
    app = FastAPI(
        title="ragcaliper",
        version=metadata.version("ragcaliper"),
        docs_url=None,  # the stock pages load their scripts from elsewhere
        redoc_url=None,
        lifespan=_lifespan,
        telemetry={"tracing": False, "metrics": False, "logs": False, "auto_configure": False},
    )
    app.state.settings, app.state.store, app.state.access = settings, store, access
    app.state.recent_runs = lru_cache(_RUNS_IN_MEMORY)(store.run)
    app.state.checks = intake.Checks(Guard(settings, warm=False))
    app.state.monitor = Monitor(settings, store)
    app.state.monitor.jobs.append(Job("canaries", _CANARY_SECONDS, check_all))
    app.add_middleware(Shield, access=access, body_limit=int(settings.server.max_body_mb * 2**20))
    for kind in EXPECTED:
        app.add_exception_handler(kind, explain)
    for module in (entrance, runs, analysis, live, review, api, intake, experiments, live_api):
        app.include_router(module.router)
    app.mount("/static", StaticFiles(packages=[("ragcaliper.web", "static")]))
    return app


@asynccontextmanager
async def _lifespan(app: FastAPI) -> AsyncIterator[None]:
    monitor, checks = app.state.monitor, app.state.checks
    async with monitor.running(score=app.state.settings.monitor.score):
        monitor.repeat("models", checks.warm_up, 5)
        yield
    await asyncio.to_thread(checks.guard.close)
