"""The templates behind every page. All values are escaped, and a page loads nothing from elsewhere."""

from functools import cache
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from ragcaliper.language import current_language, tr
from ragcaliper.report import cases, changes, charts, wording


def render(template: str, **values: Any) -> str:
    return environment().get_template(template).render(values)


@cache
def environment() -> Environment:
    made = Environment(
        loader=PackageLoader("ragcaliper.report"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    made.globals.update(tr=tr, current_language=current_language, wording=wording)
    made.globals.update(cases=cases, changes=changes, charts=charts)
    made.filters.update(number=wording.number)
    return made
