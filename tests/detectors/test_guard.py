import asyncio
import json
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from ragcaliper import Guard, InputError, Sample
from ragcaliper.judges.local.workers import on_worker
from tests.mock_llm import MockLlm, error

OPENS, COSTS, FERRY = "The depot opens at 7.", "A locker costs 9 euros.", "The ferry is green."
GOOD = {"answer": OPENS, "contexts": [OPENS, COSTS]}


def guard_at(server, llm=(), **options):
    return Guard(
        judge="llm", llm={"base_url": server.url, "model": "m", "retries": 0, **dict(llm)}, **options
    )


@pytest.fixture
def server():
    with MockLlm() as server:
        yield server


@pytest.mark.parametrize(
    ("change", "verdict", "action"),
    [
        ({}, "faithful", "pass"),
        ({"answer": "I can't find that."}, "faithful", "pass"),
        ({"answer": f"{OPENS} {FERRY}"}, "partial", "downgrade"),
        ({"citations": ["7"]}, "partial", "downgrade"),
        ({"answer": FERRY}, "hallucinated", "refuse"),
        ({"contexts": []}, "hallucinated", "refuse"),
    ],
)
def test_verdicts_and_actions(server, change, verdict, action):
    check = guard_at(server).check(GOOD | change)
    assert (check.verdict, check.action) == (verdict, action)
    assert (check.confidence > 0.5) == (verdict == "faithful")


def test_it_points_at_the_fault_and_stores_nothing(server, workspace):
    answer = f"{OPENS} {FERRY}"
    check = guard_at(server, actions={"partial": "refuse"}).check(
        GOOD | {"answer": answer, "confidence": 0.9}
    )
    assert [answer[span.start : span.end] for span in check.spans] == [FERRY]
    assert check.action == "refuse"
    assert f"unsupported: “{FERRY}”" in check.reason
    assert "confidence is 0.9" in check.problems[0]
    assert json.loads(json.dumps(check.to_dict()))["claims"][1]["verdict"] == "unsupported"
    assert list(workspace.iterdir()) == []


def test_the_worse_of_claims_and_review_stands(server):
    server.respond = lambda call: {"reason": "Misleading.", "score": 0} if "answer" in call.data else None
    check = guard_at(server, review=True).check(GOOD)
    assert check.verdict == "hallucinated"
    assert "Misleading." in check.reason


@pytest.mark.parametrize("fault", ["hang", error(500), error(401), "not JSON"])
def test_an_unfinished_or_failed_check_is_no_pass_and_the_next_one_works(server, fault):
    server.respond = lambda call: server.closing.wait() if fault == "hang" else fault
    guard = guard_at(server, timeout=2 if fault == "hang" else 60)
    check = guard.check(GOOD)
    assert (check.verdict, check.action, check.confidence) == ("unchecked", "refuse", 0)
    server.respond = lambda call: None
    assert guard.check(GOOD).action == "pass"


def test_a_spent_budget_is_not_renewed(server):
    guard = guard_at(server, {"token_budget": 3000})
    verdicts = [guard.check(GOOD).verdict for _ in range(12)]
    assert verdicts[0] == "faithful"
    assert verdicts[-4:] == ["unchecked"] * 4


def test_one_guard_serves_threads_and_loops(server):
    guard, answers = guard_at(server, timeout=60), [OPENS, FERRY] * 8

    async def both_ways(answer):
        sample = Sample(answer=answer, contexts=[OPENS])
        return (await guard.acheck(sample)).action, guard.check(sample).action

    with ThreadPoolExecutor(8) as pool:
        actions = list(pool.map(lambda answer: asyncio.run(both_ways(answer)), answers))
    guard.close()
    assert actions == [("pass", "pass"), ("refuse", "refuse")] * 8


@pytest.mark.parametrize("options", [{"actions": {"unchecked": "pass"}}, {"timeout": 0}, {"review": True}])
def test_bad_settings(options):
    with pytest.raises(InputError):
        Guard(warm=False, **options)


def test_a_sample_without_contexts_is_the_callers_error(server):
    with pytest.raises(InputError, match="contexts"):
        guard_at(server).check({"answer": OPENS})


def test_the_local_judge_checks_while_background_work_holds_every_worker():
    guard, release = Guard(timeout=120, local={"workers": 1}), threading.Event()

    async def main():
        busy = asyncio.ensure_future(on_worker(1, release.wait))
        await asyncio.sleep(0)
        try:
            contexts = ["仓库工作日七点开门。储物柜每天九元。"]
            answers = "储物柜每天九元。", "园区提供免费班车和早餐。"
            return [(await guard.acheck({"answer": a, "contexts": contexts})).action for a in answers]
        finally:
            release.set()
            await busy

    assert asyncio.run(main()) == ["pass", "refuse"]
