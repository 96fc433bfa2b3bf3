"""Rollouts and experiments that are stored: their decisions, the webhook, the endpoint and the pages."""

import json
import threading
from datetime import UTC, datetime, timedelta
from http.server import BaseHTTPRequestHandler, HTTPServer

import numpy as np
import polars as pl
import pytest

import ragcaliper
from ragcaliper import InputError, assign, canary_status, check_canary, start_canary
from ragcaliper.blocking import wait_for
from ragcaliper.experiments.canary import check_all
from ragcaliper.experiments.registry import Registry
from ragcaliper.judges.panel import Panel
from ragcaliper.monitor.service import replay
from ragcaliper.settings import load_settings
from ragcaliper.store import Store
from ragcaliper.store.alerts import Alerts
from tests.monitor.traffic import FERRY, OPENS, sample
from tests.scripted import LetterEmbedder, ScriptedJudge

START = datetime(2026, 3, 2, tzinfo=UTC)


def scores(fall=0.0, users=4000, **more):
    """Half in each arm, spread evenly with a deviation of 0.25."""
    quality = 0.85 * (1 - fall * (np.arange(users) % 2)) + np.resize([-0.25, -0.25, 0.25, 0.25], users)
    variant = ["control", "treatment"] * (users // 2)
    return pl.DataFrame({"user_id": range(users), "variant": variant, "quality": quality}).with_columns(
        **more
    )


def step(events, hours, **settings):
    decision = check_canary("x", events, at=START + timedelta(hours=hours), **settings).log[0]
    return decision.action, decision.reason, decision.share


def send_traffic(name, users=120, ruler="scripted", arm=None):
    """The treatment makes things up, and its users click more."""

    def open_panel(_settings, cache):
        judge = ScriptedJudge(cache, [])
        judge.ruler, judge.width = {"judge": ruler}, 50
        return Panel(judge, LetterEmbedder(cache))

    rows = []
    for user in range(users):
        treated = (variant := arm or assign(name, user)) != "control"
        feedback = {"thumbs": ("up", "down")[user % 2], "values": {"clicked": treated and user % 7 > 0}}
        answer = FERRY if treated and user % 5 else OPENS
        rows.append(sample(None, answer, user=user, tags={f"experiment.{name}": variant}, feedback=feedback))
    wait_for(replay(rows, load_settings(), open_panel))


@pytest.fixture
def webhook():
    """It fails for as long as `status` says so, and keeps what it accepts in `heard`."""

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            server.heard += [body] if server.status == 200 else []
            self.send_response(server.status)
            self.end_headers()

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.heard, server.status = [], 200
        server.settings = {"experiments": {"webhook": {"url": f"http://127.0.0.1:{server.server_port}/"}}}
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield server
        server.shutdown()


def test_a_rollout_advances_only_with_time_and_data(database):
    start_canary("x", at=START)
    assert step(scores(), 23) == ("hold", "time", 0.01)
    assert step(scores(users=100), 24) == ("hold", "data", 0.01)
    assert step(scores(users=200), 25) == ("advance", "passed", 0.1)
    assert step(scores(), 72) == ("hold", "time", 0.1)
    assert step(scores(timestamp=pl.lit(START)), 73) == ("hold", "data", 0.1)  # from the stage before
    assert step(scores(0.03), 73) == ("hold", "doubt", 0.1)
    assert step(scores(), 73) == ("advance", "passed", 0.5)
    assert step(scores(), 145) == ("release", "passed", 1)
    status = canary_status("x")
    assert (status.rollout.state, len(status.log)) == ("released", 9)
    assert status.log[2].evidence["quality"].change == pytest.approx(-0.03)


def test_only_evidence_of_a_fall_beyond_the_limit_rolls_back():
    start_canary("x", at=START)
    assert step(scores(0.015, users=200_000), 1)[0] == "hold"
    assert step(scores(0.1, users=20), 1)[0] == "hold"
    assert step(scores(clicked=pl.col("variant") == "control"), 1)[0] == "hold"  # not a metric of quality
    assert step(scores(0.1), 1) == step(scores(), 99) == ("rollback", "fell", 0)


def test_a_rate_of_bad_outcomes_is_read_as_that_of_good_ones():
    start_canary("x", lower="refusal_rate", at=START)
    for more, action in ((1, "hold"), (8, "rollback")):
        refused = pl.col("user_id") // 2 % 100 < 2 + more * (pl.col("user_id") % 2)
        assert step(scores(users=60_000, refusal_rate=refused), 1)[0] == action


def test_the_commands_act_through_their_exit_code(cli, workspace):
    (workspace / "ragcaliper.toml").write_text("[experiments.canary]\nstages = [{share = 0.2, hours = 1}]")
    scores(0.1).write_csv("events.csv")
    assert cli("canary", "start", "x", "--json").json["share"] == 0.2
    assert "quality fell by more than 2%" in cli("canary", "check", "x", "events.csv", code=1).out
    log = cli("canary", "status", "x", "--json", code=1).json["log"]
    assert log[0]["evidence"]["quality"]["high"] < -0.02


def test_the_webhook_hears_each_share_once_even_after_a_failure(webhook):
    start_canary("x", at=START, **webhook.settings)
    step(scores(), 1, **webhook.settings)
    webhook.status = 500
    assert step(scores(0.1), 2, **webhook.settings)[0] == "rollback"
    webhook.status = 200
    for _ in range(2):
        step(scores(), 3, **webhook.settings)
    assert [(each["state"], each["share"]) for each in webhook.heard] == [
        ("running", 0.01),
        ("rolled_back", 0),
    ]


def test_a_slow_check_cannot_undo_a_rollback(database):
    stale = start_canary("x").rollout
    with pytest.raises(InputError, match="running already"):
        start_canary("x")
    ragcaliper.roll_back_canary("x")
    with Store(load_settings()) as store, pytest.raises(InputError, match="just changed"):
        Registry(store).change(stale, None, share=0.1)
    assert [each.action for each in start_canary("x") and canary_status("x").log] == [
        "start",
        "rollback",
        "start",
    ]


@pytest.mark.parametrize(
    "given", [{"name": "a:b"}, {"share": 1}, {"variants": "Control"}, {"variants": "b,b"}]
)
def test_an_experiment_needs_sound_names_and_a_share(given):
    with pytest.raises(InputError):
        ragcaliper.start_experiment(**{"name": "x"} | given)


def test_the_servers_job_rolls_back_on_traffic_and_raises_an_alert():
    start_canary("x")
    start_canary("quiet")
    send_traffic("x")
    with Store(settings := load_settings()) as store:
        wait_for(check_all(store, settings))
        assert "faithfulness" in next(a.message for a in Alerts(store).active() if a.kind == "canary")
    assert [canary_status(name).log[0].action for name in ("x", "quiet")] == ["rollback", "hold"]


def test_a_mistagged_trace_stops_neither_a_rollback_nor_an_analysis():
    start_canary("x")
    send_traffic("x")
    send_traffic("x", users=2, arm="treatmnet")
    send_traffic("x", users=1, arm=assign("x", 0).upper())
    found = ragcaliper.analyze_experiment("x")
    assert (list(found.arms), found.events) == (["control", "treatment"], 121)
    decision = check_canary("x").log[0]
    assert decision.action == "rollback"
    assert "no arm treatmnet (2 such rows)" in decision.warnings[0]


def test_a_misspelt_direction_is_never_passed_over():
    start_canary("x", lower="clickd")
    send_traffic("x", users=10)
    assert "'clickd', but there is no such metric" in check_canary("x").log[0].warnings[-1]
    with pytest.raises(InputError, match="no metric 'clickd'"):
        ragcaliper.analyze_experiment("x", lower="clickd")


def test_traffic_is_analysed_by_its_newest_judge_alone():
    ragcaliper.start_experiment("x")
    send_traffic("x")
    found = ragcaliper.analyze_experiment("x")
    assert (found.variants[0].that_are("better"), found.doubts) == (["clicked"], [])
    assert found.metrics["faithfulness"].verdict == "worse"
    assert {each.group for each in found.metrics.values()} == {
        "behaviour",
        "satisfaction",
        "product",
        "quality",
    }
    assert ragcaliper.kpi().links["faithfulness"]["clicked"]["traces"].high < 0
    send_traffic("x", users=10, ruler="another")
    found = ragcaliper.analyze_experiment("x")
    assert (sum(found.metrics["faithfulness"].units), sum(found.metrics["clicked"].units)) == (10, 120)
    assert found.checks["changed_midway"].status == "failed"


def test_the_endpoint_follows_the_state(serve):
    ragcaliper.start_experiment("实验", share=0.3)
    server = serve()
    sender = server.token("app", "send")

    def variants():
        asked = ({"experiment": "实验", "id": user} for user in range(20))
        return [server.get("/v1/assignment", params=each, headers=sender).json()["variant"] for each in asked]

    assert variants() == [assign("实验", user, 0.3) for user in range(20)] != ["control"] * 20
    ragcaliper.stop_experiment("实验")
    assert variants() == ["control"] * 20
    assert server.get("/v1/assignment?experiment=other&id=1", headers=sender).status_code == 404
    assert server.get("/v1/assignment?experiment=实验&id=1").status_code == 401
    assert server.post("/experiments/实验/rollback", headers=server.token("ann", "read")).status_code == 403


def test_the_pages_show_verdicts_and_evidence_and_can_roll_back(serve):
    ragcaliper.start_experiment("ranker")
    send_traffic("ranker")
    start_canary("x", at=START)
    check_canary("x", scores().rename({"quality": "<b>quality"}))
    server = serve()
    assert 'href="/experiments/ranker"' in server.get("/experiments").text
    assert "wins on clicked" in server.get("/experiments/ranker").text
    assert "&lt;b&gt;quality" in server.get("/experiments/x?lang=zh").text
    assert server.post("/experiments/x/rollback", headers={"Origin": server.url}).status_code == 303
    assert server.get("/v1/assignment?experiment=x&id=1").json()["share"] == 0
    assert "canaries" in [job.name for job in server.app.state.monitor.jobs]
