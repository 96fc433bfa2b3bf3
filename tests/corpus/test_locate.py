import random

import pytest

from ragcaliper.corpus.cuts import place
from ragcaliper.corpus.locate import locate

EN = "Returned goods must reach the Leeds depot within 30 days of delivery, in their original packaging."
ZH = "退货商品须在签收后30天内寄回上海仓库，并保持原包装完好，运费由买家承担。"


@pytest.mark.parametrize(
    ("evidence", "passage"),
    [
        (EN, "Policy.\n" + EN.upper().replace(" ", " \n ").replace(",", " —") + " Thanks."),
        (ZH, "须知 " + " ".join(ZH.replace("30", "３０").replace("，", ",").replace("。", "."))),
        ("the ﬁnal café", "At the final cafe\u0301."),
        ("308", "gave up 308 points"),
        ("光荣", "由光荣和ω-force开发"),
    ],
)
def test_whole_evidence_is_found_across_spelling(evidence, passage):
    [found] = locate([evidence], ["Nothing here.", passage])
    assert (found.share, found.whole, found.matches) == (1, True, (1,))


@pytest.mark.parametrize(
    ("evidence", "passage"),
    [
        (EN, EN.replace("30", "60")),
        (ZH, ZH.replace("30", "60")),
        (EN, "Staff say that parcels reach the Leeds depot within 30 days of delivery or never."),
        (EN, "Some goods are never returned"),
        ("308", "gave up 1308 points"),
        ("cat", "concatenate"),
        ("…", "…"),
        (EN, ""),
    ],
)
def test_a_lookalike_holds_nothing(evidence, passage):
    [found] = locate([evidence], [passage])
    assert (found.share, found.matches) == (0, ())


@pytest.mark.parametrize("evidence", [EN, ZH, "保修期为三年"])
def test_both_sides_of_any_cut_make_it_complete(evidence):
    for at in range(1, len(evidence) - 1):
        chunks = ["Before that. " + evidence[:at], evidence[at:] + " And after."]
        [found] = locate([evidence], chunks[::-1])
        assert (found.share, found.whole) == (1, False), at
        assert found.matches
        [placed] = place([evidence], ["Unrelated.", *chunks])
        assert (placed.fate, placed.chunks) == ("cut", (1, 2))
        assert not evidence[at : placed.cuts[0]].strip(" ,，")


def test_one_side_of_a_cut_holds_its_share_even_under_a_title():
    letters = [char for char in EN if char.isalnum()]
    tail = "within 30 days of delivery, in their original packaging."
    [found] = locate([EN], [f"Returns policy\n{tail} Refunds follow."])
    assert found.share == sum(map(str.isalnum, tail)) / len(letters)
    assert found.matches == (0,)


def test_a_small_chunk_of_long_evidence_is_a_match():
    [found] = locate([f"{EN} {ZH} Refunds are paid to the card that was used, within a week."], [EN[30:70]])
    assert 0 < found.share < 0.5
    assert found.matches == (0,)


def test_fates():
    placed = place([EN, ZH, "Gift cards are never refunded.", "。"], [f"Intro. {EN}", EN, ZH[:20]])
    assert [(each.fate, each.chunks) for each in placed] == [
        ("whole", (0, 1)),
        ("missing", (2,)),
        ("missing", ()),
        ("missing", ()),
    ]
    assert place([], ["a"]) == []
    assert place(["a"], [])[0].fate == "missing"


@pytest.mark.parametrize(
    "alphabet", ["abcdefghijklmnopqrstuvwxyz", "的一是在不了有和人这中大为上个国我以要他时来用们生到作地于出"]
)
@pytest.mark.parametrize(("size", "overlap"), [(40, 0), (100, 0), (100, 30)])
def test_cut_evidence_is_what_the_offsets_say(alphabet, size, overlap):
    rng = random.Random(size + overlap)
    text = "".join(rng.choices(alphabet, k=3000))
    starts = range(0, len(text), size - overlap)
    spans = [(start, start + rng.randint(12, 150)) for start in rng.sample(range(2800), 100)]
    placed = place([text[a:b] for a, b in spans], [text[start : start + size] for start in starts])
    expected = ["whole" if any(s <= a and b <= s + size for s in starts) else "cut" for a, b in spans]
    assert [each.fate for each in placed] == expected


def test_text_that_repeats_itself():
    [found] = locate(["a" * 20_000 + "b"], ["a" * 15_000])
    assert found.share >= 15_000 / 20_001
