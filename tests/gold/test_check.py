import json
from pathlib import Path

import pytest

from ragcaliper import InputError, check_gold, import_gold, retire_cases
from ragcaliper.gold import check
from tests.mock_llm import MockLlm


@pytest.fixture
def gold(pairs, corpus):
    import_gold(pairs, "gold.jsonl", corpus)
    return "gold.jsonl"


def faulty(report):
    return {name: list(own) for name, own in report.problems.items() if own}


def edited(corpus, old, new):
    assert any(old in row["text"] for row in corpus)
    return [row | {"text": row["text"].replace(old, new)} for row in corpus]


@pytest.mark.parametrize(
    ("old", "new", "stale"),
    [
        ("14 days", "30 days", "refund"),
        ("14 days", "114 days", "refund"),
        ("Alice Moreno", "Brian Okafor", "manager"),
        ("12元", "1.2元", "运费"),
        ("王建国", "李秀英", "店长"),
        ("from 9 to 5", "from 8 to 6", None),
        ("14 days", "fourteen days", None),
        ("共有两层", "共有三层", None),
        (
            "Refunds are paid within 14 days of the return.",
            "Within 14 days of a return, we pay refunds.",
            None,
        ),
    ],
)
def test_only_an_edit_that_touches_the_reference_makes_a_case_stale(gold, corpus, judged, old, new, stale):
    assert faulty(check_gold(gold, edited(corpus, old, new))) == ({stale: ["stale"]} if stale else {})


@pytest.mark.parametrize("size", [23, 40, 1000])
def test_rechunking_is_harmless_and_hides_no_deletion(gold, corpus, judged, size):
    def chunks(rows):
        return [
            {"text": row["text"][at : at + size]} for row in rows for at in range(0, len(row["text"]), size)
        ]

    assert check_gold(gold, chunks(corpus)).passed
    assert faulty(check_gold(gold, chunks(corpus[1:]))) == {"refund": ["stale"]}


def test_another_products_page_does_not_stand_in(judged):
    (folder := Path("docs")).mkdir()
    for name in ("Kite", "Lark", "Wren"):
        (folder / f"{name}.md").write_text(f"# {name} speaker\n\nIt is round. The warranty lasts 24 months.")
    asked = [
        {"id": n, "question": f"How long is the {n} warranty?", "answer": "24 months"}
        for n in ("Kite", "Lark")
    ]
    import_gold(asked, "gold.jsonl", folder)
    (folder / "Kite.md").rename(folder / "renamed.md")
    assert check_gold("gold.jsonl", folder).passed
    (folder / "renamed.md").unlink()
    (folder / "Lark.md").write_text("# Lark speaker\n\nIt is round. The warranty lasts 12 months.")
    assert faulty(check_gold("gold.jsonl", folder)) == {"Kite": ["stale"], "Lark": ["stale"]}


def test_a_case_without_evidence_is_looked_for(pairs, corpus, judged):
    pairs[0]["answer"] = "Refunds are paid within 14 days of the return."
    assert check_gold(pairs, corpus).passed
    assert faulty(check_gold(pairs, edited(corpus, "14", "30"))) == {"refund": ["stale"]}


def test_the_local_judge_reads_a_rewritten_passage():
    text = "Members may cancel a booking at no charge until the evening before the trip."
    case = {"id": "a", "question": "Can members cancel a booking?", "reference": text, "evidence": [text]}
    kept = "Members can call off a booking free of charge up to the evening before the trip."
    assert check_gold([case], [{"text": kept}]).passed
    assert not check_gold([case], [{"text": "Members may not cancel a booking before the trip."}]).passed


def test_rewordings_are_leaks_and_lookalikes_are_not():
    cases = {
        "What is the battery life of the Kite 4 headset?": "How long does the Kite 4 headset's battery last?",
        "云雀音箱的保修期是多久？": "请问云雀音箱保修多长时间",
        "What was the bonus rate in 2023?": "What was the bonus rate in 2024?",
        "How do I pair the keyboard?": "How do I pair the mouse?",
        "How far is it from Hull to Bath?": "How far is it from Bath to Hull?",
        "金卡的年费是多少？": "银卡的年费是多少？",
    }
    report = check_gold({"question": list(cases)}, train={"instruction": list(cases.values())})
    assert [list(own) for own in report.problems.values()] == [["leaked"]] * 2 + [[]] * 4


@pytest.mark.parametrize(
    "row",
    [
        {
            "messages": [
                {"role": "system", "content": "Be brief."},
                {"role": "user", "content": "WHO manages the Leeds depot"},
            ]
        },
        {"conversations": [{"from": "human", "value": "Who manages the Leeds depot?"}]},
        {"instruction": "Who manages the Leeds depot? Reply with the name alone."},
        {"instruction": "Answer this.", "input": "who manages the leeds depot?"},
        {"prompt": "Context: the depot is in the north.\nQuestion: Who manages the Leeds depot?\nAnswer:"},
    ],
)
def test_training_files_in_their_usual_shapes(pairs, jsonl, judged, row):
    report = check_gold(pairs, train=jsonl([row], "train.jsonl"))
    assert faulty(report) == {"manager": ["leaked"]}
    assert report.problems["manager"]["leaked"].startswith("train.jsonl:1: ")


def test_a_training_file_without_questions_is_refused(pairs, jsonl):
    with pytest.raises(InputError, match="question"):
        check_gold(pairs, train=jsonl([{"label": "x"}]))
    with pytest.raises(InputError, match="no question"):
        check_gold(pairs, train=jsonl([{"messages": [{"role": "system", "content": "x"}]}]))


def test_the_later_of_two_cases_is_the_duplicate(jsonl, judged):
    turn = [{"role": "user", "content": "Tell me about the gold card."}]
    asked = ["年费是多少？", "年費是多少", "年费是多少？", "2023年的年费是多少？"]
    rows = [
        {"id": str(at), "question": text, "history": turn if at == 2 else None}
        for at, text in enumerate(asked)
    ]
    path = jsonl(rows)
    assert faulty(check_gold(path)) == {"1": ["duplicate"]}
    retire_cases(path, ["0"], "asked twice")
    assert check_gold(path).problems == {name: {} for name in "0123"}


def test_an_llm_judge_decides_the_doubtful_pairs():
    with MockLlm(lambda call: {"reason": "r", "score": 4 * ("restart" in call.data["second"])}) as server:
        llm = {"base_url": server.url, "model": "m"}
        gold = {"question": ["How do I reboot the office router?"]}
        for other, leaked in (("restart", 1), ("sell", 0)):
            train = {"question": [f"How do I {other} the office router?"]}
            assert check_gold(gold, train=train, judge="llm", llm=llm).counts["leaked"] == leaked


def test_a_second_check_judges_only_what_changed(pairs, corpus, judged, monkeypatch):
    cases = [pair | {"answer": pair["answer"] + " or so."} for pair in pairs[:2]]
    first = check_gold(cases, corpus)
    assert len(judged) == 2
    check_gold(cases, edited(corpus, "300", "400"))
    assert judged[2:] == ["Alice Moreno or so."]
    monkeypatch.delattr(check, "Corpus")
    assert check_gold(cases, corpus) == first


def test_a_failed_judgment_is_neither_a_pass_nor_stale(pairs, corpus, judged):
    report = check_gold([pairs[0] | {"answer": "BREAK in 14 days."}], corpus)
    assert (report.problems, report.passed) == ({"refund": {"unchecked": "the reply was cut short"}}, False)


def test_the_set_as_a_whole(pairs, corpus, judged):
    cases = [pairs[0] | {"colloquial": True}, pairs[1] | {"colloquial": False}]
    asked = ["How soon are refunds paid"] * 3 + ["What is the difference between gold and silver?"] * 5
    found = check_gold(cases, corpus, logs={"query": asked}, gold={"per_kind": 2}).coverage
    assert (found.uncovered, found.covered_chunks, found.colloquial) == ({"退货": 1, "门店": 1}, 2, 0.5)
    assert found.thin_kinds == ["multi-passage", "comparison", "negation", "unanswerable"]
    assert (found.unasked, found.rare_kinds) == ({asked[-1]: 5}, {"comparison": (5 / 8, 0)})


def test_the_command_writes_a_row_for_every_case(gold, corpus, jsonl, cli):
    retire_cases(gold, ["店长"], "closed")
    before = Path(gold).read_bytes()
    now = jsonl(edited(corpus, "14 days", "30 days"))
    shown = cli("gold", "check", gold, "--corpus", now, "--out", "out.jsonl", code=1).out
    assert "“14” has changed" in shown
    rows = [json.loads(line) for line in Path("out.jsonl").read_text("utf-8").splitlines()]
    assert [row["problems"] for row in rows] == [["stale"], [], [], []]
    assert cli("gold", "check", gold, "--json").json["stale"] is None
    cli("gold", "check", gold, "--out", gold, code=2)
    assert Path(gold).read_bytes() == before
