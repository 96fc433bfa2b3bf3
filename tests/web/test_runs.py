import io
import json
import re

import polars as pl
import pytest

from ragcaliper import (
    collect_cases,
    compare,
    diagnose,
    evaluate_conversations,
    save_baseline,
    start_experiment,
    trend,
)
from ragcaliper.blocking import wait_for
from ragcaliper.judges.panel import Panel
from ragcaliper.monitor.service import replay
from ragcaliper.results.info import RunInfo
from ragcaliper.settings import load_settings
from tests.scripted import LetterEmbedder, ScriptedJudge, scripted_run


def rows(wrong):
    return [
        {
            "id": f"s{at:03}",
            "question": f"Question {at}?",
            "answer": "BREAK." if at == 7 else "Red. Blue." if at < wrong else "Red.",
            "contexts": ["Red."],
            "topic": None if at == 0 else "ab"[at % 2],
            "shelf": at % 6,
        }
        for at in range(120)
    ]


def ids(reply):
    return re.findall(r">(s\d{3})</td>", reply.text)


def test_the_api_gives_what_the_commands_print(serve):
    base, new = (
        scripted_run(rows(wrong), "faithfulness", name=name) for name, wrong in (("base", 2), ("new", 60))
    )
    server = serve()
    for path, expected in {
        "/v1/runs/base": base,
        "/v1/runs/latest/diagnosis?baseline=base": diagnose(new, baseline=base),
        "/v1/compare?base=base&new=new": compare(base, new),
        "/v1/trend": trend(),
    }.items():
        assert server.get(path).json() == json.loads(json.dumps(expected.to_dict())), path
    assert [each["name"] for each in server.get("/v1/runs?offset=1").json()["runs"]] == ["base"]
    page = server.get("/v1/runs/new/samples?offset=7&limit=2").json()
    assert page["total"] == 120
    assert [each["scores"]["faithfulness"]["value"] for each in page["samples"]] == [None, 0.5]
    assert server.get("/v1/runs/new/samples?offset=500").json()["samples"] == []
    exported = server.get("/v1/runs/new/export.parquet").content
    assert pl.read_parquet(io.BytesIO(exported))["faithfulness"].to_list() == new["faithfulness"]
    assert server.delete("/v1/runs/new").status_code == 204
    assert server.get(f"/runs/{new.id}").status_code == 404


def test_tables_filter_sort_and_page(serve):
    scripted_run(rows(60), "faithfulness", name="one")
    server = serve()

    def shown(query):
        return ids(server.get("/runs/one/samples?" + query))

    assert [each for page in (1, 2, 3) for each in shown(f"sort=-_id&page={page}")] == [
        f"s{at:03}" for at in reversed(range(120))
    ]
    assert shown("sort=-faithfulness")[0] == "s060"
    assert shown("sort=faithfulness&page=99")[-1] == shown("sort=-faithfulness&page=3")[-1] == "s007"
    assert shown("show=failed") == ["s007"]
    assert len(shown("show=short&tag=topic&value=a")) == 29
    assert shown("tag=topic&value=") == ["s000"]
    assert shown("q=QUESTION+11%3F") == ["s011"]
    assert shown("q=(") == []
    assert shown("sort=nothing&page=-1") == shown("page=" + "9" * 5_000) == shown("")
    assert "tag=shelf&amp;value=5" in server.get("/runs/one/slices?by=shelf").text
    assert "Question 9?" in server.get("/runs/one/sample?id=s009").text


def test_a_request_reaches_no_file_and_no_other_project(serve):
    theirs = scripted_run(rows(2), "faithfulness", settings={"project": "other"})
    save_baseline(scripted_run(rows(2)[:5], "faithfulness", name="one"), "base.json")
    server = serve()
    for path, status in {
        f"/v1/runs/{theirs.id}": 404,
        "/v1/compare?base=base.json&new=one": 404,
        "/compare?base=base.json&new=one": 404,
        "/static/..%2Fapp.py": 404,
        "/runs/one/samples/0": 404,
        "/runs/one/samples/6": 404,
        "/runs/one/samples/x": 422,
        "/runs/one/slices?by=nothing": 400,
        "/v1/runs?limit=0": 422,
        "/v1/runs/one/export.py": 422,
    }.items():
        reply = server.get(path)
        assert (reply.status_code, bool(reply.json()["detail"])) == (status, True), path


@pytest.mark.parametrize("content", ["nothing", "a stopped run", "rankings"])
def test_every_page_copes_with(serve, content):
    server = serve()
    if content == "a stopped run":
        server.store.add(RunInfo(samples=1), {"samples": pl.DataFrame({"id": ["a"]})})
    elif content == "rankings":
        for _ in range(2):
            scripted_run([{"retrieved_ids": ["a", "b"], "relevant_ids": ["b"]}], "mrr")
    paths = ["/", "/trends", "/compare", "/actions", "/live", "/live/traces", "/alerts", "/docs"]
    if content != "nothing":
        paths += [f"/runs/latest{tab}" for tab in ("", "/samples", "/slices", "/diagnosis")]
    for path in paths:
        reply = server.get(path, headers={"Accept": "text/html"}, follow_redirects=True)
        assert reply.status_code == 200 or "stopped" in reply.text, path


def test_a_run_of_conversations_has_a_tab_of_its_own(serve):
    evaluate_conversations(
        [{"session": "talk", "question": "<b>Open?</b>", "answer": "At 7.", "latency": 1}], "latency"
    )
    server = serve()
    assert "/conversations" in server.get("/runs/latest").text
    assert "&lt;b&gt;Open?" in server.get("/runs/latest/conversations").text


def test_slices_and_bad_cases_filter_sort_and_page(serve):
    given = [row | {"shelf": f"s{at % 60:03}"} for at, row in enumerate(rows(60)[:90])]
    collect_cases(scripted_run(given, "faithfulness", name="one"))
    server = serve()

    def slices(query):
        return re.findall(r">(s\d{3})</a>", server.get("/runs/one/slices?by=shelf&" + query).text)

    assert slices("sort=-_name") + slices("sort=-_name&page=2") == [f"s{at:03}" for at in range(59, -1, -1)]
    assert (slices("sort=-faithfulness")[0], slices("sort=_size")[0]) == ("s007", "s030")
    assert slices("q=S059") == ["s059"]

    def cases(query):
        return ids(server.get("/actions?" + query))

    judged_bad = [f"s{at:03}" for at in range(59, -1, -1) if at != 7]
    assert cases("sort=-id") + cases("sort=-id&page=2") == judged_bad
    assert (cases("q=question+42"), cases("show=fixed"), len(cases("show=open"))) == (["s042"], [], 50)


def test_segments_and_experiments_filter_and_sort(serve):
    def open_panel(_settings, cache):
        return Panel(ScriptedJudge(cache, []), LetterEmbedder(cache))

    answers = {"web": ["Red.", "Red.", "Blue."], "app": ["Red.", "Red."], "bot": ["Blue."]}
    traces = [{"answer": a, "contexts": ["Red."], "segment": name} for name in answers for a in answers[name]]
    wait_for(replay(traces, load_settings(), open_panel))
    for name, share in {"small": 0.09, "large": 0.5}.items():
        start_experiment(name, share=share)
    server = serve()

    def names(path):
        return re.findall(r'<th[^>]*><a href="[^"]*">(web|app|bot|small|large)</a>', server.get(path).text)

    assert server.get("/live/traces?page=99").headers["location"] == "/live/traces?page=1"
    assert names("/live") == ["web", "app", "bot"]
    assert (names("/live?sort=faithfulness"), names("/live?q=ap")) == (["bot", "web", "app"], ["app"])
    assert (names("/experiments?sort=share"), names("/experiments?q=lar")) == (["small", "large"], ["large"])
