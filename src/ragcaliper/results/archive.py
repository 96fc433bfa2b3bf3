"""A whole run as one zip file, to carry it from one store to another."""

import io
import zipfile
from pathlib import Path

import polars as pl

from ragcaliper.errors import InputError
from ragcaliper.language import tr
from ragcaliper.results.files import replacing
from ragcaliper.results.info import RunInfo
from ragcaliper.results.run import FINDINGS, PARTS, Run
from ragcaliper.samples.sample import FIELDS
from ragcaliper.samples.score import SCORE

_INFO = "run.v1.json"
_MOST_BYTES = 4 << 30


def write_archive(run: Run, path: Path) -> None:
    with replacing(path) as temporary, zipfile.ZipFile(temporary, "w") as archive:
        archive.writestr(_INFO, run.info.model_dump_json(indent=2))
        for part in PARTS:
            parquet = io.BytesIO()
            getattr(run, part).write_parquet(parquet)
            archive.writestr(f"{part}.parquet", parquet.getvalue())


def read_archive(path: Path) -> Run:
    try:
        with zipfile.ZipFile(path) as archive:
            if sum(member.file_size for member in archive.infolist()) > _MOST_BYTES:
                raise ValueError(tr("it unpacks to over 4 GB", "解压后超过 4 GB"))
            info = RunInfo.model_validate_json(archive.read(_INFO))
            parts = {part: pl.read_parquet(archive.read(f"{part}.parquet")) for part in PARTS}
        run = Run(info, parts.get)
        _check(run)
    except (OSError, KeyError, ValueError, zipfile.BadZipFile, pl.exceptions.PolarsError) as error:
        raise InputError(
            tr(
                f"{path} is not a run that `ragcaliper runs export RUN FILE.zip` wrote: {error}",
                f"{path} 不是由 `ragcaliper runs export RUN FILE.zip` 导出的评测：{error}",
            )
        ) from None
    return run


def _check(run: Run) -> None:
    fields = {name: dtype for name, dtype in run.samples.schema.items() if name in FIELDS}
    if not (
        "id" in fields
        and all(FIELDS[name] == dtype for name, dtype in fields.items())
        and run.samples.height == run.info.samples
        and run.scores.schema == dict.fromkeys(run.info.metrics, SCORE)
        and run.findings.schema == FINDINGS
    ):
        raise ValueError(tr("its tables do not fit its description", "表格与评测说明不符"))
