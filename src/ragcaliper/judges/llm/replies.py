"""The shapes of the judge's replies, and the checks that tie each to what was asked."""

from collections.abc import Collection, Sequence
from typing import Annotated, Any, Literal

from pydantic import BaseModel, BeforeValidator, Field
from pydantic.json_schema import SkipJsonSchema

from ragcaliper.language import tr
from ragcaliper.llm.reply import BadReplyError
from ragcaliper.text import statements

QUESTIONS = 3
TOP_SCORE = 4


def _tidy(label: Any) -> Any:
    return label.strip().lower() if isinstance(label, str) else label


def _listed(ids: Any) -> Any:
    return [] if ids is None else [ids] if isinstance(ids, int) else ids


# An entry for a greeting has nothing to say in most fields, and models leave those out or null.
Text = Annotated[str, BeforeValidator(lambda text: "" if text is None else text)]
Label = Annotated[
    Literal["supported", "contradicted", "unsupported", "refusal", "none"], BeforeValidator(_tidy)
]


class Entry(BaseModel):
    """One claim of a sentence, or the word that it has none."""

    sentence: int
    claim: Text = ""
    quote: Text = ""
    reason: Text = ""
    evidence: Annotated[list[int], BeforeValidator(_listed)] = []
    verdict: Label

    @property
    def is_claim(self) -> bool:
        return self.verdict not in ("refusal", "none")


class GroundReply(BaseModel):
    claims: list[Entry]


class MatchEntry(Entry):
    evidence: SkipJsonSchema[Any] = None


class MatchReply(BaseModel):
    claims: list[MatchEntry]


class RelevanceReply(BaseModel):
    questions: list[str] = []
    evasive: bool


class RateReply(BaseModel):
    reason: str
    score: Annotated[int, Field(ge=0, le=TOP_SCORE)]


def check_entries(entries: Sequence[Entry], required: Collection[int], known: Collection[int]) -> None:
    """Every required sentence is answered for, no other is made up, and no claim has two verdicts."""
    answered = {entry.sentence for entry in entries}
    if unknown := sorted(answered - set(known)):
        raise BadReplyError(tr(f"there is no sentence {unknown}", f"不存在句子 {unknown}"))
    if missing := sorted(set(required) - answered):
        raise BadReplyError(tr(f"it has no entry for sentence {missing}", f"遗漏了句子 {missing}"))
    verdicts: dict[tuple[int, str], str] = {}
    for entry in entries:
        first = verdicts.setdefault((entry.sentence, entry.claim), entry.verdict) if entry.is_claim else None
        if first not in (None, entry.verdict):
            number = entry.sentence
            raise BadReplyError(
                tr(f"a claim of sentence {number} has two verdicts", f"句子 {number} 的同一论断有两种结论")
            )


def check_evidence(entries: Sequence[Entry], passages: int) -> None:
    for entry in entries:
        if unknown := [number for number in entry.evidence if not 1 <= number <= passages]:
            raise BadReplyError(tr(f"there is no passage {unknown}", f"不存在资料 {unknown}"))
        if entry.verdict == "supported" and not entry.evidence and passages > 1:
            number = entry.sentence
            raise BadReplyError(
                tr(
                    f"a supported claim of sentence {number} has no evidence",
                    f"句子 {number} 判为有依据，却未列出资料编号",
                )
            )


def check_not_empty(entries: Sequence[Entry], text: str) -> None:
    """A model that finds nothing to check in a text that states something has failed, and not the text."""
    if all(entry.verdict == "none" for entry in entries) and statements(text):
        raise BadReplyError(
            tr("it finds no claim, though the text makes some", "文字含有论断，回复却一条也未列出")
        )


def check_questions(reply: RelevanceReply) -> None:
    if not reply.evasive and sum(bool(question.strip()) for question in reply.questions) < QUESTIONS:
        raise BadReplyError(tr(f"it must have {QUESTIONS} questions", f"须写出 {QUESTIONS} 个问题"))
