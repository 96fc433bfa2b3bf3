"""What can make an experiment's verdict wrong whatever its intervals say."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from ragcaliper.experiments.events import DAY, MIXED, NO_ARM, Codes, Events, Unit, arms_of
from ragcaliper.experiments.sequential import ALPHA, p_value
from ragcaliper.language import tr
from ragcaliper.stats.intervals import Floats

_NOVELTY_ALPHA = 0.01  # it is looked at on each day of the second week, and then no longer changes
_FEWEST_IN_A_WEEK = 20
_FEWEST_TEAMS = 3


@dataclass(frozen=True)
class Check:
    status: Literal["passed", "failed", "unchecked"]
    message: str = ""


def unit_word(unit: str) -> str:
    return {
        "user": tr("users", "用户"),
        "conversation": tr("conversations", "会话"),
        "team": tr("teams", "团队"),
    }[unit]


def assigned_unit(events: Events) -> Unit:
    """The user, unless there are only other ids, or far fewer teams are divided than chance would divide."""
    keys = events.keys
    if "user" not in keys:
        return "conversation" if "conversation" in keys else "team" if "team" in keys else "user"
    if "team" not in keys:
        return "user"
    known = (keys["user"] >= 0) & (keys["team"] >= 0) & (keys["variant"] >= 0)
    users, teams, variants = (keys[name][known] for name in ("user", "team", "variant"))
    homes, shares = arms_of(users, teams), np.bincount(variants) / max(len(variants), 1)
    sizes = np.bincount(homes[homes >= 0])
    by_chance = (1 - (shares[:, None] ** sizes[sizes > 1]).sum(axis=0)).sum()
    divided = np.count_nonzero(arms_of(teams, variants) == MIXED)
    return "team" if by_chance >= _FEWEST_TEAMS and divided <= by_chance / 4 else "user"


def unequal_arms(counts: Mapping[str, int], split: Mapping[str, float]) -> Check:
    """A sequential test of each arm's size against its intended share."""
    total, shares = sum(counts.values()), {name: split[name] / sum(split.values()) for name in counts}
    if not total:
        return Check("unchecked")
    for name, share in shares.items():
        spread = total * share * (1 - share)
        gap = max(abs(counts[name] - total * share) - 0.5, 0)
        if p_value(gap / math.sqrt(spread), 4 * spread) <= ALPHA / (len(counts) - 1):
            sizes = ", ".join(f"{arm} {count:,} ({count / total:.1%})" for arm, count in counts.items())
            meant = " : ".join(f"{share:.1%}" for share in shares.values())
            words = tr(
                f"The arms are unequal: {sizes}, against {meant}. "
                "Assignment or logging loses some, unless that split is meant (--split).",
                f"各组规模与预期不符：{sizes}，预期为 {meant}。"
                "分流或日志可能有丢失；若本就如此分配，请用 --split 说明。",
            )
            return Check("failed", words)
    return Check("passed")


def both_arms(events: Events, unit: Unit) -> Check:
    """Where conversations are assigned, a user is meant to meet both arms."""
    said = []
    for field in ("conversation",) if unit == "conversation" else ("user", "team"):
        if field not in events.keys:
            continue
        arms = arms_of(events.keys[field], events.keys["variant"])
        if mixed := np.count_nonzero(arms == MIXED):
            total, word = np.count_nonzero(arms != NO_ARM), unit_word(field)
            effect = (
                tr("They are left out.", "已从分析中剔除。")
                if field == unit
                else tr("What they share blurs the difference.", "两组相互影响，差异会被冲淡。")
            )
            found = tr(
                f"{mixed:,} of {total:,} {word} are in more than one arm. ",
                f"{total:,} 个{word}中有 {mixed:,} 个出现在多个组里，",
            )
            said.append(found + effect)
    return Check("failed", " ".join(said)) if said else Check("passed")


def novelty(events: Events, unit: Unit, arms: Codes, control: int) -> Check:
    """Whether an effect differs between the first two weeks. A unit may count in both."""
    effects = list(_weekly_effects(events, unit, arms, control))
    if not effects:
        words = tr("It needs times that reach into a second week.", "需要跨入第二周的时间数据。")
        return Check("unchecked", words)
    z, metric, first, second = max(effects)
    if p_value(z, 1, final=True) > _NOVELTY_ALPHA / len(effects):
        return Check("passed")
    words = tr(
        f"The effect on {metric} was {first:+.3f} in the first week and {second:+.3f} in the second. "
        "Users may be reacting to the novelty, so run it longer.",
        f"{metric} 的效果第一周为 {first:+.3f}，第二周为 {second:+.3f}。可能是新奇效应，建议延长实验。",
    )
    return Check("failed", words)


def _weekly_effects(
    events: Events, unit: Unit, arms: Codes, control: int
) -> Iterator[tuple[float, str, float, float]]:
    if events.time is None:
        return
    start, end = np.fmin.reduce(events.time, initial=np.inf), np.fmax.reduce(events.time, initial=-np.inf)
    if end < start + 7 * DAY:
        return
    means: dict[str, list[Floats]] = {name: [] for name in events.metrics}
    events = replace(events, totals=())  # the sums of an unfinished week would look like a fading effect
    for since in (start, start + 7 * DAY):
        week = events.where((events.time >= since) & (events.time < since + 7 * DAY))
        for name, weeks in means.items():
            values = week.per_unit(name, week.keys[unit])
            weeks.append(np.append(values, np.full(len(arms) - len(values), np.nan)))
    for name, weeks in means.items():
        moves = {arm: _move(np.array(weeks)[:, arms == arm]) for arm in range(len(events.labels["variant"]))}
        base = moves.pop(control)
        for new in moves.values():
            if base and new:
                first, second = (new[0] - base[0]).tolist()
                yield abs(second - first) / max(math.sqrt(base[1] + new[1]), 1e-6), name, first, second


def _move(weeks: Floats) -> tuple[Floats, float] | None:
    """One arm's mean in each week, and the variance of their difference."""
    counts = np.count_nonzero(~np.isnan(weeks), axis=1)
    if counts.min() < _FEWEST_IN_A_WEEK:
        return None
    means = np.nanmean(weeks, axis=1)
    pulls = np.nan_to_num(weeks - means[:, None]) / (counts[:, None] - 1)
    return means, float(((pulls[1] - pulls[0]) ** 2).sum())


def changed_midway(events: Events) -> Check:
    """Each arm may have a knowledge base of its own, but all need the same judge."""
    said, titles = [], {"corpus": tr("The knowledge base", "知识库"), "judge": tr("The judge", "评审")}
    if not titles.keys() & events.keys.keys():
        words = tr("It needs corpus_version or judge_version.", "需要 corpus_version 或 judge_version。")
        return Check("unchecked", words)
    for field in (name for name in titles if name in events.keys):
        known = events.keys[field] >= 0
        versions, variants = events.keys[field][known], events.keys["variant"][known]
        if MIXED in arms_of(variants if field == "corpus" else np.zeros_like(variants), versions):
            names = ", ".join(events.labels[field][at] for at in np.flatnonzero(np.bincount(versions))[:5])
            said.append(
                tr(
                    f"{titles[field]} was not the same throughout ({names}), so the result mixes conditions.",
                    f"实验期间{titles[field]}发生过变化（{names}），结果混合了不同的条件。",
                )
            )
    return Check("failed", " ".join(said)) if said else Check("passed")
