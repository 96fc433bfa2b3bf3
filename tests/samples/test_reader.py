"""What columns and cells mean."""

import json
from dataclasses import dataclass
from types import SimpleNamespace

import numpy as np
import pandas as pd
import polars as pl
import pytest

from ragcaliper import evaluate
from ragcaliper.errors import InputError
from ragcaliper.results.files import write_table
from ragcaliper.samples.reader import frame_of, read_samples, sample_from
from ragcaliper.samples.sample import FIELDS, Sample, iter_samples
from ragcaliper.samples.tools import read_calls


def read_one(row, **options):
    """The fields and tags that a row gets, without the id made for it."""
    return read_samples([row], **options).samples.drop("id").row(0, named=True)


def read_csv(tmp_path, text, **options):
    (path := tmp_path / "samples.csv").write_text(text, encoding="utf-8")
    return read_samples(path, **options)


def is_metric(name):
    return name in ("faithfulness", "refusal_rate")


@pytest.mark.parametrize(
    "names",
    [
        "question answer contexts ground_truths",
        "question response retrieved_contexts ground_truth",
        "user_input response retrieved_contexts reference",
        "input actual_output retrieval_context expected_output",
        "input actualOutput retrievalContext expectedOutput",
        "query answer context truth",
        "inputs.query outputs.response inputs.context inputs.ground_truth",
        "问题 回答 上下文 标准答案",
        "测评问题 实际回答 检索内容 参考答案",
        "问题 答案 上下文 标准答案",
        "问题 回答 上下文 答案",
    ],
)
def test_known_column_names(names):
    dataset = read_samples([dict(zip(names.split(), "qacr", strict=True))])
    assert dataset.samples.drop("id").rows() == [("q", "a", ["c"], ["r"])]
    assert dataset.mapping == dict(
        zip(["question", "answer", "contexts", "reference"], names.split(), strict=True)
    )


def test_two_aliases_may_fill_each_others_gaps_but_not_disagree():
    rows = [{"question": "a"}, {"user_input": "b"}, {"question": "c", "user_input": "c"}]
    assert read_samples(rows).samples["question"].to_list() == ["a", "b", "c"]
    rows.append({"question": "d", "user_input": "e"})
    with pytest.raises(InputError, match=r"row 4: 'question' and 'user_input' both mean question.*--column"):
        read_samples(rows)
    with pytest.raises(InputError, match="both mean question"):
        sample_from(rows[3])
    assert read_one(rows[3], columns={"question": "User Input"}) == {"question": "e", "source.question": "d"}


def test_one_list_of_references_may_include_the_other():
    row = {"question": "q", "ground_truth": "a", "ground_truths": ["a", "b"]}
    assert read_one(row)["reference"] == sample_from(row).reference == ["a", "b"]


def test_a_table_without_questions_is_refused_with_the_fix():
    rows = [{"Frage": "Wann?", "context": ["c"]}]
    with pytest.raises(InputError, match=r"no column 'question'.*'Frage', 'context'.*--column question=NAME"):
        read_samples(rows)
    assert read_samples(rows, columns={"question": "Frage"}).mapping["question"] == "Frage"
    with pytest.raises(InputError, match="no column 'Fragen'"):
        read_samples(rows, columns={"question": "Fragen"})
    with pytest.raises(InputError, match="no field 'prompt'"):
        read_samples(rows, columns={"prompt": "Frage"})


@pytest.mark.parametrize(
    ("row", "gold"),
    [
        ({"答案": "a", "上下文": ["c"]}, {"reference": ["a"], "evidence": ["c"]}),
        ({"answer": "a", "contexts": ["c"]}, {"reference": ["a"], "evidence": ["c"]}),
        ({"answer": "old", "ground_truth": "a"}, {"reference": ["a"]}),
        ({"response": "old", "retrieved_contexts": ["old"], "retrieved_ids": ["1"], "citations": ["1"]}, {}),
        ({"retrieval_context": ["old"], "context": ["c"]}, {"evidence": ["c"]}),
        ({"id": "1", "answer": "old", "contexts": ["old"], "reasons": {}, "claims": []}, {}),
    ],
)
def test_with_a_target_no_output_is_read(row, gold):
    assert read_one({"question": "q"} | row, with_target=True) == {"question": "q"} | gold


def test_gold_never_stands_in_for_output():
    golden = {"input": "q", "actualOutput": None, "retrievalContext": None, "context": ["c"], "truth": "a"}
    assert read_one(golden) == {"question": "q", "reference": ["a"], "evidence": ["c"]}


PASSAGES = [{"id": "007", "text": "a"}, {"id": 8, "text": "b", "score": 0.5}]
WITH_IDS = {"contexts": ["a", "b"], "context_ids": ["007", "8"]}
STRUCTURED = {"answer": "a", "citations_used": [1, "d2"], "confidence": 0.5, "insufficient_evidence": False}
UNPACKED = {"answer": "a", "citations": ["1", "d2"], "confidence": 0.5, "insufficient_evidence": False}
GRADED = {"relevant_ids": ["d1", "02"], "relevant_grades": [2.0, 0.0]}
HISTORY = {"history": [{"role": "user", "content": "a"}, {"role": "assistant", "content": "b"}]}


@dataclass
class Message:
    type: str
    content: str


def document(id, text):
    return SimpleNamespace(page_content=text, metadata={"id": id}, id="made-up")


def node(id, text):
    return SimpleNamespace(node=SimpleNamespace(node_id=id, get_content=lambda: text), score=0.5)


@pytest.mark.parametrize(
    ("column", "cell", "fields"),
    [
        ("contexts", '["a","b"]', {"contexts": ["a", "b"]}),
        ("contexts", "['甲', '乙']", {"contexts": ["甲", "乙"]}),
        ("contexts", "['a' \"it's\"\n 'c\\nd']", {"contexts": ["a", "it's", "c\nd"]}),
        ("contexts", "array(['a', 'b'], dtype=object)", {"contexts": ["a", "b"]}),
        ("contexts", "[np.str_('a'), np.str_('b')]", {"contexts": ["a", "b"]}),
        ("contexts", "[“甲”，“乙”]", {"contexts": ["甲", "乙"]}),
        ("contexts", "[Document(metadata={'page': 1}, page_content='a')]", {"contexts": ["a"]}),
        ("contexts", np.array(["a", "b"]), {"contexts": ["a", "b"]}),
        ("contexts", "[1] see annex", {"contexts": ["[1] see annex"]}),
        ("contexts", "[see annex]", {"contexts": ["[see annex]"]}),
        ("contexts", '("Opening hours")', {"contexts": ['("Opening hours")']}),
        ("contexts", '{"name": "Depot", "opens": 7}', {"contexts": ['{"name": "Depot", "opens": 7}']}),
        ("contexts", "a|b\n\nc", {"contexts": ["a|b\n\nc"]}),
        ("contexts", "", {"contexts": []}),
        ("contexts", "[]", {"contexts": []}),
        ("contexts", None, {}),
        ("contexts", float("nan"), {}),
        ("contexts", PASSAGES, WITH_IDS),
        ("contexts", str(PASSAGES), WITH_IDS),
        ("contexts", [document("007", "a"), (document(8, "b"), 0.5)], WITH_IDS),
        ("source_nodes", [node("007", "a"), node(8, "b")], WITH_IDS),
        ("reference", "[0, 5]", {"reference": ["[0, 5]"]}),
        ("reference", 1990.0, {"reference": ["1990"]}),
        ("reference", [" "], {}),
        ("retrieved_ids", [7, 8], {"retrieved_ids": ["7", "8"]}),
        ("retrieved_ids", "[007 000  12]", {"retrieved_ids": ["007", "000", "12"]}),
        ("retrieved_ids", "d1; d2，d 3", {"retrieved_ids": ["d1", "d2", "d 3"]}),
        ("retrieved_ids", "[doc 1, doc 2]", {"retrieved_ids": ["doc 1", "doc 2"]}),
        ("retrieved_ids", [("d1", 0.9), {"id": "d2"}], {"retrieved_ids": ["d1", "d2"]}),
        ("citations_used", "[1][2]", {"citations": ["1", "2"]}),
        ("gold_chunk_ids", "{'d1'}", {"relevant_ids": ["d1"]}),
        ("relevant_ids", {"d1": 2, "02": 0}, GRADED),
        ("relevant_ids", [{"id": "d1", "grade": 2}, {"id": "02", "grade": 0}], GRADED),
        ("relevant_ids", "[('d1', 2), ('02', 0)]", GRADED),
        ("answer", STRUCTURED, UNPACKED),
        ("answer", f"```json\n{json.dumps(STRUCTURED)}\n```", UNPACKED),
        ("answer", {"role": "assistant", "content": "a"}, {"answer": "a"}),
        ("answer", '{"price": 9}', {"answer": '{"price": 9}'}),
        ("answer", "", {"answer": ""}),
        ("answer", "None", {"answer": "None"}),
        ("answerable", "否", {"answerable": False}),
        ("confidence", "85 %", {"confidence": 0.85}),
        ("latency", "1.250,5", {"latency": 1250.5}),
        ("latency", "１,２５０.５", {"latency": 1250.5}),
        ("history", [("a", "b")], HISTORY),
        ("history", [Message("human", "a"), Message("ai", "b")], HISTORY),
        ("history", [{"type": "human", "content": "a"}, {"type": "ai", "content": "b"}], HISTORY),
    ],
)
def test_a_cell_means_the_same_in_a_table_and_alone(column, cell, fields):
    row = {"question": "q", column: cell}
    assert read_one(row) == {"question": "q"} | fields
    assert sample_from(row) == Sample(question="q", **fields)


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ({"contexts": str(np.array(["a"] * 2000))}, "NumPy cut this list short"),
        ({"contexts": ["a", "b"], "retrieved_context_ids": ["1"]}, "1 context_ids for 2 contexts"),
        ({"retrieved_ids": '["d1", "d'}, "expected a complete list of ids"),
        ({"retrieved_ids": {"d1": 0.5}}, "expected a list of ids, in order"),
        ({"relevant_ids": {"d1": "high"}}, "expected a number"),
        ({"confidence": 85}, "expected a number from 0 to 1"),
        ({"latency": "1,250"}, "expected a number"),
        ({"answer": ["a", "b"]}, "expected one text"),
        ({"question": [{"content": "a", "type": "human"}]}, "not a conversation"),
    ],
)
def test_a_cell_that_cannot_be_read_is_an_error(row, message):
    with pytest.raises(InputError, match=f"row 2, column '{list(row)[-1]}': .*{message}"):
        read_samples([{"question": "q"}, {"question": "q"} | row])
    with pytest.raises(InputError, match=message):
        sample_from(row)


def test_half_a_character_is_an_error():
    with pytest.raises(InputError, match="row 2, column 'question'"):
        read_samples([{"question": "a"}, {"question": "\ud83d"}])


def test_a_list_cut_short_is_one_context_with_a_warning():
    dataset = read_samples([{"question": "q", "contexts": '["a", "b'}])
    assert dataset.samples["contexts"].to_list() == [['["a", "b']]
    assert "row 1, column 'contexts': this begins like a list" in dataset.warnings[0]


def test_deepeval_joins_contexts_with_bars_and_tables_stay_whole():
    cells = ["a|b", "| a | b |\n|---|---|", "a | b", '["a|b"]']
    samples = read_samples({"input": list("wxyz"), "retrieval_context": cells}).samples
    assert samples["contexts"].to_list() == [["a", "b"], [cells[1]], ["a | b"], ["a|b"]]


def test_blank_cells_of_a_spreadsheet(tmp_path):
    plain = read_csv(tmp_path, "question,answer,contexts,reference\nq,a,c,r\np,,,\n")
    assert plain.samples.drop("id").row(1) == ("p", "", [], None)
    assert "line 3, column 'answer': a blank cell is scored as an empty output" in plain.warnings[0]
    lists = read_csv(tmp_path, "question,answer,contexts\nq,,['c']\np,,\no,,[]\n").samples
    assert lists["contexts"].to_list() == [["c"], None, []]
    assert "answer" not in lists.columns


def test_made_ids_follow_question_history_and_user_and_not_position():
    rows = [
        {"question": "q"},
        {"question": "q", "user": "ann"},
        {"question": "q", **HISTORY},
        {"question": "q"},
    ]
    ids = read_samples(rows).samples["id"].to_list()
    assert len(set(ids)) == 4
    assert ids[3] == f"{ids[0]}-2"
    other = read_samples([{"id": "mine", "question": "p"}, {"question": "q", "answer": "a"}])
    assert other.samples["id"].to_list() == ["mine", ids[0]]


def test_ids_are_text_and_never_repeat():
    frame = pd.DataFrame({"qid": [1, None, 3], "question": list("abc")})
    assert read_samples(frame).samples["id"].gather([0, 2]).to_list() == ["1", "3"]
    assert read_samples([{"id": 2**70, "question": "a"}]).samples["id"][0] == str(2**70)
    rows = [{"id": 1, "question": "a"}, {"id": "2", "question": "b"}, {"id": " 1", "question": "c"}]
    with pytest.raises(
        InputError, match=r"row 3, column 'id': the id '1' is also that of row 1.*--column id="
    ):
        read_samples(rows)
    assert read_samples(rows, columns={"id": ""}).samples["source.id"].to_list() == [1, 2, 1]


def test_tags_are_typed_without_loss(tmp_path):
    text = "question,zip,python,k,hard,faithfulness,metadata\nq,007,3.10,5,TRUE,0.50,{'a': {'b': 1}}\n"
    row = read_csv(tmp_path, text, is_metric=is_metric).samples.drop("id", "question").row(0, named=True)
    tags = {"zip": "007", "python": "3.10", "k": 5, "hard": True}
    assert row == tags | {"source.faithfulness": 0.5, "metadata.a": '{"b": 1}'}


def test_tags_that_look_alike_are_one_slice():
    samples = read_samples({"question": ["a", "b"], "topic": ["caf\xe9", "cafe\u0301 "]}).samples
    assert samples["topic"].to_list() == ["caf\xe9"] * 2


def test_fields_inside_inputs_and_outputs():
    row = {"input": {"question": "q"}, "output": {"answer": "a", "context": PASSAGES}}
    assert read_one(row) == {"question": "q", "answer": "a"} | WITH_IDS


EVERYTHING = [
    Sample(
        id="-001",
        question="=1+1?",
        answer=" 两个 😀\r\n- 三个",
        contexts=["长" * 40_000, "@b"],
        context_ids=["1", "a,b"],
        retrieved_ids=["1"],
        reranked_ids=[],
        relevant_ranks=[1, None],
        citations=["1"],
        confidence=0.25,
        insufficient_evidence=False,
        other_answers=["2"],
        reference=["2", "two"],
        relevant_ids=["1", "9"],
        relevant_grades=[2.0, 0.5],
        evidence=["e"],
        answerable=True,
        history=HISTORY["history"],
        session="s",
        user="+44",
        latency=1.5,
        tool_calls=read_calls([{"name": "look_up", "arguments": {"id": "=1"}, "result": "两个"}]),
        expected_tool_calls=read_calls(["look_up"]),
        must_mention=["两个", "a, b"],
        must_not_contradict=[2],
        refers_to=["the sum"],
        goal="Learn the sum.",
        done_when=["2"],
        target_error=None,
        tags={"=topic": "'=t"},
    ),
    Sample(id="empty", question="q", answer="", contexts=[]),
    Sample(id="unknown", question="q"),
    Sample(id="failed", question="q", target_error="timed out"),
]


def test_samples_become_a_frame_and_back():
    frame = frame_of(EVERYTHING)
    assert frame.drop("=topic").schema == pl.Schema(FIELDS)
    assert frame_of(iter_samples(frame)).equals(frame)
    assert frame_of([Sample(question="q")]).columns == ["id", "question"]


@pytest.mark.parametrize("suffix", [".jsonl", ".csv", ".xlsx", ".parquet"])
def test_our_exports_read_back_to_the_same_samples(tmp_path, suffix):
    samples = frame_of(EVERYTHING)
    rows = samples.with_columns(
        refusal_rate=pl.Series([0.0, 1.0, None, None]),
        reasons=pl.struct(refusal_rate=pl.lit("no answer")),
        claims=pl.concat_list(pl.struct(text=pl.lit("a claim"))),
    )
    write_table(rows, path := tmp_path / f"run{suffix}", {"id": "run"})
    dataset = read_samples(path, is_metric=is_metric)
    assert dataset.samples.drop("source.refusal_rate").to_dicts() == samples.to_dicts()
    assert dataset.version == read_samples(samples).version


@pytest.mark.parametrize("suffix", [".jsonl", ".csv", ".xlsx", ".parquet"])
def test_an_evaluated_run_reads_back(tmp_path, suffix):
    result = evaluate(EVERYTHING[:1] + EVERYTHING[2:], metrics=["latency", "mrr"])
    result.export(path := tmp_path / f"run{suffix}")
    again = read_samples(path, is_metric=lambda name: name in ("latency", "mrr"))
    assert again.version == read_samples(EVERYTHING[:1] + EVERYTHING[2:]).version


USER_FILES = {
    "RAG评估数据集.xlsx": (20, "question answer contexts reference evidence", 1),
    "ragas_zh.xlsx": (4, "question answer contexts reference evidence", 1),
    "ragas_v02_results.csv": (4, "question answer contexts reference", 3),
    "azure_results.jsonl": (200, "question answer contexts reference latency", 1),
    "deepeval_goldens.csv": (
        15,
        "question answer contexts tool_calls reference evidence expected_tool_calls",
        2,
    ),
    "ragchecker_inputs.json": (2, "id question answer contexts context_ids reference", 4),
}


@pytest.mark.parametrize("name", USER_FILES)
def test_files_that_other_tools_saved(public_data, name):
    dataset = read_samples(public_data / "userfiles" / name)
    found = dataset.samples.height, " ".join(dataset.mapping), len(dataset.samples["contexts"][0])
    assert found == USER_FILES[name]


def test_a_file_of_conversations_is_refused(public_data):
    with pytest.raises(InputError, match="no column 'question'"):
        read_samples(public_data / "userfiles" / "deepeval_convo_goldens.json")


@pytest.mark.parametrize(("given", "read"), [("High", 0.9), ("中", 0.5), (" low", 0.1), ("85%", 0.85)])
def test_confidence_may_be_a_word(given, read):
    assert sample_from({"answer": {"answer": "Yes.", "confidence": given}}).confidence == read


@pytest.mark.parametrize("key", ["input_parameters", "inputParameters", "Arguments"])
def test_a_tool_calls_keys_may_be_in_any_case(key):
    (call,) = read_calls([{"toolName": "add", key: {"x": 1}, "isError": True}])
    assert (call["name"], call["arguments"], call["failed"]) == ("add", '{"x": 1}', True)
