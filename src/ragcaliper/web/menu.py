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
    ]
