"""The evidence for each cause in one sentence, and the fields that would sharpen a diagnosis."""

from collections.abc import Mapping
from typing import Any

import polars as pl

from ragcaliper.language import tr

Facts = Mapping[str, Any]


def reasons(facts: pl.DataFrame) -> pl.Series:
    """A sentence for each bad sample, and null for the others."""
    templates, bad = _templates(), facts["finding"].is_not_null()
    said = [
        _by_rank(row) if row["finding"].endswith(":rank") else templates[row["finding"]].format_map(row)
        for row in facts.filter(bad).iter_rows(named=True)
    ]
    why = pl.Series("why", dtype=pl.String).clear(facts.height)
    return why.scatter(bad.arg_true(), pl.Series(said, dtype=pl.String))


def hints(facts: pl.DataFrame, candidates: int, *, has_corpus: bool) -> list[str]:
    """Each field that would say more about some bad sample."""
    cause, traced, no_text = pl.col("cause"), pl.col("golds").is_not_null(), pl.col("text").is_null()
    bad = cause.is_not_null() & pl.col("answerable") & pl.col("failed").is_null()
    helps = {
        "ids": ~traced,
        "depth": traced & (cause == "not_in_contexts"),
        "contexts": traced & no_text & ~pl.col("by_id"),
        "evidence": traced & no_text & pl.col("seen").is_not_null(),
        "reference": pl.col("declined").is_not_null() & pl.col("answer_correctness").is_null(),
        "gap": (pl.col("family") == "not_found") & (not has_corpus),
        "cut": ~traced & (cause == "chunk_split") & (not has_corpus),
    }
    words = {
        "ids": tr(
            "`relevant_ids` with `retrieved_ids`, to follow the gold through each stage",
            "`relevant_ids` 和 `retrieved_ids`，以便逐环节追踪证据",
        ),
        "depth": tr(
            f"{candidates} `retrieved_ids` for each question, to tell a miss from a low rank",
            f"每个问题 {candidates} 个 `retrieved_ids`，以区分没召回和排名靠后",
        ),
        "contexts": tr(
            "`contexts` with their ids, to see what reached the generator",
            "带 ID 的 `contexts`，以确认生成器实际看到了什么",
        ),
        "evidence": tr("`evidence`, to see where a passage is cut", "`evidence`，以发现被切开或截断的段落"),
        "reference": tr("`reference`, to tell whether an answer is right", "`reference`，以判断回答是否正确"),
        "gap": tr("--corpus, to tell a gap in it from a miss", "--corpus，以区分知识库缺失和检索遗漏"),
        "cut": tr(
            "--corpus, to tell a split chunk from a cut context", "--corpus，以区分分块切开和上下文截断"
        ),
    }
    return [words[name] for name, condition in helps.items() if facts.select((bad & condition).any()).item()]


def _by_rank(row: Facts) -> str:
    gold = tr(f"Gold {row['document']!r}", f"标注段落“{row['document']}”")
    if row["golds"] > 1:
        gold += tr(
            f" ({row['lost']} of {row['golds']} lost)", f"（{row['golds']} 段中丢失 {row['lost']} 段）"
        )
    if row["first"] is None and row["second"] is None:
        if row["depth"] is None:
            return tr(f"{gold} is not among the contexts.", f"{gold}不在上下文中。")
        return tr(
            f"{gold} is not among the candidates ({row['depth']} recorded).",
            f"{gold}不在记录的 {row['depth']} 个候选中。",
        )
    if row["seen"] is None:
        return tr(f"{gold} {_ranking(row)}, below the cut.", f"{gold}{_ranking(row)}，在截断位置之后。")
    return tr(
        f"{gold} {_ranking(row)}, and is not among the contexts ({row['seen']} in all).",
        f"{gold}{_ranking(row)}，没有进入 {row['seen']} 段上下文。",
    )


def _ranking(row: Facts) -> str:
    first, second = row["first"], row["second"]
    if first is None or not row["reranked"]:
        return tr(f"ranked {first or second}", f"排在第 {first or second} 位")
    if second is None:
        move = tr("dropped it", "将其丢弃")
    elif second == first:
        move = tr("left it there", "未改变其位置")
    elif second > first:
        move = tr(f"moved it down to {second}", f"将其降到第 {second} 位")
    else:
        move = tr(f"moved it up to {second}", f"将其升到第 {second} 位")
    return tr(f"ranked {first}; the reranker {move}", f"检索时排第 {first} 位，重排{move}")


def _templates() -> dict[str, str]:
    return {
        "knowledge_gap": tr(
            "Nothing in the corpus supports the reference.", "知识库中没有支持参考答案的内容。"
        ),
        "not_in_contexts:text": tr("The evidence is in none of the contexts.", "所有上下文中都没有证据。"),
        "not_in_contexts:empty": tr("Nothing was retrieved.", "没有检索到任何内容。"),
        "not_in_contexts:judged": tr(
            "The contexts do not support the reference (context recall {context_recall:.2f}).",
            "上下文不支持参考答案（context recall 为 {context_recall:.2f}）。",
        ),
        "rerank_suboptimal:judged": tr(
            "Useless contexts come before the useful ones (context precision {context_precision:.2f}).",
            "无用的上下文排在了有用的前面（context precision 为 {context_precision:.2f}）。",
        ),
        "packing_loss:text": tr(
            "The gold was retrieved in time, but its evidence is in none of the contexts.",
            "标注段落排名靠前，但上下文中没有它的证据。",
        ),
        "packing_loss:part": tr(
            "The context is cut short, and holds {share:.0%} of the evidence.",
            "上下文被截断，只保留了 {share:.0%} 的证据。",
        ),
        "packing_loss:judged": tr(
            "The gold was retrieved in time, yet context recall is {context_recall:.2f}: probably cut short.",
            "标注段落排名靠前，context recall 却只有 {context_recall:.2f}，很可能被截断了。",
        ),
        "packing_loss:corpus": tr(
            "A context is only the beginning of its passage, and stops before the evidence.",
            "上下文只是所在段落的开头，在证据之前就被截断了。",
        ),
        "packing_loss:opening": tr(
            "A context is cut short in the first words of the evidence.", "上下文在证据的开头处被截断。"
        ),
        "chunk_split:opening": tr(
            "A context ends in the first words of the evidence: its chunk ends there, or it was cut short.",
            "上下文止于证据的开头：分块到此为止，或是被截断了。",
        ),
        "chunk_split:part": tr(
            "A chunk boundary cuts the evidence, and the contexts hold {share:.0%} of it.",
            "分块边界切开了证据，上下文中只有其中的 {share:.0%}。",
        ),
        "chunk_split:pieces": tr(
            "The evidence reached the generator in pieces, cut inside a sentence.",
            "证据在句子中间被切开，分成几段到达生成器。",
        ),
        "chunk_split:corpus": tr(
            "No chunk of the corpus holds the evidence whole.", "没有分块包含完整的证据。"
        ),
        "generation_hallucination": tr(
            "The answer says what the contexts do not (faithfulness {faithfulness:.2f}).",
            "回答中有上下文不支持的内容（faithfulness 为 {faithfulness:.2f}）。",
        ),
        "needless_refusal": tr(
            "The answer declines, though the contexts bear on the question.", "上下文中有相关内容，却拒答了。"
        ),
        "missed_refusal": tr("The question is unanswerable, but was answered.", "问题无法回答，却作答了。"),
        "off_topic": tr(
            "The answer does not address the question (relevancy {answer_relevancy:.2f}).",
            "答非所问（relevancy 为 {answer_relevancy:.2f}）。",
        ),
        "wrong_answer": tr(
            "The answer disagrees with the reference (correctness {answer_correctness:.2f}).",
            "回答与参考答案不符（correctness 为 {answer_correctness:.2f}）。",
        ),
        "unexplained:refusal": tr(
            "The answer declines, and nothing shows whether the contexts held an answer.",
            "回答为拒答，但无法确定上下文中是否有答案。",
        ),
        "unexplained:failed": tr("A score failed: {failed}", "有分数未能得出：{failed}"),
        "overruled": tr("A person overruled the cause that was found.", "原因已由人工改判。"),
    }
