"""Drawing a queue from a run, from traffic or from a gold file."""

import json
import re
import secrets
from collections import defaultdict
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from ragcaliper.errors import InputError
from ragcaliper.language import tr
from ragcaliper.results.run import Run, slicing_column
from ragcaliper.review.columns import LABEL
from ragcaliper.review.edits import spoiled
from ragcaliper.review.queue import Draw, Item, Method, Plan, Queue, now
from ragcaliper.review.rubric import Rubric, load_rubric
from ragcaliper.review.scores import Scores, pass_mark
from ragcaliper.review.sources import Source, queues_on, run_from, texts_version, within
from ragcaliper.samples.reader import read_samples
from ragcaliper.samples.sample import Sample, iter_samples
from ragcaliper.samples.table import as_text, missing_column, name_key
from ragcaliper.samples.tiers import marked
from ragcaliper.settings import Settings, load_settings
from ragcaliper.store import Store
from ragcaliper.store.review import Queues

MOST_ITEMS, MOST_PER_ITEM = 2_000, 20
_CANDIDATES = 8

Mask = NDArray[np.bool_]


def draw_queue(
    source: Source = "latest",
    *,
    name: str | None = None,
    size: int = 100,
    method: Method | None = None,
    by: str | None = None,
    rubric: str | Path = "faithfulness",
    per_item: int = 1,
    experts_only: bool = False,
    traps: object = None,
    corpus: object = None,
    days: float = 7,
    seed: int | None = None,
    **settings: Any,
) -> Queue:
    """Draw samples for people to label, and store them as a queue.

    Args:
        source: A run, its id or name, a file of samples, or `traffic`.
        name: By default, the rubric's name and the time.
        size: How many samples, traps aside.
        method: By default at random, or stratified if `by` is given.
        by: The tag to stratify by. Without one, the strata are what the judge passed and what it did not.
        rubric: A built-in rubric's name, or a TOML file.
        per_item: How many people label each item.
        experts_only: Keep general reviewers out.
        traps: Samples with a known `label`. For faithfulness they are otherwise made by spoiling answers.
        corpus: Where the `author` rubric looks for more candidate passages.
        days: How far back `traffic` goes.
        seed: Repeats an earlier draw.
        **settings: Any key of `ragcaliper.toml`.
    """
    loaded, form = load_settings(**settings), load_rubric(rubric)
    method = method or ("stratified" if by else "random")
    name = name or f"{form.name}-{now().astimezone():%m%d-%H%M%S}"
    _check(name, size, per_item, seed, bool(by) and method != "stratified")
    seed = secrets.randbelow(10**6) if seed is None else seed
    random = np.random.default_rng(seed)
    with Store(loaded) as store:
        run = run_from(source, store, loaded, gold=_shows_gold(form), days=days)
        needs_scores = method == "unsure" or (method == "stratified" and not by)
        has_scores = any(metric in run.info.metrics for metric in form.metrics)
        scores = Scores(run, form.metrics) if needs_scores or has_scores else None
        showable = _showable(run, form)
        eligible = showable & _wanted(run, scores, method, store, loaded)
        strata = _strata(run, scores, by) if method == "stratified" else np.full(len(eligible), "")
        chosen, sizes = _choose(eligible, strata, size, random, run)

        samples = list(iter_samples(run.samples[chosen]))
        items = scores.items(chosen) if scores else [Item(id=sample.id) for sample in samples]
        for at, (item, position) in enumerate(zip(items, chosen, strict=True)):
            item.stratum, item.spot_check = str(strata[position]), at < len(items) * loaded.review.spot_checks
        count = round(len(items) * loaded.review.traps)
        spare = random.permutation(np.setdiff1d(np.flatnonzero(showable), chosen))[: 5 * count]
        if traps is None:
            known = _spoiled_traps(run.samples[spare], form, seed)[:count]
        else:
            known = _given_traps(traps, form, seed)[: max(count, 1)]
        items += [Item(id=sample.id, trap=verdict) for verdict, sample in known]
        samples = _prepared(samples + [sample for _, sample in known], form, corpus)

        order, judged = random.permutation(len(items)), scores.overall() if scores else None
        title, version, items = run.info.title, texts_version(run), [items[at] for at in order]
        draw = Draw(
            method=method, source=title, version=version, seed=seed, by=by, strata=sizes, judged=judged
        )
        plan = Plan(
            name=name, rubric=form, draw=draw, per_item=per_item, experts_only=experts_only, items=items
        )
        shelf, texts = Queues(store), [json.dumps(asdict(samples[at]), default=str) for at in order]
        if not shelf.add(plan.id, name, plan.model_dump_json(), texts):
            raise InputError(tr(f"There is a queue {name!r} already.", f"队列 {name!r} 已存在。"))
        return Queue(shelf, plan, ())


def _check(name: str, size: int, per_item: int, seed: int | None, stray_tag: bool) -> None:
    if not re.fullmatch(r"[\w-]{1,80}", name):
        raise InputError(
            tr(
                "A name is up to 80 letters, digits, - and _.",
                "名称最多 80 个字符，只能包含文字、数字、- 和 _。",
            )
        )
    if stray_tag:
        raise InputError(tr("--by is for a stratified draw.", "--by 只用于分层抽样。"))
    within("--size", size, 1, MOST_ITEMS)
    within("--per-item", per_item, 1, MOST_PER_ITEM)
    within("--seed", seed or 0, 0, 2**32)


def _shows_gold(form: Rubric) -> bool:
    """Whether it is about gold cases, in whose files an answer is the reference."""
    return "answer" not in form.shows and "grades" not in form.writes


def _showable(run: Run, form: Rubric) -> Mask:
    """The samples that have what the rubric asks about."""
    needed = set(form.shows) - {"history", "question"} if "answer" in form.shows else {"question"}
    if lacking := sorted(needed - set(run.samples.columns)):
        raise InputError(missing_column(run.info.title, lacking[0], run.samples.columns))
    present = run.samples.select(pl.all_horizontal(pl.col(*needed).is_not_null())).to_series()
    return (present & ~marked(run.samples, "retired")).to_numpy()


def _wanted(run: Run, scores: Scores | None, method: Method, store: Store, settings: Settings) -> Mask:
    values = scores.values if scores else np.full(run.info.samples, np.nan)
    passes = values >= pass_mark(scores.metric if scores else "")
    if method == "flagged":
        tagged = marked(run.samples, "flagged") | marked(run.samples, "needs_review")
        return np.asarray(tagged.to_numpy() | (~passes & ~np.isnan(values)))
    if method == "unsure":
        return (settings.llm.unsure[0] <= values) & (values <= settings.llm.unsure[1])
    if method != "disputed":
        return np.ones(len(values), bool)
    ids = run.samples["id"].to_list()
    heard: dict[str, set[bool]] = defaultdict(set)
    for queue in queues_on(run, store):
        if scores is None or scores.metric in queue.plan.rubric.metrics:
            for each in queue.real:
                said = (queue.plan.rubric.value_of(label.verdict) for label in each.given())
                heard[each.item.id] |= {value >= 0.5 for value in said if value is not None}
    for at in np.flatnonzero(~np.isnan(values)):
        heard[ids[at]].add(passes[at])
    return np.array([len(heard[name]) > 1 for name in ids])


def _strata(run: Run, scores: Scores | None, by: str | None) -> NDArray[Any]:
    if by or not scores:
        return slicing_column(run.samples, by or "").cast(pl.String).fill_null("").to_numpy()
    return np.where(scores.values >= pass_mark(scores.metric), "passed", "not passed")


def _choose(
    eligible: Mask, strata: NDArray[Any], size: int, random: np.random.Generator, run: Run
) -> tuple[list[int], dict[str, int]]:
    """The same number from each stratum, as far as each has them; and the strata's sizes."""
    if not eligible.any():
        raise InputError(
            tr(f"{run.info.title} has no such samples.", f"{run.info.title} 中没有符合条件的样本。")
        )
    shuffled = random.permutation(np.flatnonzero(eligible))
    rows = pl.DataFrame({"at": shuffled, "stratum": strata[shuffled].tolist()})
    turns = rows.sort(pl.int_range(pl.len()).over("stratum"), maintain_order=True)
    return turns["at"].head(size).to_list(), dict(rows["stratum"].value_counts().sort("stratum").rows())


def _prepared(samples: list[Sample], form: Rubric, corpus: object) -> list[Sample]:
    """A gold case shows its evidence. A logged question gets more candidates, with their ranks hidden."""
    if "answer" in form.shows:
        return samples
    if _shows_gold(form):
        return [replace(sample, contexts=sample.evidence or sample.contexts) for sample in samples]
    from ragcaliper.corpus.reading import holds_documents, read_corpus
    from ragcaliper.corpus.search import Index

    passages = read_corpus(corpus).select("text", "id").rows() if corpus is not None else []
    if holds_documents(corpus):  # no retriever knows these ids, so only the evidence becomes gold
        passages = [(text, "") for text, _ in passages]
    index, pooled = Index(text for text, _ in passages), []
    for sample in samples:
        found = dict(passages[hit.passage] for hit in index.search(sample.question or "", _CANDIDATES))
        ids = sample.context_ids or [""] * len(sample.contexts or ())
        for text, name in zip(sample.contexts or (), ids, strict=True):
            found[text] = name or found.get(text, "")
        contexts = sorted(found)
        pooled.append(replace(sample, contexts=contexts, context_ids=[found[text] for text in contexts]))
    return pooled


def _spoiled_traps(spare: pl.DataFrame, form: Rubric, seed: int) -> list[tuple[str, Sample]]:
    originals = list(iter_samples(spare)) if "unfaithful" in form.verdicts else []
    return [("unfaithful", sample) for _, _, sample in spoiled(originals, seed)]


def _given_traps(source: object, form: Rubric, seed: int) -> list[tuple[str, Sample]]:
    """Read as the real items are, or they would stand out."""
    dataset = read_samples(source, with_target=_shows_gold(form))
    column = next((name for name in dataset.samples.columns if name_key(name) in LABEL), None)
    if column is None:
        raise InputError(missing_column(dataset.source, "label", dataset.samples.columns))
    traps = []
    for sample in iter_samples(dataset.samples.sample(fraction=1, shuffle=True, seed=seed)):
        try:
            traps.append((form.verdict_of(as_text(sample.tags[column]) or ""), sample))
        except InputError as error:
            raise InputError(f"{dataset.source}, {sample.id}: {error}") from None
    return traps
