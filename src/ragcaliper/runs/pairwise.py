"""Two runs' answers, judged against each other. The outcome is itself a stored run."""

from collections.abc import Iterator
from typing import Any, Literal

import numpy as np

from ragcaliper.blocking import blocking
from ragcaliper.errors import InputError
from ragcaliper.language import Language, speaking, tr
from ragcaliper.metrics.preference import BASE_ANSWER, preference_metrics
from ragcaliper.report.progress import progress_if
from ragcaliper.results.run import Run
from ragcaliper.runs.baseline import RunOrName, run_of
from ragcaliper.runs.compare.pairs import Pairs
from ragcaliper.runs.job import Job, run_job
from ragcaliper.runs.result import Result
from ragcaliper.runs.sheet import Sheet
from ragcaliper.samples.identity import version_of
from ragcaliper.samples.reader import Dataset, frame_of
from ragcaliper.samples.sample import Sample, iter_samples
from ragcaliper.settings import Settings, load_settings


class Pairwise(Result):
    """A run whose `win_rate` is the new answers' share of the wins, with a tie as half."""

    @property
    def verdict(self) -> Literal["better", "worse", "inconclusive"]:
        lean = self.leans("win_rate")
        return "better" if lean > 0 else "worse" if lean < 0 else "inconclusive"

    def leans(self, metric: str) -> int:
        """1 if the metric's whole interval lies above a half, -1 if below, and otherwise 0."""
        share = self.summary.metrics[metric]
        return 0 if share.low is None or share.high is None else (share.low > 0.5) - (share.high < 0.5)

    @property
    def tally(self) -> dict[str, int]:
        rates = self.values["win_rate"]
        counts = {"wins": rates > 0.5, "ties": rates == 0.5, "losses": rates < 0.5}
        return {name: int(rows.sum()) for name, rows in counts.items()}

    def to_dict(self) -> dict[str, Any]:
        return {"verdict": self.verdict, **self.tally, **super().to_dict()}


async def apairwise(
    base: RunOrName,
    new: RunOrName,
    *,
    criteria: str | None = None,
    lang: Language | None = None,
    progress: bool = True,
    **settings: Any,
) -> Pairwise:
    """Ask the LLM judge which of two runs answers each question better, in both orders.

    Args:
        base: A result, or a run's id or name.
        new: The same. Samples pair as they do in `compare`.
        criteria: What makes an answer better. By default: correct, then complete, then clear.
        lang: The language of reasons and messages.
        progress: Whether to show progress on standard error.
        **settings: Any key of `ragcaliper.toml`, such as `llm={"model": …}`.
    """
    with speaking(lang):
        loaded = _with_llm(load_settings(**settings))
        job = Job(
            _dataset(run_of(base, settings), run_of(new, settings)),
            loaded,
            preference_metrics(criteria),
            kind="pairwise",
            progress=progress_if(progress),
        )
        result = await run_job(job)
        return Pairwise.of(result)


pairwise = blocking(apairwise)


def _with_llm(settings: Settings) -> Settings:
    if settings.judge == "local" and not settings.llm.model:
        raise InputError(
            tr(
                "Pairwise judging needs an LLM. Pass --model and --base-url, or set them under [llm].",
                "两两比较需要大模型。请传入 --model 和 --base-url，或在 [llm] 中设置。",
            )
        )
    return settings.model_copy(update={"judge": "llm"})


def _dataset(base: Run, new: Run) -> Dataset:
    pairs = Pairs(Sheet.of(base), Sheet.of(new))
    if not pairs.overlap.paired or not all("answer" in run.samples.columns for run in (base, new)):
        raise InputError(
            tr(
                "The runs have no answers to the same questions. Evaluate both on one gold set.",
                "两次评测没有针对相同问题的回答。请用同一份测试集评测。",
            )
        )
    samples, notes = frame_of(_rivals(base, pairs)), pairs.notes()
    if left := base.info.samples + new.info.samples - 2 * pairs.overlap.paired:
        notes.append(
            tr(f"{left:,} rows have no pair, and were left out.", f"有 {left:,} 行无法配对，未参与比较。")
        )
    return Dataset(samples, f"{base.info.title} → {new.info.title}", {}, version_of(samples), tuple(notes))


def _rivals(base: Run, pairs: Pairs) -> Iterator[Sample]:
    before = iter_samples(base.samples[np.flatnonzero(pairs.paired)])
    after = iter_samples(pairs.run.samples[pairs.positions[pairs.paired]])
    for old, new in zip(before, after, strict=True):
        gold = {
            name: getattr(new, name)
            for name in ("id", "question", "reference", "answerable", "history", "session", "user")
        }
        yield Sample(
            **gold,
            answer=new.answer,
            # Pooled and sorted, so that they favour neither side.
            contexts=sorted({*(old.contexts or ()), *(new.contexts or ())}) or None,
            target_error=new.target_error or old.target_error,
            tags={**new.tags, BASE_ANSWER: old.answer},
        )
