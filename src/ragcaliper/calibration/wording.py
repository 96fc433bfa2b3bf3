"""Checks in words and rows, for the terminal and the dashboard alike."""

from typing import get_args

from ragcaliper.calibration.checks import Check, Figure, Kind
from ragcaliper.language import tr
from ragcaliper.report.terminal import grid, plain, print_blocks, toned
from ragcaliper.report.wording import Reading, Rows, headers, interval, moment, number
from ragcaliper.review.rubric import said

_MOST_CASES = 15
_COUNTS = ("labels_worth", "more_labels")
_COMMANDS = {"calibration": "calibrate", "corrected": "correct"}


def title_of(name: str) -> str:
    """Of a check, a figure, or a column of cases."""
    return {
        "alignment": tr("Alignment with people", "与人工的一致性"),
        "validity": tr("Validity", "有效性"),
        "satisfaction": tr("User satisfaction", "与用户满意度的相关性"),
        "stability": tr("Stability", "稳定性"),
        "drift": tr("Drift", "漂移"),
        "bias": tr("Bias", "偏差"),
        "calibration": tr("Calibration", "校准"),
        "corrected": tr("Corrected score", "校正后的分数"),
        "takeover": tr("A new judge", "新评审接替"),
        "agreement": tr("Agreement", "一致率"),
        "kappa": "Kappa",
        "precision": tr("Precision on bad answers", "差回答的查准率"),
        "recall": tr("Recall of bad answers", "差回答的查全率"),
        "correlation": tr("Rank correlation", "秩相关系数"),
        "bad_passed": tr("Bad answers passed", "差回答的合格率"),
        "good_passed": tr("Good answers passed", "好回答的合格率"),
        "borderline_passed": tr("Borderline answers passed", "边界回答的合格率"),
        "flips": tr("Verdicts that change", "结论改变的比例"),
        "score_noise": tr("Change in a score", "单个分数的波动"),
        "range_of_means": tr("Range of the mean", "均值的极差"),
        "shift": tr("Shift", "偏移"),
        "baseline": tr("Baseline", "基线"),
        "now": tr("Now", "当前"),
        "repeat_noise": tr("Repeat noise", "重复评判的噪声"),
        "reversed": tr("Verdicts reversed", "结论反转的比例"),
        "length": tr("Passing when padded", "加长后合格率的变化"),
        "position": tr("Passing with passages reversed", "段落倒序后合格率的变化"),
        "first_place": tr("Winning when shown first", "排在前面时胜率的变化"),
        "long_answers": tr("Long answers over equally good short ones", "长回答相对同等质量的短回答"),
        "language": tr("Chinese answers over equally good English ones", "中文回答相对同等质量的英文回答"),
        "own_model": tr(
            "Its own model's answers over equally good others", "同系列模型的回答相对同等质量的其他回答"
        ),
        "gain": tr("Gain in balanced accuracy", "平衡准确率的提升"),
        "balanced_accuracy": tr("Balanced accuracy", "平衡准确率"),
        "passed_on": tr("Passed on to the LLM", "转交大模型的比例"),
        "kept_accuracy": tr("Accuracy on the rest", "其余回答的准确率"),
        "before": tr("before", "校准前"),
        "after": tr("after", "校准后"),
        "threshold": tr("Threshold", "阈值"),
        "unsure_low": tr("Unsure from", "不确定区间下限"),
        "unsure_high": tr("Unsure up to", "不确定区间上限"),
        "labels_alone": tr("By the labels alone", "仅凭人工标注"),
        "judge_passes": tr("Share that the judge passes", "评审判为合格的比例"),
        "judge_mean": tr("The judge's mean", "评审给出的均值"),
        "labels_worth": tr("Labels alone for the same precision", "仅凭标注达到同等精度所需条数"),
        "more_labels": tr("More labels needed", "还需标注的条数"),
        "judge": tr("Judge", "评审"),
        "people": tr("People", "人工"),
        "known": tr("Known", "已知"),
        "changed": tr("Changed", "改动"),
        "number": tr("number", "数字"),
        "name": tr("name", "名称"),
        "negation": tr("negation", "否定词"),
    }.get(name, name)


def status_of(check: Check | None) -> Reading:
    return {
        None: Reading(tr("never run", "从未运行"), "plain"),
        "ok": Reading(tr("ok", "正常"), "good"),
        "warning": Reading(tr("warning", "警告"), "poor"),
        "unknown": Reading(tr("cannot tell", "无法判断"), "fair"),
    }[check.status if check else None]


def command_for(kind: Kind) -> str:
    return f"ragcaliper judge {_COMMANDS.get(kind, kind)}"


def _shown(figure: Figure) -> str:
    return number(figure.value, 0 if figure.name in _COUNTS else 3)


def figure_rows(check: Check) -> Rows:
    level = 99 if check.kind in ("drift", "takeover", "bias") else 95
    rows: Rows = [headers(f"||Value|{level}% interval|Samples", f"||数值|{level}% 区间|样本数")]
    for each in check.figures:
        names = title_of(each.name), title_of(each.group or "")
        rows.append([*names, _shown(each), interval(each.low, each.high), f"{each.samples:,}"])
    return rows


def case_rows(check: Check, most: int = _MOST_CASES) -> Rows:
    columns = list(dict.fromkeys(name for case in check.cases for name in case))[1:]
    title = tr(f"To look at ({len(check.cases):,})", f"值得查看的样本（{len(check.cases):,}）")
    rows: Rows = [[title, *map(title_of, columns)]]
    for case in check.cases[:most]:
        cells = (case.get(name, "") for name in columns)
        rows.append([str(case["id"]), *(title_of(c) if isinstance(c, str) else number(c, 2) for c in cells)])
    return rows


def health_rows(checks: dict[Kind, Check]) -> Rows:
    rows: Rows = [headers("Check|Status|Finding|Last run", "检查|状态|结果|上次运行")]
    for kind in get_args(Kind):
        if check := checks.get(kind):
            rows.append([title_of(kind), status_of(check), _finding(check), moment(check.at)])
        elif kind != "takeover":
            rows.append([title_of(kind), status_of(None), command_for(kind), "–"])
    return rows


def _finding(check: Check) -> str:
    if check.status != "ok":
        return check.summary
    return f"{title_of(check.figures[0].name)} {_shown(check.figures[0])}"


def print_check(check: Check) -> None:
    heading = plain(f"{title_of(check.kind)} · {check.metric} · {check.source}", "bold")
    tables = [grid(rows, left) for rows, left in ((figure_rows(check), 2), (case_rows(check), 1)) if rows[1:]]
    notes = plain("".join(f"{said(each)}\n" for each in check.notes), "dim")
    verdict = "" if check.kind in _COMMANDS and check.status == "ok" else check.summary
    print_blocks([heading, *tables, plain("").join([notes, toned((verdict, status_of(check).tone))])])
