"""Samples from a file, a table or one mapping."""

import math
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import lru_cache
from itertools import chain, islice
from typing import Any

import polars as pl

from ragcaliper.advice import advice
from ragcaliper.errors import InputError
from ragcaliper.language import tr
from ragcaliper.samples import doubts
from ragcaliper.samples.aliases import KNOWN_NAMES, Plan, plan_columns, without_outputs
from ragcaliper.samples.cells import read_cell
from ragcaliper.samples.dialects import is_our_export, standardise
from ragcaliper.samples.fields import PARALLEL, field_series, not_parallel, read_fields, reconcile
from ragcaliper.samples.identity import digests_of, version_of, with_ids
from ragcaliper.samples.sample import BULKY_FIELDS, FIELDS, Sample
from ragcaliper.samples.spool import Spool
from ragcaliper.samples.table import (
    PIECE_BYTES,
    Table,
    as_text,
    column_of,
    joined,
    missing_column,
    plain,
    refusal,
    stack,
)
from ragcaliper.samples.tables import read_pieces
from ragcaliper.samples.tags import read_tags

_SUBJECTS = {"question", "answer", "retrieved_ids", "reranked_ids", "context_ids", "relevant_ranks"}


@dataclass(frozen=True)
class Dataset:
    """Checked samples, and how they were read."""

    samples: pl.DataFrame
    source: str
    mapping: Mapping[str, str]
    """Field -> the user's column."""
    version: str
    """A hash of the content, the same in any format."""
    warnings: tuple[str, ...] = ()
    numbers: pl.Series | None = None
    """The line or row of the source that each sample came from."""
    spool: Spool | None = None
    """Holds the bulky fields of a file that is streamed. `samples` is then only its outline."""

    def batches(self) -> Iterator[pl.DataFrame]:
        return self.spool.beside(self.samples) if self.spool else iter([self.samples])


@dataclass(frozen=True)
class _Piece:
    fields: pl.DataFrame
    tags: Table
    """Not yet typed, since that takes the whole column."""
    mapping: dict[str, str]
    uses: dict[str, str | None]
    """The field that each column holds; None for a tag."""


def read_samples(
    source: object,
    *,
    columns: Mapping[str, str] | None = None,
    encoding: str | None = None,
    with_target: bool = False,
    as_gold: bool = False,
    is_metric: Callable[[str], bool] = lambda _: False,
    stream: bool = False,
) -> Dataset:
    """Read and check every row of anything that `read_table` takes.

    `columns` (field -> column) overrides the known names. `with_target` says that an application will
    supply the outputs, so that none is read. A column that `is_metric` becomes the tag `source.<name>`.
    `as_gold` says that the file is known to hold gold, so that reading its answers as such needs no warning.
    With `stream`, the bulky fields of a large file go to `Dataset.spool`.
    """
    chosen = columns or {}
    expect = KNOWN_NAMES | set(filter(None, chosen.values()))
    tables = read_pieces(source, PIECE_BYTES if stream else math.inf, encoding=encoding, expect=expect)
    pieces = (_read_piece(table, chosen, with_target, as_gold) for table in tables)
    first = list(islice(pieces, 2))
    spool = Spool() if len(first) > 1 else None
    whole, digests = _spooled(chain(first, pieces), spool) if spool else (first[0], None)
    table = whole.tags
    samples = with_ids(whole.fields, digests).with_columns(read_tags(table.frame.get_columns(), is_metric))
    _check_ids(table, samples["id"], whole.mapping.get("id"))
    warnings = tuple(dict.fromkeys(table.warnings))
    dataset = Dataset(samples, table.source, whole.mapping, "", warnings, table.numbers, spool)
    return replace(dataset, version=version_of(dataset.batches()))


def _read_piece(original: Table, chosen: Mapping[str, str], with_target: bool, as_gold: bool) -> _Piece:
    exported = is_our_export(original)
    table = standardise(original, _whole_columns(original, chosen))
    plan = plan_columns(table.frame.columns, chosen, table.source)
    if not exported:
        table = doubts.without_remarks(table, plan)
    if with_target:
        plan = without_outputs(plan, may_be_gold=not exported)
    fields, mapping = read_fields(table, plan.fields)
    _check_usable(table, fields, plan, with_target)
    fields, notes = doubts.with_empty_outputs(table, fields, mapping, exported=exported)
    notes += doubts.broken_lists(table, fields, mapping)
    notes += doubts.replaced_outputs(table, plan, mapping) if with_target and not as_gold else []
    tags = pl.DataFrame([table.frame[name] for name in plan.tags] or None, height=table.frame.height)
    uses = dict.fromkeys(plan.tags) | {name: field for field, names in plan.fields.items() for name in names}
    return _Piece(fields, replace(table, frame=tags, warnings=(*table.warnings, *notes)), mapping, uses)


def _spooled(pieces: Iterable[_Piece], spool: Spool) -> tuple[_Piece, pl.Series]:
    """The outline of all the pieces, and the hashes that missing ids are made from."""
    outlines, digests, tags, mapping, uses = [], [], [], dict[str, str](), dict[str, str | None]()
    for piece in pieces:
        _check_alike(piece, uses)
        spool.add(piece.fields.drop(set(piece.fields.columns) - BULKY_FIELDS), piece.fields.height)
        outlines.append(piece.fields.drop(BULKY_FIELDS, strict=False))
        digests.append(digests_of(piece.fields))
        tags.append(piece.tags)
        mapping, uses = piece.mapping | mapping, piece.uses | uses
    return _Piece(stack(outlines), joined(tags), mapping, uses), pl.concat(digests)


def _check_alike(piece: _Piece, earlier: Mapping[str, str | None]) -> None:
    """A column's meaning can depend on which others there are, and must not change midway."""
    for name, use in earlier.items():
        if piece.uses.get(name, use) != use:
            problem = tr(
                "a new column further on changes what this one means. Split the file.",
                "后面出现的新列改变了这一列的含义。请拆分文件。",
            )
            problem += advice("--column", "Or give --column.", "也可以用 --column 指定。")
            raise piece.tags.error(0, name, problem)


def _whole_columns(table: Table, chosen: Mapping[str, str]) -> set[str]:
    """The columns whose objects are one value, as id -> grade is. Others may hold fields or tags."""
    present = {field: name for field, name in chosen.items() if table.find(name)}
    plan = plan_columns(table.frame.columns, present, table.source)
    envelopes = {table.find("input"), table.find("output")}
    return {name for names in plan.fields.values() for name in names} - envelopes


def _check_usable(table: Table, fields: pl.DataFrame, plan: Plan, with_target: bool) -> None:
    found = set(fields.columns)
    judged_retrieval = "contexts" in found and found & {"reference", "evidence"}
    if "question" in found or (not with_target and (found & _SUBJECTS or judged_retrieval)):
        return
    if plan.fields.get("question"):
        name = plan.fields["question"][0]
        problem = tr(f"{table.source}: the column {name!r} is blank.", f"{table.source}：{name!r} 列是空的。")
    else:
        problem = missing_column(table.source, "question", table.frame.columns)
    fix = advice(
        "--column",
        "Name the column of questions with --column question=NAME (in Python, columns={'question': NAME}).",
        "请用 --column question=列名 指定问题所在的列（Python 中为 columns={'question': 列名}）。",
    )
    raise InputError(problem + fix)


def _check_ids(table: Table, ids: pl.Series, column: str | None) -> None:
    for index in (~ids.is_first_distinct()).arg_true().head(1):
        first = table.numbers[(ids == ids[index]).arg_true()[0]]
        problem = tr(
            f"the id {ids[index]!r} is also that of {table.unit} {first}. Make the ids unique.",
            f"ID {ids[index]!r} 与第 {first} 行重复。请保证 ID 唯一。",
        )
        problem += advice(
            "--column",
            "Or pass --column id= to have them made from the questions.",
            "也可以加上 --column id= 改为根据问题生成。",
        )
        raise table.error(index, column, problem)


@lru_cache(maxsize=256)
def _plan_for(keys: tuple[str, ...]) -> Plan:
    return plan_columns(keys, {}, "")


def sample_from(mapping: Mapping[str, Any]) -> Sample:
    """One sample, by the same names and rules as a row of a file. Its id is "" unless one is given."""
    row = {str(key): value for key, value in mapping.items()}
    plan = _plan_for(tuple(row))
    own: dict[str, Any] = {}
    brought: dict[str, Any] = {}
    for field, names in plan.fields.items():
        for name in names:
            try:
                found = read_cell(field, row[name])
            except (ValueError, TypeError, RecursionError) as error:
                raise refusal(repr(name), str(error)) from error
            own[field] = reconcile(field, names, own.get(field), found.pop(field, None))
            brought |= found
    fields = brought | {field: value for field, value in own.items() if value is not None}
    for field, other in PARALLEL.items():
        items, wanted = fields.get(field), fields.get(other)
        if items is not None and wanted is not None and len(items) != len(wanted):
            raise InputError(not_parallel(field, len(items), len(wanted)))
    return Sample(**fields, tags={name: _tag(row[name]) for name in plan.tags})


def _tag(value: Any) -> Any:
    value = plain(value)
    return as_text(value) if isinstance(value, list | dict) else value


def frame_of(samples: Iterable[Sample]) -> pl.DataFrame:
    """Samples as a table: `id`, the fields that any of them has, and their tags. Ids stay as they are."""
    rows = list(samples)
    values = {field: [getattr(sample, field) for sample in rows] for field in FIELDS}
    fields = [field_series(f, v) for f, v in values.items() if f == "id" or any(x is not None for x in v)]
    names = dict.fromkeys(name for sample in rows for name in sample.tags)
    return pl.DataFrame([*fields, *(column_of(n, [sample.tags.get(n) for sample in rows]) for n in names)])
