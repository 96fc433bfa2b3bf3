"""A diagnosis as a section of a page. The macros in `diagnosis.html` can also be used one by one."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import polars as pl
from jinja2 import ChoiceLoader, PackageLoader

from ragcaliper.diagnosis import words
from ragcaliper.diagnosis.causes import FAMILIES, family_name
from ragcaliper.diagnosis.result import Diagnosis, place_name
from ragcaliper.diagnosis.segments import Where
from ragcaliper.report.changes import signed
from ragcaliper.report.pages import environment

_MOST_VALUES = 12
_MOST_ROWS = 60
_MOST_CASES = 20


class Cell(NamedTuple):
    cases: int
    rate: float
    hot: bool
    shown: list[dict[str, Any]]


class HeatRow(NamedTuple):
    name: str
    samples: int
    cells: list[Cell]
    """One for each family."""


def macros(link: str = "") -> Any:
    """`section`, `funnel`, `heat_map`, `cases`, `actions` and `library`, each of which gives safe HTML.

    With `link`, a case's question leads to that address followed by its id.
    """
    loader = ChoiceLoader([PackageLoader("ragcaliper.diagnosis"), PackageLoader("ragcaliper.report")])
    helpers = {
        "link": link,
        "words": words,
        "signed": signed,
        "families": [family_name(family) for family in FAMILIES],
        "heat_rows": heat_rows,
        "cases_of": lambda found, cause: _shown(found.rows.filter(cause=cause)),
    }
    return environment().overlay(loader=loader).get_template("diagnosis.html").make_module(helpers)


def heat_rows(found: Diagnosis) -> list[HeatRow]:
    """The worst values of each tag, and every hotspot."""
    hot = [spot.where for spot in found.hotspots]
    places = list(_worst_places(found))[:_MOST_ROWS]
    unique = {place_name(where): where for where in [*places, *hot]}
    names = {spot.name for spot in found.hotspots}
    made = []
    for name, where in unique.items():
        rows = found.rows.filter(found.segments.rows(where), "checked")
        parts = {family: rows.filter(family=family) for family in FAMILIES}
        cells = [
            Cell(part.height, part.height / rows.height, f"{family}/{name}" in names, _shown(part))
            for family, part in parts.items()
        ]
        made.append(HeatRow(name, rows.height, cells))
    return made


def _worst_places(found: Diagnosis) -> Iterator[Where]:
    for tag in found.segments.table:
        rows = pl.DataFrame({"value": tag, "bad": found.facts["cause"].is_not_null()})
        rates = rows.filter(found.facts["checked"]).group_by("value").mean()
        worst = rates.sort("bad", "value", descending=[True, False])["value"].head(_MOST_VALUES)
        yield from ({tag.name: value} for value in worst)


def _shown(rows: pl.DataFrame) -> list[dict[str, Any]]:
    return rows.head(_MOST_CASES).to_dicts()
