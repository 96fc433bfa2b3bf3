"""The dashboard's menu. An entry shows to callers who have one of its roles."""

from typing import NamedTuple

from ragcaliper.language import tr
from ragcaliper.store.tokens import Role


class Entry(NamedTuple):
    path: str
    title: str
    roles: tuple[Role, ...] = ("read",)


def menu() -> list[Entry]:
    return [
        Entry("/runs", tr("Runs", "评测")),
        Entry("/trends", tr("Trends", "趋势")),
        Entry("/compare", tr("Compare", "比较")),
        Entry("/actions", tr("Actions", "改进行动")),
        Entry("/live", tr("Live", "线上流量")),
        Entry("/alerts", tr("Alerts", "告警")),
        Entry("/experiments", tr("Experiments", "实验")),
        Entry("/review", tr("Review", "人工评审"), ("label", "read")),
        Entry("/judge", tr("Judge", "评审健康度")),
    ]
