"""What sways the judge and should not: position, length, language, and who wrote the answer."""

from dataclasses import replace
from typing import Any

import numpy as np
from scipy.special import stdtrit

from ragcaliper.blocking import blocking
from ragcaliper.calibration.bench import Bench, some_of
from ragcaliper.calibration.checks import FEWEST, Check, opened
from ragcaliper.calibration.labels import Labelled, labelled, labelled_if_any
from ragcaliper.calibration.wording import title_of
from ragcaliper.judges.llm.session import family
from ragcaliper.language import speaking
from ragcaliper.metrics.preference import BASE_ANSWER, preference_metrics
from ragcaliper.review.edits import spoiled
from ragcaliper.review.sources import Source, run_from
from ragcaliper.samples.sample import Sample
from ragcaliper.stats.intervals import Estimate, Floats, Interval

MOST_BIAS = 0.05


async def acheck_bias(
    source: Source = "latest",
    *,
    metric: str = "groundedness",
    labels: object = None,
    size: int = 100,
    progress: bool = True,
    **settings: Any,
) -> Check:
    """Measure each bias as a change in the share of answers that pass, with a 99% interval.

    Length and position are tried out: an answer is said three times over, or its passages are reversed.
    Language and self-preference compare answers that people rated alike, so they need labels.
    """
    with opened(settings) as (store, loaded):
        run = run_from(source, store, loaded)
        check = Check(kind="bias", source=run.info.title, metric=metric)
        if labels is None:
            found = labelled_if_any(run, store, loaded, metric)
        else:
            found = labelled(run, store, loaded, metric, labels)
        bench, samples = Bench(check, loaded, progress), some_of(run.samples, size)
        # A good run has too few answers that fail to show what makes the judge lenient.
        worse = {good.id: bad for good, _, bad in spoiled(samples[::2])}
        samples = [worse.get(each.id, each) for each in samples]
        longer = [replace(each, answer=each.answer and "\n\n".join([each.answer] * 3)) for each in samples]
        several = [at for at, each in enumerate(samples) if len(each.contexts or ()) > 1]
        turned = [replace(samples[at], contexts=[*reversed(samples[at].contexts or ())]) for at in several]
        passes = bench.passes(await bench.score(samples + longer + turned))
        plain, padded, moved = np.split(passes, [len(samples), 2 * len(samples)])
        _note_change(check, "length", padded - plain)
        _note_change(check, "position", moved - plain[several])
        if loaded.judge != "local":
            await _in_pairs(bench, samples)
        if found:
            _by_labels(check, found)
        measured = {figure.name for figure in check.figures}
        if missing := [name for name in ("language", "own_model") if name not in measured]:
            check.note(
                f"Not measured: {', '.join(missing)}. That takes {FEWEST} labels in each language, or on "
                "answers by the judge's own model and by others, named in a column `generator`.",
                f"未测量：{'、'.join(missing)}。需要每种语言各有 {FEWEST} 条标注，"
                "或评审同系列模型与其他模型（见 `generator` 列）的回答各有这么多标注。",
            )
        return check.keep(store)


check_bias = blocking(acheck_bias)


async def _in_pairs(bench: Bench, samples: list[Sample]) -> None:
    """As `pairwise` would ask: each answer against itself said twice, in both orders."""
    answered = (each for each in samples if each.answer)
    pairs = [replace(each, tags={BASE_ANSWER: f"{each.answer}\n\n{each.answer}"}) for each in answered]
    first_wins = next(each for each in preference_metrics(None) if each.name == "first_wins")
    failed = bench.check.failed
    shares = await bench.score(pairs, replace(first_wins, higher_is_better=True))
    if bench.check.failed == failed:  # then a pair without a value was a tie
        shares = np.nan_to_num(shares, nan=0.5)
    _note_change(bench.check, "first_place", shares - 0.5)


def _by_labels(check: Check, found: Labelled) -> None:
    rows, own = found.scored, family(found.judged.ruler.get("llm", ""))
    middle = np.median([len(row.sample.answer or "") for row in rows] or [0])
    writers = (row.tags.get("generator") or row.tags.get("model") for row in rows)
    sides = {
        "long_answers": [len(row.sample.answer or "") > middle for row in rows],
        "language": [row.language == "zh" for row in rows],
        "own_model": [family(str(writer)) == own if writer and own else None for writer in writers],
    }
    for name, each in sides.items():
        table = np.array([each, [row.human for row in rows], [row.passed for row in rows]], float)
        side, human, passes = table[:, ~np.isnan(table[0])]
        if min(side.sum(), len(side) - side.sum()) >= FEWEST:
            _note(check, name, _gap(passes, side, human))


def _gap(passes: Floats, side: Floats, human: Floats) -> Estimate | None:
    """The coefficient of `side` in a regression on it and on people's label, with the HC3 standard error."""
    design = np.column_stack([side, np.ones(len(side)), *([human] if np.ptp(human) else [])])
    if np.linalg.matrix_rank(design) < design.shape[1]:
        return None
    inverse = np.linalg.pinv(design)
    leverage = (design * inverse.T).sum(axis=1)
    residuals = (passes - design @ (inverse @ passes)) / np.maximum(1 - leverage, 1e-6)
    return Estimate(float(inverse[0] @ passes), float(np.linalg.norm(inverse[0] * residuals)), len(side))


def _note_change(check: Check, name: str, differences: Floats) -> None:
    differences = differences[~np.isnan(differences)]
    _note(check, name, Estimate.of(differences) if len(differences) > 1 else None)


def _note(check: Check, name: str, found: Estimate | None) -> None:
    if found is None:
        check.add(name, None, 0)
        return
    # As if one more sample had changed, so that no change at all does not give [0, 0].
    margin = float(stdtrit(found.units - 1, 0.995) * np.hypot(found.error, 1 / found.units))
    check.add(name, Interval(found.mean, found.mean - margin, found.mean + margin), int(found.units))
    if found.units >= FEWEST and abs(found.mean) > max(MOST_BIAS, margin):
        with speaking("en"):
            english = f"Bias. {title_of(name)}: {found.mean:+.0%}."
        with speaking("zh"):
            check.warn(english, f"存在偏差。{title_of(name)}：{found.mean:+.0%}。")
