"""Pages of runs: the list, trends, one run, its slices and its samples."""

from typing import Annotated, Literal
from urllib.parse import quote, urlencode

import polars as pl
from fastapi import APIRouter, HTTPException, Query, Response

from ragcaliper.calibration import wording as checks
from ragcaliper.calibration.corrected import corrected_if_labelled
from ragcaliper.conversations.blame import replays
from ragcaliper.conversations.views import section
from ragcaliper.language import tr
from ragcaliper.report.cases import shortfalls, with_failures, worst_positions
from ragcaliper.report.wording import leading
from ragcaliper.results.run import Run, slicing_column
from ragcaliper.runs.trend import trend_of
from ragcaliper.samples.sample import tag_names
from ragcaliper.web.tables import Column, Slice, Table, metric_columns, slice_table
from ragcaliper.web.visit import Reader

router = APIRouter(include_in_schema=False)

_METRIC_COLUMNS = 6
_TREND_RUNS = 30
_MOST_VALUES = 50
_WORST = 5


@router.get("/runs")
def list_runs(visit: Reader) -> Response:
    runs = visit.store.runs()
    metrics = _leading(runs[:_TREND_RUNS])
    columns = [Column(""), Column(tr("Run", "评测"), "_title"), Column(tr("When", "时间"), "_created")]
    columns += [Column(tr("Samples", "样本数"), "_samples", True), *metric_columns(metrics)]
    table = Table(visit, columns, size=25)
    shown = table.pick(runs, lambda run: _row(run, metrics))
    finished = [run for run in runs if run.info.status == "finished"]
    alike = [run for run in finished if run.info.kind == finished[0].info.kind][:_TREND_RUNS]
    trend = trend_of(alike[::-1], _leading(alike, 4)) if len(alike) > 1 else None
    return visit.page("runs.html", table=table, runs=shown, total=len(runs), metrics=metrics, trend=trend)


@router.get("/trends")
def trends(visit: Reader, name: str = "", last: Literal["10", "30", "100"] = "30") -> Response:
    finished = [run for run in visit.store.runs() if run.info.status == "finished"]
    runs = [run for run in finished if name in ("", run.info.name)][: int(last)]
    names = {run.info.name: run.info.name for run in finished if run.info.name}
    return visit.page("trends.html", trend=trend_of(runs[::-1]), names=names, name=name, last=last)


@router.get("/runs/{name}")
def overview(visit: Reader, name: str) -> Response:
    run = visit.run(name)
    worst = list(run.cases(worst_positions(run, _WORST)))
    corrected = corrected_if_labelled(run, visit.store, visit.settings)
    return visit.page("overview.html", run=run, worst=worst, corrected=corrected, checks=checks)


@router.get("/runs/{name}/slices")
def slices(visit: Reader, name: str, by: str = "") -> Response:
    run = visit.run(name)
    tags = _categories(run)
    by = by or next(iter(tags), "")
    found = run.slices(by) if by else {}
    link = f"/runs/{quote(run.info.id)}/samples?" + urlencode({"tag": by, "value": ""})
    rows = [Slice(key, each.samples, each.metrics, link + quote(key or "")) for key, each in found.items()]
    metrics = {metric: run.info.metrics[metric] for metric in _leading([run], len(run.info.metrics))}
    table = slice_table(visit, by, tr("Samples", "样本数"), rows, metrics)
    return visit.page("slices.html", run=run, tags=tags, by=by, slices=found, link=link, table=table)


@router.get("/runs/{name}/conversations")
def conversations(visit: Reader, name: str) -> Response:
    run = visit.run(name)
    if run.info.kind != "conversations":
        raise HTTPException(404)
    return visit.page("dialogues.html", run=run, section=section(list(replays(run))))


@router.get("/runs/{name}/samples")
def samples(
    visit: Reader, name: str, show: Literal["", "short", "failed"] = "", tag: str = "", value: str = ""
) -> Response:
    run = visit.run(name)
    metrics = _leading([run])
    columns = [Column("ID", "_id"), Column(tr("Question and answer", "问题与回答"), "_question")]
    columns += [*metric_columns(metrics), Column(tr("Shortfall", "差距"), "_gap", True)]
    table = Table(visit, columns, sort="-_gap")
    rows = pl.DataFrame(
        [
            *(run.field(field).alias("_" + field) for field in ("id", "question", "answer")),
            shortfalls(run).alias("_gap"),
            *run.values,
        ]
    ).with_row_index("_at")
    wanted = {"": pl.lit(True), "short": pl.col("_gap") > 0, "failed": pl.lit(with_failures(run))}
    in_slice = slicing_column(run.outline, tag).cast(pl.String).fill_null("") == value if tag else True
    page = table.take(rows.filter(wanted[show], in_slice))
    shown = zip(run.cases(page["_at"].to_list()), page["_gap"], strict=True)
    return visit.page(
        "samples.html", run=run, table=table, shown=shown, metrics=metrics, show=show, tag=tag, value=value
    )


@router.get("/runs/{name}/samples/{number}")
def sample(visit: Reader, name: str, number: int) -> Response:
    """By its place in the run, from 1: an id may hold what no path can."""
    run = visit.run(name)
    if not 1 <= number <= run.outline.height:
        raise HTTPException(404)
    return visit.page("sample.html", run=run, case=next(run.cases([number - 1])))


@router.get("/runs/{name}/sample")
def sample_by_id(visit: Reader, name: str, sample_id: Annotated[str, Query(alias="id")]) -> Response:
    return sample(visit, name, visit.run(name).case(sample_id).position + 1)


def _categories(run: Run) -> list[str]:
    """The tags worth slicing by, first those that the run names."""
    few = [tag for tag in tag_names(run.outline) if 1 < run.outline[tag].n_unique() <= _MOST_VALUES]
    return list(dict.fromkeys([*run.info.by, *few]))


def _leading(runs: list[Run], most: int = _METRIC_COLUMNS) -> list[str]:
    return leading({name: info for run in runs for name, info in run.info.metrics.items()}, most)


def _row(run: Run, metrics: list[str]) -> dict[str, object]:
    info = run.info
    # An unfinished run has no stored summary, and making one would load all its rows.
    known = run.summary.metrics if info.status == "finished" else {}
    words = [info.id, info.source, info.commit or "", *(f"{k}={v}" for k, v in info.labels.items())]
    about = {"_title": info.title, "_created": info.created, "_samples": info.samples}
    means = {name: known[name].mean if name in known else None for name in metrics}
    return {**about, **means, "_words": " ".join(words)}
