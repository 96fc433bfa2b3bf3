"""What a gold set as a whole leaves untested."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import get_args

import polars as pl

from ragcaliper.corpus.reading import documents_of
from ragcaliper.gold.logs import are_alike, groups_of
from ragcaliper.gold.questions import Question, near
from ragcaliper.gold.tiers import kind_of
from ragcaliper.samples.sample import Sample
from ragcaliper.samples.tiers import marked
from ragcaliper.settings.gold import GoldSettings, Kind

_MOST_GROUPS = 200
"""Only so many of the largest groups of logged questions are looked for in the set."""


@dataclass
class Coverage:
    kinds: dict[str, int]
    thin_kinds: list[str]
    colloquial: float | None
    """The share of cases that are tagged so; None if none has the tag."""
    needs_review: int
    chunks: int | None = None
    covered_chunks: int | None = None
    uncovered: dict[str, int] = field(default_factory=dict)
    """The documents with no case, and how many chunks each has; the largest first."""
    unasked: dict[str, int] = field(default_factory=dict)
    """Questions that users repeat and that no case is like, and how often they were asked."""
    rare_kinds: dict[str, tuple[float, float]] = field(default_factory=dict)
    """The kinds whose share of the set is under half their share of the log: the log's, then the set's."""

    @classmethod
    def of(cls, samples: pl.DataFrame, cases: Sequence[Sample], settings: GoldSettings) -> "Coverage":
        kinds: Counter[str] = Counter(map(kind_of, cases))
        if kinds.keys() <= set(get_args(Kind)):  # a team's own kinds are not measured against ours
            kinds.update(dict.fromkeys(settings.kinds, 0))
        tagged = cases and "colloquial" in map(str.lower, samples.columns)
        return cls(
            dict(kinds.most_common()),
            [kind for kind, count in kinds.most_common() if count < settings.per_kind],
            int(marked(samples, "colloquial").sum()) / len(cases) if tagged else None,
            int(marked(samples, "needs_review").sum()),
        )

    def add_corpus(self, corpus: pl.DataFrame, used: Iterable[int]) -> None:
        documents, covered = documents_of(corpus), sorted(set(used))
        bare = documents.filter(~documents.is_in(documents.gather(covered).implode()))
        self.chunks, self.covered_chunks = corpus.height, len(covered)
        self.uncovered = dict(Counter(bare).most_common())

    def add_log(self, asked: pl.Series, cases: Sequence[Sample]) -> None:
        own, groups = [Question(case.question or "") for case in cases], groups_of(asked)
        leaders = [Question(asked[group[0]]) for group in groups]
        repeated = [at for at, group in enumerate(groups[:_MOST_GROUPS]) if len(group) > 1]
        for at, lead in zip(repeated, near([leaders[at] for at in repeated], own), strict=True):
            if not any(are_alike(leaders[at], own[other]) for other in lead):
                self.unasked[leaders[at].text] = len(groups[at])
        logged, held = Counter[str](), Counter[str](each.kind for each in own)
        for leader, group in zip(leaders, groups, strict=True):
            logged[leader.kind] += len(group)
        shares = {kind: (count / len(asked), held[kind] / max(1, len(own))) for kind, count in logged.items()}
        self.rare_kinds = {kind: both for kind, both in shares.items() if both[1] < both[0] / 2}
