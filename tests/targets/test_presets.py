"""Each preset against a loopback server that gives the replies its service documents."""

import pytest

from ragcaliper.samples.sample import Sample

HISTORY = [{"role": "user", "content": "Hi"}, {"role": "assistant", "content": "Hello"}]
FOLLOW_UP = Sample(question="几点开门？", history=HISTORY, session="s")
MESSAGES = [*HISTORY, {"role": "user", "content": "几点开门？"}]
RAGFLOW = {"preset": "ragflow", "request": {"chat_id": "c1"}}


def completion(content, finish="stop", **extra):
    return {
        "choices": [{"message": {"role": "assistant", "content": content} | extra, "finish_reason": finish}]
    }


def delta(content, finish=None):
    return {"choices": [{"delta": {"content": content}, "finish_reason": finish}]}


@pytest.mark.parametrize(
    ("reply", "answer"),
    [
        (completion("七点。", reasoning_content="hmm"), "七点。"),
        (completion("<think>八点？</think>\n七点。"), "七点。"),
        (completion([{"type": "text", "text": "七点。"}]), "七点。"),
        (completion(None, refusal="无法回答。"), "无法回答。"),
    ],
)
def test_openai(ask, server, reply, answer):
    server.send(reply)
    output = ask(f"{server.url}/v1/chat/completions", FOLLOW_UP, request={"model": "desk"})
    assert server.requests[0].body == {"messages": MESSAGES, "model": "desk"}
    assert (output.answer, output.contexts) == (answer, None)


def test_openai_stream_with_a_path_to_its_sources(ask, server):
    server.stream(
        delta(None), delta("七"), delta("点。", "stop"), {"choices": [], "docs": ["七点开门。"]}, "[DONE]"
    )
    output = ask(server.url, preset="openai", response={"contexts": "docs"})
    assert (output.answer, output.contexts) == ("七点。", ["七点开门。"])


RESOURCES = [
    {"position": 2, "segment_id": "s2", "document_id": "d", "content": "周日休息。", "score": 0.4},
    {"position": 1, "segment_id": "s1", "document_id": "d", "content": "七点开门。", "score": 0.9},
]
END = {"event": "message_end", "conversation_id": "c1", "metadata": {"retriever_resources": RESOURCES}}


def said(text, event="message"):
    return {"event": event, "answer": text, "conversation_id": "c1"}


@pytest.mark.parametrize(
    "events",
    [
        [("ping", ""), said("七"), {"event": "node_finished", "data": {"error": None}}, said("点。")],
        [said("七", "agent_message"), {"event": "agent_thought"}, said("点。", "agent_message")],
        [said("七", "agent_message"), said("点。", "agent_message"), said("七点。")],
        [said("八点。"), said("七点。", "message_replace")],
    ],
)
def test_dify_stream(ask, server, events):
    server.stream(*events, END)
    output = ask(f"{server.url}/v1/chat-messages", "几点开门？", api_key="app-1")
    body = {"query": "几点开门？", "inputs": {}, "user": "ragcaliper", "response_mode": "streaming"}
    assert (server.requests[0].body, server.requests[0].headers["authorization"]) == (body, "Bearer app-1")
    assert (output.answer, output.contexts, output.context_ids) == (
        "七点。",
        ["七点开门。", "周日休息。"],
        ["s1", "s2"],
    )


def test_dify_without_citations_leaves_the_contexts_unknown(ask, server):
    server.send(said("七点。") | {"metadata": {"retriever_resources": []}})
    output = ask(server.url, preset="dify", request={"response_mode": "blocking"})
    assert server.requests[0].body["response_mode"] == "blocking"
    assert (output.answer, output.contexts) == ("七点。", None)


def test_dify_is_asked_the_earlier_questions_once(ask_all, server):
    server.stream(said("七点。"), END)
    third = Sample(
        question="周日呢？", history=[*MESSAGES, {"role": "assistant", "content": "七点。"}], session="s"
    )
    ask_all(server.url, [FOLLOW_UP, third, "Unrelated"], preset="dify", concurrency=1)
    asked = [(request.body["query"], request.body.get("conversation_id")) for request in server.requests]
    assert asked == [("Hi", None), ("几点开门？", "c1"), ("周日呢？", "c1"), ("Unrelated", None)]


CHUNKS = {"chunks": [{"id": "k0", "content": "周日休息。"}, {"id": "k1", "content": "七点开门。"}]}
LAST = {"code": 0, "data": True}


def frame(answer, **data):
    return {"code": 0, "message": "", "data": {"answer": answer, "reference": {}, "id": "m1"} | data}


@pytest.mark.parametrize(
    ("mark", "cited"), [("[ID:1]", ["k1"]), ("##0$$", ["k0"]), ("[ID:5]", ["ID:5"]), ("", None)]
)
def test_ragflow(ask, server, mark, cited):
    server.send(frame(f"七点{mark}。", reference=CHUNKS))
    output = ask(server.url, FOLLOW_UP, **RAGFLOW)
    body = {"chat_id": "c1", "messages": MESSAGES, "pass_all_history_messages": True, "stream": False}
    assert server.requests[0].body == body
    assert (output.contexts, output.context_ids, output.citations) == (
        ["周日休息。", "七点开门。"],
        ["k0", "k1"],
        cited,
    )


@pytest.mark.parametrize(("reference", "contexts"), [({}, None), ([], None), ({"chunks": []}, [])])
def test_ragflow_tells_no_chunks_from_no_reference(ask, server, reference, contexts):
    server.send(frame("不知道。", reference=reference))
    output = ask(server.url, **RAGFLOW)
    assert (output.answer, output.contexts) == ("不知道。", contexts)


@pytest.mark.parametrize(
    ("legacy", "frames"),
    [
        (
            False,
            [
                frame("", start_to_think=True),
                frame("八点？"),
                frame("", end_to_think=True),
                frame("七"),
                frame("点。"),
            ],
        ),
        (False, [frame("七"), frame("点"), frame("七点。", final=True)]),
        (
            True,
            [frame("<think>八点？"), frame("<think>八点？</think>七"), frame("<think>八点？</think>七点。")],
        ),
    ],
)
def test_ragflow_stream(ask, server, legacy, frames):
    server.stream(*frames, frame("", reference=CHUNKS, final=True), LAST)
    output = ask(server.url, preset="ragflow", request={"chat_id": "c1", "stream": True, "legacy": legacy})
    assert (output.answer, output.context_ids) == ("七点。", ["k0", "k1"])


def test_old_ragflows_greeting_is_not_the_answer(ask, server):
    server.send(frame("Hi! What can I do for you?", id=None, session_id="s1"))
    server.stream(frame("七"), frame("七点。", reference=CHUNKS), LAST)
    output = ask(f"{server.url}/api/v1/chats/c1/completions", "几点开门？")
    assert server.requests[1].body == {"question": "几点开门？", "stream": False, "session_id": "s1"}
    assert (output.answer, output.context_ids) == ("七点。", ["k0", "k1"])


QUOTES = [{"id": "f1", "q": "几点开门？", "a": "七点。"}, {"id": "f2", "q": "周日休息。", "a": ""}]
NODES = [
    {"moduleType": "tools", "childrenResponses": [{"moduleType": "datasetSearchNode", "quoteList": QUOTES}]},
    {"moduleType": "chatNode", "quoteList": QUOTES[:1]},
]


@pytest.mark.parametrize("streams", [False, True])
def test_fastgpt(ask, server, streams):
    if streams:
        pieces = [
            ("flowNodeStatus", {"status": "running"}),
            ("fastAnswer", delta("七")),
            ("answer", delta("点。")),
        ]
        server.stream(*pieces, ("answer", "[DONE]"), ("flowResponses", NODES))
    else:
        server.send(completion("七点。") | {"responseData": NODES})
    output = ask(server.url, FOLLOW_UP, preset="fastgpt", request={"stream": streams})
    assert server.requests[0].body == {"messages": MESSAGES, "stream": streams, "detail": True}
    assert (output.answer, output.context_ids) == ("七点。", ["f1", "f2"])
    assert output.contexts == ["几点开门？\n七点。", "周日休息。"]


def test_fastgpt_quotes_without_text_are_only_ids(ask, server):
    server.send(completion("七点。") | {"responseData": [{"quoteList": [{"id": "f1"}]}]})
    output = ask(server.url, preset="fastgpt")
    assert (output.contexts, output.retrieved_ids) == (None, ["f1"])


@pytest.mark.parametrize(
    ("preset", "reply", "cause"),
    [
        ("openai", {"error": {"message": "no such model"}}, "no such model"),
        ("openai", completion("", "content_filter"), "content_filter"),
        ("openai", completion("<think>八点？", "length"), "length"),
        ("openai", completion(None), "no answer"),
        ("openai", frame("七点。"), "check the URL and `preset`"),
        ("openai", [delta("七")], "ended before"),
        ("openai", [delta("七"), {"error": {"message": "overloaded"}}, "[DONE]"], "overloaded"),
        ("dify", [said("七")], "ended before"),
        ("dify", [END], "no answer"),
        ("dify", [said("七"), {"event": "error", "status": 400, "message": "quota spent"}], "quota spent"),
        (
            "dify",
            [{"event": "workflow_finished", "data": {"status": "failed", "error": "bad node"}}, END],
            "bad node",
        ),
        ("ragflow", {"code": 102, "message": "Chat not found!"}, "Chat not found!"),
        ("ragflow", frame("**ERROR**: model offline"), "model offline"),
        (
            "ragflow",
            [frame("七"), {"code": 500, "message": "model offline", "data": {}}, LAST],
            "model offline",
        ),
        ("ragflow", [frame("七")], "ended before"),
        (
            "fastgpt",
            {"code": 514, "statusText": "unAuthApiKey", "message": "bad key", "data": None},
            "bad key",
        ),
        ("fastgpt", [("answer", delta("七")), ("error", {"message": "no balance"})], "no balance"),
    ],
)
def test_a_failure_behind_a_200_is_a_failure(ask, server, preset, reply, cause):
    if isinstance(reply, list):
        server.stream(*reply)
    else:
        server.send(reply)
    output = ask(server.url, preset=preset, request={"chat_id": "c1"})
    assert cause in output.target_error
    assert output.answer is None
