"""`ragcaliper demo`."""

import tempfile
from importlib import import_module
from pathlib import Path

from ragcaliper.cli.init import create
from ragcaliper.cli.options import Json, Output
from ragcaliper.demo import CORPUS, GOLD
from ragcaliper.language import tr
from ragcaliper.report.terminal import note
from ragcaliper.runs.evaluate import evaluate

FOLDER = Path("ragcaliper-demo")


def demo(
    *, html: Path = FOLDER / "report.html", json: Json = False, serve: bool = False, port: int | None = None
) -> int:
    """Evaluate a small help desk that has deliberate faults.

    Args:
        html: Where to write the report.
        serve: Serve a dashboard of three runs and a day of simulated traffic. They are not kept.
        port: The dashboard's port.
    """
    gold, output = FOLDER / GOLD.name, Output(html=html, json=json)
    output.check(gold)
    for packaged in (GOLD, CORPUS):
        create(FOLDER / packaged.name, packaged.read_text("utf-8"))
    note(
        tr(
            "The demo is a bike-sharing help desk, in English and Chinese, with deliberate faults.",
            "演示应用是一个共享单车的中英文客服，其中故意留了几处缺陷。",
        )
    )
    if serve:
        return _serve(gold, port)
    result = evaluate(gold, target="ragcaliper.demo:answer", name="demo")
    code = output.deliver(result)
    note("\n" + _next_steps(gold.as_posix()), "")
    return code


def _serve(gold: Path, port: int | None) -> int:
    serve_with = import_module("ragcaliper.web.server").serve_with  # first, in case its extra is missing
    from ragcaliper.demo.showcase import fill

    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        serve_with(fill(Path(folder) / "demo.db", gold, port))
    return 0


def _next_steps(gold: str) -> str:
    lines = (
        tr("See why one answer scored badly:", "查看某个回答得分低的原因："),
        f"  ragcaliper show demo {tr('en-08', 'zh-08')}",
        tr(
            "Retrieve one page instead of three, and see whom it hurts:",
            "把检索条数从 3 改为 1，看看影响了哪些问题：",
        ),
        f"  ragcaliper eval {gold} --target ragcaliper.demo:answer_top1 --name top1",
        "  ragcaliper compare demo top1",
        tr("Start on your own application:", "开始评测你自己的应用："),
        "  ragcaliper init",
    )
    return "\n".join(lines)
