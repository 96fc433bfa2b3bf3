"""`ragcaliper diagnose`."""

from pathlib import Path

from ragcaliper.cli.options import Json, announce, protect
from ragcaliper.diagnosis.diagnose import diagnose as find_causes
from ragcaliper.diagnosis.screen import print_diagnosis
from ragcaliper.report.terminal import print_json
from ragcaliper.results.files import check_table_path, write_text


def diagnose(
    run: str = "latest",
    /,
    *,
    corpus: Path | None = None,
    baseline: str | None = None,
    metric: str | None = None,
    by: tuple[str, ...] = (),
    out: Path | None = None,
    html: Path | None = None,
    json: Json = False,
) -> None:
    """Give each bad sample its earliest cause, and show what to fix first.

    Args:
        run: A run's id or name.
        corpus: The passages that the application searches, with the columns id and text.
        baseline: An earlier run. Show how much of the change since each cause and slice accounts for.
        metric: With --baseline, explain this metric. By default, the share of good samples.
        by: Look for hotspots in this tag. May be repeated. By default, in all categories and times.
        out: Write each sample's cause to a .jsonl, .csv, .xlsx or .parquet file.
        html: Write the report as one page.
    """
    if out:
        check_table_path(out)
    protect((corpus,) if corpus else (), out, html)
    found = find_causes(run, corpus=corpus, baseline=baseline, metric=metric, by=",".join(by))
    if out:
        found.export(out)
    if html:
        write_text(html, found.to_html())
    if json:
        print_json(found.to_dict())
    else:
        print_diagnosis(found)
    announce(out, html)
