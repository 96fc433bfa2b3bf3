import asyncio
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pandas as pd
import pytest

from ragcaliper import InputError, aevaluate, evaluate, load_run, rejudge
from tests.scripted import scripted_run

GOOD = {"question": "When does the depot open?", "answer": "It opens at 7.", "contexts": ["It opens at 7."]}


def answering(*answers):
    return [GOOD | {"answer": answer} for answer in answers]


def test_the_columns_decide_the_metrics():
    assert list(scripted_run([{"answer": "Red.", "contexts": ["Red."]}]).info.metrics) == [
        "faithfulness",
        "groundedness",
        "context_utilization",
        "refusal_rate",
    ]


def test_a_missing_field_is_skipped_by_name():
    result = scripted_run([GOOD | {"reference": "It opens at 7."}, GOOD], "context_recall")
    assert result["context_recall"] == [1, None]
    assert result.to_polars()["reasons"].to_list()[1] == {"context_recall": "no reference"}


def test_a_metric_that_no_row_allows_is_skipped_with_a_warning():
    result = scripted_run([GOOD], "faithfulness,context_recall")
    assert result.summary.metrics["context_recall"].mean is None
    assert result.info.warnings == ["context_recall was skipped: no sample has reference."]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"metrics": "context_recall"}, "needs the column reference"),
        ({"metrics": "faithfullness"}, "Try: faithfulness"),
        ({"by": "topic"}, "no column 'topic'"),
        ({"jugde": "llm"}, "jugde"),
    ],
)
def test_a_request_that_cannot_be_met_is_refused_before_any_work(arguments, message, workspace):
    with pytest.raises(InputError, match=message):
        evaluate([GOOD], **arguments)
    assert list(workspace.iterdir()) == []


def test_a_failed_judgment_is_counted_and_is_not_a_number():
    result = scripted_run(answering("It opens at 7.", "BREAK.", "No idea."), "faithfulness")
    summary = result.summary.metrics["faithfulness"]
    assert (summary.mean, summary.scored, summary.skipped, summary.failed) == (1, 1, 1, 1)
    assert result.to_polars()["reasons"][1] == {"faithfulness": "the reply was cut short"}
    assert result.to_pandas()["faithfulness"][1] is pd.NA
    assert "1 failed" in repr(result)


def test_a_judge_that_is_gone_is_not_asked_again():
    calls = []
    result = scripted_run(answering("Red.", "DEAD.", "Blue.", "Pink."), "faithfulness", calls=calls)
    assert calls == ["Red.", "DEAD."]
    assert result.failed == 3


def test_a_second_run_repeats_only_what_failed():
    rows, calls = answering("Red.", "BREAK.", "Red."), []
    for _ in range(2):
        scripted_run(rows, "faithfulness", calls=calls)
    assert calls == ["Red.", "BREAK.", "BREAK."]


def test_rows_keep_their_order_across_batches():
    rows = [{"answer": "Red.", "contexts": ["Red." if at % 3 else "Pink."]} for at in range(2_100)]
    stored = load_run(scripted_run(rows, "faithfulness").id)
    assert stored["faithfulness"] == [float(at % 3 > 0) for at in range(2_100)]


def test_related_samples_widen_the_interval():
    rows = [{"answer": "Red.", "contexts": ["Red." if at < 100 else "Pink."]} for at in range(200)]
    related = [row | {"user": f"u{at // 20}"} for at, row in enumerate(rows)]
    alone, together = (scripted_run(each).summary.metrics["faithfulness"] for each in (rows, related))
    assert together.high - together.low > 2 * (alone.high - alone.low)


def test_slices_include_the_untagged():
    rows = [GOOD | {"topic": "hours"}, GOOD | {"topic": "hours"}, GOOD | {"answer": "Never."}]
    slices = scripted_run(rows, "faithfulness").slices("Topic")
    assert {value: each.metrics["faithfulness"].mean for value, each in slices.items()} == {
        "hours": 1,
        None: 0,
    }


def test_an_application_that_fails_gives_failed_scores_and_resume_asks_only_those_again():
    asked, broken = [], {"b"}

    def application(question):
        asked.append(question)
        if question in broken:
            raise RuntimeError("index offline")
        return {"answer": "Red.", "contexts": ["Red."]}

    rows, options = [{"question": each} for each in "abc"], {"settings": {"target": {"retries": 0}}}
    first = scripted_run(rows, "faithfulness", target=application, name="nightly", **options)
    assert first["faithfulness"] == [1, None, 1]
    assert "index offline" in next(first.cases([1])).scores["faithfulness"].reason

    asked.clear(), broken.clear()
    second = scripted_run(rows, "faithfulness", target=application, resume="nightly", **options)
    assert (asked, second["faithfulness"], second.info.name) == (["b"], [1, 1, 1], "nightly")
    with pytest.raises(InputError, match="is complete"):
        scripted_run(rows, target=application, resume=second.id)
    with pytest.raises(InputError, match="both unchanged"):
        scripted_run(rows[:2], target=application, resume=first.id)


def test_an_application_that_never_answers_fails_every_score():
    def application(question):
        raise RuntimeError("down")

    result = scripted_run([{"question": "a"}], target=application, settings={"target": {"retries": 0}})
    assert result.summary.metrics["faithfulness"].failed == 1


def test_rejudge_scores_the_same_answers_without_the_application():
    first = scripted_run([{"question": GOOD["question"]}], "faithfulness", target=lambda question: GOOD)
    again = rejudge(first.id, progress=False)
    assert again["faithfulness"] == [1]
    assert (again.info.origin, again.info.target) == (first.id, first.info.target)
    assert again.info.ruler["judge"] == "local"


def test_the_blocking_call_works_in_a_running_loop_and_from_threads():
    def blocking():
        return evaluate([GOOD], "faithfulness", cache=False, progress=False)["faithfulness"]

    async def notebook():
        return [
            blocking(),
            blocking(),
            (await aevaluate([GOOD], "faithfulness", progress=False))["faithfulness"],
        ]

    assert asyncio.run(notebook()) == [[1]] * 3
    with ThreadPoolExecutor(3) as pool:
        assert [each.result() for each in [pool.submit(blocking) for _ in range(3)]] == [[1]] * 3


def test_it_runs_on_uvloop():
    uvloop = pytest.importorskip("uvloop")

    async def handler():
        return await aevaluate([GOOD], "faithfulness", progress=False), evaluate([GOOD], "faithfulness")

    assert [each["faithfulness"] for each in uvloop.run(handler())] == [[1], [1]]


def test_importing_writes_nothing_and_loads_nothing_heavy(workspace):
    script = "import sys, ragcaliper.cli; print(*{'polars', 'numpy', 'pydantic'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == ""
    assert list(workspace.iterdir()) == []
