"""`ragcaliper review`."""

from dataclasses import asdict
from pathlib import Path
from typing import Annotated, Any

from cyclopts import App, Parameter

import ragcaliper
from ragcaliper.cli.options import Json, announce, pairs
from ragcaliper.files import AUTO
from ragcaliper.language import tr
from ragcaliper.report.terminal import note, print_json
from ragcaliper.review import screen
from ragcaliper.review.desk import Desk
from ragcaliper.review.exporting import Tool, export_queue
from ragcaliper.review.people import agreement_in, reviewers_of
from ragcaliper.review.queue import Entry, Method, load_queue, queues_in
from ragcaliper.settings import load_settings, split_names
from ragcaliper.store import Store

app = App(name="review")


Name = Annotated[str, Parameter(help="A queue's name.")]
Encoding = Annotated[str, Parameter(help="The file's encoding, if it is not detected rightly.")]


@app.default
@app.command(name="list")
def list_queues(*, json: Json = False) -> None:
    """List the queues, and how each reviewer does over all of them."""
    settings = load_settings()
    with Store(settings) as store:
        queues = queues_in(store)
    people = reviewers_of(queues, settings.review)
    if json:
        print_json({"queues": [each.to_dict() for each in queues], "reviewers": [*map(asdict, people)]})
    elif queues:
        screen.print_queues(queues, people)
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
    json: Json = False,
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
    """
    how: dict[str, Any] = {"size": size, "method": method, "by": by, "days": days, "seed": seed}
    who: dict[str, Any] = {"per_item": per_item, "experts_only": experts_only}
    queue = ragcaliper.draw_queue(source, name=name, rubric=rubric, traps=traps, corpus=corpus, **how, **who)
    if json:
        print_json(queue.to_dict())
        return
    screen.print_queues([queue])
    note(
        tr(
            "Label it under Review in `ragcaliper serve`, or export it.",
            "可在 `ragcaliper serve` 的“人工评审”页标注，或导出后标注。",
        )
    )


@app.command
def show(queue: Name, /, *, out: Path | None = None, json: Json = False) -> None:
    """Show a queue's progress, its reviewers and their agreement.

    Args:
        out: Write every label, with who gave it, when and how fast, to a table.
    """
    found = load_queue(queue)
    people, agreed = reviewers_of([found], load_settings().review), agreement_in(found)
    if out:
        found.write_labels(out)
    if json:
        print_json(found.to_dict() | {"reviewers": [*map(asdict, people)], "agreement": agreed.to_dict()})
    else:
        screen.print_queues([found], people)
        if agreed.compared:
            screen.print_agreement(agreed)
    announce(out)


@app.command
def agreement(labels: Path, /, *, order: str = "", encoding: Encoding = AUTO, json: Json = False) -> None:
    """Measure how far raters agree, beyond chance.

    Args:
        labels: A table with the columns item, rater and label.
        order: The labels from lowest to highest, with commas, for the weighted measures. Numbers need none.
    """
    found = ragcaliper.agreement(labels, order=split_names(order), encoding=encoding)
    if json:
        print_json(found.to_dict())
    else:
        screen.print_agreement(found)


@app.command
def export(queue: Name, path: Path, /, *, to: Tool = "sheet") -> None:
    """Write a queue for labelling elsewhere.

    Args:
        path: A new .xlsx or .csv file for a sheet, and otherwise a new folder.
        to: Where it will be labelled.
    """
    export_queue(load_queue(queue), path, to)
    announce(path)


@app.command(name="import")
def import_(
    queue: Name,
    file: Path,
    /,
    *,
    rater: str | None = None,
    user: tuple[str, ...] = (),
    encoding: Encoding = AUTO,
) -> None:
    """Read labels back from a sheet, or from Label Studio's or Argilla's export.

    Args:
        file: The labels. Reading them again adds only what changed.
        rater: Who filled in the rows that name nobody.
        user: ID=NAME: the person behind one of the tool's user ids. May be repeated.
    """
    names = pairs(user, "--user")
    count = ragcaliper.import_labels(load_queue(queue), file, rater=rater, names=names, encoding=encoding)
    note(tr(f"New or changed labels: {count:,}", f"新增或修改了 {count:,} 条标注"))


@app.command
def settle(queue: Name, item: int, verdict: str, /, *, rater: str, note: str = "") -> None:
    """Rule on an item, as an arbiter.

    Args:
        item: The item's number, as `review show` lists it.
        verdict: One of the rubric's.
        rater: The arbiter's name.
        note: Why.
    """
    desk = Desk(load_queue(queue), rater, load_settings().review, ruling=True)
    desk.submit(item, Entry(verdict=verdict, note=note))


@app.command
def gold(queue: Name, file: Path, /, *, json: Json = False) -> None:
    """Put a queue's settled items into a gold file. Disputed ones stay out.

    Args:
        file: The gold file. It is made if need be.
    """
    counts = ragcaliper.labels_to_gold(load_queue(queue), file)
    if json:
        print_json(counts)
    else:
        words = tr(
            "Added {added}, updated {updated}. Left out: {rejected} rejected, {unsettled} open or disputed.",
            "新增 {added} 条，更新 {updated} 条。未收录：弃用 {rejected} 条，未完成或有争议 {unsettled} 条。",
        )
        note(words.format(**counts))


@app.command
def delete(queue: Name, /) -> None:
    """Delete a queue, with its texts and its labels."""
    found = load_queue(queue)
    found.shelf.remove(found.plan.id)
    note(tr(f"Deleted queue {queue}", f"已删除队列 {queue}"))
