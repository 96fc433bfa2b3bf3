"""One reviewer's place at a queue: what they are handed, what they may see of it, and what they give back."""

from datetime import timedelta
from typing import Any, TypeVar

from ragcaliper.errors import InputError
from ragcaliper.language import tr
from ragcaliper.review.queue import Action, Entry, Label, Queue, Standing, now
from ragcaliper.review.rubric import Rubric
from ragcaliper.samples.sample import Sample
from ragcaliper.settings.review import ReviewSettings, folded

HOLD = timedelta(minutes=30)
"""How long an item is kept for the reviewer who opened it. A label that comes later is still saved."""
_LONGEST_NAME = 100

E = TypeVar("E", bound=Entry)


def rater_name(name: str) -> str:
    """One spelling for each person, so that nobody is a second opinion on themselves."""
    if not 0 < len(name := folded(name)) <= _LONGEST_NAME:
        raise InputError(
            tr(
                f"Give a reviewer's name of 1 to {_LONGEST_NAME} characters.",
                f"请填写标注人姓名（1 到 {_LONGEST_NAME} 个字符）。",
            )
        )
    return name


def checked(entry: E, rubric: Rubric, sample: Sample) -> E:
    """The entry with only what its verdict calls for, or an error that says what it lacks."""
    verdict = rubric.verdict_of(entry.verdict or "")
    writes, passages = rubric.verdicts[verdict].writes, len(sample.contexts or ())
    written: dict[str, Any] = {"question": entry.question.strip(), "reference": entry.reference.strip()}
    written = {name: text if name in writes else "" for name, text in written.items()}
    grades = entry.grades if "grades" in writes else []
    if "grades" in writes and len(grades) != passages:
        raise InputError(
            tr(f"Grade all {passages} passages from 0 to 3.", f"请为全部 {passages} 个段落打分（0 到 3）。")
        )
    if {"question", "reference"} & set(writes) and not any(written.values()):
        raise InputError(tr("Write the reference first.", "请先填写参考答案。"))
    if any(not 0 <= start < end <= len(sample.answer or "") for start, end in entry.spans):
        raise InputError(tr("A marked span lies outside the answer.", "标记的范围超出了回答。"))
    return entry.model_copy(update={"verdict": verdict, "grades": grades, **written})


class Desk:
    """With `ruling`, it is an arbiter's: it hands out disputes, and then spot checks."""

    def __init__(self, queue: Queue, name: str, settings: ReviewSettings, *, ruling: bool = False) -> None:
        self._queue, self._ruling, self.name = queue, ruling, rater_name(name)
        self.rank = settings.rank_of(self.name)
        if (ruling and self.rank != "arbiter") or (queue.plan.experts_only and self.rank == "general"):
            rank = "arbiter" if ruling else "expert"
            line = f'"{self.name}" = "{rank}"'
            raise InputError(
                tr(
                    f"This is for an {rank}. Under [review.reviewers] in ragcaliper.toml, add {line}.",
                    f"此操作需要 {rank} 级别。请在 ragcaliper.toml 的 [review.reviewers] 下添加 {line}。",
                )
            )

    def next(self) -> dict[str, Any] | None:
        """The item to do now, kept for this reviewer; None when nothing is left for them."""
        with self._queue.changing() as queue:
            due = [each for each in queue.standings if self._is_due(each)]
            if not due:
                return None
            # One that is held already comes first, then one that waits for an expert or an arbiter.
            first = min(due, key=lambda it: (self.name not in it.latest, it.state in ("open", "settled")))
            if not self._ruling:
                queue.note(Label(item=first.number, rater=self.name, action="hold"))
        return self._view(first) | {"left": len(due)}

    def previous(self, before: int | None = None) -> dict[str, Any] | None:
        """The item that this reviewer finished last, or the one before that numbered, to change it."""
        action = "rule" if self._ruling else "label"
        mine = (each for each in self._queue.labels if each.rater == self.name and each.action == action)
        done = list(dict.fromkeys(each.item for each in mine))
        done = done[: done.index(before)] if before in done else done
        return self._view(self._queue.standings[done[-1] - 1]) if done else None

    def submit(self, number: int, entry: Entry, action: Action = "label") -> None:
        """Save a verdict, or "skip" the item, or "escalate" it to an expert."""
        sample, rubric = self._queue.sample(number), self._queue.plan.rubric
        if action == "label" or self._ruling:
            entry, action = checked(entry, rubric, sample), "rule" if self._ruling else action
        else:
            entry = Entry(note=entry.note, seconds=entry.seconds)
        label = Label(**dict(entry), item=number, rater=self.name, action=action, rubric=rubric.version)
        label.seconds = entry.seconds and min(entry.seconds, HOLD.total_seconds())
        with self._queue.changing() as queue:
            queue.note(label)

    def _is_due(self, each: Standing) -> bool:
        mine = each.latest.get(self.name)
        if self._ruling:
            checkable = each.item.spot_check and each.state == "settled" and not (each.ruling or mine)
            return each.state == "disputed" or checkable
        states = ("open",) if self.rank == "general" else ("open", "escalated")
        if (mine and mine.action != "hold") or each.state not in states:
            return False
        held = [hold for hold in each.given("hold") if hold is not mine and now() - hold.at < HOLD]
        return len(held) + len(each.given()) < each.needs

    def _view(self, each: Standing) -> dict[str, Any]:
        """Only an arbiter sees others' labels, only in a dispute, and without their names."""
        sample = self._queue.sample(each.number)
        own = each.ruling if self._ruling else each.latest.get(self.name)
        others = each.given() if self._ruling and len({label.substance for label in each.given()}) > 1 else []
        shown = set(Entry.model_fields) - {"seconds"}
        return {
            "item": each.number,
            **{name: getattr(sample, name) for name in self._queue.plan.rubric.shows},
            "own": own.model_dump(include=shown) if own and own.verdict else None,
            "dispute": [label.model_dump(include=shown) for label in others],
        }
