"""Settled labels flow into a gold file. Whatever is open or disputed stays out."""

from pathlib import Path
from typing import Any

from ragcaliper.gold.files import add_cases, existing_cases, update_cases
from ragcaliper.review.queue import Label, Queue, Standing
from ragcaliper.samples.sample import Sample
from ragcaliper.settings import load_settings

_HELPS = 2
"""From this grade up, a passage holds some of the answer."""


def labels_to_gold(queue: Queue, gold: str | Path, **settings: Any) -> dict[str, int]:
    """Add the settled items to a gold file, or update the cases that it has. Doing it twice does no harm.

    Returns how many cases were `added` and `updated`, and how many items were `rejected` or are `unsettled`.
    """
    path, columns = Path(gold), load_settings(**settings).columns
    known = dict(existing_cases(path, columns).samples.select("id", "question").rows())
    by_question = {question.strip(): name for name, question in known.items()}
    changes, new, rejected, unsettled = {}, [], 0, 0
    for each in queue.real:
        sample, outcome = queue.samples[each.number - 1], each.outcome
        if outcome is None:
            unsettled += 1
            continue
        # An id such as "1" may stand for another question in another file.
        question = (sample.question or "").strip()
        same = known.get(sample.id, "").strip() in (question, outcome.question or question)
        name = sample.id if sample.id in known and same else by_question.get(question)
        fields = _fields(queue, each, outcome, sample)
        if name:
            changes[name] = fields | {"needs_review": None}
        elif "retired" in fields or not question:
            rejected += 1
        else:
            new.append(_case(queue, outcome, sample, fresh_id=sample.id in known) | fields)
    if changes:
        update_cases(path, changes, columns)
    added = add_cases(path, new, columns)
    return {"added": len(added), "updated": len(changes), "rejected": rejected, "unsettled": unsettled}


def _fields(queue: Queue, each: Standing, outcome: Label, sample: Sample) -> dict[str, Any]:
    """What the reviewers established."""
    raters = sorted({label.rater for label in each.verdicts})
    fields: dict[str, Any] = {"checked_by": ", ".join(raters)}
    if "answer" in queue.plan.rubric.shows:
        fields[f"reviewed_{queue.plan.rubric.name}"] = outcome.verdict
    elif outcome.verdict == "reject":
        fields["retired"] = outcome.note or "rejected in review"
    elif outcome.verdict == "unanswerable":
        fields["answerable"] = False
    fields |= {name: text for name in ("question", "reference") if (text := getattr(outcome, name))}
    if outcome.grades:
        ids = sample.context_ids or [""] * len(outcome.grades)
        graded = list(zip(sample.contexts or (), ids, outcome.grades, strict=True))
        fields["evidence"] = [text for text, _, grade in graded if grade >= _HELPS] or None
        if all(name for _, name, _ in graded):
            fields["relevant_ids"] = {name: grade for _, name, grade in graded}
    return fields


def _case(queue: Queue, outcome: Label, sample: Sample, *, fresh_id: bool) -> dict[str, Any]:
    """A new case. An answer that people found wholly good stands as its reference, unless it had one."""
    rubric = queue.plan.rubric
    vouched = {"answer", "contexts"} <= set(rubric.shows) and rubric.value_of(outcome.verdict) == 1
    case = {name: getattr(sample, name) for name in ("question", "history", "evidence", "answerable")}
    case["reference"] = sample.reference or (sample.answer if vouched else None)
    case |= {"id": None if fresh_id else sample.id, "origin": "reviewed"}
    return {name: value for name, value in case.items() if value is not None}
