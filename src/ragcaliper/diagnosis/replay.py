"""What the recorded rankings would have given the generator under another setting."""

import polars as pl

from ragcaliper.language import tr

_TOP_KS = (3, 5, 10, 20, 30, 50, 100)
_MOST_OF_THEM = 0.7


def replay(cases: pl.DataFrame) -> str | None:
    """The least top-k that recovers most of these cases, unless dropping the reranker does about as well."""
    ranked, total = cases.filter(pl.col("finding").str.ends_with(":rank")), cases.height
    seen = pl.col("seen").fill_null(0)
    needed = ranked.filter(pl.col("needed") > seen)["needed"]
    demoted = ranked.filter(pl.col("reranked"), pl.col("lost") == 1, pl.col("first") <= seen)
    undone = demoted.filter(pl.col("cause") == "rerank_suboptimal").height
    enough = (k for k in _TOP_KS if (needed <= k).sum() >= max(1, _MOST_OF_THEM * len(needed)))
    top_k = next(enough, _TOP_KS[-1])
    recovered = int((needed <= top_k).sum())
    if undone and undone >= _MOST_OF_THEM * recovered:
        return tr(
            f"Dropping the reranker recovers {undone} of these {total}.",
            f"去掉重排可找回这 {total} 个中的 {undone} 个。",
        )
    said = tr(
        f"Top-k {top_k} recovers {recovered} of these {total}.",
        f"top-k 设为 {top_k} 可找回这 {total} 个中的 {recovered} 个。",
    )
    return said if recovered else None
