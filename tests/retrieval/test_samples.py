import json
import math
from pathlib import Path

import pytest

from ragcaliper import InputError, evaluate
from ragcaliper.corpus.reading import read_corpus

RETURNS = "Returned goods must reach the Leeds depot within 30 days of delivery."
REFUNDS = "退款将在仓库收到商品后的五个工作日内原路退回。"
OTHER = "The canteen serves soup on Fridays."


def values(rows, metrics=None):
    return evaluate(rows, metrics).values.to_dict(as_series=False)


def test_each_sample_is_scored_by_the_best_that_it_has():
    passages = [{"id": "a", "text": RETURNS}, {"id": "b", "text": OTHER}]
    rows = [
        {"relevant_ids": ["b"], "retrieved_ids": ["x", "y", "b"], "contexts": passages},
        {"evidence": [REFUNDS], "contexts": [OTHER, RETURNS, "…", REFUNDS]},
        {"relevant_ids": ["b"], "evidence": [RETURNS], "contexts": passages},
        {"relevant_ids": [], "evidence": [RETURNS], "contexts": passages},
        {"relevant_ids": ["b"], "contexts": []},
        {"relevant_ids": {"b": 0}, "retrieved_ids": ["b"]},
        {"relevant_ids": [], "retrieved_ids": ["b"]},
        {"relevant_ids": ["b"], "contexts": [OTHER]},
        {"retrieved_ids": ["b"]},
    ]
    result = evaluate([row | {"question": "?"} for row in rows], "mrr")
    assert result["mrr"] == [1 / 3, 1 / 4, 1 / 2, 1, 0, 0, None, None, None]
    assert [score["reason"] for score in result.scores["mrr"][6:]] == [
        "the gold list is empty",
        "no retrieved_ids, and the contexts have no ids",
        "no relevant_ids or evidence",
    ]


def test_a_repeated_document_counts_once():
    rows = [{"relevant_ids": ["p", "q", "p"], "retrieved_ids": ["x", "x", "p", "p"]}]
    result = evaluate(rows, "recall@5,precision@2,mrr")
    assert result.values.rows() == [(0.5, 0.5, 0.5)]
    assert "retrieved_ids: a document that is repeated" in result.info.warnings[0]


def test_ids_that_match_nowhere_are_pointed_out():
    result = evaluate([{"relevant_ids": [1], "retrieved_ids": ["chunk-1"]}])
    [warning] = result.info.warnings
    assert "the gold has '1', and the results have 'chunk-1'" in warning


def test_defaults_show_before_and_after_the_reranker():
    found = values([{"relevant_ids": ["c"], "retrieved_ids": ["a", "b", "c"], "reranked_ids": ["c", "a"]}])
    assert found == {
        "recall@50": [1],
        "precision@5": [0.2],
        "mrr": [1 / 3],
        "ndcg@10": [0.5],
        "reranked_precision@5": [0.2],
        "reranked_mrr": [1],
        "reranked_ndcg@10": [1],
    }


@pytest.mark.parametrize(
    ("contexts", "expected"),
    [
        ([RETURNS + REFUNDS], (1, 1 / 2, 1, 1)),
        ([RETURNS, f"Note. {RETURNS}", REFUNDS], (1 / 2, 1, 1.5 / (1 + 1 / math.log2(3)), 1)),
        ([OTHER, REFUNDS], (1 / 2, 1 / 2, 1 / (math.log2(3) + 1), 1 / 2)),
        ([RETURNS, REFUNDS[:11]], (1, 1, 1, 3 / 4)),
        ([], (0, 0, 0, 0)),
    ],
)
def test_evidence_as_gold(contexts, expected):
    rows = [{"evidence": [RETURNS, REFUNDS], "contexts": contexts}]
    result = evaluate(rows, "recall@2,precision@2,ndcg@10,gold_coverage")
    assert result.values.row(0) == pytest.approx(expected)


def test_blank_evidence_is_skipped():
    rows = [{"evidence": evidence, "contexts": [OTHER]} for evidence in ([], ["…"], [OTHER])]
    assert values(rows, "gold_coverage,mrr") == {"gold_coverage": [None, None, 1], "mrr": [None, None, 1]}


@pytest.mark.parametrize("name", ["recall", "precision@0", "ndcg@-1", "judged_recall@5", "hit@" + "9" * 400])
def test_a_name_that_means_nothing(name):
    with pytest.raises(InputError, match="recall@K"):
        evaluate([{"relevant_ids": ["a"], "retrieved_ids": ["a"]}], name)


def test_the_judge_grades_contexts_where_there_is_no_gold():
    rows = [
        {"question": "When must returned goods reach the depot?", "contexts": [OTHER, RETURNS]},
        {"question": "退款多久能到账？", "contexts": [REFUNDS, "食堂每周五供应例汤。"]},
        {"question": "Who owns the depot?", "contexts": []},
    ]
    result = evaluate(rows, "judged_mrr,judged_precision@2")
    assert result.values.rows() == [(0.5, 0.5), (1, 0.5), (0, 0)]
    assert result.info.metrics["judged_mrr"].ruler


def test_two_chunkings_compared(cli, jsonl):
    text = f"{OTHER} {RETURNS} {REFUNDS}"
    gold = jsonl([{"id": "q1", "question": "?", "evidence": [RETURNS, REFUNDS, "Gift cards never expire."]}])
    for size in (60, 200):
        jsonl([{"id": at, "text": text[at : at + size]} for at in range(0, len(text), size)], f"{size}.jsonl")
    found = cli("chunks", gold, "60.jsonl", "200.jsonl", "--json", "--out", "fates.jsonl").json
    assert found["chunkings"] == [
        {"corpus": "60.jsonl", "evidence": 3, "whole": 0, "cut": 2, "missing": 1},
        {"corpus": "200.jsonl", "evidence": 3, "whole": 2, "cut": 0, "missing": 1},
    ]
    first = json.loads(Path("fates.jsonl").read_text("utf-8").splitlines()[0])
    assert (first["id"], first["chunks"], first["cuts"]) == ("q1", ["0", "60"], [24])
    assert "must reac | h the Leeds" in cli("chunks", gold, "60.jsonl").out
    assert "no evidence" in cli("chunks", jsonl([{"question": "?"}]), "60.jsonl", code=2).err


def test_a_corpus_in_other_spellings(jsonl):
    assert read_corpus(jsonl([{"_id": 7, "title": "t", "text": "x"}])).rows() == [("7", "x", "t")]
    assert read_corpus([{"content": "x"}, {"content": None}]).rows() == [("1", "x"), ("2", "")]
    with pytest.raises(InputError, match=r"line 2, column 'id': the id 'a' is repeated"):
        read_corpus(jsonl([{"id": "a", "text": "x"}, {"id": "a", "text": "y"}]))
