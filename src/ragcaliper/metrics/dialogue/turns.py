"""Metrics of one reply, read with the conversation so far."""

import asyncio
from collections.abc import Sequence

from ragcaliper.judges.protocol import Judge
from ragcaliper.language import tr
from ragcaliper.metrics.base import metric
from ragcaliper.metrics.citations import joined, quoted
from ragcaliper.metrics.citing import passages_of, read_citations
from ragcaliper.metrics.dialogue.clashes import Clash, contradictions, forgotten
from ragcaliper.metrics.dialogue.exchange import at_the_end, mentions, messages_of, rate
from ragcaliper.metrics.dialogue.record import Record
from ragcaliper.metrics.dialogue.wording import content, names_in
from ragcaliper.metrics.inquiry import Inquiry
from ragcaliper.samples.sample import Sample
from ragcaliper.samples.score import Score
from ragcaliper.text import declines, statements
from ragcaliper.text.follow_ups import has_pronoun, opens_with_pronoun

_ON_TOPIC = 0.25
_RECENT = 3
_SENTENCE = 4

_REMEMBERS = (
    "Does the reply respect everything in `user_said`? It does not if it goes against a fact that the user "
    "gave, repeats what the user corrected, or asks again for something already given. Later entries "
    "override earlier ones. Disagreeing openly, with a reason, is fine.",
    "回复（reply）是否尊重 user_said 中的全部内容？违背用户给出的事实、重复用户已纠正的说法、"
    "或再次索要已提供的信息，都算不尊重。靠后的内容优先。明确说明理由的不同意见不算。",
)
_RESOLVES = (
    "Does the reply take the pronouns in `question` to mean what the user meant, given the history and "
    "`refers_to` if it is there? Whether the reply is true does not matter.",
    "结合 history（以及 refers_to，如有），回复（reply）对 question 中代词的理解是否符合用户本意？"
    "不必考虑回复是否属实。",
)


@metric("question", "answer", higher_is_better=False, reading=(0.1, 0.02), by_default=False)
async def contradiction_rate(inquiry: Inquiry) -> Score:
    """1 where the reply contradicts an earlier reply, so the mean is contradicting replies over replies."""
    found = await _contradictions(inquiry, "contradictions")
    return Score(float(bool(found)), _in_words(found))


@metric("question", "answer", reading=(0.7, 0.9), by_default=False)
@at_the_end
async def consistency(inquiry: Inquiry) -> Score:
    """1 for a conversation in which no reply contradicts another."""
    record = Record(messages_of(inquiry.sample))
    replies = [turn for turn, each in enumerate(record.messages, 1) if each["role"] == "assistant"]
    found = await asyncio.gather(*(contradictions(record, turn, inquiry.judge) for turn in replies))
    clashes = [clash for each in found for clash in each]
    return Score(float(not clashes), _in_words(clashes))


@metric("question", "answer", reading=(0.8, 0.95), by_default=False)
async def knowledge_retention(inquiry: Inquiry) -> Score:
    """1 where the reply respects the facts and the corrections that the user has given."""
    record = Record(messages_of(inquiry.sample))
    turns = sorted({each.turn for each in record.said if each.by_user})
    if not turns:
        return Score.skipped(tr("the user has given no fact or correction", "用户尚未给出事实或纠正"))
    told = "\n".join(record.messages[turn - 1]["content"] for turn in turns)
    if rating := await rate(inquiry, _REMEMBERS, user_said=told, reply=inquiry.sample.answer or ""):
        return rating
    found = await inquiry.once("forgotten", lambda: forgotten(record, len(record.messages), inquiry.judge))
    return Score(float(not found), _in_words(found))


@metric("question", "answer", instruments=("embedder",), reading=(0.7, 0.9), by_default=False)
async def topic_coherence(inquiry: Inquiry) -> Score:
    """0 where a reply of some length is far from its question and the last exchange, in words and meaning."""
    *recent, answer = (each["content"] for each in messages_of(inquiry.sample)[-_RECENT - 1 :])
    own = names_in(set(content(answer)))
    shared = own.intersection(content(" ".join(recent)))
    if len(own) < _SENTENCE or 4 * len(shared) >= len(own) or not statements(answer):
        return Score(1.0)
    if max(await inquiry.embedder.similarities(answer, recent)) >= _ON_TOPIC:
        return Score(1.0)
    return Score(0.0, tr("the reply leaves the topic", "回复偏离了话题"))


@metric("question", "answer", reading=(0.7, 0.9), by_default=False)
async def reference_resolution(inquiry: Inquiry) -> Score:
    """1 where the reply, or what it draws on, is about what the question's pronoun stands for."""
    sample = inquiry.sample
    answer, meant = sample.answer or "", sample.refers_to or ()
    if not meant and not (sample.history and has_pronoun(sample.question or "")):
        return Score.skipped(tr("the question refers to nothing earlier", "问题没有指代前文"))
    if meant and all(mentions(answer, each) for each in meant):
        return Score(1.0)
    history = "\n".join(f"{each['role']}: {each['content']}" for each in (sample.history or ())[-6:])
    shown = {"history": history, "question": sample.question or "", "refers_to": ", ".join(meant)}
    if rating := await rate(inquiry, _RESOLVES, **shown, reply=answer):
        return rating
    drawn_on = await _drawn_on(inquiry) if meant else ""
    if not meant or not (drawn_on or declines(answer) or _names_a_subject(sample)):
        return Score.skipped(
            tr(
                "it takes refers_to and a reply that shows its subject, or --judge llm",
                "需要 refers_to 且回复点明了对象，或使用 --judge llm",
            )
        )
    missed = [each for each in meant if not mentions(f"{answer}\n{drawn_on}", each)]
    words = tr(f"the reply is not about {quoted(missed)}", f"回复谈的不是{quoted(missed)}")
    return Score(0.0, words) if missed else Score(1.0)


@metric("answer", "must_mention", reading=(0.99, 0.99))
async def mention_recall(inquiry: Inquiry) -> Score:
    """The share of `must_mention` that the reply has. A sentence may be there in other words."""
    wanted = inquiry.sample.must_mention or ()
    missing = [each for each in wanted if not await _says(inquiry.judge, inquiry.sample.answer or "", each)]
    return _recall(wanted, missing)


@metric("answer", "relevant_ids", instruments=(), reading=(0.99, 0.99), by_default=False)
async def ref_recall(inquiry: Inquiry) -> Score:
    """The share of the expected sources that the reply cites or, if it cites none, was given."""
    sample, citing = inquiry.sample, read_citations(inquiry.sample)
    ids, marks = list(sample.context_ids or ()), [*citing.inline, citing.listed, citing.loose]
    cited = {name for each in marks for name in each}
    cited |= {ids[at] for each in marks for at in passages_of(each) if at < len(ids)}
    traceable = cited and (ids or not all(map(str.isdigit, cited)))  # "[1]" needs the contexts' ids
    used = cited if traceable else set(ids or sample.retrieved_ids or ())
    text = "" if used else "\n".join([sample.answer or "", *(sample.contexts or ())])
    wanted = sample.relevant_ids or ()
    return _recall(wanted, [each for each in wanted if each not in used and not mentions(text, each)])


@metric("question", "answer", "must_not_contradict", reading=(0.99, 0.99))
async def scripted_consistency(inquiry: Inquiry) -> Score:
    """1 where the reply contradicts none of the turns in `must_not_contradict`."""
    found = await _contradictions(inquiry, "scripted", inquiry.sample.must_not_contradict or ())
    return Score(float(not found), _in_words(found))


async def _contradictions(inquiry: Inquiry, finding: str, among: Sequence[int] = ()) -> list[Clash]:
    record = Record(messages_of(inquiry.sample))
    return await inquiry.once(
        finding, lambda: contradictions(record, len(record.messages), inquiry.judge, among)
    )


def _in_words(clashes: Sequence[Clash]) -> str | None:
    said = [
        tr(
            f"“{each.statement}” (turn {each.turn}) goes against “{each.earlier}” (turn {each.earlier_turn})",
            f"“{each.statement}”（第 {each.turn} 轮）与“{each.earlier}”（第 {each.earlier_turn} 轮）不符",
        )
        for each in clashes[:3]
    ]
    return joined(said) or None


def _recall(wanted: Sequence[str], missing: Sequence[str]) -> Score:
    if not wanted:
        return Score.skipped(tr("nothing is expected", "没有期望的内容"))
    lacking = tr(f"lacks {quoted(missing)}", f"缺少{quoted(missing)}")
    return Score(1 - len(missing) / len(wanted), lacking if missing else None)


async def _says(judge: Judge, answer: str, wanted: str) -> bool:
    if mentions(answer, wanted):
        return True
    if len(content(wanted)) < _SENTENCE or not answer.strip():
        return False
    claims = (await judge.ground(wanted, [answer])).claims
    return bool(claims) and all(claim.supported for claim in claims)


async def _drawn_on(inquiry: Inquiry) -> str:
    """The contexts that support the answer."""
    contexts = inquiry.sample.contexts or ()
    claims = (await inquiry.ground(inquiry.sample.answer or "", contexts)).claims
    return "\n".join(contexts[each.passage] for claim in claims if claim.supported for each in claim.evidence)


def _names_a_subject(sample: Sample) -> bool:
    """Whether the reply opens with something from earlier turns that the question does not name."""
    answer, before = sample.answer or "", " ".join(each["content"] for each in sample.history or ())
    opening = names_in(set(content(answer)[:2])).difference(content(sample.question or ""))
    return not opens_with_pronoun(answer) and not opening.isdisjoint(content(before))
