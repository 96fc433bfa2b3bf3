"""Pages that explain: comparisons, diagnoses, and the actions that follow from them."""

from typing import Annotated, Any, Literal, get_args

from fastapi import APIRouter, Form, Query, Response

from ragcaliper.diagnosis import actions, words
from ragcaliper.diagnosis.diagnose import diagnose
from ragcaliper.diagnosis.library import BadCase, Status, bad_cases
from ragcaliper.diagnosis.page import macros
from ragcaliper.errors import InputError
from ragcaliper.language import tr
from ragcaliper.report.wording import moment
from ragcaliper.runs.compare import compare
from ragcaliper.web.tables import Column, Table
from ragcaliper.web.visit import Admin, Reader, Visit

router = APIRouter(include_in_schema=False)

Text = Annotated[str, Form()]

_MOST_CHOICES = 100


@router.get("/compare")
def comparison(
    visit: Reader, base: str = "", new: str = "", run: Annotated[tuple[str, ...], Query()] = ()
) -> Response:
    """Without `base` and `new`, the oldest and newest of the ticked runs, or else the last two."""
    choices = _choices(visit)
    ticked = run if len(run) > 1 else [*run, *(each for each in choices if each not in run)][:2]
    if not (base and new) and len(ticked) > 1:
        ordered = sorted((visit.run(name).info for name in ticked), key=lambda info: info.created)
        return visit.redirect(visit.link(base=base or ordered[0].id, new=new or ordered[-1].id, run=None))
    found = refusal = None
    if base and new:
        runs = visit.run(base), visit.run(new)
        base, new = (each.info.id for each in runs)
        choices |= {each.info.id: each.info.title for each in runs if each.info.id not in choices}
        try:
            found = compare(*runs)
        except InputError as error:
            refusal = str(error)
    chosen: dict[str, Any] = {"choices": choices, "base": base, "new": new}
    return visit.page("comparing.html", comparison=found, refusal=refusal, **chosen)


@router.get("/runs/{name}/diagnosis")
def diagnosis(visit: Reader, name: str, baseline: str = "") -> Response:
    run = visit.run(name)
    found = diagnose(run, baseline=visit.run(baseline) if baseline else None, **visit.in_force)
    others = {each: title for each, title in _choices(visit).items() if each != run.info.id}
    return visit.page("diagnosing.html", run=run, found=found, drawn=macros(), others=others)


@router.get("/actions")
def list_actions(visit: Reader, show: Status | Literal[""] = "") -> Response:
    kept = bad_cases(**visit.in_force)
    titles = {
        "id": "ID",
        "status": tr("Status", "状态"),
        "question": tr("Question", "问题"),
        "cause": tr("Cause", "原因"),
        "why": tr("Evidence", "依据"),
    }
    table = Table(visit, [Column(title, key) for key, title in titles.items()])
    return visit.page(
        "actions.html",
        actions=actions.list_actions(**visit.in_force),
        drawn=macros(),
        choices=_choices(visit),
        kept=len(kept),
        table=table,
        shown=table.pick([case for case in kept if show in ("", case.status)], _case_row),
        statuses={status: words.case_status(status).words for status in get_args(Status)},
    )


@router.post("/actions")
def add_action(
    visit: Admin, run: Text, title: Text, hotspot: Text, cost: Annotated[float, Form()]
) -> Response:
    found = diagnose(visit.run(run), **visit.in_force)
    actions.add_action(title, found, cost=cost, hotspot=hotspot, **visit.in_force)
    return visit.redirect("/actions")


@router.post("/actions/verify")
def verify_action(visit: Admin, number: Annotated[int, Form()], run: Text) -> Response:
    actions.verify_action(number, visit.run(run), **visit.in_force)
    return visit.redirect("/actions")


def _choices(visit: Visit) -> dict[str, str]:
    found = (run.info for run in visit.store.runs(_MOST_CHOICES))
    return {info.id: f"{info.title} · {moment(info.created)}" for info in found if info.status == "finished"}


def _case_row(case: BadCase) -> dict[str, object]:
    ruled = {"cause": case.ruling or case.cause, "why": case.note or case.why}
    return {"id": case.id, "status": get_args(Status).index(case.status), "question": case.question} | ruled
