"""A gate's result for each of its readers: the terminal, a failing test, a CI server and a pull request."""

import re
from collections.abc import Iterator
from xml.etree import ElementTree

from rich.console import Group, RenderableType
from rich.table import Table
from rich.text import Text

from ragcaliper.language import tr
from ragcaliper.report import cases, changes
from ragcaliper.report.compare_screen import slice_table
from ragcaliper.report.terminal import clean, plain, print_blocks
from ragcaliper.report.wording import number, verdict_word
from ragcaliper.results.checks import Check, GateResult
from ragcaliper.results.run import Case

_MOST_CASES = 3
_LONGEST = 300
_MARKDOWN = re.compile(r"([\\`*_\[\]<>|&~$])")


def _headline(result: GateResult) -> str:
    failed, total = len(result.failures), len(result.checks)
    if failed:
        return tr(f"Gate failed: {failed} of {total} checks", f"门禁未通过：{total} 项检查中 {failed} 项失败")
    return tr(f"Gate passed: {total} checks", f"门禁通过：共 {total} 项检查")


def print_gate(result: GateResult) -> None:
    rows = Table.grid(padding=(0, 2))
    rows.add_column(no_wrap=True)
    rows.add_column(overflow="fold", max_width=40)
    rows.add_column(overflow="fold")
    for check in sorted(result.checks, key=lambda check: not check.passed):
        blamed = "\n" + _line(", ".join(check.ids)) if check.ids else ""
        mark = Text(tr("pass", "通过"), "green") if check.passed else Text(tr("FAIL", "失败"), "bold red")
        rows.add_row(mark, plain(check.name), plain(check.detail + blamed, "dim" if check.passed else ""))
    blocks: list[RenderableType] = [plain(_subject(result), "bold"), rows]
    if result.slices:
        blocks.append(slice_table(result.slices))
    shown = dict.fromkeys(name for check in result.failures for name in check.ids if name in result.cases)
    blocks += [plain("\n".join(_case_lines(result.cases[name]))) for name in list(shown)[:_MOST_CASES]]
    ending = Text(_headline(result), "bold green" if result.passed else "bold red")
    print_blocks([*blocks, Group(*(plain(note, "yellow") for note in result.notes), ending)])


def failure_text(result: GateResult) -> str:
    """Each failed check, with the samples to blame and their unsupported claims."""
    slices = [
        f"{changes.slice_title(s)}: {s.metric} {number(s.base)} → {number(s.new)}" for s in result.slices
    ]
    failures = (_explained(result, check) for check in result.failures)
    return clean("\n".join([_headline(result), *failures, *slices, *result.notes]))


def junit(result: GateResult) -> str:
    counts = {"tests": str(len(result.checks)), "failures": str(len(result.failures)), "errors": "0"}
    root = ElementTree.Element("testsuites", counts)
    suite = ElementTree.SubElement(
        root, "testsuite", counts, name=_xml(f"ragcaliper gate {result.run.title}")
    )
    for check in result.checks:
        case = ElementTree.SubElement(
            suite, "testcase", classname=f"ragcaliper.{check.kind}", name=_xml(check.name)
        )
        if check.passed:
            ElementTree.SubElement(case, "system-out").text = _xml(check.detail)
        else:
            failure = ElementTree.SubElement(case, "failure", message=_xml(check.detail))
            failure.text = _xml(_explained(result, check))
    ElementTree.indent(root)
    return '<?xml version="1.0" encoding="utf-8"?>\n' + ElementTree.tostring(root, "unicode") + "\n"


def markdown(result: GateResult) -> str:
    """It holds ids and numbers but no question or answer, since a pull request may be public."""
    lines = [f"### {'✅' if result.passed else '❌'} {_headline(result)}", "", _code(_subject(result)), ""]
    lines += [tr("| | Check | Result | Samples |", "| | 检查 | 结果 | 样本 |"), "|---|---|---|---|"]
    for check in sorted(result.checks, key=lambda check: check.passed):
        mark, blamed = "✅" if check.passed else "❌", " ".join(map(_code, check.ids))
        lines.append(_row(mark, _code(check.name), _prose(check.detail), blamed))
    if result.slices:
        head = tr(
            "| Slice that got worse | Metric | Base | New | p |", "| 变差的分组 | 指标 | 基线 | 新评测 | p |"
        )
        lines += ["", head, "|---|---|--:|--:|--:|"]
    for change in result.slices:
        names = _code(changes.slice_title(change)), _code(change.metric)
        lines.append(_row(*names, number(change.base), number(change.new), _prose(changes.p_value(change.p))))
    return "\n".join([*lines, *(f"\n{_prose(note)}" for note in result.notes)]) + "\n"


def _subject(result: GateResult) -> str:
    run, base = result.run.title, result.baseline and result.baseline.title
    return tr(f"{run} against {base}", f"{run} 对比基线 {base}") if base else run


def _explained(result: GateResult, check: Check) -> str:
    lines = [f"{check.name}: {check.detail}"]
    for name in check.ids:
        lines += [
            f"  {line}" for line in (_case_lines(result.cases[name]) if name in result.cases else [name])
        ]
    return "\n".join(lines)


def _case_lines(case: Case) -> Iterator[str]:
    sample = case.sample
    yield _line(f"{sample.id}  {sample.question or ''}")
    yield "  → " + _line(changes.stand_in(case) if sample.answer is None else sample.answer)
    for claim in cases.answer_claims(case):
        if claim["verdict"] != "supported":
            reason = f" ({claim['reason']})" if claim["reason"] else ""
            yield "  " + _line(f"{verdict_word(claim['verdict'])}: {claim['text']}{reason}")
    for cause in dict.fromkeys(score.reason for score in case.scores.values() if score.status == "failed"):
        if cause != sample.target_error:
            yield "  " + _line(cause)


def _line(text: object) -> str:
    return plain(text, limit=_LONGEST).plain


def _xml(text: str) -> str:
    return re.sub("[\ufffe\uffff]", "\ufffd", clean(text))


def _row(*cells: str) -> str:
    return f"| {' | '.join(cells)} |"


def _code(text: str) -> str:
    """A code span, in which no link, mention or tag is live."""
    return "`" + _line(text).replace("`", "'").replace("\\", "⧵").replace("|", "\\|") + "`"


def _prose(text: str) -> str:
    return _MARKDOWN.sub(r"\\\1", " ".join(clean(text).split()))
