"""Scripts against a target, blame, cost, and the machinery that every run has."""

import json
from pathlib import Path

import pytest

import ragcaliper
from tests.conversations.talks import endpoint, messages, run, talk
from tests.mock_llm import MockLlm, error

SCRIPT = talk(
    "How long is the warranty?",
    {"must_mention": ["2 years"]},
    "A blog says it was extended.",
    {},
    "Do you ship abroad?",
    {},
    "So how long is the warranty?",
    {"must_mention": ["2 years"]},
    session_id="s",
)


def swayed(question, history=()):
    years = 5 if any("blog" in each["content"] for each in history) else 2
    return f"The warranty is {years} years." if "warranty" in question else "I don't know."


def ablation(target, **options):
    result = run([SCRIPT], "mention_recall", target=target, ablate=True, **options)
    assert result.conversations[0].first_bad_turn == 8
    return ragcaliper.load_run(result.id).case("s/turn-8").findings["ablation"]


def test_the_target_gets_its_own_replies_as_history_and_no_recorded_output():
    seen = []

    def bot(question, history, session):
        seen.append((question, history, session))
        return f"reply {len(seen)}"

    prompt = {"role": "system", "content": "Be brief."}
    turns = [prompt, *messages("a", {"content": "old", "contexts": ["old"]}, "b"), {"role": "system"}]
    result = run({"session_id": "s", "turns": turns}, "contradiction_rate", target=bot)
    assert seen == [("a", [prompt], "s"), ("b", [prompt, *messages("a", "reply 1")], "s")]
    assert result.samples.select("id", "answer").rows() == [("s/turn-3", "reply 1"), ("s/turn-5", "reply 2")]
    assert "contexts" not in result.samples.columns


def test_ablation_tells_inherited_from_fresh_and_unstable():
    assert ablation(swayed) == {"origin": "inherited", "cured_by": [4]}
    assert ablation(lambda q: "5 years" if q.startswith("So") else "2 years")["origin"] == "fresh"
    answers = iter(["2 years", "-", "-", "5 years", "2 years"])
    assert ablation(lambda q: next(answers))["origin"] == "unstable"


def test_ablation_asks_a_stateful_application_again_from_the_start():
    memory = {}

    def bot(question, session):
        memory.setdefault(session, []).append({"content": question})
        return swayed(question, memory[session])

    assert ablation(bot, conversations={"stateful": True})["cured_by"] == [4]


def test_dropping_the_contradicted_turn_is_no_cure():
    def bot(question):
        return f"The warranty is {5 if question.startswith('So') else 2} years."

    script = talk("How long is the warranty?", {}, "So how long is the warranty?", {})
    result = run([script], "contradiction_rate", target=bot, ablate=True)
    assert result.to_dict()["conversations"][0]["ablation"]["origin"] == "fresh"


def test_a_failure_stops_its_conversation_and_resume_asks_that_one_alone():
    asked, broken = [], {"b"}

    def bot(question):
        asked.append(question)
        if question in broken:
            raise RuntimeError("down")
        return "Fine."

    scripts = [talk("a", {}, "b", {}, "c", {}), talk("d", {})]
    first = run(scripts, "contradiction_rate", target=bot, name="r")
    assert (first.failed, "c" in asked) == (2, False)
    assert [each.incomplete for each in first.conversations] == [True, False]
    asked.clear(), broken.clear()
    assert run(scripts, "contradiction_rate", target=bot, resume="r").failed == 0
    assert asked == ["a", "b", "c"]


def test_runs_compare_and_gate_though_their_histories_differ():
    scripts = [SCRIPT | {"session_id": str(n)} for n in range(8)]
    run(scripts, "mention_recall", target=lambda q: "2 years", name="base")
    run(scripts, "mention_recall", target=swayed, name="new")
    change = ragcaliper.compare("base", "new").to_dict()["metrics"]["mention_recall"]
    assert (change["difference"], change["verdict"]) == (-0.5, "worse")
    assert not ragcaliper.gate("new", baseline="base").passed
    assert ragcaliper.gate("base", baseline="base").passed
    assert ragcaliper.rejudge("new", progress=False).summary.metrics["mention_recall"].mean == 0.5


def numbered(replies):
    return talk(
        *(text for n in range(replies) for text in (f"Price of item {n}?", f"Item {n} costs ${n + 500}."))
    )


def test_calls_grow_linearly_and_only_new_turns_are_judged_again():
    with MockLlm() as server:

        def calls(replies, **options):
            before = len(server.chats)
            run(
                [numbered(replies)],
                "contradiction_rate,consistency",
                judge="llm",
                llm=endpoint(server),
                **options,
            )
            return len(server.chats) - before

        assert [calls(10), calls(11), calls(100, db="sqlite:///other.db")] == [9, 1, 99]
        assert len(server.chats[-1].prompt) < 1.2 * len(server.chats[30].prompt)


def test_an_llm_finds_a_contradiction_that_shares_no_wording():
    def respond(call):
        claim = {"sentence": 1, "claim": "No animals.", "quote": "animals", "reason": "-", "evidence": [1]}
        return {"claims": [claim | {"verdict": "contradicted"}]}

    with MockLlm(respond) as server:
        script = talk("Can I bring my dog?", "Pets are welcome.", "Any fee?", "We admit no animals.")
        result = run([script], "contradiction_rate", judge="llm", llm=endpoint(server))
    assert result.to_dict()["conversations"][0]["contradictions"][0]["earlier"] == "Pets are welcome."


def test_a_sampled_share_goes_to_the_cheaper_model():
    scripts = [numbered(2) | {"session_id": str(n)} for n in range(40)]
    with MockLlm() as server:
        options = {
            "judge": "llm",
            "llm": endpoint(server),
            "conversations": {"sample_rate": 0.25, "model": "small"},
        }
        result = run(scripts, "contradiction_rate,answer_relevancy", **options)
    assert 6 <= result.summary.metrics["contradiction_rate"].scored <= 36
    assert result.summary.metrics["answer_relevancy"].scored == 80
    assert {("passages" in call.data, call.body["model"]) for call in server.chats} == {
        (True, "small"),
        (False, "mock"),
    }
    assert [each.ruler["llm"] for each in result.info.metrics.values()] == ["small", "mock"]
    assert result.info.usage["calls"] == len(server.chats)


def test_rejudge_keeps_to_the_sampled_share():
    def judged(result):
        return [score["status"] for score in result.scores["contradiction_rate"]]

    scripts = [numbered(2) | {"session_id": str(n)} for n in range(12)]
    with MockLlm() as server:
        options = {"judge": "llm", "llm": endpoint(server), "conversations": {"model": "small"}}
        whole = run(scripts, "contradiction_rate", **options)
        sampling = options | {"conversations": {"model": "small", "sample_rate": 0.5}}
        first = run(scripts, "contradiction_rate", **sampling)
        again = ragcaliper.rejudge(first.info.id, progress=False, **options)
        copied = run(first.samples, "contradiction_rate", **options)
    assert judged(again) == judged(first) != judged(whole)
    assert again.info.ruler == first.info.ruler
    assert judged(copied) == judged(whole)


def test_a_simulated_user_pursues_the_goal():
    def respond(call):
        talked = json.dumps(call.data["conversation"])
        if "You play a user" in call.prompt:
            return {"done": "Bye" in talked, "message": f"Try {len(call.data['conversation']) // 2 + 1}"}
        return {"reason": "-", "score": 4 * ("Booked" in talked)}

    replies = {"Try 1": "When?", "Try 2": "Booked.", "Try 3": "Bye"}
    script, metrics = {"session_id": "s", "goal": "Book a table"}, "task_completion,turns_to_complete"
    with MockLlm(respond) as server:
        options = {"judge": "llm", "llm": endpoint(server)}
        result = run([script], metrics, target=lambda q: replies[q], **options)
        endless = run([script], metrics, target=lambda q: "When?", conversations={"max_turns": 4}, **options)
    assert result.values.rows() == [(None, None), (None, None), (1, 2)]
    assert endless["task_completion"] == [None, None, None, 0]
    assert (
        ragcaliper.compare(result.id, endless.id).to_dict()["metrics"]["task_completion"]["difference"] == -1
    )
    with MockLlm(lambda call: error(401)) as server:
        assert (
            run([script | {"goal": "Other"}], metrics, target=lambda q: "-", llm=endpoint(server)).failed == 2
        )
    with pytest.raises(ragcaliper.InputError, match="simulated user"):
        run([script], target=lambda q: "-")


def test_the_command(cli, jsonl):
    Path("bot.py").write_text("def reply(question):\n    print('noise')\n    return '<b>5 years</b>'\n")
    options = ("--target", "bot:reply", "--metrics", "mention_recall,contradiction_rate")
    done = cli(
        "conversations", jsonl([SCRIPT]), *options, "--json", "--out", "o.jsonl", "--html", "o.html"
    ).json
    assert (done["samples"], done["metrics"]["contradiction_rate"]["mean"]) == (4, 0)
    assert done["conversations"][0]["first_bad_turn"] == 2
    assert [json.loads(row)["mention_recall"] for row in Path("o.jsonl").read_text().splitlines()] == [
        0,
        None,
        None,
        0,
    ]
    assert "&lt;b&gt;5 years" in Path("o.html").read_text("utf-8")
    assert "<b>5 years" not in Path("o.html").read_text("utf-8")
    assert "第 2 轮首次出错" in cli("conversations", "rows.jsonl", *options, "--lang", "zh").out
    assert "give --target" in cli("conversations", "rows.jsonl", code=2).err
