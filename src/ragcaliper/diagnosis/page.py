"""A diagnosis as a section of a page. The dashboard also draws actions and bad cases with these macros."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import polars as pl

from ragcaliper.diagnosis import words
from ragcaliper.diagnosis.causes import FAMILIES, family_name
from ragcaliper.diagnosis.result import Diagnosis
from ragcaliper.diagnosis.segments import Where, place_name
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


def macros() -> Any:
    """`section`, `actions` and `library`, each of which gives safe HTML."""
    helpers = {
        "words": words,
        "families": [family_name(family) for family in FAMILIES],
        "heat_rows": heat_rows,
        "cases_of": lambda found, cause: _shown(found.rows.filter(cause=cause)),
    }
    return environment().get_template("diagnosis.html").make_module(helpers)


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
