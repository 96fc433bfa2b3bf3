"""Courtesies, signposts and pointers to the contexts, which state no fact. All take folded text."""

import re

from ragcaliper.text.refusals import CHINESE_SOURCE, THE_SOURCE

_PREAMBLE = re.compile(
    r"\s*(?:(?:sure|certainly|of course|hello|hi|well|您好|你好|好的|亲)[,，!]\s*|but |但是?|不过，?)?"
    r"(?:(?:(?:final )?answer|答案?|回答):\s*)?"
)
_POINTER = re.compile(
    rf"\b(?:based on|according to|as (?:\w+ )?(?:in|per|by)) {THE_SOURCE}(?: (?:provided )?in {THE_SOURCE})?"
    r"(?: in (?:the )?json format)?(?:,\s*|(?=[.):]))"
    rf"|(?:^|(?<=[:,] )){THE_SOURCE} (?:also )?(?:state|mention|say|note|explain|indicate|suggest)s? that\s+"
    rf"|^passage \d:\s*|(?:^|(?<=，))(?:根据|依据|基于|据|从)[^，,]{{0,8}}{CHINESE_SOURCE}[^，,]{{0,6}}[，,]"
    rf"|^{CHINESE_SOURCE}中?(?:显示|提到|指出|表明)[，,:]?"
)
_COURTESY = re.compile(
    r"\W*(?:(?:hi|hello|hey|dear)(?: \w+)?|good (?:morning|afternoon|evening|luck)|sure(?: thing)?|certainly"
    r"|of course|ok(?:ay)?|absolutely|no problem|you're welcome|enjoy(?: your \w+)?|best regards"
    r"|(?:that's a |what a )?(?:great|good) question|thanks?(?: you)?(?: for [^,]*)?|have a \w+ day"
    r"|(?:i'm |i am )?(?:so |very )?(?:sorry|afraid)(?: (?:for|about|to hear) [^,]*)?|unfortunately"
    r"|i apologi[sz]e(?: for [^,]*)?|(?:i'd be |i'm |i am )?(?:happy|glad) to (?:help|assist)[^,]*"
    r"|(?:i )?hope (?:this|that|it|these) [^,]*|i understand[^,]*"
    r"|[您你]们?好[呀啊]?|亲|好的|当然|没问题|不客气|收到|(?:非常|很|十分)?(?:抱歉|对不起|不好意思|遗憾)"
    r"|(?:非常)?(?:谢谢|感谢)[^，,]{0,14}|希望[^，,]{0,16}(?:帮助|帮到[您你]|有用"
    r"|解答[^，,]*)|祝[您你][^，,]{0,12}"
    r"|很高兴[^，,]{0,12}|(?:敬?请)?[谅理见][解谅]|给[您你]带来[^，,]{0,10}"
    r"|这是一?个[^，,]{0,4}好问题)(?:[,，]|\W*$)"
)
_OFFER = re.compile(
    r"\blet me know\b|\bfeel free to (?:ask|reach|contact|let)|\b(?:don't|do not) hesitate"
    r"|\bi(?:'d| would| will) be (?:happy|glad)"
    r"|^\W*if you (?:have|need) (?:any )?(?:other|more|further|additional) (?:questions|help|assistance|info)"
    r"|如果?[您你]?还?有(?:任何|其他|其它|更多|别的)+(?:问题|疑问|需要)|(?:欢迎"
    r"|请)随时|随时(?:告诉|联系|问|咨询)我"
)
_SIGNPOST = re.compile(
    r"\W*(?:(?:here's|(?:here|below) (?:is|are)|let's|let me|let us)\b[^:]*"
    r"|i(?:'ll| will| can) (?:explain|help|summ)[^:]*|[^,:]*\b(?:as follows|follow these (?:\w+ )?steps)"
    r"|there are (?:a few|several|many|various|some|multiple|a number of) (?:\w+ )?"
    r"(?:ways|steps|things|options|reasons|factors|methods)[^,:]*"
    r"|(?:it|this|that|the answer) depends(?: on (?:several|a few|many|various) \w+)?|that's (?:it|all)"
    r"|in (?:summary|short|conclusion)|summary|conclusion|overview|word count\W+\d+|\(\d+ words"
    r"|(?:以下|下面)(?:是|为|将|我)[^，,:]*|[^，,:]*如下(?:所示)?|[^，,:]*(?:以下"
    r"|下列)\w{0,6}(?:点|方面|步骤?|种|原因|方法|操作)"
    r"|(?:让我|我来)[^，,:]*|总结|综上所述|总之|以上就?是[^，,:]*)\W*$"
)
_REFERRAL = re.compile(
    r"\b(?:please|recommend|suggest|advis\w+|(?:may|might) (?:want|need|wish) to|you (?:can|could|should)"
    r"|best to|try|consider)\b.{0,40}\b(?:contact|consult|check|refer|reach|ask|visit|search|rephras|provid)"
    r"|^\W*if you (?:can |could )?(?:provide|share)|如果[^。]{0,8}更多的?(?:上下文|信息|细节)"
    r"|(?:建议|请|可以|需要)[^。]{0,16}(?:咨询|联系|查[阅看询找]|参考|提供|访问|换|补充|核实)"
)
_ADDRESS = re.compile(r"\d{3}|@|://|www\.")


def preamble_length(sentence: str) -> int:
    """How many characters at the start only greet, or point to the contexts."""
    end = found.end() if (found := _PREAMBLE.match(sentence)) else 0
    return end + (pointer.end() if (pointer := _POINTER.match(sentence[end:])) else 0)


def pointers(sentence: str) -> list[range]:
    """The characters of phrases such as "according to passage 2,"."""
    return [range(*found.span()) for found in _POINTER.finditer(sentence)]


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
