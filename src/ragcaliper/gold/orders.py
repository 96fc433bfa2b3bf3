"""What a model is asked to write about which passages, and what of its reply can be kept."""

import itertools
import re
from bisect import bisect
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from importlib.resources import files
from typing import Any

import polars as pl
from pydantic import BaseModel

from ragcaliper.corpus.locate import Letters
from ragcaliper.corpus.reading import documents_of
from ragcaliper.corpus.shortlist import shortlist
from ragcaliper.gold.tiers import stratified
from ragcaliper.llm.request import Request
from ragcaliper.settings.gold import GoldSettings
from ragcaliper.text import language_of, sentences
from ragcaliper.text.script import width

PER_CALL = 3
"""Cases asked for at once, so that dropping some still leaves more than one a call."""
_BESIDE = 2
_SHORTEST_CHUNK = 40
_LONG_SHARE = 0.3
_LEANS = re.compile(
    r"\b(?:the|this|that|these|both) (?:(?:given|provided|above|following|first|second|two) )?"
    r"(?:passages?|excerpts?|paragraphs?|snippets?)\b(?! of)|\bpassage \d"
    r"|\b(?:mentioned|described|stated) above"
    r"|\b(?:according to|based on|in|from|does) (?:the|this) (?:given |provided |above )?"
    r"(?:text|context|article|document)\b"
    r"(?! (?:of|editor|field|box|window|menu|message|file|viewer))"
    r"|(?<![中英论原正日法德俄条外])文中|[本上该]文(?![件档字化])|[这该此]段(?:话|文字|材料|内容)"
    r"|片段 ?[\d一二三中]|上述|以上(?:内容|材料|信息)"
    r"|(?:根据|依据|结合)(?:所给|给定|提供)?的?(?:材料|文章|文本|段落|短文|原文|上下文)",
    re.IGNORECASE,
)


class Draft(BaseModel):
    number: int
    question: str
    reference: str | None = None
    evidence: list[str] = []


class Reply(BaseModel):
    cases: list[Draft]


@dataclass(frozen=True)
class Order:
    """One request. The first passage is its subject, and the others are the most like it in the corpus."""

    passages: Mapping[str, str]
    slots: Sequence[Mapping[str, Any]]
    round: int
    avoid: Sequence[str]

    @property
    def language(self) -> str:
        return language_of(next(iter(self.passages.values())))

    def request(self) -> Request[Reply]:
        prompt = (
            files("ragcaliper.gold").joinpath("prompts", f"generate.{self.language}.md").read_text("utf-8")
        )
        passages = dict(enumerate(self.passages.values(), 1))
        data = {"passages": passages, "cases": self.slots, "round": self.round, "avoid": self.avoid}
        return Request("generate", prompt.strip(), data, Reply, 120 * PER_CALL)

    def cases(self, reply: Reply) -> list[dict[str, Any] | str]:
        """For each slot its case, or the reason why it has none."""
        drafts = {draft.number: draft for draft in reply.cases if draft.question.strip()}
        return [
            self._case(s, drafts[s["number"]]) if s["number"] in drafts else "unwritten" for s in self.slots
        ]

    def _case(self, slot: Mapping[str, Any], draft: Draft) -> dict[str, Any] | str:
        question, reference, kind = draft.question.strip(), (draft.reference or "").strip(), slot["kind"]
        if _LEANS.search(question):
            return "leans"
        if language_of(question) != self.language:
            return "language"
        gold: dict[str, Any] = {"answerable": kind != "unanswerable"}
        if gold["answerable"]:
            quoted = [found for quote in draft.evidence if (found := self._verbatim(quote))]
            if not (reference and quoted and len(quoted) == len(draft.evidence)):
                return "misquoted"
            ids, evidence = (list(dict.fromkeys(part)) for part in zip(*quoted, strict=True))
            gold = {"reference": reference, "relevant_ids": ids, "evidence": evidence} | gold
            kind = "fact" if kind == "multi-passage" and len(ids) < 2 else kind
        elif draft.evidence:
            return "answerable"
        tags = {"kind": kind, "colloquial": slot["style"] == "colloquial", "length": slot["length"]}
        return {"question": question, **gold, **tags, "language": self.language}

    def _verbatim(self, quote: str) -> tuple[str, str] | None:
        """The chunk that holds a quote, and its whole sentences as they stand there."""
        wanted = Letters(quote).text
        for name, text in self.passages.items():
            letters = Letters(text)
            if wanted and (at := letters.text.find(wanted)) >= 0:
                start, last = letters.original_offset(at), letters.original_offset(at + len(wanted) - 1)
                if held := [piece for piece in sentences(text) if piece.start <= last and start < piece.end]:
                    return name, text[held[0].start : held[-1].end]
        return None


class Planner:
    """Goes round the corpus, document by document, in an order that the seed decides."""

    def __init__(self, corpus: pl.DataFrame, settings: GoldSettings, seed: int) -> None:
        self._ids, self._texts, self._settings = corpus["id"], corpus["text"], settings
        order = stratified(documents_of(corpus).to_list(), seed)
        self._order = [at for at in order if width(self._texts[at]) >= _SHORTEST_CHUNK] or order
        self._turns = itertools.count()

    def take(self, count: int, asked: Mapping[str, Sequence[str]]) -> list[Order]:
        """The next orders. `asked` has the questions that rest on each chunk; those with fewest go first."""
        turns = list(itertools.islice(self._open_turns(asked), count))
        leads = shortlist([self._texts[at] for _, _, at in turns], self._texts, 2 * _BESIDE + 1)
        orders = []
        for (turn, lap, at), lead in zip(turns, leads, strict=True):
            text = self._texts[at]
            alike = [
                i for i in lead if self._texts[i] != text and language_of(self._texts[i]) == language_of(text)
            ]
            passages = {self._ids[i]: self._texts[i] for i in (at, *alike[:_BESIDE])}
            slots = [{"number": n + 1, **self._slot(turn * PER_CALL + n)} for n in range(PER_CALL)]
            orders.append(Order(passages, slots, lap + 1, list(asked.get(self._ids[at], ()))[-20:]))
        return orders

    def _open_turns(self, asked: Mapping[str, Sequence[str]]) -> Iterator[tuple[int, int, int]]:
        for turn in self._turns:
            lap, place = divmod(turn, len(self._order))
            if len(asked.get(self._ids[self._order[place]], ())) <= lap * PER_CALL:
                yield turn, lap, self._order[place]

    def _slot(self, index: int) -> dict[str, str]:
        """Steps of unrelated irrational sizes give each mix its share in any stretch, however short."""
        kind, style, length = ((index * step) % 1 for step in (0.6180339887, 0.4142135624, 0.7320508076))
        edges = list(itertools.accumulate(self._settings.kinds.values()))
        return {
            "kind": list(self._settings.kinds)[bisect(edges, kind * edges[-1])],
            "style": "colloquial" if style < self._settings.colloquial else "formal",
            "length": "long" if length > 1 - _LONG_SHARE else "short",
        }
