"""Who did what to whom, from templates: the same words in another order are a fault, or are not."""

import re
from collections.abc import Iterator
from random import Random

from training.examples import Example, marked

_PEOPLE = (
    "Maria Lopez/玛丽亚 Chen Jie/陈杰 Daniel/丹尼尔 Wang Fang/王芳 Sophie/索菲 Liu Yang/刘洋 Mr "
    "Tanaka/田中先生 Dr Zhao/赵医生 Peter/彼得 Sun Li/孙丽 the tenant/租客 the landlord/房东 the "
    "buyer/买方 the seller/卖方 the manager/经理 the auditor/审计员 the teacher/老师 the student/学生 the "
    "driver/司机 the customer/顾客 "
)
_BODIES = (
    "Northwind/北风公司 Huaxin Group/华信集团 Blue River Bank/蓝河银行 Orion Labs/猎户实验室 Spain/西班牙 "
    "Japan/日本 Brazil/巴西 Canada/加拿大 the supplier/供应商 the platform/平台 the insurer/保险公司 the "
    "hospital/医院 the head office/总部 the branch/分公司 the city council/市议会 the union/工会 "
)
_THINGS = (
    "the gateway/网关 the database/数据库 the client/客户端 the server/服务器 the sensor/传感器 the "
    "controller/控制器 the old model/旧型号 the new model/新型号 Line 2/2号线 Line 5/5号线 the pump/水泵 "
    "the battery/电池 "
)
# Every wording in a row says the same.
_EVENTS = {
    _PEOPLE: (
        "{a} hired {b}|{b} was hired by {a}|{a}雇用了{b}|{b}受雇于{a}",
        "{a} paid {b} {n} dollars|{b} received {n} dollars from {a}"
        "|{a}向{b}支付了{n}美元|{b}收到了{a}支付的{n}美元",
        "{a} sold the car to {b}|{b} bought the car from {a}|{a}把车卖给了{b}|{b}从{a}那里买了车",
        "{a} must notify {b} in writing|{b} must be notified in writing by {a}"
        "|{a}须书面通知{b}|应由{a}向{b}发出书面通知",
        "{a} reports to {b}|{b} supervises {a}|{a}向{b}汇报|{b}是{a}的上级",
        "{a} lent {b} a laptop|{b} borrowed a laptop from {a}|{a}借给{b}一台电脑|{b}向{a}借了一台电脑",
        "{a} is older than {b}|{b} is younger than {a}|{a}比{b}年长|{b}的年纪比{a}小",
        "{a} interviewed {b}|{b} was interviewed by {a}|{a}采访了{b}|{b}接受了{a}的采访",
        "{a} rescued {b}|{b} was saved by {a}|{a}救了{b}|{b}被{a}救了",
        "{a} succeeded {b} as chair|{b} was succeeded as chair by {a}"
        "|{a}接替{b}担任主席|{b}的主席职位由{a}接任",
    ),
    _BODIES: (
        "{a} acquired {b}'s shares|{b}'s shares were bought by {a}|{a}收购了{b}的股份|{b}的股份被{a}收购",
        "{a} sued {b}|{b} was sued by {a}|{a}起诉了{b}|{b}被{a}告上法庭",
        "{a} beat {b} in the final|{b} lost the final to {a}|{a}在决赛中击败了{b}|{b}在决赛中输给了{a}",
        "{a} supplies steel to {b}|{b} gets steel from {a}|{a}向{b}供应钢材|{b}从{a}采购钢材",
        "{a} owes {b} {n} euros|{b} is owed {n} euros by {a}|{a}欠{b}{n}欧元|{b}对{a}有{n}欧元的债权",
        "{a} spends more than {b}|{b} spends less than {a}|{a}的支出高于{b}|{b}的支出比{a}少",
        "{a} funded {b}|{b} was funded by {a}|{a}资助了{b}|{b}得到了{a}的资助",
    ),
    _THINGS: (
        "{a} sends data to {b}|{b} receives data from {a}|{a}向{b}发送数据|{b}接收来自{a}的数据",
        "{a} starts before {b}|{b} starts after {a}|{a}先于{b}启动|{b}在{a}之后启动",
        "{a} is faster than {b}|{b} is slower than {a}|{a}比{b}快|{b}比{a}慢",
        "{a} replaced {b}|{b} was replaced by {a}|{a}取代了{b}|{b}被{a}取代",
        "a fault in {a} caused {b} to stop|{b} stopped because of a fault in {a}"
        "|{a}故障导致{b}停止运行|{b}因{a}故障而停运",
        "{a} depends on {b}|{b} is needed by {a}|{a}依赖{b}|{a}离不开{b}",
    ),
}
_MUTUAL = (
    "{a} met {b}|{a} and {b} met|{a}与{b}见了面|{a}和{b}会面了",
    "{a} signed a contract with {b}|{a} and {b} signed a contract|{a}与{b}签订了合同|{a}和{b}签了合同",
    "{a} works with {b}|{a} and {b} work together|{a}与{b}合作|{a}和{b}是合作关系",
)
# What follows for one side alone, in English and in Chinese, by a word of the event's first wording.
_ONE_SIDE = {
    "hired": ("{b} got a job|{b}找到了工作", "{a} took someone on|{a}招了人"),
    "paid": ("{a} made a payment|{a}付了款", "{b} received money|{b}收到了钱"),
    "sold": ("{b} acquired the car|{b}购得了这辆车", "{a} sold the car|{a}出售了这辆车"),
    "lent": ("{b} borrowed a laptop|{b}借用了一台电脑", "{a} lent out a laptop|{a}借出了一台电脑"),
    "interviewed": ("{b} gave an interview|{b}接受了采访", "{a} conducted an interview|{a}做了一次采访"),
    "rescued": ("{b} was rescued|{b}获救了", "{a} saved someone|{a}救了人"),
    "succeeded": ("{a} became chair|{a}出任主席", "{b} stepped down as chair|{b}卸任主席"),
    "acquired": ("{a} bought shares|{a}买下了一批股份", "{a} made an acquisition|{a}完成了一笔收购"),
    "sued": ("{b} faced a lawsuit|{b}成了被告", "{a} filed a lawsuit|{a}提起了诉讼"),
    "beat": ("{a} won the final|{a}赢得了决赛", "{b} lost the final|{b}在决赛中失利"),
    "supplies": ("{b} buys steel|{b}采购钢材", "{a} sells steel|{a}销售钢材"),
    "owes": ("{a} is in debt|{a}有欠款", "{b} is a creditor|{b}是债权人"),
    "funded": ("{b} received funding|{b}获得了资助", "{a} provided funding|{a}提供了资金"),
}
_TIMES = [
    ("", ""),
    ("", ""),
    ("in 2019, ", "2019年，"),
    ("last March, ", "去年3月，"),
    ("as a rule, ", "通常，"),
]


def role_examples(count: int, dice: Random) -> Iterator[Example]:
    for number in range(count):
        cast = dice.choice([_PEOPLE, _PEOPLE, _BODIES, _THINGS])
        mutual = cast is not _THINGS and dice.random() < 0.15
        wordings = dice.choice(_MUTUAL if mutual else _EVENTS[cast]).split("|")
        names = re.findall(r"(\S[^/]*)/(\S+)", cast)
        a, b = dice.sample(names, 2)
        told = dice.randrange(4)
        said = dice.choice([told, told, told ^ 1, told ^ 1, told ^ 2, told ^ 3])
        amount, time = dice.randint(2, 900), dice.choice(_TIMES)
        context = _sentence(time[told // 2] + wordings[told], a[told // 2], b[told // 2], amount)
        one, other = a[said // 2], b[said // 2]
        wording = wordings[said]
        if (sides := _ONE_SIDE.get(wordings[0].split()[1])) and dice.random() < 0.5:
            wording = dice.choice(sides).split("|")[said // 2]
        for first, second in [(one, other), (other, one) if mutual else (f"⟪{other}⟫", f"⟪{one}⟫")]:
            yield marked(
                "roles", str(number), "", [context], _sentence(wording, first, second, amount), "roles"
            )


def _sentence(template: str, a: str, b: str, amount: int) -> str:
    text = template.format(a=a, b=b, n=amount)
    at = int(text.startswith("⟪"))
    return text[:at] + text[at].upper() + text[at + 1 :] + ("." if template.isascii() else "。")
