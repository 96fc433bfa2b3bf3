import json
from itertools import permutations

import pytest

from ragcaliper.experiments.traffic import traffic_events
from ragcaliper.monitor import otlp
from tests.monitor.traffic import FERRY, OPENS, documents, export, rag_spans, span, step

LLM = {
    "llm.input_messages.0.message.role": "user",
    "llm.input_messages.0.message.content": "Context: … Question: When?",
    "llm.output_messages.0.message.role": "assistant",
    "llm.output_messages.0.message.contents.0.message_content.text": OPENS,
    "llm.model_name": "qwen",
}


def test_any_order_and_repeats_give_one_and_the_same_sample(bench):
    live = bench()
    for trace, order in enumerate(permutations(range(3)), 1):
        spans = [*rag_spans(trace), step("LLM", 3, LLM, trace=trace, start=21, end=29)]
        for at in (*order, *order):
            live.send(spans[at])
            live.drain(after=2)
    found = [live.traffic.find(line.id).case.sample for line in live.traffic.lines()]
    assert [(s.question, s.answer, s.contexts, s.tags) for s in found] == [
        ("When?", OPENS, [OPENS], {"model": "qwen"})
    ] * 6
    assert live.calls == [OPENS] * 6
    assert [live.summary().counts[name] for name in ("received", "picked", "scored")] == [6, 6, 6]


def test_a_span_that_comes_after_scoring_replaces_the_scores(database, bench):
    live, (root, retriever) = bench(), rag_spans()
    assert live.sample_of(root).contexts is None
    assert live.summary().metrics["faithfulness"].skipped == 1
    assert live.sample_of(retriever).contexts == [OPENS]
    summary = live.summary()
    assert (summary.counts["scored"], summary.metrics["answer_relevancy"].scored) == (1, 1)
    assert (summary.metrics["faithfulness"].mean, summary.metrics["faithfulness"].skipped) == (1, 0)


def test_a_trace_without_its_root_is_scored_after_a_minute(bench):
    live = bench()
    live.send(rag_spans()[1], step("LLM", 3, LLM, start=21, end=29))
    live.drain(after=30)
    assert live.traffic.waiting() == 1
    live.drain(after=31)
    (line,) = live.traffic.lines()
    assert (line.question, line.answer, line.values["faithfulness"]) == ("opening", OPENS, 1)


def test_documents_keep_their_numeric_order_and_the_reranker_has_the_last_word(bench):
    texts = [f"Text {number}." for number in range(12)]
    reranker = step("RERANKER", 3, documents(texts[11], texts[2], under="reranker.output_documents"))
    found = bench().sample_of(rag_spans()[0], step("RETRIEVER", 2, documents(*texts)), reranker)
    assert (found.retrieved_ids, found.contexts) == (texts, [texts[11], texts[2]])


def test_a_retriever_that_wraps_another_decides_the_contexts(bench):
    inner = step("RETRIEVER", 3, documents(OPENS, FERRY), parent=2)
    assert bench().sample_of(*rag_spans(), inner).contexts == [OPENS]


@pytest.mark.parametrize(
    ("attributes", "contexts"),
    [
        ({"openinference.span.kind": "RETRIEVER"}, []),
        ({"openinference.span.kind": "RETRIEVER", "output.value": "__REDACTED__"}, None),
        ({"openinference.span.kind": "RETRIEVER"} | documents("__REDACTED__"), None),
        (
            {"gen_ai.operation.name": "retrieval", "gen_ai.retrieval.documents": '[{"id": "a", "score": 1}]'},
            None,
        ),
    ],
)
def test_hidden_documents_are_unknown_and_not_an_empty_retrieval(bench, attributes, contexts):
    assert bench().sample_of(rag_spans()[0], span(2, attributes)).contexts == contexts


def test_genai_attributes_with_a_tool_under_a_bare_root(bench):
    def said(role, text):
        return json.dumps(
            [
                {
                    "role": role,
                    "parts": [{"type": "reasoning", "content": "hm"}, {"type": "text", "content": text}],
                }
            ]
        )

    chat = {
        "gen_ai.input.messages": said("user", "几点开门？"),
        "gen_ai.output.messages": said("assistant", "七点。"),
    }
    tool = {
        "gen_ai.tool.name": "hours",
        "gen_ai.tool.call.arguments": '{"day": 1}',
        "gen_ai.tool.call.result": "7:00",
    }
    found = bench().sample_of(
        span(1, {"http.route": "/ask", "gen_ai.conversation.id": "talk"}, start=0, end=2 * 10**9),
        span(
            2,
            {
                "gen_ai.operation.name": "retrieval",
                "gen_ai.retrieval.documents": '[{"id": 4, "content": "七点开门。"}]',
            },
        ),
        span(3, {"gen_ai.operation.name": "execute_tool"} | tool),
        span(4, {"gen_ai.operation.name": "chat"} | chat, start=21, end=29),
    )
    assert (found.question, found.answer, found.session, found.latency) == ("几点开门？", "七点。", "talk", 2)
    assert (found.contexts, found.context_ids) == (["七点开门。", "7:00"], ["4", "hours"])
    assert [(call["name"], call["arguments"]) for call in found.tool_calls] == [("hours", '{"day": 1}')]


@pytest.mark.parametrize(
    ("given", "returned"),
    [
        ({"query": "When?"}, {"query": "When?", "result": OPENS}),
        ({"input": "When?"}, {"type": "ai", "data": {"content": OPENS}}),
        (
            {"messages": [["user", "When?"]]},
            {"messages": [{"type": "ai", "data": {"type": "ai", "content": OPENS}}]},
        ),
    ],
)
def test_a_chain_may_take_and_give_objects(bench, given, returned):
    found = bench().sample_of(
        step("CHAIN", 1, {"input.value": json.dumps(given), "output.value": json.dumps(returned)})
    )
    assert (found.question, found.answer) == ("When?", OPENS)


def test_an_application_that_failed_fails_its_scores_and_an_empty_trace_is_skipped(bench):
    live = bench()
    broken = step("CHAIN", 1, {"input.value": "When?"}, status={"code": 2, "message": "Timeout\nTraceback…"})
    live.send(broken, span(1, {}, trace=2))
    live.drain(after=7)
    assert live.traffic.find(f"{1:032x}").case.scores["faithfulness"].reason == "Timeout"
    assert [live.summary().counts[name] for name in ("scored", "failed", "skipped")] == [0, 1, 1]


def test_spans_that_make_no_sample_fail_alone(bench):
    live = bench()
    live.send(*rag_spans(1), *rag_spans(2), step("TOOL", 3, {"tool.name": " "}, trace=2))
    live.drain(after=7)
    assert [live.traffic.find(f"{trace:032x}").state for trace in (1, 2)] == ["scored", "failed"]


def test_spans_that_are_their_own_ancestors_do_no_harm(bench):
    loop = [
        step("RETRIEVER", 2, documents(OPENS), parent=3),
        step("CHAIN", 3, {"input.value": "x"}, parent=2),
    ]
    assert bench().sample_of(rag_spans()[0], *loop).answer == OPENS


def test_an_experiments_tags_may_be_plain_attributes_of_any_span_or_of_the_service(bench):
    live = bench()
    chosen = span(3, {"experiment.reranker": "treatment", "team": "blue", "http.route": "/ask"})
    sent = export([*rag_spans(), chosen])
    deployed = span(1, {"experiment.prompt": "control", "corpus_version": "7"})["attributes"]
    sent["resourceSpans"][0]["resource"] = {"attributes": deployed}
    live.intake.spans(otlp.decode(json.dumps(sent).encode(), otlp.JSON))
    live.drain(after=2)
    (line,) = live.traffic.lines()
    assert line.tags == {
        "experiment.reranker": "treatment",
        "experiment.prompt": "control",
        "team": "blue",
        "corpus_version": "7",
    }
    assert traffic_events(live.store, "reranker", None).labels["variant"] == ["treatment"]


def test_a_tools_arguments_are_redacted_whatever_their_keys(bench):
    tool = step("TOOL", 3, {"tool.name": "look_up"})
    person = [{"key": "id", "value": {"stringValue": "11010519491231002X"}}]
    tool["attributes"].append({"key": "input.value", "value": {"kvlistValue": {"values": person}}})
    found = bench(redact="ragcaliper.monitor.privacy:mask_contacts").sample_of(*rag_spans(), tool)
    assert json.loads(found.tool_calls[0]["arguments"]) == {"id": "[id]"}


def test_escapes_in_json_hide_nothing_from_the_redaction(bench):
    arguments = json.dumps({"body": "请回电\n13812345678\nbob@example.com", "note": "a\\b"})
    tool = step("TOOL", 3, {"tool.name": "send", "input.value": arguments.replace("@", "\\u0040")})
    found = bench(redact="ragcaliper.monitor.privacy:mask_contacts").sample_of(*rag_spans(), tool)
    assert json.loads(found.tool_calls[0]["arguments"]) == {
        "body": "请回电\n[phone]\n[email]",
        "note": "a\\b",
    }
