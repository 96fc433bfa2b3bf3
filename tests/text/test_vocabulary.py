from decimal import Decimal
from itertools import product

import cn2an
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ragcaliper.text import fold, language_of, numbers, terms


@pytest.mark.parametrize(
    ("text", "values"),
    [
        ("$1,200.50 and 3.5 million", ["1200.5", "3500000"]),
        ("twenty-five, two hundred and six, the third, the 21st", ["25", "206", "3", "21"]),
        ("sixteen and a half stones of someone", ["16.5"]),
        ("两千零五人，3.5万元，百分之五十，二〇二四年", ["2005", "35000", "50", "2024"]),
        ("１２０，３００", ["120", "300"]),
        ("七点三十分，三点五倍", ["7", "30", "3.5"]),
        ("兩萬元，5千米，一年", ["20000", "5", "1"]),
        ("统一的一种零售十分方便", []),
    ],
)
def test_numbers(text, values):
    assert [number.value for number in numbers(text)] == list(map(Decimal, values))


@settings(max_examples=100, derandomize=True, deadline=None)
@given(st.integers(2, 99_999_999))
def test_a_number_is_one_term_however_it_is_written(value):
    assert terms(cn2an.an2cn(value)) == terms(f"{value:,}") == [str(value)]


def test_any_run_of_chinese_numerals_is_read_or_passed_over():
    for run in map("".join, product("零一二十百万亿点", repeat=3)):
        assert all(0 <= number.start < number.end <= 3 for number in numbers(run))
    assert terms("三二十四小时")[-1] == "小时"


def test_terms_are_content_words_in_one_spelling():
    assert terms("The CAFÉS aren't opening") == terms("a cafe is not open") == ["cafe", "not", "open"]
    assert terms("這個倉庫在臺灣") == ["仓库", "台湾"]
    assert fold("ＷｉＦｉ軟體") == "wifi软体"


@pytest.mark.parametrize(
    ("text", "language"),
    [
        ("iPhone 15 Pro Max 支持快充吗", "zh"),
        ("The city of 北京 is large and old.", "en"),
        ("是", "zh"),
        ("42", "en"),
    ],
)
def test_language(text, language):
    assert language_of(text) == language
