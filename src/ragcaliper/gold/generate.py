"""Cases written by an LLM, checked, and added to a gold file wave by wave."""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from ragcaliper.blocking import blocking
from ragcaliper.corpus.reading import holds_documents, read_corpus
from ragcaliper.errors import JudgmentError
from ragcaliper.gold.chunks import ids_as_tag, with_chunks
from ragcaliper.gold.collect import Added
from ragcaliper.gold.desk import Desk, open_desk
from ragcaliper.gold.files import existing_cases
from ragcaliper.gold.orders import PER_CALL, Order, Planner
from ragcaliper.gold.tiers import add_in_tiers, stratified, tag_of
from ragcaliper.gold.twins import find_duplicates
from ragcaliper.language import tr
from ragcaliper.llm.access import model_name
from ragcaliper.llm.batch import Batch, UnansweredError
from ragcaliper.llm.client import Client
from ragcaliper.llm.usage import Ledger
from ragcaliper.runs.batch import write_requests
from ragcaliper.samples.cells import is_marked
from ragcaliper.samples.reader import sample_from
from ragcaliper.samples.sample import Sample, iter_samples
from ragcaliper.settings import JudgeName, load_settings
from ragcaliper.settings.gold import Tier

_SPARE = 1.2
_WAVE = 200
"""The most calls between two writes of the file."""
_HOPELESS = 10
"""After so many calls in a row that gave no case, no more are made."""


async def agenerate_gold(
    corpus: Any,
    file: str | Path,
    count: int = 100,
    *,
    tier: Tier | None = None,
    max_calls: int | None = None,
    seed: int = 0,
    judge: JudgeName = "local",
    batch_in: Sequence[str | Path] = (),
    batch_out: str | Path | None = None,
    progress: bool = True,
    **settings: Any,
) -> Added:
    """Write cases until the gold file holds `count` generated ones. The same call goes on after a stop.

    Args:
        corpus: A folder of documents, or a table of chunks.
        file: The gold file to add to.
        count: How many generated cases the file should hold.
        tier: Their tier. By default they fill the smallest tiers that have room.
        max_calls: The most requests for cases. By default, one for each case that is missing.
        seed: Decides the order of the passages.
        judge: Checks each reference. Any but the local one makes LLM calls of its own.
        batch_in: Files of replies from a Batch API. With these or `batch_out`, nothing is sent.
        batch_out: Where to write the requests that have no reply yet.
        progress: Whether to show progress on standard error.
        **settings: Any key of `ragcaliper.toml`, such as `llm={"model": …}`.
    """
    chosen = load_settings(judge=judge, **settings)
    batch = Batch() if batch_in or batch_out else None
    if batch:
        for path in batch_in:
            batch.read(Path(path))
    model_name(chosen.llm)  # refused now if there is none
    cases = list(map(with_chunks, iter_samples(existing_cases(Path(file), chosen.columns).samples)))
    planner = Planner(read_corpus(corpus), chosen.gold, seed)
    async with open_desk(chosen, progress, batch=batch) as desk:
        ledger = desk.panel.session.ledger if desk.panel.session else Ledger(chosen.llm)
        client = Client(chosen.llm, desk.cache, ledger, batch)
        writer = _Writer(desk, client, ledger, Path(file), tier, cases, holds_documents(corpus))
        try:
            await writer.write(planner, count, max_calls, math.inf if batch else _WAVE)
        finally:
            await client.close()
    added = writer.added
    added.usage = ledger.report()
    if batch and batch_out:
        write_requests(batch, Path(batch_out))
    if batch and batch.pending and writer.missing(count):
        waiting = len(batch.pending)
        if batch_out:
            added.notes.append(
                tr(
                    f"{waiting:,} requests are in {batch_out}. Run this again with --batch-in REPLIES.",
                    f"{waiting:,} 条请求已写入 {batch_out}。拿到结果后加上 --batch-in 再运行一次。",
                )
            )
        else:
            added.failure = tr(
                f"{waiting:,} more requests need a reply. Add --batch-out FILE to write them, "
                "and keep the corpus, count, model and seed as they were.",
                f"还有 {waiting:,} 条请求没有回复。可加上 --batch-out 文件 写出；"
                "语料、数量、模型和种子须保持不变。",
            )
    return added


generate_gold = blocking(agenerate_gold)


@dataclass
class _Writer:
    _desk: Desk
    _client: Client
    _ledger: Ledger
    _path: Path
    _tier: Tier | None
    _cases: list[Sample]
    _ids_are_ours: bool
    added: Added = field(default_factory=Added)
    _failures: int = 0
    _waiting: bool = False
    """For the replies to a batch."""
    _stopped: bool = False

    def missing(self, count: int) -> int:
        generated = (case for case in self._cases if tag_of(case, "origin") == "generated")
        return max(0, count - sum(not is_marked(tag_of(case, "retired")) for case in generated))

    async def write(self, planner: Planner, count: int, max_calls: int | None, wave: float) -> None:
        most, fruitful = max_calls or self.missing(count), 0
        while (missing := self.missing(count)) and not (self._waiting or self._stopped or self._desk.halted):
            if self._calls >= most or self._calls - fruitful >= _HOPELESS:
                break
            # A small first wave shows a model that cannot do this before much is spent.
            size = min(math.ceil(missing * _SPARE / PER_CALL), most - self._calls, wave)
            size = min(size, _HOPELESS) if wave < math.inf and not self.added.ids else size
            rows = await self._checked(await self._drafts(planner.take(int(size), self._asked())))
            self._keep(rows[:missing])
            fruitful = self._calls if rows else fruitful
        if not self.missing(count):
            self.added.failure = None
        elif not self._waiting:
            short, calls = self.missing(count), self._calls
            cause = self.added.failure or tr(
                "Run it again to go on, or give it more documents or a stronger model.",
                "可再次运行以继续，或提供更多文档、换用更强的模型。",
            )
            self.added.failure = tr(
                f"{short:,} cases short after {calls:,} of at most {most:,} calls. {cause}",
                f"已调用 {calls:,} 次（上限 {most:,} 次），仍缺 {short:,} 条用例。{cause}",
            )

    @property
    def _calls(self) -> int:
        """What the cache answers is free, so a second attempt gets further than the first."""
        return max(int(self._ledger.report().get("generate.calls", 0)), self._failures)

    def _asked(self) -> dict[str, list[str]]:
        asked: dict[str, list[str]] = {}
        for case in self._cases:
            for chunk in case.relevant_ids or ():
                asked.setdefault(chunk, []).append(case.question or "")
        return asked

    async def _drafts(self, orders: list[Order]) -> list[tuple[dict[str, Any], Order]]:
        replies = await self._desk.each(
            tr("Writing cases", "正在编写用例"),
            range(len(orders)),
            lambda at: self._client.ask(orders[at].request()),
            self._client.settings.concurrency,
        )
        # What was written before the endpoint or the budget gave out is still checked and kept.
        self._stopped, self._desk.halted = bool(self._desk.halted), None
        failed = self._failed(PER_CALL)
        self._failures += 0 if self._stopped else len(failed)
        cases = [(case, orders[at]) for at, reply in replies.items() for case in orders[at].cases(reply)]
        self.added.left_out.update(case for case, _ in cases if isinstance(case, str))
        return [(case, order) for case, order in cases if not isinstance(case, str)]

    async def _checked(self, drafts: list[tuple[dict[str, Any], Order]]) -> list[dict[str, Any]]:
        async def is_supported(at: int) -> bool:
            row, order = drafts[at]
            if not row["answerable"]:
                return True
            passages = [order.passages[name] for name in row["relevant_ids"]]
            found = await self._desk.panel.judge.ground(row["reference"], passages, row["question"])
            return bool(found.claims) and all(claim.supported for claim in found.claims)

        verdicts = await self._desk.each(
            tr("Checking cases", "正在核对用例"), range(len(drafts)), is_supported
        )
        self._failed()
        rows = [drafts[at][0] for at, supported in verdicts.items() if supported]
        repeats = await find_duplicates(self._desk, [*self._cases, *map(sample_from, rows)], len(self._cases))
        self.added.left_out += Counter(unsupported=len(verdicts) - len(rows), duplicate=len(repeats))
        dropped = repeats.keys() | self._failed().keys()
        return [row for at, row in enumerate(rows) if at not in dropped]

    def _failed(self, cases: int = 1) -> dict[int, JudgmentError]:
        """Take the failures of the last step, each of which cost so many cases."""
        failed, self._desk.failed = self._desk.failed, {}
        for error in failed.values():
            if isinstance(error, UnansweredError):
                self._waiting = True
            else:
                self.added.left_out += Counter(failed=0 if self._stopped else cases)
                self.added.failure = str(error)
        return failed

    def _keep(self, rows: list[dict[str, Any]]) -> None:
        settings, added = self._desk.settings, self.added
        due = math.ceil(round((len(added.ids) + len(rows)) * settings.gold.review, 6)) - added.needs_review
        flagged = set(stratified([row["kind"] for row in rows])[:due])
        marks = {"origin": "generated", "written_by": self._client.model}
        rows = [row | marks | {"needs_review": at in flagged or None} for at, row in enumerate(rows)]
        written = list(map(ids_as_tag, rows)) if self._ids_are_ours else rows
        added.ids += add_in_tiers(self._path, written, self._tier, settings)
        added.needs_review += len(flagged)
        self._cases += map(sample_from, rows)
