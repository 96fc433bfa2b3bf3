import json
from pathlib import Path

import ragcaliper
from ragcaliper.diagnosis.page import macros
from ragcaliper.settings import load_settings
from tests.diagnosis.planted import ranked_only

HOSTILE = "<img src=x onerror=alert(1)>\x1b[2J[red]"


def rows():
    ranks, tenants = [15] * 12 + [1] * 47 + [None], [HOSTILE] * 15 + ["b"] * 45
    return ranked_only(ranks, tenant=tenants, question=[f"{HOSTILE} {at}?" for at in range(60)])


def test_from_the_summary_to_a_verified_action(cli, jsonl):
    summary = cli("eval", jsonl(rows()), "--name", "base", "--label", "k=5", "--html", "run.html").out
    top, step = " ".join(summary.rpartition("\n\n")[2].split()).split(" Next: ")
    assert top.startswith("Top cause: topk_truncation, in 12 of 13")
    assert "Top-k 20 recovers 12 of these 12" in step
    assert 'class="funnel"' in Path("run.html").read_text("utf-8")

    found = cli("diagnose", "base", "--json", "--out", "causes.jsonl").json
    assert found["causes"] == {"topk_truncation": 12, "upstream_retrieval_miss": 1}
    written = [json.loads(line) for line in Path("causes.jsonl").read_text("utf-8").splitlines()]
    assert [row["id"] for row in written] == [f"q{at}" for at in range(60)]
    assert written[20]["cause"] is None

    cli("action", "add", "Raise top-k", "--cost", "0.5")
    mended = [row | {"retrieved_ids": ["gold"]} for row in rows()]
    ragcaliper.evaluate(mended, "mrr", name="new", labels={"k": 20, "model": "b"})
    verified = cli("action", "verify", "1", "new").out
    assert "worked" in verified
    assert "More than one setting changed" in verified
    board = cli("action").out
    assert board.index("do first") < board.index("Raise top-k") < board.index("high cost: plan")

    screen = cli("diagnose", "base", "--baseline", "new", env={"RAGCALIPER_LANG": "zh"}).out
    library = cli("cases", "add", "base").out
    assert "新增问题13个" in "".join(screen.split())
    assert "open 13" in library
    for shown in (verified, board, screen, library):
        assert "\x1b" not in shown
        assert "<img" in shown
    assert "nope" in cli("diagnose", "base", "--by", "nope", code=2).err


def test_a_cell_of_the_heat_map_opens_its_cases_as_text(request):
    found = ragcaliper.diagnose(ragcaliper.evaluate(rows(), "mrr"))
    ragcaliper.collect_cases(found.run)
    ragcaliper.add_action(HOSTILE, found, cost=1)
    tracked = macros().actions(ragcaliper.list_actions(), load_settings().diagnosis)
    tracked += macros().library(ragcaliper.bad_cases())
    Path("report.html").write_text(found.to_html() + str(tracked), "utf-8")
    page = request.getfixturevalue("page")
    page.goto(Path("report.html").resolve().as_uri())
    assert page.locator(".behind:visible").count() == 0
    page.click("td.hot a")
    assert page.locator(".behind:visible tr").count() == 12
    assert "<img src=x" in page.locator(".behind:visible").inner_text()
    assert page.locator("img").count() == 0
