"""Scoring the traces in the queue, with the judge and the metrics that runs have."""

import asyncio
import json
import re
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import asdict, replace
from functools import partial
from uuid import uuid4

from ragcaliper.errors import JudgeUnavailableError, StoreError
from ragcaliper.judges.cache import Cache, fingerprint
from ragcaliper.judges.panel import Panel
from ragcaliper.language import tr
from ragcaliper.metrics import catalog
from ragcaliper.monitor.assembly import assemble, believed, ready_at
from ragcaliper.monitor.budget import Budget
from ragcaliper.runs.job import PanelOpener
from ragcaliper.runs.scoring import Scorer
from ragcaliper.samples.reader import frame_of
from ragcaliper.samples.sample import Sample
from ragcaliper.samples.score import Score
from ragcaliper.settings import Settings
from ragcaliper.store import Store
from ragcaliper.store.notes import Notes
from ragcaliper.store.queue import LEASE_SECONDS, Json, Judged, Leased, Queue
from ragcaliper.store.rollups import METRICS
from ragcaliper.store.schema_monitor import SORTABLE

OTHER = "other"
_SUSPECT, _HOPELESS = 3, 6
"""After so many attempts that ended with a worker's death, a trace is judged alone, and then given up."""
_MOST_CHARACTERS = 500_000
_LONGEST_SEGMENT = 60
_NOT_JUDGED = ("id", "time", "tags", "user", "session")


class Worker:
    def __init__(self, settings: Settings, store: Store, open_panel: PanelOpener) -> None:
        self._settings, self._queue, self._budget = settings.monitor, Queue(store), Budget(settings, store)
        self._metrics = catalog.resolve([*SORTABLE, *settings.monitor.metrics], settings)
        endless = settings.llm.model_copy(update={"budget": None, "token_budget": None})
        self._open = partial(open_panel, settings.model_copy(update={"llm": endless}), Cache())
        self._panel: Panel | None = self._open()
        self._rulers = Notes(store, "ruler")
        self._segments, self._known = Notes(store, "segment"), list[str]()
        self.judged = False
        """Whether the judge has answered since it was last opened."""

    async def step(self) -> bool:
        """Score one batch. False if none is due, or the day's budget is spent.

        Raises `JudgeUnavailableError` after putting back what the judge could not score.
        """
        panel, lease = self._panel or self._open(), uuid4().hex
        self._panel = panel
        batch = await asyncio.to_thread(self._lease, lease, 2 * panel.judge.width)
        if not batch:
            return batch is not None
        held = [leased for leased, _ in batch]
        renewing = asyncio.create_task(self._renew(lease, held))
        try:
            await self._score(panel, lease, batch)
        except (asyncio.CancelledError, JudgeUnavailableError):  # through no fault of these traces
            self._queue.give_back(lease, {each.number: time.time() for each in held})
            raise
        finally:
            renewing.cancel()
        return True

    async def close(self) -> None:
        if panel := self._panel:
            self._panel, self.judged = None, False
            await panel.close()

    def _lease(self, lease: str, count: int) -> list[tuple[Leased, Json]] | None:
        """The traces to judge now, each with its fields. None if nothing was due."""
        count = self._budget.allows(count)
        if not (taken := self._queue.lease(lease, count) if count else []):
            return None
        now, suspect = time.time(), next((each for each in taken if each.attempts > _SUSPECT), None)
        batch, later, unchanged = [], {}, []
        for leased in taken:
            fields = _assembled(leased)
            ready = ready_at(leased.spans, fields)
            if ready > now or suspect not in (None, leased):
                later[leased.number] = max(ready, now)
            elif leased.earlier and _judged_part(leased.earlier.sample) == _judged_part(fields):
                unchanged.append((leased, replace(leased.earlier, **self._placed(leased, fields))))
            else:
                batch.append((leased, fields))
        self._queue.give_back(lease, later)
        if unchanged:
            self._queue.finish(lease, unchanged)
        return batch

    async def _renew(self, lease: str, batch: Sequence[Leased]) -> None:
        while True:
            await asyncio.sleep(LEASE_SECONDS / 3)
            with suppress(StoreError):  # should the lease run out, another worker's result counts instead
                await asyncio.to_thread(self._queue.renew, lease, batch)

    async def _score(self, panel: Panel, lease: str, batch: Sequence[tuple[Leased, Json]]) -> None:
        scorer, before = Scorer(self._metrics, panel), panel.usage()
        faults = {leased.number: fault for leased, fields in batch if (fault := _fault(leased, fields))}
        sound = {leased.number: fields for leased, fields in batch if leased.number not in faults}
        outcomes = await _judge(scorer, sound) if sound else {}
        for number, fault in faults.items():
            outcomes[number] = {each.name: asdict(Score.failed(fault)) for each in self._metrics}, {}
        self.judged |= any(findings for _, findings in outcomes.values())

        def record() -> None:
            ruler, done = self._note_ruler(scorer), []
            for leased, fields in batch:
                scores, findings = outcomes[leased.number]
                judged = Judged(ruler=ruler, scores=scores, findings=findings, **self._placed(leased, fields))
                if not (scorer.halted and judged.state == "failed"):
                    done.append((leased, judged))
            self._budget.spend(sum(bool(judged.findings) for _, judged in done), before, panel.usage())
            self._queue.finish(lease, done)

        await asyncio.to_thread(record)
        if scorer.halted:  # a judge that has given up stays so, and the next batch gets a new one
            await self.close()
            raise scorer.halted

    def _note_ruler(self, scorer: Scorer) -> str:
        """A judge names its model as served only once it has answered. Until then, the last ruler stands."""
        metrics = scorer.describe()
        if not self.judged:
            for ruler, described in reversed(self._rulers.all().items()):
                if METRICS.validate_json(described).keys() == metrics.keys():
                    return ruler
        described = METRICS.dump_json(metrics).decode()
        self._rulers.put(ruler := fingerprint(described)[:8], described)
        return ruler

    def _placed(self, leased: Leased, fields: Json) -> Json:
        """A trace's sample, segment and time."""
        sample = {name: value for name, value in fields.items() if name != "time"} | {"id": leased.id}
        seen = min(part["seen"] for part in leased.spans.values())
        when = believed(fields, seen, self._settings.retention_days)
        return {"sample": sample, "segment": self._segment(fields["tags"]), "time": when}

    def _segment(self, tags: Mapping[str, str]) -> str:
        """Only the first `max_segments` names get a segment, which bounds labels and roll-ups."""
        name = "/".join(filter(None, map(tags.get, self._settings.segment_by)))
        name = re.sub(r"[\x00-\x1f\x7f-\x9f]", " ", name)[:_LONGEST_SEGMENT]
        most = self._settings.max_segments
        if name and name not in self._known and len(self._known) < most:
            if len(self._segments.all()) < most:
                self._segments.setdefault(name)
            self._known = list(self._segments.all())[:most]
        return name if not name or name in self._known else OTHER


async def _judge(scorer: Scorer, samples: Mapping[int, Json]) -> dict[int, tuple[Json, Json]]:
    """Each sample's scores and findings."""
    scored = await scorer.score(frame_of(Sample(**_judged_part(each)) for each in samples.values()))
    rows = zip(samples, scored["scores"].to_dicts(), scored["findings"]["details"], strict=True)
    return {number: (scores, json.loads(details or "{}")) for number, scores, details in rows}


def _assembled(leased: Leased) -> Json:
    try:
        return assemble(leased.spans)
    except Exception as error:  # one odd trace must not hold up the queue
        cause = tr(f"its spans make no sample: {error}", f"无法从 span 组装样本：{error}")
        return {"target_error": cause, "tags": {}}


def _judged_part(fields: Json) -> Json:
    return {name: value for name, value in fields.items() if name not in _NOT_JUDGED}


def _fault(leased: Leased, fields: Json) -> str | None:
    if leased.attempts > _HOPELESS:
        return tr("workers stopped again and again while judging it", "评审此链路时 worker 多次意外中止")
    texts = (fields.get("question", ""), fields.get("answer", ""), *fields.get("contexts", ()))
    if sum(map(len, texts)) > _MOST_CHARACTERS:
        return tr(f"it has over {_MOST_CHARACTERS:,} characters", f"链路超过了 {_MOST_CHARACTERS:,} 个字符")
    return None
