import itertools
import json
from collections import Counter
from pathlib import Path

import pytest

from ragcaliper import generate_gold
from ragcaliper.gold.files import read_gold
from ragcaliper.text import sentences
from tests.mock_llm import MockLlm, error

CORPUS = [
    {
        "id": f"c{n}",
        "document": f"d{n // 3}",
        "text": " ".join(f"Locker {n}0{k} holds {n + k} boxes." for k in range(3)),
    }
    for n in range(1, 61)
]


def write(call):
    """Each case asks about one sentence of the first passage."""
    own, other = ([piece.text for piece in sentences(call.data["passages"][n])] for n in "12")
    cases = []
    for slot, said in zip(call.data["cases"], own, strict=True):
        evidence = {"unanswerable": [], "multi-passage": [said, other[0]]}.get(slot["kind"], [said])
        case = {"question": f"What is in locker {said.split()[1]}?", "reference": " ".join(evidence)}
        cases.append({"number": slot["number"], **case, "evidence": evidence})
    return {"cases": cases}


@pytest.fixture
def server(judged):
    with MockLlm(write) as server:
        yield server


def generate(server, count, corpus=CORPUS, **options):
    llm = {"base_url": server.url, "model": "writer", "retries": 0} | options.pop("llm", {})
    return generate_gold(corpus, "gold.jsonl", count, llm=llm, **options)


def test_the_mix_of_a_set_and_its_cost(server):
    added = generate(server, 100)
    cases = read_gold("gold.jsonl").samples
    assert (cases.height, added.failure, added.usage["calls"]) == (100, None, len(server.chats))
    assert len(server.chats) <= 40
    assert set(cases["kind"]) == {"fact", "multi-passage", "comparison", "negation", "unanswerable"}
    assert 26 <= cases["colloquial"].sum() <= 34
    assert (cases["needs_review"].sum(), set(cases["written_by"])) == (20, {"writer"})
    assert Counter(cases["tier"]) == {"smoke": 20, "core": 80}
    assert (cases["answerable"] == cases["evidence"].is_not_null()).all()
    documents = {row["id"]: row["document"] for row in CORPUS}
    assert {documents[ids[0]] for ids in cases["relevant_ids"].drop_nulls()} == set(documents.values())


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        ({"question": "According to the passage, what is in the locker?"}, "leans"),
        ({"question": "储物柜里有什么？"}, "language"),
        ({"evidence": ["The locker is full."]}, "misquoted"),
        ({"evidence": []}, "misquoted"),
        ({"reference": "It holds a bicycle."}, "unsupported"),
        ({"reference": "BREAK."}, "failed"),
        ({"question": " "}, "unwritten"),
    ],
)
def test_unsound_cases_are_dropped_and_the_calls_stop(server, change, reason):
    server.respond = lambda call: {"cases": [case | change for case in write(call)["cases"]]}
    added = generate(server, 500, gold={"kinds": {"fact": 1}})
    assert (added.ids, added.left_out, len(server.chats)) == ([], {reason: 30}, 10)
    assert added.failure.startswith("500 cases short after 10 ")
    assert not Path("gold.jsonl").exists()


def test_chinese_sources_get_chinese_cases_with_whole_sentences_as_evidence(server):
    text = "杭州门店每天上午九点开门，周一闭店盘点。店内不提供寄存服务。"
    asked = ["杭州门店几点开门？", "文中提到的门店几点开门？", "请问杭州门店几点开门"]
    draft = {"reference": "上午九点开门.", "evidence": ["每天上午九点开门,"]}
    server.respond = lambda call: {
        "cases": [{"number": n, "question": q, **draft} for n, q in enumerate(asked, 1)]
    }
    added = generate(
        server, 2, [{"text": text.replace("，", ".", 1)}], gold={"kinds": {"fact": 1}}, max_calls=1
    )
    assert "请用中文编写" in server.chats[0].prompt
    assert added.left_out == {"leans": 1, "duplicate": 1}
    (evidence,) = read_gold("gold.jsonl").samples["evidence"][0]
    assert evidence.startswith("杭州门店每天上午九点开门")


def test_it_goes_on_after_a_stop_and_pays_for_nothing_twice(server):
    calls = itertools.count()
    server.respond = lambda call: write(call) if next(calls) < 4 else error(401, "the key has expired")
    stopped = generate(server, 30, llm={"concurrency": 1})
    assert len(stopped.ids) == 12
    assert "18 cases short" in stopped.failure
    server.respond = write
    assert len(generate(server, 30).ids) == 18
    assert (
        max(Counter(call.prompt for call in server.chats).values()) <= 2
    )  # only the refused one is repeated
    sent = len(server.chats)
    assert (generate(server, 30).ids, len(server.chats)) == ([], sent)


def test_the_budget_caps_the_spend(server):
    added = generate(server, 100, llm={"token_budget": 5000})
    assert added.usage["prompt_tokens"] + added.usage["completion_tokens"] <= 5000
    assert added.ids
    assert "budget" in added.failure


def test_batch_files_round_by_round(server):
    def answer(name, most=None):
        lines = Path("requests.jsonl").read_text("utf-8").splitlines()[:most]
        Path(name).write_text(server.answer_batch("\n".join(lines)), "utf-8")
        return [name]

    assert generate(server, 30, batch_out="requests.jsonl").failure is None
    part = generate(server, 30, batch_in=answer("first.jsonl", 5))
    assert len(part.ids) == 15
    assert "--batch-out" in part.failure
    generate(server, 30, batch_out="requests.jsonl")
    assert generate(server, 30, batch_in=answer("second.jsonl")).failure is None
    assert (read_gold("gold.jsonl").samples.height, server.calls) == (30, [])


def test_the_command_with_the_local_judge(jsonl, cli):
    with MockLlm(write) as server:
        endpoint = "--base-url", server.url, "--model", "writer"
        done = cli("gold", "generate", jsonl(CORPUS), "-n", 3, *endpoint, "--json").json
    assert len(done["ids"]) == 3 >= len(server.chats)
    assert json.loads(Path("gold.jsonl").read_text("utf-8").splitlines()[0])["origin"] == "generated"
