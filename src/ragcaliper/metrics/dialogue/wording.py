"""Statements as sequences of terms, in which one changed word stands out."""

import re
from collections.abc import Sequence, Set
from difflib import SequenceMatcher
from functools import cache, lru_cache
from itertools import pairwise

from ragcaliper.text import fold, terms, words
from ragcaliper.text.script import HAN

Terms = frozenset[str]
NOT = "not"
YEAR = re.compile(r"1[5-9]\d\d|20\d\d")

_FILLER = (
    "actually again already anyway approximately around correct correction currently earlier exactly indeed "
    "just know mean meant mentioned now ok okay only please really remind right said say since sorry still "
    "sure tell thanks told total unfortunately way well wrong yes many much long confirm recap noted great "
    "glad happy "
    "其实 应该 实际上 实际 刚才 之前 前面 提到 再 请问 确认 一下 目前 现在 大约 约 总共 共 一共 时候 "
    "多久 多长 到底 那么 说 问 抱歉 没错 是的 好 对了 顺便 正确 更正 而是 既然 由于 因为 根据 来着 "
    "说得对 怎么样 多大 能"
)
_LIGHT = (
    "cost price pay last take need get give come make use offer allow include available time period year day "
    "number name called located happen within after per up month "
    "需要 价格 费用 钱 时间 期限 叫 名字 位于 年 月 日 天 元 多 内 之内 后 每月"
)
_NEGATIONS = "not no never 不 没 没有 未 并非 不是 并未 并不 无法 不能 不会"
# The word splitter reads 5天年假 as 5, 天年, 假.
_UNIT = re.compile(r"(?<=[\d一两三四五六七八九十])([天年元个次岁人])(?=[^代级月度间])")
_NO_PROBLEM = re.compile("没问题|没错|no problem", re.IGNORECASE)
_OPENS_A_NAME = re.compile("[a-z]+|周|星期")
_HAN_RUN = re.compile(f"[{HAN}]+")
_PAUSE = re.compile(r"(?<=[，；;])|(?<=, )| (?=(?:and|but) [a-z]+ )")


@lru_cache(maxsize=16_384)
def content(text: str) -> tuple[str, ...]:
    """The terms that carry a text's facts. Every negation is "not", and X1 and 周五 are one term each."""
    text = _UNIT.sub(r"\1 ", _NO_PROBLEM.sub("", text)).replace("我", "我 ")
    found, end = list[str](), -1
    for word in words(text):
        if word.is_number and word.start == end and _OPENS_A_NAME.fullmatch(found[-1]):
            found[-1] += word.term
        else:
            found.append(NOT if word.term in _listed(_NEGATIONS) else word.term)
        end = word.end
    return tuple(term for term in found if term not in _listed(_FILLER))


@lru_cache(maxsize=16_384)
def spellings(text: str) -> Terms:
    """A text's terms, and every Chinese word that another splitting of it could give."""
    runs = _HAN_RUN.findall(fold(text))
    return frozenset(content(text)).union(
        run[at : at + size] for run in runs for size in (2, 3, 4) for at in range(len(run) - size + 1)
    )


def numbers_in(found: Set[str]) -> Terms:
    return frozenset(term for term in found if term[0].isdigit())


def telling(found: Set[str]) -> Terms:
    """Without the words that say what is asked of a subject, and so never tell two subjects apart."""
    return frozenset(found) - _listed(_LIGHT) - {NOT}


def names_in(found: Set[str]) -> Terms:
    return telling(found) - numbers_in(found)


def denied(said: Sequence[str]) -> Terms:
    return frozenset(term for before, term in pairwise(said) if before == NOT)


def replacements(said: Sequence[str], former: Sequence[str]) -> list[tuple[int, Terms, Terms]]:
    """Each place where `said` has other terms than `former`: its index, these terms and those."""
    steps = SequenceMatcher(None, said, former, autojunk=False).get_opcodes()
    return [(i, frozenset(said[i:j]), frozenset(former[k:m])) for op, i, j, k, m in steps if op == "replace"]


def phrases(text: str) -> list[str]:
    return [part.strip() for part in _PAUSE.split(text) if part.strip()]


@cache
def _listed(text: str) -> Terms:
    return frozenset(term for word in text.split() for term in terms(word))
