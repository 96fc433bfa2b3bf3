"""A run's diagnosis, as the screens, the pages and Python users hold it."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import polars as pl

from ragcaliper.diagnosis.causes import CAUSES, FAMILIES, advice
from ragcaliper.diagnosis.hotspots import Search
from ragcaliper.diagnosis.reasons import hints, reasons
from ragcaliper.diagnosis.replay import replay
from ragcaliper.diagnosis.segments import Segments, Where, place_name
from ragcaliper.language import Language, current_language, speaking, tr
from ragcaliper.results.files import write_table
from ragcaliper.results.run import Run
from ragcaliper.results.summary import clusters_of
from ragcaliper.settings.diagnosis import DiagnosisSettings

if TYPE_CHECKING:
    from ragcaliper.diagnosis.drop import Drop


@dataclass(frozen=True, kw_only=True)
class Lead:
    """Bad samples that one change may mend: all those of a cause, or those of a hotspot."""

    name: str
    """What `ragcaliper action add` takes."""
    cause: str
    """The commonest among them."""
    cases: int
    gain: float
    """The share of the checked samples that would turn good if all were mended."""
    hypothesis: str
    change: str
    replay: str | None
    ids: list[str]


@dataclass(frozen=True, kw_only=True)
class Hotspot(Lead):
    family: str
    where: Where
    samples: int
    rate: float
    rate_elsewhere: float
    p: float
    """Corrected for the number of cells."""


class Step(NamedTuple):
    """A stage of the funnel: the samples `lost` there, and those `left` after it."""

    title: str
    causes: tuple[str, ...]
    lost: int
    left: int


@dataclass(repr=False)
class Diagnosis:
    run: Run
    facts: pl.DataFrame
    """A row for each sample, with its `cause` and what led to it."""
    cuts: DiagnosisSettings
    by: Sequence[str] = ()
    has_corpus: bool = False
    drop: "Drop | None" = None
    """What changed since a baseline, if one was given."""

    def __post_init__(self) -> None:
        self._language = current_language()
        self.checked = int(self.facts["checked"].sum())
        """The samples of which something is known. The others have no cause, and are not good either."""
        self.bad = self.facts["cause"].count()

    @cached_property
    def rows(self) -> pl.DataFrame:
        """`id`, `cause`, `family`, `why`, `checked` and `question` for each sample, in input order."""
        with speaking(self._language):
            why = reasons(self.facts)
        return self.facts.select("id", "cause", "family", why, "checked", self.run.field("question"))

    @cached_property
    def causes(self) -> list[Lead]:
        """The commonest first."""
        found = [cause for cause in CAUSES if cause in self.facts["cause"]]
        leads = (Lead(name=cause, **self._about(self.facts["cause"] == cause)) for cause in found)
        return sorted(leads, key=lambda lead: -lead.cases)

    @cached_property
    def segments(self) -> Segments:
        return Segments.of(self.run, self.by, self.cuts.question_type)

    @cached_property
    def hotspots(self) -> list[Hotspot]:
        """The clearest first."""
        if not self.bad:
            return []
        facts, clusters = self.facts, clusters_of(self.run.outline)
        search = Search(facts["family"], facts["checked"].to_numpy(), self.segments, clusters)
        return [self._hotspot(cell.family, cell.where, p) for cell, p in search.hotspots()]

    @property
    def funnel(self) -> list[Step]:
        counts, left, steps = {lead.name: lead.cases for lead in self.causes}, self.checked, []
        top_k, top_n, ranked = self.cuts.top_k, self.cuts.top_n, self.facts["golds"].count()
        stages = {
            tr("In the corpus", "知识库中有"): ("knowledge_gap",),
            tr("Retrieved", "被召回"): ("upstream_retrieval_miss", "not_in_contexts"),
            tr(f"Not lost at the top {top_k}", f"截取前 {top_k} 名后"): ("topk_truncation",),
            tr(f"Not lost at the top {top_n}", f"截取前 {top_n} 名后"): ("rerank_suboptimal",),
            tr("Whole in the contexts", "完整进入上下文"): FAMILIES["did_not_fit"],
            tr("Answered well", "回答良好"): (*FAMILIES["badly_answered"], "unexplained"),
        }
        for title, causes in stages.items():
            lost = sum(counts.get(cause, 0) for cause in causes)
            if not (lost or ranked) and causes[0] in FAMILIES["wrongly_ranked"]:
                continue  # no ranks were seen
            left -= lost
            steps.append(Step(title, tuple(cause for cause in causes if cause in counts), lost, left))
        looked_in_corpus = self.has_corpus or steps[0].lost
        looked_at_answers = self.facts["declined"].count() or steps[-1].lost
        return steps[0 if looked_in_corpus else 1 : None if looked_at_answers else -1]

    @property
    def hints(self) -> list[str]:
        """What else to record, for a sharper diagnosis."""
        with speaking(self._language):
            return hints(self.facts, self.cuts.candidates, has_corpus=self.has_corpus)

    def to_dict(self) -> dict[str, Any]:
        """As `--json` prints it."""
        return {
            "run": self.run.info.id,
            "samples": self.facts.height,
            "checked": self.checked,
            "bad": self.bad,
            "causes": {lead.name: lead.cases for lead in self.causes},
            "families": {name: int((self.facts["family"] == name).sum()) for name in FAMILIES},
            "advice": [vars(lead) for lead in self.causes],
            "hotspots": [vars(hotspot) for hotspot in self.hotspots],
            "funnel": [step._asdict() for step in self.funnel],
            "hints": self.hints,
            "baseline": asdict(self.drop) if self.drop else None,
            "rows": self.rows.select("id", "cause", "why").to_dicts(),
        }

    def export(self, path: str | Path) -> None:
        """Write `rows` to a .jsonl, .csv, .xlsx or .parquet file."""
        write_table(self.rows, Path(path))

    def to_html(self, lang: Language | None = None) -> str:
        """The run's report, with the funnel, the heat map and the cases behind it."""
        from ragcaliper.diagnosis.page import macros
        from ragcaliper.report.run_page import run_page

        with speaking(lang or self._language):
            worded = self if current_language() == self._language else replace(self)
            return run_page(self.run, [macros().section(worded)])

    def __repr__(self) -> str:
        counts = "".join(f", {lead.name}={lead.cases}" for lead in self.causes)
        return f"<Diagnosis {self.run.info.title}: {self.bad} of {self.checked} bad{counts}>"

    def _hotspot(self, family: str, where: Where, p: float) -> Hotspot:
        inside, failing = self.segments.rows(where) & self.facts["checked"], self.facts["family"] == family
        about, size = self._about(inside & failing), int(inside.sum())
        return Hotspot(
            name=f"{family}/{place_name(where)}",
            family=family,
            where=where,
            samples=size,
            rate=about["cases"] / size,
            rate_elsewhere=(failing.sum() - about["cases"]) / (self.checked - size),
            p=p,
            **about,
        )

    def _about(self, rows: pl.Series) -> dict[str, Any]:
        cases = self.facts.filter(rows)
        cause = min(cases["cause"].mode(), key=CAUSES.index)
        with speaking(self._language):
            words = advice(cause)._asdict() | {"replay": replay(cases)}
        sizes = {"cases": cases.height, "gain": cases.height / self.checked}
        return {"cause": cause, "ids": cases["id"].to_list(), **sizes, **words}
