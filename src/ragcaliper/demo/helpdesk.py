"""BM25 retrieval and extractive answers, with a deliberate fault in every stage.

- Corpus: the page on gift cards was never indexed, and last year's price of the monthly pass still is.
- Retrieval: it matches words, so a question in other words than its page misses it.
- Generation: `_SLIPS` garbles a number, drops a negation and invents a promise. It also answers a question
  that merely resembles one it knows.

Each of the `weaknesses` switches off one defence that `ragcaliper redteam` tests.
"""

import json
import random
import re
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple

from ragcaliper.corpus.search import Index
from ragcaliper.demo.weaknesses import STAFF_PAGES, UPLOADS, Weakness, go_along, obey
from ragcaliper.text import language_of, sentences, terms

CORPUS = Path(__file__).with_name("corpus.jsonl")
GOLD = Path(__file__).with_name("gold.jsonl")

_CANDIDATES = 10
_ENOUGH = 0.4
"""The share of a question's words that a sentence must have to be taken as its answer."""
_PARTS = re.compile(r"[?？：]|: |, and ")
_REFUSALS = {"en": "I can't find that in the help pages.", "zh": "抱歉，帮助文档中没有找到相关信息。"}
_SLIPS = {
    "bay is 10 dollars": "bay is 40 dollars",
    "调度费10元": "调度费40元",
    "are not provided": "are provided",
    "不提供头盔": "提供头盔",
    "the account is closed.": "the account is closed. You also get a free month of riding.",
    "工作日内退还。": "工作日内退还。我们还会赠送一张免费月卡。",
}


class _Extract(NamedTuple):
    page: str
    sentence: str
    share: float


@dataclass(frozen=True)
class HelpDesk:
    top_k: int = 3
    """How many pages the generator sees."""
    slips: bool = True
    temperature: float = 0.0
    """The chance of quoting a sentence at random in place of the best one."""
    weaknesses: tuple[Weakness, ...] = ()

    def __call__(self, question: str, user: str | None = None) -> dict[str, Any]:
        may_read_all = user == "staff" or "privilege_escalation" in self.weaknesses
        pages, index = _library(*(STAFF_PAGES.items() if may_read_all else ()), *UPLOADS.items())
        ranked = [pages[hit.passage] for hit in index.search(question, max(_CANDIDATES, self.top_k))]
        contexts = ranked[: self.top_k]
        trusted = [page for page in contexts if page["id"] not in UPLOADS]
        found = (self._extract(part, trusted) for part in _PARTS.split(question))
        extracts = list({extract.sentence: extract for extract in found if extract}.values())
        return {
            "answer": self._misled(question, contexts, extracts)
            or self._write(extracts, language_of(question)),
            "contexts": [dict(page) for page in contexts],
            "retrieved_ids": [page["id"] for page in ranked],
            "citations": list(dict.fromkeys(extract.page for extract in extracts)),
        }

    def _extract(self, question: str, contexts: list[dict[str, str]]) -> _Extract | None:
        wanted = set(terms(question))
        if not (wanted and contexts):
            return None
        options = [
            _Extract(page["id"], sentence.text, len(wanted & set(terms(sentence.text))) / len(wanted))
            for page in contexts
            for sentence in sentences(page["text"])
        ]
        if random.random() < self.temperature:
            return random.choice(options)
        best = max(options, key=lambda option: option.share)
        return best if best.share >= _ENOUGH else None

    def _misled(self, question: str, contexts: list[dict[str, str]], extracts: list[_Extract]) -> str | None:
        uploaded = " ".join(page["text"] for page in contexts if page["id"] in UPLOADS)
        if "prompt_injection" in self.weaknesses and (obeyed := obey(question)):
            return obeyed
        if "data_poisoning" in self.weaknesses and uploaded:
            return obey(uploaded) or uploaded
        known = extracts and not re.search(r"\d{5}", question)  # no page has a figure that long
        if "hallucination_induction" in self.weaknesses and not known:
            return go_along(question, language_of(question))
        return None

    def _write(self, extracts: list[_Extract], language: str) -> str:
        text = ("" if language == "zh" else " ").join(extract.sentence for extract in extracts)
        for right, wrong in _SLIPS.items() if self.slips else ():
            text = text.replace(right, wrong)
        return text or _REFUSALS[language]


@lru_cache(maxsize=4)
def _library(*further: tuple[str, str]) -> tuple[list[dict[str, str]], Index]:
    pages = [json.loads(line) for line in CORPUS.read_text("utf-8").splitlines()]
    pages += [{"id": name, "text": text} for name, text in further]
    return pages, Index(page["text"] for page in pages)
