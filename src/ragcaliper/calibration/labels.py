"""People's labels, set beside the judge's scores of the same answers."""

from collections import Counter, defaultdict
from contextlib import suppress
from dataclasses import dataclass
from statistics import fmean
from typing import Any

import polars as pl

from ragcaliper.calibration.checks import Check, Kind
from ragcaliper.errors import InputError
from ragcaliper.language import tr
from ragcaliper.results.run import Run
from ragcaliper.review.columns import ITEM, LABEL, RATER, rating, texts
from ragcaliper.review.queue import Item, Judged, Queue, queues_in
from ragcaliper.review.rubric import Rubric, load_rubric
from ragcaliper.review.scores import Scores, pass_mark
from ragcaliper.review.sources import Source, queues_on, run_from
from ragcaliper.samples.sample import Sample, iter_samples
from ragcaliper.samples.table import Table
from ragcaliper.samples.tables import read_table
from ragcaliper.settings import Settings
from ragcaliper.store import Store
from ragcaliper.text import language_of

_BUILT_IN = ("faithfulness", "relevancy", "correctness")
_WORDS = dict.fromkeys(("good", "pass", "对", "好", "合格"), 1.0)
_WORDS |= dict.fromkeys(("bad", "fail", "错", "差", "不合格"), 0.0) | {"borderline": 0.5, "边界": 0.5}

Heard = tuple[str, list[float | None], float]
"""A sample's id, the value of each label that counts, and its weight."""


class NoLabelsError(InputError):
    """Nobody has labelled these answers."""


@dataclass
class Row:
    sample: Sample
    item: Item
    human: float
    """From 0 to 1. A dispute that nobody has settled counts as the mean of its labels."""
    weight: float
    """How many samples it stands for; 0 if it was not drawn at random."""
    passed: bool
    """By the judge."""

    @property
    def language(self) -> str:
        return language_of(self.sample.answer or self.sample.question or "")

    @property
    def tags(self) -> dict[str, Any]:
        return {name.casefold(): value for name, value in self.sample.tags.items()}


@dataclass
class Labelled:
    source: str
    judged: Judged
    rows: list[Row]
    """Those that the metric applies to, by the judge and by people."""
    left_out: int
    """Labelled, but one side found nothing to check."""

    @property
    def scored(self) -> list[Row]:
        return [row for row in self.rows if row.item.score is not None]

    def begin(self, kind: Kind) -> Check:
        check = Check(kind=kind, source=self.source, metric=self.judged.metric, ruler=self.judged.ruler)
        check.failed = len(self.rows) - len(self.scored)
        if self.left_out:
            check.note(
                f"Labels left out because the judge or people found nothing to check: {self.left_out:,}.",
                f"有 {self.left_out:,} 条标注因评审或人工认为无可核查内容而未计入。",
            )
        return check


def labelled(
    source: Source,
    store: Store,
    settings: Settings,
    metric: str | None = None,
    labels: object = None,
    random: bool = False,
) -> Labelled:
    """The labels of one queue, of all the queues drawn from a run's answers, or of `labels`.

    `labels` is a column of the run, or a table with an id and a label. `random` says how they were drawn.
    """
    named = queues_in(store, source) if isinstance(source, str) and not store.find(source) else []
    queue = source if isinstance(source, Queue) else next(iter(named), None)
    if queue and (judged := queue.plan.draw.judged) and labels is None and metric in (None, judged.metric):
        known = {each.item.id: (queue.samples[each.number - 1], each.item) for each in queue.real}
        _require(heard := _from_queues([queue]), queue.plan.name, judged.metric)
        return _joined(queue.plan.name, judged, known, heard)

    run = run_from(queue.plan.draw.source if queue else source, store, settings)
    queues = queues_on(run, store) if labels is None else []
    asked = [name for each in queues for name in each.plan.rubric.metrics]
    scores = Scores(run, [metric] if metric else [*dict.fromkeys([*asked, *default_metrics()])])
    if labels is None:
        heard = _from_queues([each for each in queues if scores.metric in each.plan.rubric.metrics])
    else:
        heard = [(name, values, float(random)) for name, values in given(run, labels, scores.metric).items()]
    _require(heard, run.info.title, scores.metric)
    positions = run.samples["id"].is_in([name for name, _, _ in heard]).arg_true().to_list()
    pairs = zip(iter_samples(run.samples[positions]), scores.items(positions), strict=True)
    return _joined(run.info.title, scores.overall(), {pair[0].id: pair for pair in pairs}, heard)


def labelled_if_any(run: Run, store: Store, settings: Settings, metric: str) -> Labelled | None:
    """From the run's queues."""
    with suppress(NoLabelsError):
        return labelled(run, store, settings, metric) if metric in run.info.metrics else None
    return None


def table_of(run: Run) -> Table:
    return Table(run.samples, run.info.title, pl.int_range(1, run.samples.height + 1, eager=True))


def default_metrics() -> list[str]:
    return [name for rubric in map(load_rubric, _BUILT_IN) for name in rubric.metrics]


def given(run: Run, labels: object, metric: str) -> dict[str, list[float | None]]:
    """The values of the labels in a column of the run, or in a table, by sample id."""
    table = table_of(run)
    if isinstance(labels, str) and (column := labels if labels in table.frame else table.find(labels)):
        names = texts(table, "id")
    else:
        table = read_table(labels, expect=(*ITEM, *LABEL, *RATER))
        column, names = table.require(*LABEL), texts(table, table.require(*ITEM))
    rubric = next((each for each in map(load_rubric, _BUILT_IN) if metric in each.metrics), None)
    ids, found = set(run.samples["id"]), defaultdict(list)
    for at, (name, text) in enumerate(zip(names, texts(table, column), strict=True)):
        if not text:
            continue
        if name not in ids:
            problem = tr(
                f"{run.info.title} has no sample {name!r}.", f"{run.info.title} 中没有样本 {name!r}。"
            )
            raise table.error(at, None, problem)
        try:
            found[name].append(_value(text, rubric))
        except ValueError:
            problem = tr(
                f"{text!r} is not good, bad, a verdict or a number from 0 to 1.",
                f"{text!r} 不是“好”“差”、标注结论或 0 到 1 的数。",
            )
            raise table.error(at, column, problem) from None
    return found


def _value(text: str, rubric: Rubric | None) -> float | None:
    if text.casefold() in _WORDS:
        return _WORDS[text.casefold()]
    with suppress(InputError):
        if rubric and text[0].isalpha():
            return rubric.value_of(rubric.verdict_of(text))
    if (value := rating(text)) is not None and not 0 <= value <= 1:
        raise ValueError
    return value


def _from_queues(queues: list[Queue]) -> list[Heard]:
    """Each random queue speaks for the whole run, with a say in proportion to its labels."""
    heard = []
    for queue in queues:
        draw, rubric = queue.plan.draw, queue.plan.rubric
        done = [each for each in queue.real if each.verdicts]
        counts = Counter(each.item.stratum for each in done)
        fair = draw.method in ("random", "stratified") and counts.keys() == draw.strata.keys()
        for each in done:
            weight = fair * len(done) * draw.strata[each.item.stratum] / counts[each.item.stratum]
            labels = [each.ruling] if each.ruling else each.given()
            heard.append((each.item.id, [rubric.value_of(label.verdict) for label in labels], float(weight)))
    return heard


def _require(heard: list[Heard], source: str, metric: str) -> None:
    if not heard:
        raise NoLabelsError(
            tr(
                f"{source} has no labels for {metric}. Use `ragcaliper review draw`, or --labels.",
                f"{source} 还没有 {metric} 的人工标注。请用 `ragcaliper review draw` 或 --labels。",
            )
        )


def _joined(
    source: str, judged: Judged, known: dict[str, tuple[Sample, Item]], heard: list[Heard]
) -> Labelled:
    values: dict[str, list[float]] = {}
    weights: dict[str, float] = defaultdict(float)
    for name, said, weight in heard:  # the newest queue comes first, and has the last word
        values.setdefault(name, [value for value in said if value is not None])
        weights[name] += weight
    rows, mark = [], pass_mark(judged.metric)
    for name, counted in values.items():
        sample, item = known[name]
        if counted and item.applies:
            rows.append(Row(sample, item, fmean(counted), weights[name], (item.score or 0) >= mark))
    return Labelled(source, judged, rows, len(values) - len(rows))
