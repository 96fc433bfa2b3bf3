import gzip
import json
import socket
import time

import pytest
from google.rpc.status_pb2 import Status
from prometheus_client.parser import text_string_to_metric_families

from ragcaliper import Recorder
from ragcaliper.store.alerts import Alerts
from ragcaliper.store.traffic import Traffic
from tests.mock_llm import error
from tests.monitor.traffic import FERRY, OPENS, export, rag_spans, sample, span


def scrape(server):
    reply = server.get("/metrics")
    assert reply.headers["content-type"].startswith("text/plain; version=0.0.4")
    samples = (each for family in text_string_to_metric_families(reply.text) for each in family.samples)
    return {
        (
            each.name.removeprefix("ragcaliper_"),
            *(v for k, v in each.labels.items() if k != "ruler"),
        ): each.value
        for each in samples
    }


@pytest.fixture
def server(llm, serve):
    return serve(**llm.settings, monitor={"sample_rate": 1})


def test_an_instrumented_langchain_application_ends_as_scored_traces(serve, until):
    """Nothing is mocked but the application's own model."""
    from langchain_core.documents import Document
    from langchain_core.language_models import FakeListChatModel
    from langchain_core.output_parsers import StrOutputParser
    from langchain_core.prompts import ChatPromptTemplate
    from langchain_core.retrievers import BaseRetriever
    from langchain_core.runnables import RunnablePassthrough
    from openinference.instrumentation import using_attributes
    from openinference.instrumentation.langchain import LangChainInstrumentor
    from opentelemetry.exporter.otlp.proto.http import Compression
    from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
    from opentelemetry.sdk.trace import TracerProvider
    from opentelemetry.sdk.trace.export import BatchSpanProcessor

    class Retriever(BaseRetriever):
        def _get_relevant_documents(self, query, *, run_manager):
            return [Document(OPENS, id="hours"), Document("仓库早上七点开门。", id="时间")]

    server = serve(warm=True, monitor={"sample_rate": 1})
    provider, instrumentor = TracerProvider(), LangChainInstrumentor()
    exporter = OTLPSpanExporter(f"{server.url}/v1/traces", compression=Compression.Gzip, timeout=60)
    provider.add_span_processor(BatchSpanProcessor(exporter, max_export_batch_size=5))
    prompt = ChatPromptTemplate.from_messages([("human", "{context}\n\n{input}")])
    answering = prompt | FakeListChatModel(responses=[OPENS, "仓库晚上十一点开门。"]) | StrOutputParser()
    chain = RunnablePassthrough.assign(context=(lambda x: x["input"]) | Retriever()).assign(answer=answering)
    instrumentor.instrument(tracer_provider=provider)
    try:
        with using_attributes(session_id="talk", user_id="ann", metadata={"segment": "web"}):
            for question in ("When does the depot open?", "仓库几点开门？"):
                chain.invoke({"input": question})
    finally:
        instrumentor.uninstrument()
        provider.shutdown()

    until(lambda: server.get("/healthz").is_success and scrape(server)["traces_scored_total",] == 2)
    lines = list(Traffic(server.store).lines())
    assert [(each.question, each.values["faithfulness"], each.segment, each.session) for each in lines] == [
        ("When does the depot open?", 1, "web", "talk"),
        ("仓库几点开门？", 0, "web", "talk"),
    ]
    assert Traffic(server.store).find(lines[0].id).case.sample.context_ids == ["hours", "时间"]
    assert "仓库晚上十一点开门。" in server.get("/live/traces").text


def test_otlp_json_with_gzip_and_a_partial_success(server, until):
    body = gzip.compress(json.dumps(export([*rag_spans(), span(1, {}, traceId="AAEC")])).encode())
    headers = {"Content-Type": "application/json; charset=utf-8", "Content-Encoding": "gzip"}
    reply = server.post("/v1/traces", content=body, headers=headers)
    assert (reply.status_code, reply.json()["partialSuccess"]["rejectedSpans"]) == (200, "1")
    assert server.post("/v1/traces", json={}).json() == {}
    until(lambda: scrape(server)["traces_scored_total",] == 1)
    assert (scrape(server)["score_sum", "faithfulness", ""], scrape(server)["rejected_total",]) == (1, 1)


def test_what_cannot_be_read_is_refused_with_its_cause(server):
    reply = server.post("/v1/traces", content=b"\xff\xff", headers={"Content-Type": "application/x-protobuf"})
    assert (reply.status_code, "not an OTLP" in Status.FromString(reply.content).message) == (400, True)
    for body in ([1], sample(), {"resourceSpans": [7]}, export([span(1, {}, traceId=5)])):
        assert server.post("/v1/traces", json=body).status_code == 400
    assert server.post("/v1/traces", content="{}", headers={"Content-Type": "text/plain"}).status_code == 415
    for body, words in [
        ({"question": "?"}, "answer"),
        (sample(time="soon"), "ISO 8601"),
        (sample("x" * 201), "200"),
    ]:
        reply = server.post("/v1/samples", json=body)
        assert (reply.status_code, words in reply.json()["detail"]) == (400, True)
    assert server.post("/v1/samples", json=[sample("a"), 3]).json() == {
        "ids": ["a"],
        "picked": ["a"],
        "rejected": {"1": "A sample is a JSON object."},
    }
    assert server.post("/v1/feedback", json={"trace_id": "a", "thumbs": "sideways"}).status_code == 400
    assert server.post("/v1/check", json={"answer": OPENS}).status_code == 400


def test_traffic_and_alerts_can_be_read_as_json(server, until):
    server.post("/v1/samples", json=[sample("a/1", segment="web", feedback="up"), sample("b", FERRY)])
    until(lambda: server.get("/v1/traffic").json()["summary"]["counts"]["scored"] == 2)
    assert server.get("/v1/traffic").json()["segments"]["web"]["metrics"]["faithfulness"]["mean"] == 1
    worst_first = server.get("/v1/traffic/traces", params={"sort": "faithfulness"}).json()
    assert ([line["id"] for line in worst_first["lines"]], worst_first["total"]) == (["b", "a/1"], 2)
    assert (
        server.get("/v1/traffic/traces/a/1").json()["case"]["findings"]["answer"]["claims"][0]["text"]
        == OPENS
    )
    assert [server.get(f"/v1/traffic/traces{end}").status_code for end in ("/c", "?sort=user")] == [404, 400]
    tagged = server.get("/v1/traffic/traces", params={"tag": "segment", "value": "web"}).json()
    assert [line["id"] for line in tagged["lines"]] == ["a/1"]
    Alerts(server.store).open("x", "floor", lambda: "Low.")
    assert server.get("/v1/alerts").json()["alerts"][0]["en"] == "Low."


def test_a_full_queue_answers_429(llm, serve):
    server = serve(**llm.settings, monitor={"sample_rate": 1, "queue_limit": 1, "score": False})
    assert server.post("/v1/samples", json=sample()).is_success
    for reply in (
        server.post("/v1/samples", json=sample()),
        server.post("/v1/traces", json=export(rag_spans())),
    ):
        assert (reply.status_code, reply.headers["retry-after"]) == (429, "5")


def test_a_check_answers_with_claims_a_verdict_and_an_action(server):
    found = server.post("/v1/check", json=sample(None, f"{OPENS} {FERRY}")).json()
    assert (found["verdict"], found["action"]) == ("partial", "downgrade")
    assert [claim["verdict"] for claim in found["claims"]] == ["supported", "unsupported"]
    assert (scrape(server)["check_seconds_count", "partial"], scrape(server)["traces_received_total",]) == (
        1,
        0,
    )


def test_only_a_sender_sends_and_only_a_reader_scrapes(server):
    sender, reader = server.token("app", "send"), server.token("prometheus", "read")
    for path in ("/v1/traces", "/v1/samples", "/v1/feedback", "/v1/check"):
        assert [server.post(path, json={}, headers=each).status_code for each in ({}, reader)] == [401, 403]
    assert [server.get("/metrics", headers=each).status_code for each in ({}, sender, reader)] == [
        401,
        403,
        200,
    ]


def test_traces_outlast_a_judge_that_is_down_and_stop_at_the_token_budget(serve, until):
    from tests.mock_llm import MockLlm, fair_reply

    down = [True]
    with MockLlm(lambda call: error(401) if down else fair_reply(call)) as llm:
        endpoint = {"base_url": llm.url, "model": "m", "embeddings": {"model": "v"}, "token_budget": 10}
        server = serve(judge="llm", llm=endpoint, monitor={"sample_rate": 1})
        server.post("/v1/samples", json=sample(segment='a"b\\c\nd'))
        until(lambda: scrape(server).get(("alerts_open", "judge")))
        down.clear()
        until(
            lambda: scrape(server)["traces_scored_total",] and ("alerts_open", "judge") not in scrape(server)
        )
        assert scrape(server)["score_mean", "faithfulness", 'a"b\\c d'] == 1
        assert scrape(server)["budget_used_ratio", "tokens"] > 1
        until(lambda: server.post("/v1/samples", json=sample()).json()["picked"] == [])
        assert "judge" in [alert.kind for alert in Alerts(server.store).recent()]


def test_the_recorder_sends_samples_and_feedback(server, until):
    from langchain_core.documents import Document

    recorder = Recorder(server.url, server.token("app", "send")["Authorization"].split()[1])
    contexts = [Document(OPENS, id="hours")]
    trace_id = recorder.record(question="When?", answer=OPENS, contexts=contexts, variant="B")
    contexts.clear()
    recorder.feedback(trace_id, "down", comment="Too early")
    recorder.record(question="No answer")
    recorder.record(7)
    assert (recorder.flush(60), recorder.dropped) == (True, 2)
    found = until(lambda: Traffic(server.store).find(trace_id))
    assert (found.values["faithfulness"], found.tags, found.satisfaction) == (1, {"variant": "B"}, 0)


def test_the_recorder_drops_rather_than_wait_for_a_server_that_hangs(caplog):
    with socket.create_server(("127.0.0.1", 0)) as silent:
        recorder = Recorder(f"http://127.0.0.1:{silent.getsockname()[1]}", capacity=10)
        ids = {recorder.record(sample()) for _ in range(1_000)}
        assert (len(ids), recorder.flush(0.01), recorder.dropped > 500) == (1_000, False, True)
    assert caplog.text.count("has dropped") == 1


@pytest.mark.parametrize("name", ["time", "timestamp"])
def test_the_recorder_keeps_a_samples_own_time(server, until, name):
    recorder, then = Recorder(server.url), int(time.time()) - 3_600
    trace_id = recorder.record(sample(), **{name: then})
    assert until(lambda: Traffic(server.store).find(trace_id)).time.timestamp() == then
