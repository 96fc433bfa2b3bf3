"""`ragcaliper review`."""

from dataclasses import asdict
from datetime import timedelta
from pathlib import Path
from typing import Any

from cyclopts import App

from ragcaliper.cli.options import announce, pairs
from ragcaliper.language import tr
from ragcaliper.report.terminal import grid, note, print_blocks, print_json
from ragcaliper.review import agreement as agreeing
from ragcaliper.review import screen
from ragcaliper.review.exporting import Tool, export_queue
from ragcaliper.review.people import agreement_in, reviewers_of
from ragcaliper.review.queue import Entry, Method, load_queue, now, queues_in
from ragcaliper.settings import load_settings, split_names
from ragcaliper.store import Store

app = App(name="review")


def source_of(name: str, days: float = 7) -> Any:
    """The word `traffic` stands for the traces of the last days."""
    if name != "traffic":
        return name
    from ragcaliper.store.traffic import Filter, Traffic

    with Store(load_settings()) as store:
        run = Traffic(store).run(Filter(since=now() - timedelta(days=min(max(days, 0), 10_000))))
    run.info.name = name
    return run


@app.default
@app.command(name="list")
def list_queues(*, json: bool = False) -> None:
    """List the queues, and how each reviewer does over all of them.

    Args:
        json: Print one JSON object.
    """
    settings = load_settings()
    with Store(settings) as store:
        queues = queues_in(store)
    people = reviewers_of(queues, settings.review)
    if json:
        print_json({"queues": [each.to_dict() for each in queues], "reviewers": [*map(asdict, people)]})
    elif queues:
        print_blocks(
            [grid(screen.queue_rows(queues), 3)] + [grid(screen.reviewer_rows(people), 2)] * bool(people)
        )
    else:
        note(
            tr(
                "No queues yet. Try `ragcaliper review draw`.",
                "还没有队列，可用 `ragcaliper review draw` 抽取。",
            )
        )


@app.command
def draw(
    source: str = "latest",
    /,
    *,
    name: str | None = None,
    size: int = 100,
    method: Method | None = None,
    by: str | None = None,
    rubric: str = "faithfulness",
    per_item: int = 1,
    experts_only: bool = False,
    traps: Path | None = None,
    corpus: Path | None = None,
    days: float = 7,
    seed: int | None = None,
    json: bool = False,
) -> None:
    """Draw a queue of samples for people to label.

    Args:
        source: A run's id or name, a file of samples, or `traffic`.
        name: A name for the queue.
        size: How many samples, traps aside.
        method: At random by default. Only random and stratified labels can correct a score.
        by: The tag to stratify by.
        rubric: faithfulness, relevancy, correctness, vet (gold cases), author (new ones), or a .toml file.
        per_item: How many people label each item.
        experts_only: Keep general reviewers out.
        traps: A file of samples with a known `label`, to mix in.
        corpus: Where `author` looks for more candidate passages.
        days: How far back `traffic` goes.
        seed: Repeat an earlier draw.
        json: Print one JSON object.
    """
    from ragcaliper.review.drawing import draw_queue

    how: dict[str, Any] = {
        "size": size,
        "method": method,
        "by": by,
        "seed": seed,
        "traps": traps,
        "corpus": corpus,
    }
    queue = draw_queue(
        source_of(source, days), name=name, rubric=rubric, per_item=per_item, experts_only=experts_only, **how
    )
    if json:
        print_json(queue.to_dict())
        return
    print_blocks([grid(screen.queue_rows([queue]), 3)])
    note(
        tr(
            "Label it under Review in `ragcaliper serve`, or export it.",
            "可在 `ragcaliper serve` 的“人工评审”页标注，或导出后标注。",
        )
    )


@app.command
def show(queue: str, /, *, out: Path | None = None, json: bool = False) -> None:
    """Show a queue's progress, its reviewers and their agreement.

    Args:
        queue: A queue's name.
        out: Write every label, with who gave it, when and how fast, to a table.
        json: Print one JSON object.
    """
    found = load_queue(queue)
    people, agreed = reviewers_of([found], load_settings().review), agreement_in(found)
    if out:
        found.write_labels(out)
    if json:
        print_json(found.to_dict() | {"reviewers": [*map(asdict, people)], "agreement": agreed.to_dict()})
    else:
        print_blocks(
            [grid(screen.queue_rows([found]), 3)] + [grid(screen.reviewer_rows(people), 2)] * bool(people)
        )
        if agreed.compared:
            screen.print_agreement(agreed)
    announce(out)


@app.command
def agreement(labels: Path, /, *, order: str = "", encoding: str | None = None, json: bool = False) -> None:
    """Measure how far raters agree, beyond chance.

    Args:
        labels: A table with the columns item, rater and label.
        order: The labels from lowest to highest, with commas, for the weighted measures. Numbers need none.
        encoding: The file's encoding, if it is not detected rightly.
        json: Print one JSON object.
    """
    found = agreeing.agreement(labels, order=split_names(order), encoding=encoding)
    if json:
        print_json(found.to_dict())
    else:
        screen.print_agreement(found)


@app.command
def export(queue: str, path: Path, /, *, to: Tool = "sheet") -> None:
    """Write a queue for labelling elsewhere.

    Args:
        queue: A queue's name.
        path: A new .xlsx or .csv file for a sheet, and otherwise a new folder.
        to: Where it will be labelled.
    """
    export_queue(load_queue(queue), path, to)
    announce(path)


@app.command(name="import")
def import_(
    queue: str,
    file: Path,
    /,
    *,
    rater: str | None = None,
    user: tuple[str, ...] = (),
    encoding: str | None = None,
) -> None:
    """Read labels back from a sheet, or from Label Studio's or Argilla's export.

    Args:
        queue: A queue's name.
        file: The labels. Reading them again adds only what changed.
        rater: Who filled in the rows that name nobody.
        user: ID=NAME: the person behind one of the tool's user ids. May be repeated.
        encoding: The file's encoding, if it is not detected rightly.
    """
    from ragcaliper.review.importing import import_labels

    count = import_labels(
        load_queue(queue), file, rater=rater, names=pairs(user, "--user"), encoding=encoding
    )
    note(tr(f"New or changed labels: {count:,}", f"新增或修改了 {count:,} 条标注"))


@app.command
def settle(queue: str, item: int, verdict: str, /, *, rater: str, note: str = "") -> None:
    """Rule on an item, as an arbiter.

    Args:
        queue: A queue's name.
        item: The item's number, as `review show` lists it.
        verdict: One of the rubric's.
        rater: The arbiter's name.
        note: Why.
    """
    from ragcaliper.review.desk import Desk

    Desk(load_queue(queue), rater, load_settings().review, ruling=True).submit(
        item, Entry(verdict=verdict, note=note)
    )


@app.command
def gold(queue: str, file: Path, /, *, json: bool = False) -> None:
    """Put a queue's settled items into a gold file. Disputed ones stay out.

    Args:
        queue: A queue's name.
        file: The gold file. It is made if need be.
        json: Print one JSON object.
    """
    from ragcaliper.review.gold import labels_to_gold

    counts = labels_to_gold(load_queue(queue), file)
    if json:
        print_json(counts)
    else:
        words = tr(
            "Added {added}, updated {updated}. Left out: {rejected} rejected, {unsettled} open or disputed.",
            "新增 {added} 条，更新 {updated} 条。未收录：弃用 {rejected} 条，未完成或有争议 {unsettled} 条。",
        )
        note(words.format(**counts))


@app.command
def delete(queue: str, /) -> None:
    """Delete a queue, with its texts and its labels.

    Args:
        queue: A queue's name.
    """
    found = load_queue(queue)
    found.shelf.remove(found.plan.id)
    note(tr(f"Deleted queue {queue}", f"已删除队列 {queue}"))
