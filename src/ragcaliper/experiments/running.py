"""Starting, analysing and stopping an experiment."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from ragcaliper.errors import InputError
from ragcaliper.experiments.analysis import Analysis, Design, analyse
from ragcaliper.experiments.assignment import TREATMENT
from ragcaliper.experiments.events import DERIVED, Names, Unit
from ragcaliper.experiments.reading import read_events
from ragcaliper.experiments.registry import Decision, Experiment, Registry, moment
from ragcaliper.experiments.traffic import tag_of, traffic_events, traffic_of
from ragcaliper.language import tr
from ragcaliper.samples.tables import SUFFIXES
from ragcaliper.settings import load_settings, split_names
from ragcaliper.settings.experiments import ExperimentSettings
from ragcaliper.store import Store


def analyze_experiment(
    events: object,
    *,
    control: str | None = None,
    unit: Unit | None = None,
    metrics: Names = (),
    lower: Names = (),
    totals: Names = (),
    split: Mapping[str, float] | None = None,
    final: bool = False,
    columns: Mapping[str, str] | None = None,
    encoding: str | None = None,
    **settings: Any,
) -> Analysis:
    """Compare each variant with the control.

    Args:
        events: A file, rows or a data frame, or the name of an experiment in the server's traffic.
        control: By default, the arm called control or A.
        unit: What was assigned. By default the user, or the team where teams plainly were.
        metrics: By default, every column of numbers. `activity` and `retention` can be derived.
        lower: The metrics for which lower is better.
        totals: The metrics to sum over a unit's events rather than average.
        split: Each arm's intended share. By default they are equal.
        final: This is the only look, at a size fixed in advance, so the intervals may be narrower.
        columns: The column of a field, such as `{"user": "visitor"}`.
        encoding: Of a text file.
        **settings: Any key of `ragcaliper.toml`.
    """
    loaded = load_settings(**settings)
    design = Design(control=control, unit=unit, metrics=split_names(metrics), split=split or {}, final=final)
    if isinstance(events, str) and not _is_a_path(events):
        with Store(loaded) as store:
            return analyse_traffic(store, events, design, loaded.experiments, lower, totals)
    return analyse(read_events(events, columns, encoding).declared(loaded.experiments, lower, totals), design)


def _is_a_path(text: str) -> bool:
    return text.lower().endswith((*SUFFIXES, ".gz")) or Path(text).name != text or Path(text[:200]).is_file()


def analyse_traffic(
    store: Store,
    name: str,
    design: Design,
    settings: ExperimentSettings,
    lower: Names = (),
    totals: Names = (),
) -> Analysis:
    """One that was never started here, as the application assigns by itself, has all its traces counted."""
    known = Registry(store).find(name)
    events = traffic_of(store, known) if known else traffic_events(store, name, None)
    if len(events.labels["variant"]) < 2:
        raise InputError(
            tr(
                f"No judged traces come from two arms of {name!r} yet. They need the tag {tag_of(name)}.",
                f"实验 {name!r} 还没有来自两个组的已评分链路。链路须带有标签 {tag_of(name)}。",
            )
        )
    if known:
        design = replace(design, unit=design.unit or known.unit, split=design.split or known.split)
    derived = () if design.unit == "conversation" else DERIVED
    design = replace(design, metrics=design.metrics or [*events.metrics, *derived])
    return analyse(events.declared(settings, lower, totals), design)


def start_experiment(
    name: str, *, share: float = 0.5, unit: Unit = "user", variants: Names = (), **settings: Any
) -> Experiment:
    """Have the server assign `share` of the units to `variants`, and the rest to the control."""
    arms = tuple(split_names(variants)) or (TREATMENT,)
    new = Experiment(name=name, share=share, unit=unit, variants=arms, since=moment())
    with Store(load_settings(**settings)) as store:
        return Registry(store).start(new)


def stop_experiment(name: str, **settings: Any) -> Experiment:
    """Give everyone the control. Its traces can still be analysed."""
    with Store(load_settings(**settings)) as store:
        registry = Registry(store)
        found = registry.get(name)
        if found.canary or found.state != "running":
            raise InputError(tr(f"{name} is not a running experiment.", f"{name} 不是进行中的实验。"))
        why = Decision(at=moment(), action="stop", share=0)
        return registry.change(found, why, state="stopped", until=why.at)


def list_experiments(**settings: Any) -> list[Experiment]:
    """Rollouts too; the newest first."""
    with Store(load_settings(**settings)) as store:
        return Registry(store).all()
