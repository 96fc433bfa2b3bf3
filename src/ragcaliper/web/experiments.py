"""The assignment endpoint, and the pages of experiments and rollouts."""

from dataclasses import dataclass
from typing import Annotated
from urllib.parse import quote

from fastapi import APIRouter, Query, Response

from ragcaliper.errors import InputError
from ragcaliper.experiments import wording
from ragcaliper.experiments.analysis import Design
from ragcaliper.experiments.canary import Canary
from ragcaliper.experiments.registry import Experiment, Registry, moment
from ragcaliper.experiments.running import analyse_traffic
from ragcaliper.experiments.traffic import tag_of
from ragcaliper.web.tables import Column, Table
from ragcaliper.web.visit import Admin, Reader, Visit, looking_up, needs

_MOST_DECISIONS = 5_000
_COLUMNS = ("name", "kind", "state", "unit", "share", "since")


router = APIRouter()


@dataclass
class Assignment:
    variant: str
    share: float
    state: str
    tags: dict[str, str]
    """To send with each trace."""


@router.get("/v1/assignment")
def assignment(
    visit: Annotated[Visit, needs("send", "read")],
    experiment: str,
    unit: Annotated[str, Query(alias="id", min_length=1, max_length=1000)],
) -> Assignment:
    """The arm of a user, conversation or team in an experiment or a rollout. The id is not stored."""
    found = _find(visit, experiment)
    variant = found.variant_of(unit)
    return Assignment(variant, found.served, found.state, {tag_of(found.name): variant})


@router.get("/experiments", include_in_schema=False)
def experiments(visit: Reader) -> Response:
    (titles,) = wording.list_rows([])
    table = Table(visit, [Column(str(title), key) for title, key in zip(titles, _COLUMNS, strict=True)])
    shown = table.pick(Registry(visit.store).all(), _row)
    return visit.page("experiments.html", table=table, rows=wording.list_rows(shown)[1:])


@router.get("/experiments/{name}", include_in_schema=False)
def experiment(visit: Reader, name: str) -> Response:
    found = _find(visit, name)
    if found.canary:
        log = Registry(visit.store).log(name, _MOST_DECISIONS)
        return visit.page("rollout.html", words=wording, rollout=found, log=wording.milestones(log))
    try:
        analysis, problem = analyse_traffic(visit.store, name, Design(), visit.settings.experiments), None
    except InputError as error:
        analysis, problem = None, str(error)
    return visit.page("experiment.html", words=wording, experiment=found, analysis=analysis, problem=problem)


@router.post("/experiments/{name}/rollback", include_in_schema=False)
def roll_back(visit: Admin, name: str) -> Response:
    Canary(name, visit.store, visit.settings).roll_back(moment())
    return visit.redirect(f"/experiments/{quote(name)}")


def _find(visit: Visit, name: str) -> Experiment:
    with looking_up():
        return Registry(visit.store).get(name)


def _row(each: Experiment) -> dict[str, object]:
    values = (each.name, bool(each.canary), each.state, each.unit, each.served, each.since)
    return dict(zip(_COLUMNS, values, strict=True))
