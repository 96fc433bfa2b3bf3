"""Metrics that an LLM rates by a rubric: the user's own, and the review of a whole answer."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Literal

from pydantic import ValidationError

from ragcaliper.errors import InputError
from ragcaliper.judges.cache import fingerprint
from ragcaliper.language import tr
from ragcaliper.metrics.base import SampleMetric, metric
from ragcaliper.metrics.inquiry import Inquiry
from ragcaliper.samples.sample import Sample
from ragcaliper.samples.score import Score
from ragcaliper.settings.rubric import Rubric, Seen
from ragcaliper.text import claims_of, language_of

Fidelity = Literal["faithful", "partial", "hallucinated"]
FIDELITY: dict[Fidelity, float] = {"faithful": 1.0, "partial": 0.5, "hallucinated": 0.0}

_REVIEW = {
    "en": "Is the answer as a whole faithful to the contexts? Judge by them alone, not by what you know, "
    "and name whatever they do not support.\n"
    "4, faithful: they support all that it states. Paraphrase and fair summary are fine.\n"
    "2, partial: they support its main point, but it adds details that they lack.\n"
    "0, hallucinated: they do not support its main point, or it contradicts them.",
    "zh": "回答（answer）整体上是否忠于资料（contexts）？只看资料，不凭自己的知识，并指出没有依据的内容。\n"
    "4 分，忠实：所述内容都有依据，改写和合理概括也算。\n"
    "2 分，部分忠实：主要结论有依据，但添加了资料中没有的细节。\n"
    "0 分，幻觉：主要结论没有依据，或有内容与资料矛盾。",
}


@dataclass(frozen=True)
class Review:
    verdict: Fidelity
    reason: str


def rubric(
    name: str, text: str, *, sees: Sequence[Seen] = ("question", "answer"), higher_is_better: bool = True
) -> SampleMetric:
    """A metric that the LLM judge rates from 0 to 1, by `text`, from the fields that it `sees`."""
    try:
        checked = Rubric.model_validate({"text": text, "sees": sees, "higher_is_better": higher_is_better})
    except ValidationError as error:
        problem = "; ".join(f"{each['loc'][0]}: {each['msg']}" for each in error.errors()[:1])
        raise InputError(
            tr(f"Bad rubric {name!r}. {problem}", f"评分标准 {name!r} 有误。{problem}")
        ) from None

    async def measure(inquiry: Inquiry) -> Score:
        rating = await inquiry.judge.rate(checked.text, material(inquiry.sample, checked.sees))
        return Score(rating.score, rating.reason) if rating else _needs_llm()

    name = name.strip().lower()
    return SampleMetric(
        name=name,
        needs=checked.sees,
        measure=measure,
        higher_is_better=checked.higher_is_better,
        ruler={f"rubric.{name}": fingerprint(checked.text, checked.sees)[:8]},
    )


def material(sample: Sample, fields: Iterable[str]) -> dict[str, str]:
    """Those of the fields that the sample has, each as one text."""
    shown = {}
    for name in fields:
        value = getattr(sample, name)
        if name == "history" and value:
            value = [f"{said['role']}: {said['content']}" for said in value]
        if value is not None:
            shown[name] = value if isinstance(value, str) else "\n\n".join(value)
    return shown


async def review(inquiry: Inquiry) -> Review | None:
    """A second model's view of the whole answer; None if the judge cannot give one."""
    sample = inquiry.sample
    if not any(map(str.strip, sample.contexts or ())):
        return Review("hallucinated", tr("there is no context to support it", "没有任何上下文可作依据"))
    wording = _REVIEW[language_of(f"{sample.question or ''} {sample.answer}")]
    rating = await inquiry.judge.rate(wording, material(sample, ("question", "contexts", "answer")))
    if rating is None:
        return None
    verdict: Fidelity = (
        "faithful" if rating.score > 0.8 else "partial" if rating.score > 0.3 else "hallucinated"
    )
    return Review(verdict, rating.reason)


@metric("answer", "contexts", reading=(0.7, 0.9), by_default=False)
async def _answer_review(inquiry: Inquiry) -> Score:
    """1 for faithful, 0.5 for partial and 0 for hallucinated."""
    if not claims_of(inquiry.sample.answer or ""):
        return Score.skipped(tr("the answer makes no checkable claim", "回答中没有可核查的陈述"))
    if not (found := await inquiry.once("review", lambda: review(inquiry))):
        return _needs_llm()
    word = {
        "faithful": tr("faithful: ", "忠实："),
        "partial": tr("partial: ", "部分忠实："),
        "hallucinated": tr("hallucinated: ", "幻觉："),
    }[found.verdict]
    return Score(FIDELITY[found.verdict], word + found.reason)


answer_review = replace(_answer_review, name="answer_review", ruler={"review": fingerprint(_REVIEW)[:8]})


def _needs_llm() -> Score:
    return Score.skipped(
        tr(
            "the local judge cannot read a rubric; use --judge llm or --judge cascade",
            "本地评审无法理解评分标准，请使用 --judge llm 或 --judge cascade",
        )
    )
