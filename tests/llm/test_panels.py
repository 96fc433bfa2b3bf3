"""The jury and the cascade."""

import pytest

from tests.llm.rows import ROWS, SIX, TRUE, row
from tests.mock_llm import fair_reply


def jurors(call):
    """Lenient models approve all, and a fussy one splits the first sentence in two."""
    reply, model = fair_reply(call), call.body["model"]
    if model == "broken":
        return "No."
    if model.startswith("lenient") and "claims" in reply:
        return {"claims": [claim | {"verdict": "supported", "evidence": [1]} for claim in reply["claims"]]}
    if model == "fussy" and "claims" in reply:
        reply["claims"].append(reply["claims"][0] | {"claim": "It is a depot.", "quote": "Depot"})
    return reply


@pytest.mark.parametrize(
    ("models", "faithfulness", "groundedness"),
    [
        (["lenient", "fair", "fussy"], 0.5, 1 / 3),
        (["fair", "lenient", "lenient too"], 1, 2 / 3),
        (["lenient", "fair"], 0.5, 0.49),
        (["fair", "fussy", "broken"], None, None),
    ],
)
def test_the_majority_decides_each_sentence(serve, judge, models, faithfulness, groundedness):
    jury = [{"model": name} for name in models[1:]]
    result = judge(serve(jurors), ROWS[1:2], "faithfulness,groundedness", model=models[0], jury=jury)
    assert result.values.row(0) == pytest.approx((faithfulness, groundedness))
    assert result.info.metrics["faithfulness"].ruler["llm"] == " + ".join(models)


def test_a_jury_of_one_mind_scores_as_one_judge(serve, judge):
    server = serve()
    alone, together = (
        judge(server, ROWS, SIX),
        judge(server, ROWS, SIX, jury=[{"model": "b"}, {"model": "c"}]),
    )
    for name in SIX.split(","):
        assert together[name] == pytest.approx(alone[name])
    assert len(server.chats) == 60


def test_the_cascade_asks_only_about_what_the_local_judge_is_unsure_of(serve, judge):
    server, rows = serve(), [row(0), row(1, invents=True)]
    sure = judge(server, rows, "groundedness", judge="cascade", unsure=(0.5, 0.5))
    assert not server.chats

    doubt = next(sure.cases([1])).findings["answer"]["claims"][1]["probability"]
    result = judge(server, rows, "faithfulness,groundedness", judge="cascade", unsure=(doubt, doubt))
    assert ["bicycles" in call.prompt for call in server.chats] == [True]
    assert (result["faithfulness"], result["groundedness"]) == (TRUE[:2], [sure["groundedness"][0], 0])
    assert (result.info.usage["cascade.judged"], result.info.usage["cascade.passed_on"]) == (2, 1)
