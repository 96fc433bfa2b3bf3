"""Labels that come back from a spreadsheet, Label Studio or Argilla."""

import json
import re
from collections import defaultdict
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from ragcaliper.errors import InputError
from ragcaliper.language import tr
from ragcaliper.review.columns import ITEM, LABEL, RATER, texts
from ragcaliper.review.desk import checked, rater_name
from ragcaliper.review.exporting import BOXES
from ragcaliper.review.queue import Label, Queue
from ragcaliper.samples.cells import number
from ragcaliper.samples.table import Table
from ragcaliper.samples.tables import read_table

Found = dict[str, Any]
"""One person's answers about one item, by the names that the export gave them."""


def import_labels(
    queue: Queue,
    source: object,
    *,
    rater: str | None = None,
    names: Mapping[str, str] | None = None,
    encoding: str | None = None,
) -> int:
    """Store a file's labels, all of them or none, and return how many were new or changed.

    `rater` is whoever filled in the rows that name nobody. `names` maps a tool's user ids to people's names.
    """
    if isinstance(source, str | Path) and Path(source).is_dir():
        source = Path(source) / "records.json"
    table = read_table(source, encoding=encoding, expect=(*ITEM, *LABEL, *RATER, "annotations", "responses"))
    labels = _labels_in(table, queue, rater or "", names or {})
    if not labels:
        raise InputError(tr(f"{table.source} holds no labels.", f"{table.source} 中没有标注结果。"))

    def content(label: Label | None) -> object:
        return label and (label.substance, label.spans, label.note)

    with queue.changing() as fresh:
        new = [e for e in labels if content(fresh.standings[e.item - 1].latest.get(e.rater)) != content(e)]
        for label in new:
            fresh.note(label)
    return len(new)


def _labels_in(table: Table, queue: Queue, rater: str, names: Mapping[str, str]) -> list[Label]:
    read = _label_studio if table.find("annotations") else _argilla if table.find("responses") else _sheet
    labels: dict[tuple[int, str], Label] = {}
    for at, row in enumerate(_rows(table, as_sheet=read is _sheet)):
        try:
            for found in (each for each in read(row) if each.get("label")):
                who = str(found.get("rater") or rater)
                label = _label(queue, found, names.get(who, who))
                if labels.setdefault((label.item, label.rater), label).substance != label.substance:
                    raise InputError(tr(f"{who!r} labelled this item twice.", f"{who!r} 重复标注了这一条。"))
        except ValidationError as error:
            fault = error.errors()[0]
            raise table.error(at, str(fault["loc"][0]), fault["msg"]) from None
        except ValueError as error:
            raise table.error(at, None, str(error)) from None
        except (KeyError, TypeError, AttributeError, IndexError):
            problem = tr(
                "it is not as Label Studio or Argilla exports it.",
                "不是 Label Studio 或 Argilla 的导出格式。",
            )
            raise table.error(at, None, problem) from None
    return list(labels.values())


def _rows(table: Table, *, as_sheet: bool) -> list[Found]:
    columns = {name: table.find(name) for name in ("id", "data", "annotations", "responses")}
    if as_sheet:
        columns = {"item": table.require(*ITEM), "label": table.require(*LABEL), "rater": table.find(*RATER)}
        columns |= {name: table.find(name) for name in BOXES.values()}
        columns["seconds"] = table.find("seconds", "lead_time")
    cells = zip(*(texts(table, column) for column in columns.values()), strict=True)
    return [dict(zip(columns, row, strict=True)) for row in cells]


def _sheet(row: Found) -> Iterator[Found]:
    yield row | {"seconds": number(row["seconds"])}


def _label_studio(task: Found) -> Iterator[Found]:
    for each in json.loads(task["annotations"] or "[]"):
        who = each.get("completed_by")
        found = {"item": json.loads(task["data"])["item"], "seconds": each.get("lead_time"), "spans": []}
        found |= {"rater": who.get("email") if isinstance(who, dict) else who, "at": each.get("updated_at")}
        for result in () if each.get("was_cancelled") else each["result"]:
            value = result["value"]
            if result["from_name"] == "spans":
                found["spans"].append(value)
            else:
                found[result["from_name"]] = "\n".join(value.get("choices") or value.get("text") or ())
        yield found


def _argilla(record: Found) -> Iterator[Found]:
    by_user: dict[str, Found] = defaultdict(dict)
    for question, responses in json.loads(record["responses"] or "{}").items():
        for each in responses:
            by_user[each["user_id"]][question] = each["value"]
    yield from (found | {"item": record["id"], "rater": user} for user, found in by_user.items())


def _label(queue: Queue, found: Found, who: str) -> Label:
    plan, item = queue.plan, found["item"]
    key = re.fullmatch(rf"{plan.id}-(\d{{1,9}})", str(item), re.IGNORECASE)
    if not key or not 1 <= (place := int(key[1])) <= len(plan.items):
        raise InputError(
            tr(f"{item!r} is not an item of {plan.name!r}.", f"{item!r} 不是队列 {plan.name!r} 中的条目。")
        )
    if not who:
        raise InputError(
            tr(
                "it names no rater. Fill in the column, or give --rater.",
                "缺少标注人，请填写 rater 列或使用 --rater。",
            )
        )
    sample = queue.samples[place - 1]
    fields: Found = {name: found.get(box) or "" for name, box in BOXES.items()}
    fields["grades"] = [int(each) for each in re.findall(r"-?\d+", fields["grades"])]
    fields["spans"] = [_span(each, sample.answer or "") for each in found.get("spans") or ()]
    fields |= {name: found[name] for name in ("at", "seconds") if found.get(name)}
    rubric = plan.rubric
    label = Label(**fields, verdict=found["label"], item=place, rater=rater_name(who), rubric=rubric.version)
    label.at = label.at.astimezone()
    return checked(label, rubric, sample)


def _span(value: Found, answer: str) -> tuple[int, int]:
    """A browser may count an emoji twice, so where the words are given too, they decide."""
    words = re.finditer(re.escape(value["text"]), answer) if value.get("text") else ()
    places = (found.span() for found in words)
    return min(places, key=lambda span: abs(span[0] - value["start"]), default=(value["start"], value["end"]))
