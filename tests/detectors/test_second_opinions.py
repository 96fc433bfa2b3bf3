import pytest

import ragcaliper
from tests.mock_llm import MockLlm
from tests.scripted import scripted_run

ANSWER = "The depot opens at 7. A locker costs 9 euros."


def judged(server, rows, metric):
    llm = {"base_url": server.url, "model": "m", "embeddings": {"model": "e"}}
    return ragcaliper.evaluate(rows, [metric], judge="llm", llm=llm, progress=False)


def test_self_consistency_counts_contradictions_and_names_them():
    def respond(call):
        other = call.data["passages"]["1"]
        second = "contradicted" if "12" in other else "unsupported"
        return {"claims": [{"sentence": 1, "verdict": "supported"}, {"sentence": 2, "verdict": second}]}

    others = [ANSWER, "It opens at 7. Lockers cost 12 euros.", "It opens at 7.", "I don't know."]
    with MockLlm(respond) as server:
        run = judged(server, [{"answer": ANSWER, "other_answers": others}], "self_consistency")
    case = next(run.cases([0]))
    _, wrong, short, _ = (each["similarity"] for each in case.findings["consistency"])
    assert run["self_consistency"] == [pytest.approx((1 + wrong * 0.5 + short * 0.75 + 0) / 4)]
    assert "1 of them contradict “A locker costs 9 euros" in case.scores["self_consistency"].reason
    assert len(server.chats) == 2


def test_self_consistency_is_default_where_there_are_other_answers():
    rows = [
        {"answer": "资料中没有提到。", "other_answers": ["不知道。", "仓库七点开门。"]},
        {"answer": ANSWER, "other_answers": []},
    ]
    assert scripted_run(rows)["self_consistency"] == [0.5, None]


def test_a_target_supplies_the_other_answers():
    settings = {"target": {"other_answers": 3}}
    run = scripted_run([{"question": "When?"}], target=lambda _: ANSWER, settings=settings)
    assert run["self_consistency"] == [1]


def test_review_gives_a_verdict_and_its_reason_without_seeing_the_reference():
    rows = [{"answer": f"It is {n}.", "contexts": ["x"], "reference": "SECRET"} for n in (4, 3, 2, 0, 9)]
    rows += [{"answer": "It is 4.", "contexts": []}, {"answer": "I don't know.", "contexts": ["x"]}]
    with MockLlm(lambda call: {"reason": "Why.", "score": int(call.data["answer"][-2])}) as server:
        run = judged(server, rows, "answer_review")
    assert run["answer_review"] == [1, 0.5, 0.5, 0, None, 0, None]
    assert run.scores["answer_review"][2]["reason"] == "partial: Why."
    assert run.failed == 1
    assert not any("SECRET" in call.prompt for call in server.chats)
