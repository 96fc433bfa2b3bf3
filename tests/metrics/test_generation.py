import random

import pytest
from sklearn.metrics import average_precision_score

from tests.scripted import scripted_run

ASKED = {"question": "Which?"}


def scores(**sample):
    return next(scripted_run([ASKED | sample]).cases([0])).scores


def test_faithfulness_is_the_share_of_supported_claims():
    found = scores(answer="Red. Green. Blue.", contexts=["Red. Blue.", "Pink."])
    assert found["faithfulness"].value == pytest.approx(2 / 3)
    assert found["faithfulness"].reason == "2 of 3 claims are supported"
    assert found["groundedness"].value < 0.5
    assert found["context_utilization"].value == 0.5


@pytest.mark.parametrize(
    ("useful", "expected"), [((1, 1), 1), ((1, 0, 0), 1), ((0, 0, 1), 1 / 3), ((0, 0), 0)]
)
def test_context_precision_rewards_order_and_utilization_does_not(useful, expected):
    found = scores(answer="Red.", reference="Red.", contexts=["Red." if each else "Pink." for each in useful])
    assert found["context_precision"].value == expected
    assert found["context_utilization"].value == sum(useful) / len(useful)


def test_context_precision_is_average_precision():
    draw = random.Random(1)
    lists = [[draw.random() < 0.4 for _ in range(draw.randint(1, 8))] + [True] for _ in range(40)]
    rows = [{"reference": "Red.", "contexts": ["Red." if each else "Pink." for each in one]} for one in lists]
    expected = [average_precision_score(one, range(len(one), 0, -1)) for one in lists]
    assert scripted_run(rows, "context_precision")["context_precision"] == pytest.approx(expected)


def test_context_recall_takes_the_best_of_several_references():
    found = scores(reference=["Red. Green.", "Red. Blue."], contexts=["Red. Blue."])
    assert found["context_recall"].value == 1


@pytest.mark.parametrize("contexts", [[], [""], ["  "]])
def test_without_contexts_nothing_is_supported_and_no_judge_is_asked(contexts):
    calls, row = [], {"answer": "The ferry costs 9 euros.", "reference": "It is free.", "contexts": contexts}
    result = scripted_run([row], "faithfulness,groundedness,context_recall,context_precision", calls=calls)
    assert result.values.row(0) == (0, 0, 0, 0)
    assert calls == []


@pytest.mark.parametrize("answer", ["No idea.", "", "  "])
def test_a_refusal_has_no_faithfulness_and_no_relevancy(answer):
    found = scores(answer=answer, contexts=["Locker 12 is green."])
    assert found["faithfulness"].status == found["groundedness"].status == "skipped"
    assert (found["answer_relevancy"].value, found["refusal_rate"].value) == (0, 1)


def test_a_right_refusal_is_not_held_against_the_answer():
    found = scores(answer="No idea.", contexts=["Red."], reference="Red.", answerable=False)
    assert found["answer_relevancy"].status == found["answer_correctness"].status == "skipped"
    assert found["refusal_rate"].value == 1


def test_needless_and_missed_refusals_are_counted_apart():
    pairs = [("No idea.", True), ("No idea.", None), ("Red.", True), ("No idea.", False), ("Red.", False)]
    rows = [
        {"answer": answer, "contexts": ["Red."], "answerable": answerable} for answer, answerable in pairs
    ]
    refusals = scripted_run(rows, "faithfulness").summary.refusals
    assert refusals.model_dump() == {"answerable": 3, "needless": 2, "unanswerable": 2, "missed": 1}


def test_a_value_does_not_depend_on_which_other_metrics_were_asked_for():
    rows = [ASKED | {"answer": "Red. Green.", "contexts": ["Pink.", "Red."], "reference": "Red. Blue."}]
    together = scripted_run(rows)
    for name in together.info.metrics:
        assert scripted_run(rows, name, cache=False)[name] == together[name]
