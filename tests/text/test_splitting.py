import json
import subprocess
import sys

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ragcaliper.text import claims_of, clauses, fold, passage_pieces, sentences, statements, words

_BITS = [
    *"仓库開門七点，。！？；“”（）【】|*#-:[]{}\"'\\\n\r\t\x00 1.5Aa😀İﬁ",
    "**",
    "not ",
    "I cannot ",
    ", but ",
    "[1]",
    "|-|\n",
]
texts = st.lists(st.sampled_from(_BITS), max_size=60).map("".join)


def said(pieces):
    return [piece.text for piece in pieces]


@pytest.mark.parametrize(
    "expected",
    [
        ["他说：“保修3.5年。”", "电池不保！", "可以退货"],
        ["😀七点开门；", "九点关门？", "是的。"],
        ["Dr. Li paid $3.50 in the U.S. today. ", "He left. ", "No stop"],
        ["first line\n", "second line\r\n", "1. Third line."],
        ["A line from a PDF that is long enough to have been\nwrapped in the middle. ", "Next."],
        ["商品销往各地。", "1986年在巴黎开店。", "iPhone也有售。"],
        ["王子盖马尔四世 (Guaimar IV) 成为公爵。", "他走了。"],
    ],
)
def test_sentences_end_where_a_reader_ends_them(expected):
    assert said(sentences("".join(expected))) == [each.strip() for each in expected]


@pytest.mark.parametrize(
    "expected",
    [
        ["The depot opens at seven, ", "and the ferry costs nine euros."],
        ["The shop sells apples, pears, and plums."],
        ["If the seal on the box is broken, and you opened it, no refund is due."],
        ["如果商品有质量问题，可以在七天内退货，", "运费由商家承担。"],
        ["他说“仓库七点开门，门票价格是九元”。"],
    ],
)
def test_clauses_state_one_thing_and_keep_their_conditions(expected):
    (sentence,) = sentences("".join(expected))
    assert said(clauses(sentence)) == [each.strip() for each in expected]


@pytest.mark.parametrize(
    "write", [json.dumps, lambda value: json.dumps(value, ensure_ascii=False, indent=2), repr]
)
def test_json_is_read_as_labelled_fields_that_point_into_the_original(write):
    passage = write(
        {"openHours": {"Monday": "9-17"}, "plans": [{"name": "专业版", "price": 9, "trial": False}]}
    )
    pieces = passage_pieces(passage)
    assert said(pieces) == [
        "open Hours Monday: 9-17",
        "plans name: 专业版",
        "专业版 price: 9",
        "专业版 trial: no",
    ]
    assert passage[pieces[2].start : pieces[2].end].replace("'", '"') == '"price": 9'


def test_a_row_of_a_table_carries_its_labels():
    passage = "| Plan | Price |\n|---|--:|\n| Pro | $9 |"
    row = passage_pieces(passage)[-1]
    assert (row.text, passage[row.start : row.end]) == ("Plan: Pro; Price: $9", "| Pro | $9 |")


def test_no_part_of_a_row_loses_its_name():
    table = "| 项目 | 结果 |\n|-|-|\n| 血糖 | 正常 |\n| 尿酸 | " + "略微偏高，" * 40 + "应复查。 |"
    _, short, *long = said(passage_pieces(table))
    assert short == "项目: 血糖; 结果: 正常"
    assert len(long) > 1
    assert all(part.startswith("项目: 尿酸; ") for part in long)


@pytest.mark.parametrize("passage", ["word " * 5000, "字" * 5000, "x" * 5000])
def test_a_passage_without_punctuation_is_cut_and_loses_nothing(passage):
    pieces = said(passage_pieces(passage))
    assert max(map(len, pieces)) <= 330
    assert "".join(pieces).replace(" ", "") == passage.replace(" ", "")


@settings(max_examples=300, derandomize=True, deadline=None)
@given(texts)
def test_offsets_point_into_the_original(text):
    assert len(fold(text)) == len(text)
    for pieces in (sentences(text), claims_of(text)):
        assert said(pieces) == [text[piece.start : piece.end] for piece in pieces]
        assert [piece.start for piece in pieces] == sorted(piece.start for piece in pieces)
    assert list(filter(str.isalnum, "".join(said(sentences(text))))) == list(filter(str.isalnum, text))
    assert all(0 <= each.start < each.end <= len(text) for each in (*words(text), *passage_pieces(text)))
    for statement in statements(text):
        placed = zip(statement.wording, statement.offsets, strict=True)
        assert all(at is None or text[at] == character for character, at in placed)


def test_importing_loads_no_heavy_library():
    code = "import sys, ragcaliper.text, ragcaliper.judges.local.grounding; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout
    assert not {"rjieba", "cn2an", "opencc", "sentencex", "onnxruntime"} & set(loaded.split())
