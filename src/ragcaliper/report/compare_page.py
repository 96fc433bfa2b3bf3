"""Comparisons as one self-contained page."""

from collections.abc import Sequence

from ragcaliper.report.pages import render
from ragcaliper.results.comparison import Comparison


def compare_page(comparisons: Sequence[Comparison]) -> str:
    return render("compare.html", comparisons=comparisons)
