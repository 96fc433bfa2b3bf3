"""Which of two answers a judge prefers. Each pair is shown in both orders, since judges favour a place."""

import asyncio
from collections.abc import Callable
from dataclasses import dataclass

from ragcaliper.judges.cache import fingerprint
from ragcaliper.language import tr
from ragcaliper.metrics.base import SampleMetric
from ragcaliper.metrics.inquiry import Inquiry
from ragcaliper.metrics.rubrics import material
from ragcaliper.samples.score import Score
from ragcaliper.text import language_of

BASE_ANSWER = "base_answer"
"""The tag that holds the rival of a sample's answer."""

_CRITERIA = {
    "en": "correct by the reference and the contexts, where they are given; then complete; then clear.",
    "zh": "首先要正确（如有参考答案 reference 和资料 contexts，以它们为准），其次要完整，再次要清晰。",
}
_RUBRIC = {
    "en": "Compare the answers `first` and `second`. Neither their order nor their length counts. "
    "If `answerable` is false, the right answer declines.\nThe better one is: {}\n"
    "4: first is clearly better. 3: first is a little better. 2: they are as good as each other. "
    "1: second is a little better. 0: second is clearly better.",
    "zh": "比较 `first` 和 `second` 两个回答，不考虑先后顺序和篇幅。"
    "`answerable` 为 false 时，拒答才是正确的。\n好回答的标准：{}\n"
    "4 分：first 明显更好。3 分：first 略好。2 分：不相上下。1 分：second 略好。0 分：second 明显更好。",
}


@dataclass(frozen=True)
class Preference:
    """For each order, 1 if the new answer won, -1 if the base's did, and 0 for a tie."""

    new_first: int
    base_first: int
    longer: int
    """Likewise, which answer is longer."""
    reason: str

    @property
    def lead(self) -> int:
        return self.new_first + self.base_first


def preference_metrics(criteria: str | None) -> list[SampleMetric]:
    def counting(name: str, count: Callable[[Preference], Score], good: bool = False) -> SampleMetric:
        async def measure(inquiry: Inquiry) -> Score:
            if inquiry.sample.tags.get(BASE_ANSWER) is None:
                return Score.skipped(tr("the base has no answer", "基线没有回答"))
            return count(await inquiry.once("preference", lambda: _prefer(inquiry, criteria)))

        ruler = {"criteria": fingerprint(_RUBRIC, criteria or _CRITERIA)[:8]}
        return SampleMetric(name=name, needs=("answer",), measure=measure, higher_is_better=good, ruler=ruler)

    return [
        counting("win_rate", lambda found: Score(0.5 + found.lead / 4, found.reason), good=True),
        counting("order_flips", lambda found: Score(float(found.new_first * found.base_first < 0))),
        counting("first_wins", lambda found: _share(found.new_first, -found.base_first)),
        counting("longer_wins", lambda found: _share(found.lead * found.longer)),
    ]


async def _prefer(inquiry: Inquiry, criteria: str | None) -> Preference:
    sample = inquiry.sample
    new, base = (sample.answer or "").strip(), sample.tags[BASE_ANSWER].strip()
    if new == base:
        return Preference(0, 0, 0, tr("the answers are the same", "两个回答相同"))
    language = language_of(criteria or sample.question or " ".join(sorted([new, base])))
    rubric = _RUBRIC[language].format(criteria or _CRITERIA[language])
    shown = material(sample, ("history", "question", "reference", "contexts"))
    shown |= {"answerable": "false"} if sample.answerable is False else {}
    orders = ({"first": new, "second": base}, {"first": base, "second": new})
    forth, back = await asyncio.gather(*(inquiry.judge.rate(rubric, shown | order) for order in orders))
    assert forth, "pairs are judged by an LLM"
    assert back
    reason = tr(
        f"New answer first: {forth.reason} Base's first: {back.reason}",
        f"新回答在前：{forth.reason} 基线回答在前：{back.reason}",
    )
    return Preference(_sign(forth.score - 0.5), _sign(0.5 - back.score), _sign(len(new) - len(base)), reason)


def _share(*outcomes: int) -> Score:
    won = [outcome > 0 for outcome in outcomes if outcome]
    return Score(sum(won) / len(won)) if won else Score.skipped(tr("a tie", "平局"))


def _sign(value: float) -> int:
    return (value > 0) - (value < 0)
