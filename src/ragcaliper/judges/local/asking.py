"""What kind of answer a question asks for, and what kind a text is."""

import re
from typing import Literal

from ragcaliper.text import fold, terms
from ragcaliper.text.script import simplified, width

Kind = Literal["number", "name", "yes or no", "explanation", "other"]

_KINDS: dict[Kind, re.Pattern[str]] = {
    "yes or no": re.compile(
        r"(?:^|[,.] )\W*(?:is|are|was|were|am|do|does|did|can|could|will|would|should|may|must|has|have)"
        r"(?:n't)? (?!.*\b(?:how|what|when|where|who|which|why)\b)|true or false"
        r"|^(?!.*(?:多少|什么|哪|谁|几点|怎么)).*(?:[吗么吧]\W*$|没有?\W*$|[是能可]否|(\w)[不没]\1)"
    ),
    "number": re.compile(
        r"\bhow (?:many|much|long|old|far|large|big|tall|high|fast|often|soon)\b"
        r"|\bwhen (?:is|was|were|are|d[oi]|will|can|should|has)"
        r"|\b(?:what|which)(?:'s| is| was)?(?: the)? (?:\w+ )?"
        r"(?:year|percent\w*|date|time|century|decade|age|number|price|cost|fee|limit|size|port)\b"
        r"|多少|几(?!乎)|何时|什么(?:时[候间]|日期)|哪一?[年天]|多[大长久高远重宽深]"
    ),
    "name": re.compile(
        r"\b(?:who|whom|whose|where|called|name)\b|谁|哪[里儿位个家座国]|何[人地处]|叫什么|什么(?:地方|名字)"
    ),
    "explanation": re.compile(r"\b(?:how|why)\b|怎[么样]|如何|为什么|为何"),
}
_PAUSE = r"(?:[,，.。!]|\s*$| -)"
_YES = re.compile(
    rf"\W*(?:yes|yeah|true|correct|是的?|对的?|有的?|可以的?|能|会的?|支持|需要|没错|当然可以){_PAUSE}"
)
_NO = re.compile(
    rf"\W*(?:no|nope|false|incorrect|否|没有|不(?:是|对|可以|能|行|会|支持|需要|用)?的?){_PAUSE}"
)
_NEGATION = re.compile(
    r"\b(?:not|no|never|cannot|neither|nor)\b|n't\b|并非|无法|无需|没有?|不(?![过同少仅但错久])"
)
_CLAUSE = re.compile(
    r"^(?:I|We|You|It|He|She|They)\b|\b(?:we|you|it|he|she|they|is|are|was|were|has|have|can|will)\b"
    r"|[我你您他她它是很了]"
)
"""With its capitals, since "Elizabeth I" and "Life Is Beautiful" are names."""
_CHOICE = re.compile(r"\bor\b|\bwhich\b|还是|哪")


def asks_for(question: str) -> Kind:
    folded = fold(question)
    return next((kind for kind, pattern in _KINDS.items() if pattern.search(folded)), "other")


def has_name(phrase: str) -> bool:
    import rjieba

    tags = (tag for _, tag in rjieba.tag(simplified(phrase)))
    return any(map(str.isupper, phrase)) or any(tag.startswith(("nr", "ns", "nt", "nz")) for tag in tags)


def offers_choice(question: str) -> bool:
    """Whether the answer may be among the question's own words."""
    return bool(_CHOICE.search(fold(question)))


def yes_or_no(text: str) -> bool | None:
    """The yes or no that a text opens with."""
    folded = fold(text)
    return True if _YES.match(folded) else False if _NO.match(folded) else None


def negations(text: str) -> int:
    return len(_NEGATION.findall(fold(text)))


def is_phrase(text: str, question: str) -> bool:
    """Whether a text, such as "42", "是" or "Anne of Cleves", says nothing without its question."""
    text = text.strip()
    if yes_or_no(text) is not None:
        return width(text) <= 20
    if width(text) > 48 or _CLAUSE.search(simplified(text)):
        return False
    own = set(terms(text))
    return width(text) <= 16 or (text[-1] not in ".。!！" and 2 * len(own & set(terms(question))) < len(own))
