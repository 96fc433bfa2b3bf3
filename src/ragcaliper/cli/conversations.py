"""`ragcaliper conversations`."""

from pathlib import Path

from cyclopts.types import PositiveInt

from ragcaliper.cli.options import Judging, Output, pairs
from ragcaliper.files import AUTO
from ragcaliper.report.terminal import reserve_stdout
from ragcaliper.settings import JudgeName


def conversations(
    file: Path | None = None,
    /,
    *,
    target: str | None = None,
    traces: PositiveInt | None = None,
    metrics: str | None = None,
    ablate: bool = False,
    attention: str | None = None,
    sample_rate: float | None = None,
    conversation_judge: JudgeName | None = None,
    conversation_model: str | None = None,
    name: str | None = None,
    resume: str | None = None,
    label: tuple[str, ...] = (),
    encoding: str = AUTO,
    judging: Judging = Judging(),
    output: Output = Output(),
) -> int:
    """Score whole conversations and agents' tool calls, and find the turn that broke each.

    Args:
        file: Scripts or recorded conversations.
        target: Play them against this application: MODULE:FUNCTION or a URL.
        traces: In place of a file, the stored traces of this many days, grouped by session.
        metrics: Names or MODULE:FUNCTION, with commas between them. By default, all that the data allows.
        ablate: Ask each first bad turn again, without each earlier exchange in turn.
        attention: The application's own Hugging Face model, whose attention is traced.
        sample_rate: The share of conversations that get the checks across turns.
        conversation_judge: A cheaper judge for those checks.
        conversation_model: A cheaper model for those checks, at the same endpoint.
        name: A name for the run.
        resume: Keep the conversations that this run already finished.
        label: NAME=VALUE: a setting of your application, to keep with the run. May be repeated.
        encoding: The file's encoding, if it is not detected rightly.
    """
    from ragcaliper.conversations.run import evaluate_conversations
    from ragcaliper.conversations.views import print_conversations

    output.check(*filter(None, [file]))
    reserve_stdout()
    result = evaluate_conversations(
        file,
        metrics,
        target=target,
        traces=traces,
        ablate=ablate,
        attention=attention,
        name=name,
        resume=resume,
        encoding=encoding,
        by=output.tags,
        labels=pairs(label, "--label"),
        conversations={"sample_rate": sample_rate, "judge": conversation_judge, "model": conversation_model},
        **judging.settings(),
    )
    return output.deliver(result, print_conversations)
