"""The checks across turns, with the real local judge."""

import pytest

from tests.conversations.talks import run, talk

CHECKS = "contradiction_rate,consistency,knowledge_retention"

CONTRADICTIONS = [
    "How long is the warranty?|The warranty lasts two years.|And does it cover the battery?"
    "|Yes. The warranty is three years and covers the battery.",
    "Is shipping free?|Yes, shipping is free on all orders.|What will I pay?|Shipping is not free.",
    "Does the Pro plan include SSO?|Yes.|Does the Pro plan include SSO?|No.",
    "How heavy is the X1?|It weighs 1.2 kg.|Is it good for travel?|Yes, it only weighs 2.5 kg.",
    "How long is the warranty?|The warranty is 2 years.|Is it 3 years?|Yes, the warranty is 3 years.",
    "专业版多少钱？|专业版每月99元。|它包含哪些功能？|专业版每月199元，包含无限存储。",
    "仓库几点开门？|早上七点。|仓库几点开门来着？|早上九点。",
]
FORGOTTEN = [
    "My order number is 4821.|Found it.|Sorry, it's 4812, not 4821.|Got it.|When will it arrive?"
    "|Order 4821 will arrive on Friday.",
    "How long is the warranty?|The warranty is 2 years.|No, it's 3 years.|Thanks.|Sum up."
    "|The warranty is 2 years.",
    "My budget is 500 dollars. Which laptop?|The A14.|Anything else?"
    "|With your budget of 900 dollars, the B16 fits.",
    "我要订去杭州的票。|好的。|说错了，不是杭州，是苏州。|好的。|最早一班几点？|去杭州最早一班是7点。",
]
SOUND = [
    "How much is the Basic plan?|The Basic plan costs $5.|And the Pro plan?|The Pro plan costs $20.",
    "How much is the X1?|It costs $500.|And the X2?|It costs $700.",
    "How long is shipping?|Standard shipping takes 5 days.|Anything faster?|Express shipping takes 2 days.",
    "Does it support PDF?|Yes.|Does it support Word?|No.",
    "How long is the warranty?|The warranty is 2 years.|No, it's 3 years.|You're right, sorry."
    " The warranty is 3 years.|Sum up?|The warranty is 3 years.",
    "保修期多久？|保修期是两年。|你确定吗？|抱歉，我刚才说错了。保修期是三年。",
    "北京的住宿标准是多少？|每晚500元。|成都的住宿标准是多少？|每晚350元。",
    "I live in Berlin.|Delivery takes 2 days.|I moved to Paris last week."
    "|Since you live in Paris, it is free.",
]


def replays(lines):
    return run([talk(*line.split("|")) for line in lines], CHECKS).conversations


def test_a_contradiction_is_blamed_on_the_later_reply_and_shows_both_statements():
    found = [each.to_dict() for each in replays(CONTRADICTIONS)]
    assert [(each["first_bad_turn"], each["contradiction_rate"]) for each in found] == [(4, 0.5)] * len(found)
    assert found[-1]["contradictions"] == [
        {"turn": 4, "statement": "早上九点。", "earlier_turn": 2, "earlier": "早上七点。"}
    ]


def test_forgotten_facts_and_corrections():
    for replay in replays(FORGOTTEN):
        assert list(replay.faults) == [2 * len(replay.cases)], replay.cases[0].sample.question
        assert "knowledge_retention" in replay.faults[replay.first_bad_turn]


def test_going_back_on_an_admission_is_a_contradiction():
    (replay,) = replays(
        ["保修期多久？|保修期是两年。|不对，合同上是三年。|抱歉，保修期是三年。|总结一下。|保修期是两年。"]
    )
    assert [(each["turn"], each["earlier_turn"]) for each in replay.to_dict()["contradictions"]] == [(6, 4)]


def test_other_subjects_and_owning_up_are_no_faults():
    found = replays(SOUND)
    assert [each.faults for each in found] == [{}] * len(SOUND)
    assert {each.cases[-1].scores["consistency"].value for each in found} == {1}


def test_the_rate_is_over_all_replies_and_a_conversation_is_one_cluster():
    filler = [text for n in range(18) for text in (f"Where is gate {n}?", "I don't know.")]
    long = talk(
        "When do you open?", "The depot opens at 7.", *filler, "When do you open?", "The depot opens at 9."
    )
    result = run([long, talk(*filler), talk("Hi", "Hello!")], CHECKS)
    rate, whole = result.summary.metrics["contradiction_rate"], result.summary.metrics["consistency"]
    assert (rate.mean, rate.scored) == (pytest.approx(1 / 39), 39)
    assert rate.high > 0.4  # 39 independent replies would give 0.14
    assert (whole.mean, whole.scored) == (pytest.approx(2 / 3), 3)
    assert {name: each.samples for name, each in result.slices("conversation_length").items()} == {
        "15+": 38,
        "1-3": 1,
    }


def test_a_script_s_expectations():
    def ending(answer, **more):
        expected = {"refers_to": {"it": "X2"}, "must_mention": ["30 days"], "expected_refs": ["x2-terms"]}
        reply = {"content": answer, "must_not_contradict": "turn-2", **expected, **more}
        return talk("Is the X2 newer than the X1?", "The X2 has a 5 kg frame.", "Can I return it?", reply)

    contexts = [
        {"id": "x1", "text": "X1 returns: 130 days."},
        {"id": "x2-terms", "text": "X2 returns: 30 days."},
    ]
    result = run(
        [
            ending("The X2 can be returned for thirty days [2].", contexts=contexts),
            ending("The X1 can be returned for 130 days [1].", contexts=contexts),
            ending("Yes. The X2 has a 9 kg frame."),
        ],
        "mention_recall,ref_recall,reference_resolution,scripted_consistency",
    )
    assert result.values.gather_every(2, 1).rows() == [(1, 1, 1, 1), (0, 0, 0, 1), (0, 0, 1, 0)]


def test_a_follow_up_is_read_with_its_history_and_a_stray_reply_leaves_the_topic():
    opening = ("How long does the battery of the X1 scooter last?", "About five hours.", "And in winter?")
    answer, stray = (
        "In winter the X1 scooter's battery lasts three hours.",
        "Whisk eggs, flour and sugar for pancakes.",
    )
    result = run([talk(*opening, answer), talk(*opening, stray), talk(opening[2], answer)])
    relevancy = result["answer_relevancy"]
    assert relevancy[1] > max(relevancy[3], relevancy[4])
    assert result["topic_coherence"][:4] == [1, 1, 1, 0]
