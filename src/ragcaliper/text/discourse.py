"""Sentences that state no fact: refusals, courtesies and signposts. Every function takes folded text."""

import re

_QUALIFIER = r"(?:(?:provided|given|available|retrieved|supplied|above|following|these|those|reference) )"
_SOURCE = (
    r"(?:contexts?|passages?(?: \d(?:,? (?:and |or )?\d)*)?|documents?|documentation|texts?|articles?|excerpts?"
    r"|sources?|materials?|information|knowledge base|search results?|(?:structured )?data)"
)
_THE_SOURCE = (
    rf"(?:(?:the|my|our|your|this|any of the) )?{_QUALIFIER}{{0,2}}(?:three )?{_SOURCE}"
    r"(?: (?:that )?(?:you |i |we )?(?:provided|given|available|above|retrieved|supplied|shared|have))?"
)
_NOT = r"(?: not|n't|not)"
_ADVERB = r"(?:(?:\w+ly|yet|also|even|seem to|appear to) )?"
_INFORMATION = r"(?:information|info|details?|data|answers?|context|mention|knowledge|specifics|instructions)"
_TELL = r"(?:answer|say|tell|determine|confirm|find|locate|verify|know|comment|help with|assist with)"
_TOLD = r"(?:mentioned|specified|stated|provided|given|found|covered|included|addressed|available|described)"
_OPENING = r"^\W*(?:(?:sorry|unfortunately|however|but|note that|please note that|note|therefore|so|and)\W+)*"
_ENGLISH_REFUSALS = (
    rf"\bi(?: \w+ly)? (?:do|did){_NOT} {_ADVERB}(?:know|(?:have|see|find) (?:\S+ ){{0,4}}(?:{_INFORMATION}|access))",
    rf"\bi(?: \w+ly)?(?: ca| can| could| wo| will){_NOT} {_ADVERB}(?:{_TELL}|provide|give|help|assist|share|be sure)",
    r"\bi(?: am|'m| was)(?: \w+ly)?(?: unable|(?: not|n't) (?:able|sure|certain|aware))|\bi have no\b",
    rf"\bwe (?:do|did|could|can){_NOT} (?:have|find) (?:\S+ ){{0,3}}{_INFORMATION} (?:on|about|regarding|to)\b",
    rf"{_OPENING}(?:no idea|not sure|don't know|unknown|unanswerable|n/a|no answer|not {_TOLD}|unclear)\W*$",
    rf"{_OPENING}(?:unable to|cannot|can't|could not|couldn't) (?:{_TELL}|provide an answer|be determined)\b",
    rf"(?:{_OPENING}|, |\b(?:as|because|since|but|that) ){_THE_SOURCE} {_ADVERB}(?:(?:do|does|did){_NOT} {_ADVERB}"
    r"(?:mention|say|state|specify|provide|contain|include|cover|address|discuss|answer|give|offer|explain"
    r"|describe|indicate|have|list|detail)|(?:contains?|provides?|gives?|makes?|has|have|says?) no(?:thing)?\b"
    r"|(?:is|are) (?:silent|insufficient|not (?:enough|sufficient))|lacks? )",
    rf"\b(?:none of|nothing in|neither of) {_THE_SOURCE}",
    rf"(?:{_OPENING}|\bthere(?: is|'s| are| was) )(?:no|not enough|insufficient|not sufficient) (?:\w+ ){{0,2}}"
    rf"(?:information|mention|context|answer|details)(?:\W*$| (?:is|was|on|about|of|in|to|regarding|{_TOLD})\b)",
    rf"\bthere isn't (?:enough|any|sufficient) (?:\w+ )?{_INFORMATION}|{_OPENING}no relevant \w+ (?:\w+ )?found",
    rf"(?:\bnot|n't) {_ADVERB}(?:be )?(?:{_TOLD}|clear|determined|answered|inferred) (?:in|from|by|based on) "
    rf"{_THE_SOURCE}(?:\W*$|,| (?:whether|if|how|what)\b)",
    r"\b(?:impossible|not possible|unable) to (?:answer|provide an? (?:\w+ )?answer)|\bquestion (?:cannot|can't) be",
    r"\b(?:outside|beyond) (?:of )?(?:my (?:scope|knowledge)|the scope of (?:my|what i|the (?:provided|doc)))",
    rf"{_OPENING}(?:the|that|this) (?:answer|information) (?:is{_NOT} (?:{_TOLD}|in)|is unavailable|cannot be)",
)
_ZH_SOURCE = r"(?:上下文|资料|文档|材料|文本|知识库|原文|文中|文章|段落|(?:检索|搜索)(?:结果|内容)|(?:提供|给定|已知|现有|所给|上述|参考|检索到)的?(?:信息|内容))"
_ZH_NOT = r"(?:没有?|未能?|并未|无法|不能|不)"
_ZH_OPENING = r"(?:^|[，,])\W*(?:很?抱歉|对不起|因此|所以|但是?|不过|目前|暂时?|我们?|这边|还|也|并|确实|\W)*"
_CHINESE_REFUSALS = (
    rf"{_ZH_SOURCE}[中里内]?[，,]?[均都也并还暂尚]*{_ZH_NOT}(?:[^，,]{{0,20}}(?:提[及到]|说明|信息|记载|介绍|描述|答案)"
    r"|(?:直接|明确|具体|详细)?(?:提供|包含|涉及|给出|找到|写|说|列出|相关|足够|足以))",
    rf"{_ZH_OPENING}(?:无法|不能|没法|没办法|难以)(?:[为给向帮][您你])?(?:(?:根据|从|基于)[^，,]{{1,16}})?(?:准确|直接)?地?"
    r"(?:回答|解答|作答|答复|确定|得知|判断|得出|(?:提供|给出|找到|获取)[^，,]{0,24}(?:信息|答案|回答|资料))(?![^。]*(?:时|的话)[，,])",
    rf"{_ZH_OPENING}(?:在?{_ZH_SOURCE}[中里]?)?(?:没有?|未能?|无)(?:找到|查到|查询到|检索到|搜到|掌握|足够|相关|关于|这方面)"
    r"[^，,]{0,30}(?:信息|资料|内容|答案|文档|说明|记录)(?![^。]*(?:时|的话)[，,])",
    rf"{_ZH_OPENING}(?:不太?(?:知道|清楚|确定|了解)|未知|不详|无可奉告|没有?提[到及]|未提[到及]|[找查]不到|没有答案|无答案)\W*$",
    r"我[也还并暂时目前真的]*(?:不太?(?:知道|清楚|确定|了解)|[找查]不到|回答不了|答不上|帮不了|无法|没有?[找查]到)",
    rf"{_ZH_OPENING}(?:{_ZH_SOURCE}|信息|证据)(?:不足|有限)(?:\W*$|以|[，,]\w{{0,3}}(?:无法|不能))",
    r"问题[^，,]{0,8}(?:无法回答|回答不了|超出)|超出了?我的?[^，,]{0,6}范围",
)
_REFUSAL = re.compile("|".join(_ENGLISH_REFUSALS + _CHINESE_REFUSALS))
_CONTRAST = re.compile(
    r"[,;] (?:but|however|although|though|yet)\b,?|\sbut\b|;|[，,](?:但是?|不过|然而|只是?(?=提|说))"
)

_ATTRIBUTION = re.compile(
    r"\W*(?:(?:sure|certainly|of course|hello|hi|well|您好|你好|好的|亲)[,，!]\s*)?"
    r"(?:(?:final )?answer:\s*|(?:答案?|回答):\s*)?"
    rf"(?:(?:based on|according to|as (?:\w+ )?(?:in|per)|from) {_THE_SOURCE}(?: (?:provided )?in {_THE_SOURCE})?,\s*"
    rf"|{_THE_SOURCE} (?:also )?(?:states?|mentions?|says?|notes?|explains?|indicates?|suggests?) that\s+"
    rf"|(?:根据|依据|基于|据|从)[^，,]{{0,8}}{_ZH_SOURCE}[^，,]{{0,6}}[，,]|{_ZH_SOURCE}中?(?:显示|提到|指出|表明)[，,:]?)?"
)
_COURTESY = re.compile(
    r"\W*(?:(?:hi|hello|hey|dear)(?: \w+)?|good (?:morning|afternoon|evening|luck)|sure(?: thing)?|certainly|of course"
    r"|ok(?:ay)?|absolutely|no problem|you're welcome|enjoy(?: your \w+)?|(?:that's a |what a )?(?:great|good) question"
    r"|thanks?(?: you)?(?: for [^,]*)?|(?:i'm |i am )?(?:so |very )?sorry(?: (?:for|about|to hear) [^,]*)?"
    r"|i apologi[sz]e(?: for [^,]*)?|(?:i'd be |i'm |i am )?(?:happy|glad) to (?:help|assist)[^,]*|have a \w+ day"
    r"|(?:i )?hope (?:this|that|it|these) [^,]*|best regards|unfortunately|i understand[^,]*"
    r"|[您你]们?好[呀啊]?|亲|好的|当然|没问题|不客气|收到|(?:非常|很|十分)?(?:抱歉|对不起|不好意思|遗憾)|(?:非常)?(?:谢谢|感谢)[^，,]{0,14}"
    r"|希望[^，,]{0,16}(?:帮助|帮到[您你]|有用|解答[^，,]*)|祝[您你][^，,]{0,12}|很高兴[^，,]{0,12}|(?:敬?请)?[谅理见][解谅]"
    r"|给[您你]带来[^，,]{0,10}|这是一?个[^，,]{0,4}好问题)(?:[,，]|\W*$)"
)
_OFFER = re.compile(
    r"\blet me know\b|\bfeel free to (?:ask|reach|contact|let)|\b(?:don't|do not) hesitate|\bi(?:'d| would| will) be (?:happy|glad)"
    r"|^\W*if you (?:have|need) (?:any )?(?:other|more|further|additional) (?:questions|help|assistance|info)"
    r"|如果?[您你]?还?有(?:任何|其他|其它|更多|别的)+(?:问题|疑问|需要)|(?:欢迎|请)随时|随时(?:告诉|联系|问|咨询)我"
)
_SIGNPOST = re.compile(
    r"\W*(?:here(?:'s| is| are)\b[^:]*|below (?:is|are)\b[^:]*|let(?:'s| me| us) [^:]*|i(?:'ll| will| can) (?:explain|help|summ)[^:]*"
    r"|[^,:]*\b(?:(?:is|are) as follows|follow these (?:\w+ )?steps)"
    r"|there are (?:a few|several|many|various|some|multiple|a number of) (?:\w+ )?(?:ways|steps|things|options|reasons|factors|methods)[^,:]*"
    r"|(?:it|this|that|the answer) depends(?: on (?:several|a few|many|various) \w+)?|that's (?:it|all)"
    r"|in (?:summary|short|conclusion)|summary|conclusion|overview|\(?word count\W+\d+|\(?\d+ words"
    r"|(?:以下|下面)(?:是|为|将|我)[^，,:]*|[^，,:]*如下(?:所示)?|[^，,:]*(?:以下|下列)[几\w]{0,6}(?:点|方面|步骤?|种|原因|方法|操作)"
    r"|(?:让我|我来)[^，,:]*|总结|综上所述|总之|以上就?是[^，,:]*)\W*$"
)
_REFERRAL = re.compile(
    r"\b(?:please|recommend|suggest|advis\w+|(?:may|might) (?:want|need|wish) to|you (?:can|could|should)|best to|try|consider)\b"
    r".{0,40}\b(?:contact|consult|check|refer|reach|ask|visit|search|rephras|provid|look)|^\W*if you (?:can |could )?(?:provide|share)"
    r"|(?:建议|请|可以|需要)[^。]{0,16}(?:咨询|联系|查阅|查看|查询|参考|提供|访问|换|补充|核实)"
)
_ADDRESS = re.compile(r"\d{3}|@|://|www\.")


def is_refusal(sentence: str) -> bool:
    """Whether it says that the answer is not known. "We cannot offer refunds" is a fact, not a refusal."""
    return bool(_REFUSAL.search(sentence))


def contrasts(sentence: str) -> list[int]:
    """Where a sentence turns, as from "I cannot say" to "but it opens at seven"."""
    return [found.end() for found in _CONTRAST.finditer(sentence)]


def preamble_length(sentence: str) -> int:
    """How many characters at the start only greet, or point to the passages."""
    found = _ATTRIBUTION.match(sentence)
    return found.end() if found and re.search(r"\w", found[0]) else 0


def is_chatter(sentence: str) -> bool:
    """Whether it is a courtesy, a question, an offer of more help, or a signpost to what follows."""
    position = 0
    while courtesy := _COURTESY.match(sentence, position):
        position = courtesy.end()
    rest = sentence[position:]
    if not re.search(r"\w", rest) or rest.endswith("?") or _SIGNPOST.match(rest):
        return True
    return bool(_OFFER.search(rest)) and not _ADDRESS.search(rest)


def is_referral(sentence: str) -> bool:
    """Whether it only sends the reader elsewhere, as a refusal often does. A phone number is a claim."""
    return bool(_REFERRAL.search(sentence)) and not _ADDRESS.search(sentence)
