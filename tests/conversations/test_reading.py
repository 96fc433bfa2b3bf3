import json
from pathlib import Path

import pytest

from ragcaliper import InputError
from ragcaliper.blocking import wait_for
from ragcaliper.settings import load_settings
from tests.conversations.talks import messages, run, talk

TALK = ("Hi, 你好", "Hello.", "Bye", "再见。")


def turns(data, **options):
    return run(data, "mention_recall,topic_coherence", **options).samples.select("question", "answer").rows()


@pytest.mark.parametrize(
    "document",
    [
        talk(*TALK, session_id="s"),
        [talk(*TALK)],
        {"messages": messages(*TALK)},
        {"scripts": [talk(*TALK)]},
        messages(*TALK),
        [{"turns": json.dumps(messages(*TALK))}],
        [
            {
                "Session ID": 7,
                "messages": [
                    m | {"content": [{"type": "text", "text": m["content"]}]} for m in messages(*TALK)
                ],
            }
        ],
        [
            {
                "conversations": [
                    {"from": ("human", "gpt")[at % 2], "value": text} for at, text in enumerate(TALK)
                ]
            }
        ],
        [{"session_id": "s", "turn": n, "question": TALK[n], "answer": TALK[n + 1]} for n in (2, 0)],
    ],
)
def test_every_shape_gives_the_same_turns(document):
    Path("talks.json").write_text(json.dumps(document))
    assert turns("talks.json") == [TALK[:2], TALK[2:]]


def test_a_spreadsheet_with_a_row_for_each_message():
    Path("talks.csv").write_text("会话ID;角色;内容\na;用户;一\n;助手;二\nb;用户;三\n;助手;四\n", "gb18030")
    assert turns("talks.csv") == [("一", "二"), ("三", "四")]


def test_conversations_without_ids_keep_theirs_from_run_to_run():
    scripts = [talk(*TALK), talk("Other?", "Yes."), talk(*TALK), talk(*TALK)]
    first, other, *again = (each.session for each in run(scripts, "contradiction_rate").conversations)
    assert again == [f"{first}-2", f"{first}-3"]
    assert run(scripts[1:2], "contradiction_rate").conversations[0].session == other


def test_the_user_of_a_row_for_each_message_reaches_the_target():
    rows = [message | {"session_id": "s", "User ID": "ann"} for message in messages("a", {}, "b", {})]
    result = run(rows, "plan_efficiency", target=lambda question, user: user)
    assert result.samples["answer"].to_list() == ["ann", "ann"]


def test_expected_figures_may_be_written_as_numbers():
    script = talk("How much?", "It is 60 for a year, and 30 for less.", done_when=[30, 60])
    assert run([script], "task_completion")["task_completion"] == [1]


def test_the_users_own_numbering_and_tags_hide_nothing():
    row = {"session_id": "s", "question": "a", "answer": "b", "sampled": False}
    row |= {"tool_calls": [{"name": "book", "turn": 1}], "expected_tool_calls": ["book"]}
    assert run([row], "tool_correctness,contradiction_rate").values.rows() == [(1, 0)]


def test_an_export_keeps_each_tool_call_once():
    booked = {"content": "Done.", "tool_calls": [{"name": "book"}]}
    first = run([talk("a", booked, "b", booked)], "plan_efficiency")
    first.export("rows.jsonl")
    assert run("rows.jsonl", "plan_efficiency").samples["tool_calls"].list.len().to_list() == [1, 2]


def test_an_export_reads_back():
    first = run([talk(*TALK, session_id="s", topic="greetings")], "topic_coherence")
    first.export("rows.jsonl")
    assert run("rows.jsonl", "topic_coherence").samples.drop("source.topic_coherence").equals(first.samples)


def test_deepeval_s_goldens(public_data):
    result = run(public_data / "userfiles" / "deepeval_convo_goldens.json", "task_completion")
    sample = result.case("Name 1/turn-2").sample
    assert (sample.contexts, sample.goal) == (
        ["Weather API response"],
        "User receives accurate weather forecast",
    )
    assert "--judge llm" in result.case("Name 1/turn-2").scores["task_completion"].reason


def test_traces_are_grouped_by_session():
    from ragcaliper.judges.panel import Panel
    from ragcaliper.monitor.service import replay
    from tests.scripted import LetterEmbedder, ScriptedJudge

    rows = [
        {"session": s, "question": f"q{n}", "answer": "Fine."} for n, s in enumerate(["a", "b", None, "a"])
    ]
    rows[3]["tool_calls"] = [{"name": "search"}]
    wait_for(
        replay(rows, load_settings(), lambda _, cache: Panel(ScriptedJudge(cache, []), LetterEmbedder(cache)))
    )
    result = run(None, "plan_efficiency", traces=1)
    assert result.samples.select("id", "question").rows() == [
        ("a/turn-2", "q0"),
        ("a/turn-4", "q3"),
        ("b/turn-2", "q1"),
    ]
    assert result["plan_efficiency"] == [None, 1, None]


@pytest.mark.parametrize(
    ("script", "problem"),
    [
        (talk("a", {"must_not_contradict": "turn-2"}), "turn 2: must_not_contradict names 'turn-2'"),
        (talk("a", {}, "b", {"must_not_contradict": ["turn-9"]}), "turn 4: must_not_contradict"),
        (talk("a", {"must_mentions": ["x"]}), "Is it must_mention"),
        (talk("a", {}, " "), "turn 3: a turn of the user's needs content"),
        ({"turns": [{"role": "system"}, *messages("a")]}, "turn 1: a reply comes before any question"),
        ({"turns": [{"role": "robot", "content": "a"}]}, "the role is 'robot'"),
        ({"turns": [*messages("a"), {"role": "tool", "content": "1"}]}, "follows no call"),
        ({"turns": "hello"}, "must be a list"),
        ({"turns": []}, "no turn"),
        (talk("a", {}, session_id="good"), "session_id of an earlier row"),
        (talk("a", {}, expected_tool_calls=[{"arguments": {}}]), "needs a name"),
        (talk(*["a", {}] * 501), "the limit"),
    ],
)
def test_a_broken_script_is_refused_before_any_call(jsonl, script, problem):
    asked = []
    with pytest.raises(InputError, match=f"line 2: .*{problem}"):
        run(jsonl([talk("fine", {}, session_id="good"), script]), target=lambda q: asked.append(q))
    assert not asked
