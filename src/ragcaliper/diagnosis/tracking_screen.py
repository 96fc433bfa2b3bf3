"""Actions and the library of bad cases, in the terminal."""

from collections import Counter
from collections.abc import Sequence

from rich.console import Group, RenderableType
from rich.text import Text

from ragcaliper.diagnosis import words
from ragcaliper.diagnosis.actions import Action
from ragcaliper.diagnosis.library import BadCase
from ragcaliper.language import tr
from ragcaliper.report.terminal import plain, print_blocks, table, toned
from ragcaliper.report.wording import headers
from ragcaliper.settings.diagnosis import DiagnosisSettings

_MOST_CASES = 50


def print_actions(actions: Sequence[Action], cuts: DiagnosisSettings) -> None:
    """The four quadrants, with the best gain for its cost first in each."""
    ranked = sorted(actions, key=lambda action: action.cost / (action.expected or 1e-9))
    print_blocks(
        _quadrant(title, [action for action in ranked if action.quadrant(cuts) == name])
        for name, title in words.quadrants().items()
    )


def print_action(action: Action) -> None:
    title = Text.assemble(plain(f"{action.number}. {action.title}  ", "bold"), toned(words.outcome(action)))
    checks = (
        Group(plain(check.run, "bold"), *(toned(each, limit=400) for each in words.verified(action, check)))
        for check in action.verifications
    )
    print_blocks([Group(title, plain(words.aim(action))), *checks])


def print_cases(cases: Sequence[BadCase]) -> None:
    rows = table(*headers("id|Status|Cause|Question", "id|状态|原因|问题"), left=4)
    for case in cases[:_MOST_CASES]:
        cause = plain(case.ruling or case.cause)
        cause.append(tr(f" (was {case.cause})", f"（原为 {case.cause}）") if case.ruling else "", "dim")
        status = toned(words.case_status(case.status))
        rows.add_row(plain(case.id, limit=30), status, cause, plain(case.question or "", limit=60))
    counts = Counter(words.case_status(case.status).words for case in cases)
    total = " · ".join(f"{status} {count:,}" for status, count in counts.items())
    more = tr(" (--json lists all)", "（--json 可列出全部）") if len(cases) > _MOST_CASES else ""
    print_blocks([rows, plain(total + more, "dim")])


def _quadrant(title: str, actions: Sequence[Action]) -> RenderableType:
    rows = table(
        *headers("Action|Hotspot|Outcome|Days|Expected|Actual", "行动|热点|结果|人天|预期|实际"), left=3
    )
    for action in actions:
        rows.add_row(
            plain(f"{action.number}. {action.title}", limit=60),
            plain(action.hotspot, limit=50),
            toned(words.outcome(action)),
            f"{action.cost:g}",
            words.points(action.expected),
            words.actual(action.verifications[-1]) if action.verifications else "",
        )
    return Group(Text(title, "bold"), rows if actions else Text("–", "dim"))
