"""A run, one of its samples, and a list of runs, in the terminal."""

from collections.abc import Iterable, Sequence
from itertools import islice

from rich.console import Group, RenderableType
from rich.table import Table
from rich.text import Text

from ragcaliper.language import tr
from ragcaliper.report import cases, wording
from ragcaliper.report.terminal import (
    BARS,
    TONES,
    clean,
    console,
    labelled,
    plain,
    print_blocks,
    table,
    toned,
)
from ragcaliper.report.usage import usage_in_words
from ragcaliper.report.wording import interval, number
from ragcaliper.results.info import RunInfo
from ragcaliper.results.run import Case, Run
from ragcaliper.results.summary import PERCENTILES

_MARKS = {
    "fault": "bold red underline",
    "unsupported": "yellow",
    "contradicted": "yellow",
    "evidence": "cyan",
}
_WORST = 3
_MOST_SLICES = 30
_LONGEST_ANSWER = 600


def heading(info: RunInfo) -> Text:
    return Text.assemble(plain(info.title, "bold"), "  ", plain(wording.about(info), "dim"))


def summary_blocks(run: Run, *, terse: bool = False) -> list[RenderableType]:
    """`terse` leaves out the distributions, and slices by a tag that has one value."""
    spread = not terse and any(each.scored for each in run.summary.metrics.values())
    blocks: list[RenderableType] = [
        heading(run.info),
        _means(run),
        *([_distributions(run)] if spread else []),
        *(_slices(run, tag) for tag in run.info.by if not terse or run.outline[tag].n_unique() > 1),
    ]
    if said := wording.remarks(run):
        blocks.append(Group(*(toned(each, limit=400) for each in said)))
    if "calls" in run.info.usage:
        blocks.append(plain(usage_in_words(run.info.usage), "dim"))
    return blocks


def print_run(run: Run) -> None:
    blocks = summary_blocks(run)
    if worst := cases.worst_positions(run, _WORST):
        key = tr("; words at fault are in « »", "（« » 内为有问题的词句）") if run.summary.refusals else ""
        blocks.append(Text(tr("Worst samples", "最差的样本") + key, "bold"))
        blocks += [_brief(run, case) for case in run.cases(worst)]
    print_blocks(blocks)


def print_case(run: Run, case: Case) -> None:
    sample = case.sample
    facts = _fields(case)
    for name, context in zip(cases.context_names(case), sample.contexts or (), strict=True):
        facts.add_row(plain(name), plain(context, "dim"))
    for name, value in sample.tags.items():
        if value is not None:
            facts.add_row(plain(name), plain(value))
    scores = table(tr("Metric", "指标"), tr("Score", "分数"), tr("Reason", "原因"), left=3)
    for name, score in case.scores.items():
        reading = wording.score_reading(score, run.info.metrics[name])
        scores.add_row(plain(name), toned(reading), plain(score.reason or ""))
    title = Text.assemble(plain(sample.id, "bold"), "  ", plain(run.info.title, "dim"))
    print_blocks([title, facts, scores, *map(_claims, cases.claim_groups(case))])


def print_runs(runs: Sequence[Run]) -> None:
    rows = table(
        "id", tr("Name", "名称"), tr("When", "时间"), tr("Samples", "样本数"), tr("Result", "结果"), left=5
    )
    for run in runs:
        info = run.info
        if info.status == "finished":
            means = [f"{name} {number(each.mean, 2)}" for name, each in run.summary.metrics.items()][:2]
            outcome = plain(", ".join(means), "red" if run.summary.failed else "")
            outcome.append(tr(", some failed", "，部分失败") if run.summary.failed else "")
        else:
            outcome = Text(wording.status_word(info.status), "yellow")
        when = wording.moment(info.created, "%m-%d %H:%M")
        rows.add_row(plain(info.id), plain(info.name or ""), when, f"{info.samples:,}", outcome)
    rows.columns[0].no_wrap = rows.columns[2].no_wrap = True
    console().print(rows)


def _brief(run: Run, case: Case) -> RenderableType:
    """A sample in a few lines: its low scores, its question, and its answer with the faults marked."""
    low = [
        f"{name} {number(score.value, 2)}"
        for name, score in case.scores.items()
        if wording.tone_of(score.value, run.info.metrics[name]) in ("poor", "fair")
    ]
    head = Text.assemble(plain(case.sample.id, "bold", limit=40), "  ", plain(", ".join(low), "red"))
    return Group(head, _fields(case, _LONGEST_ANSWER))


def styled(stretches: Iterable[cases.Stretch], limit: int | None = None) -> Text:
    """Marked text. The brackets keep faults visible where there is no colour; `limit` shortens the rest."""
    text, stretches = Text(), list(stretches)
    too_long = limit is not None and sum(len(each.text) for each in stretches) > limit
    for words, mark in stretches:
        if too_long and mark != "fault" and len(words) > 60:
            words = f"{words[:25]} … {words[-25:]}"
        text.append(f"«{clean(words)}»" if mark == "fault" else clean(words), _MARKS.get(mark, ""))
    return text[: 2 * limit] + "…" if limit is not None and len(text) > 2 * limit else text


def _means(run: Run) -> Table:
    counts = [wording.status_word(status).capitalize() for status in ("scored", "skipped", "failed")]
    rows = table(tr("Metric", "指标"), tr("Mean", "均值"), tr("95% interval", "95% 区间"), *counts)
    rows.add_column(tr("Reading", "解读"))
    for name, each in run.summary.metrics.items():
        rows.add_row(
            plain(name),
            Text(number(each.mean), "bold"),
            interval(each.low, each.high),
            f"{each.scored:,}",
            f"{each.skipped:,}",
            Text(f"{each.failed:,}", "bold red" if each.failed else ""),
            toned(wording.reading(each, run.info.metrics[name])),
        )
    return rows


def _distributions(run: Run) -> Table:
    rows = table(tr("Distribution", "分布"), *(f"p{point}" for point in PERCENTILES))
    rows.add_column(tr("low … high", "低 … 高"))
    for name, each in run.summary.metrics.items():
        if each.scored:
            top = max(each.histogram) or 1
            bars = "".join(BARS[count * 7 // top] if count else "·" for count in each.histogram)
            rows.add_row(
                plain(name), *(number(value, 2) for value in each.percentiles.values()), Text(bars, "cyan")
            )
    return rows


def _slices(run: Run, tag: str) -> RenderableType:
    slices = run.slices(tag)
    headers = tr("Metric", "指标"), tr("Mean", "均值"), tr("95% interval", "95% 区间"), tr("Scored", "已评分")
    rows = table(tag, *headers, left=2)
    for value, summary in islice(slices.items(), _MOST_SLICES):
        label = plain(wording.slice_name(value), "bold", limit=28)
        for name, each in summary.metrics.items():
            if each.scored or each.failed:
                mean = Text(number(each.mean), TONES[wording.tone_of(each.mean, run.info.metrics[name])])
                count = f"{each.scored:,}"
                if each.failed:
                    count += tr(f" ({each.failed:,} failed)", f"（{each.failed:,} 个失败）")
                rows.add_row(label, plain(name), mean, interval(each.low, each.high), count)
                label = Text()
    if (rest := len(slices) - _MOST_SLICES) > 0:
        rows.caption = tr(
            f"{rest} smaller slices are in --json and --html", f"另有 {rest} 组，见 --json 或 --html"
        )
    return rows


def _fields(case: Case, limit: int | None = None) -> Table:
    sample, grid = case.sample, labelled()
    if sample.question is not None:
        grid.add_row(tr("Question", "问题"), plain(sample.question, limit=limit))
    if sample.answer is not None:
        grid.add_row(
            tr("Answer", "回答"), styled(cases.marked(sample.answer, cases.answer_claims(case)), limit)
        )
    for reference in sample.reference or ():
        grid.add_row(tr("Reference", "参考答案"), plain(reference, limit=limit))
    for label, ids in (("relevant_ids", sample.relevant_ids), ("retrieved_ids", sample.retrieved_ids)):
        if ids is not None and (limit is None or sample.answer is None):
            grid.add_row(label, plain(", ".join(ids), limit=limit and 80))
    if sample.relevant_ranks is not None:
        ranks = ", ".join(str(rank or "–") for rank in sample.relevant_ranks)
        grid.add_row(tr("Their ranks", "所在名次"), plain(ranks, limit=limit and 80))
    return grid


def _claims(group: cases.ClaimGroup) -> RenderableType:
    grid = Table.grid(padding=(0, 2))
    grid.add_column(no_wrap=True)
    grid.add_column(overflow="fold")
    for claim in group.claims:
        tone = "green" if claim["verdict"] == "supported" else "red"
        verdict = Text(f"{wording.verdict_word(claim['verdict'])} {claim['probability']:.2f}", tone)
        grid.add_row(verdict, plain(claim["text"]))
        if claim["reason"] and claim["verdict"] != "supported":
            grid.add_row("", plain(claim["reason"], "italic"))
        for source, stretches in group.quotes(claim):
            grid.add_row("", Text.assemble(clean(source), " ", styled(stretches), style="dim"))
    return Group(Text(group.title, "bold"), grid)
