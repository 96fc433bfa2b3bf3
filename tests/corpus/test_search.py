import math

import pytest

from ragcaliper.corpus.search import Index

PASSAGES = ["The depot opens at seven.", "Refunds take five days.", "仓库七点开门。", "退款需要五个工作日。"]


@pytest.mark.parametrize(("query", "best"), [("refund?", 1), ("When do DEPOTS open", 0), ("退款要多久？", 3)])
def test_finds_the_passage_in_either_language(query, best):
    assert [hit.passage for hit in Index(PASSAGES).search(query)] == [best]


def test_score_is_lucenes_bm25():
    [hit] = Index(["ferry ferry harbour", "depot"]).search("ferry")
    idf = math.log(1 + (2 - 1 + 0.5) / (1 + 0.5))
    assert hit.score == pytest.approx(idf * 2 / (2 + 1.5 * (0.25 + 0.75 * 3 / 2)))


def test_equal_scores_keep_corpus_order():
    index = Index(["ferry boat"] * 40 + ["ferry"])
    assert [hit.passage for hit in index.search("ferry", 3)] == [40, 0, 1]


@pytest.mark.parametrize(
    ("texts", "query"), [([], "ferry"), (["", "?"], "ferry"), (PASSAGES, ""), (PASSAGES, "ferry")]
)
def test_nothing_in_common_finds_nothing(texts, query):
    assert Index(texts).search(query) == []
