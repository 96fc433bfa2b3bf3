"""The noise of repeated runs, in the terminal."""

from rich.console import Group
from rich.table import Table

from ragcaliper.language import tr
from ragcaliper.report.terminal import plain, print_blocks, table
from ragcaliper.report.wording import number
from ragcaliper.results.noise import Noise


def print_noise(noise: Noise) -> None:
    count = len(noise.runs)
    title = tr(
        f"Noise over {count} runs; the last is shown above", f"{count} 次评测中的噪声（上面显示的是最后一次）"
    )
    notes = [
        tr(
            "Questions, Application, Judge: the standard deviation that each adds to a score.",
            "问题、应用、评判器三列：各自给单个分数带来的标准差。",
        ),
        tr(
            "Rerun: with nothing changed, 95% of reruns move the mean by less than this.",
            "重跑波动：不做任何改动时，两次评测的均值之差有 95% 的概率小于此值。",
        ),
        tr(
            f"Samples whose output changed: {noise.changed:,}.",
            f"输出发生过变化的样本：{noise.changed:,} 个。",
        ),
        tr("Runs: ", "各次评测：") + " ".join(noise.runs),
    ]
    lines = [plain(words, "dim") for words in notes]
    if noise.failed:
        words = tr(f"{noise.failed:,} scores failed in all.", f"共有 {noise.failed:,} 个分数未能得出。")
        lines.append(plain(words, "red"))
    print_blocks([Group(plain(title, "bold"), _table(noise)), Group(*lines)])


def _table(noise: Noise) -> Table:
    sources = tr("Questions", "问题"), tr("Application", "应用"), tr("Judge", "评判器")
    rows = table(tr("Metric", "指标"), tr("Range of means", "均值范围"), *sources, tr("Rerun", "重跑波动"))
    for name, each in noise.metrics.items():
        means = [mean for mean in each.means if mean is not None]
        cells = [f"{number(min(means))}–{number(max(means))}" if means else number(None)]
        if found := each.deviations:
            cells += [
                number(part.mean if part else None)
                for part in (found.questions, found.application, found.judge)
            ]
            cells.append("±" + number(found.rerun_margin))
        rows.add_row(plain(name), *cells, *[number(None)] * (5 - len(cells)))
    return rows
