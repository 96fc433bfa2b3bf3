"""How each reviewer does, and what their time costs."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean, median

from ragcaliper.review.agreement import Agreement, measure
from ragcaliper.review.queue import Label, Queue, Standing
from ragcaliper.settings.review import Rank, ReviewSettings

_FEWEST_FOR_DRIFT = 10


@dataclass(frozen=True)
class Reviewer:
    """A share or a time is None where there is nothing to take it from."""

    name: str
    rank: Rank
    labels: int
    traps: int
    trap_accuracy: float | None
    agreement: float | None
    """With the arbiter where one ruled, and otherwise with the others who labelled the same item."""
    seconds: float | None
    """The median for an item."""
    speed_drift: float | None
    """How the time for an item changed from the first half of their labels to the second: -0.5 is halved."""
    quality_drift: float | None
    """Likewise, the change in how often they matched the trap, the arbiter or the others."""
    hours: float
    cost: float | None


def reviewers_of(queues: Sequence[Queue], settings: ReviewSettings) -> list[Reviewer]:
    work: dict[str, list[tuple[Label, Standing]]] = defaultdict(list)
    spent: dict[str, float] = defaultdict(float)
    for queue in queues:
        for label in queue.labels:
            spent[label.rater] += (label.seconds or 0) / 3600
        for each in queue.standings:
            for label in each.verdicts:
                work[label.rater].append((label, each))
    return [_reviewer(name, done, spent[name], settings) for name, done in sorted(work.items())]


def agreement_in(queue: Queue) -> Agreement:
    """Among the reviewers, before any ruling. Traps do not count."""
    votes = {str(each.number): {e.rater: str(e.verdict) for e in each.given()} for each in queue.real}
    values = {name: verdict.value for name, verdict in queue.plan.rubric.verdicts.items()}
    graded = None not in values.values() and len(set(values.values())) == len(values)
    order = sorted(values, key=lambda name: values[name] or 0) if graded else ()
    return measure({item: labels for item, labels in votes.items() if labels}, order)


def _reviewer(
    name: str, done: list[tuple[Label, Standing]], hours: float, settings: ReviewSettings
) -> Reviewer:
    done = sorted(done, key=lambda pair: pair[0].at)
    marks = [(mark, each.item.trap) for label, each in done if (mark := _mark(label, each)) is not None]
    traps, agreed = [mark for mark, trap in marks if trap], [mark for mark, trap in marks if not trap]
    times = [label.seconds for label, _ in done if label.seconds]
    pace, quality = _halves(times), _halves([mark for mark, _ in marks])
    rank = settings.rank_of(name)
    return Reviewer(
        name=name,
        rank=rank,
        labels=len(done),
        traps=len(traps),
        trap_accuracy=fmean(traps) if traps else None,
        agreement=fmean(agreed) if agreed else None,
        seconds=median(times) if times else None,
        speed_drift=median(pace[1]) / median(pace[0]) - 1 if pace else None,
        quality_drift=fmean(quality[1]) - fmean(quality[0]) if quality else None,
        hours=hours,
        cost=hours * settings.rates[rank] if times and rank in settings.rates else None,
    )


def _mark(label: Label, each: Standing) -> float | None:
    if label.action == "rule":
        return None
    known = each.item.trap or (each.ruling and each.ruling.rater != label.rater and each.ruling.verdict)
    others = [known] if known else [other.verdict for other in each.given() if other is not label]
    return fmean(verdict == label.verdict for verdict in others) if others else None


def _halves(values: list[float]) -> tuple[list[float], list[float]] | None:
    middle = len(values) // 2
    return (values[:middle], values[middle:]) if len(values) >= _FEWEST_FOR_DRIFT else None
