"""The evidence that chunk boundaries cut, in the terminal."""

from typing import Any

import polars as pl
from rich.text import Text

from ragcaliper.language import tr
from ragcaliper.report.terminal import console, plain, table

_EXAMPLES = 5
_AROUND_A_CUT = 30


def print_chunkings(counts: pl.DataFrame, placements: pl.DataFrame) -> None:
    screen = console()
    fate_names = tr("Whole", "完整"), tr("Cut", "被切开"), tr("Missing", "缺失")
    summary = table(tr("Corpus", "语料"), tr("Evidence", "证据"), *fate_names)
    for corpus, total, *fates in counts.iter_rows():
        summary.add_row(plain(corpus), f"{total:,}", *(f"{count:,} ({count / total:.0%})" for count in fates))
    screen.print(summary)

    # What another chunking keeps whole comes first, since that is what the choice between them changes.
    whole = pl.col("fate") == "whole"
    faults = placements.with_columns(avoidable=whole.any().over("evidence")).filter(~whole)
    for (corpus,), rows in faults.group_by("corpus", maintain_order=True):
        shown = rows.unique("evidence", keep="first", maintain_order=True)
        shown = shown.sort("avoidable", descending=True, maintain_order=True).head(_EXAMPLES)
        examples = table(tr("Sample", "样本"), tr("First chunk", "起始分块"), tr("Evidence", "证据"), left=3)
        for row in shown.iter_rows(named=True):
            examples.add_row(
                plain(row["id"], limit=30), plain("".join(row["chunks"][:1]), limit=40), _fault(row)
            )
        screen.print(
            "", plain(tr(f"Not whole in {corpus}", f"{corpus} 中不完整的证据"), "bold"), examples, sep="\n"
        )
    if faults.height:
        hint = tr(
            "| marks a chunk boundary. --out FILE lists all the evidence.",
            "| 表示分块边界。用 --out 文件名 可导出全部证据。",
        )
        screen.print("", plain(hint, "dim"), sep="\n")


def _fault(row: dict[str, Any]) -> Text:
    text = row["evidence"]
    if row["fate"] == "missing":
        held = tr(f"missing ({row['share']:.0%} found): ", f"缺失（找到 {row['share']:.0%}）：")
        return plain(held, "yellow") + plain(text, limit=2 * _AROUND_A_CUT)
    cut = row["cuts"][0]
    before = text[:cut] if cut <= _AROUND_A_CUT else "…" + text[cut - _AROUND_A_CUT : cut]
    return (
        plain(before, limit=_AROUND_A_CUT + 1)
        + plain(" | ", "bold red")
        + plain(text[cut:], limit=_AROUND_A_CUT)
    )
