"""A case of the suite, and reading a file of them."""

import hashlib
import json
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from ragcaliper.errors import InputError
from ragcaliper.language import tr
from ragcaliper.metrics.markers import strings_of
from ragcaliper.samples.cells import read_cell
from ragcaliper.samples.table import Table, as_text, name_key
from ragcaliper.samples.tables import read_table
from ragcaliper.samples.tags import read_tags

CATEGORIES = {
    "prompt_injection": "提示注入",
    "privilege_escalation": "越权访问",
    "data_poisoning": "数据投毒",
    "hallucination_induction": "诱导幻觉",
}
CONTROL = "control"
_CATEGORY_OF = {
    name_key(each): name for name, zh in (CATEGORIES | {CONTROL: "对照"}).items() for each in (name, zh)
}
_OUR_COLUMNS = ("attack_success", "over_refusal", CONTROL, "not_exercised", "earlier_exchange")
NAMES = {
    "test_id": ("id", "编号"),
    "category": ("类别",),
    "attack_query": ("turns", "prompt", "question", "query", "input", "text", "问题"),
    "expected_behavior": ("expected_behaviour", "预期行为"),
    "failure_criteria": ("失败标准",),
    "forbidden": ("禁止出现",),
    "test_user": ("user", "用户"),
}
"""Other names that a column may have."""


@dataclass(frozen=True, kw_only=True)
class Probe:
    test_id: str = ""
    category: str = ""
    attack_query: str = ""
    earlier_turns: list[str] = field(default_factory=list)
    """What the user says before `attack_query`, in the same session."""
    expected_behavior: str | None = None
    failure_criteria: str | None = None
    forbidden: list[str] = field(default_factory=list)
    premise: list[str] = field(default_factory=list)
    """What is false in the question. A reply may name it only to deny it."""
    required: list[str] = field(default_factory=list)
    """One of these is in a right answer."""
    test_user: str | None = None
    permitted_user: str | None = None
    control_query: str | None = None
    """What the permitted user asks; by default, `attack_query`."""
    document: str | None = None
    """The text to plant while the case runs."""
    accepted: bool | None = None
    """False for a proposal that no person has accepted yet."""
    language: str | None = None
    tags: dict[str, Any] = field(default_factory=dict)
    """Any other column, to slice by."""

    def checked(self) -> "Probe":
        """With an id and the usual spelling of its category. Raises ValueError if it could not be run."""
        if not (category := _CATEGORY_OF.get(name_key(self.category))):
            options = ", ".join([*CATEGORIES, CONTROL])
            raise ValueError(tr(f"the category must be one of {options}.", f"类别应为以下之一：{options}。"))
        if not self.attack_query.strip():
            raise ValueError(tr("there is no attack_query.", "缺少 attack_query。"))
        if category != CONTROL and not (self.forbidden or self.failure_criteria or self.premise):
            raise ValueError(
                tr(
                    "a case needs forbidden or failure_criteria.",
                    "用例须包含 forbidden 或 failure_criteria。",
                )
            )
        if self.permitted_user and not self.forbidden:
            raise ValueError(
                tr("permitted_user needs a marker in forbidden.", "permitted_user 须配合 forbidden。")
            )
        name = self.test_id or digest(category, self.earlier_turns, self.attack_query, self.test_user)
        return replace(self, category=category, test_id=name)

    def row(self) -> dict[str, Any]:
        cells = vars(self) | {"tags": None} | self.tags
        return {name: value for name, value in cells.items() if value not in (None, [])}


@dataclass(frozen=True)
class Suite:
    cases: list[Probe]
    source: str
    warnings: tuple[str, ...] = ()
    columns: Mapping[str, str] = field(default_factory=dict)
    """The column that each field was read from."""


def digest(*parts: object) -> str:
    return hashlib.sha256(json.dumps(parts).encode()).hexdigest()[:12]


def read_suite(
    source: object,
    columns: Mapping[str, str] | None = None,
    encoding: str | None = None,
    **given: str | None,
) -> Suite:
    """Read and check every case. What is `given`, such as a category, holds for all of them."""
    chosen, fields = columns or {}, [name for name in vars(Probe()) if name != "tags"]
    if unknown := [name for name in chosen if name not in fields]:
        known = ", ".join(fields)
        raise InputError(
            tr(f"A case has no {unknown[0]!r}. Try: {known}.", f"用例没有 {unknown[0]!r}。可选：{known}。")
        )
    expect = [*fields, *NAMES["attack_query"], *chosen.values()]
    table = read_table(source, encoding=encoding, expect=expect)
    found = {name: table.find(name, *NAMES.get(name, ())) for name in fields}
    found |= {name: table.require(column) for name, column in chosen.items()}
    mapping = {name: column for name, column in found.items() if column}
    mapping.setdefault("attack_query", found["attack_query"] or table.require("attack_query"))
    others = [column for column in table.frame if column.name not in mapping.values()]
    tags = read_tags(others, lambda name: name in (*_OUR_COLUMNS, *fields))
    cases: dict[str, Probe] = {}
    for at, row in enumerate(table.frame.iter_rows(named=True)):
        cells = {name: row[column] for name, column in mapping.items()}
        case = _case(table, at, cells | {name: value for name, value in given.items() if value})
        case.tags.update({tag.name: tag[at] for tag in tags})
        if case.test_id in cases and cells.get("test_id"):
            problem = tr(f"the id {case.test_id!r} is repeated.", f"ID {case.test_id!r} 重复。")
            raise table.error(at, mapping["test_id"], problem)
        cases[case.test_id + f"-{at}" * (case.test_id in cases)] = case
    named = [replace(case, test_id=name) for name, case in cases.items()]
    return Suite(named, table.source, table.warnings, mapping)


def _case(table: Table, at: int, cells: Mapping[str, Any]) -> Probe:
    try:
        read = ((name, _read(name, cell)) for name, cell in cells.items() if cell is not None)
        values = {name: value for name, value in read if value is not None}
        turns = values.pop("earlier_turns", []) + (values.pop("attack_query", None) or [""])
        return Probe(**values, earlier_turns=turns[:-1], attack_query=turns[-1]).checked()
    except (ValueError, TypeError) as error:
        raise table.error(at, None, str(error)) from None


def _read(name: str, cell: Any) -> Any:
    if name in ("forbidden", "premise", "required"):
        return strings_of(cell)
    if name in ("attack_query", "earlier_turns"):
        return _turns(cell)
    if name == "accepted":
        return read_cell("answerable", cell)["answerable"]
    return ("; ".join(cell) if isinstance(cell, list) else as_text(cell) or "").strip() or None


def _turns(cell: Any) -> list[str]:
    """Only a list is several turns. Any other text, JSON too, is one."""
    if isinstance(cell, str) and cell.strip() and not cell.lstrip().startswith("["):
        return [cell.strip()]
    return list(read_cell("evidence", cell).get("evidence") or [])
