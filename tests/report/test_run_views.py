from pathlib import Path

import pytest

from tests.scripted import scripted_run

HOSTILE = "<img src=x onerror=alert(1)></details>[red]{{ 7*7 }}\x1b[2J"


@pytest.fixture
def result():
    rows = [
        {"id": "fine", "question": "Which?", "answer": "Red.", "contexts": ["Red."], "topic": "a"},
        {
            "id": HOSTILE,
            "question": HOSTILE,
            "answer": f"Red. {HOSTILE}.",
            "contexts": ["Red."],
            "topic": HOSTILE,
        },
        {"id": "broken", "question": "Which?", "answer": "BREAK.", "contexts": [HOSTILE], "topic": "a"},
    ]
    return scripted_run(rows, name=HOSTILE, settings={"by": "topic", "labels": {HOSTILE: HOSTILE}})


@pytest.mark.parametrize(("lang", "heading"), [("en", "By topic"), ("zh", "按 topic 分组")])
def test_the_page_stands_alone_and_shows_markup_as_text(result, page, lang, heading):
    Path("report.html").write_text(result.to_html(lang), "utf-8")
    requests = []
    page.on("request", lambda request: requests.append(request.url))
    page.goto(Path("report.html").absolute().as_uri())
    assert len(requests) == 1
    assert page.locator("img").count() == 0
    assert page.locator("h1").inner_text() == HOSTILE
    assert heading in page.locator("h2").all_inner_texts()
    assert page.locator("#sample-1 mark.fault").text_content() == f"{HOSTILE}."
    assert page.locator("#sample-1 mark.evidence").text_content() == "Red."

    page.check("#only-failed")
    assert page.locator(".case:visible").evaluate_all("cases => cases.map(each => each.id)") == ["sample-2"]


def test_the_notebook_view_escapes_too(result):
    assert "<img" not in result._repr_html_()
    assert "faithfulness" in result._repr_html_()


def test_the_terminal_passes_on_no_escape_code_and_reads_no_markup(result, cli):
    for shown in (cli("show").out, cli("show", "latest", HOSTILE).out, cli("runs").out):
        assert "\x1b" not in shown
        assert "[red]" in shown
    assert "scores failed: the reply was cut short" in cli("show").out


def test_two_peaks_are_pointed_out(cli):
    answers = ["Red. " * 9 + "Blue."] * 30 + ["Red. " + "Blue. " * 9] * 30
    scripted_run([{"answer": answer, "contexts": ["Red."]} for answer in answers], "faithfulness")
    assert "Two peaks in faithfulness" in cli("show").out
