"""The demo application, changed in four ways, through the real commands and the local judge."""

from pathlib import Path

import pytest

from ragcaliper.demo import GOLD

CHANGED = """
from ragcaliper.demo import answer

def refusing(question):
    return answer(question) | {"answer": "I can't find that in the help pages."}

def crashing(question):
    if ", and " in question or question.count("？") > 1:
        raise RuntimeError("too hard")
    return answer(question)
"""


def test_the_gate_tells_the_four_apart(cli):
    Path("changed.py").write_text(CHANGED, "utf-8")

    def gate(target, code, eval_code=0):
        evaluate(target, "new", eval_code)
        result = cli("gate", "new", "--baseline", "base", "--json", code=code).json
        return {check["name"] for check in result["checks"] if not check["passed"]}, result["slices"]

    def evaluate(target, name, code=0):
        metrics = "faithfulness,gold_coverage,mrr"
        options = "--target", target, "--metrics", metrics, "--name", name
        cli("eval", GOLD, *options, code=code, env={"RAGCALIPER_TARGET__RETRIES": "0"})

    evaluate("ragcaliper.demo:answer", "base")
    assert gate("ragcaliper.demo:answer", 0) == (set(), [])

    failed, slices = gate("ragcaliper.demo:answer_top1", 1)
    assert failed == {"gold_coverage"}
    assert (slices[0]["tag"], slices[0]["value"]) == ("kind", "two-part")
    assert slices[0]["difference"] == pytest.approx(-0.5)

    assert gate("changed:refusing", 1)[0] == {"needless_refusal", "faithfulness"}
    assert "nothing missing" in gate("changed:crashing", 1, eval_code=3)[0]
