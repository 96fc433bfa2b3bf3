import asyncio
import functools
import subprocess
import sys
import threading
from dataclasses import dataclass

import pytest
from pydantic import BaseModel

from ragcaliper.errors import InputError
from ragcaliper.samples.sample import Sample
from ragcaliper.settings.target import TargetSettings
from ragcaliper.targets import open_target

HISTORY = [{"role": "user", "content": "Hi"}, {"role": "assistant", "content": "Hello"}]


async def async_answer(question):
    await asyncio.sleep(0)
    return "At 7."


class Callable:
    async def __call__(self, question):
        return "At 7."


def stream(question):
    yield "At "
    yield "7."


async def async_stream(question):
    yield "At "
    yield {"answer": "7."}


@dataclass
class Record:
    answer: str


class Model(BaseModel):
    response: str


@pytest.mark.parametrize(
    "function",
    [
        lambda question: "At 7.",
        lambda *, query: "At 7.",
        lambda question: async_answer(question),
        lambda question: Record("At 7."),
        lambda question: Model(response="At 7."),
        lambda question: {"回答": "At 7."},
        lambda question: {"答案": "At 7."},
        functools.partial(lambda hour, question: f"At {hour}.", 7),
        async_answer,
        Callable(),
        stream,
        async_stream,
    ],
)
def test_every_shape_of_function_gives_its_answer(ask, function):
    output = ask(function)
    assert (output.answer, output.contexts, output.target_error) == ("At 7.", None, None)
    assert output.latency > 0


def test_only_output_fields_are_taken(ask):
    reply = {
        "question": "echoed",
        "query": "rewritten",
        "answer": "At 7.",
        "context": [{"id": 7, "text": "Opens at 7.", "score": 0.5}],
        "retrieved_ids": [7, 8],
        "reference": "At 7.",
        "answerable": False,
        "latency": 99.0,
        "trace": object(),
    }
    output = ask(lambda question: reply)
    assert output.latency < 99
    assert output == Sample(
        answer="At 7.",
        contexts=["Opens at 7."],
        context_ids=["7"],
        retrieved_ids=["7", "8"],
        latency=output.latency,
    )


def test_empty_is_kept_apart_from_unknown(ask):
    output = ask(lambda question: {"answer": "", "contexts": []})
    assert (output.answer, output.contexts, output.target_error) == ("", [], None)


def test_a_retriever_needs_no_answer(ask):
    output = ask(lambda question: {"retrieved_ids": ["a"]})
    assert (output.answer, output.retrieved_ids, output.target_error) == (None, ["a"], None)


def test_the_application_is_shown_nothing_gold(ask):
    seen = []
    sample = Sample(
        id="q1",
        question="Q",
        reference=["A"],
        evidence=["E"],
        history=HISTORY,
        session="s",
        user="u",
        tags={"t": 1},
    )
    ask(lambda *args, **kwargs: seen.append((args, kwargs)), sample)
    assert seen == [(("Q",), {"history": HISTORY, "session": "s", "user": "u"})]


def test_absent_extras_leave_defaults_alone(ask):
    output = ask(lambda question, history, user="guest", top_k=3: f"{history} {user} {top_k}")
    assert output.answer == "[] guest 3"


def test_each_attempt_gets_its_own_history(ask):
    lengths = []

    def flaky(question, history):
        lengths.append(len(history))
        history.append({"role": "user", "content": question})
        if len(lengths) == 1:
            raise ConnectionError
        return "At 7."

    output = ask(flaky, Sample(question="Q", history=HISTORY), retries=1)
    assert (output.answer, lengths, len(HISTORY)) == ("At 7.", [2, 2], 2)


@pytest.mark.parametrize("is_async", [False, True])
@pytest.mark.parametrize(
    "error", [KeyError("index"), SystemExit(1), StopIteration(), TimeoutError(), asyncio.CancelledError()]
)
def test_any_exception_is_a_failed_sample(ask, error, is_async):
    def crash(question):
        raise error

    async def async_crash(question):
        raise error

    output = ask(async_crash if is_async else crash)
    assert type(error).__name__ in output.target_error
    assert output == Sample(target_error=output.target_error)


@pytest.mark.parametrize(
    ("reply", "cause"),
    [
        (None, "returned None"),
        (("At 7.", ["passage"]), "returned tuple"),
        ({}, "no answer"),
        ({"answer": None, "contexts": ["passage"]}, "no answer"),
        ({"answer": float("nan"), "contexts": ["passage"]}, "no answer"),
        ({"blurb": "At 7."}, "blurb"),
        ({"answer": "", "error": "index offline"}, "index offline"),
        ({"answer": "At 7.", "confidence": "certain-ish"}, "confidence"),
        (iter([]), "no answer"),
    ],
)
def test_an_unusable_reply_fails_with_its_cause(ask, reply, cause):
    output = ask(lambda question: reply)
    assert cause in output.target_error
    assert output.answer is None


def test_errors_repeat_no_credentials(ask, monkeypatch):
    monkeypatch.setenv("SOME_API_KEY", "sk-made-up-value")

    def crash(question):
        raise OSError("sk-made-up-value refused by postgres://ann:hunter2@db/docs?password=swordfish")

    assert ask(crash).target_error == "OSError: *** refused by postgres://db/docs"


def test_hung_calls_do_not_starve_the_rest(ask_all):
    release = threading.Event()
    outputs = ask_all(
        lambda question: release.wait() if question == "hang" else "At 7.",
        ["hang"] * 40 + ["fine"],
        concurrency=20,
        timeout=0.5,
    )
    release.set()
    assert all("Timed out after 0.5 s" in output.target_error for output in outputs[:40])
    assert outputs[-1].answer == "At 7."


def test_a_hung_call_does_not_keep_the_process_alive():
    script = """
import asyncio, threading
from ragcaliper.samples.sample import Sample
from ragcaliper.settings.target import TargetSettings
from ragcaliper.targets import open_target
target = open_target(lambda question: threading.Event().wait(), TargetSettings(timeout=0.05, retries=0))
print(asyncio.run(target.ask(Sample(question="Q"))).target_error)
"""
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, timeout=120)
    assert (done.returncode, done.stdout[:9], done.stderr) == (0, "Timed out", "")


def test_concurrency_is_reached_and_never_passed(ask_all):
    gate, threads = threading.Barrier(3, timeout=30), set()

    def meet(question):
        threads.add(threading.get_ident())
        gate.wait()
        return "At 7."

    assert [output.answer for output in ask_all(meet, ["Q"] * 9, concurrency=3)] == ["At 7."] * 9
    assert len(threads) == 3


def test_cancelling_is_not_mistaken_for_a_failure():
    async def main():
        target = open_target(lambda question: asyncio.Event().wait(), TargetSettings())
        task = asyncio.create_task(target.ask(Sample(question="Q")))
        await asyncio.sleep(0.05)
        task.cancel()
        await asyncio.wait([task])
        await target.close()
        return task.cancelled()

    assert asyncio.run(main())


def test_a_dead_application_is_soon_spared_retries(ask_all):
    calls = []

    async def dead(question):
        calls.append(question)
        raise ConnectionError

    outputs = ask_all(dead, ["Q"] * 200, concurrency=10, retries=1)
    assert all(output.target_error for output in outputs)
    assert 210 <= len(calls) < 220


def test_other_answers_are_fresh_draws_in_their_own_sessions(ask):
    output = ask(lambda question, session: session, Sample(question="Q", session="s"), other_answers=3)
    assert (output.answer, output.other_answers) == ("s", ["s-1", "s-2", "s-3"])


def test_a_module_may_run_a_loop_and_open_sqlite_as_it_loads(ask_all, tmp_path, monkeypatch):
    (tmp_path / "desk_with_state.py").write_text(
        "import asyncio, sqlite3\n"
        "asyncio.run(asyncio.sleep(0))\n"
        "db = sqlite3.connect(':memory:')\n"
        "def answer(question): return db.execute('select ?', [question]).fetchone()[0]\n"
    )
    monkeypatch.chdir(tmp_path)
    outputs = ask_all(None, ["a", "b"], app="desk_with_state:answer", concurrency=1)
    assert [output.answer for output in outputs] == ["a", "b"]


def test_a_file_finds_its_neighbours_and_displaces_no_module(ask, tmp_path):
    (tmp_path / "desk_hours.py").write_text("HOUR = 7")
    (tmp_path / "json.py").write_text(
        "from desk_hours import HOUR\nclass app:\n ask = lambda q: f'At {HOUR}.'"
    )
    assert ask(f"{tmp_path / 'json.py'}:app.ask").answer == "At 7."
    assert hasattr(sys.modules["json"], "loads")


@pytest.mark.parametrize(
    ("spec", "cause"),
    [
        (None, "No application"),
        ("desk", "is not MODULE:FUNCTION"),
        ("localhost:8000/ask", "URL starting with http"),
        ("no_such_desk:answer", "No module named 'no_such_desk'"),
        ("absent.py:answer", "absent.py"),
        ("broken.py:answer", r"ZeroDivisionError.*broken.py:2"),
        ("html:answer", "It has: .*escape"),
        ("math:pi", "must be a function"),
        (lambda: "", "takes the question"),
        (lambda question, index: "", "takes the question"),
    ],
)
def test_a_bad_spec_is_refused_before_any_question(spec, cause, tmp_path, monkeypatch):
    (tmp_path / "broken.py").write_text("\n1 / 0")
    monkeypatch.chdir(tmp_path)
    with pytest.raises(InputError, match=cause):
        open_target(spec, TargetSettings())


def test_the_description_names_code_not_its_arguments():
    target = open_target(functools.partial(lambda key, question: "", "sk-made-up"), TargetSettings())
    assert target.description.endswith("<lambda>")
    assert "sk-" not in target.description
