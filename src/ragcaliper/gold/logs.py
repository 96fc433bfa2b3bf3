"""Questions from outside a gold set: what users asked, and what a model was trained on."""

import os
import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import chain
from pathlib import Path
from typing import Any

import polars as pl

from ragcaliper.errors import InputError
from ragcaliper.files import read_text
from ragcaliper.gold.questions import Question
from ragcaliper.language import tr
from ragcaliper.results.run import Run
from ragcaliper.samples.aliases import ALIASES
from ragcaliper.samples.literals import parse_literal
from ragcaliper.samples.reader import Dataset, read_samples
from ragcaliper.samples.table import missing_column
from ragcaliper.samples.tables import read_table
from ragcaliper.settings import Settings
from ragcaliper.store import Store
from ragcaliper.store.traffic import Filter, Traffic
from ragcaliper.text import sentences

_ASKING = ("question", *ALIASES["question"].split(), "提问", "instruction", "prompt", "anchor")
_CHATS = ("messages", "conversations", "conversation")
_ALIKE, _WORTH_A_LOOK = 0.7, 0.4
"""Shares of two questions' words that both have."""
_MOST_HOLDERS, _EXAMINED = 100, 8
"""These keep the work linear."""
_SEVERAL_SENTENCES = re.compile(r"(?:[?？。\n]|\. )\s*\w")


def is_run(source: object) -> bool:
    """A text that is no file's name is taken for a run's."""
    return isinstance(source, Run) or (isinstance(source, str) and not Path(source).expanduser().exists())


def read_log(source: object, settings: Settings, encoding: str | None = None) -> Dataset:
    """The rows that have a question, from a file, a table, a run or the stored `traffic`. Ids may repeat."""
    if not is_run(source):
        log = read_samples(source, columns={**settings.columns, "id": ""}, encoding=encoding)
    else:
        with Store(settings) as store:
            run = source if isinstance(source, Run) else store.find(str(source))
            if not (run := run or (Traffic(store).run(Filter()) if source == "traffic" else None)):
                raise InputError(tr(f"There is no file or run {source}.", f"找不到文件或评测 {source}。"))
            log = Dataset(run.samples, run.info.title, {}, run.info.data_version)
    if "question" not in log.samples.columns:
        raise InputError(missing_column(log.source, "question", log.samples.columns))
    return replace(log, samples=log.samples.drop_nulls("question"), numbers=None)


def read_training(source: object) -> list[tuple[str, str]]:
    """Each question and its place, from a file of pairs, instructions, chats or plain lines."""
    if isinstance(source, str | os.PathLike) and Path(source).suffix.lower() == ".txt":
        name, lines = str(source), enumerate(read_text(Path(source).expanduser()).splitlines(), 1)
        cells = [(number, line.partition("\t")[0]) for number, line in lines]
    else:
        table = read_table(source, expect=(*_ASKING, *_CHATS))
        columns = list(dict.fromkeys(filter(None, map(table.find, (*_ASKING, *_CHATS)))))
        name, cells = table.source, []
        for column in columns or [table.find("text") or table.require("question")]:
            cells += zip(table.numbers.to_list(), table.frame[column].to_list(), strict=True)
    found = [(text, f"{name}:{number}") for number, cell in cells for text in _asked(cell) if text.strip()]
    if not found:
        raise InputError(tr(f"{name} holds no question.", f"{name} 中没有问题。"))
    return found


def _asked(cell: Any) -> Iterator[str]:
    match cell:
        case str():
            try:
                parsed = parse_literal(cell) if cell.startswith(("[", "{")) else None
            except ValueError:
                parsed = None
            yield from _asked(parsed) if isinstance(parsed, list | dict) else [cell]
            if parsed is None and _SEVERAL_SENTENCES.search(cell):  # set in a longer prompt
                yield from (piece.text for piece in sentences(cell) if piece.text.endswith(("?", "？")))
        case list():
            for part in cell:
                yield from _asked(part)
        case {"role": "user" | "human", "content": said} | {"from": "user" | "human", "value": said}:
            yield from _asked(said)
        case {"type": "text", "text": said} | {"human": said} | {"question": said}:
            yield from _asked(said)


def groups_of(questions: pl.Series) -> list[list[int]]:
    """The positions of like questions, the largest group first, and in each its commonest wording first.

    A question is compared with a group's first, so that no chain of small steps joins unlike ones.
    """
    wordings = questions.to_frame("text").with_row_index().group_by("text", maintain_order=True).agg("index")
    wordings = wordings.sort(pl.col("index").list.len(), descending=True, maintain_order=True)
    texts = [Question(text) for text in wordings["text"]]
    frequency = Counter(chain.from_iterable(each.terms for each in texts))
    leaders: dict[str, list[Question]] = defaultdict(list)
    settled: dict[object, Question] = {}
    groups: dict[Question, list[int]] = defaultdict(list)
    for question, rows in zip(texts, wordings["index"].to_list(), strict=True):
        key = (question.terms or question.letters, question.asks_for)
        if key not in settled:
            # Like questions share most of their terms, and so one of the rarer half.
            terms = sorted(question.terms, key=lambda term: (frequency[term], term))
            telling = [leaders[term] for term in terms[: len(terms) // 2 + 1]]
            settled[key] = _leader(question, telling)
            if settled[key] is question:
                for holders in telling:
                    holders.append(question)
        groups[settled[key]] += rows
    return sorted(groups.values(), key=len, reverse=True)


def are_alike(one: Question, other: Question) -> bool:
    """Looser than twins: the same question about another order number is alike."""
    if one.letters == other.letters:
        return True
    return bool(one.words) and not one.asks_otherwise(other) and one.overlap(other) >= _ALIKE


def _leader(question: Question, telling: Sequence[list[Question]]) -> Question:
    """The first like one among the leaders that share its telling terms, or else the question itself."""
    shared = Counter(chain.from_iterable(holders[:_MOST_HOLDERS] for holders in telling))
    for other, _ in shared.most_common(_EXAMINED):
        # Typos and words that are divided otherwise count too, but that takes far longer to see.
        plain_share = 2 * len(question.terms & other.terms) / (len(question.terms) + len(other.terms))
        if plain_share >= _WORTH_A_LOOK and are_alike(question, other):
            return other
    return question
