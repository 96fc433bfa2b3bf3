"""What reviewers are asked: verdicts, the yes-or-no questions that lead to them, and boundary examples."""

import tomllib
from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import Field, ValidationError, model_validator

from ragcaliper.errors import InputError
from ragcaliper.files import read_text
from ragcaliper.judges.cache import fingerprint
from ragcaliper.language import current_language, tr
from ragcaliper.samples.table import name_key
from ragcaliper.settings.llm import Share
from ragcaliper.settings.rubric import Seen
from ragcaliper.settings.section import Section

FOLDER = Path(__file__).with_name("rubrics")

Words = str | Annotated[dict[Literal["en", "zh"], str], Field(min_length=1)]
"""A text, or one for each language."""
Written = Literal["question", "reference", "grades"]


def said(words: Words) -> str:
    return words if isinstance(words, str) else words.get(current_language()) or next(iter(words.values()))


class Verdict(Section):
    title: Words
    value: Share | None = None
    """From 0 (bad) to 1 (good); None where the rubric does not apply."""
    writes: tuple[Written, ...] = ()
    """What a reviewer who gives this verdict writes as well."""


class Step(Section):
    """Each answer names a verdict, or else leads to the next step."""

    ask: Words
    yes: str | None = None
    no: str | None = None


class Example(Section):
    text: Words
    verdict: str


class Rubric(Section):
    name: str
    metrics: tuple[str, ...] = ()
    """The judge's metrics that measure the same thing. The first that a run has is set beside the labels."""
    shows: Annotated[tuple[Seen, ...], Field(min_length=1)] = ("history", "question", "contexts", "answer")
    guidance: Words = ""
    verdicts: Annotated[dict[str, Verdict], Field(min_length=2, max_length=9)]
    steps: tuple[Step, ...] = ()
    examples: tuple[Example, ...] = ()

    @property
    def version(self) -> str:
        return fingerprint(self.model_dump(exclude_defaults=True))[:8]

    @property
    def writes(self) -> list[Written]:
        return list(dict.fromkeys(name for each in self.verdicts.values() for name in each.writes))

    def verdict_of(self, text: str) -> str:
        """The verdict that a person means by its name, its title in any language, or its value."""
        key = name_key(text)
        for name, each in self.verdicts.items():
            titles = [each.title] if isinstance(each.title, str) else each.title.values()
            if key in map(name_key, [name, *titles]):
                return name
        values = {name: f"{each.value:g}" for name, each in self.verdicts.items() if each.value is not None}
        if len(by_value := [name for name in values if values[name] == key]) == 1:
            return by_value[0]
        known = ", ".join(self.verdicts)
        raise InputError(tr(f"{text!r} is not one of {known}.", f"{text!r} 不在可选标签中：{known}。"))

    def value_of(self, verdict: str | None) -> float | None:
        return self.verdicts[verdict].value if verdict else None

    def in_full(self) -> str:
        """As plain text, for other labelling tools."""
        titles = {name: said(each.title) for name, each in self.verdicts.items()}
        lines = [said(self.guidance)]
        for at, step in enumerate(self.steps, 1):
            ends = {tr("Yes", "是"): step.yes, tr("No", "否"): step.no}
            leads = " ".join(f"{word} → {titles[end]}." for word, end in ends.items() if end)
            lines.append(f"{at}. {said(step.ask)} {leads}")
        return "\n\n".join(lines + [f"{said(each.text)} → {titles[each.verdict]}" for each in self.examples])

    @model_validator(mode="after")
    def _leads_to_verdicts(self) -> Self:
        ends = [end for step in self.steps for end in (step.yes, step.no) if end is not None]
        for name in [*ends, *(each.verdict for each in self.examples)]:
            if name not in self.verdicts:
                raise ValueError(tr(f"{name!r} is not a verdict", f"{name!r} 不在 verdicts 中"))
        if self.steps and not (self.steps[-1].yes and self.steps[-1].no):
            raise ValueError(tr("the last step needs both yes and no", "最后一步必须同时写明 yes 和 no"))
        return self


def load_rubric(name: str | Path) -> Rubric:
    """A built-in rubric by name, or the user's own from a TOML file."""
    built_in = {path.stem: path for path in sorted(FOLDER.glob("*.toml"))}
    path = built_in.get(str(name), Path(name))
    if path.suffix.lower() != ".toml":
        known = ", ".join(built_in)
        raise InputError(
            tr(
                f"A rubric is a .toml file or one of {known}.",
                f"标注标准应为 .toml 文件，或以下之一：{known}。",
            )
        )
    try:
        return Rubric.model_validate({"name": path.stem} | tomllib.loads(read_text(path)))
    except tomllib.TOMLDecodeError as error:
        fault = str(error)
    except ValidationError as error:
        fault = "; ".join(
            f"{'.'.join(map(str, each['loc']))} {each['msg']}".strip() for each in error.errors()
        )
    raise InputError(tr(f"{path} is not a valid rubric: {fault}", f"{path} 不是有效的标注标准：{fault}"))
