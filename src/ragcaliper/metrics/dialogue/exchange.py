"""A sample as a turn of a conversation. Turns are numbered by message: the first reply is turn 2."""

import re
from functools import wraps

from ragcaliper.language import tr
from ragcaliper.metrics.base import Measure
from ragcaliper.metrics.dialogue.wording import content
from ragcaliper.metrics.inquiry import Inquiry
from ragcaliper.samples.sample import Message, Sample
from ragcaliper.samples.score import Score
from ragcaliper.text import fold, language_of, terms

LAST = "last_turn"
"""The tag of the turn that holds its conversation's scores."""
SAMPLED = "sampled"
"""The tag that is false where a conversation is spared the checks across turns."""


def messages_of(sample: Sample) -> list[Message]:
    return [
        *(sample.history or ()),
        {"role": "user", "content": sample.question or ""},
        {"role": "assistant", "content": sample.answer or ""},
    ]


def turn_of(sample: Sample) -> int:
    return len(sample.history or ()) + 2


def at_the_end(measure: Measure) -> Measure:
    """For a metric of the whole conversation."""

    @wraps(measure)
    async def measured(inquiry: Inquiry) -> Score:
        if inquiry.sample.tags.get(LAST) is False:
            return Score.skipped(tr("scored on the conversation's last turn", "在对话的最后一轮评分"))
        return await measure(inquiry)

    return measured


def needs_llm() -> Score:
    return Score.skipped(tr("it takes --judge llm or --judge cascade", "需要 --judge llm 或 --judge cascade"))


def mentions(text: str, phrase: str) -> bool:
    """In any letter case, inflection or spelling of a number. "30 days" is not in "130 days"."""
    spelt = r"\s*".join(map(re.escape, fold(phrase).split()))
    if re.search(rf"(?<![a-z0-9])(?<!\d\.){spelt}(?![a-z0-9]|\.\d)", fold(text)):
        return True
    wanted = terms(phrase)
    whole = len(wanted) >= len(phrase.split()) and len(wanted) == len(content(phrase))
    return whole and f" {' '.join(content(phrase))} " in f" {' '.join(content(text))} "


async def rate(inquiry: Inquiry, rubric: tuple[str, str], **material: str) -> Score | None:
    """An LLM's answer to a yes-or-no rubric, given in English and in Chinese. None from the local judge."""
    chinese = language_of(f"{inquiry.sample.question} {inquiry.sample.answer}") == "zh"
    rating = await inquiry.judge.rate(rubric[chinese], {key: text for key, text in material.items() if text})
    return Score(float(rating.score > 0.5), rating.reason) if rating else None
