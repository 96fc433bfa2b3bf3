"""Whether the judge passes answers that are known to be good, and fails those known to be bad."""

from dataclasses import replace
from statistics import fmean
from typing import Any

import numpy as np

from ragcaliper.blocking import blocking
from ragcaliper.calibration.alignment import rate
from ragcaliper.calibration.bench import Bench, some_of
from ragcaliper.calibration.checks import FEWEST, Check, both, opened
from ragcaliper.calibration.labels import NoLabelsError, given, labelled
from ragcaliper.results.run import Run
from ragcaliper.review.edits import spoiled
from ragcaliper.review.scores import Source, run_from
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
        samples = some_of(
            run.samples.filter(run.samples["id"].is_in(list(known))) if known else run.samples, size
        )
        if not known and (references := _references(samples)):
            samples, known = references, {sample.id: 1.0 for sample in references}
        truth = np.array([known.get(sample.id, np.nan) for sample in samples])
        scores = await bench.score(samples)

        made: list[tuple[Sample, str, Sample]] = []
        if (truth == 0).sum() < FEWEST:
            sound = (truth == 1) | (np.isnan(truth) & (bench.passes(scores) == 1))
            made = list(spoiled([sample for sample, good in zip(samples, sound, strict=True) if good]))
            scores = np.append(scores, await bench.score([bad for _, _, bad in made]))
            truth, samples = np.append(truth, np.zeros(len(made))), samples + [bad for _, _, bad in made]
        kinds = np.array([""] * (len(samples) - len(made)) + [kind for _, kind, _ in made])
        _conclude(check, bench.passes(scores), truth, kinds)
        check.cases = [
            {"id": sample.id, "known": wanted, "judge": score, **({"changed": str(kind)} if kind else {})}
            for sample, wanted, score, passed, kind in zip(
                samples, truth, scores, bench.passes(scores), kinds, strict=True
            )
            if abs(passed - wanted) == 1
        ]
        return check.keep(store)


check_validity = blocking(acheck_validity)


def _known(run: Run, metric: str, labels: object, store: Store, settings: Settings) -> dict[str, float]:
    labels = (
        labels
        if labels is not None
        else next((name for name in run.samples.columns if name.casefold() in ("label", "标签")), None)
    )
    if labels is not None:
        values = {
            name: [each for each in said if each is not None]
            for name, said in given(run, labels, metric).items()
        }
        return {name: fmean(said) for name, said in values.items() if said}
    try:
        rows = labelled(run, store, settings, metric).rows if metric in run.info.metrics else []
    except NoLabelsError:
        return {}
    return {row.sample.id: row.human for row in rows}


def _references(samples: list[Sample]) -> list[Sample]:
    """A reference is a good answer, given its own evidence."""
    usable = (each for each in samples if each.reference and each.evidence)
    return [replace(each, answer=(each.reference or [""])[0], contexts=each.evidence) for each in usable]


def _conclude(check: Check, passes: Floats, truth: Floats, kinds: Any) -> None:
    def passing(name: str, among: Any, group: str | None = None) -> float | None:
        found = passes[among & ~np.isnan(passes)]
        value = check.add(name, rate(found), len(found), group).value
        return value if len(found) >= FEWEST else None

    bad, good = passing("bad_passed", truth == 0), passing("good_passed", truth == 1)
    middle = passing("borderline_passed", (truth > 0) & (truth < 1))
    for kind in sorted(set(kinds) - {""}):
        passing("bad_passed", kinds == kind, str(kind))
    if made := int((kinds != "").sum()):
        check.notes.append(
            both(
                f"{made} bad answers are synthetic: good ones with a number, a name or a negation changed.",
                f"其中 {made} 条差回答是合成的：由好回答改动数字、名称或否定词得到。",
            )
        )
    if good is None:
        check.notes.append(
            both("Strictness needs answers that are known to be good.", "判断是否过严，需要已知为好的回答。")
        )
    lenient, strict = (bad or 0) > MOST_ERRORS, good is not None and round(1 - good, 9) > MOST_ERRORS
    disordered = middle is not None and not (bad or 0) - MOST_ERRORS <= middle <= (good or 1) + MOST_ERRORS
    if (lenient and strict) or disordered:
        check.warnings.append(
            both(
                "The judge is unclear: it does not tell good answers from bad.",
                "评审标准不清：分不清回答的好坏。",
            )
        )
    elif lenient:
        check.warnings.append(
            both(
                f"The judge is too lenient: it passes {bad:.0%} of bad answers.",
                f"评审过松：{bad:.0%} 的差回答被判为合格。",
            )
        )
    elif strict:
        check.warnings.append(
            both(
                f"The judge is too strict: it passes only {good:.0%} of good answers.",
                f"评审过严：好回答只有 {good:.0%} 被判为合格。",
            )
        )
