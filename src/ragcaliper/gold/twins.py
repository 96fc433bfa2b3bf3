"""Finding questions that were asked before, in the same words or in others."""

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING

from ragcaliper.gold.desk import Desk
from ragcaliper.gold.questions import Question, near
from ragcaliper.judges.cache import fingerprint
from ragcaliper.judges.local import likeness
from ragcaliper.judges.local.hosts import ThisMachine
from ragcaliper.language import tr
from ragcaliper.samples.sample import Sample

if TYPE_CHECKING:
    from ragcaliper.judges.local.models import Models

_EXAMINED = 2
"""Of a question's look-alikes, how many the models see at most."""
_LEAST_COSINE = 0.6
_WEIGHTS = (-16.6, 10.1, 5.9, 0.49, 0.76)
"""A logistic regression on the `fit` rows of benchmarks/gold_questions.jsonl, and on CMRC's and XQuAD's
questions about one paragraph: the bias, both cosines, and the weaker and stronger odds of entailment."""
_RUBRIC = (
    "The two questions ask for the same information, whatever their wording. Give the lowest score if they "
    "differ in a product, name, date, number or condition, or if they call for different answers."
)


async def find_twins(
    desk: Desk,
    questions: Sequence[Question],
    others: Sequence[Question],
    may_be: Callable[[int, int, bool], bool] = lambda _ours, _theirs, _sure: True,
) -> dict[int, int]:
    """For each question that has one, the position of its twin among `others`.

    `may_be` rules pairs out, and is told whether their words alone make them twins.
    """
    twins, unsure = dict[int, int](), dict[int, list[int]]()
    for at, lead in enumerate(near(questions, others)):
        found = {o: questions[at].likeness(others[o]) for o in lead if may_be(at, o, True)}
        if same := [o for o in found if found[o] == "same"]:
            twins[at] = same[0]
        elif doubts := [o for o in found if found[o] == "unsure" and may_be(at, o, False)]:
            unsure[at] = sorted(doubts, key=lambda o: -questions[at].overlap(others[o]))[:_EXAMINED]

    async def examine(at: int) -> None:
        for other in unsure[at]:
            if await _mean_the_same(desk, questions[at], others[other]):
                twins[at] = other
                return

    await desk.each(tr("Comparing questions", "正在比对问题"), list(unsure), examine)
    return twins


async def find_duplicates(desk: Desk, cases: Sequence[Sample], start: int = 0) -> dict[int, int]:
    """For the cases from `start` on, the earlier case that each repeats. Positions count from `start`."""
    questions = [Question(case.question or "") for case in cases]

    def may_be(ours: int, theirs: int, sure: bool) -> bool:
        one, other = cases[start + ours], cases[theirs]
        if theirs >= start + ours or (one.history or [], one.user) != (other.history or [], other.user):
            return False
        if sure or not (one.reference and other.reference):
            return True
        answers = Question(" ".join(one.reference)), Question(" ".join(other.reference))
        return max(answers[0].share_in(answers[1]), answers[1].share_in(answers[0])) >= 0.5

    return await find_twins(desk, questions[start:], questions, may_be)


async def _mean_the_same(desk: Desk, one: Question, other: Question) -> bool:
    if rating := await desk.panel.judge.rate(_RUBRIC, {"first": one.text, "second": other.text}):
        return rating.score > 0.5
    local = desk.settings.local
    key = fingerprint(
        "twins", _WEIGHTS, local.nli_model, dict(desk.panel.embedder.ruler), one.text, other.text
    )
    same: bool = await desk.cache.remember(key, lambda: ThisMachine(local).run(_imply_each_other, one, other))
    return same


def _imply_each_other(models: "Models", one: Question, other: Question) -> bool:
    """The embeddings of whole questions cannot tell one product from another, but rule many pairs out."""
    texts, swapped = (one.text, other.text), one.swap(other)
    cosine, kin = likeness.cosine(models, *texts), likeness.cosine(models, *swapped) if swapped else 1
    if min(cosine, kin) < _LEAST_COSINE:
        return False
    odds = (likeness.inference(models, *pair) for pair in (texts, texts[::-1]))
    weaker, stronger = sorted(entails - max(contradicts, 0) for entails, contradicts in odds)
    score = sum(w * sign for w, sign in zip(_WEIGHTS, (1, cosine, kin, weaker, stronger), strict=True))
    return score > 0
