import pytest

import ragcaliper
from tests.mock_llm import MockLlm
from tests.scripted import scripted_run

OPENS, COSTS, FERRY = "The depot opens at 7.", "A locker costs 9 euros.", "The ferry is green."
PLAIN = [OPENS, COSTS]
BOTH = ["citation_precision", "citation_recall"]


def named(*ids):
    return [{"id": name, "text": text} for name, text in zip(ids, PLAIN, strict=True)]


def by_content(call):
    """Supports a sentence whose words, without its marks, stand in a passage."""
    entries = []
    for number, text in call.data["sentences"].items():
        words = [fact for fact in (OPENS, COSTS, FERRY, "仓库七点开门。", "柜子九元。") if fact[1:-1] in text]
        evidence = [int(at) for at, passage in call.data["passages"].items() if words and words[0] in passage]
        verdict = "supported" if evidence else "unsupported" if words else "none"
        entries.append({"sentence": int(number), "claim": text, "evidence": evidence, "verdict": verdict})
    return {"claims": entries}


@pytest.fixture(scope="module")
def server():
    with MockLlm(by_content) as server:
        yield server


@pytest.fixture
def scores(server):
    def of(row, metrics=BOTH):
        llm = {"base_url": server.url, "model": "m"}
        run = ragcaliper.evaluate([row], metrics, judge="llm", llm=llm, progress=False)
        return list(next(run.cases([0])).scores.values())

    return of


@pytest.mark.parametrize(
    ("answer", "contexts", "citations", "precision", "recall"),
    [
        ("The depot opens at 7 [1]. A locker costs 9 euros [2].", PLAIN, None, 1, 1),
        ("The depot opens at 7. [1] A locker costs 9 euros. [2]", PLAIN, None, 1, 1),
        ("The depot opens at 7.[2][1] A locker costs 9 euros.", PLAIN, None, 1 / 2, 1 / 2),
        ("The depot opens at 7 [2]. A locker costs 9 euros [1].", PLAIN, None, 0, 0),
        ("The depot opens at 7 [1, 2]. The ferry is green [2].", PLAIN, None, 1 / 3, 1 / 2),
        ("The depot opens at 7 [ID:0]. A locker costs 9 euros [ID:1].", PLAIN, None, 1, 1),
        ("A locker costs 9 euros [ID:1].", named("a", "b"), ["b"], 1, 1),
        ("A locker costs 9 euros [doc2].", PLAIN, None, 1, 1),
        ("A locker costs 9 euros [doc-3].", named("doc-7", "doc-3"), None, 1, 1),
        ("A locker costs 9 euros [doc-2].", named("doc-7", "doc-3"), None, 0, 0),
        ("A locker costs 9 euros [1].", named("2", "1"), None, 1, 1),
        ("The depot opens at 7 [1]. A locker costs 9 euros [2].", named("2", "17"), None, 1, 1),
        ("The depot opens at 7.\nAccording to [2], a locker costs 9 euros.", PLAIN, None, 1, 1 / 2),
        (f"{OPENS} {COSTS}", named("a", "b"), ["a"], 1, 1 / 2),
        (f"{OPENS} {COSTS}", named("a", "b"), ["a", "b", "z"], 2 / 3, 1),
        (COSTS, named("5", "7"), ["2"], 0, 0),
        (f"{OPENS} {COSTS}\n\nSources:\n[1] Hours\n[2] Prices", PLAIN, None, 1, 1),
        (f"The depot opens at 7 [1]. {COSTS}\n\nSources:\n[1] Hours", PLAIN, None, 1, 1 / 2),
        ("仓库七点开门【1】。柜子九元。【1】", ["仓库七点开门。", "柜子九元。"], None, 1 / 2, 1 / 2),
        ("The depot opens at 7 [2].", [OPENS, OPENS], None, 1, 1),
        ("The depot opens at 7 [1].", [], None, 0, 0),
        (OPENS, PLAIN, [], None, 0),
        ("I can't find that.", PLAIN, [], None, None),
        ("The depot opens at 7 [hours.pdf].", PLAIN, None, None, None),
    ],
)
def test_precision_and_recall(scores, answer, contexts, citations, precision, recall):
    found = scores({"answer": answer, "contexts": contexts, "citations": citations})
    assert [each.value for each in found] == [precision, recall]
    assert "failed" not in [each.status for each in found]


def test_reasons_name_invented_ids_and_uncovered_claims(scores):
    precision, recall = scores(
        {"answer": "The depot opens at 7 [2]. The ferry is green [9].", "contexts": PLAIN}
    )
    assert "cited without support: 2; invented ids, never in the contexts: 9" in precision.reason
    assert "The ferry is green" in recall.reason


def test_sound_citations_cost_no_further_call(scores, server):
    before = len(server.chats)
    scores({"answer": "The depot opens at 7 [1]. A locker costs 9 euros [2].", "contexts": PLAIN})
    assert len(server.chats) == before + 1


@pytest.mark.parametrize(
    ("other", "computed"),
    [
        ({"answer": "Use `rows[0]` (it is free)."}, False),
        ({"answer": OPENS, "citations": []}, False),
        ({"answer": "It opens at 7 [1]."}, True),
        ({"answer": OPENS, "citations": ["1"]}, True),
    ],
)
def test_computed_by_default_only_where_some_answer_cites(other, computed):
    run = scripted_run([{"answer": OPENS, "contexts": PLAIN}, {"contexts": PLAIN} | other])
    assert ("citation_recall" in run.info.metrics) == computed


def test_a_targets_marks_count_too():
    run = scripted_run([{"question": "When?"}], target=lambda _: {"answer": "At 7 [4].", "contexts": PLAIN})
    assert run["citation_precision"] == [0]


@pytest.mark.parametrize(
    ("fields", "problem"),
    [
        ({}, None),
        (
            {
                "answer": "I can't find that.",
                "citations_used": [],
                "confidence": 0.1,
                "insufficient_evidence": True,
            },
            None,
        ),
        ({"answer": FERRY, "confidence": 0.3}, None),
        ({"citations_used": ["a", "z"]}, "invented ids, never in the contexts: z"),
        ({"citations_used": []}, "lists no citation"),
        ({"answer": "A locker costs 9 euros [b]."}, "not listed: b"),
        ({"answer": FERRY}, "confidence is 0.9, yet nothing supports “The ferry is green"),
        ({"insufficient_evidence": True}, "true, yet confidence is 0.9"),
        ({"insufficient_evidence": True, "confidence": 0.2}, "answers without reserve"),
        ({"answer": "I can't find that."}, "false, yet it declines"),
    ],
)
def test_structured_answers(scores, fields, problem):
    answer = {"answer": OPENS, "citations_used": ["a"], "confidence": 0.9, "insufficient_evidence": False}
    (score,) = scores({"answer": answer | fields, "contexts": named("a", "b")}, ["structured_consistency"])
    assert score.value == (problem is None)
    assert problem is None or problem in score.reason
