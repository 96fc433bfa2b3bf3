"""Whether the judge passes answers that are known to be good, and fails those known to be bad."""

from dataclasses import replace
from statistics import fmean
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ragcaliper.blocking import blocking
from ragcaliper.calibration.bench import Bench, some_of
from ragcaliper.calibration.checks import FEWEST, Check, opened
from ragcaliper.calibration.labels import given, labelled_if_any, table_of
from ragcaliper.results.run import Run
from ragcaliper.review.edits import spoiled
from ragcaliper.review.sources import Source, run_from
from ragcaliper.samples.sample import Sample
from ragcaliper.settings import Settings
from ragcaliper.stats.intervals import Floats
from ragcaliper.store import Store

MOST_ERRORS = 0.2


async def acheck_validity(
    source: Source = "latest",
    *,
    metric: str = "groundedness",
    labels: object = None,
    size: int = 100,
    progress: bool = True,
    **settings: Any,
) -> Check:
    """Judge known good, bad and borderline answers, and say if the judge is too strict, lenient or unclear.

    They are known from `labels` (a column or a file), a column `label`, or the run's queues. Otherwise good
    answers are the references, or else the answers that the judge passes, and bad ones are made from them.
    """
    with opened(settings) as (store, loaded):
        run = run_from(source, store, loaded)
        check = Check(kind="validity", source=run.info.title, metric=metric)
        bench = Bench(check, loaded, progress)
        known = _known(run, metric, labels, store, loaded)
        pool = run.samples.filter(run.samples["id"].is_in(list(known))) if known else run.samples
        samples = some_of(pool, size)
        if not known and (references := _references(samples)):
            samples, known = references, {sample.id: 1.0 for sample in references}
        truth = np.array([known.get(sample.id, np.nan) for sample in samples])
        scores = await bench.score(samples)

        kinds = [""] * len(samples)
        if (truth == 0).sum() < FEWEST:
            sound = (truth == 1) | (np.isnan(truth) & (bench.passes(scores) == 1))
            for _, kind, bad in spoiled([samples[at] for at in np.flatnonzero(sound)]):
                samples.append(bad)
                kinds.append(kind)
            made = samples[len(truth) :]
            scores, truth = np.append(scores, await bench.score(made)), np.append(truth, np.zeros(len(made)))
        passes = bench.passes(scores)
        _conclude(check, passes, truth, np.array(kinds))
        for at in np.flatnonzero(np.abs(passes - truth) == 1):
            changed = {"changed": kinds[at]} if kinds[at] else {}
            check.cases.append({"id": samples[at].id, "known": truth[at], "judge": scores[at], **changed})
        return check.keep(store)


check_validity = blocking(acheck_validity)


def _known(run: Run, metric: str, labels: object, store: Store, settings: Settings) -> dict[str, float]:
    labels = table_of(run).find("label", "标签") if labels is None else labels
    if labels is None:
        found = labelled_if_any(run, store, settings, metric)
        return {row.sample.id: row.human for row in found.rows} if found else {}
    values = {name: [v for v in said if v is not None] for name, said in given(run, labels, metric).items()}
    return {name: fmean(said) for name, said in values.items() if said}


def _references(samples: list[Sample]) -> list[Sample]:
    """A reference is a good answer, given its own evidence."""
    usable = (each for each in samples if each.reference and each.evidence)
    return [replace(each, answer=(each.reference or [""])[0], contexts=each.evidence) for each in usable]


def _conclude(check: Check, passes: Floats, truth: Floats, kinds: NDArray[np.str_]) -> None:
    def passing(name: str, among: NDArray[np.bool_], group: str | None = None) -> float | None:
        figure = check.add_rate(name, passes[among & ~np.isnan(passes)], group)
        return figure.value if figure.samples >= FEWEST else None

    bad, good = passing("bad_passed", truth == 0), passing("good_passed", truth == 1)
    middle = passing("borderline_passed", (truth > 0) & (truth < 1))
    for kind in sorted(set(kinds) - {""}):
        passing("bad_passed", kinds == kind, str(kind))
    if made := int((kinds != "").sum()):
        check.note(
            f"{made} bad answers are synthetic: good ones with a number, a name or a negation changed.",
            f"其中 {made} 条差回答是合成的：由好回答改动数字、名称或否定词得到。",
        )
    if good is None:
        check.note(
            "Strictness needs answers that are known to be good.", "判断是否过严，需要已知为好的回答。"
        )
    lenient, strict = (bad or 0) > MOST_ERRORS, good is not None and round(1 - good, 9) > MOST_ERRORS
    disordered = middle is not None and not (bad or 0) - MOST_ERRORS <= middle <= (good or 1) + MOST_ERRORS
    if (lenient and strict) or disordered:
        check.warn(
            "The judge is unclear: it does not tell good answers from bad.",
            "评审标准不清：分不清回答的好坏。",
        )
    elif lenient:
        check.warn(
            f"The judge is too lenient: it passes {bad:.0%} of bad answers.",
            f"评审过松：{bad:.0%} 的差回答被判为合格。",
        )
    elif strict:
        check.warn(
            f"The judge is too strict: it passes only {good:.0%} of good answers.",
            f"评审过严：好回答只有 {good:.0%} 被判为合格。",
        )
