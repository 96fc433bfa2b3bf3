"""Live traffic and alerts as JSON."""

from datetime import UTC, datetime, timedelta
from typing import Annotated, Any

from fastapi import APIRouter, HTTPException, Query

from ragcaliper.language import tr
from ragcaliper.store.alerts import Alert, Alerts
from ragcaliper.store.rollups import Rollups
from ragcaliper.store.traffic import Filter, Page, State, Trace, Traffic
from ragcaliper.web.api import Limit, Offset
from ragcaliper.web.visit import Reader, Visit

router = APIRouter()

Days = Annotated[float, Query(gt=0, le=3_650)]


@router.get("/v1/traffic")
def summary(visit: Reader, days: Days = 1, segment: str | None = None) -> dict[str, Any]:
    """Counts and mean scores with their intervals: in all, by segment and over time."""
    rollups, since = Rollups(visit.store), _ago(days)
    return {
        "waiting": Traffic(visit.store).waiting(),
        "summary": rollups.summary(since, segment=segment),
        "segments": rollups.segments(since),
        "series": rollups.series(since, segment=segment),
    }


@router.get("/v1/traffic/traces")
def list_traces(
    visit: Reader,
    days: Days = 1,
    segment: str | None = None,
    session: str | None = None,
    state: State | None = None,
    flagged: bool = False,
    tag: str = "",
    value: str = "",
    sort: str = "-time",
    limit: Limit = 100,
    offset: Offset = 0,
) -> Page:
    """Judged traces, by `time` or a metric; a minus reverses that. Pages end at the 10,000th."""
    since, tags = _ago(days), {tag: value} if tag else {}
    where = Filter(since=since, segment=segment, session=session, state=state, flagged=flagged, tags=tags)
    order: dict[str, Any] = {"sort": sort.removeprefix("-"), "descending": sort.startswith("-")}
    return Traffic(visit.store).page(where, offset=offset, limit=limit, **order)


@router.get("/v1/traffic/traces/{trace_id:path}")
def get_trace(visit: Reader, trace_id: str) -> Any:
    """One trace, with its sample, scores, claims and feedback."""
    return find_trace(visit, trace_id)


@router.get("/v1/alerts")
def list_alerts(visit: Reader, limit: Limit = 100) -> dict[str, list[Alert]]:
    """The open alerts, then the newest, each with its deliveries."""
    return {"alerts": Alerts(visit.store).recent(limit)}


def find_trace(visit: Visit, trace_id: str) -> Trace:
    if found := Traffic(visit.store).find(trace_id):
        return found
    words = tr(
        "There is no such trace. It was not sampled, is not scored yet, or has expired.",
        "没有这条链路：可能未被抽样、尚未打分，或已过保留期。",
    )
    raise HTTPException(404, words)


def _ago(days: float) -> datetime:
    return datetime.now(UTC) - timedelta(days=days)
