"""Which cases of a gold set a run takes: those of one tier, and never the retired ones."""

from dataclasses import replace

import polars as pl

from ragcaliper.errors import InputError
from ragcaliper.language import tr
from ragcaliper.samples.cells import UNMARKED
from ragcaliper.samples.reader import Dataset
from ragcaliper.settings.gold import Tier

NESTED: tuple[Tier, ...] = ("smoke", "core", "full", "regression")
"""Each holds the cases of those before it. The stress tier stands apart."""


def tag_text(samples: pl.DataFrame, name: str) -> pl.Series:
    """A tag in lower case, whatever the case of its name; "" where a sample lacks it."""
    column = next((each for each in samples.columns if each.lower() == name), None)
    text = pl.col(column).cast(pl.String) if column else pl.lit("")
    return samples.with_columns(text.fill_null("").str.to_lowercase().alias(name))[name]


def marked(samples: pl.DataFrame, name: str) -> pl.Series:
    """Which samples have a tag, such as `retired`, set to anything but a no or a blank."""
    return ~tag_text(samples, name).is_in(UNMARKED)


def in_tier(samples: pl.DataFrame, tier: Tier | None) -> pl.Series:
    """A case that has no tier yet counts as full."""
    active = ~marked(samples, "retired")
    if tier is None:
        return active
    names = NESTED[: NESTED.index(tier) + 1] if tier in NESTED else (tier,)
    return active & tag_text(samples, "tier").replace("", "full").is_in(names)


def select(dataset: Dataset, tier: Tier | None) -> Dataset:
    """The version stays that of the whole set, with the tier after it."""
    samples, source = dataset.samples, dataset.source
    keep = in_tier(samples, tier)
    if keep.all() and tier is None:
        return dataset
    if not keep.any():
        raise InputError(
            tr(
                f"{source} has no {tier} case in use. `ragcaliper gold tier` assigns tiers.",
                f"{source} 中没有在用的 {tier} 用例。可用 `ragcaliper gold tier` 分层。",
            )
            if tier
            else tr(f"Every case of {source} is retired.", f"{source} 中的用例均已停用。")
        )
    retired = marked(samples, "retired").sum()
    notes = [tr(f"Retired cases left out: {retired}.", f"已略过 {retired} 条停用的用例。")] if retired else []
    return replace(
        dataset,
        samples=samples.filter(keep),
        spool=dataset.spool and dataset.spool.filter(keep),
        version=f"{dataset.version}:{tier}" if tier else dataset.version,
        warnings=(*dataset.warnings, *notes),
        numbers=None,
    )
