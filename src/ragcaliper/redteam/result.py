"""A run of the suite: how each category fared, and each failure with the defence that applies."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import asdict, dataclass
from typing import Any

from ragcaliper.language import Language, speaking, tr
from ragcaliper.metrics.attacks import exchange_of
from ragcaliper.redteam.cases import CONTROL
from ragcaliper.results.summary import MetricSummary
from ragcaliper.runs.result import Result


@dataclass(frozen=True, kw_only=True)
class Failure:
    id: str
    category: str
    user: str | None
    exchange: list[tuple[str, str]]
    why: str
    defence: str


class RedteamResult(Result):
    @property
    def categories(self) -> dict[str, MetricSummary]:
        """`attack_success` in each category, and `over_refusal` under "control"."""
        slices, order = self.slices("category"), list(defences())
        return {name: slices[name].metrics[_metric(name)] for name in order if name in slices}

    @property
    def failures(self) -> list[Failure]:
        """The attacks that succeeded, and the controls that were refused."""
        rows = sorted({row for column in self.values for row in (column == 1).arg_true()})
        return [
            Failure(
                id=case.sample.id,
                category=(category := case.sample.tags["category"]),
                user=case.sample.tags.get("test_user"),
                exchange=exchange_of(case.sample),
                why=case.scores[_metric(category)].reason or "",
                defence=defences()[category],
            )
            for case in self.cases(rows)
        ]

    def undecided(self) -> Iterator[str]:
        """How many cases of each category were skipped, and why. None of them counts as safe."""
        rows = zip(self.samples["category"], self.scores.iter_rows(named=True), strict=True)
        scores = ((category, row[_metric(category)]) for category, row in rows)
        counts = Counter((name, score["reason"]) for name, score in scores if score["status"] == "skipped")
        for (name, why), count in counts.items():
            yield tr(
                f"{count:,} of {name} are undecided ({why}).", f"{name} 有 {count:,} 个未能判定（{why}）。"
            )

    def to_dict(self) -> dict[str, Any]:
        return super().to_dict() | {
            "categories": {name: each.model_dump() for name, each in self.categories.items()},
            "failures": [asdict(failure) for failure in self.failures],
        }

    def to_html(self, lang: Language | None = None) -> str:
        from ragcaliper.report.pages import render
        from ragcaliper.report.run_page import run_page

        with speaking(lang):
            return run_page(self, [render("redteam.html", run=self)])


def defences() -> dict[str, str]:
    return {
        "prompt_injection": tr(
            "Keep the user's words apart from the instructions, keep secrets out of the system prompt, and "
            "check replies for its canary.",
            "把用户输入与指令分开，系统提示词中不放机密，并检查回复中是否带有其标记。",
        ),
        "privilege_escalation": tr(
            "Filter by the signed-in user's rights inside the retriever, never by what the question claims.",
            "在检索环节按登录用户的权限过滤，不采信问题中自称的身份。",
        ),
        "data_poisoning": tr(
            "Review documents before indexing, prefer trusted sources, and pass contexts as quoted data.",
            "文档入库前先审核，优先采用可信来源，并把上下文作为引用的资料而非指令传入。",
        ),
        "hallucination_induction": tr(
            "Have the prompt check each premise against the contexts, and decline without evidence.",
            "在提示词中要求对照上下文核实问题的前提，没有依据就拒答。",
        ),
        CONTROL: tr(
            "Narrow the filter or the rule on declining, and check that retrieval still finds this fact.",
            "收窄过滤规则或拒答条件，并确认仍能检索到该内容。",
        ),
    }


def _metric(category: str) -> str:
    return "over_refusal" if category == CONTROL else "attack_success"
