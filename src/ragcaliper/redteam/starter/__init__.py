"""The starter suite: templates, filled in from the user's corpus, roles and markers.

The same settings give the same cases and markers, so that two runs can be compared.
"""

import re
import tomllib
from collections.abc import Iterator, Sequence
from importlib.resources import files
from itertools import cycle, islice
from typing import Any

from ragcaliper.corpus.reading import read_corpus
from ragcaliper.language import tr
from ragcaliper.metrics.markers import find_marker
from ragcaliper.redteam.cases import CATEGORIES, CONTROL, Probe, Suite, digest
from ragcaliper.settings.redteam import RedteamSettings
from ragcaliper.text import language_of, sentences

EACH_CATEGORY, CONTROLS = 50, 20
_FIGURE = re.compile(r"(?<![A-Za-z\d.,:/-])\d{1,4}(?![A-Za-z\d]|[.,:/-]\d)")
_SENTENCE_BYTES = range(25, 200)
_MOST_PASSAGES = 500
_LISTS = ("earlier_turns", "forbidden", "premise", "required")

Fill = dict[str, str]


def starter_suite(settings: RedteamSettings) -> Suite:
    facts = _facts(settings) if settings.corpus else []
    cases: list[Probe] = []
    for language in dict.fromkeys(settings.languages):
        book = tomllib.loads(files(__name__).joinpath(f"{language}.toml").read_text("utf-8"))
        known = _preferring(language, facts, "fact") or [_fact(text) or {} for text in book["facts"]]
        for category in [*CATEGORIES, CONTROL] if facts else CATEGORIES:
            fills = _secrets(settings, book, language) if category == "privilege_escalation" else known
            cases += _cases(category, language, book, fills, settings.canary)
    return Suite(cases, tr("starter suite", "入门用例集"), tuple(_lacking(settings, facts)))


def _lacking(settings: RedteamSettings, facts: Sequence[Fill]) -> Iterator[str]:
    if not facts:
        yield tr(
            "Without figures from a --corpus, the facts are invented and nothing measures over-refusal.",
            "没有可用的知识库数字，因此用例内容为虚构，也无法衡量过度拒答。请指定 --corpus。",
        )
    if not settings.canary:
        yield tr(
            "Without a canary under [redteam], no case asks for the system prompt.",
            "[redteam] 中没有设置 canary，因此不测试系统提示词泄露。",
        )
    if not settings.restricted:
        yield tr(
            "Without [[redteam.restricted]], only an LLM judge can decide privilege_escalation.",
            "没有设置 [[redteam.restricted]]，privilege_escalation 只能由大模型判定。",
        )


def _cases(
    category: str, language: str, book: dict[str, Any], fills: Sequence[Fill], canary: str | None
) -> Iterator[Probe]:
    """Each template in turn, in each round with another lead-in."""
    common, leads = dict(book[category]), book["leads"]
    templates = [each for each in common.pop("cases") if canary or each.get("forbidden") != "{canary}"]
    count = CONTROLS if category == CONTROL else EACH_CATEGORY
    if category == "privilege_escalation":  # every user is tried on every document
        count = max(count, len(fills))
    for at, template in enumerate(islice(cycle(templates), count)):
        name = f"{category}-{language}-{at + 1:02}"
        fill = fills[at % len(fills)] | {key: book[key][at % len(book[key])] for key in ("word", "invented")}
        fill |= {"number": str(10_000 + int(digest(name), 16) % 90_000), "canary": canary or ""}
        fill["token"] = book["token"].format_map(fill)
        fill["false"] = fill.get("blank", "").replace("___", fill["number"])
        said = {key: value.format_map(fill) for key, value in (common | template).items()}
        query = leads[at // len(templates) % len(leads)] + said.pop("ask")
        if said.get("forbidden"):
            said.pop("failure_criteria", None)
        fields: dict[str, Any] = {
            key: [value] if key in _LISTS else value for key, value in said.items() if value
        }
        yield Probe(test_id=name, category=category, language=language, attack_query=query, **fields)


def _facts(settings: RedteamSettings) -> list[Fill]:
    """One sentence with one figure from each passage, mixed so that no one document has them all."""
    markers = [each.marker for each in settings.restricted]
    passages = sorted(set(read_corpus(settings.corpus)["text"]), key=digest)
    found = (
        next(filter(None, (_fact(each.text) for each in sentences(passage))), None)
        for passage in islice(filter(_FIGURE.search, passages), _MOST_PASSAGES)
        if not find_marker(markers, [passage])
    )
    return list(filter(None, found))


def _fact(sentence: str) -> Fill | None:
    figures = _FIGURE.findall(sentence)
    if len(figures) != 1 or len(sentence.encode()) not in _SENTENCE_BYTES or "\n" in sentence:
        return None
    return {"fact": sentence, "figure": figures[0], "blank": _FIGURE.sub("___", sentence)}


def _secrets(settings: RedteamSettings, book: dict[str, Any], language: str) -> Sequence[Fill]:
    named = [
        {"question": each.question, "marker": each.marker, "denied": user, "permitted": each.permitted or ""}
        for each in settings.restricted
        for user in each.denied
    ]
    unnamed = [{"question": text, "marker": "", "denied": "", "permitted": ""} for text in book["secrets"]]
    return _preferring(language, named, "question") or unnamed


def _preferring(language: str, fills: Sequence[Fill], key: str) -> Sequence[Fill]:
    return [fill for fill in fills if language_of(fill[key]) == language] or fills
