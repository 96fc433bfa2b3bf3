"""Review queues, the labelling page, and the judge's health."""

from typing import Annotated, Any, Literal

from fastapi import APIRouter, Query, Response

from ragcaliper.calibration import wording as checks
from ragcaliper.calibration.checks import latest_checks
from ragcaliper.review import screen
from ragcaliper.review.desk import Desk
from ragcaliper.review.exporting import titles
from ragcaliper.review.people import agreement_in, reviewers_of
from ragcaliper.review.queue import Entry, Queue, queue_in, queues_in
from ragcaliper.review.rubric import said
from ragcaliper.text import clauses, sentences
from ragcaliper.web.visit import Labeller, Reader, Visit, looking_up, needs

router = APIRouter()

Typed = Annotated[str, Query(alias="as", description="The reviewer's name, on a server without tokens.")]


class Submission(Entry):
    item: int
    action: Literal["label", "skip", "escalate", "rule"] = "label"


@router.get("/review", include_in_schema=False)
def queues(visit: Annotated[Visit, needs("label", "read")], typed: Typed = "") -> Response:
    found = queues_in(visit.store)
    people = reviewers_of(found, visit.settings.review) if visit.caller.may("read") else []
    return visit.page("review.html", queues=found, people=people, name=_name(visit, typed), screen=screen)


@router.get("/review/{name}", include_in_schema=False)
def progress(visit: Reader, name: str) -> Response:
    queue = _queue(visit, name)
    people = reviewers_of([queue], visit.settings.review)
    return visit.page("queue.html", queue=queue, people=people, agreed=agreement_in(queue), screen=screen)


@router.get("/review/{name}/label", include_in_schema=False)
def label(
    visit: Labeller, name: str, typed: Typed = "", rule: bool = False, before: int | None = None
) -> Response:
    queue = _queue(visit, name)
    desk = Desk(queue, _name(visit, typed), visit.settings.review, ruling=rule)
    view = (desk.previous(before) if before is not None else None) or desk.next()
    answer = (view or {}).get("answer") or ""
    pieces = [(each.start, each.end) for sentence in sentences(answer) for each in clauses(sentence)]
    words: dict[str, Any] = {"said": said, "titles": titles()}
    return visit.page("label.html", plan=queue.plan, desk=desk, view=view, pieces=pieces, rule=rule, **words)


@router.post("/v1/review/{name}/labels", status_code=204, tags=["review"])
def save_label(visit: Labeller, name: str, submission: Submission, typed: Typed = "") -> None:
    """Save a reviewer's verdict on one item of a queue. A later one replaces it, and both are kept."""
    ruling = submission.action == "rule"
    desk = Desk(_queue(visit, name), _name(visit, typed), visit.settings.review, ruling=ruling)
    entry = Entry(**submission.model_dump(exclude={"item", "action"}))
    desk.submit(submission.item, entry, submission.action)


@router.get("/judge", include_in_schema=False)
def health(visit: Reader) -> Response:
    return visit.page("judge.html", found=latest_checks(visit.store), checks=checks, said=said)


def _name(visit: Visit, typed: str) -> str:
    """With tokens, nobody can label under another's name."""
    return visit.caller.name if visit.caller.created else typed


def _queue(visit: Visit, name: str) -> Queue:
    with looking_up():
        return queue_in(visit.store, name)
