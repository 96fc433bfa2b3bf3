"""Live traffic for Python and the terminal."""

from datetime import UTC, datetime, timedelta
from typing import Any

from ragcaliper.errors import InputError
from ragcaliper.language import tr
from ragcaliper.runs.result import Result
from ragcaliper.settings import load_settings
from ragcaliper.store import Store
from ragcaliper.store.traffic import Filter, Traffic


def load_traffic(
    days: float = 1,
    *,
    segment: str | None = None,
    flagged: bool = False,
    limit: int = 50_000,
    **settings: Any,
) -> Result:
    """The newest judged traces as a run, which can be sliced, exported and diagnosed like any other.

    Args:
        days: How far back to look.
        segment: Only this segment.
        flagged: Only those flagged for review.
        limit: At most so many.
        **settings: Any key of `ragcaliper.toml`, such as `db` or `project`.
    """
    if not (days > 0 and limit > 0):
        raise InputError(tr("days and limit must be above 0.", "days 和 limit 必须大于 0。"))
    since = datetime.now(UTC) - timedelta(days=min(days, 10_000))
    with Store(load_settings(**settings)) as store:
        run = Traffic(store).run(Filter(since=since, segment=segment, flagged=flagged), min(limit, 10**9))
    return Result(run.info, run.load)
