"""People's labels, set beside the judge's scores of the same answers."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from statistics import fmean

import numpy as np

from ragcaliper.errors import InputError
from ragcaliper.language import tr
from ragcaliper.results.run import Run
from ragcaliper.review.agreement import ITEM, LABEL, RATER, texts
from ragcaliper.review.queue import Item, Judged, Queue, queues_in
from ragcaliper.review.rubric import Rubric, load_rubric
from ragcaliper.review.scores import Scores, Source, pass_mark, run_from, texts_version
from ragcaliper.samples.cells import number
from ragcaliper.samples.sample import Sample, iter_samples
from ragcaliper.samples.table import Table
from ragcaliper.samples.tables import read_table
from ragcaliper.settings import Settings
from ragcaliper.stats.intervals import Floats
from ragcaliper.store import Store

_BUILT_IN = ("faithfulness", "relevancy", "correctness")
_WORDS = dict.fromkeys(("true", "yes", "good", "pass", "是", "对", "好", "合格"), 1.0)
_WORDS |= dict.fromkeys(("false", "no", "bad", "fail", "否", "错", "差", "不合格"), 0.0) | {
    "borderline": 0.5,
    "边界": 0.5,
}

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

    def passes(self, rows: list[Row]) -> Floats:
        return np.array([(row.item.score or 0) >= pass_mark(self.judged.metric) for row in rows], float)


def labelled(
    source: Source,
    store: Store,
    settings: Settings,
    metric: str | None,
    labels: object = None,
    *,
    random: bool = False,
) -> Labelled:
    """The labels of one queue, of all the queues drawn from a run's answers, or of `labels`.

    `labels` is a column of the run, or a table with an id and a label. `random` says how they were drawn.
    """
    named = queues_in(store, source) if isinstance(source, str) and not store.find(source) else []
    queue = source if isinstance(source, Queue) else next(iter(named), None)
    if queue and (judged := queue.plan.draw.judged) and labels is None and metric in (None, judged.metric):
        known = {each.item.id: (queue.samples[each.number - 1], each.item) for each in queue.real}
        return _joined(queue.plan.name, judged, known, list(_from_queues([queue])))

    run = run_from(queue.plan.draw.source if queue else source, store, settings)
    version = texts_version(run)
    queues = (
        [each for each in queues_in(store) if each.plan.draw.version == version] if labels is None else []
    )
    asked = [name for each in queues for name in each.plan.rubric.metrics]
    scores = Scores(run, [metric] if metric else [*dict.fromkeys([*asked, *default_metrics()])])
    if labels is None:
        heard = list(_from_queues([each for each in queues if scores.metric in each.plan.rubric.metrics]))
    else:
        heard = [(name, values, float(random)) for name, values in given(run, labels, scores.metric).items()]
    positions = run.samples["id"].is_in([name for name, _, _ in heard]).arg_true().to_list()
    pairs = zip(iter_samples(run.samples[positions]), scores.items(positions), strict=True)
    return _joined(run.info.title, scores.overall(), {pair[0].id: pair for pair in pairs}, heard)


def default_metrics() -> list[str]:
    return [name for rubric in map(load_rubric, _BUILT_IN) for name in rubric.metrics]


def given(run: Run, labels: object, metric: str) -> dict[str, list[float | None]]:
    """The values of the labels in a column of the run, or in a table, by sample id."""
    if isinstance(labels, str) and labels in run.samples.columns:
        table, column = Table(run.samples, run.info.title, run.samples.with_row_index("#", 1)["#"]), labels
    else:
        table = read_table(labels, expect=(*ITEM, *LABEL, *RATER))
        column = table.require(*LABEL)
    rubrics, ids = (
        [each for each in map(load_rubric, _BUILT_IN) if metric in each.metrics],
        set(run.samples["id"]),
    )
    found = defaultdict(list)
    names = texts(table, "id" if table.frame is run.samples else table.require(*ITEM))
    for at, (name, text) in enumerate(zip(names, texts(table, column), strict=True)):
        if text and name not in ids:
            raise table.error(
                at,
                None,
                tr(f"{run.info.title} has no sample {name!r}.", f"{run.info.title} 中没有样本 {name!r}。"),
            )
        try:
            if text:
                found[name].append(_value(text, rubrics))
        except ValueError:
            problem = tr(
                f"{text!r} is not good, bad, a verdict or a number from 0 to 1.",
                f"{text!r} 不是“好”“差”、标注结论或 0 到 1 的数。",
            )
            raise table.error(at, column, problem) from None
    return found


def _value(text: str, rubrics: list[Rubric]) -> float | None:
    if text.casefold() in _WORDS:
        return _WORDS[text.casefold()]
    if rubrics and text[0].isalpha():
        return rubrics[0].verdicts[rubrics[0].verdict_of(text)].value
    if (value := number(text)) is not None and not 0 <= value <= 1:
        raise ValueError
    return value


def _from_queues(queues: list[Queue]) -> Iterator[Heard]:
    """Each random queue speaks for the whole run, with a say in proportion to its labels."""
    for queue in queues:
        draw, verdicts = queue.plan.draw, queue.plan.rubric.verdicts
        done = [each for each in queue.real if each.ruling or each.given()]
        counts = Counter(each.item.stratum for each in done)
        fair = draw.method in ("random", "stratified") and counts.keys() == draw.strata.keys()
        for each in done:
            weight = fair * len(done) * draw.strata[each.item.stratum] / counts[each.item.stratum]
            labels = [each.ruling] if each.ruling else each.given()
            yield each.item.id, [verdicts[str(label.verdict)].value for label in labels], weight


def _joined(
    source: str, judged: Judged, known: dict[str, tuple[Sample, Item]], heard: list[Heard]
) -> Labelled:
    if not heard:
        raise NoLabelsError(
            tr(
                f"{source} has no labels for {judged.metric}. Use `ragcaliper review draw`, or --labels.",
                f"{source} 还没有 {judged.metric} 的人工标注。请用 `ragcaliper review draw` 或 --labels。",
            )
        )
    values: dict[str, list[float]] = {}
    weights: dict[str, float] = defaultdict(float)
    for name, said, weight in heard:  # the newest queue comes first, and has the last word
        values.setdefault(name, [value for value in said if value is not None])
        weights[name] += weight
    rows = [
        Row(*known[name], fmean(said), weights[name])
        for name, said in values.items()
        if said and known[name][1].applies
    ]
    return Labelled(source, judged, rows, len(values) - len(rows))
