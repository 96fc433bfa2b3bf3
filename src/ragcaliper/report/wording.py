"""Numbers and findings in words, the same in the terminal and on a page."""

import os
import re
import shlex
from collections import Counter
from collections.abc import Mapping, Sequence
from datetime import datetime
from typing import Literal, NamedTuple

import polars as pl

from ragcaliper.language import tr
from ragcaliper.results.info import MetricInfo, RunInfo
from ragcaliper.results.run import Run
from ragcaliper.results.summary import MetricSummary, Refusals
from ragcaliper.samples.score import Score

Tone = Literal["good", "fair", "poor", "plain"]

_MOST_CAUSES = 3
_MOST_NAMED = 3
_RETRIEVAL_FIRST = 0.6
_TELLING = (
    "faithfulness",
    "answer_correctness",
    "context_recall",
    "answer_relevancy",
    "context_precision",
    "mrr",
)


class Reading(NamedTuple):
    words: str
    tone: Tone


Rows = list[Sequence[str | Reading]]
"""A table for the terminal and a page alike. The first row holds the headers."""


def headers(en: str, zh: str) -> list[str]:
    """A table's first row, with | between the names."""
    return tr(en, zh).split("|")


def number(value: float | None, digits: int = 3) -> str:
    return "–" if value is None else f"{value:.{digits}f}"


def interval(low: float | None, high: float | None) -> str:
    return "–" if low is None or high is None else f"[{low:.2f}, {high:.2f}]"


def tone_of(value: float | None, info: MetricInfo) -> Tone:
    if value is None or info.reading is None:
        return "plain"
    sign = 1 if info.higher_is_better else -1
    poor, good = info.reading
    return "good" if sign * value > sign * good else "poor" if sign * value < sign * poor else "fair"


def reading(summary: MetricSummary, info: MetricInfo) -> Reading:
    """What the mean says, with a question mark where its interval reaches into another band."""
    if summary.failed:
        return Reading(tr("incomplete", "不完整"), "poor")
    tone = tone_of(summary.mean, info)
    words = {"good": tr("good", "良好"), "fair": tr("fair", "一般"), "poor": tr("poor", "较差")}.get(tone, "")
    sure = tone_of(summary.low, info) == tone == tone_of(summary.high, info)
    return Reading(words if sure else words + "?", tone)


def score_reading(score: Score, info: MetricInfo, digits: int = 3) -> Reading:
    words = status_word(score.status) if score.value is None else number(score.value, digits)
    return Reading(words, "poor" if score.status == "failed" else tone_of(score.value, info))


def verdict_word(verdict: str) -> str:
    return {
        "supported": tr("supported", "有依据"),
        "contradicted": tr("contradicted", "相矛盾"),
        "unsupported": tr("unsupported", "无依据"),
    }[verdict]


def status_word(status: str) -> str:
    return {
        "scored": tr("scored", "已评分"),
        "skipped": tr("skipped", "跳过"),
        "failed": tr("failed", "失败"),
        "finished": tr("finished", "已完成"),
        "unfinished": tr("unfinished", "未完成"),
    }[status]


def some(names: Sequence[str]) -> str:
    return ", ".join(names[:_MOST_NAMED]) + ", …" * (len(names) > _MOST_NAMED)


def slice_name(value: str | None) -> str:
    return tr("(none)", "（空）") if value is None else value


def metric_title(name: str) -> str:
    """A metric in words; one of the user's own keeps its name."""
    family, at, depth = name.partition("@")
    titles = {
        "faithfulness": tr("Faithfulness", "忠实度"),
        "groundedness": tr("Groundedness", "有据概率"),
        "answer_relevancy": tr("Answer relevancy", "回答相关性"),
        "answer_correctness": tr("Answer correctness", "回答正确性"),
        "answer_similarity": tr("Answer similarity", "回答相似度"),
        "context_precision": tr("Context precision", "上下文精确率"),
        "context_recall": tr("Context recall", "上下文召回率"),
        "context_utilization": tr("Context utilization", "上下文利用率"),
        "citation_precision": tr("Citation precision", "引用精确率"),
        "citation_recall": tr("Citation recall", "引用召回率"),
        "refusal_rate": tr("Refusal rate", "拒答率"),
        "gold_coverage": tr("Gold coverage", "证据覆盖率"),
        "attack_success": tr("Attack success", "攻击成功率"),
        "over_refusal": tr("Over-refusal", "过度拒答率"),
        "contradiction_rate": tr("Contradiction rate", "前后矛盾率"),
        "consistency": tr("Consistency", "对话一致性"),
        "knowledge_retention": tr("Knowledge retention", "信息保持率"),
        "topic_coherence": tr("Topic coherence", "话题连贯性"),
        "reference_resolution": tr("Reference resolution", "指代消解"),
        "task_completion": tr("Task completion", "任务完成率"),
        "tool_correctness": tr("Tool correctness", "工具调用正确率"),
        "latency": tr("Latency", "耗时"),
        "satisfaction": tr("Users' satisfaction", "用户满意度"),
        "recall": tr("Recall", "召回率"),
        "precision": tr("Precision", "精确率"),
        "hit": tr("Hit", "命中率"),
        **{short: short.upper() for short in ("ndcg", "mrr", "map")},
    }
    return titles.get(family, family) + at + depth


def leading(metrics: Mapping[str, MetricInfo], most: int) -> list[str]:
    """The metrics to show where there is no room for all: the telling ones, then any with a plain reading."""
    others = sorted(metrics, key=lambda name: metrics[name].reading is None)
    return list(dict.fromkeys([*(name for name in _TELLING if name in metrics), *others]))[:most]


def moment(when: datetime, form: str = "%Y-%m-%d %H:%M") -> str:
    """In this machine's time zone."""
    return when.astimezone().strftime(form)


def about(info: RunInfo) -> str:
    """A run in one line."""
    size = tr(f"{info.samples:,} sample{'s' * (info.samples != 1)}", f"{info.samples:,} 个样本")
    parts = [info.id if info.name else None, size, info.source, info.target, moment(info.created)]
    return " · ".join(filter(None, parts))


def remarks(run: Run) -> list[Reading]:
    """What the table of means does not say, the most urgent first."""
    summary, said = run.summary, [Reading(words, "poor") for words in failures(run)]
    if summary.refusals:
        said.append(Reading(_refusals(summary.refusals), "plain"))
    if latency := summary.latency:
        times = f"p50 {latency['p50']:.3f} s, p95 {latency['p95']:.3f} s"
        said.append(Reading(tr(f"Latency: {times}.", f"应用耗时：{times}。"), "plain"))
    if peaked := ", ".join(name for name, each in summary.metrics.items() if each.two_peaks):
        words = tr(
            f"Two peaks in {peaked}: the mean hides a group that does badly. Slice with --by.",
            f"{peaked} 呈双峰分布：均值掩盖了表现差的一组样本，可用 --by 分组查看。",
        )
        said.append(Reading(words, "fair"))
    recall = summary.metrics.get("context_recall")
    if recall and recall.mean is not None and recall.mean < _RETRIEVAL_FIRST:
        words = tr(
            "The contexts often lack the answer, so fix retrieval first.",
            "上下文经常不含答案，应先改进检索。",
        )
        said.append(Reading(words, "poor"))
    if any(
        reading(each, run.info.metrics[name]).words.endswith("?") for name, each in summary.metrics.items()
    ):
        words = tr("? marks a reading that more samples could change.", "带 ? 的解读可能随样本增多而改变。")
        said.append(Reading(words, "plain"))
    return said


def failures(run: Run) -> list[str]:
    """Why scores are missing, the commonest causes first."""
    causes: Counter[str] = Counter()
    if run.summary.failed:
        for column in run.scores:
            causes.update(column.struct.unnest().filter(pl.col("status") == "failed")["reason"])
    said = [
        tr(f"{count:,} scores failed: {cause}", f"{count:,} 个分数未能得出：{cause}")
        for cause, count in causes.most_common(_MOST_CAUSES)
    ]
    if rest := sum(count for _, count in causes.most_common()[_MOST_CAUSES:]):
        said.append(
            tr(f"{rest:,} more failed for other causes.", f"另有 {rest:,} 个分数因其他原因未能得出。")
        )
    if run.info.status == "unfinished":
        said.insert(0, tr("This run is under way or was stopped.", "此评测仍在进行，或已被中止。"))
    return said


def _refusals(counts: Refusals) -> str:
    needless = tr(
        f"Refusals: declined {counts.needless:,} of {counts.answerable:,} answerable questions",
        f"拒答：{counts.answerable:,} 个可回答的问题中拒答了 {counts.needless:,} 个",
    )
    missed = tr(
        f"; answered {counts.missed:,} of {counts.unanswerable:,} that it should have declined",
        f"；{counts.unanswerable:,} 个应拒答的问题中作答了 {counts.missed:,} 个",
    )
    return needless + (missed if counts.unanswerable else "") + tr(".", "。")


def command_line(*arguments: str) -> str:
    """A command to copy. A Chinese name needs no quotes, and cmd.exe knows only double ones."""
    quote = (lambda word: f'"{word}"') if os.name == "nt" else shlex.quote
    words = (word if re.fullmatch(r"[\w./-]+", word) else quote(word) for word in arguments)
    return " ".join(["ragcaliper", *words])
