"""`ragcaliper gold`."""

from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Annotated, Any

from cyclopts import App, Parameter, validators

from ragcaliper.cli.options import FAILED_CHECK, MISSING_SCORES, Json, Judging, announce, pairs, protect
from ragcaliper.errors import InputError
from ragcaliper.files import AUTO
from ragcaliper.gold import screen, tiers
from ragcaliper.gold.check import check_gold
from ragcaliper.gold.collect import Added, import_gold, sample_gold
from ragcaliper.gold.diff import diff_gold
from ragcaliper.language import tr
from ragcaliper.report.terminal import note, print_json
from ragcaliper.results.files import check_table_path
from ragcaliper.settings.gold import Tier

app = App(name="gold")

Count = Annotated[int, Parameter(alias="-n", validator=validators.Number(gt=0, lte=1_000_000))]


@Parameter(name="*")
@dataclass(frozen=True, kw_only=True)
class Reading:
    column: tuple[str, ...] = ()
    "FIELD=COLUMN: read a field from a column with an unusual name. May be repeated."
    encoding: str = AUTO
    "The file's encoding, if it is not detected rightly."

    def settings(self) -> dict[str, Any]:
        return {"columns": pairs(self.column, "--column"), "encoding": self.encoding}


@Parameter(name="*", group="Output")
@dataclass(frozen=True, kw_only=True)
class Adding:
    out: Path = Path("gold.jsonl")
    "The gold file to add to: .jsonl, .json, .csv, .tsv or .xlsx. It is made if need be."
    tier: Tier | None = None
    "The new cases' tier. By default they fill the smallest tiers that have room."
    json: Json = False

    def deliver(self, added: Added) -> int:
        if self.json:
            print_json(vars(added))
        else:
            screen.print_added(added, self.out)
        if added.failure:
            note(added.failure, "red")
        return MISSING_SCORES if added.failure else 0


@app.command
def generate(
    corpus: Path,
    /,
    *,
    count: Count = 100,
    max_calls: Annotated[int, Parameter(validator=validators.Number(gt=0))] | None = None,
    seed: int = 0,
    batch_out: Path | None = None,
    batch_in: tuple[Path, ...] = (),
    judging: Judging = Judging(),
    adding: Adding = Adding(),
) -> int:
    """Have an LLM write cases about a corpus. Run it again to go on after a stop.

    Args:
        corpus: A folder of Markdown, text, HTML, PDF or Word files, or a table of chunks (id, text).
        count: How many generated cases the gold file should hold.
        max_calls: The most requests for cases. By default, one for each case that is missing.
        seed: Decides the order of the passages.
        batch_out: Write the requests as OpenAI Batch JSONL, and send nothing.
        batch_in: Take the replies from this Batch results file, and send nothing. May be repeated.
    """
    from ragcaliper.gold.generate import generate_gold

    protect((corpus, *batch_in), adding.out, batch_out)
    protect((adding.out,), batch_out)
    options = judging.settings()
    options.update(judge=judging.judge or "local", max_calls=max_calls, seed=seed)
    options.update(batch_in=batch_in, batch_out=batch_out)
    return adding.deliver(generate_gold(corpus, adding.out, count, tier=adding.tier, **options))


@app.command(name="import")
def import_pairs(
    file: Path,
    /,
    *,
    corpus: Path | None = None,
    reading: Reading = Reading(),
    judging: Judging = Judging(),
    adding: Adding = Adding(),
) -> int:
    """Turn question-answer pairs into cases, and find their evidence in a corpus.

    Args:
        file: A FAQ or a test set, in any format that `eval` reads.
        corpus: A folder of documents, or a table of chunks. Without it, the pairs are only copied.
    """
    protect((file, corpus or file), adding.out)
    options = judging.settings() | reading.settings()
    return adding.deliver(import_gold(file, adding.out, corpus, tier=adding.tier, **options))


@app.command
def sample(
    logs: str,
    /,
    *,
    count: Count = 100,
    by: tuple[str, ...] = (),
    seed: int = 0,
    reading: Reading = Reading(),
    adding: Adding = Adding(),
) -> int:
    """Draw questions from a log, stratified by kind, segment, frequency and confidence.

    Args:
        logs: A file of what users asked, or a stored run.
        count: How many cases to add.
        by: A column that names the segment. May be repeated.
        seed: Decides the draw.
    """
    protect((Path(logs),), adding.out)
    options: dict[str, Any] = reading.settings() | {"seed": seed, "by": ",".join(by) or None}
    return adding.deliver(sample_gold(logs, adding.out, count, tier=adding.tier, **options))


@app.command
def check(
    gold: Path,
    /,
    *,
    corpus: Path | None = None,
    train: Path | None = None,
    logs: str | None = None,
    out: Path | None = None,
    json: Json = False,
    reading: Reading = Reading(),
    judging: Judging = Judging(),
) -> int:
    """Find stale, duplicate and leaked cases, and what the set leaves untested. Exits 1 if a case is faulty.

    Args:
        gold: The gold file. It is not changed.
        corpus: Today's documents: a folder, or a table of chunks.
        train: The questions that a model or a prompt was tuned on.
        logs: A file of what users asked, or a stored run.
        out: Write each case's problems to a .jsonl, .csv, .xlsx or .parquet file.
    """
    if out:
        check_table_path(out)
    protect(tuple(Path(each) for each in (gold, corpus, train, logs) if each), out)
    report = check_gold(gold, corpus, train=train, logs=logs, **judging.settings(), **reading.settings())
    if out:
        report.export(out)
    if json:
        print_json(report.to_dict())
    else:
        screen.print_report(report)
    announce(out)
    return MISSING_SCORES if report.counts["unchecked"] else 0 if report.passed else FAILED_CHECK


@app.command
def diff(old: str, new: str | None = None, /, *, json: Json = False) -> None:
    """Show what changed between two versions. With one file, since its last commit.

    Args:
        old: A gold file, REVISION:FILE in git, a run, or a version that a run recorded.
        new: The same.
    """
    found = diff_gold(old, new) if new else diff_gold(f"HEAD:{old}", Path(old))
    if json:
        print_json(asdict(found))
    else:
        screen.print_diff(found)


@app.command
def tier(gold: Path, /, *ids: str, to: Tier | None = None) -> None:
    """Give a tier to each case that has none, or move some cases.

    Args:
        gold: The gold file.
        ids: The cases to move.
        to: Their tier.
    """
    note(", ".join(f"{name} {count:,}" for name, count in tiers.assign_tiers(gold, ids, to).items()), "")


@app.command
def promote(gold: Path, case: str, /, *, reference: str | None = None, force: bool = False) -> None:
    """Move a fixed bad case into the core tier, as must-pass.

    Args:
        gold: The gold file.
        case: Its id in `ragcaliper cases`.
        reference: The right answer, if the case has none or a wrong one.
        force: Promote it although no run has shown it to be fixed.
    """
    from ragcaliper.diagnosis.library import bad_cases

    if not (found := [each for each in bad_cases() if each.id == case]):
        raise InputError(
            tr(f"`ragcaliper cases` has no case {case!r}.", f"`ragcaliper cases` 中没有案例 {case!r}。")
        )
    name = tiers.promote_case(gold, max(found, key=lambda each: each.seen), reference, force=force)
    note(
        tr(
            f"{name} is now must-pass: alone, it must meet each --min and --max of the gate.",
            f"{name} 已设为必过用例：它必须单独满足门禁的每个 --min 和 --max。",
        ),
        "",
    )


@app.command
def retire(gold: Path, case: str, /, *more: str, reason: str) -> None:
    """Keep cases in the file, and out of every run.

    Args:
        gold: The gold file.
        case: A case's id.
        more: Further ids.
        reason: Why.
    """
    tiers.retire_cases(gold, ids := [case, *more], reason)
    note(tr("Retired: ", "已停用：") + ", ".join(ids), "")
