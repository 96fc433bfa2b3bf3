"""Runs as JSON, in the shapes that the commands print, and the page that describes the whole API."""

import tempfile
from dataclasses import asdict
from pathlib import Path
from typing import Annotated, Any, Literal

from fastapi import APIRouter, Query, Response

from ragcaliper.diagnosis.diagnose import diagnose
from ragcaliper.results.info import RunInfo
from ragcaliper.runs.compare import compare
from ragcaliper.runs.result import Result
from ragcaliper.runs.trend import trend
from ragcaliper.web.visit import Admin, Anyone, Reader

router = APIRouter()

Json = dict[str, Any]
Limit = Annotated[int, Query(ge=1, le=1000)]
Offset = Annotated[int, Query(ge=0, le=10**9)]


@router.get("/v1/runs")
def list_runs(visit: Reader, limit: Limit = 100, offset: Offset = 0) -> dict[Literal["runs"], list[RunInfo]]:
    """The project's runs, newest first."""
    return {"runs": [run.info for run in visit.store.runs(offset + limit)[offset:]]}


@router.get("/v1/runs/{run}")
def get_run(visit: Reader, run: str) -> Json:
    """A run's summary, as `eval --json` prints it. `run` is an id, a name or `latest`."""
    return Result.of(visit.run(run)).to_dict()


@router.delete("/v1/runs/{run}", status_code=204)
def delete_run(visit: Admin, run: str) -> None:
    """Delete a run, and the cached judgments that only it uses."""
    visit.store.delete(visit.run(run).info.id)
    visit.state.recent_runs.cache_clear()


@router.get("/v1/runs/{run}/samples")
def list_samples(visit: Reader, run: str, limit: Limit = 100, offset: Offset = 0) -> Json:
    """Samples in input order, each with its scores, claims and evidence."""
    found = visit.run(run)
    total = found.outline.height
    return {"total": total, "samples": [asdict(case) for case in found.cases(range(total)[offset:][:limit])]}


@router.get("/v1/runs/{run}/export.{kind}", response_class=Response)
def export_run(visit: Reader, run: str, kind: Literal["html", "jsonl", "csv", "xlsx", "parquet"]) -> Response:
    """The report as one page, or the rows as `--out` writes them."""
    result = Result.of(visit.run(run))
    if kind == "html":
        content = result.to_html().encode()
    else:
        with tempfile.TemporaryDirectory() as folder:
            result.export(path := Path(folder) / f"run.{kind}")
            content = path.read_bytes()
    name = "".join(filter(str.isalnum, result.id.encode("ascii", "ignore").decode())) or "run"
    headers = {"Content-Disposition": f'attachment; filename="{name}.{kind}"'}
    return Response(content, headers=headers, media_type="application/octet-stream")


@router.get("/v1/runs/{run}/diagnosis")
def diagnose_run(visit: Reader, run: str, baseline: str | None = None) -> Json:
    """Causes and hotspots, as `diagnose --json` prints them."""
    base = visit.run(baseline) if baseline else None
    return diagnose(visit.run(run), baseline=base, **visit.in_force).to_dict()


@router.get("/v1/compare")
def compare_runs(visit: Reader, base: str, new: str, metrics: str | None = None) -> Json:
    """A paired comparison, as `compare --json` prints it."""
    return compare(visit.run(base), visit.run(new), metrics=metrics).to_dict()


@router.get("/v1/trend")
def get_trend(visit: Reader, name: str | None = None, metrics: str | None = None, last: Limit = 30) -> Json:
    """Metrics across the last runs, as `trend --json` prints them."""
    return trend(name, metrics=metrics, last=last, **visit.in_force).to_dict()


@router.get("/docs", include_in_schema=False)
def docs(visit: Anyone) -> Response:
    return visit.page("docs.html", api=visit.request.app.openapi())
