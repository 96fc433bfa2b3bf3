"""`ragcaliper pairwise`."""

from ragcaliper.cli.options import Judging, Output
from ragcaliper.language import tr
from ragcaliper.report.terminal import console, plain
from ragcaliper.runs import pairwise as runs


def pairwise(
    base: str,
    new: str,
    /,
    *,
    criteria: str | None = None,
    judging: Judging = Judging(),
    output: Output = Output(),
) -> int:
    """Ask an LLM which run answers each question better, in both orders.

    Args:
        base: A run's id or name.
        new: A run's id or name.
        criteria: What makes an answer better. By default: correct, then complete, then clear.
    """
    output.check()
    result = runs.pairwise(base, new, criteria=criteria, by=output.tags, **judging.settings())
    code = output.deliver(result)
    if not output.json:
        console().print(plain("\n" + "\n".join(_in_words(result, base, new)), "bold"))
    return code


def _in_words(result: runs.Pairwise, base: str, new: str) -> list[str]:
    verdict = {
        "better": tr(f"{new} is better than {base}", f"{new} 优于 {base}"),
        "worse": tr(f"{new} is worse than {base}", f"{new} 不如 {base}"),
        "inconclusive": tr(
            f"Not enough evidence that {new} differs from {base}", f"尚无足够证据表明 {new} 与 {base} 有差别"
        ),
    }[result.verdict]
    wins, ties, losses = result.tally.values()
    said = [
        tr(
            f"{verdict}: it won {wins}, tied {ties} and lost {losses}.",
            f"{verdict}：{wins} 胜 {ties} 平 {losses} 负。",
        )
    ]
    leanings = {
        "first_wins": tr(
            "The judge favours one place, whichever answer is in it.", "评审存在位置偏好，与回答内容无关。"
        ),
        "longer_wins": tr(
            "Winning goes with length. Read some pairs to see if it should.",
            "胜负与篇幅相关，请抽查几对回答。",
        ),
    }
    return said + [words for name, words in leanings.items() if result.leans(name)]
