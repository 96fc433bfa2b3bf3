import asyncio

import pytest
from sklearn.metrics import f1_score

from ragcaliper.judges.findings import Claim, Match
from ragcaliper.metrics.correctness import answer_correctness, answer_similarity, f1
from ragcaliper.metrics.inquiry import Inquiry
from ragcaliper.samples.sample import Sample

CAPITAL, WARRANTY, OPEN = "What is the capital of France?", "保修期多久？", "仓库周末开门吗？"
HOURS = "The depot opens at 7 on weekdays. Parcels over 20 kg cost 5 euros more."


@pytest.fixture
def score(judge):
    def measure(question, answer, *references, metric=answer_correctness, **fields):
        sample = Sample(question=question, answer=answer, reference=references, **fields)
        return asyncio.run(metric.measure(Inquiry(sample, judge, judge.embedder)))

    return measure


@pytest.mark.parametrize(
    ("right", "wrong", "missing"), [(1, 0, 0), (2, 1, 3), (0, 2, 1), (0, 0, 1), (3, 0, 1)]
)
def test_f1_agrees_with_scikit_learn_when_the_judge_is_certain(right, wrong, missing):
    yes, no = Claim("", 0, 0, "supported", 1.0), Claim("", 0, 0, "unsupported", 0.0)
    found = Match((yes,) * right + (no,) * wrong, (yes,) * right + (no,) * missing)
    truth, guess = [1] * right + [0] * wrong + [1] * missing, [1] * (right + wrong) + [0] * missing
    assert f1(found) == pytest.approx(f1_score(truth, guess))


def test_coarse_claims_share_the_facts_that_either_side_finds():
    yes, no = Claim("", 0, 0, "supported", 1.0), Claim("", 0, 0, "unsupported", 0.0)
    assert (f1(Match((no,), (yes,))), f1(Match((no,), (yes,), coarse=True))) == (0, 0.5)
    assert f1(Match((yes, no), (yes,), coarse=True)) == f1(Match((yes, no), (yes,)))


@pytest.mark.parametrize(
    ("question", "reference", "right", "wrong"),
    [
        (CAPITAL, "Paris", "It is Paris. The city lies on the Seine. Two million live there.", "It is Lyon."),
        (CAPITAL, "Paris", "法国的首都是巴黎。", "It is not Paris, but Lyon."),
        (WARRANTY, "三年", "保修期为3年，期间免费维修。人为损坏除外。", "保修期为两年，期间免费维修。"),
        ("食堂午餐几点开始？", "十一点半", "食堂午餐从11点30分开始供应。", "食堂午餐从12点开始供应。"),
        (OPEN, "是", "是的，周末照常开门。", "仓库周末不开门。"),
        (OPEN, "否", "仓库周末不开门。", "是"),
        ("How long is the return window?", "30 days", "Thirty days.", "You can return items within 60 days."),
        ("When does the depot open?", "The depot opens at 7.", "7", "9"),
        (
            "Who was queen in 1588?",
            "Elizabeth I",
            "Elizabeth I reigned then. She never married. Her fleet beat the Armada.",
            "Mary was the queen.",
        ),
        (
            WARRANTY,
            "整机的保修期是三年。",
            "整机保修三年。购买时请保留发票。维修点遍布全国。客服全天在线。",
            "整机保修五年。购买时请保留发票。",
        ),
        (WARRANTY, "整机保修三年。", "整机的保修期是3年。", "整机保修五年。"),
    ],
)
def test_right_and_wrong_answers_fall_on_either_side_of_a_half(score, question, reference, right, wrong):
    assert score(question, right, reference).value > 0.5 > score(question, wrong, reference).value


def test_missing_and_invented_facts_both_cost(score):
    whole, part, padded = (
        score("What are the depot's rules?", answer, HOURS).value
        for answer in (
            "On weekdays the depot opens at 7. Parcels over 20 kg cost 5 euros extra.",
            "On weekdays the depot opens at 7.",
            HOURS + " The staff speak Finnish. Dogs get a free biscuit.",
        )
    )
    assert whole > 0.8 > max(part, padded)
    assert score("What are the depot's rules?", HOURS, HOURS).value == 1


def test_the_reference_that_suits_best_is_used(judge, score):
    question, references = (
        "Who founded the firm?",
        ["", "Ada Byron", "The founder was Alan Kay in 1970.", "Grace Hopper"],
    )
    answer = "Good question! It was founded by Grace Hopper. She later sold it."
    found = asyncio.run(judge.match(answer, references, question))
    [claim] = found.answer_claims
    assert (found.reference, answer[claim.start : claim.end]) == (3, "It was founded by Grace Hopper.")
    assert asyncio.run(judge.match("Alan Kay was the founder, in 1970.", references, question)).reference == 2
    assert score(question, "Grace Hopper", *references, metric=answer_similarity).value == 1


@pytest.mark.parametrize("answer", ["", "I don't know.", "资料中没有提到。"])
def test_a_refusal_is_wrong_unless_the_question_has_no_answer(score, answer):
    assert score(CAPITAL, answer, "Paris").value == 0
    assert score(CAPITAL, answer, "Paris", answerable=False).status == "skipped"


def test_a_reference_may_itself_decline(score):
    assert score(WARRANTY, "不知道", "资料中没有提到。").value == 1
    assert score(WARRANTY, "", "资料中没有提到。").value == 0
    assert score(WARRANTY, "保修期是三年。", "资料中没有提到。").value < 0.25


@pytest.mark.parametrize("metric", [answer_correctness, answer_similarity])
def test_a_blank_reference_is_skipped(score, metric):
    assert score(CAPITAL, "Paris", " ", metric=metric).status == "skipped"


def test_similarity_crosses_languages(score):
    near, far, empty = (
        score("", answer, "The depot opens at seven.", metric=answer_similarity).value
        for answer in ("仓库七点开门。", "Penguins catch fish.", " ")
    )
    assert near > 0.7 > 0.3 > far >= empty == 0
