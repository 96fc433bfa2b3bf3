"""Months, days and times of day, which have many spellings: March is also 3月, and 5 pm is also 17:00."""

import re
from collections.abc import Iterator

from ragcaliper.text import Word
from ragcaliper.text.numbers import numbers_in_folded

_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_MONTH = re.compile(
    r"\b(?:jan(?:uary)?|feb(?:ruary)?|march|april|may(?= \d)|june|july|aug(?:ust)?"
    r"|(?:sept?|oct|nov|dec)(?:ember|ober)?)\b"
)
_CLOCK = re.compile(
    r"(?<![\d:.])(?P<hour>[01]?\d|2[0-4])(?=:\d|\s?[ap]\.?m\b)(?::(?P<minute>[0-5]\d|0)(?!\d))?"
    r"(?:\s?(?P<half>[ap])\.?m\b)?(?(half)|(?(minute)|(?!)))",
    re.IGNORECASE | re.ASCII,
)
_DAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
_CHINESE_DAYS = "一二三四五六日"
_DAY = rf"({'|'.join(_DAYS)}|(?<=[周期])[{_CHINESE_DAYS}])"
_DAY_RANGE = re.compile(rf"{_DAY}s? ?(?:to|through|thru|until|[-–~至到]) ?(?:周|星期)?{_DAY}")
_WEEK_PARTS = {
    re.compile(r"\bweekdays?\b|工作日"): range(5),
    re.compile(r"\bweekends?\b|周末"): range(5, 7),
    re.compile(r"\b(?:daily|every ?day|(?:seven|7|six|five) days a week)\b|每[天日]|全年无休"): range(7),
}


def days_meant(folded: str) -> Iterator[str]:
    """The days that "Monday to Friday" or "周末" stands for, since any of them can belie it."""
    days = {day for part, members in _WEEK_PARTS.items() if part.search(folded) for day in members}
    for ends in _DAY_RANGE.findall(folded):
        first, last = (_DAYS.index(end) if end.isascii() else _CHINESE_DAYS.index(end) for end in ends)
        days.update((first + step) % 7 for step in range((last - first) % 7 + 1))
    for day in sorted(days):
        yield from (_DAYS[day], f"周{_CHINESE_DAYS[day]}", f"期{_CHINESE_DAYS[day]}")


def clock_times(text: str) -> list[Word]:
    """Each time of day as one word. "7:00" may be morning or evening; "7:00h" and "19:00h" are certain."""
    return [Word(_readings(found)[0], *found.span()) for found in _CLOCK.finditer(text)]


def calendar_keys(folded: str) -> Iterator[str]:
    """The other ways in which a claim may put the months and times of this text."""
    yield from (str(_MONTHS.index(month[:3]) + 1) for month in _MONTH.findall(folded))
    for found in _CLOCK.finditer(folded):
        yield from _readings(found)
    for number in numbers_in_folded(folded):
        before, after = folded[: number.start], folded[number.end : number.end + 3]
        is_hour = before.endswith((" at ", " from ", " to ", " until ")) or after.startswith(("点", "时"))
        if is_hour and number.value <= 24 and not _CLOCK.match(folded, number.start):
            hour, minute = int(number.value), 30 if "半" in after else 0
            for each in {hour % 24, hour % 12 + 12}:
                yield from _spellings(each, minute)


def _readings(found: re.Match[str]) -> list[str]:
    """The term of a time, and then all else that matches it."""
    hour, minute = int(found["hour"]) % 24, int(found["minute"] or 0)
    if found["half"]:
        return _spellings(hour % 12 + 12 * (found["half"] in "pP"), minute)
    if not 0 < hour <= 12:
        return _spellings(hour, minute)
    evening = hour < 7 or found.string[: found.start()].endswith(("下午", "晚上", "晚"))
    return [f"{hour}:{minute:02}", *_spellings(hour, minute), *_spellings(hour % 12 + 12 * evening, minute)]


def _spellings(hour: int, minute: int) -> list[str]:
    on_the_dial = hour % 12 or 12
    return [f"{hour}:{minute:02}h", f"{on_the_dial}:{minute:02}", str(hour), str(on_the_dial), str(minute)]
