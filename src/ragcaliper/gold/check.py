"""Which cases of a gold set are stale, repeated or leaked."""

from collections import Counter
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import asdict, dataclass
from functools import cache
from pathlib import Path
from typing import Any

import polars as pl

from ragcaliper.blocking import blocking
from ragcaliper.corpus.reading import read_corpus
from ragcaliper.gold.chunks import with_chunks
from ragcaliper.gold.coverage import Coverage
from ragcaliper.gold.desk import Desk, open_desk
from ragcaliper.gold.files import read_gold
from ragcaliper.gold.logs import read_log, read_training
from ragcaliper.gold.questions import Question
from ragcaliper.gold.staleness import Corpus, judged_stale
from ragcaliper.gold.twins import find_duplicates, find_twins
from ragcaliper.judges.cache import fingerprint
from ragcaliper.language import current_language, tr
from ragcaliper.results.files import write_table
from ragcaliper.samples.identity import version_of
from ragcaliper.samples.sample import Sample, iter_samples
from ragcaliper.samples.tiers import in_tier
from ragcaliper.settings import load_settings

PROBLEMS = ("stale", "duplicate", "leaked", "unchecked")


@dataclass(frozen=True)
class GoldReport:
    version: str
    problems: dict[str, dict[str, str]]
    """For every case's id, each of its `PROBLEMS` and the reason. `unchecked` means that a model failed."""
    checked: list[str]
    retired: int
    coverage: Coverage

    @property
    def counts(self) -> dict[str, int | None]:
        """None for a problem that was not looked for."""
        found = Counter(name for own in self.problems.values() for name in own)
        return {name: found[name] if name in self.checked else None for name in PROBLEMS}

    @property
    def passed(self) -> bool:
        return not any(self.problems.values())

    def to_dict(self) -> dict[str, Any]:
        faulty = {name: own for name, own in self.problems.items() if own}
        head = {"version": self.version, "cases": len(self.problems), "retired": self.retired}
        return head | {"passed": self.passed, **self.counts, "problems": faulty, **asdict(self.coverage)}

    def export(self, path: str | Path) -> None:
        """A row for every case: `id`, `problems`, and in the same order their `reasons`."""
        rows = [(name, list(own), list(own.values())) for name, own in self.problems.items()]
        schema = pl.Schema({"id": pl.String(), "problems": pl.List(pl.String), "reasons": pl.List(pl.String)})
        write_table(pl.DataFrame(rows, schema, orient="row"), Path(path))


async def acheck_gold(
    file: Any,
    corpus: Any = None,
    *,
    train: Any = None,
    logs: Any = None,
    encoding: str | None = None,
    progress: bool = True,
    **settings: Any,
) -> GoldReport:
    """Check the cases in use against each other, and against whichever of these are given.

    Args:
        file: A gold file, or any table of cases.
        corpus: A folder of documents, or a table of chunks.
        train: The questions that a model or a prompt was tuned on.
        logs: What users asked: a file, a table or a stored run.
        encoding: The gold file's encoding, if it is not detected rightly.
        progress: Whether to show progress on standard error.
        **settings: Any key of `ragcaliper.toml`.
    """
    chosen = load_settings(**settings)
    dataset = read_gold(file, chosen.columns, encoding)
    active = dataset.samples.filter(in_tier(dataset.samples, None))
    cases = list(map(with_chunks, iter_samples(active)))
    chunks = None if corpus is None else read_corpus(corpus)
    trained = None if train is None else read_training(train)
    log = None if logs is None else read_log(logs, chosen.model_copy(update={"columns": {}}))
    coverage, found = Coverage.of(active, cases, chosen.gold), dict[str, Any]()
    asked = [(case.question, case.history, case.user, case.reference) for case in cases]
    async with open_desk(chosen, progress, [dataset]) as desk:
        if chunks is not None:
            inputs = version_of(active), version_of(chunks[["id", "text"]])
            found["stale"], used = await _once(desk, "stale", inputs, lambda: _stale(desk, cases, chunks))
            coverage.add_corpus(chunks, used)
        ids = active["id"].to_list()
        found["duplicate"] = await _once(desk, "duplicate", (ids, asked), lambda: _duplicate(desk, cases))
        if trained is not None:
            found["leaked"] = await _once(
                desk, "leaked", (asked, trained), lambda: _leaked(desk, cases, trained)
            )
    found["unchecked"] = [(at, str(error)) for at, error in desk.failed.items()]
    if log:
        coverage.add_log(log.samples["question"], cases)
    problems: dict[str, dict[str, str]] = {name: {} for name in dataset.samples["id"]}
    for problem, reasons in found.items():
        for at, reason in reasons:
            problems[cases[at].id][problem] = reason
    return GoldReport(dataset.version, problems, list(found), len(problems) - len(cases), coverage)


check_gold = blocking(acheck_gold)
Reasons = list[tuple[int, str]]


async def _once(desk: Desk, name: str, inputs: object, find: Callable[[], Awaitable[Any]]) -> Any:
    """A check whose inputs are as they were is not made again. Otherwise its judgments are still cached."""
    rulers = dict(desk.panel.judge.ruler), dict(desk.panel.embedder.ruler)
    key = fingerprint("gold", name, _rules(), current_language(), rulers, inputs)
    if (found := desk.cache.get(key)) is None:
        found = await find()
        if not desk.failed:
            desk.cache.put(key, found)
    return found


@cache
def _rules() -> str:
    """Changes with the code that decides, so that an upgrade checks again."""
    folders = (Path(__file__).parents[1] / name for name in ("gold", "corpus", "text"))
    return fingerprint([path.read_text("utf-8") for each in folders for path in sorted(each.glob("*.py"))])


async def _stale(desk: Desk, cases: Sequence[Sample], chunks: pl.DataFrame) -> tuple[Reasons, list[int]]:
    standings = Corpus(chunks, cases).standings()
    judged = await desk.each(
        tr("Checking evidence", "正在核对证据"),
        [at for at, each in enumerate(standings) if each.doubt and not each.stale],
        lambda at: judged_stale(desk.panel.judge, cases[at], standings[at].doubt or ""),
    )
    stale = {at: why for at, each in enumerate(standings) if (why := each.stale or judged.get(at))}
    used = {chunk for at, each in enumerate(standings) if at not in stale for chunk in each.chunks}
    return list(stale.items()), sorted(used)


async def _duplicate(desk: Desk, cases: Sequence[Sample]) -> Reasons:
    earlier = {at: cases[other] for at, other in (await find_duplicates(desk, cases)).items()}
    return [
        (at, tr(f"Repeats {case.id}: {case.question}", f"与 {case.id} 重复：{case.question}"))
        for at, case in earlier.items()
    ]


async def _leaked(desk: Desk, cases: Sequence[Sample], trained: Sequence[tuple[str, str]]) -> Reasons:
    questions = [Question(case.question or "") for case in cases]
    twins = await find_twins(desk, questions, [Question(text) for text, _ in trained])
    sources = {at: trained[other] for at, other in twins.items()}
    return [(at, f"{place}: {text}") for at, (text, place) in sources.items()]
