"""`ragcaliper retrieval` and `ragcaliper chunks`."""

from pathlib import Path

from ragcaliper.cli.options import Json, Output, announce, pairs, protect
from ragcaliper.files import AUTO
from ragcaliper.report.terminal import note, print_json
from ragcaliper.results.files import check_table_path, write_table
from ragcaliper.settings import load_settings
from ragcaliper.settings.retrieval import Gain


def retrieval(
    qrels: Path,
    run_file: Path,
    /,
    *,
    metrics: str | None = None,
    gain: Gain | None = None,
    min_grade: float | None = None,
    queries: Path | None = None,
    name: str | None = None,
    label: tuple[str, ...] = (),
    encoding: str = AUTO,
    output: Output = Output(),
) -> int:
    """Score a retriever's results against relevance judgments, and store the run.

    Args:
        qrels: The judgments: a TREC or BEIR file, which may be gzipped, or a table.
        run_file: The results: a TREC file, which may be gzipped, or a table.
        metrics: Names with commas between them. By default recall@50, precision@5, mrr and ndcg@10.
        gain: What a grade is worth to NDCG: exp (2^grade - 1, the default) or linear (trec_eval's).
        min_grade: The lowest grade that is relevant, as trec_eval's -l. By default, any above 0.
        queries: A table with each query's id, its text, and tags for --by.
        name: A name for the run.
        label: NAME=VALUE: a setting of your retriever, to keep with the run. May be repeated.
        encoding: The files' encoding, if it is not detected rightly.
    """
    from ragcaliper.runs.retrieval import evaluate_retrieval

    output.check(*filter(None, (qrels, run_file, queries)))
    result = evaluate_retrieval(
        qrels,
        run_file,
        metrics,
        gain=gain,
        min_grade=min_grade,
        queries=queries,
        name=name,
        encoding=encoding,
        by=output.tags,
        labels=pairs(label, "--label"),
    )
    return output.deliver(result)


def chunks(
    gold: Path,
    corpus: Path,
    /,
    *others: Path,
    column: tuple[str, ...] = (),
    encoding: str = AUTO,
    out: Path | None = None,
    json: Json = False,
) -> None:
    """Show which gold evidence the boundaries of a chunked corpus cut.

    Args:
        gold: Samples with a column of evidence.
        corpus: The chunks, as rows of id and text.
        others: Other chunkings of the same documents, to compare with the first.
        column: FIELD=COLUMN: read a field of the gold from a column with an unusual name. May be repeated.
        encoding: The files' encoding, if it is not detected rightly.
        out: Write what became of each evidence text to a .jsonl, .csv, .xlsx or .parquet file.
    """
    from ragcaliper.report.chunks_screen import print_chunkings
    from ragcaliper.runs.chunks import compare_chunkings, count_fates
    from ragcaliper.samples.reader import read_samples

    if out:
        check_table_path(out)
    protect((gold, corpus, *others), out)
    dataset = read_samples(
        gold, columns=load_settings(columns=pairs(column, "--column")).columns, encoding=encoding
    )
    for warning in dataset.warnings:
        note(warning, "yellow")
    placements = compare_chunkings(dataset, {str(path): path for path in (corpus, *others)}, encoding)
    if out:
        write_table(placements, out)
    if json:
        print_json({"chunkings": count_fates(placements).to_dicts()})
    else:
        print_chunkings(count_fates(placements), placements)
    announce(out)
