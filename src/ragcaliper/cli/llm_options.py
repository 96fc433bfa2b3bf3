"""The options of `eval` that count the LLM's requests, or send them as a batch."""

from dataclasses import dataclass
from pathlib import Path

from cyclopts import Parameter

from ragcaliper.blocking import wait_for
from ragcaliper.cli.options import Judging, Output, announce, protect
from ragcaliper.errors import InputError
from ragcaliper.language import tr
from ragcaliper.llm.batch import RATE, Batch
from ragcaliper.report.terminal import console, note, plain, print_json
from ragcaliper.report.usage import usage_in_words
from ragcaliper.runs.job import Job


@Parameter(name="*", group="LLM requests")
@dataclass(frozen=True, kw_only=True)
class Batching:
    dry_run: bool = False
    "Estimate calls, tokens and cost, and send nothing."
    batch_out: Path | None = None
    "Write the requests as OpenAI Batch JSONL, and send nothing."
    batch_in: tuple[Path, ...] = ()
    "Take the replies from this Batch results file, and send nothing. May be repeated."
    batch: bool = False
    "Submit the requests to the endpoint's Batch API, wait, and collect the replies."

    @property
    def wanted(self) -> bool:
        return self != Batching()

    def run(self, job: Job, file: Path, output: Output) -> int:
        from ragcaliper.runs import batch as runs

        output.check(*self.batch_in)
        protect((file, *self.batch_in), self.batch_out)
        job, batch = runs.with_llm(job, self.dry_run), Batch().read(*self.batch_in)
        if self.dry_run or (self.batch_out and not (self.batch_in or self.batch)):
            job = wait_for(runs.rehearse(job, batch))
            self._write(batch)
            self._show_estimate(job, batch, output)
            return 0
        result = wait_for(
            runs.run_in_batches(job, batch, note) if self.batch else runs.run_on_replies(job, batch)
        )
        code = output.deliver(result)
        self._write(batch)
        return code

    def _write(self, batch: Batch) -> None:
        from ragcaliper.runs.batch import write_requests

        if self.batch_out:
            write_requests(batch, self.batch_out)
            announce(self.batch_out)

    def _show_estimate(self, job: Job, batch: Batch, output: Output) -> None:
        estimate = batch.estimate(RATE if self.batch_out or self.batch else 1)
        run = job.origin and job.origin.id
        if output.json:
            print_json(
                {"run": run, "samples": job.dataset.samples.height, "metrics": {}, "estimate": estimate}
            )
        else:
            console().print(plain(tr("Estimate: ", "预计：") + usage_in_words(estimate)))
        if self.batch_out and batch.pending:
            options = "--batch-in FILE" + (f" --resume {run}" if run else "")
            note(
                tr(
                    f"Once the replies are in, run this again with {options} in place of --batch-out.",
                    f"拿到结果后，把 --batch-out 换成 {options} 再运行一次。",
                )
            )


def check_llm_options(job: Job, judging: Judging, batching: Batching, repeat: int) -> None:
    if batching.wanted and (judging.judge == "local" or repeat != 1):
        raise InputError(
            tr(
                "--dry-run and the batch options go with neither --judge local nor --repeat.",
                "--dry-run 和批量选项不能与 --judge local 或 --repeat 同时使用。",
            )
        )
    if judging.model and job.settings.judge == "local" and not batching.wanted:
        note(
            tr(
                "Warning: the judge is the local one, so --model is not used. Add --judge llm.",
                "警告：当前使用本地评审，--model 不起作用。如需使用该模型，请加上 --judge llm。",
            ),
            "yellow",
        )
