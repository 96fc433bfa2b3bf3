"""Whether the judge still scores a locked set of answers as it did, or another judge would."""

import math
from dataclasses import asdict, replace
from datetime import datetime, timedelta
from typing import Any

import numpy as np
from pydantic import BaseModel, Field

from ragcaliper.blocking import blocking
from ragcaliper.calibration.bench import Bench, some_of
from ragcaliper.calibration.checks import Check, latest_checks, opened
from ragcaliper.errors import InputError
from ragcaliper.judges.cache import fingerprint
from ragcaliper.language import tr
from ragcaliper.review.queue import now
from ragcaliper.review.sources import Source, run_from
from ragcaliper.samples.sample import Sample
from ragcaliper.settings import Settings
from ragcaliper.stats.intervals import Floats, Interval
from ragcaliper.store import Store
from ragcaliper.store.review import JudgeRecords

FEWEST_ANCHORS, MOST_ANCHORS, REPEATS = 20, 50, 5
MOST_SHIFT, MOST_REVERSED = 0.02, 0.1
PERIOD, _RETRY = timedelta(days=7), timedelta(days=1)
_Z = 2.576  # 99%, since the check runs every week


class Anchors(BaseModel):
    name: str
    created: datetime = Field(default_factory=now)
    metric: str
    ruler: dict[str, str]
    samples: list[dict[str, Any]]
    scores: list[list[float]]
    """Each sample's scores in the repeated judgments that later ones are compared with."""
    seal: str = ""

    @property
    def digest(self) -> str:
        return fingerprint(self.metric, self.samples, self.scores)


async def alock_anchors(
    source: Source,
    *,
    name: str = "anchors",
    metric: str = "groundedness",
    size: int = 40,
    progress: bool = True,
    **settings: Any,
) -> Check:
    """Lock `size` samples of a run or a file as the anchor set, with what today's judge says of them.

    A set can never be changed. To start afresh, as after changing the judge, lock one under a new name.
    """
    with opened(settings) as (store, loaded):
        records = JudgeRecords(store)
        if any(Anchors.model_validate_json(body).name == name for body in records.newest("anchors", None)):
            raise InputError(
                tr(
                    f"The anchor set {name!r} is locked for good. Give a new one another --name.",
                    f"锚点集 {name!r} 已锁定，不能修改。如需新建，请用 --name 另取名称。",
                )
            )
        _require_size(size)
        samples = some_of(run_from(source, store, loaded).samples, size)
        _require_size(len(samples))
        check = Check(kind="drift", source=name, metric=metric)
        scores = await Bench(check, loaded, progress).repeatedly(samples, REPEATS)
        if check.failed:
            return check
        usable = np.flatnonzero(~np.isnan(scores).any(axis=1))
        _require_size(len(usable))
        texts = [asdict(replace(samples[at], tags={})) for at in usable]
        anchors = Anchors(
            name=name, metric=metric, ruler=check.ruler, samples=texts, scores=scores[usable].tolist()
        )
        anchors.seal = anchors.digest
        records.add("anchors", anchors.model_dump_json())
        check.add("shift", 0.0, len(usable))
        check.add("baseline", scores[usable].mean(), len(usable))
        check.note(
            "The set is locked, and these scores are its baseline.", "锚点集已锁定，本次分数即为基线。"
        )
        return check.keep(store)


async def acheck_drift(*, candidate: bool = False, progress: bool = True, **settings: Any) -> Check:
    """Judge the newest anchor set afresh. It warns of a shift over 2% that repeat noise cannot explain.

    With `candidate`, the settings name another judge, and the check says whether that one can take over.
    """
    with opened(settings) as (store, loaded):
        return await _check(store, loaded, candidate, progress)


lock_anchors, check_drift = blocking(alock_anchors), blocking(acheck_drift)


async def drift_if_due(store: Store, settings: Settings) -> Check | None:
    """The weekly check, if anchors are locked and it is due. One that failed is tried again a day later."""
    last = latest_checks(store).get("drift")
    due = last and now() - last.at >= (_RETRY if last.failed else PERIOD)
    return await _check(store, settings, False, False) if due else None


async def _check(store: Store, settings: Settings, candidate: bool, progress: bool) -> Check:
    anchors = _anchors(store)
    check = Check(kind="takeover" if candidate else "drift", source=anchors.name, metric=anchors.metric)
    bench, samples = Bench(check, settings, progress), [Sample(**each) for each in anchors.samples]
    scores = await bench.repeatedly(samples, REPEATS)
    usable = np.flatnonzero((~np.isnan(scores)).sum(axis=1) > 1)
    if lost := 0 if check.failed else len(samples) - len(usable):
        check.warn(
            f"The judge finds nothing to check in {lost} anchors.",
            f"评审认为 {lost} 个锚点没有可核查的内容。",
        )
    if len(usable):
        _compare(bench, np.array(anchors.scores)[usable], scores[usable], [samples[at].id for at in usable])
    if changed := ", ".join(sorted({part for part, _ in anchors.ruler.items() ^ check.ruler.items()})):
        check.note(
            f"The ruler differs from the baseline's in: {changed}.", f"评判标尺与基线不同的部分：{changed}。"
        )
    if candidate and check.status == "ok":
        check.note("This judge can take over from the old one.", "新评审可以接替原评审。")
    elif candidate and check.warnings:
        check.warn(
            "This judge cannot take over unless baselines are rejudged.",
            "除非重评各基线，新评审不能接替原评审。",
        )
    return check.keep(store)


def _compare(bench: Bench, before: Floats, after: Floats, ids: list[str]) -> None:
    check, old, new = bench.check, before.mean(axis=1), np.nanmean(after, axis=1)
    variance = _variance_of_sum(before) + _variance_of_sum(after)
    shift, noise = round(float((new - old).mean()), 9), _Z * math.sqrt(variance) / len(ids)
    moved = np.abs(np.nanmean(bench.passes(after), axis=1) - bench.passes(before).mean(axis=1))
    check.add("shift", Interval(shift, shift - noise, shift + noise), len(ids))
    check.add("baseline", old.mean(), len(ids))
    check.add("now", new.mean(), len(ids))
    check.add("repeat_noise", noise, len(ids))
    check.add("reversed", share := (moved == 1).mean(), len(ids))
    check.cases = [{"id": ids[at], "baseline": old[at], "now": new[at]} for at in np.flatnonzero(moved > 0.5)]
    if abs(shift) > max(MOST_SHIFT, noise):
        check.warn(
            f"The anchors' {check.metric} shifted by {shift:+.1%}; repeat noise is ±{noise:.1%}.",
            f"锚点集的 {check.metric} 偏移了 {shift:+.1%}，超出重复评判的噪声（±{noise:.1%}）。",
        )
    elif share > MOST_REVERSED:
        check.warn(
            f"The mean holds, but {share:.0%} of verdicts are reversed.",
            f"均值未变，但 {share:.0%} 的结论发生了反转。",
        )


def _variance_of_sum(scores: Floats) -> float:
    """Of the sum of the rows' means, from how each row's repeats vary."""
    return float((np.nanvar(scores, axis=1, ddof=1) / (~np.isnan(scores)).sum(axis=1)).sum())


def _anchors(store: Store) -> Anchors:
    for body in JudgeRecords(store).newest("anchors"):
        if (anchors := Anchors.model_validate_json(body)).seal == anchors.digest:
            return anchors
        raise InputError(
            tr(
                "The anchor set was edited in the database. Lock a new one.",
                "锚点集在数据库中被改动过，请重新锁定一个。",
            )
        )
    raise InputError(
        tr(
            "Lock an anchor set first: `ragcaliper judge lock RUN`.",
            "请先锁定锚点集：`ragcaliper judge lock RUN`。",
        )
    )


def _require_size(size: int) -> None:
    if not FEWEST_ANCHORS <= size <= MOST_ANCHORS:
        raise InputError(
            tr(
                f"An anchor set has {FEWEST_ANCHORS} to {MOST_ANCHORS} scored answers, not {size}.",
                f"锚点集应有 {FEWEST_ANCHORS} 到 {MOST_ANCHORS} 条可评分的回答，而不是 {size} 条。",
            )
        )
