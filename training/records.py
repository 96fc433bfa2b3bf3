"""Similar things with their figures, from templates: a true figure given to the wrong thing is a fault."""

import json
from collections.abc import Iterator
from random import Random

from training.examples import Example, marked

_KINDS = [("printer", "打印机"), ("plan", "套餐"), ("router", "路由器"), ("van", "货车"), ("kit", "套装")]
_NAMES = [
    ("Basic", "基础版"),
    ("Pro", "专业版"),
    ("Aurora", "极光"),
    ("Lite", "青春版"),
    ("X200", "X200"),
    ("M7", "M7"),
]
# A label, a question and two ways to say it: in English, then in Chinese.
_FIELDS = (
    "price|How much is {}?|costs {} dollars|is priced at ${}|价格|{}多少钱？|售价{}元|要花{}元",
    "weight|How heavy is {}?|weighs {} kg|has a weight of {} kilograms|重量"
    "|{}有多重？|重{}公斤|的重量是{}千克",
    "warranty months|How long is {} covered?|has a {}-month warranty|is covered for {} months"
    "|保修月数|{}保修多久？|保修{}个月|的质保期为{}个月",
    "users|How many can use {}?|supports up to {} users|can be used by {} people at most"
    "|用户数|{}支持多少人？|最多支持{}名用户|可供最多{}人使用",
    "delivery days|When will {} arrive?|is delivered in {} days|takes {} days to arrive"
    "|配送天数|{}几天能到？|{}天内送达|的配送需要{}天",
    "stock|How many of {} are left?|has {} units in stock|is down to {} units|库存"
    "|{}还有多少？|库存{}件|还剩{}件",
)


def record_examples(count: int, dice: Random) -> Iterator[Example]:
    for number in range(count):
        told = dice.randrange(2)
        said = told if dice.random() < 0.8 else 1 - told
        kind, chosen = dice.choice(_KINDS), dice.sample(_NAMES, dice.randint(2, 3))
        names = [[f"the {name[0]} {kind[0]}" for name in chosen], [name[1] + kind[1] for name in chosen]]
        fields = [[each.split("|")[:4], each.split("|")[4:]] for each in dice.sample(_FIELDS, 2)]
        values = [dice.sample(range(2, 60), len(chosen)) for _ in fields]
        contexts = _contexts(names[told], [field[told] for field in fields], values, dice)
        about, other = dice.sample(range(len(chosen)), 2)
        name, (first, second) = names[said][about], (field[said] for field in fields)
        question, style = "", dice.choice(["plain", "pronoun", "pronoun", "terse"])
        for value in (values[0][about], f"⟪{dice.choice([values[0][other]] * 3 + [values[0][about] + 61])}⟫"):
            wording = dice.choice(first[2:]).format(value)
            answer = _sentence(name, wording)
            if style == "pronoun":
                opening = _sentence(name, second[2].format(values[1][about]))
                answer = f"{opening} {_sentence(('it', '它')[said], wording)}"
            elif style == "terse":
                question = first[1].format(name)
                answer = dice.choice([str(value), _sentence(("it", "它")[said], wording)])
            yield marked("records", str(number), question, contexts, answer, style)


def _contexts(names: list[str], fields: list[list[str]], values: list[list[int]], dice: Random) -> list[str]:
    rows = [(name, *each) for name, *each in zip(names, *values, strict=True)]
    labels = ["name" if names[0].isascii() else "名称", *(field[0] for field in fields)]
    form = dice.choice(["prose", "prose", "table", "json"])
    if form == "json":
        return [json.dumps([dict(zip(labels, row, strict=True)) for row in rows], ensure_ascii=False)]
    if form == "table":
        return ["\n".join(f"| {' | '.join(map(str, row))} |" for row in [labels, ["-"] * len(labels), *rows])]
    pronoun = dice.choice([None, "it" if names[0].isascii() else "它"])
    return [
        f"{_sentence(name, fields[1][2].format(second))} "
        + _sentence(pronoun or name, fields[0][2].format(first))
        for name, first, second in rows
    ]


def _sentence(subject: str, rest: str) -> str:
    return f"{subject[0].upper()}{subject[1:]} {rest}." if subject.isascii() else f"{subject}{rest}。"
