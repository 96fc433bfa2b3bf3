"""Numbers, whether written in digits, English words or Chinese numerals."""

import re
from dataclasses import dataclass
from decimal import Decimal

from ragcaliper.text.script import fold

_UNITS = (
    "zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen sixteen "
    "seventeen eighteen nineteen"
)
_TENS = "twenty thirty forty fifty sixty seventy eighty ninety"
_ORDINALS = "first second third fourth fifth sixth seventh eighth ninth tenth eleventh twelfth"
_SMALL = {word: value for value, word in enumerate(_UNITS.split())} | {
    word: 10 * value for value, word in enumerate(_TENS.split(), 2)
}
_RANKS = {word: value for value, word in enumerate(_ORDINALS.split(), 1) if value > 2}
_SCALES = {"hundred": 100, "thousand": 10**3, "million": 10**6, "billion": 10**9, "trillion": 10**12}
_HAN_SCALES = {"十": 10, "百": 100, "千": 1000, "万": 10**4, "亿": 10**8}

_SMALL_WORD = "|".join(sorted(_SMALL, key=len, reverse=True))
_SCALE_WORD = "|".join(_SCALES)
_DIGIT = "零〇一二两三四五六七八九"
_NUMBER = re.compile(
    rf"(?P<digits>[0-9]{{1,3}}(?:,[0-9]{{3}})+(?![0-9])(?:\.[0-9]+)?|[0-9]+(?:\.[0-9]+)?)"
    rf"(?:\s?(?P<scale>(?:{_SCALE_WORD})\b|[十百千]?万亿?|[十百千]?亿|千(?![米克瓦卡焦]))|(?:st|nd|rd|th)\b)?"
    rf"|\b(?P<rank>{'|'.join(_RANKS)})\b"
    rf"|\b(?P<english>(?:(?:{_TENS.replace(' ', '|')})[ -](?:{'|'.join(_UNITS.split()[1:10])})"
    rf"|{_SMALL_WORD})\b"
    rf"(?: (?:{_SCALE_WORD})\b(?:(?: and)?(?:[ -](?:{_SMALL_WORD})\b){{1,2}})?){{0,4}})"
    r"(?P<half> and a half\b)?"
    rf"|(?<=[0-9{_DIGIT}十]点)(?P<half_past>半)"
    rf"|(?:百分之(?=[{_DIGIT}十]))?(?P<chinese>[{_DIGIT}十](?:[{_DIGIT}十百万亿]|千(?![米克瓦卡焦])){{0,23}}"
    rf"(?:点[{_DIGIT}]{{1,9}}(?![{_DIGIT}十刻分]))?[万亿]?)"
)
_COUNTED = re.compile(r"[年月日号天周岁元块点倍次人米吨楼层级]|个[月工小]|小时|分钟|公[里斤]")
_IDIOM = re.compile(r"十分(?![钟之])|十足|零[售件食部钱]|四[处周川]|三明治|二维|五金|一点[也都儿]")


@dataclass(frozen=True, slots=True)
class Number:
    value: Decimal
    start: int
    end: int


def numbers(text: str) -> list[Number]:
    """Each number in a text: 1,200, 1.2 thousand, twelve hundred and 一千二百 have the same value."""
    return numbers_in_folded(fold(text))


def numbers_in_folded(text: str) -> list[Number]:
    values = ((_value(found), found) for found in _NUMBER.finditer(text))
    return [Number(value, *found.span()) for value, found in values if value is not None]


def _value(found: re.Match[str]) -> Decimal | None:
    if found["digits"]:
        value = Decimal(found["digits"].replace(",", ""))
        scale = found["scale"] or ""
        for factor in [_SCALES[scale]] if scale in _SCALES else map(_HAN_SCALES.__getitem__, scale):
            value *= factor
        return value
    if found["half_past"]:
        return Decimal(30)
    if found["rank"]:
        return Decimal(_RANKS[found["rank"]])
    if found["english"]:
        return _english(found["english"]) + Decimal("0.5" if found["half"] else 0)
    return _chinese(found)


def _english(phrase: str) -> Decimal:
    total = group = 0
    for word in re.split("[ -]", phrase):
        if word == "hundred":
            group *= 100
        elif word in _SCALES:
            total, group = total + group * _SCALES[word], 0
        else:
            group += _SMALL.get(word, 0)
    return Decimal(total + group)


def _chinese(found: re.Match[str]) -> Decimal | None:
    text, start = found.string, found.start()
    # Most uses of 一 are an article or half of a word: 一种, 统一.
    counts = _COUNTED.match(text, found.end()) or text[start - 1 : start] == "第" or len(text) <= 2
    if _IDIOM.match(text, start) or (found[0] == "一" and not counts):
        return None
    import cn2an

    try:
        return Decimal(str(cn2an.cn2an(found["chinese"], "smart")))
    except (ValueError, KeyError, OverflowError):
        return None
