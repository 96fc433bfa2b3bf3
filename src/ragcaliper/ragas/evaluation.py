"""ragas's arguments, turned into a job."""

import warnings
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial, wraps
from typing import Any, Self

from ragcaliper.blocking import wait_for
from ragcaliper.errors import InputError, JudgmentError
from ragcaliper.judges.panel import open_panel
from ragcaliper.language import tr
from ragcaliper.llm.endpoint import Endpoint
from ragcaliper.ragas.borrowed import Borrowed, BorrowedEndpoint
from ragcaliper.ragas.embeddings import OpenAIEmbeddings
from ragcaliper.ragas.metrics import RagasMetric
from ragcaliper.ragas.result import FIELD_OF, EvaluationResult
from ragcaliper.report.progress import progress_if
from ragcaliper.report.wording import failures
from ragcaliper.resident import on_resident_loop
from ragcaliper.runs.evaluate import plan
from ragcaliper.runs.job import run_job
from ragcaliper.settings import Settings, load_settings
from ragcaliper.settings.llm import ChatSettings, ModelSettings

_DEFAULT_METRICS = ("answer_relevancy", "context_precision", "faithfulness", "context_recall")
_FIELD_OF = FIELD_OF | {"ground_truth": "reference", "ground_truths": "reference"}

SingleTurnSample = dict


class EvaluationDataset(list[Mapping[str, Any]]):
    def __init__(self, samples: Iterable[Mapping[str, Any]]) -> None:
        super().__init__(samples)

    @classmethod
    def from_list(cls, data: Iterable[Mapping[str, Any]]) -> Self:
        return cls(data)

    from_hf_dataset = from_list


@dataclass(frozen=True, kw_only=True)
class RunConfig:
    timeout: float | None = None
    max_retries: int | None = None
    max_workers: int | None = None
    max_wait: float | None = None
    """Taken and not used, like `seed`: the endpoint says how long to wait."""
    seed: int | None = None


async def aevaluate(
    dataset: Any,
    metrics: Sequence[Any] | None = None,
    llm: Any = None,
    embeddings: Any = None,
    *,
    model: str | None = None,
    column_map: Mapping[str, str] | None = None,
    run_config: RunConfig | None = None,
    experiment_name: str | None = None,
    raise_exceptions: bool = False,
    show_progress: bool = True,
) -> EvaluationResult:
    """Score a dataset as ragas would be asked to, and store the run.

    `llm` and `embeddings` are the caller's own objects; `model` names the model for a bare OpenAI client.
    Without them, the judge and the embedder in the settings are used: by default, the local ones.
    """
    theirs = [each for each in metrics or () if isinstance(each, RagasMetric)]
    llm = _only(llm, [each.llm for each in theirs])
    embeddings = _only(embeddings, [each.embeddings for each in theirs])
    chat, embedder, config = Borrowed.of(llm), Borrowed.of(embeddings), run_config or RunConfig()
    limits = {"timeout": config.timeout, "retries": config.max_retries, "concurrency": config.max_workers}
    settings = load_settings(
        judge=None if llm is None and model is None else "llm",
        llm={"model": model or chat.model, **limits},
        columns={_FIELD_OF.get(name, name): column for name, column in (column_map or {}).items()},
    )

    def connect(to: ModelSettings) -> Endpoint:
        own = chat if isinstance(to, ChatSettings) else embedder
        return BorrowedEndpoint(to, own.send, own.key) if own.send else Endpoint(to)

    job = plan(
        dataset,
        _borrowing(settings, chat, embedder),
        [each.ours if isinstance(each, RagasMetric) else each for each in metrics or _DEFAULT_METRICS],
        name=experiment_name,
        cache=not any(own.nameless for own in (chat, embedder)),
        open_panel=partial(open_panel, connect=connect),
        progress=progress_if(show_progress),
    )
    run = await run_job(job)
    if causes := "\n".join(failures(run)):
        if raise_exceptions:
            raise JudgmentError(causes)
        warnings.warn(causes, stacklevel=2)
    renamed = {each.name: each.ours for each in theirs}
    columns = renamed | {name: name for name in run.info.metrics if name not in renamed.values()}
    return EvaluationResult(run, columns)


@wraps(aevaluate)
def evaluate(*args: Any, **kwargs: Any) -> EvaluationResult:
    # An async client's connections belong to the loop that made them, so every run must use the same loop.
    return wait_for(on_resident_loop(aevaluate(*args, **kwargs)))


def _only(given: Any, on_metrics: Sequence[Any]) -> Any:
    """The one model of a run, from the argument or else from the metrics."""
    first, *others = [each for each in (given, *on_metrics) if each is not None] or [None]
    if any(other != first for other in others):
        raise InputError(
            tr(
                "One run has one llm and one embeddings. Evaluate once for each model.",
                "一次评测只能使用一个 llm 和一个 embeddings。请为每个模型分别评测。",
            )
        )
    return first


def _borrowing(settings: Settings, chat: Borrowed, embedder: Borrowed) -> Settings:
    """Settings that stand for the caller's objects. They go unchecked, since a place may be no address."""
    llm: dict[str, Any] = {"embeddings": settings.llm.embedding_model()}
    if chat.send and not (chat.nameless or settings.llm.model):
        raise InputError(
            tr(
                'An OpenAI client names no model. Add model="…".',
                'OpenAI 客户端不含模型名，请加上 model="…"。',
            )
        )
    if chat.send:
        llm |= {"base_url": chat.place, "jury": ()} | ({"model": chat.place} if chat.nameless else {})
    if embedder.send or embedder.model:
        name = embedder.model or (embedder.place if embedder.nameless else OpenAIEmbeddings.model)
        llm["embeddings"] = ModelSettings(model=name).model_copy(update={"base_url": embedder.place})
    return settings.model_copy(update={"llm": settings.llm.model_copy(update=llm)})
