"""Minimal edits by rule. Each returns the sentence with its fault in ⟪…⟫, or None if it does not apply."""

import re
from collections.abc import Callable, Sequence
from itertools import combinations
from random import Random

import cn2an
import rjieba

from ragcaliper.text import language_of, numbers

Span = tuple[int, int]
Edit = Callable[[str, str, Random], str | None]
"""Takes a sentence, a text to borrow names and numbers from, and the dice."""


def _table(groups: str) -> dict[str, list[str]]:
    """From "a/b/c d/e" to each word's alternatives."""
    members = [group.replace("_", " ").split("/") for group in groups.split()]
    return {word: [other for other in group if other != word] for group in members for word in group}


_OPPOSITES = _table(
    "before/after more/less most/least largest/smallest larger/smaller higher/lower highest/lowest "
    "first/last increase/decrease increased/decreased increases/decreases won/lost always/never "
    "north/south east/west northern/southern eastern/western early/late earlier/later above/below "
    "inside/outside many/few large/small high/low positive/negative legal/illegal possible/impossible "
    "public/private major/minor with/without accepted/rejected supported/opposed allowed/forbidden "
    "required/optional maximum/minimum strong/weak success/failure oldest/newest open/closed rose/fell "
    "bought/sold began/ended common/rare often/rarely included/excluded at_least/at_most "
    "available/unavailable longer/shorter good/poor hot/cold best/worst 之前/之后 以前/以后 以上/以下 "
    "增加/减少 上升/下降 提高/降低 最大/最小 最高/最低 最早/最晚 最多/最少 成功/失败 支持/反对 允许/禁止 "
    "北部/南部 东部/西部 东南/西北 东北/西南 大型/小型 主要/次要 开始/结束 高于/低于 超过/不足 内部/外部 "
    "接受/拒绝 扩大/缩小 相同/不同 直接/间接 常见/罕见 公立/私立 加入/退出 早期/晚期 大量/少量 免费/收费 "
    "开放/关闭 积极/消极 获胜/落败 促进/抑制 容易/困难 男性/女性 父亲/母亲 儿子/女儿 大部分/小部分 "
    "上午/下午 首次/再次 较大/较小 较高/较低 出生/去世"
)
_UNITS = _table(
    "miles/kilometres/metres feet/inches/meters seconds/minutes/hours days/weeks/months/years kg/mg/tons "
    "million/billion/thousand dollars/euros/pounds km/cm/mm °C/°F GB/MB/TB cups/tablespoons/teaspoons "
    "公里/厘米/毫米/米 公斤/克/吨 小时/分钟/秒 天/个月/周 万/亿 美元/欧元/港元/日元 平方公里/平方米/公顷"
)
_DATES = _table(
    "January/February/March/April/June/July/August/September/October/November/December "
    "Monday/Tuesday/Wednesday/Thursday/Friday/Saturday/Sunday spring/summer/autumn/winter "
    "春季/夏季/秋季/冬季 周一/周二/周三/周四/周五/周六/周日 唐朝/宋朝/明朝/清朝"
)
_SYNONYMS = _table(
    "began/started about/approximately/around large/big many/numerous often/frequently built/constructed "
    "called/named used/employed main/principal important/significant because/since but/however, help/assist "
    "received/got bought/purchased showed/demonstrated needed/required usually/typically located/situated "
    "founded/established died/passed_away also/additionally people/individuals almost/nearly created/made "
    "位于/坐落于/地处 成立/创立/创建 约/大约 曾经/一度 主要/多半 使用/采用 获得/得到/取得 逝世/去世/离世 "
    "包括/包含 由于/因为 目前/现在/如今 担任/出任 又称/也叫/别名 分布于/见于 著名/知名 开始/着手 "
    "许多/很多/不少 出生于/生于 通常/一般 可以/能够 举行/举办 认为/觉得 建造/修建/兴建 拥有/具有 "
    "但是/不过/然而 之后/以后 表示/称 需要/须"
)
_VERBS = (
    "require support include allow provide offer contain use need accept cover cause serve mean work cost"
)
_SUBJECT = r"(?:[A-Z]\w+|\b(?:he|she|it|they)) "
_OBJECT = r"(?= (?:the|an?|to|his|its) )"
_NEGATIONS = (  # The first group is replaced.
    (r"\b(?:does|do|did|is|was|are|were|has|have|could|would|should)(n't| not)\b(?! only)", [""]),
    (r"\b(cannot|can't)\b", ["can"]),
    (r"\b(never |no longer )", [""]),
    (r"\b(?:is|was|are|were|will|would|could|should|must)\b()(?! not?\b|')", [" not"] * 4 + [" never"]),
    (r"\b(is|was|are|were|could|should)\b(?! not?\b)", [r"\1n't"]),
    (r"\b(can)\b(?!'| not)", ["cannot", "can't"]),
    (r"\b(?:has|have|had)()(?= been| \w+ed\b)", [" not", " never"]),
    (r"\b(?:has|have|had) (an?) ", ["no"]),
    (rf"\b(?<!the )(?<!of )(({_VERBS.replace(' ', '|')})s) (?!of|and|are)", [r"does not \2", r"doesn't \2"]),
    (rf"{_SUBJECT}((\w{{3,}}(?:[kwh]|[^ai]t|rm|[er]n))ed){_OBJECT}", [r"did not \2"]),
    (rf"{_SUBJECT}()\w{{3,}}ed{_OBJECT}", ["never "]),
    (r"(不)(?=[是会能可需属应支允再具包适])", [""]),
    (r"(并未|尚未|从未)", ["已经"]),
    (r"(没)有", [""]),
    (r"(无法)", ["可以"]),
    (r"(?<![不但于或还就总凡可只要而若别其正])(是)(?!否)", ["不是", "并非", "并不是"]),
    (r"(?<![不所])(可以|能够)", ["不能", "无法", "不可以"]),
    (r"(?<![不无])(需要|必须)", ["不需要", "无需", "不必"]),
    (r"(?<![不没])(拥有|具有|设有|含有)", ["没有", r"不\1"]),
    (
        r"(?<![不未无的])(位于|属于|支持|包括|允许|提供|分布|适用|认为|存在|使用)(?![的，。])",
        [r"不\1", r"并不\1"],
    ),
    (r"(曾经|已经|曾(?=[任在于被获是为]))", ["从未", "并未", "没有"]),
)
_ENGLISH_NAME = re.compile(r"(?<![\w'-])(?:[A-Z][a-zé]+|[A-Z]{2,})(?: (?:[A-Z][a-zé]+|[A-Z]\.))*(?![\w-])")


def negation(sentence: str, _: str, dice: Random) -> str | None:
    options = [
        (found.span(1), found.expand(dice.choice(replacements)))
        for pattern, replacements in _NEGATIONS
        for found in re.finditer(pattern, sentence)
    ]
    if language_of(sentence) == "zh":
        options += [
            ((i, j + 1), f"没有{sentence[i:j]}")
            for i, j in _tagged(sentence, "v")
            if sentence[j : j + 1] == "了"
        ]
    return _replaced(sentence, *dice.choice(options)) if options else None


def number(sentence: str, source: str, dice: Random) -> str | None:
    found = [
        n
        for n in numbers(sentence)
        if n.value > 1 and not re.match("th|st|nd|rd", sentence[n.end - 2 : n.end])
    ]
    if not found:
        return None
    old = dice.choice(found)
    written = sentence[old.start : old.end]
    if digits := re.match(r"\d+", written):
        others = [each for each in re.findall(r"\d+", source) if len(each) == len(digits[0])]
        near = int(digits[0]) + dice.choice([-10, -3, -2, -1, 1, 2, 3, 5, 10, 20])
        new = dice.choice(others) if others and dice.random() < 0.45 else str(abs(near))
        new += written[digits.end() :]
    elif old.value < 11 and written.isascii():
        new = dice.choice(["two", "three", "four", "five", "six", "seven", "eight", "nine", "ten"])
    elif language_of(written) == "zh" and re.match(
        "[年月日个次名位种条座岁天倍人项家部届场]", sentence[old.end :]
    ):
        new = cn2an.an2cn(int(old.value) + dice.randint(1, 4))
    else:
        return None
    return _replaced(sentence, (old.start, old.end), new) if numbers(new)[0].value != old.value else None


def unit(sentence: str, _: str, dice: Random) -> str | None:
    return _substituted(sentence, _UNITS, dice, before=r"\d ?")


def date(sentence: str, _: str, dice: Random) -> str | None:
    if found := list(re.finditer(r"(?<!\d)(?:1[5-9]|20)\d\d(?!\d)|\d+(?=月)", sentence)):
        old = dice.choice(found)
        value = int(old[0])
        new = (
            (value + dice.randint(0, 10)) % 12 + 1
            if value < 13
            else value + dice.choice([-10, -2, -1, 1, 3, 5])
        )
        return _substituted(sentence, _DATES, dice) or _replaced(sentence, old.span(), str(new))
    return _substituted(sentence, _DATES, dice)


def opposite(sentence: str, _: str, dice: Random) -> str | None:
    return _substituted(sentence, _OPPOSITES, dice)


def name(sentence: str, source: str, dice: Random) -> str | None:
    kind = dice.choice(["nr", "ns"])
    here = _names(sentence, source, kind)
    others = [source[i:j] for i, j in _names(source, source, kind)]
    others = [other for other in others if not any(part in sentence for part in [*other.split(), other[:2]])]
    return _replaced(sentence, dice.choice(here), dice.choice(others)) if here and others else None


def roles(sentence: str, source: str, dice: Random) -> str | None:
    """Two names change places. Names in one list play the same role, and are left alone."""
    found = _names(sentence, source, dice.choice(["nr", "ns"]))
    options = [
        (first, second)
        for first, second in combinations(found, 2)
        if not re.search(
            r"\b(?:and|or|as)\b|[和与及或、（(]|又称|^\W*\w?\W*$|^(?:, [A-Z][^,]*)+$",
            sentence[first[1] : second[0]],
        )
        and not {*sentence[slice(*first)].split()} & {*sentence[slice(*second)].split()}
    ]
    return _swapped(sentence, *dice.choice(options), "⟪{}⟫") if options else None


def swapped_numbers(sentence: str, _: str, dice: Random) -> str | None:
    found = [each.span() for each in re.finditer(r"(?<![\d.,])\d+(?![.,]?\d)", sentence)]
    options = [
        (a, b)
        for a, b in combinations(found, 2)
        if abs((a[1] - a[0]) - (b[1] - b[0])) < 2
        and b[0] - a[1] > 6
        and sentence[slice(*a)] != sentence[slice(*b)]
    ]
    return _swapped(sentence, *dice.choice(options), "⟪{}⟫") if options else None


EDITS: Sequence[Edit] = (negation, number, unit, date, opposite, name, roles, swapped_numbers)


def reworded(sentence: str, dice: Random) -> str:
    """The same facts or fewer, in other words, so that a change of wording is not learnt as a fault."""
    sentence = re.sub(r" ?\([^()]*\)|（[^（）]*）", "", sentence) if dice.random() < 0.7 else sentence
    for _ in range(2):
        sentence = _substituted(sentence, _SYNONYMS, dice, mark="{}") or sentence
    pair = re.search(
        r"(?<=[a-z] )([A-Z][a-z]+) (?:and|or) ([A-Z][a-z]+)(?= [a-z]|[,.])|、(\w{2,4})、(\w{2,4})、", sentence
    )
    if pair and pair.lastindex:
        sentence = _swapped(sentence, pair.span(pair.lastindex - 1), pair.span(pair.lastindex), "{}")
    if dice.random() < 0.5:
        sentence = re.sub(
            r"(?<![\d.])[1-9]\d?(?=[个次名位种条座岁天倍人])", lambda n: cn2an.an2cn(n[0]), sentence
        )
        sentence = re.sub(
            r"^(In \d{4}), (\w)(.*)\.$", lambda m: f"{m[2].upper()}{m[3]} {m[1].lower()}.", sentence
        )
    cuts = [
        pause.start() for pause in re.finditer(r"，(?=[并而但其也同])|, (?:and|but|which|while) ", sentence)
    ]
    if cuts and cuts[-1] > 15 and dice.random() < 0.6:
        sentence = sentence[: cuts[-1]] + ("。" if language_of(sentence) == "zh" else ".")
    return sentence


def _names(text: str, source: str, kind: str) -> list[Span]:
    if language_of(text) == "zh":
        whole = [(i, j) for i, j in _tagged(text, kind) if "·" not in text[max(i - 1, 0) : j + 1]]
        return [(i, j) for i, j in whole if j - i > 1]
    found = [
        (each.start() + 4 * each[0].startswith("The "), each.end()) for each in _ENGLISH_NAME.finditer(text)
    ]
    # A capital at the start of a sentence makes a name only if the word has one elsewhere too.
    return [
        (i, j)
        for i, j in found
        if text[i:j] not in _DATES and re.search(rf"[a-z,] {re.escape(text[i:j].split()[0])}", source)
        if j - i > 2 and not text[i:j].startswith("The")
    ]


def _tagged(text: str, kind: str) -> list[Span]:
    spans, at = [], 0
    for word, tag in rjieba.tag(text):
        if tag.startswith(kind):
            spans.append((at, at + len(word)))
        at += len(word)
    return spans


def _substituted(
    sentence: str, table: dict[str, list[str]], dice: Random, before: str = "", mark: str = "⟪{}⟫"
) -> str | None:
    words = "|".join(map(re.escape, sorted(table, key=len, reverse=True)))
    found = list(re.finditer(rf"{before}(?<![A-Za-z-])({words})(?![A-Za-z-])", sentence))
    if language_of(sentence) == "zh" and not before:
        ends = {0, *(end for _, _, end in rjieba.tokenize(sentence))}
        found = [each for each in found if {*each.span(1)} <= ends]
    if not found:
        return None
    old = dice.choice(found)
    return sentence[: old.start(1)] + mark.format(dice.choice(table[old[1]])) + sentence[old.end(1) :]


def _replaced(sentence: str, span: Span, new: str) -> str:
    """Where words were only taken out, the fault is in the word that follows."""
    before, after = sentence[: span[0]], sentence[span[1] :]
    if new:
        return f"{before}⟪{new}⟫{after}"
    return before + re.sub(r"[A-Za-z]+|\w\w?", lambda word: f"⟪{word[0]}⟫", after, count=1)


def _swapped(sentence: str, first: Span, second: Span, mark: str) -> str:
    one, other = (mark.format(sentence[slice(*span)]) for span in (first, second))
    return sentence[: first[0]] + other + sentence[first[1] : second[0]] + one + sentence[second[1] :]
