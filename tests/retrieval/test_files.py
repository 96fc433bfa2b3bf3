import gzip
import json
from pathlib import Path

import pandas as pd
import pytest

from ragcaliper import InputError, evaluate_retrieval, load_run, rejudge

QRELS = "q1 0 文档1 2\nq1 0 007 1\nq2 0 NA 1\n"
RUN = (
    'q1 Q0 7 1 0.9 bm25\nq1 Q0 文档1 2 0.8 bm25\nq2 Q0 "x 1 3 bm25\nq2 Q0 y 2 2 bm25\nq2 Q0 NA 3 1e-1 bm25\n'
)
EXPECTED = {"mrr": [1 / 2, 1 / 3], "recall@5": [0.5, 1.0]}


def write(name, content):
    Path(name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return name


def scores(qrels, run):
    return evaluate_retrieval(qrels, run, list(EXPECTED)).values.to_dict(as_series=False)


SAVED_AS = {
    "clean": str,
    "tabs": lambda text: text.replace(" ", "\t"),
    "padded": lambda text: "  " + text.replace(" ", " \t ").replace("\n", " \n\t"),
    "two spaces": lambda text: text.replace(" ", "  "),
    "trailing space": lambda text: text.replace("\n", " \n"),
    "crlf": lambda text: text.replace("\n", "\r\n"),
    "cr": lambda text: text.replace("\n", "\r"),
    "no last line end": str.rstrip,
    "blank lines": lambda text: "\n\n" + text.replace("\n", "\n\n"),
    "comments": lambda text: f"# made on Monday\n{text}#q1 0 7 1 9 x\n",
    "joined files": lambda text: "\ufeff" + text.replace("\nq2", "\n\ufeffq2"),
    "utf-16": lambda text: text.replace("\n", "\r\n").encode("utf-16"),
    "gbk": lambda text: text.encode("gbk"),
}


@pytest.mark.parametrize("save", SAVED_AS.values(), ids=SAVED_AS)
def test_files_as_people_save_them(save):
    assert scores(write("qrels", save(QRELS)), write("run.txt", save(RUN))) == EXPECTED


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("qrels.gz", gzip.compress(QRELS.encode(), mtime=0)),
        ("test.tsv", "query-id\tcorpus-id\tscore\nq1\t文档1\t2\nq1\t007\t1\nq2\tNA\t1\n"),
        ("test.tsv", '"score"\t"corpus-id"\t"query-id"\n2\t文档1\tq1\n1\t007\tq1\n1\tNA\tq2\n'),
        ("test.tsv", QRELS.replace(" ", "\t")),
        ("qrels", "query-id corpus-id score\n" + QRELS.replace(" 0 ", " ")),
        ("qrels.csv", "qid,doc_id,label\nq1,文档1,2\nq1,007,1\nq1,7,0\nq2,NA,1\n"),
        ("qrels.csv", "qid,doc_id\nq1,文档1\nq1,007\nq2,NA\n"),
        ("qrels.json", json.dumps({"q1": {"文档1": 2, "007": 1}, "q2": ["NA"]})),
    ],
)
def test_other_forms_of_qrels(name, content):
    assert scores(write(name, content), write("run.gz", gzip.compress(RUN.encode()))) == EXPECTED


def test_results_without_scores_keep_their_order():
    qrels = {1: {10, 11}}
    assert scores(qrels, {"1": [12, "10", 99]})["mrr"] == [0.5]
    assert scores(qrels, pd.DataFrame({"qid": [1.0, 1.0], "docno": [10, 12], "rank": [2, 1]}))["mrr"] == [0.5]


@pytest.mark.parametrize(
    ("name", "line", "problem"),
    [
        ("run", "q1 Q0 d 1 high bm25", "score must be a number, not 'high'"),
        ("run", "q1 Q0 d 1 nan bm25", "score must be a number"),
        ("run", "q1 Q0 d 1 0,5 bm25", "score must be a number"),
        ("run", "q1 Q0 d 1 0.5", "expected 6 fields"),
        ("run", "q1  Q0 d 1 0.5", "expected 6 fields"),
        ("run", "q1 Q0 annual report 1 0.5 bm25", "an id cannot contain"),
        ("run", "q1", "expected 6 fields"),
        ("qrels", "q1 0 d", "expected 4 fields"),
        ("qrels", "q1 0 d inf", "grade must be a number"),
        ("qrels", "q1 0 d 2 1", "expected 4 fields"),
        ("qrels", "q1 0 d 2  1", "expected 4 fields"),
    ],
)
@pytest.mark.parametrize("gap", ["", "\n# note\n"])
def test_a_malformed_line_is_named(name, line, problem, gap):
    texts = {"qrels": QRELS, "run": RUN}
    before = texts[name] + gap
    texts[name] = f"{before}{line}\n{texts[name]}"
    number = before.count("\n") + 1
    with pytest.raises(InputError, match=f"{name}, line {number}: .*{problem}"):
        scores(*(write(*each) for each in texts.items()))


def test_line_numbers_hold_in_a_large_file():
    run = "".join(f"q1 Q0 document-{n} {n} {-n} bm25\n" for n in range(300_000))
    with pytest.raises(InputError, match="run, line 300002: "):
        scores(write("qrels", QRELS), write("run", f"\n{run}q1 Q0 d\n"))


@pytest.mark.parametrize(
    ("qrels", "run", "problem"),
    [
        ({}, {}, "holds no judgments"),
        ({"q": {"a": "yes"}}, {}, r"qrels\['q'\]\['a'\]: the grade must be a number"),
        ({"q": ["a"]}, {"q": {"a": float("nan")}}, "the score must be a number"),
        ({"q": ["a"]}, {"q": {"a", "b"}}, "must be a list of ids"),
        ({"q": ["a"]}, {"q": "a"}, "must be a list of ids"),
        ({"q": ["a"]}, {"q": ["a", None]}, "the id is blank"),
        (pd.DataFrame({"qid": ["q"], "docno": ["a"], "judgement": [0]}), {}, "no column 'grade'"),
        (pd.DataFrame({"qid": ["q", "q"], "docno": ["a", "b"], "rel": [1, None]}), {}, "row 2, column 'rel'"),
    ],
)
def test_unusable_objects_are_explained(qrels, run, problem):
    with pytest.raises(InputError, match=problem):
        scores(qrels, run)


def test_gaps_and_repeats_are_counted():
    qrels = write("qrels", "q1 0 p 0\nq1 0 p 1\nq1 0 q 1\nq2 0 p 1\n")
    run = write("run", "q1 Q0 p 1 1 t\nq1 Q0 p 2 3 t\nq1 Q0 x 3 2 t\nq1 Q0 p 4 3 t\nq3 Q0 p 1 1 t\n")
    result = evaluate_retrieval(qrels, run, "mrr,recall@5,precision@2")
    assert result.values.rows() == [(1, 0.5, 0.5), (0, 0, 0)]
    assert [warning.rpartition(": ")[2] for warning in result.info.warnings] == [
        "1.",
        "2.",
        "1 (q2)",
        "1 (q3)",
    ]


@pytest.mark.parametrize(("run", "kind"), [({"q": ["doc_1"]}, "document"), ({"Q": ["1"]}, "query")])
def test_different_ids_are_pointed_out(run, kind):
    result = evaluate_retrieval({"q": ["1"]}, run)
    assert result["mrr"] == [0]
    assert f"No {kind} id matches anywhere" in result.info.warnings[-1]


def test_an_empty_run_scores_zero():
    assert scores(write("qrels", QRELS), write("run", ""))["mrr"] == [0, 0]


def test_a_stored_run_can_be_scored_at_another_cut_off():
    evaluate_retrieval(write("qrels", QRELS), write("run", RUN), "hit@1", name="bm25")
    assert load_run("bm25")["hit@1"] == [0, 0]
    assert rejudge("bm25", "hit@2")["hit@2"] == [1, 0]


def test_the_command(cli, jsonl):
    files = write("qrels", QRELS), write("run", RUN + "q9 Q0 y 1 1 bm25\n")
    queries = [
        {"_id": q, "text": "?", "metadata": {"topic": topic}} for q, topic in (("q1", "a"), ("q2", "b"))
    ]
    found = cli("retrieval", *files, "--queries", jsonl(queries), "--by", "metadata.topic", "--json").json
    assert list(found["metrics"]) == ["recall@50", "precision@5", "mrr", "ndcg@10"]
    mrr = found["metrics"]["mrr"]
    assert (found["samples"], mrr["scored"], mrr["mean"]) == (2, 2, pytest.approx(5 / 12))
    assert mrr["low"] < mrr["mean"] < mrr["high"]
    assert [each["metrics"]["mrr"]["mean"] for each in found["slices"]["metadata.topic"]] == EXPECTED["mrr"]

    shown = cli("retrieval", *files, "--metrics", "NDCG@10", "--gain", "linear")
    assert "0.490" in shown.out  # (2 / log2(3) / (2 + 1 / log2(3)) + 1 / 2) / 2
    assert "Unjudged queries, left out: 1 (q9)" in shown.err
    assert "The qrels come first" in cli("retrieval", *files[::-1], code=2).err
    assert "ragcaliper eval" in cli("retrieval", *files, "--metrics", "faithfulness", code=2).err
