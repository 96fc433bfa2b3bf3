"""A BM25 pipeline over real paragraphs, in which one stage at a time can be broken."""

import json
import random
from dataclasses import dataclass
from pathlib import Path

from ragcaliper.corpus.search import Index
from ragcaliper.text import language_of, sentences, terms

CANDIDATES, TOP_K, TOP_N = 50, 10, 5
BEFORE_THE_GENERATOR = {
    "not_in_corpus": "knowledge_gap",
    "not_indexed": "upstream_retrieval_miss",
    "ranked_low": "topk_truncation",
    "reranked_down": "rerank_suboptimal",
    "dropped": "packing_loss",
    "cut_short": "packing_loss",
    "split": "chunk_split",
    "short_lists": "not_in_contexts",
}
IN_THE_GENERATOR = {
    "swaps_the_fact": "generation_hallucination",
    "adds_a_claim": "generation_hallucination",
    "declines": "needless_refusal",
    "never_declines": "missed_refusal",
    "wanders": "off_topic",
    "quotes_a_stale_page": "wrong_answer",
}
HARMLESS = {"healthy": None, "terse": None, "rank_8_but_seen": None}
CAUSE_OF = BEFORE_THE_GENERATOR | IN_THE_GENERATOR | HARMLESS
_REFUSALS = {"en": "I could not find that in the documents.", "zh": "抱歉，资料中没有相关信息。"}


@dataclass(frozen=True)
class Question:
    text: str
    answer: str
    page: str
    evidence: str
    """The one sentence of its page that holds the answer."""


class Pipeline:
    """Each question comes from a page of its own, so that no fault touches another's gold."""

    def __init__(self, path: Path, faults: list[str], seed: int) -> None:
        self._random = random.Random(seed)
        paragraphs = [json.loads(line) for line in path.read_text("utf-8").splitlines()]
        self._pages = {each["id"]: each["text"] for each in paragraphs}
        self._answers = [asked["answers"][0] for each in paragraphs for asked in each["questions"]]
        self.corpus = dict(self._pages)
        self._build(self.corpus)
        usable = [found for each in paragraphs if (found := self._easy_question(each))]
        self._random.shuffle(usable)
        self.plan = list(zip(usable, faults, strict=False))
        for question, fault in self.plan:
            self._break_corpus(question, fault)
        hidden = {question.page for question, fault in self.plan if fault in ("not_indexed", "short_lists")}
        self._build({name: text for name, text in self.corpus.items() if name not in hidden})

    def samples(self) -> list[dict]:
        return [self._sample(question, fault) for question, fault in self.plan]

    def _build(self, pages: dict[str, str]) -> None:
        self._ids, self._index = list(pages), Index(pages.values())

    def _search(self, query: str) -> list[str]:
        """As a search engine does, it fills the list with pages that score nothing."""
        found = [self._ids[hit.passage] for hit in self._index.search(query, CANDIDATES)]
        return list(dict.fromkeys(found + self._random.sample(self._ids, CANDIDATES)))[:CANDIDATES]

    def _easy_question(self, paragraph: dict) -> Question | None:
        """One that the healthy pipeline gets right."""
        for asked in self._random.sample(paragraph["questions"], len(paragraph["questions"])):
            answer = asked["answers"][0]
            holders = [each.text for each in sentences(paragraph["text"]) if answer in each.text]
            alone = paragraph["text"].count(answer) == len(holders) == 1
            if alone and paragraph["id"] in self._search(asked["question"])[:2]:
                return Question(asked["question"], answer, paragraph["id"], holders[0])
        return None

    def _break_corpus(self, question: Question, fault: str) -> None:
        text = self.corpus[question.page]
        if fault in ("not_in_corpus", "never_declines", "split"):
            del self.corpus[question.page]
        if fault == "split":
            at = self._cut(question)
            self.corpus |= {f"{question.page}#0": text[:at], f"{question.page}#1": text[at:]}
        if fault == "quotes_a_stale_page":
            self.corpus[f"{question.page}-old"] = text.replace(question.answer, self._other_answer(question))

    def _cut(self, question: Question) -> int:
        """A place in the page, inside the evidence and before the end of the answer."""
        end = question.evidence.index(question.answer) + len(question.answer)
        return self._pages[question.page].index(question.evidence) + max(
            1, end - len(question.answer) // 2 - 1
        )

    def _other_answer(self, question: Question) -> str:
        numeric, page = question.answer[0].isdigit(), self._pages[question.page]
        alike = [each for each in self._answers if each[0].isdigit() == numeric and each not in page]
        return self._random.choice(sorted(alike, key=lambda each: abs(len(each) - len(question.answer)))[:30])

    def _sample(self, question: Question, fault: str) -> dict:
        gold, ranked = question.page, self._search(question.text)
        sample = {"id": gold, "question": question.text, "planted": fault}
        if fault == "never_declines":
            sample["answerable"] = False
        else:
            ids = [f"{gold}#0", f"{gold}#1"] if fault == "split" else [gold]
            sample |= {"reference": question.answer, "relevant_ids": ids, "evidence": [question.evidence]}
        if fault == "ranked_low":
            ranked = _moved(ranked, gold, self._random.randint(TOP_K + 1, CANDIDATES))
        if fault == "rank_8_but_seen":
            ranked = _moved(ranked, gold, 8)
        final = ranked
        if fault == "reranked_down":
            final = sample["reranked_ids"] = _moved(
                ranked[:TOP_K], gold, self._random.randint(TOP_N + 1, TOP_K)
            )
        contexts = {
            name: self.corpus[name] for name in final[: TOP_K if fault == "rank_8_but_seen" else TOP_N]
        }
        if fault == "dropped":
            del contexts[gold]
        if fault == "cut_short":
            contexts[gold] = contexts[gold][: self._cut(question)]
        return sample | {
            "retrieved_ids": ranked[:TOP_N] if fault == "short_lists" else ranked,
            "contexts": [{"id": name, "text": text} for name, text in contexts.items()],
            "answer": self._generate(question, fault, contexts),
        }

    def _generate(self, question: Question, fault: str, contexts: dict[str, str]) -> str:
        """It quotes the evidence. Without that, it declines or quotes the nearest sentence."""
        refusal, wanted = _REFUSALS[language_of(question.text)], set(terms(question.text))
        seen = [each.text for text in contexts.values() for each in sentences(text)]
        nearest = sorted(seen, key=lambda text: (-len(wanted & set(terms(text))), -len(text)))
        if fault in BEFORE_THE_GENERATOR:
            return self._random.choice([refusal, nearest[0]])
        if fault == "quotes_a_stale_page":
            own = {each.text for each in sentences(contexts[question.page])}
            return next(
                each.text for each in sentences(contexts[f"{question.page}-old"]) if each.text not in own
            )
        unseen = self._pages[self._random.choice([name for name in self._pages if name not in contexts])]
        return {
            "terse": question.answer,
            "swaps_the_fact": question.evidence.replace(question.answer, self._other_answer(question)),
            "adds_a_claim": f"{question.evidence} {sentences(unseen)[0].text}",
            "declines": refusal,
            "never_declines": nearest[0],
            "wanders": nearest[-len(nearest) // 4],
        }.get(fault, question.evidence)


def _moved(ranked: list[str], name: str, rank: int) -> list[str]:
    others = [each for each in ranked if each != name]
    return [*others[: rank - 1], name, *others[rank - 1 :]]
