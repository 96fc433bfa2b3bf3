"""The measures against trec_eval's own expected outputs, and against pytrec_eval on random runs."""

import random
from pathlib import Path

import pandas as pd
import polars as pl
import pytest
import pytrec_eval

from ragcaliper import evaluate, evaluate_retrieval

CUT_OFFS = (1, 3, 10, 100)
AT_K = {"P": "precision", "recall": "recall", "success": "hit", "ndcg_cut": "ndcg", "map_cut": "map"}
WHOLE = {"recip_rank": "mrr", "map": "map", "ndcg": "ndcg"}
NAMES = WHOLE | {f"{theirs}_{k}": f"{ours}@{k}" for theirs, ours in AT_K.items() for k in CUT_OFFS}


def our_name(theirs):
    measure, _, k = theirs.rpartition("_")
    return f"{AT_K[measure]}@{k}" if measure in AT_K and k.isdigit() else WHOLE.get(theirs)


def by_query(result):
    return dict(zip(result.samples["id"], result.values.iter_rows(named=True), strict=True))


@pytest.mark.parametrize(
    ("expected", "qrels", "run", "min_grade"),
    [
        ("out.test.aq", "qrels.test", "results.test", None),
        ("out.test.aqc", "qrels.test", "results.trunc", None),
        ("out.test.aql", "qrels.rel_level", "results.test", 2),
    ],
)
def test_trec_evals_expected_outputs(public_data, expected, qrels, run, min_grade):
    folder = public_data / "retrieval" / "trec_eval"
    lines = [line.split() for line in (folder / expected).read_text().splitlines()]
    figures = {(query, name): value for theirs, query, value in lines if (name := our_name(theirs))}
    names = sorted({name for _, name in figures})
    result = evaluate_retrieval(folder / qrels, folder / run, names, gain="linear", min_grade=min_grade)
    ours = by_query(result) | {"all": {name: each.mean for name, each in result.summary.metrics.items()}}
    assert len(figures) == 4 * 42
    assert {(query, name): f"{ours[query][name]:.4f}" for query, name in figures} == figures


def random_case(seed):
    """Ties, gaps on both sides, negative grades, and ids whose byte order is not their numeric order."""
    rng = random.Random(seed)
    pool = [f"{prefix}{n}" for prefix in ("d", "D", "0", "文档", "a-long-document-id-") for n in range(30)]
    qrels, run = {}, {}
    for query in (f"q{n}" for n in range(150)):
        documents = rng.sample(pool, rng.choice((6, 20, 150)))
        if rng.random() < 0.9:
            judged = rng.sample(documents, rng.randint(1, min(25, len(documents))))
            # pytrec_eval can crash on a query whose grades are all negative.
            qrels[query] = {each: rng.choice((-1, 0, 0, 1, 1, 2, 3)) for each in judged} | {"never": 0}
        if rng.random() < 0.9:
            spread = rng.choice((0, 2, 1000))  # eighths are exact in pytrec_eval's single precision
            found = rng.sample(documents, rng.randint(1, len(documents)))
            run[query] = {each: rng.randint(-spread, spread) / 8 for each in found}
    return qrels, run


def oracle(qrels, run, gain="linear", min_grade=1):
    cut_offs = ",".join(map(str, CUT_OFFS))
    measures = {*WHOLE, *(f"{name}.{cut_offs}" for name in AT_K)}
    if gain == "exp":
        qrels = {q: {d: 2**g - 1 if g > 0 else g for d, g in own.items()} for q, own in qrels.items()}
    found = pytrec_eval.RelevanceEvaluator(qrels, measures, min_grade).evaluate(run)
    absent = dict.fromkeys(NAMES, 0.0)
    return {q: {ours: found.get(q, absent)[theirs] for theirs, ours in NAMES.items()} for q in qrels}


def assert_agrees(result, expected):
    ours = by_query(result)
    assert ours.keys() == expected.keys()
    for query, figures in expected.items():
        assert ours[query] == pytest.approx(figures, abs=1e-9, rel=0), query


def triples(nested):
    return [(query, document, value) for query, own in nested.items() for document, value in own.items()]


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize(("gain", "min_grade"), [("linear", 1), ("linear", 2), ("exp", 1)])
def test_shuffled_files_agree_with_pytrec_eval(seed, gain, min_grade):
    qrels, run = random_case(seed)
    for name, nested, form in (("qrels", qrels, "{} 0 {} {}\n"), ("run", run, "{} Q0 {} 1 {} tag\n")):
        lines = [form.format(*row) for row in triples(nested)]
        random.Random(seed).shuffle(lines)
        Path(name).write_text("".join(lines), "utf-8")
    result = evaluate_retrieval("qrels", "run", list(NAMES.values()), gain=gain, min_grade=min_grade)
    assert_agrees(result, oracle(qrels, run, gain, min_grade))


@pytest.mark.parametrize("shuffled", [False, True])
def test_a_run_too_large_to_rank_at_once_agrees_with_pytrec_eval(shuffled):
    rng = random.Random(0)
    run = {f"q{q}": {f"d{d}": rng.randrange(300) / 8 for d in range(1500)} for q in range(300)}
    qrels = {q: {f"d{d}": rng.randrange(4) for d in rng.sample(range(1600), 30)} for q in run}
    lines = pl.DataFrame(triples(run), ["qid", "docno", "score"], orient="row")
    result = evaluate_retrieval(
        qrels, lines.sample(fraction=1, shuffle=shuffled, seed=0), list(NAMES.values())
    )
    assert_agrees(result, oracle(qrels, run, "exp"))


@pytest.mark.parametrize("form", ["dict", "polars", "pandas", "samples"])
def test_every_way_in_agrees_with_pytrec_eval(form):
    qrels, run = random_case(9)
    expected, names = oracle(qrels, run, "exp"), list(NAMES.values())
    if form == "samples":
        ranked = {q: sorted(own, key=lambda d: (own[d], d), reverse=True) for q, own in run.items()}
        rows = [
            {"id": q, "relevant_ids": own, "retrieved_ids": ranked.get(q, [])} for q, own in qrels.items()
        ]
        return assert_agrees(evaluate(rows, names), expected)
    if form != "dict":
        make = (
            pd.DataFrame
            if form == "pandas"
            else lambda rows, columns: pl.DataFrame(rows, columns, orient="row")
        )
        qrels = make(triples(qrels), columns=["query_id", "doc_id", "relevance"])
        run = make(triples(run), columns=["qid", "docno", "score"])
    return assert_agrees(evaluate_retrieval(qrels, run, names), expected)


@pytest.mark.parametrize(
    ("scores", "rank"),
    [
        ({"a": 1.0, "b": 1.0, "c": 1.0}, 3),
        ({"a": 1 + 1e-12, "b": 1.0}, 1),
        ({"a": 0.0, "b": -0.0}, 2),
        ({"a": 1e-300, "b": 0.0, "c": -1e-300}, 1),
        ({"a": 2e300, "b": 1e300, "c": float("inf")}, 2),
        ({"a": -1e300, "b": float("-inf"), "c": -5.0}, 2),
    ],
)
def test_scores_compare_in_double_precision_and_then_by_id(scores, rank):
    assert evaluate_retrieval({"q": ["a"]}, {"q": scores}, "mrr")["mrr"] == [1 / rank]


def test_a_perfect_ranking_scores_exactly_one_whatever_the_grades():
    rng = random.Random(0)
    qrels = {q: {d: rng.choice((0.3, 1, 2, 7, 5000)) for d in range(20)} for q in range(200)}
    for gain in ("exp", "linear"):
        result = evaluate_retrieval(qrels, qrels, "ndcg,ndcg@7,map", gain=gain)
        assert set(result.values.unpivot()["value"]) == {1.0}
