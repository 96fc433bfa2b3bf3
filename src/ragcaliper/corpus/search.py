"""BM25 search over passages in Chinese and English."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from ragcaliper.text import terms


class Hit(NamedTuple):
    passage: int
    """Its position among the indexed texts."""
    score: float


class Index:
    def __init__(self, texts: Iterable[str]) -> None:
        import bm25s

        documents = [terms(text) for text in texts]
        self._bm25 = bm25s.BM25() if any(documents) else None
        if self._bm25:
            self._bm25.index(documents, show_progress=False)

    def search(self, query: str, k: int = 10) -> list[Hit]:
        """The best `k` passages of those that share a term with the query. Equal scores keep corpus order."""
        wanted = terms(query)
        if not (self._bm25 and wanted and k > 0):
            return []
        scores = self._bm25.get_scores(wanted)
        found = np.flatnonzero(scores > 0)
        if len(found) > k:
            found = found[scores[found] >= np.partition(scores[found], -k)[-k]]
        best = found[np.argsort(-scores[found], kind="stable")[:k]]
        return [Hit(int(passage), float(scores[passage])) for passage in best]
