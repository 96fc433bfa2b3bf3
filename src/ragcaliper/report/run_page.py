"""A run as one self-contained page."""

from collections.abc import Sequence

import polars as pl

from ragcaliper.report.cases import shortfalls, with_failures
from ragcaliper.report.pages import render
from ragcaliper.results.run import Run

MOST_CASES = 2_000


def run_page(run: Run, sections: Sequence[str] = ()) -> str:
    """The report. `sections` are rendered templates that go after the summary, such as a diagnosis."""
    gaps = shortfalls(run)
    ranked = pl.DataFrame({"failed": with_failures(run), "gap": gaps}).with_row_index()
    order = ranked.sort("failed", "gap", descending=True, maintain_order=True)["index"].head(MOST_CASES)
    slices = {tag: run.slices(tag) for tag in run.info.by}
    shown = list(run.cases(order.to_list()))
    return render("run.html", run=run, shown=shown, gaps=gaps, slices=slices, sections=sections)
