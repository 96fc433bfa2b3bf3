"""The causes, their families, and what to try against each."""

from collections.abc import Mapping
from typing import NamedTuple

from ragcaliper.language import tr

FAMILIES: Mapping[str, tuple[str, ...]] = {
    "not_found": ("knowledge_gap", "upstream_retrieval_miss", "not_in_contexts"),
    "wrongly_ranked": ("topk_truncation", "rerank_suboptimal"),
    "did_not_fit": ("packing_loss", "chunk_split"),
    "badly_answered": (
        "generation_hallucination",
        "needless_refusal",
        "missed_refusal",
        "off_topic",
        "wrong_answer",
    ),
}
FAMILY_OF = {cause: family for family, causes in FAMILIES.items() for cause in causes}
CAUSES = (*FAMILY_OF, "unexplained")
"""From the earliest stage of the pipeline to the last."""


class Advice(NamedTuple):
    hypothesis: str
    change: str
    """The one variable that tests the hypothesis."""


def family_name(family: str) -> str:
    return {
        "not_found": tr("not found", "没找到"),
        "wrongly_ranked": tr("wrongly ranked", "排错了"),
        "did_not_fit": tr("did not fit", "没装下"),
        "badly_answered": tr("badly answered", "答错了"),
    }[family]


def advice(cause: str) -> Advice:
    return {
        "knowledge_gap": Advice(
            tr("The corpus lacks these facts.", "知识库缺少这些内容。"),
            tr("Add the missing documents.", "补充缺失的文档。"),
        ),
        "upstream_retrieval_miss": Advice(
            tr("The retriever does not match these questions to their passages.", "检索器匹配不到对应段落。"),
            tr("Change the retriever: hybrid search, or query rewriting.", "改用混合检索，或改写查询。"),
        ),
        "not_in_contexts": Advice(
            tr("The evidence is lost somewhere before the generator.", "证据在到达生成器之前就已丢失。"),
            tr(
                "Check that passages are not cut short; if they are whole, retrieve more.",
                "先检查段落是否被截断；若段落完整，再增加候选数量。",
            ),
        ),
        "topk_truncation": Advice(
            tr("The evidence is found, but ranks below the cut.", "证据已召回，但排在截断位置之后。"),
            tr("Raise top-k.", "调大 top-k。"),
        ),
        "rerank_suboptimal": Advice(
            tr("Weaker passages are ranked above the evidence.", "无关段落排在了证据之前。"),
            tr("Change the reranker, or add one.", "更换或增加重排模型。"),
        ),
        "packing_loss": Advice(
            tr("Well-ranked evidence is dropped or cut from the prompt.", "靠前的证据在拼装时被丢弃或截断。"),
            tr("Raise the budget for contexts.", "调大上下文的长度上限。"),
        ),
        "chunk_split": Advice(
            tr("Chunk boundaries run through the evidence.", "分块边界切开了证据。"),
            tr("Raise the overlap between chunks.", "调大分块之间的重叠。"),
        ),
        "generation_hallucination": Advice(
            tr("The generator says more than the contexts do.", "生成器说了上下文中没有的内容。"),
            tr("Have the prompt ask for a quote behind each claim.", "在提示词中要求每条陈述都引用原文。"),
        ),
        "needless_refusal": Advice(
            tr("The generator is too quick to decline.", "生成器过于轻易地拒答。"),
            tr("Soften the prompt's rule on declining.", "放宽提示词中的拒答条件。"),
        ),
        "missed_refusal": Advice(
            tr(
                "The generator answers from passages that only look relevant.", "生成器拿貌似相关的段落作答。"
            ),
            tr("Decline below a least retrieval score.", "设置检索分数下限，低于下限即拒答。"),
        ),
        "off_topic": Advice(
            tr("The generator follows the contexts and loses the question.", "生成器被上下文带偏了。"),
            tr("Repeat the question after the contexts.", "在上下文之后重申问题。"),
        ),
        "wrong_answer": Advice(
            tr("The generator is misled by a stale or similar passage.", "生成器被过时或相似的段落误导。"),
            tr("Remove the passages that conflict with the gold.", "清理与标准答案冲突的段落。"),
        ),
        "unexplained": Advice(
            tr("The scores do not show the stage at fault.", "现有分数无法确定出错的环节。"),
            tr("Mend any failed scores, then read these cases.", "先补齐失败的分数，再人工查看这些样本。"),
        ),
    }[cause]
