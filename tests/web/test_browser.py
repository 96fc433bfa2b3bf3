"""Chromium walks the dashboard, with markup in every field that a user can fill."""

import json
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from ragcaliper import collect_cases
from ragcaliper.blocking import wait_for
from ragcaliper.judges.panel import Panel
from ragcaliper.monitor.service import replay
from ragcaliper.settings import load_settings
from ragcaliper.store.alerts import Alerts
from tests.scripted import LetterEmbedder, ScriptedJudge, scripted_run

MARKUP = "\"'></textarea></select></title></script><img src=x onerror=alert(1)>{{ 7*7 }} a/b?c=&d#%s{0}"
SETTINGS = {"project": MARKUP}


def evaluate(wrong):
    rows = [
        {
            "id": f"{at}{MARKUP}",
            "question": f"{MARKUP}{at}",
            "answer": f"Red. {MARKUP}." if at < wrong else "Red.",
            "contexts": [{"id": MARKUP, "text": f"Red. {MARKUP}!"}],
            "reference": "Red.",
            "relevant_ids": [MARKUP],
            "history": [{"role": "user", "content": MARKUP}],
            MARKUP: f"{MARKUP}{at % 2}",
        }
        for at in range(60)
    ]
    settings = SETTINGS | {"labels": {MARKUP: f"{MARKUP}{wrong}"}}
    run = scripted_run(rows, "faithfulness,context_recall", name=MARKUP, settings=settings)
    collect_cases(run, **SETTINGS)


def send_traffic():
    sample = {"answer": f"Red. {MARKUP}.", "contexts": [f"Red. {MARKUP}!"], MARKUP: MARKUP}
    sample |= dict.fromkeys(("id", "question", "segment", "session", "user"), MARKUP)
    sample["feedback"] = {"thumbs": "down", "comment": MARKUP}
    sound = {"question": "Which?", "answer": "Red.", "contexts": ["Red."]}

    def open_panel(_settings, cache):
        return Panel(ScriptedJudge(cache, []), LetterEmbedder(cache))

    wait_for(replay([sample, sound], load_settings(**SETTINGS), open_panel))


def apart(work, *arguments):
    """Playwright holds this thread's event loop."""
    with ThreadPoolExecutor() as pool:
        pool.submit(work, *arguments).result()


@pytest.fixture
def walk(serve, page):
    """The server, with `see`, which checks that the page shows the markup as text. Nothing else may load."""
    # Its own judge would race the scripted one for the traces.
    server, troubles = serve(**SETTINGS, server={"gold_file": "gold.jsonl"}, monitor={"score": False}), []
    page.set_default_timeout(120_000)
    page.on("request", lambda request: request.url.startswith(server.url) or troubles.append(request.url))
    page.on("console", lambda said: "Content Security Policy" in said.text and troubles.append(said.text))
    page.on("pageerror", lambda error: troubles.append(error))

    def see(click=None, within="main"):
        if click:
            with page.expect_navigation():
                page.locator(click).first.click()
        assert page.locator("img, body script").count() == 0, page.url
        assert MARKUP[:50] in page.locator(within).first.text_content(), page.url

    server.see = see
    yield server
    assert troubles == []


def test_from_signing_in_to_a_verified_action(walk, page):
    apart(evaluate, 2)
    apart(evaluate, 40)
    token = walk.token(MARKUP, "admin")["Authorization"].split()[1]
    page.goto(walk.url + "/trends")
    page.fill("[name=token]", "wrong")
    page.click("button.primary")
    assert "unknown" in page.get_by_role("alert").inner_text()
    page.fill("[name=token]", token)
    walk.see("button.primary", ".aside form")
    assert page.url == walk.url + "/trends"

    walk.see("nav >> text=Runs")
    for box in page.get_by_role("checkbox").all():
        box.check()
    walk.see("text=Compare ticked runs", ".regression")
    assert page.locator("h1 .chip").inner_text() == "worse"
    walk.see("text=Explain the change", ".diagnosis")
    page.fill("[name=title]", MARKUP)
    walk.see("button:text-is('Record')", ".quadrants")
    apart(evaluate, 0)
    page.reload()
    walk.see("button:text-is('Verify')")
    assert page.locator(".quadrants summary .chip.good").count() == 1

    walk.see("nav >> text=Runs")
    walk.see("tbody th a >> nth=1")
    walk.see(".tabs >> text=Slices")
    walk.see(".slices a")
    assert page.locator("tbody tr").count() == 30
    walk.see("a.chip")
    walk.see("[rel=next]")
    assert page.locator("tbody tr").count() == 10
    with page.expect_navigation():
        page.select_option("[name=show]", "short")
    page.fill("[name=q]", MARKUP + "3")
    walk.see("button:text-is('Filter')")
    walk.see("th >> text=Faithfulness")
    assert (page.input_value("[name=q]"), page.locator("tbody tr").count()) == (MARKUP + "3", 11)

    walk.see("tbody a")
    assert page.locator(".answer mark.fault").text_content() == MARKUP + "."
    assert page.locator(".claims mark.evidence").first.text_content() == "Red."
    walk.see("text=中文")
    assert "无依据" in page.locator(".claims").first.inner_text()
    walk.see(".crumbs a")
    with page.expect_download() as download:
        page.click("text=下载报告")
    assert "样本（由差到好）" in Path(download.value.path()).read_text("utf-8")
    page.click(".aside >> text=API")
    assert "/v1/traces" in page.locator("main:has(.operation)").inner_text()
    page.click("text=退出")
    page.wait_for_url("**/signin")


def test_from_an_alert_to_a_gold_case(walk, page):
    apart(send_traffic)
    Alerts(walk.store).open("streak", "streak", lambda: MARKUP, traces=[MARKUP], segment=MARKUP)
    page.goto(walk.url + "/live")
    walk.see(within=".notice")
    assert "0.750" in page.locator(".chart", has_text="Faithfulness").inner_text()
    walk.see("tbody a")
    walk.see(".tabs >> text=Traces")
    assert page.locator("tbody tr").count() == 1
    walk.see("nav >> text=Alerts")
    walk.see("button:text-is('Close')")
    assert Alerts(walk.store).active() == []

    walk.see("tbody small a", ".card:has(h3:text-is('Feedback'))")
    walk.see("text=Flag for review")
    page.fill("[name=reference]", MARKUP)
    for said in ("Added to gold.jsonl", "has this question already"):
        walk.see("text=Add to gold.jsonl")
        assert said in page.get_by_role("status").inner_text()
    (case,) = map(json.loads, Path("gold.jsonl").read_text("utf-8").splitlines())
    assert (case["question"], case["reference"], case["trace"]) == (MARKUP,) * 3
    assert "answer" not in case
    walk.see("text=Whole session")

    for show, rows in {
        "": 2,
        "flagged": 1,
        "disliked": 1,
        "unfaithful": 1,
        "refused": 0,
        "failed": 0,
    }.items():
        assert walk.get("/live/traces", params={"show": show}).text.count("/live/trace?id=") == rows, show
    reader = walk.token("ann", "read")
    assert walk.post("/live/trace/gold", params={"id": MARKUP}, headers=reader).status_code == 403
