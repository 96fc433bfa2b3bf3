"""The gold commands' results in a terminal."""

from collections.abc import Iterable

from ragcaliper.gold.check import GoldReport
from ragcaliper.gold.collect import Added
from ragcaliper.gold.coverage import Coverage
from ragcaliper.gold.diff import GoldDiff
from ragcaliper.language import tr
from ragcaliper.report.terminal import console, grid, plain
from ragcaliper.report.usage import usage_in_words
from ragcaliper.samples.table import as_text

_ROWS, _NAMES = 20, 5


def _word(name: str) -> str:
    return {
        "stale": tr("stale", "已过时"),
        "duplicate": tr("duplicate", "重复"),
        "leaked": tr("leaked", "已泄漏"),
        "unchecked": tr("unchecked", "未能检查"),
        "known": tr("already in the set", "测试集中已有"),
        "blank": tr("without a question", "没有问题"),
        "failed": tr("lost to a failed call", "调用失败"),
        "unwritten": tr("skipped by the model", "模型未写出"),
        "leans": tr("leaning on “the passage”", "依赖“文中”等说法"),
        "language": tr("in the wrong language", "语言不符"),
        "misquoted": tr("without verbatim evidence", "证据不是原文"),
        "answerable": tr("meant to be unanswerable, but answered", "本应无法回答却给出了证据"),
        "unsupported": tr("not supported by the passage", "答案得不到原文支持"),
    }[name]


def print_added(added: Added, gold: object) -> None:
    count, flagged = len(added.ids), added.needs_review
    _say(tr(f"Cases added to {gold}: {count:,}.", f"已向 {gold} 添加 {count:,} 条用例。"), "bold")
    if flagged:
        _say(_to_review(flagged))
    if added.left_out:
        reasons = (f"{_word(name)} {n:,}" for name, n in added.left_out.most_common())
        _say(tr("Left out: ", "未添加：") + _listed(reasons, _ROWS))
    if added.usage.get("calls") or added.usage.get("cached"):
        _say(usage_in_words(added.usage), "dim")
    for words in added.notes:
        _say(words, "yellow")


def print_report(report: GoldReport) -> None:
    cases, version, retired = len(report.problems) - report.retired, report.version, report.retired
    _say(
        tr(
            f"Gold set {version}: {cases:,} cases in use, {retired:,} retired",
            f"测试集 {version}：在用 {cases:,} 条，停用 {retired:,} 条",
        ),
        "bold",
    )
    counts = (
        f"{_word(name)} {n:,}" for name, n in report.counts.items() if n or (n == 0 and name != "unchecked")
    )
    _say(_listed(counts), "green" if report.passed else "red")
    found = [(name, _word(p), why) for name, own in report.problems.items() for p, why in own.items()]
    _rows([tr("case", "用例"), tr("problem", "问题"), tr("why", "原因")], found, "--out")
    for name, option in (("stale", "--corpus"), ("leaked", "--train")):
        if name not in report.checked:
            hint = tr(f"Add {option} to look for {name} cases.", f"加上 {option} 可查找{_word(name)}的用例。")
            _say(hint, "dim")
    _say(tr("\nThe set as a whole", "\n整体情况"), "bold")
    for words in filter(None, _remarks(report.coverage)):
        _say(words)


def print_diff(diff: GoldDiff) -> None:
    words = tr("added", "新增"), tr("removed", "删除"), tr("changed", "修改")
    counts = zip(words, (len(diff.added), len(diff.removed), len(diff.changed)), strict=True)
    _say(f"{diff.old} → {diff.new}  " + _listed(f"{word} {n:,}" for word, n in counts), "bold")
    rows = [
        (name, f"{words[2]} {column}", " → ".join(plain(as_text(v) or "∅", limit=70).plain for v in values))
        for name, own in diff.changed.items()
        for column, values in own.items()
    ]
    rows += [(name, words[1], question) for name, question in diff.removed.items()]
    rows += [(name, words[0], question) for name, question in diff.added.items()]
    _rows([tr("case", "用例"), tr("change", "变化"), ""], rows, "--json")


def _remarks(of: Coverage) -> Iterable[str]:
    if of.chunks:
        share = f"{of.covered_chunks:,} / {of.chunks:,}"
        yield tr(f"Chunks with a case: {share}.", f"有用例的分块：{share}。")
    if bare := len(of.uncovered):
        heading = tr(f"Documents with no case ({bare:,}): ", f"没有用例的文档（{bare:,} 个）：")
        yield heading + _listed(of.uncovered)
    yield tr("Kinds: ", "题型：") + _listed((f"{kind} {n:,}" for kind, n in of.kinds.items()), _ROWS)
    if of.thin_kinds:
        yield tr("Too few to measure alone: ", "数量太少、不足以单独衡量：") + _listed(of.thin_kinds, _ROWS)
    share = tr("no case is tagged", "没有用例带此标签") if of.colloquial is None else f"{of.colloquial:.0%}"
    yield tr(f"Colloquial: {share}.", f"口语化问题：{share}。")
    if of.needs_review:
        yield _to_review(of.needs_review)
    for kind, (logged, held) in of.rare_kinds.items():
        yield tr(
            f"{kind} questions are {logged:.0%} of the log and {held:.0%} of the set.",
            f"{kind} 类问题占日志的 {logged:.0%}，只占测试集的 {held:.0%}。",
        )
    if of.unasked:
        asked = (f"{plain(text, limit=60).plain} ×{n:,}" for text, n in of.unasked.items())
        yield tr("Often asked, and like no case: ", "用户常问、测试集却没有：") + _listed(asked)


def _to_review(count: int) -> str:
    return tr(
        f"For a person to check (needs_review): {count:,}.", f"待人工核对（needs_review）：{count:,} 条。"
    )


def _rows(headers: list[str], rows: list[tuple[str, str, str]], option: str) -> None:
    if rows:
        shown = [[plain(cell, limit=200) for cell in row] for row in rows[:_ROWS]]
        console().print("", grid([headers, *shown], left=3))
    if (more := len(rows) - _ROWS) > 0:
        hint = tr(f"And {more:,} more; {option} has all.", f"另有 {more:,} 条，可用 {option} 查看全部。")
        _say(hint, "dim")


def _listed(items: Iterable[str], most: int = _NAMES) -> str:
    listed = list(items)
    return tr(", ", "、").join(listed[:most]) + " …" * (len(listed) > most)


def _say(words: str, style: str = "") -> None:
    console().print(plain(words, style))
