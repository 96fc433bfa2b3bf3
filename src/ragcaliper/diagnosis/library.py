"""The library of bad cases: each with its cause, and whether it is fixed or has come back."""

from collections.abc import Set
from dataclasses import asdict, dataclass, replace
from typing import Any, Literal, get_args

import polars as pl

from ragcaliper.corpus.reading import read_corpus
from ragcaliper.diagnosis.causes import CAUSES
from ragcaliper.diagnosis.diagnose import GOOD, facts_of, signals_of
from ragcaliper.diagnosis.reasons import reasons
from ragcaliper.errors import InputError
from ragcaliper.language import tr
from ragcaliper.runs.baseline import RunOrName, run_of
from ragcaliper.settings import load_settings
from ragcaliper.store import Store
from ragcaliper.store.diagnosis import Cases

Status = Literal["returned", "open", "fixed"]


@dataclass(frozen=True, kw_only=True)
class BadCase:
    """A sample is the same case in every run that has its id and its question."""

    id: str
    question: str | None
    answer: str | None
    """The latest bad one."""
    cause: str
    why: str
    status: Status = "open"
    ruling: str | None = None
    """A person's cause, or `good`. It lapses when the answer or the cause that is found changes."""
    note: str = ""
    run: str
    """The latest run that had the case, and `seen` is its time."""
    seen: float
    metrics: list[str]
    """Those that showed it to be bad. A run without them cannot show that it is fixed."""


def bad_cases(**settings: Any) -> list[BadCase]:
    """The project's library, first the cases that came back, and last those that are fixed."""
    with Store(load_settings(**settings)) as store:
        cases = [BadCase(**fields) for fields in Cases(store).all()]
    return sorted(cases, key=lambda case: (get_args(Status).index(case.status), case.id))


def collect_cases(run: RunOrName, *, corpus: object = None, **settings: Any) -> list[BadCase]:
    """Add a run's bad samples, and mark known cases as fixed or returned. Gives those new or changed."""
    found, chosen = run_of(run, settings), load_settings(**settings)
    signals = signals_of(found)
    facts = facts_of(found, chosen, signals, None if corpus is None else read_corpus(corpus))
    samples = facts.select("id", "cause", reasons(facts), found.field("question"), found.field("answer"))
    settled = facts["checked"] & facts["finding"].ne_missing("unexplained:failed")
    known = {(case.id, case.question): case for case in bad_cases(**settings)}
    concerned = pl.col("cause").is_not_null() | pl.col("id").is_in([name for name, _ in known])
    about = {"run": found.info.id, "seen": found.info.created.timestamp(), "metrics": sorted(signals)}
    moves = []
    for row in samples.filter(settled, concerned).iter_rows(named=True):
        old = known.get((row["id"], row["question"]))
        if new := _next(old, row | about, signals):
            moves.append((old, new))
    with Store(chosen) as store:
        Cases(store).put([asdict(new) for _, new in moves])
    return [new for old, new in moves if not old or old.status != new.status]


def overrule(sample: str, cause: str, note: str = "", **settings: Any) -> BadCase:
    """Give a case of the library another cause, or `good`. Later diagnoses follow the ruling."""
    if cause not in (*CAUSES, GOOD):
        known = ", ".join((*CAUSES, GOOD))
        raise InputError(
            tr(f"There is no cause {cause!r}. Try: {known}.", f"没有原因 {cause!r}。可选：{known}。")
        )
    case = _latest(sample, settings)
    case = replace(case, ruling=None if cause == case.cause else cause, note=note)
    with Store(load_settings(**settings)) as store:
        Cases(store).put([asdict(case)])
    return case


def remove_case(sample: str, **settings: Any) -> None:
    """Take a case, and the text that it keeps, out of the library."""
    with Store(load_settings(**settings)) as store:
        Cases(store).remove(asdict(_latest(sample, settings)))


def _next(old: BadCase | None, row: dict[str, Any], signals: Set[str]) -> BadCase | None:
    """The case after this run, or None if the run has nothing to say about it."""
    if old is None:
        return BadCase(**row) if row["cause"] else None
    if row["seen"] < old.seen:
        return None
    if row["cause"] is None:
        shown = signals >= set(old.metrics)
        return replace(old, status="fixed", run=row["run"], seen=row["seen"]) if shown else None
    new = BadCase(**row, status="open" if old.status == "open" else "returned")
    same_fault = (old.cause, old.answer) == (new.cause, new.answer)
    return replace(new, ruling=old.ruling, note=old.note) if same_fault else new


def _latest(sample: str, settings: dict[str, Any]) -> BadCase:
    if found := [case for case in bad_cases(**settings) if case.id == sample]:
        return max(found, key=lambda case: case.seen)
    raise InputError(
        tr(
            f"The library has no case {sample!r}. `ragcaliper cases add RUN` adds a run's bad samples.",
            f"案例库中没有 {sample!r}。可用 `ragcaliper cases add 评测` 收录问题样本。",
        )
    )
