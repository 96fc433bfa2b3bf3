"""Pages of live traffic: its quality over time, its traces, and alerts."""

from dataclasses import replace
from datetime import UTC, datetime, timedelta
from typing import Annotated, Any, Literal

from fastapi import APIRouter, Form, Query, Response

from ragcaliper.errors import InputError
from ragcaliper.gold.files import add_cases
from ragcaliper.language import tr
from ragcaliper.results.trend import Point
from ragcaliper.store.alerts import Alerts
from ragcaliper.store.rollups import Rollup, Rollups, step_for
from ragcaliper.store.schema_monitor import SORTABLE
from ragcaliper.store.traffic import MOST_COUNTED, SEARCH_DEPTH, Filter, Traffic
from ragcaliper.web.live_api import find_trace
from ragcaliper.web.tables import Column, Slice, Table, metric_columns, slice_table
from ragcaliper.web.visit import Admin, Labeller, Reader

router = APIRouter(include_in_schema=False)

Period = Literal["1h", "24h", "7d", "30d", "365d"]
TraceId = Annotated[str, Query(alias="id")]

_SHOWN: dict[str, dict[str, Any]] = {
    "unfaithful": {"below": {"faithfulness": 1.0}},
    "refused": {"at_least": {"refusal_rate": 1.0}},
    "disliked": {"liked": False},
    "flagged": {"flagged": True},
    "failed": {"state": "failed"},
}
_MOST_ALERTS = 1_000


@router.get("/live")
def live(visit: Reader, period: Period = "24h", segment: str = "") -> Response:
    rollups, since = Rollups(visit.store), _start(period)
    summary, found = rollups.summary(since, segment or None), rollups.series(since, segment or None)
    step, segments = step_for(since), rollups.segments(since)
    starts = range(int(since.timestamp()) // step * step, int(datetime.now(UTC).timestamp()) + 1, step)
    series = {(at := datetime.fromtimestamp(start, UTC)): found.get(at, Rollup({})) for start in starts}
    slices = [
        Slice(name or None, each.counts["scored"], each.metrics, name and visit.link(segment=name))
        for name, each in segments.items()
    ]
    return visit.page(
        "live.html",
        period=period,
        segment=segment,
        metrics=rollups.metrics,
        summary=summary,
        series=series,
        lines={name: _points(list(series.values()), name) for name in summary.metrics},
        segments=segments,
        by_segment=slice_table(visit, tr("Segment", "分组"), tr("Scored", "已评分"), slices, rollups.metrics),
        waiting=Traffic(visit.store).waiting(),
        alerts=Alerts(visit.store).active(),
    )


@router.get("/live/traces")
def traces(
    visit: Reader, period: Period = "24h", segment: str = "", show: str = "", session: str = ""
) -> Response:
    rollups, since = Rollups(visit.store), _start(period)
    columns = [Column(tr("When", "时间"), "time"), Column(tr("Question and answer", "问题与回答"))]
    table = Table(visit, [*columns, Column(""), *metric_columns(SORTABLE)], sort="-time")
    where = Filter(segment=segment or None, session=session or None, text=table.search or None)
    page = Traffic(visit.store).page(
        replace(where, since=None if session else since, **_SHOWN.get(show, {})),
        # Refusals all have one rate, and its index holds them in order of time.
        sort="refusal_rate" if (show, table.key) == ("refused", "time") else table.key,
        descending=table.descending,
        offset=table.offset,
        limit=table.size,
    )
    table.total, table.more = page.total, page.total >= MOST_COUNTED
    if table.page > table.pages:
        return visit.redirect(table.link(page=table.pages))
    chosen: dict[str, Any] = {"period": period, "segment": segment, "show": show, "session": session}
    chosen |= {"rulers": rollups.rulers, "segments": rollups.segments(since), "depth": SEARCH_DEPTH}
    return visit.page("traces.html", table=table, lines=page.lines, **chosen)


@router.get("/live/trace")
def trace(visit: Reader, trace_id: TraceId, gold: Literal["", "added", "known"] = "") -> Response:
    found = find_trace(visit, trace_id)
    return visit.page("trace.html", trace=found, metrics=Rollups(visit.store).rulers[found.ruler], gold=gold)


@router.post("/live/trace/gold")
def add_to_gold(visit: Labeller, trace_id: TraceId, reference: Annotated[str, Form()] = "") -> Response:
    """The trace's own answer is never taken for the right one."""
    path, found = visit.settings.server.gold_file, find_trace(visit, trace_id)
    if path is None:
        raise InputError(tr("Start the server with --gold-file.", "请用 --gold-file 启动服务。"))
    sample, reference = found.case.sample, reference.replace("\r\n", "\n").strip()
    case = {"question": sample.question, "history": sample.history, "reference": reference}
    tags = {"origin": "logged", "trace": found.id, "segment": found.segment, "needs_review": not reference}
    given = {name: value for name, value in (case | tags).items() if value}
    added = add_cases(path, [given], visit.settings.columns)
    return visit.redirect(visit.link("/live/trace", gold="added" if added else "known"))


@router.post("/live/trace/flag")
def flag(visit: Labeller, trace_id: TraceId, flagged: Annotated[bool, Form()]) -> Response:
    Traffic(visit.store).flag([find_trace(visit, trace_id).id], flagged)
    return visit.redirect(visit.link("/live/trace"))


@router.get("/alerts")
def alerts(visit: Reader) -> Response:
    titles = {
        "message": tr("What happened", "内容"),
        "opened": tr("Opened", "触发时间"),
        "closed": tr("Recovered", "恢复时间"),
    }
    sortable = [Column(title, key) for key, title in titles.items()]
    table = Table(visit, [Column(""), *sortable, Column(tr("Sent to", "通知渠道")), Column("")])
    recent = Alerts(visit.store).recent(_MOST_ALERTS)
    shown = table.pick(recent, lambda alert: {key: getattr(alert, key) for key in titles})
    return visit.page("alerts.html", table=table, alerts=shown)


@router.post("/alerts/{number}/close")
def close_alert(visit: Admin, number: int) -> Response:
    kept = Alerts(visit.store)
    for alert in kept.active():
        if alert.number == number:
            kept.close(alert.key)
    return visit.redirect("/alerts")


def _start(period: Period) -> datetime:
    return datetime.now(UTC) - timedelta(hours=int(period[:-1]) * (24 if period.endswith("d") else 1))


def _points(series: list[Rollup], metric: str) -> list[Point | None]:
    points: list[Point | None] = []
    ruler = None
    for each in series:
        summary = each.metrics.get(metric)
        if summary is None or summary.mean is None:
            points.append(None)
            continue
        numbers = summary.model_dump(include={"mean", "low", "high", "scored", "failed"})
        points.append(Point(**numbers, new_ruler=ruler not in (None, each.ruler or ruler), new_data=False))
        ruler = each.ruler or ruler
    return points
