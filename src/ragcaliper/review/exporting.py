"""A queue for another tool, as blind as the labelling page: no scores, labels, ids or marks on traps."""

import json
from dataclasses import replace
from pathlib import Path
from typing import Any, Literal
from xml.etree import ElementTree

import polars as pl

from ragcaliper.errors import InputError
from ragcaliper.language import tr
from ragcaliper.metrics.rubrics import material
from ragcaliper.results.files import write_table, write_text
from ragcaliper.review.queue import Queue
from ragcaliper.review.rubric import Rubric, said

Tool = Literal["sheet", "label-studio", "argilla"]
Rows = list[dict[str, str]]

BOXES = {"question": "new_question", "reference": "new_reference", "grades": "grades", "note": "note"}
"""The name of each text box, by the field of a label that it fills."""


def export_queue(queue: Queue, path: str | Path, tool: Tool = "sheet") -> None:
    """Write a spreadsheet, or a folder for Label Studio or Argilla."""
    if Path(path).is_file() or any(Path(path).glob("*")):  # it may hold somebody's labels by now
        raise InputError(tr(f"{path} exists. Name a new one.", f"{path} 已存在，请换一个名称。"))
    shows, rows = queue.plan.rubric.shows, []
    for number, sample in enumerate(queue.samples, 1):
        numbered = [f"[{at}] {text}" for at, text in enumerate(sample.contexts or (), 1)]
        shown = material(replace(sample, contexts=numbered), shows)
        rows.append({"item": f"{queue.plan.id}-{number}"} | {name: shown.get(name) or "–" for name in shows})
    writers = {"sheet": _write_sheet, "label-studio": _write_label_studio, "argilla": _write_argilla}
    writers[tool](queue, rows, Path(path))


def titles() -> dict[str, str]:
    return {
        "history": tr("Earlier turns", "之前的对话"),
        "question": tr("Question", "问题"),
        "contexts": tr("Passages", "段落"),
        "reference": tr("Reference", "参考答案"),
        "answer": tr("Answer", "回答"),
        "rubric": tr("Rubric", "标注标准"),
        "label": tr("Verdict", "结论"),
        "spans": tr("At fault", "有问题的文字"),
        "new_question": tr("Your wording of the question", "修改后的问题"),
        "new_reference": tr("Your reference", "你写的参考答案"),
        "grades": tr("A grade for each passage, such as 3 0 1", "各段落的分数，如 3 0 1"),
        "note": tr("Note", "备注"),
    }


def _boxes(rubric: Rubric) -> list[str]:
    return [BOXES[name] for name in (*rubric.writes, "note")]


def _write_sheet(queue: Queue, rows: Rows, path: Path) -> None:
    rubric = queue.plan.rubric
    choices = " / ".join(said(each.title) for each in rubric.verdicts.values())
    blanks = dict.fromkeys(["label", "rater", *_boxes(rubric)], pl.lit(None, pl.String))
    about = {"rubric": rubric.in_full()} if path.suffix.lower() == ".xlsx" else None
    write_table(pl.DataFrame(rows).with_columns(choices=pl.lit(choices), **blanks), path, about)


def _write_label_studio(queue: Queue, rows: Rows, folder: Path) -> None:
    rubric, words = queue.plan.rubric, titles()
    view, add = ElementTree.Element("View"), ElementTree.SubElement

    def show(name: str) -> None:
        add(view, "Header", value=words[name])
        add(view, "Text", name=name, value=f"${name}")

    for shown in rubric.shows:
        show(shown)
    subject = rubric.shows[-1]
    if "answer" in rubric.shows:
        add(add(view, "Labels", name="spans", toName="answer"), "Label", value=words["spans"])
    choices = add(view, "Choices", name="label", toName=subject, required="true", showInline="true")
    for name, verdict in rubric.verdicts.items():  # in a configuration, $ starts a variable
        add(choices, "Choice", value=said(verdict.title).replace("$", "＄"), alias=name)
    for name in _boxes(rubric):
        add(view, "TextArea", name=name, toName=subject, placeholder=words[name], maxSubmissions="1")
    show("rubric")
    ElementTree.indent(view)
    write_text(folder / "config.xml", ElementTree.tostring(view, "unicode") + "\n")
    _write_json(folder / "tasks.json", [{"data": row | {"rubric": rubric.in_full()}} for row in rows])


def _write_argilla(queue: Queue, rows: Rows, folder: Path) -> None:
    """The layout that `Dataset.from_disk` reads."""
    rubric, words = queue.plan.rubric, titles()

    def part(name: str, kind: str, required: bool = False, **more: Any) -> dict[str, Any]:
        return {"name": name, "title": words[name], "required": required, "settings": {"type": kind} | more}

    options = [{"value": name, "text": said(each.title)} for name, each in rubric.verdicts.items()]
    questions = [part("label", "label_selection", True, options=options)]
    if "answer" in rubric.shows:
        marks = [{"value": "fault", "text": words["spans"]}]
        questions.append(part("spans", "span", field="answer", options=marks))
    settings = {
        "guidelines": rubric.in_full(),
        "fields": [part(name, "text", True, use_markdown=False) for name in rubric.shows],
        "questions": questions + [part(name, "text", use_markdown=False) for name in _boxes(rubric)],
        "allow_extra_metadata": False,
        "distribution": {"strategy": "overlap", "min_submitted": queue.plan.per_item},
    }
    _write_json(folder / ".argilla" / "settings.json", settings)
    _write_json(folder / ".argilla" / "dataset.json", {"name": queue.plan.name})
    _write_json(folder / "records.json", [{"id": row.pop("item"), "fields": row} for row in rows])


def _write_json(path: Path, value: object) -> None:
    """In ASCII, since Argilla reads it in the locale's encoding."""
    write_text(path, json.dumps(value, indent=1) + "\n")
