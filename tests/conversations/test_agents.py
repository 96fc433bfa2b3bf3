import json
from itertools import permutations

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ragcaliper import evaluate
from ragcaliper.metrics.dialogue.trajectory import in_order, matches, same_call
from ragcaliper.samples.tools import read_calls
from tests.conversations.talks import run, talk

TOOLS = "tool_selection,tool_correctness,tool_sequence,task_completion"
FIND, CANCEL = ("get_order", {"id": 7}, "open"), ("cancel_order", {"id": 7}, "cancelled")


def agent(*calls, expected=(FIND, CANCEL), answer="Done."):
    turns = [{"role": "user", "content": "Cancel order 7."}]
    for at, (name, arguments, result) in enumerate(calls):
        call = {
            "id": str(at),
            "type": "function",
            "function": {"name": name, "arguments": json.dumps(arguments)},
        }
        turns.append({"role": "assistant", "content": None, "tool_calls": [call]})
        turns.append({"role": "tool", "tool_call_id": str(at), "content": result})
    wanted = [{"name": name, "arguments": arguments} for name, arguments, _ in expected]
    return {"messages": [*turns, {"role": "assistant", "content": answer}], "expected_tool_calls": wanted}


def test_tools_arguments_and_order():
    result = run(
        [
            agent(FIND, ("searchHelp", {}, "-"), ("cancel_order", {"id": "7", "why": "asked"}, "ok")),
            agent(CANCEL, FIND),
            agent(FIND, ("cancel_order", {"id": 8}, "ok")),
            agent(FIND, CANCEL, ("refund", {}, "ok")),
            agent(),
            agent(expected=()),
        ],
        TOOLS,
    )
    expected = [
        (1, 1, 1, 1),
        (1, 1, 1 / 2, 1),
        (1, 1 / 3, 1 / 3, 0),
        (2 / 3, 2 / 3, 2 / 3, 0),
        (0,) * 4,
        (1,) * 4,
    ]
    assert result.values.rows() == [pytest.approx(row) for row in expected]
    assert [each.first_wrong_step for each in result.conversations] == [None, None, 2, 3, 1, None]
    harmless = run(
        [agent(FIND, CANCEL, ("refund", {}, "ok"))], TOOLS, conversations={"read_only": {"refund": True}}
    )
    assert harmless["task_completion"] == [1]


def test_repeats_loops_and_recovery():
    failed = ("cancel_order", {"id": 7}, '{"error": "timeout"}')
    result = run(
        [
            agent(FIND, CANCEL, FIND),
            agent(*[FIND, ("search", {}, "nothing")] * 3),
            agent(failed, CANCEL),
            agent(failed, failed, failed, answer="Sorry, I could not cancel it."),
            agent(failed, answer="It is cancelled."),
        ],
        "plan_efficiency,tool_recovery,plan_soundness",
    )
    assert result["plan_efficiency"] == pytest.approx([1, 1 / 3, 1, 2 / 3, 1])
    assert result["tool_recovery"] == [None, None, 1, 1, 0]
    assert result.conversations[1].cases[0].scores["plan_efficiency"].reason == "loops over get_order, search"
    assert result.summary.metrics["plan_soundness"].skipped == 5


def test_the_answer_is_grounded_in_results_given_as_blocks():
    def blocks(answer):
        use = {"type": "tool_use", "id": "a", "name": "get_order", "input": {"id": 7}}
        result = {"type": "tool_result", "tool_use_id": "a", "content": "Order 7 weighs 12 kg."}
        return talk("How heavy is order 7?", [use], [result], answer)

    result = run([blocks("Order 7 weighs 12 kg."), blocks("Order 7 weighs 95 kg.")], "faithfulness")
    assert result["faithfulness"] == [1, 0]


def test_a_target_s_calls_add_up_and_turns_are_counted_until_done():
    def bot(question):
        return {"answer": f"Did {question}.", "tool_calls": [{"name": question, "args": {"id": 7}}]}

    script = talk("get_order", {}, "cancel_order", {}, "get_help", {})
    scripts = [script | {"expected_tool_calls": ["cancel_order"]}, script | {"done_when": ["did get_help"]}]
    assert run(scripts, "turns_to_complete", target=bot)["turns_to_complete"] == [
        None,
        None,
        2,
        None,
        None,
        3,
    ]


def test_single_samples_get_the_tool_metrics_too():
    row = {"input": "q", "tools_called": [{"name": "a"}], "expected_tools": [{"name": "a"}, {"name": "b"}]}
    assert evaluate([row], progress=False)["tool_correctness"] == [0.5]


CALLS = st.lists(
    st.fixed_dictionaries(
        {"name": st.sampled_from("ab"), "args": st.sampled_from([None, {"x": 1}, {"x": 2}])}
    ),
    max_size=4,
)


@given(CALLS, CALLS)
@settings(max_examples=60, derandomize=True, deadline=None, database=None)
def test_matching_agrees_with_brute_force(made, expected):
    made, expected = read_calls(made), read_calls(expected)
    best = max(in_order(order, expected) for order in permutations(made))
    assert len(matches(made, expected, same_call)) == best


def test_the_page_marks_the_first_wrong_step(request):
    html = run([agent(FIND, ("cancel_order", {"id": "<i>8"}, "ok"), ("refund", {}, "ok"))], TOOLS).to_html()
    page = request.getfixturevalue("page")
    page.set_content(html)
    assert page.locator(".steps li.wrong").count() == 2
    marked = page.locator(".steps li", has_text="first wrong step").inner_text()
    assert all(text in marked for text in ("cancel_order", '"<i>8"', '{"id": 7}'))
