import json
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import openpyxl
import pytest

from ragcaliper import InputError, import_gold
from ragcaliper.gold.files import add_cases, read_gold, update_cases

CASE = {
    "id": "n",
    "question": "几点开门？",
    "reference": ["七点"],
    "evidence": ['他说："七点，\n开门"'],
    "tier": "core",
}


@pytest.mark.parametrize("suffix", [".jsonl", ".json", ".csv", ".tsv", ".xlsx"])
def test_cases_read_back_as_they_were_added_and_updated(suffix):
    path = Path("gold" + suffix)
    assert add_cases(path, [CASE, {"question": "Why?", "answerable": False}])[0] == "n"
    assert add_cases(path, [CASE, {"question": "Why?"}]) == []
    update_cases(path, {"n": {"retired": "closed", "tier": None}})
    first, second = read_gold(path).samples.to_dicts()
    assert {name: first[name] for name in ("question", "reference", "evidence")}.items() <= CASE.items()
    assert (first["retired"], first.get("tier")) == ("closed", None)
    assert (second["answerable"], second["retired"]) == (False, None)


def test_other_lines_keep_their_bytes_and_unknown_keys_stay():
    lines = ['{"query":"A?","x":1.50}\r\n', "\r\n", '{"query":"B?","Tier":"full","own":{"k":[1]},"z":null}']
    (path := Path("gold.jsonl")).write_bytes("".join(lines).encode("utf-8-sig"))
    update_cases(path, {read_gold(path).samples["id"][1]: {"tier": "core"}})
    add_cases(path, [{"id": "c", "question": "C?"}])
    lines[2:] = [lines[2].replace("full", "core") + "\r\n", '{"id":"c","query":"C?"}\r\n']
    assert path.read_bytes() == "".join(lines).encode("utf-8-sig")


def test_a_csv_file_keeps_its_encoding_title_separator_and_quoting():
    text = '客服测试集\r\n编号;问题;答案;备注\r\n"007";"几点\n开门？";七点;旧的\r\n008;哪里停车？;北门;\r\n'
    (path := Path("gold.csv")).write_bytes(text.encode("gbk"))
    update_cases(path, {"008": {"reference": ["南门"]}})
    add_cases(path, [{"id": "9", "question": "=1+1", "reference": "二"}])
    assert path.read_bytes().decode("gbk") == text.replace("北门", "南门") + "9; =1+1;二;\r\n"
    update_cases(path, {"007": {"retired": "搬家了"}})
    assert read_gold(path).samples["retired"].to_list() == ["搬家了", None, None]


def test_a_new_column_keeps_a_typed_header_and_so_the_meaning_of_its_rows():
    (path := Path("gold.csv")).write_text('id, question\na, "Well, when?"\nb, Where?\n')
    update_cases(path, {"b": {"tier": "core"}})
    assert read_gold(path).samples.rows() == [("a", "Well, when?", None), ("b", "Where?", "core")]


def test_a_json_array_keeps_its_indentation():
    rows = [{"id": "a", "question": "A?"}]
    (path := Path("gold.json")).write_text(json.dumps(rows, indent=4) + "\n")
    add_cases(path, [{"id": "b", "question": "B?"}])
    assert path.read_text() == json.dumps([*rows, {"id": "b", "question": "B?"}], indent=4) + "\n"


def test_a_case_keeps_its_made_id_when_its_question_changes(jsonl):
    path = jsonl([{"question": "Wat?"}])
    [name] = read_gold(path).samples["id"]
    update_cases(path, {name: {"question": "What?"}})
    assert read_gold(path).samples.row(0) == (name, "What?")


def test_a_workbook_keeps_other_sheets_and_holds_no_new_formula():
    book = openpyxl.Workbook()
    book.active.append(["question", "reference"])
    book.active.append(["A?", "a"])
    book.create_sheet("notes").append(["keep me"])
    book.save(path := Path("gold.xlsx"))
    add_cases(path, [{"question": "=1+1"}])
    assert read_gold(path).samples["question"].to_list() == ["A?", "=1+1"]
    book = openpyxl.load_workbook(path)
    assert book["notes"]["A1"].value == "keep me"
    book["notes"]["A2"] = "=1+1"
    book.save(path)
    with pytest.raises(InputError, match="formulas"):
        add_cases(path, [{"question": "B?"}])


@pytest.mark.parametrize(
    ("name", "content", "change", "message"),
    [
        ("g.jsonl", b'{"id":"a","question":"A?"}\n', {"b": {"tier": "core"}}, "no case 'b'"),
        ("g.jsonl", b'{"id":"a","question":"A?"}\n', {"a": {"answerable": "perhaps"}}, "left as it was"),
        ("g.json", b'{"cases":[{"id":"a","question":"A?"}]}', {"a": {"tier": "core"}}, "plain list"),
        ("g.csv", "id,question\na,Où est le café ?\n".encode("cp1252"), {"a": {"x": "旧"}}, "left as it was"),
    ],
)
def test_a_change_that_cannot_be_made_leaves_the_file_alone(name, content, change, message):
    (path := Path(name)).write_bytes(content)
    with pytest.raises(InputError, match=message):
        update_cases(path, change)
    assert path.read_bytes() == content
    assert list(Path().iterdir()) == [path]


def test_writers_at_once_lose_nothing():
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda n: add_cases(Path("gold.jsonl"), [{"question": f"Q{n}?"}]), range(12)))
    assert read_gold("gold.jsonl").samples.height == 12


def test_a_mistyped_path_leaves_no_folder_behind():
    with pytest.raises(InputError, match="typo"):
        update_cases(Path("typo/gold.jsonl"), {"n": {"tier": "core"}})
    assert not Path("typo").exists()


def test_a_case_for_any_user_is_not_imported_again_for_one(jsonl):
    add_cases(Path("gold.jsonl"), [CASE])
    added = import_gold(jsonl([CASE | {"user": "ann"}]), "gold.jsonl", progress=False)
    assert (added.ids, added.left_out["known"]) == ([], 1)
