import polars as pl
import pytest

from ragcaliper.text import citation_marks, claims_of, declines, statements
from ragcaliper.text.screening import declining


def claims(text):
    return [claim.text for claim in claims_of(text)]


@pytest.mark.parametrize(
    ("answer", "expected"),
    [
        ("您好！仓库七点开门。希望对您有帮助。", ["仓库七点开门。"]),
        (
            "Sure! The depot opens at 7. Let me know if you need more. Anything else?",
            ["The depot opens at 7."],
        ),
        ("是", ["是"]),
        ("42", ["42"]),
        ("**Paris**", ["Paris"]),
        ("Yes. It opens at 7.", ["It opens at 7."]),
        (
            "## Steps\nHere are the steps:\n1. **Open** the app.\n2) Tap Save",
            ["**Open** the app.", "Tap Save"],
        ),
        ("操作步骤如下：\n一、打开应用\n（2）点击保存", ["打开应用", "点击保存"]),
        ("There are several ways to pay. Cards are accepted.", ["Cards are accepted."]),
        ("The plan costs $9, and includes:\n- backups", ["The plan costs $9,", "backups"]),
        ("根据提供的资料，仓库七点开门。[1]", ["仓库七点开门。"]),
        (
            "It opens at 7.[1] It shuts at 9. [2]\n\nSources:\n[1] hours.pdf\n- faq",
            ["It opens at 7.", "It shuts at 9."],
        ),
        ("<think>Maybe 8?\nNo.</think>It opens at 7.", ["It opens at 7."]),
        ("如有其他问题，请拨打400-100-200。", ["如有其他问题，请拨打400-100-200。"]),
        ("3.5 litres fit.\n-5 degrees is the limit.", ["3.5 litres fit.", "-5 degrees is the limit."]),
        ("Hello!", []),
    ],
)
def test_only_what_states_something_is_a_claim(answer, expected):
    assert claims(answer) == expected
    assert not declines(answer)


def test_statements_are_worded_for_reading_alone():
    answer = "Not covered:\n- **Water** damage [2], according to passage 2.\n\n"
    answer += "| Plan | Price |\n|-|-|\n| Pro | $9 |"
    item, row = statements(answer)
    assert (item.heading, item.wording.strip(" ,.")) == ("Not covered:", "Water damage")
    assert row.wording == "Plan: Pro; Price: $9"


@pytest.mark.parametrize(
    "answer",
    [
        "",
        " \n",
        "No idea.",
        "I don't know.",
        "I can’t find that.",
        "I'm sorry, but I don't have that information. Please contact support.",
        "Unable to answer based on given passages.",
        "The provided context does not mention the price.",
        "Unfortunately, there is no information about parking in the documents.",
        "The price is not specified in the provided documents.",
        "That cannot be determined from the context.",
        "不知道",
        "资料中没有提到。",
        "資料中沒有提到。",
        "抱歉，根据提供的资料，无法回答该问题。建议您咨询客服。",
        "很抱歉，我没有找到关于2023年营收的信息。",
        "知识库中未找到您要的答案！",
        "暂无相关信息。",
        "关于退货运费，文档里并未说明。",
    ],
)
def test_refusals_decline(answer):
    assert declines(answer)
    dressed = [answer, answer.upper(), f"**{answer}**", f"Hello!\n{answer}", answer.replace(" ", "  ")]
    crowd = pl.Series([*dressed, *(f"Gate {number} does not open." for number in range(500))])
    assert declining(crowd).to_list() == list(filter(declines, dressed))
    assert claims(answer) == []


@pytest.mark.parametrize(
    "answer",
    [
        "No.",
        "We cannot provide refunds.",
        "The device does not provide Bluetooth.",
        "The contract does not mention a penalty.",
        "Police were unable to determine the cause.",
        "No information is shared with advertisers.",
        'She said "I don\'t know" to the judge.',
        "World War I did not have a single cause.",
        "Please contact support to reset your password.",
        "不可以。",
        "本店无法提供发票。",
        "警方无法确定起火原因。",
        "不能根据脸型来判断性格。",
        "材料不足时生产线会停工。",
        "无法确定型号时，请查看机身标签。",
    ],
)
def test_a_negative_fact_is_no_refusal(answer):
    assert not declines(answer)
    assert claims(answer) == [answer]


@pytest.mark.parametrize(
    ("answer", "expected"),
    [
        ("The documents don't mention the price, but it opens at 7.", "it opens at 7."),
        ("It opens at 7. I could not find the price.", "It opens at 7."),
        ("资料中没有提到价格，但仓库周末开门。", "仓库周末开门。"),
        ("资料中没有提到价格，仓库七点开门。", "仓库七点开门。"),
        ("I don't know. You can contact us on 555-0100.", "You can contact us on 555-0100."),
    ],
)
def test_the_rest_of_a_partial_refusal_is_claimed(answer, expected):
    assert not declines(answer)
    assert claims(answer) == [expected]


@pytest.mark.parametrize(
    ("mark", "ids"),
    [
        ("[1]", ["1"]),
        ("[1, 2]", ["1", "2"]),
        ("[1-3]", ["1", "2", "3"]),
        ("[^4]", ["4"]),
        ("[[2]]", ["2"]),
        ("【１，２】", ["1", "2"]),
        ("【3†source】", ["3"]),
        ("[doc-3]", ["doc-3"]),
        ("[ID:0]", ["0"]),
        ("[来源2]", ["2"]),
        ("[faq.md]", ["faq.md"]),
        ("[1](https://example.com/a)", ["1"]),
        ("(Passages 1 and 2)", ["1", "2"]),
        ("##0$$", ["0"]),
        ("[returns policy]", ["returns policy"]),
    ],
)
def test_citation_marks(mark, ids):
    (found,) = citation_marks(f"😀开门{mark}。", known={"returns policy"})
    assert (list(found.ids), found.start, found.end) == (ids, 3, 3 + len(mark))


@pytest.mark.parametrize(
    "text", ["`rows[0]`", "[note]", "[v2](https://example.com)", "in [2020]", "(1)", "【注意】"]
)
def test_other_brackets_cite_nothing(text):
    assert citation_marks(text) == []
