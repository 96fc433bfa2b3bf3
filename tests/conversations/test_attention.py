import importlib.util

import pytest

from ragcaliper import InputError
from tests.conversations.talks import run, talk

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
HAS_TORCH = importlib.util.find_spec("torch") is not None


@pytest.mark.integration
def test_attention_goes_to_the_turn_that_a_reply_copies():
    facts = ["My locker code is 7391.", "My cat is called Biscuit.", "My train leaves from Leeds."]
    wrong = {"content": "Your locker code is 7391.", "must_mention": ["4410"]}
    scripts = [
        talk(*(text for fact in facts[at:] + facts[:at] for text in (fact, "Noted.")), "Remind me?", wrong)
        for at in range(3)
    ]
    result = run(scripts, "mention_recall", attention=MODEL)
    shares = [each["attention"] for each in result.to_dict()["conversations"]]
    assert [max(each, key=each.get) for each in shares] == ["2", "6", "4"]
    assert sum(shares[0].values()) == pytest.approx(1, abs=0.001)


@pytest.mark.skipif(HAS_TORCH, reason="torch is installed")
def test_without_torch_the_extra_is_named():
    with pytest.raises(InputError, match=r"\[attention\]"):
        run([talk("a", "b")], attention=MODEL)
