"""Whatever a model replies, a score is right or is a counted failure."""

import json
from collections import Counter

import pytest

from tests.llm.rows import ROWS, TRUE, invents, row, scores
from tests.mock_llm import Http, completion, fair_reply


def text(reply):
    return json.dumps(reply, ensure_ascii=False)


def approval(reply):
    return {"claims": [claim | {"verdict": "supported", "evidence": [1]} for claim in reply["claims"]]}


def each(reply, **changes):
    return {"claims": [claim | changes for claim in reply["claims"]]}


def last(reply, **changes):
    return {"claims": [*reply["claims"][:-1], reply["claims"][-1] | changes]}


def full_width(reply):
    quotes = iter("“”" * 100)
    return "".join(next(quotes) if c == '"' else {":": "：", ",": "，"}.get(c, c) for c in text(reply))


USABLE = {
    "fence": lambda reply: f"```json\n{text(reply)}\n```",
    "prose": lambda reply: f'Here is my "check" {{as asked}}:\n{text(reply)}\nHope that helps!',
    "think": lambda reply: f"<think>Let me see.</think>{text(reply)}",
    "think holding JSON": lambda reply: f"<think>maybe {text(approval(reply))}</think>{text(reply)}",
    "think with no opening tag": lambda reply: f"maybe {text(approval(reply))}</think>{text(reply)}",
    "reasoning apart": lambda reply: completion(reply, reasoning_content=text(approval(reply))),
    "a quoted tag": lambda reply: each(reply, reason="It says </think> and <think>."),
    "trailing commas": lambda reply: text(reply).replace("}]}", ",},],}"),
    "full-width punctuation": full_width,
    "a raw line break": lambda reply: text(reply).replace("It is", "It\nis"),
    "said twice": lambda reply: text(reply) * 2,
    "a claim repeated": lambda reply: {"claims": [reply["claims"][0], *reply["claims"]]},
    "out of order": lambda reply: {"claims": reply["claims"][::-1]},
    "loose types": lambda reply: last(reply, sentence="2", evidence=None, quote=None, verdict=" Unsupported"),
    "extra keys": lambda reply: each(reply, confidence=0.9) | {"summary": "One is wrong."},
    "content in parts": lambda reply: Http(
        200, {"choices": [{"message": {"content": [{"type": "text", "text": text(reply)}]}}]}
    ),
}
UNUSABLE = {
    "an apology": lambda reply: "Sorry, I cannot help.",
    "cut short": lambda reply: completion(text(reply)[:-60], "length"),
    "cut short, and said to be whole": lambda reply: text(reply)[:-2],
    "whole, and said to be cut short": lambda reply: completion(approval(reply), "length"),
    "filtered": lambda reply: completion(approval(reply), "content_filter"),
    "last verdict missing": lambda reply: {"claims": reply["claims"][:-1]},
    "no verdicts": lambda reply: {"claims": []},
    "no claims": lambda reply: each(reply, verdict="none"),
    "three verdicts for two": lambda reply: {
        "claims": [*reply["claims"], reply["claims"][1] | {"sentence": 9}]
    },
    "one id twice": lambda reply: last(reply, sentence=1),
    "two verdicts for one claim": lambda reply: {"claims": reply["claims"] + approval(reply)["claims"]},
    "an unknown label": lambda reply: last(reply, verdict="是"),
    "an unknown passage": lambda reply: last(reply, verdict="supported", evidence=[9]),
    "support from nowhere": lambda reply: last(reply, verdict="supported"),
    "two different replies": lambda reply: text(reply) + text(approval(reply)),
    "never stops thinking": lambda reply: f"<think>maybe {text(approval(reply))}",
    "only reasoning": lambda reply: completion(None, reasoning_content=text(approval(reply))),
    "no choices": lambda reply: Http(200, {"choices": []}),
    "half a character": lambda reply: json.dumps(last(reply, reason="\ud83d")),
    "deep nesting": lambda reply: '{"claims":' * 5000,
}


def spoiling(spoil):
    return lambda call: spoil(fair_reply(call)) if invents(call) else None


@pytest.mark.parametrize("name", USABLE)
def test_wrapping_is_forgiven(serve, judge, name):
    server = serve(spoiling(USABLE[name]))
    assert judge(server, ROWS)["faithfulness"] == TRUE
    assert len(server.chats) == 5


@pytest.mark.parametrize("name", UNUSABLE)
def test_a_lasting_bad_reply_is_a_counted_failure_that_is_not_cached(serve, judge, name):
    server = serve(spoiling(UNUSABLE[name]))
    result = judge(server, ROWS)
    assert [score.status for score in scores(result)] == ["scored", "failed", "failed", "failed", "scored"]
    assert (result.failed, len(server.chats), result.info.usage["calls"]) == (3, 11, 11)

    server.respond = lambda call: None
    assert judge(server, ROWS)["faithfulness"] == TRUE
    assert len(server.chats) == 14


def test_a_failure_keeps_the_raw_reply(serve, judge):
    (score,) = scores(judge(serve(lambda call: "Sorry, I cannot help."), ROWS[:1]))
    assert "Sorry, I cannot help." in score.reason


def test_asking_again_names_the_fault_and_adds_the_schema(serve, judge):
    asked = Counter()

    def short_at_first(call):
        asked[call.data["question"]] += 1
        return (
            UNUSABLE["last verdict missing"](fair_reply(call)) if asked[call.data["question"]] == 1 else None
        )

    server = serve(short_at_first)
    assert judge(server, ROWS[1:2])["faithfulness"] == [0.5]
    first, second = server.chats
    assert "no entry for sentence [2]" in second.prompt
    assert first.body["response_format"] == {"type": "json_object"}
    entry = second.body["response_format"]["json_schema"]["schema"]["properties"]["claims"]["items"]
    assert entry["required"] == ["sentence", "claim", "quote", "reason", "evidence", "verdict"]
    assert entry["additionalProperties"] is False


def test_the_cap_grows_until_a_thinking_model_finishes(serve, judge):
    server = serve(lambda call: completion("<think>Hm", "length") if call.body["max_tokens"] < 300 else None)
    assert judge(server, ROWS[1:2], max_tokens=100)["faithfulness"] == [0.5]
    assert [call.body["max_tokens"] for call in server.chats] == [100, 200, 400]


def test_a_refusal_and_a_judge_that_finds_nothing_differ(serve, judge):
    server = serve(lambda call: each(fair_reply(call), verdict="none"))
    rows = [
        row(0) | {"answer": answer} for answer in ("I can't find that.", "The depot opens at 7.", "Hello!")
    ]
    assert [score.status for score in scores(judge(server, rows))] == ["skipped", "failed", "skipped"]


@pytest.mark.parametrize(
    ("metric", "reply"),
    [
        ("answer_relevancy", lambda call: {"questions": ["When?", " ", ""], "evasive": False}),
        ("answer_relevancy", lambda call: {"questions": ["When?", "Where?", "Why?"]}),
        ("answer_correctness", lambda call: {"claims": fair_reply(call)["claims"][:-1]}),
        ("answer_correctness", lambda call: {"claims": fair_reply(call)["claims"][:2]}),
        ("answer_correctness", lambda call: {"claims": fair_reply(call)["claims"][2:]}),
        ("answer_correctness", lambda call: each(fair_reply(call), verdict="none")),
    ],
)
def test_the_other_operations_check_their_replies_too(serve, judge, metric, reply):
    assert judge(serve(reply), ROWS[:1], metric).failed == 1
