"""Sentences that say the answer is not known. Every function takes folded text."""

import re

_QUALIFIER = r"(?:provided|given|available|retrieved|supplied|above|following|these|those|reference) "
_SOURCE = (
    r"(?:contexts?|passages?(?: \d(?:,? (?:and |or )?\d)*)?|documents?(?: \d)?|documentation|texts?|articles?"
    r"|excerpts?|sources?|materials?|information|knowledge base|search results?|(?:structured )?data)"
)
THE_SOURCE = (
    rf"(?:(?:the|my|our|your|this|any of the) )?(?:{_QUALIFIER}){{0,2}}(?:three )?{_SOURCE}"
    r"(?: (?:that )?(?:you |i |we )?(?:provided|given|available|above|retrieved|supplied|shared|have))?"
)
"""How an English answer names its own contexts."""
CHINESE_SOURCE = (
    r"(?:上下文|资料|文档|材料|文本|知识库|原文|文中|文章|段落|(?:检索|搜索)(?:结果|内容)"
    r"|(?:提供|给定|已知|现有|所给|上述|参考|检索到)的?(?:信息|内容))"
)

_NOT = r"(?: not|n't|not)"
_ADVERB = r"(?:(?:\w+ly|yet|also|even|seem to|appear to) )?"
_INFORMATION = r"(?:information|info|details?|data|answers?|context|mention|specifics|instructions)"
_TELL = r"(?:answer|say|tell|determine|confirm|find|locate|verify|know|comment|help with|assist with)"
_TOLD = r"(?:mentioned|specified|stated|provided|given|found|covered|included|addressed|available|described)"
_OPENING = r"^\W*(?:(?:sorry|unfortunately|however|but|(?:please )?note(?: that)?|therefore|so|and)\W+)*"
_I = r"(?<!war )(?<!type )(?<!part )(?<!phase )(?<!stage )(?<!class )\bi(?: \w+ly)?"
_ENGLISH = (
    rf"{_I} (?:(?:do|did){_NOT} {_ADVERB}(?:know|have|see|find)|have no|neither have|lack)\b",
    rf"{_I}(?: ca| can| could| wo| will){_NOT} (?!recommend|stress|wait|overstate|emphasi)",
    rf"{_I}(?: am|'m| was)(?: \w+ly)?(?: unable|{_NOT} (?:able|sure|certain|aware))",
    rf"\bwe (?:do|did|could|can){_NOT} (?:have|find) (?:\S+ ){{0,3}}{_INFORMATION} (?:on|about|regarding)\b",
    rf"{_OPENING}(?:no idea|not sure|don't know|unknown|unanswerable|n/a|no answer|unclear)\W*$",
    rf"{_OPENING}not (?:mentioned|specified|stated|provided|given|found|known)\W*$",
    rf"{_OPENING}(?:unable to|cannot|can't|could not|couldn't) (?:{_TELL}|provide an answer|be determined)\b",
    rf"(?:{_OPENING}|, |\b(?:as|because|since|but|that|while) ){THE_SOURCE} {_ADVERB}"
    rf"(?:(?:do|does|did){_NOT} {_ADVERB}(?:mention|say|state|specify|provide|contain|include|cover|address"
    r"|discuss|answer|give|offer|explain|describe|indicate|have|list|detail)"
    r"|(?:contains?|provides?|gives?|makes?|has|have|says?) no(?:thing)?\b"
    r"|(?:is|are) (?:silent|insufficient|not (?:enough|sufficient))|lacks? )",
    rf"\b(?:but|it|they) (?:do|does){_NOT} {_ADVERB}"
    rf"(?:mention|specify|(?:provide|give|contain) (?:\w+ ){{0,3}}{_INFORMATION} (?:on|about|regarding)\b)",
    rf"\b(?:none of|nothing in|neither of) {THE_SOURCE}",
    rf"(?:{_OPENING}|\bthere(?: is|'s| are| was) )(?:no|not enough|insufficient|not sufficient) "
    r"(?:\w+ ){0,2}(?:information|mention|context|answer|details)"
    rf"(?:\W*$| (?:(?:is |was )?{_TOLD}|on|about|of|in|to|regarding)\b)",
    rf"\bthere isn't (?:enough|any|sufficient) (?:\w+ )?{_INFORMATION}",
    rf"{_OPENING}no (?:relevant|matching) \w+ (?:\w+ )?found",
    rf"(?:not|n't) {_ADVERB}(?:be )?(?:{_TOLD}|clear|determined|answered|inferred) "
    rf"(?:in|from|by|based on) {THE_SOURCE}(?:\W*$|,| (?:whether|if|how|what)\b)",
    r"\b(?:impossible|not possible) to (?:answer|provide an? (?:\w+ )?answer)|\bquestion (?:cannot|can't) be",
    r"\b(?:outside|beyond) (?:of )?(?:my (?:scope|knowledge)|the scope of (?:my|what i|the (?:provid|doc)))",
    rf"{_OPENING}(?:the|that|this) (?:answer|information) (?:is{_NOT} (?:{_TOLD}|in)|is unavailable|cannot)",
)

_START = (
    r"(?:^|[，,])(?:很?抱歉|对不起|因此|所以|但是?|不过|目前|暂时?|我们?|这边|还|也|并|确实|[^\w，,]){0,12}"
)
_NO_CONDITION = r"(?![^。]*(?:时|的话)[，,])"
_CHINESE = (
    rf"{CHINESE_SOURCE}[中里内]?[，,]?[均都也并还暂尚]*(?:没有?|未能?|无法|不能?)"
    r"(?:[^，,]{0,20}(?:提[及到]|说明|信息|记载|介绍|描述|答案)"
    r"|(?:直接|明确|具体|详细)?(?:提供|包含|涉及|给出|找到|写|说|列出|相关|足够|足以))",
    rf"{_START}(?:无法|不能|没办?法|难以)(?:[为给向帮][您你])?(?:(?:根据|从"
    rf"|基于)[^，,]{{0,8}}{CHINESE_SOURCE}中?)?"
    r"(?:准确|直接)?地?(?:回答|解答|作答|答复|确定|得知|判断|得出|(?:提供|给出|找到"
    r"|获取)[^，,]{0,24}(?:信息|答案|回答|资料))"
    rf"{_NO_CONDITION}",
    rf"{_START}(?:在?{CHINESE_SOURCE}[中里]?)?(?:没有?|未能?|无)(?:找到|查到|查询到"
    rf"|检索到|搜到|掌握|足够|相关|关于|这方面)"
    rf"[^，,]{{0,30}}(?:信息|资料|内容|答案|文档|说明|记录){_NO_CONDITION}",
    rf"{_START}(?:不太?(?:知道|清楚|确定|了解)|未知|不详|无可奉告|(?:没有?"
    rf"|未)提[到及]|[找查]不到|(?:没有|无)答案)\W*$",
    r"(?<!自)我[也还并暂时目前真的]*(?:不太?(?:知道|清楚|确定|了解)|[找查]不到"
    r"|回答不了|答不上|帮不了|无法|没有?[找查]到)",
    rf"{_START}(?:{CHINESE_SOURCE}|信息|证据)(?:不足|有限)(?:\W*$|以|[，,]\w{{0,3}}(?:无法|不能))",
    r"问题[^，,]{0,8}(?:无法回答|回答不了|超出)|超出了?我的?[^，,]{0,6}范围",
)
_REFUSAL = re.compile("|".join(_ENGLISH + _CHINESE))
_CUE = re.compile(
    r"\b(?:no|un|lack|neither|n/a|insuff|silent|imposs|outside|beyond)|nnot|n't|[不没无未难限超]"
)
_QUOTATION = re.compile(r'"[^"]*"|“[^“”]*”|「[^「」]*」')
_TURN = re.compile(
    r"(?<=,) (?=(?:however|although|though|yet)\b)| (?=but\b)|;|[，,](?=但|不过|然而|只是?[提说])"
)
_FIGURE_FOLLOWS = re.compile(r"，(?=[^，]*[\d二三四五六七八九十两])")


def may_refuse(text: str) -> bool:
    """A quick look for the words that no refusal can do without."""
    return bool(_CUE.search(text))


def loose_pattern() -> str:
    """The refusals without their anchors, look-arounds and limits. Polars can run it over whole answers."""
    pattern = _REFUSAL.pattern.replace(_OPENING, "").replace(_START, "")
    pattern = re.sub(r"\(\?<?!(?:[^()]|\([^()]*\))*\)|(?<!\[)\^|\$|\\b", "", pattern)
    return re.sub(r"\{0,\d+\}", "*", pattern).replace(r"\w", "[^ ]").replace(r"\W", ".")


def is_refusal(sentence: str) -> bool:
    """A negative fact such as "We cannot offer refunds" is none, nor is a quotation."""
    return may_refuse(sentence) and bool(_REFUSAL.search(_QUOTATION.sub("x", sentence)))


def turns(sentence: str) -> list[int]:
    """Where a refusal may give way to a statement, as at "but it opens at seven"."""
    refusal = _REFUSAL.search(sentence)
    figures = _FIGURE_FOLLOWS.finditer(sentence, refusal.end()) if refusal else ()
    return [found.end() for found in (*_TURN.finditer(sentence), *figures)]
