import asyncio

import pytest

PASSWORD, SEATS = "How do I reset my password?", "How many seats does the Team plan include?"


@pytest.fixture
def relevance(judge):
    return lambda question, answer: asyncio.run(judge.relevance(question, answer))


@pytest.mark.parametrize(
    ("question", "answer"),
    [
        (SEATS, "42"),
        (SEATS, "Hello! The Team plan includes **42 seats** [1]. Hope this helps."),
        (SEATS, "团队版包含42个席位。"),
        (PASSWORD, 'Click "Forgot password" on the login page.'),
        ("Who wrote Hamlet?", "Charles Dickens"),
        ("Which is cheaper, Basic or Pro?", "Basic"),
        ("Can I return opened headphones?", "No."),
        ("仓库周末开门吗？", "是"),
        ("保修期多久？", "三年"),
        ("保修期多久？", "整机保修一年，电池保修半年。"),
    ],
)
def test_an_answer_to_the_point_reads_high_whether_terse_or_wrong(relevance, question, answer):
    assert relevance(question, answer).score > 0.7


@pytest.mark.parametrize(
    ("question", "answer"),
    [
        (PASSWORD, "Our office is in Berlin."),
        (PASSWORD, "I like cats."),
        (PASSWORD, "42"),
        (PASSWORD, "How do I reset my password"),
        (PASSWORD, "Great question!"),
        (SEATS, "Blue"),
        ("保修期多久？", "支持微信和支付宝付款。"),
        ("仓库周末开门吗？", "今天天气很好。"),
    ],
)
def test_an_answer_off_the_point_reads_low(relevance, question, answer):
    found = relevance(question, answer)
    assert found.score < 0.3
    assert not found.declines


@pytest.mark.parametrize("answer", ["", "I can't find that in the documents.", "不知道", "资料中没有提到。"])
def test_an_evasive_answer_is_zero(relevance, answer):
    found = relevance(SEATS, answer)
    assert (found.score, found.declines) == (0, True)


@pytest.mark.parametrize(
    ("question", "own", "rival"),
    [
        (SEATS, "The Team plan comes with 42 seats.", "The Team plan is billed monthly."),
        ("退款多久到账？", "退款一般三天到账。", "退款需要先在订单页面提交申请。"),
    ],
)
def test_the_same_topic_is_not_enough(relevance, question, own, rival):
    assert relevance(question, own).score > relevance(question, rival).score


def test_a_passage_is_graded_by_the_part_that_answers(relevance):
    filler = "Invoices are sent on the first of the month. Our office is in Berlin. " * 15
    assert (
        relevance(SEATS, filler + "The Team plan includes 42 seats.").score
        > 0.5
        > relevance(SEATS, filler).score
    )


def test_the_reason_is_in_the_language_of_the_question(relevance):
    assert relevance("保修期多久？", "三年").reason == "回答切题"
