"""`ragcaliper compare` and `ragcaliper trend`."""

from pathlib import Path

from cyclopts.types import PositiveInt

from ragcaliper.cli.options import Json, announce, protect
from ragcaliper.report.terminal import print_json
from ragcaliper.results.files import write_text
from ragcaliper.runs.compare import compare_all
from ragcaliper.runs.trend import trend as find_trend


def compare(
    base: str,
    new: str,
    /,
    *more: str,
    metrics: str | None = None,
    by: tuple[str, ...] = (),
    html: Path | None = None,
    json: Json = False,
) -> None:
    """Compare runs with a base, sample by sample.

    Args:
        base: A run's id or name, or a .json file from `ragcaliper baseline`.
        new: A run's id or name.
        more: Further runs to compare with the base.
        metrics: Names with commas between them. By default, all that both runs have.
        by: Slice by this tag. May be repeated. By default, by all tags that look like categories.
        html: Write the comparison as one page.
    """
    protect((Path(base),), html)
    comparisons = compare_all(base, [new, *more], metrics=metrics, by=",".join(by))
    if html:
        from ragcaliper.report.pages import render

        write_text(html, render("compare.html", comparisons=comparisons))
    if json:
        first, *others = (comparison.to_dict() for comparison in comparisons)
        print_json(first | {"others": others})
    else:
        from ragcaliper.report.compare_screen import print_comparisons

        print_comparisons(comparisons)
    announce(html)


def trend(
    name: str | None = None,
    /,
    *,
    metrics: str | None = None,
    last: PositiveInt = 30,
    html: Path | None = None,
    json: Json = False,
) -> None:
    """Show metrics across the project's runs.

    Args:
        name: Only the runs that have this name, such as nightly.
        metrics: Names with commas between them. By default, all.
        last: How many runs.
        html: Write the charts as one page.
    """
    from ragcaliper.report.trend_screen import print_trend

    protect((), html)
    found = find_trend(name, metrics=metrics, last=last)
    if html:
        from ragcaliper.report.pages import render

        write_text(html, render("trend.html", trend=found))
    if json:
        print_json(found.to_dict())
    else:
        print_trend(found)
    announce(html)
