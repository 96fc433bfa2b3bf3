"""May this run ship? Floors, ceilings, must-pass cases and a baseline."""

from collections.abc import Mapping, Sequence
from typing import Any

from ragcaliper.errors import InputError
from ragcaliper.language import Language, speaking, tr
from ragcaliper.metrics import catalog
from ragcaliper.results.checks import Check, GateResult
from ragcaliper.results.run import Case, Run
from ragcaliper.runs.baseline import RunOrName, base_sheet, run_of
from ragcaliper.runs.compare.pairs import Pairs
from ragcaliper.runs.compare.slices import moved_slices
from ragcaliper.runs.gate.categories import check_categories
from ragcaliper.runs.gate.drops import check_drops, tolerances
from ragcaliper.runs.gate.gaps import Gaps
from ragcaliper.runs.gate.limits import check_cases, check_limit, read_limits, required_cases, usual_ceilings
from ragcaliper.runs.sheet import Sheet
from ragcaliper.settings import Settings, load_settings, split_names


def gate(
    run: RunOrName,
    baseline: RunOrName | None = None,
    *,
    min: Mapping[str, float] | None = None,
    max: Mapping[str, float] | None = None,
    must_pass: str | Sequence[str] | None = None,
    metrics: str | Sequence[str] | None = None,
    tolerance: float | None = None,
    tolerances: Mapping[str, float] | None = None,
    strict: bool | None = None,
    allow_missing: float | None = None,
    lang: Language | None = None,
    **settings: Any,
) -> GateResult:
    """Check a run. The arguments are the keys of `[gate]` in `ragcaliper.toml`, which gives their defaults.

    Args:
        run: A result, or a run's id or name.
        baseline: The same, or a baseline file.
        min: Floors on means, such as `{"faithfulness": 0.9, "mrr[language=zh]": 0.5}`.
        max: Ceilings, likewise.
        must_pass: Ids, or `tag=value`, of samples that must each meet the floors and ceilings alone.
        metrics: The metrics to hold against the baseline; by default, all of its bounded ones.
        tolerance: A drop of at most this passes, however certain it is.
        tolerances: The same for single metrics.
        strict: Pass only on evidence that no drop exceeds the tolerance.
        allow_missing: The share of samples that may fail or vanish, and then count as the worst score.
        lang: The language of details and messages.
        **settings: Where the runs are kept: `db` and `project`.

    Raises:
        InputError: There is nothing to check, a metric or slice is unknown, or the judges differ.
    """
    rules = {
        "min": dict(min or {}),
        "max": dict(max or {}),
        "must_pass": [must_pass] if isinstance(must_pass, str) else must_pass,
        "metrics": split_names(metrics),
        "tolerance": tolerance,
        "tolerances": dict(tolerances or {}),
        "strict": strict,
        "allow_missing": allow_missing,
    }
    with speaking(lang):
        loaded = load_settings(**settings, gate=rules)
        baseline = loaded.gate.baseline if baseline is None else baseline
        base = None if baseline is None else base_sheet(baseline, settings, every_refusal=True)
        return decide(run_of(run, settings), base, loaded)


def decide(run: Run, base: Sheet | None, settings: Settings) -> GateResult:
    rules, sheet = settings.gate, Sheet.of(run, every_refusal=True)
    limits = read_limits(rules, sheet)
    held = tolerances(base, rules) if base else {}
    _refuse_idle_rules(settings, has_baseline=bool(held), has_limits=bool(limits))
    pairs = Pairs(base, sheet) if base else None
    tracks = pairs.tracks(name for name in held if name in sheet.columns) if pairs else {}
    capped = {limit.metric for limit in limits if not (limit.is_floor or limit.slice)}
    capped |= {"needless_refusal"} if "refusal_rate" in capped else set()
    known = {name: catalog.find(name, settings) for name in sheet.columns}
    declared = {name: metric.gate for name, metric in known.items() if metric}
    all_limits = [*limits, *usual_ceilings(sheet, declared, {*held, *capped})]
    gated = {*tracks, *(limit.metric for limit in all_limits)}
    gaps = Gaps(run, sheet, pairs, {name: known[name] for name in gated})
    required = required_cases(rules.must_pass, run) if limits else {}
    checks = [
        gaps.check(rules.allow_missing),
        *(check_limit(limit, run, sheet.columns[limit.metric], gaps) for limit in all_limits),
        *(check_cases(name, rows, limits, run, sheet.columns) for name, rows in required.items()),
    ]
    slices = []
    if pairs:
        checks += check_drops(pairs, tracks, held, strict=rules.strict)
        for name, rule in declared.items():
            if rule.in_each and name in tracks:
                checks += check_categories(pairs, name, rule.in_each, tracks[name], held[name])
        slices = moved_slices(pairs, tracks, ())
    return GateResult(
        run=run.info,
        baseline=base.info if base else None,
        checks=checks,
        slices=[change for change in slices if change.verdict == "worse"],
        cases=_culprits(run, checks),
        notes=_notes(pairs) if pairs else [],
    )


def _refuse_idle_rules(settings: Settings, *, has_baseline: bool, has_limits: bool) -> None:
    """A rule that would silently check nothing is an error."""
    rules = settings.gate
    if rules.must_pass and not has_limits:
        raise InputError(
            tr(
                "--must-pass needs a --min or --max for its samples to meet.",
                "--must-pass 需要配合 --min 或 --max 使用。",
            )
        )
    if not has_baseline and not has_limits:
        raise InputError(
            tr(
                "There is nothing to check. Give --min, --max or a --baseline that has scores, here or under "
                "[gate] in ragcaliper.toml.",
                "没有可检查的条件。请给出 --min、--max 或含有分数的 --baseline，"
                "也可以写在 ragcaliper.toml 的 [gate] 下。",
            )
        )
    if rules.strict and not has_baseline:
        raise InputError(tr("--strict needs a --baseline.", "--strict 需要配合 --baseline 使用。"))


def _culprits(run: Run, checks: Sequence[Check]) -> dict[str, Case]:
    ids = list({name for check in checks if not check.passed for name in check.ids})
    positions = run.outline["id"].is_in(ids).arg_true().to_list() if ids else []
    return {case.sample.id: case for case in run.cases(positions)}


def _notes(pairs: Pairs) -> list[str]:
    notes, base = pairs.notes(), pairs.base
    if (count := pairs.units) < pairs.overlap.paired:
        notes.append(
            tr(
                f"The samples come from {count:,} users or conversations, and each counts as one.",
                f"样本来自 {count:,} 个用户或会话，每个只算一份独立证据。",
            )
        )
    if count := len(pairs.overlap.only_in_new):
        notes.append(
            tr(f"{count:,} new samples are not in the baseline.", f"有 {count:,} 个新样本不在基线中。")
        )
    if names := ", ".join(name for name in pairs.new.info.metrics if name not in base.columns):
        notes.append(tr(f"The baseline has no {names}.", f"基线中没有 {names}。"))
    if count := int(base.failed.sum()):
        notes.append(
            tr(
                f"{count:,} samples failed in the baseline, so a drop in them cannot be seen.",
                f"基线中有 {count:,} 个样本失败，无法发现它们的退步。",
            )
        )
    return notes
