"""Options that several commands share."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from cyclopts import Parameter

from ragcaliper.errors import InputError
from ragcaliper.language import tr
from ragcaliper.report.terminal import note, print_json
from ragcaliper.results.files import check_table_path, write_text
from ragcaliper.settings import JudgeName, split_names
from ragcaliper.settings.retrieval import Gain

if TYPE_CHECKING:
    from ragcaliper.diagnosis.result import Diagnosis
    from ragcaliper.runs.result import Result

FAILED_CHECK, MISSING_SCORES = 1, 3

Json = Annotated[bool, Parameter(help="Print one JSON object.")]


@Parameter(name="*", group="Output")
@dataclass(frozen=True, kw_only=True)
class Output:
    by: tuple[str, ...] = ()
    "Slice by this tag. May be repeated."
    out: Path | None = None
    "Write each sample's scores to a .jsonl, .csv, .xlsx or .parquet file."
    html: Path | None = None
    "Write the report as one page."
    json: bool = False
    "Print one JSON object."

    @property
    def tags(self) -> list[str] | None:
        return [tag for given in self.by for tag in split_names(given)] or None

    def check(self, *inputs: Path) -> None:
        """Refuse, before any work, a file that cannot be written or that would overwrite an input."""
        if self.out:
            check_table_path(self.out)
        protect(inputs, self.out, self.html)

    def deliver(self, result: "Result", screen: Callable[[Any], None] | None = None) -> int:
        """Show a run, write its files, and return the exit code."""
        if self.out:
            result.export(self.out)
        found = _diagnosis(result) if self.html or not self.json else None
        if self.html:
            write_text(self.html, (found or result).to_html())
        if self.json:
            from ragcaliper.report.wording import failures

            print_json(result.to_dict())
            for words in failures(result):
                note(words, "red")
        else:
            from ragcaliper.report.run_screen import print_run

            (screen or print_run)(result)
            if found:
                from ragcaliper.diagnosis.screen import print_top_cause

                print_top_cause(found)
        announce(self.out, self.html)
        return MISSING_SCORES if result.failed else 0


def _diagnosis(result: "Result") -> "Diagnosis | None":
    if result.info.kind != "eval":
        return None
    from ragcaliper.diagnosis.diagnose import diagnose

    found = diagnose(result)
    return found if found.checked else None


@Parameter(name="*", group="Judge")
@dataclass(frozen=True, kw_only=True)
class Judging:
    judge: JudgeName | None = None
    "local (the default) needs no key; cascade asks the LLM only where local is unsure."
    base_url: str | None = None
    "An OpenAI-compatible endpoint."
    model: str | None = None
    "The model at that endpoint."
    jury: tuple[str, ...] = ()
    "A further model at that endpoint, which votes beside the first. May be repeated."
    embedding_model: str | None = None
    "An embedding model at that endpoint, in place of the local one."
    concurrency: int | None = None
    "The most LLM calls at once; 16 by default."
    budget: float | None = None
    "Stop before the cost passes this. It needs input_price and output_price in the settings."
    token_budget: int | None = None
    "Stop before the tokens pass this."
    cluster: str | None = None
    "Run the local models on the Dask cluster at this address. `local` starts one."
    gain: Gain | None = None
    "What a grade is worth to NDCG: exp (2^grade - 1, the default) or linear."

    def settings(self) -> dict[str, Any]:
        """As keyword arguments of `load_settings`."""
        names = ("base_url", "model", "concurrency", "budget", "token_budget")
        llm = {name: getattr(self, name) for name in names}
        llm["jury"] = [{"model": name} for given in self.jury for name in split_names(given)] or None
        llm["embeddings"] = {"model": self.embedding_model} if self.embedding_model else None
        return {"judge": self.judge, "cluster": self.cluster, "llm": llm, "retrieval": {"gain": self.gain}}


def pairs(given: tuple[str, ...], option: str) -> dict[str, str]:
    """The values of a repeated NAME=VALUE option."""
    if bad := [each for each in given if "=" not in each]:
        raise InputError(
            tr(
                f"{option} takes NAME=VALUE, not {bad[0]!r}.",
                f"{option} 的格式为 名称=值，而不是 {bad[0]!r}。",
            )
        )
    return {name.strip(): value.strip() for name, _, value in (each.partition("=") for each in given)}


def protect(inputs: tuple[Path, ...], *outputs: Path | None) -> None:
    for path in filter(None, outputs):
        if path.is_dir() or (path.exists() and any(each.exists() and path.samefile(each) for each in inputs)):
            raise InputError(
                tr(
                    f"{path} is an input or a folder. Name another file.",
                    f"{path} 是输入文件或文件夹，请换一个文件名。",
                )
            )


def announce(*written: Path | None) -> None:
    for path in filter(None, written):
        note(tr(f"Wrote {path}", f"已写入 {path}"))
