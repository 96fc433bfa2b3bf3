import json
from pathlib import Path

import openpyxl
import pytest

from ragcaliper import InputError, draw_queue, export_queue, import_labels, load_queue

ANSWER = "=😀 It is <b>free</b>."


@pytest.fixture
def queue():
    rows = [
        {"id": f"secret{at}", "question": "免费吗？", "answer": ANSWER, "contexts": ["No."]}
        for at in range(2)
    ]
    return draw_queue(rows, name="q")


def labels():
    return [
        (e.item, e.rater, e.verdict, e.spans, e.seconds)
        for each in load_queue("q").standings
        for e in each.given()
    ]


def test_a_spreadsheet_goes_out_and_comes_back(queue, cli):
    cli("review", "export", "q", "q.xlsx")
    book = openpyxl.load_workbook("q.xlsx")
    columns = {cells[0].value: cells for cells in book.active.columns}
    assert (columns["answer"][1].value, columns["answer"][1].data_type) == (ANSWER, "s")
    assert "secret" not in str([*book.active.values])
    columns["label"][1].value, columns["label"][2].value = " Faithful", "不忠实"
    book.save("q.xlsx")
    with pytest.raises(InputError, match="exists"):
        export_queue(queue, "q.xlsx")
    with pytest.raises(InputError, match="names no rater"):
        import_labels(queue, "q.xlsx")
    cli("review", "import", "q", "q.xlsx", "--rater", "Ann")
    assert import_labels(queue, "q.xlsx", rater="ann") == 0
    assert labels() == [(1, "ann", "faithful", [], None), (2, "ann", "unfaithful", [], None)]
    shown = cli("review", "show", "q", "--json", "--out", "labels.csv").json
    assert (shown["counts"]["settled"], shown["reviewers"][0]["labels"]) == (2, 2)
    assert "secret1" in Path("labels.csv").read_text("utf-8")


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("{}-2,ann,great", "'great' is not one of"),
        ("{}-3,ann,faithful", "not an item of 'q'"),
        ("q00000000-2,ann,faithful", "not an item of 'q'"),
        ("{}-1,ann,unfaithful", "twice"),
    ],
)
def test_one_bad_row_stores_nothing(queue, line, message):
    Path("q.csv").write_text(
        f"item,rater,label\n{queue.plan.id}-1,ann,faithful\n{line.format(queue.plan.id)}\n"
    )
    with pytest.raises(InputError, match=f"3: .*{message}"):
        import_labels(queue, "q.csv")
    assert labels() == []


def test_label_studios_annotations_are_read_and_its_skips_are_not(queue):
    export_queue(queue, "out", "label-studio")
    tasks = json.loads(Path("out/tasks.json").read_bytes())
    result = [
        {"from_name": "label", "value": {"choices": ["unfaithful"]}},
        {"from_name": "spans", "value": {"start": 13, "end": 17, "text": "free"}},  # in UTF-16 units
    ]
    tasks[0]["annotations"] = [{"completed_by": 7, "lead_time": 4.5, "result": result}]
    tasks[1]["annotations"] = [{"completed_by": 7, "was_cancelled": True, "result": result}]
    Path("back.json").write_text(json.dumps(tasks))
    import_labels(queue, "back.json", names={"7": "lin"})
    assert labels() == [(1, "lin", "unfaithful", [(12, 16)], 4.5)]


def test_argillas_responses_are_read_by_user(queue):
    export_queue(queue, "out", "argilla")
    records = json.loads(Path("out/records.json").read_bytes())
    records[0]["responses"] = {}
    records[1]["responses"] = {
        "label": [{"user_id": "u1", "value": "faithful"}, {"user_id": "u2", "value": "unfaithful"}],
        "spans": [{"user_id": "u2", "value": [{"start": 12, "end": 16, "label": "fault"}]}],
    }
    Path("out/records.json").write_text(json.dumps(records))
    import_labels(queue, "out")
    assert labels() == [(2, "u1", "faithful", [], None), (2, "u2", "unfaithful", [(12, 16)], None)]
