"""Metrics from the user's own Python functions."""

import asyncio
import contextlib
import inspect
import math
from collections.abc import Callable, Sequence
from typing import Any, SupportsFloat

from ragcaliper.errors import InputError
from ragcaliper.judges.cache import fingerprint
from ragcaliper.language import tr
from ragcaliper.metrics import catalog
from ragcaliper.metrics.base import Metric, SampleMetric
from ragcaliper.metrics.inquiry import Inquiry
from ragcaliper.samples.sample import FIELDS, Sample
from ragcaliper.samples.score import Score
from ragcaliper.settings import Settings

Function = Callable[[Sample], Any]
Wanted = str | Metric | Function
Bounds = tuple[float, float] | None


def function_metric(
    function: Function,
    *,
    name: str | None = None,
    needs: Sequence[str] = (),
    bounds: Bounds = None,
    higher_is_better: bool = True,
) -> SampleMetric:
    """A metric from a plain or async function of a `Sample`.

    Args:
        function: Returns a number or a bool, that and a reason, a `Score`, or None to skip the sample.
        name: By default, the function's.
        needs: Fields without which a sample is skipped.
        bounds: The least and greatest value, which sharpen intervals. `-> bool` implies (0, 1).
        higher_is_better: Which way comparisons and gates read it.
    """
    name = (name or getattr(function, "__name__", type(function).__name__)).lower()
    needs = (needs,) if isinstance(needs, str) else tuple(needs)
    if unknown := ", ".join(need for need in needs if need not in FIELDS):
        raise InputError(
            tr(
                f"{name} needs {unknown}, which is no field of a sample.",
                f"{name} 所需的 {unknown} 不是样本字段。",
            )
        )
    if _signature(function, name).return_annotation in (bool, "bool"):
        bounds = bounds or (0.0, 1.0)

    async def measure(inquiry: Inquiry) -> Score:
        try:
            value = await asyncio.to_thread(_call, function, inquiry.sample)
            return _score(await value if inspect.isawaitable(value) else value, bounds)
        except Exception as error:
            from ragcaliper.targets.secrets import explain

            return Score.failed(explain(f"{name}: {type(error).__name__}: {error}"))

    return SampleMetric(
        name=name,
        needs=needs,
        measure=measure,
        instruments=(),
        bounds=bounds,
        higher_is_better=higher_is_better,
        ruler={f"function.{name}": _version(function)},
    )


def resolve(wanted: Sequence[Wanted] | Metric | Function, settings: Settings) -> list[Metric]:
    """The metrics that the user asked for, among them functions and `MODULE:FUNCTION`."""
    given = wanted if isinstance(wanted, Sequence) else [wanted]
    metrics = [_metric(each) for each in given]
    rulers = {each.name: each.ruler for each in catalog.listed(settings)}
    for own in (each for each in metrics if isinstance(each, Metric)):
        if own != catalog.find(own.name, settings):
            catalog.check_new_name(own.name, settings)
        if rulers.setdefault(own.name, own.ruler) != own.ruler:
            raise InputError(
                tr(
                    f"Two metrics are called {own.name}. Rename one.",
                    f"有两个指标都叫 {own.name}，请为其中一个改名。",
                )
            )
    return catalog.resolve(metrics, settings)


def _metric(wanted: Any) -> str | Metric:
    if isinstance(wanted, str) and {":", "："} & set(wanted):
        from ragcaliper.targets.loading import load

        wanted = load(wanted)
    return wanted if isinstance(wanted, str | Metric) else function_metric(wanted)


def _signature(function: Function, name: str) -> inspect.Signature:
    try:
        signature = inspect.signature(function)
        signature.bind(Sample())
    except (TypeError, ValueError):
        raise InputError(
            tr(
                f"{name} cannot be a metric. It must be a function with one parameter, the sample.",
                f"{name} 不能作为指标。指标函数应只有一个参数，即样本。",
            )
        ) from None
    return signature


def _call(function: Function, sample: Sample) -> Any:
    try:
        return function(sample)
    except StopIteration as error:  # a future cannot hold it, and its waiter would never wake
        raise RuntimeError(repr(error)) from error


def _score(returned: Any, bounds: Bounds) -> Score:
    if isinstance(returned, Score) and returned.value is None:
        return returned
    returned = (returned.value, returned.reason) if isinstance(returned, Score) else returned
    value, reason = returned if isinstance(returned, tuple) else (returned, None)
    if value is None:
        return Score.skipped(str(reason or tr("the function returned None", "函数返回了 None")))
    low, high = bounds or (-math.inf, math.inf)
    if not (isinstance(value, SupportsFloat) and math.isfinite(value) and low <= float(value) <= high):
        span = f"[{low:g}, {high:g}]"
        raise ValueError(
            tr(f"{value!r} is not a finite number in {span}", f"{value!r} 不是 {span} 内的有限数值")
        )
    return Score(float(value), None if reason is None else str(reason))


def _version(function: Function) -> str:
    """A hash of its source, so that scores from before and after an edit are not compared."""
    with contextlib.suppress(OSError, TypeError):
        return fingerprint(inspect.getsource(function))[:8]
    return "unknown"
