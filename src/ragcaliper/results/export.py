"""A run as rows, for a file or a data frame."""

from pathlib import Path
from typing import Any

import polars as pl

from ragcaliper.results.files import write_table
from ragcaliper.results.info import RunInfo
from ragcaliper.results.run import Run

_SPAN = {"start": pl.Int64, "end": pl.Int64}
_CLAIM = pl.Struct(
    {
        "text": pl.String,
        "verdict": pl.String,
        **_SPAN,
        "probability": pl.Float64,
        "reason": pl.String,
        "evidence": pl.List(pl.Struct({"passage": pl.Int64, **_SPAN})),
        "faults": pl.List(pl.Struct(_SPAN)),
    }
)


def rows_of(run: Run, *, one_reference: bool | None = None) -> pl.DataFrame:
    """Each sample's fields, a number or null for each metric, why each null, and the answer's claims."""
    samples = run.samples
    if "reference" in samples.columns and (_one_reference(run) if one_reference is None else one_reference):
        samples = samples.with_columns(pl.col("reference").list.first())
    found = run.findings["details"].str.json_decode(
        pl.Struct({"answer": pl.Struct({"claims": pl.List(_CLAIM)})})
    )
    claims = found.struct.field("answer").struct.field("claims").fill_null([])
    columns = [*run.values, *_reasons(run), claims.alias("claims")]
    taken = {column.name for column in columns} | {"run_settings"}
    return samples.rename({name: f"source.{name}" for name in samples.columns if name in taken}).hstack(
        columns
    )


def export_run(run: Run, path: Path) -> None:
    one = _one_reference(run)
    write_table((rows_of(each, one_reference=one) for each in run.batches()), path, _settings(run.info))


def _one_reference(run: Run) -> bool:
    """Where no sample has several, the column holds texts and not lists."""
    return all((references.list.len() == 1).all() for (references,) in run.scan_fields("reference"))


def _reasons(run: Run) -> list[pl.Series]:
    why_null = [
        pl.when(pl.col(name).struct.field("value").is_null())
        .then(pl.col(name).struct.field("reason"))
        .alias(name)
        for name in run.scores.columns
    ]
    return run.scores.select(reasons=pl.struct(why_null)).get_columns() if why_null else []


def _settings(info: RunInfo) -> dict[str, Any]:
    about = info.model_dump(
        mode="json",
        include={"id", "name", "project", "created", "source", "data_version", "target", "commit", "labels"},
        exclude_none=True,
    )
    return about | {"ruler": info.ruler}
