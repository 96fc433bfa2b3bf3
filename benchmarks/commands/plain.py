"""The jobs that need no model. Within a group, each builds on those before it."""

import subprocess
import sys
from pathlib import Path

import numpy as np
import polars as pl

import ragcaliper
from benchmarks import intake
from benchmarks.commands import inputs
from benchmarks.commands.clock import Clock
from benchmarks.traffic import fill
from ragcaliper.settings import load_settings
from ragcaliper.store import Store
from ragcaliper.store.tokens import Tokens
from tests.mock_llm import Http, MockLlm

METRICS = "recall@50,precision@5,mrr,ndcg@10"
_MOST_POSTED = 1_000


def runs(clock: Clock) -> None:
    inputs.write_rankings(clock.size)
    with clock.timing("import ragcaliper"):
        subprocess.run([sys.executable, "-c", "import ragcaliper"], check=True)
    clock.run(
        "--help",
        f"eval base.jsonl --metrics {METRICS} --name base",
        f"eval new.jsonl --metrics {METRICS} --name new --by topic --html page.html --out rows.jsonl",
        f"retrieval test.qrels new.run --metrics {METRICS} --name trec",
        "rejudge base --metrics map --name again",
        "runs list",
        "show new",
        "show new q7",
        "runs export again run.zip",
        "runs delete again",
        "runs import run.zip",
        "compare base new",
        "baseline base baseline.json",
        "gate new --baseline baseline.json --tolerance 0.5",
        "trend",
        "diagnose new --baseline base",
        "action add Rerank --run base --cost 1",
        "action verify 1 new",
        "action list",
        "cases add new",
        "cases list",
        "cases overrule q7 good",
        "gold promote gold.jsonl q7 --force",
    )
    clock.call(
        {
            "evaluate": lambda: ragcaliper.evaluate("new.jsonl", METRICS, progress=False),
            "evaluate_retrieval": lambda: ragcaliper.evaluate_retrieval(
                "test.qrels", "new.run", METRICS, progress=False
            ),
            "load_run().to_polars": lambda: ragcaliper.load_run("new").to_polars(),
            "compare": lambda: ragcaliper.compare("base", "new"),
            "gate": lambda: ragcaliper.gate("new", "base"),
            "diagnose().to_dict": lambda: ragcaliper.diagnose("new").to_dict(),
        }
    )
    with clock.serving() as client:
        clock.request(client, "/", "/runs", "/trends", "/compare?base=base&new=new", "/actions")
        tabs = ("", "/samples", "/samples/7", "/sample?id=q7", "/slices", "/diagnosis")
        clock.request(client, *(f"/runs/new{tab}" for tab in tabs))
        clock.request(client, "/v1/runs", "/v1/trend", "/v1/compare?base=base&new=new")
        parts = ("", "/samples", "/diagnosis", "/export.jsonl")
        clock.request(client, *(f"/v1/runs/new{part}" for part in parts))
        cause = ragcaliper.list_actions()[0].hotspot
        clock.request(
            client, "POST /actions", data={"run": "base", "title": "Fix", "hotspot": cause, "cost": 1}
        )
        clock.request(client, "POST /actions/verify", data={"number": 2, "run": "new"})
        clock.request(client, "DELETE /v1/runs/trec")
    clock.run("action remove 1", "cases remove q7")


def gold(clock: Clock) -> None:
    """The gold set has a case for each twenty chunks."""
    inputs.write_rankings(clock.size)
    clock.run(
        "init",
        "chunks gold.jsonl corpus.jsonl",
        "gold sample new.jsonl -n 50 --out sampled.jsonl",
        "gold diff base.jsonl new.jsonl",
        "gold tier gold.jsonl",
        "gold retire gold.jsonl q1 --reason outdated",
    )
    clock.call({"diff_gold": lambda: ragcaliper.diff_gold("base.jsonl", "new.jsonl")})


def people(clock: Clock) -> None:
    """Labels and experiments. A queue has 50 items, whatever it is drawn from."""
    for write in (inputs.write_rankings, inputs.write_labels, inputs.write_events):
        write(clock.size)
    ragcaliper.evaluate("new.jsonl", METRICS, name="new", progress=False)
    Path("ragcaliper.toml").write_text('[review]\nreviewers = { ada = "arbiter" }\n')
    clock.run("review draw new --rubric relevancy --size 50 --name queue", "review export queue sheet.csv")
    sheet = pl.read_csv("sheet.csv", infer_schema=False).head(-1)  # the server gets the last item
    sheet.with_columns(label=pl.lit("relevant")).write_csv("sheet.csv")
    clock.run(
        "review import queue sheet.csv --rater lin",
        "review settle queue 1 relevant --rater ada",
        "review show queue",
        "review list",
        "review gold queue reviewed.jsonl",
        "review agreement labels.jsonl",
        "judge alignment new --metric mrr --labels verdicts.jsonl",
        "judge correct new --metric mrr --labels verdicts.jsonl --random",
        "judge satisfaction new --metric mrr",
        "judge health",
        "experiment plan --baseline 0.3 --effect 10% --traffic 2000",
        "experiment start reranker",
        "experiment analyze events.jsonl",
        "experiment list",
        "kpi events.jsonl",
        "canary start prompt",
        "canary check prompt events.jsonl",
        "canary status prompt",
        "canary rollback prompt",
    )
    clock.call(
        {
            "agreement": lambda: ragcaliper.agreement("labels.jsonl"),
            "analyze_experiment": lambda: ragcaliper.analyze_experiment("events.jsonl"),
            "assign, for each user": lambda: [ragcaliper.assign("x", str(n)) for n in range(clock.size)],
        }
    )
    ragcaliper.start_canary("index")
    with clock.serving() as client:
        clock.request(client, "/review", "/review/queue", "/review/queue/label?as=bo", "/judge")
        label = {"item": sheet.height + 1, "verdict": "relevant"}
        clock.request(client, "POST /v1/review/queue/labels?as=bo", json=label)
        clock.request(client, "/experiments", "/experiments/reranker", "POST /experiments/index/rollback")
        clock.request(client, "/v1/assignment?experiment=reranker&id=alice")
    clock.run("experiment stop reranker", "review delete queue")


def traffic(clock: Clock) -> None:
    """The store holds so many scored traces. A post of samples or feedback has at most 1,000."""
    with Store(load_settings()) as store:
        fill(store, clock.size)
    clock.run("traffic show --days 30", "kpi  # of the traffic")
    clock.call({"load_traffic": lambda: ragcaliper.load_traffic(30).to_polars()})
    rows = inputs.write_answers(min(clock.size, _MOST_POSTED))
    with clock.serving() as client:
        clock.request(client, "/healthz", "/metrics", "/docs", "/openapi.json", "/alerts", "/v1/alerts")
        clock.request(client, "/live?period=30d", "/live/traces?period=30d")
        clock.request(client, "/v1/traffic?days=30", "/v1/traffic/traces")
        trace = client.get("/v1/traffic/traces").json()["lines"][0]["id"]
        clock.request(client, f"/live/trace?id={trace}", f"/v1/traffic/traces/{trace}")
        clock.request(client, f"POST /live/trace/flag?id={trace}", data={"flagged": True})
        clock.request(client, f"POST /live/trace/gold?id={trace}", "POST /alerts/1/close")
        export = next(intake.exports(np.random.default_rng(1)))
        clock.request(client, "POST /v1/traces", content=export, headers=intake.HEADERS)
        clock.request(client, "POST /v1/samples", json=rows)
        thumbs = [{"trace_id": row["id"], "thumbs": "up"} for row in rows]
        clock.request(client, "POST /v1/feedback", json=thumbs)
        recorder = ragcaliper.Recorder(str(client.base_url))
        with clock.timing("Python: Recorder.record, then flush"):
            for row in rows:
                recorder.record(row, id=f"recorded-{row['id']}")
            assert recorder.flush(120)
            assert not recorder.dropped
        with Store(load_settings()) as store:
            token = Tokens(store).create("bo", ["read"])
        clock.request(client, "/signin", "POST /signin", "POST /signout", data={"token": token})
    clock.run("token create ann", "token list", "token revoke ann")
    with MockLlm(lambda call: Http(200, {})) as hook:
        Path("ragcaliper.toml").write_text(f'[monitor.channels.team]\nurl = "{hook.url}/chat/completions"\n')
        clock.run("traffic test-alerts")
