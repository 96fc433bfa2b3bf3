"""The words that carry a text's content, in a form that can be compared."""

import re
from dataclasses import dataclass
from functools import lru_cache

from ragcaliper.text.numbers import numbers_in_folded
from ragcaliper.text.script import HAN, fold

_ENGLISH_STOPS = (
    "a about additionally also am an and any are as at be been being both but by can could did do does each "
    "for from furthermore had has have having he her here hers him his how however i if in into is it its "
    "may me might moreover my of on or other our overall shall she should so some such than that the their "
    "them then there therefore these they this those thus to us very was we were what when where which while "
    "who whom whose why will with would you your"
)
_CHINESE_STOPS = (
    "的 地 得 了 着 过 是 在 和 与 及 或 也 都 而 并 等 为 对 于 以 将 被 把 这 那 其 之 有 中 个 就 还 又 "
    "吗 呢 吧 啊 我 你 您 他 她 它 该 此 所 会 要 从 由 向 给 让 但 则 即 请 谁 哪 几 很 我们 你们 他们 "
    "她们 它们 这个 那个 这些 那些 这种 这样 一个 一种 一些 以及 或者 并且 而且 但是 不过 然而 因此 所以 "
    "此外 另外 同时 其中 可以 进行 对于 关于 什么 怎么 怎样 如何 哪些 哪个 哪里 多少 为什么 是否 就是 还是 "
    "还有 的话 首先 其次 然后 总之"
)
_STOPS = frozenset(f"{_ENGLISH_STOPS} {_CHINESE_STOPS}".split())
_TOKEN = re.compile(rf"(?P<han>[{HAN}]+)|(?P<word>[^\W\d_{HAN}]+)(?:'(?P<clitic>t|s|re|ve|ll|d|m)\b)?")


@dataclass(frozen=True, slots=True)
class Word:
    term: str
    """The folded stem; for a number, its value in digits."""
    start: int
    end: int

    @property
    def is_number(self) -> bool:
        return self.term[0].isdigit()


def terms(text: str) -> list[str]:
    """The terms of a text's content words, in order and with repeats."""
    return [word.term for word in words(text)]


def words(text: str) -> list[Word]:
    """The content words of a text, in order. Negations and numbers are content."""
    folded, found, position = fold(text), [], 0
    for number in numbers_in_folded(folded):
        found += _words_between(folded, position, number.start)
        found.append(Word(f"{number.value.normalize():f}", number.start, number.end))
        position = number.end
    return found + _words_between(folded, position, len(folded))


def _words_between(folded: str, start: int, end: int) -> list[Word]:
    found: list[Word] = []
    for token in _TOKEN.finditer(folded, start, end):
        if token["han"]:
            import rjieba

            at = token.start()
            found += [Word(w, at + i, at + j) for w, i, j in rjieba.tokenize(token[0]) if w not in _STOPS]
        elif token["clitic"] == "t" or token["word"] == "cannot":
            found.append(Word("not", *token.span()))
        elif token["word"] not in _STOPS:
            found.append(Word(_stem(token["word"]), *token.span("word")))
    return found


@lru_cache(maxsize=100_000)
def _stem(word: str) -> str:
    import Stemmer

    # A stemmer keeps state, so threads cannot share one.
    stem: str = Stemmer.Stemmer("english", 0).stemWord(word)
    return stem
