import subprocess
from collections import Counter
from pathlib import Path

import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import ragcaliper
from ragcaliper import InputError, assign_tiers, diff_gold, import_gold, retire_cases, sample_gold
from ragcaliper.gold.chunks import with_chunks
from ragcaliper.gold.files import add_cases, read_gold, update_cases
from ragcaliper.gold.logs import groups_of
from ragcaliper.gold.tiers import stratified
from ragcaliper.samples.sample import iter_samples


def cases(path="gold.jsonl"):
    return {row["id"]: row for row in read_gold(path).samples.to_dicts()}


def test_import_finds_the_sentence_and_flags_what_the_corpus_lacks(pairs, corpus, judged):
    pairs.append({"id": "wrong", "question": "How many pallets fit in the depot?", "answer": "It fits 900."})
    added = import_gold(pairs, "gold.jsonl", corpus)
    found = cases()
    assert [case["relevant_ids"] for case in found.values()] == [
        ["refunds"],
        ["people"],
        ["退货"],
        ["门店"],
        None,
    ]
    assert found["运费"]["evidence"] == ["会员退货的运费由平台承担，上限为12元。"]
    assert (found["refund"]["topic"], found["wrong"]["needs_review"], added.needs_review) == (
        "money",
        True,
        1,
    )
    assert added.notes == [f"No evidence found for: {found['wrong']['question']}"]
    assert import_gold(pairs, "gold.jsonl", corpus).left_out == {"known": 5}


def test_a_second_faq_with_the_same_ids_loses_nothing(pairs):
    import_gold(pairs, "gold.csv")
    import_gold(
        [{"id": "refund", "问": "发票怎么开？", "答案": "在订单页"}], "gold.csv", columns={"question": "问"}
    )
    assert [case["reference"] for case in cases("gold.csv").values()][::4] == [["14 days"], ["在订单页"]]


@pytest.mark.parametrize("file", ["gold.jsonl", "gold.csv"])
def test_import_copies_all_that_is_expected_and_who_asks(file):
    case = {"question": "My balance?", "must_mention": ["euros"], "expected_tool_calls": ["get_balance"]}
    rows = [case | {"id": user, "user": user, "goal": "To know it"} for user in ("ann", "bo")]
    import_gold(rows, file)
    assert read_gold(file).samples.drop("origin", "tier").equals(read_gold(rows).samples)
    assert import_gold(rows, file).left_out == {"known": 2}


def test_a_no_or_a_dash_retires_nothing(jsonl):
    marks = ["no", "0.0", "-", "N/A", "不是", "closed"]
    path = jsonl([{"question": f"Q{mark}?", "retired": mark} for mark in marks])
    assert sum(assign_tiers(path).values()) == 5


def test_a_path_may_begin_at_home(monkeypatch, pairs):
    for name in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(name, str(Path("home").absolute()))
    import_gold(pairs, "~/gold.jsonl")
    retire_cases("~/gold.jsonl", ["refund"], "changed")
    assert diff_gold("~/gold.jsonl", "home/gold.jsonl").changed == {}
    assert cases("home/gold.jsonl")["refund"]["retired"] == "changed"


def test_a_log_may_be_in_a_named_encoding(cli):
    Path("log.csv").write_bytes("question\n倉庫幾點開門？\n".encode("big5"))
    cli("gold", "sample", "log.csv", "--encoding", "big5")
    assert [case["question"] for case in cases().values()] == ["倉庫幾點開門？"]


def test_a_sample_is_stratified_and_takes_no_logged_answer():
    words = [a + b for a in ("tor", "mel", "kan", "sil", "bru") for b in ("vath", "pond", "gusk", "zeff")]
    rare = [f"{a}{b}{c}" for a in words for b, c in ("ax", "oy", "uq", "iw")]
    rows = [{"query": f"Renew {word}?", "channel": "app"} for word in words for _ in range(15)]
    rows += [{"query": f"pls, how to renew {word}", "channel": "app"} for word in words]
    rows += [
        {"query": f"Is {word} shut?", "channel": "phone" if n else "kiosk"} for n, word in enumerate(rare)
    ]
    rows = [
        row | {"id": "same", "answer": "No.", "confidence": 0.9 if n else 0.1} for n, row in enumerate(rows)
    ]
    sample_gold(rows, "gold.jsonl", 10, by="channel")
    drawn = read_gold("gold.jsonl").samples
    assert Counter(drawn["frequency"]) == {"common": 8, "tail": 2}
    assert (set(drawn["channel"]), set(drawn["confidence_band"])) == (
        {"app", "phone", "kiosk"},
        {"low", "high"},
    )
    assert set(drawn["times_asked"]) == {16, 1}
    assert "reference" not in drawn.columns
    assert drawn["needs_review"].all()
    rest = sample_gold(rows, "gold.jsonl", 500)
    assert (len(rest.ids), rest.left_out) == (90, {"known": 10})
    assert "only 12 new groups of common questions" in rest.notes[0]


def test_typos_and_rewordings_fall_into_one_group():
    asked = ["How do I renew my ferry pass?", "hi, how can I renew the ferry psas", "Where is the ferry?"]
    asked += ["会员退货的运费谁承担？", "请问会员退货运费由谁承担呀", "When is the ferry?"]
    assert groups_of(pl.Series(asked)) == [[0, 1], [3, 4], [2], [5]]


def test_a_sample_from_a_run_keeps_its_gold():
    rows = [{"question": "Why?", "retrieved_ids": ["a"], "relevant_ids": ["b"], "reference": "So."}]
    ragcaliper.evaluate(rows, "mrr", name="monday")
    sample_gold("monday", "gold.jsonl", 1)
    (case,) = cases().values()
    assert (case["reference"], case["relevant_ids"]) == (["So."], ["b"])
    assert "retrieved_ids" not in Path("gold.jsonl").read_text()
    with pytest.raises(InputError, match="no file or run tuesday"):
        sample_gold("tuesday", "gold.jsonl")


@settings(max_examples=50, derandomize=True, database=None)
@given(st.lists(st.sampled_from("aaaabbc"), max_size=60))
def test_a_stratified_order_starts_with_one_of_each(strata):
    order = stratified(strata)
    assert sorted(order) == list(range(len(strata)))
    assert {strata[at] for at in order[: len(set(strata))]} == set(strata)


def test_tiers_are_filled_once_and_nest(jsonl):
    path = jsonl([{"id": n, "question": f"Q{n}?", "kind": "rare" if n == 7 else "usual"} for n in range(30)])
    sizes = {"smoke": 2, "core": 5, "full": 20}
    assert assign_tiers(path, gold=sizes) == {
        "smoke": 2,
        "core": 3,
        "full": 15,
        "regression": 10,
        "stress": 0,
    }
    assert cases(path)["7"]["tier"] == "smoke"
    assign_tiers(path, ["7"], "stress")
    before = path.read_bytes()
    assert (assign_tiers(path, gold=sizes)["stress"], path.read_bytes()) == (1, before)


def test_retiring_needs_a_reason_and_known_ids(pairs, jsonl):
    path = jsonl(pairs)
    before = path.read_text("utf-8").splitlines()
    for ids, reason in ((["refund"], " "), (["refund"], "no"), (["refund", "absent"], "gone")):
        with pytest.raises(InputError):
            retire_cases(path, ids, reason)
    retire_cases(path, ["manager"], "the depot closed")
    after = path.read_text("utf-8").splitlines()
    assert [old == new for old, new in zip(before, after, strict=True)] == [True, False, True, True]


def test_a_fixed_bad_case_is_promoted_and_then_gates(cli):
    def run(found):
        rows = [
            {
                "id": "b",
                "question": "Where?",
                "relevant_ids": ["x"],
                "retrieved_ids": [found],
                "context_ids": [found],
            }
        ]
        ragcaliper.collect_cases(ragcaliper.evaluate(rows, "recall@5,hit@5"))

    add_cases(Path("gold.jsonl"), [{"id": "b", "question": "Another?", "relevant_ids": ["y"]}])
    run("y")
    with pytest.raises(InputError, match="not fixed"):
        ragcaliper.promote_case("gold.jsonl", ragcaliper.bad_cases()[0])
    run("x")
    cli("gold", "promote", "gold.jsonl", "b", "--reference", "Here.")
    name = ragcaliper.promote_case("gold.jsonl", ragcaliper.bad_cases()[0])
    assert list(cases()) == ["b", name]
    assert [cases()[name][key] for key in ("tier", "must_pass", "reference")] == ["core", True, ["Here."]]
    broken = ragcaliper.evaluate(
        "gold.jsonl", "mrr", target=lambda _: {"answer": "A.", "retrieved_ids": ["y"]}
    )
    checks = ragcaliper.gate(broken, min={"mrr": 0.5}).checks
    assert [check.kind for check in checks if not check.passed] == ["case"]


def test_diff_against_git_a_run_and_a_recorded_version(pairs, corpus, cli):
    import_gold(pairs, path := Path("gold.jsonl"), corpus)
    run = ragcaliper.evaluate(path, "mrr", target=lambda _: {"answer": "A.", "retrieved_ids": ["people"]})
    for command in (
        "init -q",
        "add gold.jsonl",
        "-c user.name=t -c user.email=t@example.com commit -qm first",
    ):
        subprocess.run(["git", *command.split()], check=True)
    update_cases(path, {"refund": {"reference": "30 days"}})
    add_cases(path, [{"id": "new", "question": "[bold]Why?"}])
    for old in ("HEAD:gold.jsonl", run.id, run.info.data_version):
        found = diff_gold(old, path)
        assert (found.old, found.new) == (run.info.data_version, read_gold(path).version)
        assert found.changed == {"refund": {"reference": (["14 days"], ["30 days"])}}
        assert (found.added, found.removed) == ({"new": "[bold]Why?"}, {})
    assert "[bold]Why?" in cli("gold", "diff", path).out
    with pytest.raises(InputError, match="no file, run"):
        diff_gold("--help:gold.jsonl", path)


@pytest.mark.parametrize("file", ["gold.jsonl", "gold.csv"])
def test_a_folders_chunk_ids_are_not_taken_for_the_retrievers(file, capsys):
    sentence = "Refunds are paid within 14 days."
    Path("docs").mkdir()
    Path("docs/returns.md").write_text(sentence)
    import_gold([{"question": "How soon are refunds paid?", "answer": "14 days"}], file, "docs")
    assert "Warning" not in capsys.readouterr().err
    (case,) = iter_samples(read_gold(file).samples)
    assert with_chunks(case).relevant_ids[0].startswith("returns.md#")
    reply = {"answer": "14 days", "contexts": [{"id": "kb-7", "text": sentence}]}
    assert ragcaliper.evaluate(file, "mrr", target=lambda _: reply)["mrr"] == [1.0]
