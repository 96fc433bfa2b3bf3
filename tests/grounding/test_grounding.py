import json
from concurrent.futures import ThreadPoolExecutor

import pytest

from ragcaliper.judges.local.grounding import conclude, examine
from ragcaliper.judges.local.grounding.pairs import Pairing
from ragcaliper.judges.local.models import shared_models
from ragcaliper.settings.local import LocalSettings
from ragcaliper.text import statements

FERRY = (
    "The ferry to Holm costs 9 euros. It leaves at 7:00 on weekdays. "
    "Northwind bought the ferry line from Orion in 2019."
)
WAREHOUSE = (
    "青禾商城的仓库位于杭州，早上七点开门。会员可以在十五天内退货。张伟在2019年从李娜手中买下了这家商城。"
)
NOISE = [f"Locker {n} on floor {n % 7} holds the spare parts of machine {n * 3}." for n in range(400)]


@pytest.fixture(scope="module")
def models():
    return shared_models(LocalSettings())


@pytest.fixture
def ground(models):
    def run(text, passages, question=""):
        return conclude(json.loads(json.dumps(examine(models, text, passages, question))))

    return run


def faults(text, claim):
    return " ".join(text[fault.start : fault.end] for fault in claim.faults)


@pytest.mark.parametrize(
    ("passage", "right", "wrong", "fault"),
    [
        (FERRY, "A trip to Holm by ferry is nine euros.", "The ferry to Holm costs 12 euros.", "12"),
        (
            FERRY,
            "The ferry leaves at 7 am on weekdays.",
            "The ferry does not leave at 7:00 on weekdays.",
            "not",
        ),
        (
            FERRY,
            "Orion sold the ferry line to Northwind.",
            "Orion bought the ferry line from Northwind.",
            "Orion",
        ),
        (WAREHOUSE, "会员的退货期限是15天。", "会员可以在三十天内退货。", "三十"),
        (WAREHOUSE, "會員可以在十五天內退貨。", "会员不可以在十五天内退货。", "不"),
        (WAREHOUSE, "李娜把商城卖给了张伟。", "李娜在2019年从张伟手中买下了这家商城。", "李娜"),
        (WAREHOUSE, "The warehouse is in Hangzhou.", "The warehouse is in Shanghai.", "Shanghai"),
        (FERRY, "去霍尔姆的渡轮票价是9欧元。", "去霍尔姆的渡轮票价是19欧元。", "19"),
        (
            '{"plans": [{"name": "Basic", "price": 5}, {"name": "Pro", "price": 9}]}',
            "The price of Pro is 9.",
            "The price of Pro is 5.",
            "5",
        ),
        (
            "| Plan | Seats |\n|-|-|\n| Basic | 5 |\n| Pro | 20 |",
            "The Pro plan has 20 seats.",
            "The Pro plan has 50 seats.",
            "50",
        ),
    ],
)
def test_a_paraphrase_is_supported_and_a_small_edit_is_contradicted(ground, passage, right, wrong, fault):
    assert [claim.verdict for claim in ground(right, [passage]).claims] == ["supported"]
    found = ground(wrong, [passage])
    assert [claim.verdict for claim in found.claims] == ["contradicted"]
    assert found.probability < 0.5
    assert fault in faults(wrong, found.claims[0])


@pytest.mark.parametrize(
    ("passage", "text", "invented", "reason"),
    [
        (
            FERRY,
            "The ferry to Holm costs 9 euros, and it has a sauna on board.",
            "sauna",
            "No passage supports",
        ),
        (WAREHOUSE, "青禾商城的仓库位于杭州，门口设有免费停车场。", "停车场", "找不到"),
    ],
)
def test_only_the_invented_clause_is_unsupported(ground, passage, text, invented, reason):
    sound, unsound = ground(text, [passage]).claims
    assert (sound.verdict, sound.faults, unsound.verdict) == ("supported", (), "unsupported")
    assert invented in faults(text, unsound)
    assert reason in unsound.reason


@pytest.mark.parametrize(
    ("question", "passage", "right", "wrong"),
    [
        ("How many euros does the ferry cost?", FERRY, "9", "7"),
        ("青禾商城的仓库在杭州吗？", WAREHOUSE, "是", "不是"),
        (
            "When was the tower finished?",
            "1889",
            "The tower was finished in 1889.",
            "The tower was finished in 1898.",
        ),
    ],
)
def test_what_is_terse_is_read_with_the_question(ground, question, passage, right, wrong):
    assert ground(right, [passage], question).probability >= 0.5
    assert ground(wrong, [passage], question).probability < 0.5


def test_a_pronoun_is_read_with_its_subject(ground):
    passages = ["The Alpha printer is made in Spain.", "The Beta scanner weighs 4 kg."]
    assert ground("The Beta scanner is a scanner. It weighs 4 kg.", passages).claims[1].supported
    assert not ground("The Alpha printer is made in Spain. It weighs 4 kg.", passages).claims[1].supported
    passages = ["青云打印机产于苏州，保修两年。", "白鹭扫描仪产于深圳，支持双面扫描。"]
    assert not ground("青云打印机产于苏州。它支持双面扫描。", passages).claims[1].supported


@pytest.mark.parametrize(
    ("passages", "right", "wrong"),
    [
        (
            ["The Alpha printer is new.", "The Beta scanner weighs 4 kg."],
            "The Beta scanner",
            "The Alpha printer",
        ),
        (["张敏是外科医生。", "刘洋出生于1970年。"], "刘洋", "张敏"),
    ],
)
def test_a_fact_is_not_given_to_another_subject(ground, passages, right, wrong):
    assert ground(passages[1], passages).probability >= 0.5
    assert ground(passages[1].replace(right, wrong), passages).probability < 0.5


def test_a_pronoun_may_stand_for_the_object(ground):
    passage = "The hotel has an outdoor pool and a gym. The pool is heated in winter."
    assert ground("The hotel has a pool. It is heated in winter.", [passage]).probability >= 0.5


def test_every_supporting_passage_is_evidence_and_no_other(ground):
    passages = [
        "The ferry to Holm costs 14 euros.",
        FERRY,
        "Dogs ride free.",
        "A ferry ticket to Holm costs nine euros.",
    ]
    (claim,) = ground("The ferry to Holm costs 9 euros.", passages[1:]).claims
    assert [each.passage for each in claim.evidence] == [0, 2]
    assert FERRY[claim.evidence[0].start : claim.evidence[0].end] == "The ferry to Holm costs 9 euros."
    (claim,) = ground("The ferry to Holm costs 9 euros.", passages).claims
    assert 0 not in [each.passage for each in claim.evidence] or not claim.supported


@pytest.mark.parametrize(
    ("claim", "needed"),
    [
        ("The shop has Wi-Fi.", "WiFi: no"),
        ("It opens at 9 from Monday to Friday.", "hours Wednesday: closed"),
        ("It opens at 9 on weekends.", "hours Sunday: closed"),
    ],
)
def test_what_a_claim_implies_is_looked_for(models, claim, needed):
    hours = {"Monday": "9:00", "Wednesday": "closed", "Friday": "9:00", "Sunday": "closed"}
    pairing = Pairing(models, models.nli, [json.dumps({"WiFi": False, "hours": hours}), *NOISE[:20]], "")
    (inquiry,) = pairing.inquiries(statements(claim))
    assert needed in [pairing.index.excerpts[at].piece.text for at in pairing.evidence_for(inquiry)]


def test_a_claim_can_rest_on_two_passages_together(ground):
    passages = [
        "Maria Lopez manages the Leeds depot.",
        "Dogs ride free.",
        "The Leeds depot employs 40 drivers.",
    ]
    (claim,) = ground("Maria Lopez manages a depot that employs 40 drivers.", passages).claims
    assert claim.supported
    assert [each.passage for each in claim.evidence] == [0, 2]


@pytest.mark.parametrize("passages", [[*NOISE, FERRY], [" ".join([*NOISE, FERRY])]])
def test_evidence_is_found_at_the_end_of_long_passages(ground, passages):
    (claim,) = ground("The ferry to Holm costs 9 euros.", passages).claims
    assert claim.supported
    assert [passages[e.passage][e.start : e.end] for e in claim.evidence] == [
        "The ferry to Holm costs 9 euros."
    ]


@pytest.mark.parametrize("passages", [[], [""], ["  "], ["{}"]])
def test_without_passages_nothing_is_supported(ground, passages):
    found = ground("The ferry costs 9 euros.", passages)
    assert (found.probability, [claim.verdict for claim in found.claims]) == (0, ["unsupported"])


def test_a_refusal_has_no_claims(ground):
    found = ground("资料中没有提到。", [WAREHOUSE])
    assert (found.declines, found.claims, found.probability) == (True, (), 1)


def test_a_long_faithful_answer_is_not_flagged_for_its_length(ground):
    assert ground(" ".join(NOISE[:20]), NOISE[:20]).probability >= 0.5


@pytest.mark.parametrize(
    "text", ["x" * 900, "龘" * 300, "| a |\n|-|\n| " + "😀 b " * 300 + "|", "\u200b_\u200b"]
)
def test_text_of_any_shape_fits_the_model(ground, text):
    found = ground(text, ["😀" * 2000 + "a", FERRY], "why " * 900)
    assert all(claim.probability < 0.7 for claim in found.claims)


def test_the_threshold_applies_after_the_examination(models):
    raw = examine(models, "The ferry costs 9 euros. It is usually quite punctual.", [FERRY])
    for threshold in (0.001, 0.2, 0.5, 0.9, 0.9999):
        found = conclude(raw, threshold)
        assert [claim.supported for claim in found.claims] == [
            c.probability >= threshold for c in found.claims
        ]
        assert (found.probability >= 0.5) == all(claim.supported for claim in found.claims)


def test_threads_do_not_change_a_result(models):
    texts = ["The ferry costs 9 euros.", "仓库七点开门。", "It leaves at 8."] * 2
    alone = [examine(models, text, [FERRY, WAREHOUSE]) for text in texts[:3]]
    with ThreadPoolExecutor(3) as pool:
        assert list(pool.map(lambda text: examine(models, text, [FERRY, WAREHOUSE]), texts)) == alone * 2


@pytest.mark.parametrize(
    ("passage", "right", "wrong"),
    [
        (
            "Le dépôt est fermé le dimanche.",
            "The depot is closed on Sundays.",
            "The depot is open on Sundays.",
        ),
        ("Склад закрыт по воскресеньям.", "The depot is closed on Sundays.", "The depot is open on Sundays."),
        (
            "The depot is closed on Sundays.",
            "Das Lager ist sonntags geschlossen.",
            "Das Lager ist sonntags offen.",
        ),
    ],
)
def test_other_languages_are_read_by_the_model_that_knows_them(models, ground, passage, right, wrong):
    assert models.suited_to([right, passage]) is models
    assert ground(right, [passage]).probability > ground(wrong, [passage]).probability


@pytest.mark.parametrize(
    ("texts", "english"),
    [
        (
            [FERRY, "42", '{"price": 9, "café": true}', "5 µg of α-amylase ™", "Les Misérables is a novel."],
            True,
        ),
        ([" ".join([*NOISE[:20], "The founder is Li Na (李娜)."])], True),
        ([FERRY, "北京"], False),
        ([" ".join([*NOISE, WAREHOUSE])], False),
    ],
)
def test_the_english_model_reads_only_what_it_can(models, texts, english):
    assert (models.suited_to(texts) is models.english) == english


def test_a_doubt_weighs_more_in_a_text_that_strays_throughout(ground):
    doubtful = "The ferry to Holm is cheap."
    close, loose = (
        ground(f"{opening} {doubtful}", [FERRY]).claims[-1].probability
        for opening in (FERRY, "Passengers travelling to Holm are charged a fare of nine euros.")
    )
    assert loose < close


def test_a_model_that_the_adapter_does_not_fit_is_used_plain(models, monkeypatch):
    monkeypatch.setattr(models.english, "adapter", None)
    answers = [
        "The ferry to Holm costs 9 euros.",
        "The ferry to Holm does not cost 9 euros.",
        "It has a sauna.",
    ]
    assert [conclude(examine(models, each, [FERRY])).probability >= 0.5 for each in answers] == [
        True,
        False,
        False,
    ]
