"""Which of the user's columns holds which field."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from ragcaliper.errors import InputError
from ragcaliper.language import tr
from ragcaliper.samples.sample import FIELDS, OUTPUT_FIELDS
from ragcaliper.samples.table import missing_column, name_key

ALIASES = {
    "question": "user_input input query 问题 测评问题 用户问题 测试问题",
    "answer": "response actual_output 回答 实际回答 模型回答 系统回答",
    "contexts": "retrieved_contexts retrieval_context retrieved_context 上下文 检索内容 检索上下文",
    "context_ids": "retrieved_context_ids",
    "citations": "citations_used",
    "reference": "ground_truth ground_truths truth expected_output expected_response expected_answer "
    "reference_answer gt_answer gold_answer 标准答案 参考答案",
    "relevant_ids": "gold_chunk_ids reference_context_ids",
    "evidence": "reference_contexts 参考上下文",
    "tool_calls": "tools_called",
    "expected_tool_calls": "expected_tools reference_tool_calls",
    "history": "chat_history 历史对话",
    "answerable": "是否可回答",
}
"""Names that mean the field and nothing else. Where a table has several, they must agree."""

FALLBACKS = {
    "id": "test_id qid query_id question_id 编号",
    "question": "提问",
    "answer": "答案 output generated_answer",
    "contexts": "context source_documents source_nodes retrieved_documents retrieved_chunks 检索结果",
    "reference": "答案 正确答案 期望答案",
    "session": "session_id",
    "user": "user_id",
}
"""Names that are tried in this order, if the field has no other column and no earlier field took them."""

_GOLD_WITH_TARGET = {"reference": "answer 答案", "evidence": "contexts context 上下文"}
"""In a test set or a FAQ these hold what is right. `response` and its like are always some old output."""

_ENVELOPES = ("inputs.", "input.", "outputs.", "output.")

_FIELD_OF = {name_key(name): field for field in FIELDS for name in (field, *ALIASES.get(field, "").split())}
_NAMES = [*_FIELD_OF, *" ".join(FALLBACKS.values()).split()]
KNOWN_NAMES = frozenset(prefix + name for name in _NAMES for prefix in ("", *_ENVELOPES))


@dataclass(frozen=True)
class Plan:
    """The use of each column."""

    fields: Mapping[str, Sequence[str]]
    tags: Sequence[str]
    ignored: Sequence[str] = ()
    """Old outputs, which a target replaces."""


def _key(column: str) -> str:
    key = name_key(column)
    return next((key.removeprefix(prefix) for prefix in _ENVELOPES if key.startswith(prefix)), key)


def plan_columns(columns: Sequence[str], chosen: Mapping[str, str], source: str) -> Plan:
    """Give each column its use. `chosen` (field -> column) comes first; "" leaves a field unread."""
    fields = {field: _chosen(field, name, columns, source) for field, name in chosen.items()}
    free = [column for column in columns if not any(column in taken for taken in fields.values())]
    for column in list(free):
        field = _FIELD_OF.get(_key(column))
        if field and field not in chosen:
            fields.setdefault(field, []).append(column)
            free.remove(column)
    _fall_back(fields, free, FALLBACKS)
    if "retrievalcontext" in map(_key, columns):  # DeepEval's `context` is what should have been retrieved
        _fall_back(fields, free, {"evidence": "context"})
    return Plan(fields, free)


def without_outputs(plan: Plan, *, may_be_gold: bool) -> Plan:
    """The plan for a run with a target, which alone supplies the outputs."""
    fields = {field: list(names) for field, names in plan.fields.items() if field not in OUTPUT_FIELDS}
    ignored = [column for field in OUTPUT_FIELDS for column in plan.fields.get(field, [])]
    if may_be_gold:
        _fall_back(fields, ignored, _GOLD_WITH_TARGET)
    return Plan(fields, plan.tags, ignored)


def _fall_back(fields: dict[str, list[str]], free: list[str], names: Mapping[str, str]) -> None:
    for field, candidates in names.items():
        if field in fields:
            continue
        keys = map(name_key, candidates.split())
        if column := next((column for key in keys for column in free if _key(column) == key), None):
            fields[field] = [column]
            free.remove(column)


def _chosen(field: str, name: str, columns: Sequence[str], source: str) -> list[str]:
    if field not in FIELDS:
        known = ", ".join(FIELDS)
        raise InputError(
            tr(
                f"There is no field {field!r} to read the column {name!r} as. The fields are {known}.",
                f"无法把 {name!r} 列读作 {field!r}：没有这个字段。可用的字段有 {known}。",
            )
        )
    found = [name] if name in columns else [c for c in columns if name and name_key(c) == name_key(name)]
    if name and not found:
        raise InputError(missing_column(source, name, columns))
    return found
