from pathlib import Path

import pytest

from ragcaliper import InputError, trend
from tests.compare.runs import FACT, METRICS, answers, rows, run
from tests.scripted import ScriptedJudge, scripted_run


def test_runs_come_oldest_first_with_gaps_where_a_metric_is_absent(cli):
    for lies in (0, 1, 2):
        run(answers(4, lies=lies), "nightly")
    run(answers(4), "other", metrics="refusal_rate")
    points = cli("trend", "--json").json["metrics"]["faithfulness"]
    assert [point and point["mean"] for point in points] == [1, 0.75, 0.5, None]
    found = trend("nightly", metrics="faithfulness", last=2)
    assert {name: [p.mean for p in points] for name, points in found.metrics.items()} == {
        "faithfulness": [0.75, 0.5]
    }


def test_the_line_breaks_at_another_judge_or_gold_set(cli, page, monkeypatch):
    def ask(count):
        scripted_run(
            rows(answers(count)), METRICS, target=lambda question: {"answer": FACT, "contexts": [FACT]}
        )

    ask(3), ask(3), ask(4)
    monkeypatch.setattr(
        ScriptedJudge, "ruler", property(lambda _: {"judge": "new"}, lambda *_: None), raising=False
    )
    ask(4)
    points = trend().metrics["faithfulness"]
    assert [point.new_data for point in points] == [False, False, True, False]
    assert [point.new_ruler for point in points] == [False, False, False, True]
    assert "not comparable" in cli("trend", "--html", "trend.html").out
    page.goto(Path("trend.html").resolve().as_uri())
    chart = page.get_by_role("img", name="faithfulness")
    assert (chart.locator("circle").count(), chart.locator(".break").count()) == (4, 2)


def test_nothing_to_show_is_an_error():
    with pytest.raises(InputError, match="no finished run"):
        trend()
    run(answers(2))
    with pytest.raises(InputError, match="named 'nightly'"):
        trend("nightly")
    with pytest.raises(InputError, match="Try: faithfulness"):
        trend(metrics="faithful")
